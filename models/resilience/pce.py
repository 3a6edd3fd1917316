"""The Path-based Community Embedding (PCE). Needs the `resilience` extra.

    zᵢ = ReLU(Σⱼ αᵢⱼ·W·xⱼ)                       graph attention, over i and its neighbours
    hₚ = BiLSTM(the z along path p)              both directions' states, averaged along the path
    eᵢ = (zᵢ + Σₚ hₚ) / (1 + Σₚ 1)               over the paths through i
    L  = α·mean (xᵢ − sigmoid(V·eᵢ + c))² + β·mean max(0, τ − ‖eᵢ − eⱼ‖)²

The last mean is over pairs whose risks differ by more than δ.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array
from scipy.sparse import csr_array, eye_array

from ..arrays import Floats, Ints
from ..partition.zones import OnProgress, quietly
from .features import standard


def random_walks(roads: csr_array, starts: Ints, nodes: int, rng: np.random.Generator) -> Ints:
    """(step, path), with `nodes` steps. A walk turns back only at a dead end."""
    paths = np.empty((nodes, len(starts)), np.int32)
    degree, before, here = np.diff(roads.indptr), np.full(len(starts), -1), starts
    for step in range(nodes):
        paths[step] = here
        # Draw among all neighbours but the last, which stands in for the way back.
        choices = np.maximum(degree[here] - (before >= 0), 1)
        drawn = roads.indices[roads.indptr[here] + rng.integers(choices)]
        last = roads.indices[roads.indptr[here + 1] - 1]
        before, here = here, np.where(drawn == before, last, drawn)
    return paths


Weights = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The paper gives none of these."""

    width: int = 16  # of an embedding
    heads: int = 2
    path_nodes: int = 64  # 0 leaves the paths out
    contrast: float = 1.0  # β, beside α = 1
    margin: float = 1.0  # τ
    risk_gap: float = 1.0  # δ, in standard deviations of the risk
    epochs: int = 100
    learning_rate: float = 0.01
    paths: int = 128  # drawn afresh in each epoch, like the pairs
    pairs: int = 2048
    final_paths: int = 4  # from each node, for the embedding that is clustered


class Graph(NamedTuple):
    inputs: Array  # (node, feature) standardised
    targets: Array  # (node, feature) from 0 to 1
    risk: Array  # (node,) standardised
    heads: Array  # (edge,) the node that attends, increasing; each node attends to itself too
    tails: Array

    @classmethod
    def of(cls, roads: csr_array, table: Floats, risk: Floats) -> "Graph":
        edges = (roads + eye_array(len(table))).tocsr().tocoo()
        arrays = standard(table), table, standard(risk[:, None])[:, 0], edges.row, edges.col
        return cls(*jax.device_put(arrays))


class Embedding(NamedTuple):
    points: Floats  # (node, width)
    losses: Floats  # (epoch,)


def embed(
    roads: csr_array,
    table: Floats,
    risk: Floats,
    settings: Settings = Settings(),
    *,
    seed: int = 0,
    progress: OnProgress = quietly,
) -> Embedding:
    """Train on a connected graph. `table` holds the features, from 0 to 1."""
    rng, size = np.random.default_rng(seed), len(table)
    with jax.default_device(jax.devices("cpu")[0]):
        graph, weights = Graph.of(roads, table, risk), first_weights(table.shape[1], settings, rng)
        state, losses = jax.jit(optax.adam(settings.learning_rate).init)(weights), []
        for epoch in range(settings.epochs):
            starts = rng.integers(size, size=min(settings.paths, size))
            paths = random_walks(roads, starts, settings.path_nodes, rng)
            pairs = rng.integers(size, size=(2, settings.pairs))
            weights, state, value = _step(weights, state, graph, paths, pairs, settings)
            losses.append(float(value))
            progress((epoch + 1) / settings.epochs)

        own = attend(weights, graph)
        sums, visits = np.array(own, float), np.ones((size, 1))
        for _ in range(settings.final_paths):
            paths = random_walks(roads, np.arange(size), settings.path_nodes, rng)
            more, again = _along_paths(weights, own, paths)
            sums, visits = sums + np.asarray(more), visits + np.asarray(again)
        return Embedding(sums / visits, np.array(losses))


def first_weights(features: int, settings: Settings, rng: np.random.Generator) -> Weights:
    def glorot(*shape: int) -> Floats:
        return rng.normal(0, (2 / (shape[0] + shape[-1])) ** 0.5, shape)

    width, half = settings.width, settings.width // 2
    remembering = np.repeat([1.0, 0, 0, 0], half)  # the forget gate starts open
    return {
        "encoder": glorot(features, width),
        "attention": glorot(2, settings.heads, width // settings.heads),
        "lstms": [(glorot(width, 4 * half), glorot(half, 4 * half), remembering) for _ in range(2)],
        "decoder": (glorot(width, features), np.zeros(features)),
    }


def loss(weights: Weights, graph: Graph, paths: Ints, pairs: Ints, settings: Settings) -> Array:
    """`paths` is (step, path), and `pairs` (2, pair)."""
    own = attend(weights, graph)
    sums, visits = _along_paths(weights, own, paths)
    points = (own + sums) / (1 + visits)
    matrix, bias = weights["decoder"]
    reconstruction = jnp.square(graph.targets - jax.nn.sigmoid(points @ matrix + bias)).mean()

    first, second = pairs
    unlike = jnp.abs(graph.risk[first] - graph.risk[second]) > settings.risk_gap
    apart = jnp.sqrt(jnp.square(points[first] - points[second]).sum(1) + 1e-9)  # finite slope at 0
    crowding = jnp.square(jax.nn.relu(settings.margin - apart)) * unlike
    return reconstruction + settings.contrast * crowding.sum() / jnp.maximum(unlike.sum(), 1)


@jax.jit
def attend(weights: Weights, graph: Graph) -> Array:
    """αᵢⱼ = softmax over j of LeakyReLU(a·[W·xᵢ ‖ W·xⱼ]), for each head."""
    size, heads, tails = len(graph.inputs), graph.heads, graph.tails
    mapped = (graph.inputs @ weights["encoder"]).reshape(size, *weights["attention"].shape[1:])
    asking, offering = (mapped * weights["attention"][:, None]).sum(-1)
    scores = jax.nn.leaky_relu(asking[heads] + offering[tails], 0.2)
    highest = jax.ops.segment_max(jax.lax.stop_gradient(scores), heads, size)
    shares = jnp.exp(scores - highest[heads])[..., None]
    mixed = jax.ops.segment_sum(shares * mapped[tails], heads, size)
    return jax.nn.relu(mixed / jax.ops.segment_sum(shares, heads, size)).reshape(size, -1)


@jax.jit
def _along_paths(weights: Weights, own: Array, paths: Ints) -> tuple[Array, Array]:
    """For each node the sum of hₚ over its visits by paths, and their number."""
    if not len(paths):
        return jnp.zeros_like(own), jnp.zeros((len(own), 1))
    forward, backward = weights["lstms"]
    states = jnp.hstack((_lstm(forward, own[paths]), _lstm(backward, own[paths[::-1]])))
    return jnp.zeros_like(own).at[paths].add(states), jnp.zeros((len(own), 1)).at[paths].add(1)


def _lstm(weights: tuple[Array, Array, Array], steps: Array) -> Array:
    """(path, width / 2): the mean hidden state over `steps`, which is (step, path, width)."""
    reading, recurring, bias = weights

    def step(state: tuple[Array, Array], seen: Array) -> tuple[tuple[Array, Array], Array]:
        hidden, cell = state
        forget, keep, show, new = jnp.split(seen + hidden @ recurring, 4, axis=1)
        cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(keep) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(show) * jnp.tanh(cell)
        return (hidden, cell), hidden

    blank = jnp.zeros((steps.shape[1], len(recurring)))
    return jax.lax.scan(step, (blank, blank), steps @ reading + bias)[1].mean(0)


@partial(jax.jit, static_argnames="settings")
def _step(
    weights: Weights, state: Any, graph: Graph, paths: Ints, pairs: Ints, settings: Settings
) -> tuple[Weights, Any, Array]:
    value, gradient = jax.value_and_grad(loss)(weights, graph, paths, pairs, settings)
    change, state = optax.adam(settings.learning_rate).update(gradient, state)
    return optax.apply_updates(weights, change), state, value
