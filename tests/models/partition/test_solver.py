"""srFGW on matrices, held against the paper's equation 1 and against POT."""

import itertools

import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_rand_score

from modewatch.models.partition import (
    attribute_distances,
    connectivity,
    objective,
    rescale,
    srfgw,
    tvn,
)
from modewatch.models.partition.graph import undirected
from modewatch.simulators.planted_cities import City


def four_fold_sum(labels, medoids, structure, attributes, alpha):
    n, k = len(labels), len(medoids)
    plan, target = np.eye(k)[labels] / n, structure.mean() * (1 - np.eye(k))
    return sum(
        (
            (1 - alpha) * attributes[i, medoids[a]] ** 2
            + alpha * (structure[i, j] - target[a, b]) ** 2
        )
        * plan[i, a]
        * plan[j, b]
        for i, j, a, b in itertools.product(range(n), range(n), range(k), range(k))
    )


def random_distances(n, seed):
    points = np.random.default_rng(seed).random((n, 2))
    return rescale(cdist(points, points))


def matrices(nodes, districts, seed, noise=0.25):
    city = City.make(nodes, districts, seed)
    graph = city.graph(city.curves(seed, noise=noise))
    structure = rescale(graph.path_lengths(np.arange(nodes))).astype(float)
    return city, structure, attribute_distances(graph.attributes).astype(float)


@pytest.mark.parametrize("solver", ["tuned", "pot"])
@pytest.mark.parametrize("alpha", [0, 0.3, 0.8, 1])
def test_objective_is_the_four_fold_sum(solver, alpha):
    structure, attributes = random_distances(13, 1), random_distances(13, 2)
    found = srfgw(structure, attributes, 3, alpha, restarts=3, solver=solver)
    expected = four_fold_sum(found.labels, found.medoids, structure, attributes, alpha)
    assert found.objective == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("one_way", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_finds_the_least_of_all_partitions(seed, one_way):
    structure, attributes = random_distances(7, seed), random_distances(7, seed + 9)
    if one_way:
        structure *= np.random.default_rng(seed).random((7, 7))
    every = (np.unique(c, return_inverse=True)[1] for c in itertools.product(range(3), repeat=7))
    least = min(objective(c, structure, attributes, 0.7) for c in every if c[0] == 0)
    assert srfgw(structure, attributes, 3, 0.7).objective == pytest.approx(least, rel=1e-5)


@pytest.mark.parametrize(("k", "alpha"), [(4, 0.2), (6, 0.5), (5, 0.8)])
def test_is_no_worse_than_pot_at_equal_restarts(k, alpha):
    _, structure, attributes = matrices(150, 5, seed=k, noise=1)
    ours, pots = (srfgw(structure, attributes, k, alpha, 5, solver=s) for s in ("tuned", "pot"))
    assert ours.objective <= 1.001 * pots.objective
    assert np.allclose(pots.memberships.sum(1), 1)
    assert (pots.memberships.argmax(1) == pots.labels).all()


@pytest.mark.parametrize("seed", range(3))
def test_planted_districts_are_recovered_in_any_node_order(seed):
    city, structure, attributes = matrices(300, 4, seed, noise=0.1)
    order = np.random.default_rng(seed).permutation(300)
    shuffled = np.ix_(order, order)
    found = srfgw(structure[shuffled], attributes[shuffled], 4, restarts=3)
    assert adjusted_rand_score(city.districts[order], found.labels) == 1


@pytest.mark.parametrize("dtype", [int, float, np.float32])
@pytest.mark.parametrize("seed", range(3))
def test_two_cliques_with_a_bridge_are_two_zones(seed, dtype):
    side = np.random.default_rng(seed).permutation(10) // 5
    joined = side[:, None] == side
    joined[side.argmin(), side.argmax()] = joined[side.argmax(), side.argmin()] = True
    for structure in (1 - joined.astype(dtype), rescale(shortest_path(joined))):
        labels = srfgw(structure, np.zeros((10, 10), dtype), 2, restarts=1).labels
        assert adjusted_rand_score(side, labels) == 1


def test_alpha_runs_from_attributes_alone_to_structure_alone():
    place, kind = np.arange(40) // 20, np.arange(40) % 2
    structure, attributes = (np.abs(x[:, None] - x) * 1.0 for x in (place, kind))
    assert adjusted_rand_score(kind, srfgw(structure, attributes, 2, 0).labels) == 1
    assert adjusted_rand_score(place, srfgw(structure, attributes, 2, 1).labels) == 1


def test_a_larger_alpha_trades_uniform_zones_for_connected_ones():
    city, structure, attributes = matrices(200, 4, 0, noise=2)
    low, high = (srfgw(structure, attributes, 4, alpha, 5).labels for alpha in (0.05, 0.95))
    assert tvn(low, attributes) < tvn(high, attributes) - 0.1
    assert connectivity(low, city.roads) < 0.8 < 0.95 < connectivity(high, city.roads)


def test_empty_zones_are_dropped():
    side = np.arange(12) // 6
    apart = np.abs(side[:, None] - side) * 1.0
    found = srfgw(apart, apart, 5)
    assert found.labels.tolist() == side.tolist()
    assert side[found.medoids].tolist() == [0, 1]
    assert srfgw([[0]], [[0]], 3).labels.tolist() == [0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"structure": 2 - 2 * np.eye(3)}, r"not in \[0, 1\]"),
        ({"attributes": np.full((3, 3), np.nan)}, r"not in \[0, 1\]"),
        ({"structure": np.zeros((3, 2))}, "N×N"),
        ({"structure": np.zeros((2, 2))}, "but attributes"),
        ({"k": 0}, "at least 1"),
        ({"alpha": np.nan}, "from 0 to 1"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        srfgw(**{"structure": 1 - np.eye(3), "attributes": 1 - np.eye(3), "k": 2} | change)


def test_tvn_and_connectivity_weigh_nodes_by_length():
    values = np.array([1.0, 3, 10, 2])
    lengths = np.array([1.0, 1, 4, 2])
    labels = np.array([0, 0, 1, 0])
    within, total = 2, lengths @ (values - 6) ** 2  # about the means 2 and 10; about the mean 6
    assert tvn(labels, np.abs(values[:, None] - values), lengths) == pytest.approx(within / total)
    path = undirected(4, np.arange(3), np.arange(1, 4))
    assert connectivity(labels, path) == 3 / 4
    assert connectivity(labels, path, np.array([1.0, 1, 4, 3])) == 7 / 9
