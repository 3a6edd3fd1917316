"""Other ways to find communities. Each takes a connected graph, its features, k and a seed."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import networkx
import numpy as np
import optax
from jax import Array
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra
from sklearn.cluster import KMeans

from modewatch.models.arrays import Floats, Ints
from modewatch.models.partition import Attribute, AttributedGraph
from modewatch.models.partition.zones import Settings, find_zones
from modewatch.models.resilience.communities import ward
from modewatch.models.resilience.features import Features, standard

AVERAGING_ROUNDS = 10  # of 3, 10, 30, 100 and 300, the best for modularity on Cambridge
EPOCHS, HIDDEN, WIDTH, LEARNING_RATE = 200, 32, 16, 0.01  # as in Kipf and Welling's autoencoder
FAR_HOPS = 5  # Region2Vec's ε

Loss = Callable[[Array, Array, Array, Array], Array]
"""Of the embedding, the edges (2, edge), as many random pairs, and the hops between those."""


def k_means(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    return KMeans(k, n_init=10, random_state=seed).fit_predict(standard(features.table))


def louvain(roads: csr_array, features: Features, k: int | None, seed: int) -> Ints:
    """The resolution is tuned until there are k communities, as in the paper; or 1 if k is None."""
    graph, labels = networkx.from_scipy_sparse_array(roads), np.zeros(roads.shape[0], np.int64)
    resolution = 1.0 if k is None else 0.015 * k
    for _ in range(50):
        found = networkx.community.louvain_communities(graph, None, resolution, seed=seed)
        if k in (None, len(found)):
            for label, nodes in enumerate(found):
                labels[list(nodes)] = label
            return labels
        resolution *= 1.1 if len(found) < k else 0.87
    raise LookupError(f"no resolution gives {k} communities")


def averaging(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    """Each node takes the mean of itself and its neighbours, again and again; then Ward."""
    near, points = roads.astype(bool) + eye_array(roads.shape[0]), standard(features.table)
    for _ in range(AVERAGING_ROUNDS):
        points = near @ points / near.sum(1)[:, None]
    return ward(points, k, roads)


def srfgw(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    """The connected zones of `modewatch partition`, with each feature as an attribute."""
    graph = AttributedGraph.of(roads, *map(Attribute.scalars, features.table.T))
    return find_zones(graph, Settings(k=k, seed=seed)).labels


def autoencoder(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    return ward(_convolved(roads, np.ones(roads.nnz), features, _edge_loss, seed), k, roads)


def spatial_autoencoder(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    """A neighbour weighs less the longer the road to it is."""
    nearness = np.exp(-roads.data / roads.data.mean())
    return ward(_convolved(roads, nearness, features, _edge_loss, seed), k, roads)


def region2vec(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    """There are no flows between nodes, so each road stands for an equal one."""
    return ward(_convolved(roads, np.ones(roads.nnz), features, _region_loss, seed), k, roads)


def _edge_loss(points: Array, edges: Array, pairs: Array, hops: Array) -> Array:
    """How badly the inner products tell edges from random pairs."""
    joined, apart = ((points[first] * points[second]).sum(1) for first, second in (edges, pairs))
    return jax.nn.softplus(-joined).mean() + jax.nn.softplus(apart).mean()


def _region_loss(points: Array, edges: Array, pairs: Array, hops: Array) -> Array:
    """The distance between joined nodes, over that between others and between far ones."""
    joined, apart = (
        jnp.sqrt(jnp.square(points[first] - points[second]).sum(1) + 1e-9)
        for first, second in (edges, pairs)
    )
    far = jnp.where(hops > FAR_HOPS, apart / jnp.log(jnp.maximum(hops, 2)), 0)
    return joined.mean() / (apart.mean() + far.mean())


def _convolved(
    roads: csr_array, weights: Floats, features: Features, loss: Loss, seed: int
) -> Floats:
    """The embedding of a trained graph convolutional network with two layers."""
    rng, size, inputs = np.random.default_rng(seed), roads.shape[0], standard(features.table)
    near = (csr_array((weights, roads.indices, roads.indptr)) + eye_array(size)).tocoo()
    total = near.sum(1)
    graph = near.row, near.col, near.data / np.sqrt(total[near.row] * total[near.col]), inputs
    edges, hops = np.array(roads.tocoo().coords), dijkstra(roads, unweighted=True)
    shapes = (inputs.shape[1], HIDDEN), (HIDDEN, WIDTH)
    layers = [jnp.asarray(rng.normal(0, (2 / sum(shape)) ** 0.5, shape)) for shape in shapes]
    state = optax.adam(LEARNING_RATE).init(layers)
    for _ in range(EPOCHS):
        pairs = rng.integers(size, size=edges.shape)
        layers, state = _step(layers, state, graph, (edges, pairs, hops[*pairs]), loss)
    return np.asarray(_encode(layers, graph), float)


@jax.jit
def _encode(layers: list[Array], graph: tuple[Array, ...]) -> Array:
    heads, tails, shares, inputs = graph

    def spread(values: Array) -> Array:
        return jax.ops.segment_sum(shares[:, None] * values[tails], heads, len(inputs))

    return spread(jax.nn.relu(spread(inputs) @ layers[0]) @ layers[1])


@partial(jax.jit, static_argnames="loss")
def _step(
    layers: list[Array],
    state: optax.OptState,
    graph: tuple[Array, ...],
    sample: tuple[Array, ...],
    loss: Loss,
) -> tuple[list[Array], optax.OptState]:
    gradient = jax.grad(lambda layers: loss(_encode(layers, graph), *sample))(layers)
    change, state = optax.adam(LEARNING_RATE).update(gradient, state)
    return optax.apply_updates(layers, change), state
