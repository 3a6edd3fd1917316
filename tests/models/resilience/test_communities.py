"""The default method, and what becomes of separate parts."""

from dataclasses import replace

import networkx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.partition.graph import connectivity
from modewatch.models.resilience.communities import find_communities
from modewatch.models.resilience.features import modularity
from modewatch.models.resilience.search import LIKENESS, search
from tests.models.resilience.towns import districts, features_of, roads_of


@pytest.mark.parametrize("seed", range(3))
def test_planted_districts_are_recovered_and_numbered_by_exposure(seed):
    roads, features, planted = districts(seed)
    labels = find_communities(roads, np.zeros((len(planted), 3)), features, 4, seed=seed)
    assert labels.tolist() == np.array([0, 2, 1, 3])[planted].tolist()


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("evidence", ["hazard", "traffic"])
def test_where_the_roads_favour_no_border_the_features_draw_it(axis, evidence):
    roads, along = roads_of(networkx.grid_2d_graph(12, 12)), np.divmod(np.arange(144), 12)[axis]
    features = features_of(roads, 100.0 * np.maximum(along - 5, 0) * (evidence == "hazard"))
    if evidence == "traffic":
        features = replace(features, traffic=np.where(along > 5, 80.0, 5.0)[:, None])
    assert adjusted_rand_score(along > 5, search(roads, features.points, 2)) == 1


@pytest.mark.parametrize("seed", range(3))
def test_the_search_comes_close_to_the_best_of_all_connected_halvings(seed):
    roads = roads_of(networkx.connected_watts_strogatz_graph(10, 4, 0.4, seed=seed))
    points = features_of(roads, np.random.default_rng(seed).uniform(0, 500, 10)).points

    def value(labels):
        within = sum(
            np.square(points[labels == c] - points[labels == c].mean(0)).sum() for c in (0, 1)
        )
        return modularity(labels, roads) + LIKENESS * (1 - within)

    halvings = np.arange(1, 512)[:, None] >> np.arange(10) & 1
    best = next(h for h in sorted(halvings, key=value)[::-1] if connectivity(h, roads) == 1)
    assert value(search(roads, points, 2, seed=seed)) == pytest.approx(value(best), abs=0.01)


@pytest.mark.parametrize(
    "graph",
    [
        networkx.path_graph(2),
        networkx.star_graph(20),
        networkx.complete_graph(7),
        networkx.random_labeled_tree(30, seed=0),
    ],
)
def test_any_graph_gets_exactly_k_connected_communities_even_with_equal_features(graph):
    roads = roads_of(graph)
    points = features_of(roads, np.zeros(len(graph))).points
    for k in {2, len(graph) // 2 + 1, len(graph)}:
        labels = search(roads, points, k)
        assert set(labels) == set(range(k))
        assert connectivity(labels, roads) == 1


def test_islands_join_the_nearest_community_and_a_second_town_gets_its_own():
    parts = [networkx.path_graph(size) for size in (40, 20, 2, 1, 1)]
    roads = roads_of(networkx.disjoint_union_all(parts))
    east = np.r_[range(40), range(100, 120), 41, 42, -3, np.nan]
    features = features_of(roads, np.nan_to_num(np.abs(east)))
    labels = find_communities(roads, east[:, None], features, 2)
    assert (labels[0], labels[39], set(labels[:40])) == (0, 1, {0, 1})
    assert labels[40:].tolist() == [2] * 20 + [1, 1, 0, 3]
