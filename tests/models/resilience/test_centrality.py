"""Centralities and measures, held against NetworkX."""

import networkx
import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity as cosines
from sklearn.preprocessing import scale

from modewatch.models.resilience import features as quality
from modewatch.models.resilience.centrality import centrality, shortest_ways
from modewatch.simulators.planted_cities import City
from tests.models.resilience.towns import roads_of


@pytest.mark.parametrize("seed", range(4))
def test_centralities_agree_with_networkx_despite_ties_and_islands(seed):
    graph = networkx.gnm_random_graph(60, 70, seed=seed)
    roads = roads_of(graph, 50.0 * np.random.default_rng(seed).integers(1, 4, 70))
    graph, found = networkx.from_scipy_sparse_array(roads), centrality(roads)
    assert not networkx.is_connected(graph)
    between = networkx.betweenness_centrality(graph, weight="weight")
    close = networkx.closeness_centrality(graph, distance="weight")
    assert found.betweenness == pytest.approx(list(between.values()))
    assert found.closeness == pytest.approx(list(close.values()))
    assert found.degree.tolist() == [degree for _, degree in graph.degree]
    assert (found.sources, found.betweenness_error, found.closeness_error) == (60, 0, 0)


def test_the_stated_error_of_a_sample_is_its_true_error():
    roads = City.make(800, 4, seed=0).roads
    exact = centrality(roads)
    samples = [centrality(roads, seed=seed, most_sources=100) for seed in range(8)]
    for name in ("betweenness", "closeness"):
        truth = getattr(exact, name)
        true = [np.linalg.norm(getattr(s, name) - truth) / np.linalg.norm(truth) for s in samples]
        stated = [getattr(sample, f"{name}_error") for sample in samples]
        assert np.mean(stated) == pytest.approx(np.mean(true), rel=0.3)
        assert max(true) < 0.25


def test_more_shortest_ways_than_a_float_can_count_do_no_harm():
    diamonds = [(3 * n + a, 3 * n + b) for n in range(1100) for a in (0, 3) for b in (1, 2)]
    through, _, _ = shortest_ways(roads_of(networkx.Graph(diamonds)), np.array([0]))
    assert through[[1, 2, 3]] == pytest.approx([3298 / 2, 3298 / 2, 3297])


def test_the_measures_agree_with_their_definitions():
    graph, rng = networkx.gnm_random_graph(40, 90, seed=1), np.random.default_rng(1)
    roads, labels = roads_of(graph, rng.uniform(1, 9, 90)), rng.integers(3, size=40)
    values = rng.normal(size=(40, 3)) + labels[:, None]
    groups = [np.flatnonzero(labels == label) for label in range(3)]
    expected = networkx.community.modularity(graph, map(set, groups))
    assert quality.modularity(labels, roads) == pytest.approx(expected)
    same = [labels[a] == labels[b] for a, b in graph.edges]
    assert quality.join_count_ratio(labels, roads) == pytest.approx(np.mean(same))
    within = sum(len(group) * values[group, 0].var() for group in groups) / 40
    assert quality.separation(labels, values[:, 0]) == pytest.approx(
        1 - within / values[:, 0].var()
    )
    pairs = (labels[:, None] == labels) & ~np.eye(40, dtype=bool)
    expected = cosines(scale(values))[pairs].mean()
    assert quality.cosine_similarity(labels, values) == pytest.approx(expected)
