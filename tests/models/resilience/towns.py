"""Small graphs whose communities are known."""

import networkx
import numpy as np

from modewatch.models.partition.graph import undirected
from modewatch.models.resilience.centrality import centrality
from modewatch.models.resilience.features import Features


def roads_of(graph, lengths=None):
    """The nodes are numbered in sorted order."""
    graph = networkx.convert_node_labels_to_integers(graph, ordering="sorted")
    first, second = np.array(graph.edges, np.int64).reshape(-1, 2).T
    return undirected(len(graph), first, second, lengths)


def features_of(roads, distances_m):
    found = centrality(roads)
    centralities = np.column_stack((found.betweenness, found.closeness, found.degree))
    size = roads.shape[0]
    return Features(centralities, np.reshape(distances_m, (size, -1)), np.zeros((size, 0)))


def districts(seed):
    """Four grids of unlike size in a ring, joined by two roads each, at unlike distances."""
    rng, sides = np.random.default_rng(seed), (5, 6, 7, 6)
    graph = networkx.disjoint_union_all([networkx.grid_2d_graph(side, side) for side in sides])
    planted = np.repeat(range(4), np.square(sides))
    for here in [*range(4)] * 2:
        graph.add_edge(*(rng.choice(np.flatnonzero(planted == d % 4)) for d in (here, here + 1)))
    roads = roads_of(graph)
    distances_m = np.array([0, 900, 300, 1500])[planted] * rng.uniform(0.85, 1.15, len(planted))
    return roads, features_of(roads, distances_m), planted
