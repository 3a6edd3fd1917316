"""Critical links, and what a closure cuts off."""

import networkx
import numpy as np
import pytest

from modewatch.models.resilience.closures import critical_links, cut_off
from tests.models.resilience.towns import roads_of


def without(graph, edges):
    return roads_of(networkx.restricted_view(graph, [], edges))


def test_the_only_bridge_is_the_first_critical_link_of_both_banks():
    graph = networkx.barbell_graph(5, 0)
    graph.add_edge(9, 10)
    roads = roads_of(graph)
    west, east = critical_links(roads, roads, np.repeat([0, 1], [5, 6]))
    assert west[0] == (4, 5, pytest.approx(6 / 10), np.inf, 5, False)
    assert east[0] == (4, 5, pytest.approx(5 / 10), np.inf, 5, False)


def test_shares_of_trips_agree_with_networkx_and_the_busiest_closed_link_is_named():
    graph = networkx.convert_node_labels_to_integers(networkx.grid_2d_graph(10, 10))
    labels = np.repeat([0, 1], 50)
    found = critical_links(roads_of(graph), without(graph, [(0, 1)]), labels)
    assert [link.closes for link in found[0]] == [False, False, False, True]
    assert [link.closes for link in found[1]] == [False, False, False]
    trips = networkx.edge_betweenness_centrality_subset(graph.to_directed(), range(50), graph)
    for first, second, share, detour_m, strands, _ in found[0]:
        assert share == pytest.approx((trips[first, second] + trips[second, first]) / (50 * 99))
        assert (detour_m, strands) == (2, 0)
    assert len({end for link in found[1] for end in link[:2]}) == 6


def test_cut_off_are_those_beyond_a_closure_and_not_those_inside_or_on_an_island():
    graph = networkx.disjoint_union(networkx.path_graph(8), networkx.path_graph(2))
    lost = cut_off(roads_of(graph), without(graph, [(1, 2), (2, 3)]), np.arange(10) == 2)
    assert np.flatnonzero(lost).tolist() == [0, 1]
