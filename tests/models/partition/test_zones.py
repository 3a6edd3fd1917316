"""Connected zones, with and without N×N matrices."""

import itertools
import tracemalloc
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.partition import Attribute, AttributedGraph, objective, srfgw, tvn
from modewatch.models.partition.distances import Exact
from modewatch.models.partition.graph import undirected
from modewatch.models.partition.zones import Settings, find_zones, updated_zones
from modewatch.simulators.planted_cities import City


def made_up(nodes, seed, noise, districts=4):
    city = City.make(nodes, districts, seed)
    return city, city.graph(city.curves(seed, noise=noise))


def all_connected(labels, roads):
    graph = nx.from_scipy_sparse_array(roads)
    return all(nx.is_connected(graph.subgraph(np.flatnonzero(labels == z))) for z in set(labels))


@pytest.mark.parametrize("seed", range(4))
def test_reaches_the_least_of_all_connected_partitions(seed):
    _, graph = made_up(9, seed, noise=2, districts=2)
    exact = Exact(graph)
    every = (np.array((0, *rest)) for rest in itertools.product(range(3), repeat=8))
    least = min(
        objective(labels, exact.structure, exact.attributes, 0.4)
        for labels in every
        if np.bincount(labels, minlength=3).min() >= 2 and all_connected(labels, graph.roads)
    )
    found = find_zones(graph, Settings(k=3, alpha=0.4, min_size=2))
    assert found.objective == pytest.approx(least, rel=1e-6)


@pytest.mark.parametrize(("nodes", "k", "min_size"), [(60, 5, 9), (150, 12, 8), (900, 7, 80)])
def test_zones_are_connected_and_large_enough_on_noise(nodes, k, min_size):
    _, graph = made_up(nodes, k, noise=3)
    labels = find_zones(graph, Settings(k=k, alpha=0.1, min_size=min_size)).labels
    assert all_connected(labels, graph.roads)
    assert len(np.bincount(labels)) == k
    assert np.bincount(labels).min() >= min_size


@pytest.mark.parametrize(("nodes", "districts"), [(90, 3), (200, 8), (1000, 5)])
def test_chooses_the_planted_number_of_zones(nodes, districts):
    city, graph = made_up(nodes, 1, noise=0.15, districts=districts)
    found = find_zones(graph)
    assert found.k == districts
    assert adjusted_rand_score(city.districts, found.labels) > 0.95


def test_landmarks_do_as_well_as_full_matrices():
    _, graph = made_up(1600, 3, noise=0.6)
    exact = Exact(graph)
    found = find_zones(graph, Settings(k=4, alpha=0.6, connected=False))
    true = objective(found.labels, exact.structure, exact.attributes, 0.6)
    assert true <= 1.002 * srfgw(exact.structure, exact.attributes, 4, 0.6, 10).objective
    assert found.objective == pytest.approx(true, rel=0.03)
    assert found.tvn == pytest.approx(tvn(found.labels, exact.attributes), abs=0.02)


def test_a_large_graph_gets_no_square_matrix():
    nodes = 12_000
    city, graph = made_up(nodes, 0, noise=0.25)
    find_zones(made_up(700, 0, noise=0.25)[1], Settings(k=2, alpha=0.5))  # compiled untraced
    tracemalloc.start()
    found = find_zones(graph, Settings(k=4, alpha=0.5))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < nodes**2  # bytes
    assert adjusted_rand_score(city.districts, found.labels) > 0.95


@pytest.mark.parametrize("nodes", [1, 2, 3, 5, 30, 700])
@pytest.mark.parametrize("shape", ["path", "star"])
def test_degenerate_graphs_with_identical_nodes_still_get_connected_zones(nodes, shape):
    ends = np.arange(1, nodes)
    roads = undirected(nodes, ends - 1 if shape == "path" else 0 * ends, ends)
    graph = AttributedGraph.of(roads, Attribute.scalars(np.ones(nodes)))
    found = find_zones(graph, Settings(k=3, alpha=0.5))
    assert found.k == len(set(found.labels)) == min(3, nodes)
    assert all_connected(found.labels, roads)
    assert np.isfinite([found.objective, found.tvn]).all()


@pytest.mark.parametrize(("value", "zone"), [(2.6, 0), (5, 1)])
def test_a_border_moves_only_for_a_gain_that_is_worth_a_change(value, zone):
    """Both values are nearer to the second zone's mean of 4. They would save 1% and 6% of TVn."""
    values = np.r_[np.tile((3, -3), 10), value, np.tile((7, 1), 10)]
    ends = np.arange(1, len(values))
    graph = AttributedGraph.of(undirected(len(values), ends - 1, ends), Attribute.scalars(values))
    blocks = replace(Exact(graph).coarse(2, None).blocks, squared=(values[:, None] - values) ** 2)
    labels, _ = updated_zones(blocks, np.repeat((0, 1), (21, 20)), None, 10, seed=0)
    assert labels.tolist() == [0] * 20 + [zone] + [1] * 20
