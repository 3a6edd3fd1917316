"""The path-based embedding."""

from functools import cache

import jax
import networkx
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import adjusted_rand_score

from modewatch.models.resilience import pce
from modewatch.models.resilience.communities import ward
from modewatch.models.resilience.pce import random_walks
from tests.models.resilience.towns import districts, roads_of

ROADS, FEATURES, PLANTED = districts(0)


@cache
def embed(seed, **options):
    return pce.embed(ROADS, FEATURES.table, FEATURES.risk, seed=seed, **options)


def test_the_gradient_of_every_weight_agrees_with_finite_differences():
    rng, settings = np.random.default_rng(0), pce.Settings(margin=5.0)
    paths = random_walks(ROADS, np.arange(0, 140, 7), 6, rng)
    pairs = rng.integers(len(PLANTED), size=(2, 200))
    with jax.enable_x64():
        graph = pce.Graph.of(ROADS, FEATURES.table, FEATURES.risk)
        leaves, tree = jax.tree.flatten(pce.first_weights(4, settings, rng))
        both = jax.jit(
            jax.value_and_grad(lambda x: pce.loss(tree.unflatten(x), graph, paths, pairs, settings))
        )
        for at, gradient in enumerate(both(leaves)[1]):
            step = 1e-7 * rng.normal(size=gradient.shape)
            above, below = (
                both([*leaves[:at], leaves[at] + sign * step, *leaves[at + 1 :]])[0]
                for sign in (1, -1)
            )
            change = float((gradient * step).sum())
            assert change != 0
            assert float(above - below) / 2 == pytest.approx(change, rel=1e-3, abs=0)


def test_attention_is_a_softmax_over_each_node_and_its_neighbours():
    weights = pce.first_weights(4, pce.Settings(), np.random.default_rng(0))
    graph = pce.Graph.of(ROADS, FEATURES.table, FEATURES.risk)
    mapped = (np.asarray(graph.inputs) @ np.asarray(weights["encoder"]))[:, :8]  # the first head
    asking, offering = np.asarray(weights["attention"])[:, 0] @ mapped.T
    scores = asking[:, None] + offering
    near = ROADS.toarray() + np.eye(len(PLANTED)) > 0
    shares = softmax(np.where(near, np.maximum(scores, 0.2 * scores), -np.inf), axis=1)
    found = np.asarray(pce.attend(weights, graph))[:, :8]
    assert found == pytest.approx(np.maximum(shares @ mapped, 0), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_training_lowers_the_loss_and_recovers_planted_districts(seed):
    points, losses = embed(seed)
    assert losses[-10:].mean() < losses[0] / 5
    assert adjusted_rand_score(PLANTED, ward(points, 4, ROADS)) > 0.9


def test_a_seed_repeats_its_result_and_progress_runs_to_the_end():
    shares = []
    first = embed(0, progress=shares.append).points
    assert np.array_equal(first, embed(0).points)
    assert not np.allclose(first, embed(1).points)
    assert shares == pytest.approx(np.arange(1, 101) / 100)


def test_walks_follow_roads_evenly_and_turn_back_only_at_dead_ends():
    roads = roads_of(networkx.star_graph(4))
    paths = random_walks(roads, np.full(3000, 2), 3, np.random.default_rng(0))
    assert set(paths[1]) == {0}
    assert np.bincount(paths[2]) == pytest.approx([0, 1000, 0, 1000, 1000], rel=0.1)
    assert set(random_walks(roads, np.zeros(9, int), 3, np.random.default_rng(0))[2]) == {0}
