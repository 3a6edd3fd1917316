"""The roads on which a community depends, and what it loses when roads close."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import connected_components, dijkstra

from ..arrays import Floats, Ints, Mask
from ..partition.graph import largest_pieces
from ..reductions import in_parallel
from .centrality import FEWEST_SOURCES, MOST_VISITS, sample_each, shortest_ways

CRITICAL_LINKS = 3  # for each community
FEWEST_ORIGINS = 20  # in each community, however many there are
SPACING = 0.3  # edges between two critical links, for the root of the community's size


class CriticalLink(NamedTuple):
    first: int
    second: int
    trips: float
    """The share that it carries of the shortest ways from the community to all other nodes."""
    detour_m: float
    """How much longer the way between its ends is without it; infinite if there is none."""
    strands: int
    """The nodes that have no other road to the larger part of the network."""
    closes: bool


def cut_off(roads: csr_array, left_open: csr_array, inside: Mask) -> Mask:
    """The nodes outside a hazard that lose every road to the largest remainder of their network."""
    component = connected_components(roads, directed=False)[1]
    stranded: Mask = largest_pieces(np.where(inside, -1, component), left_open) < 0
    return stranded & ~inside


def critical_links(
    roads: csr_array, left_open: csr_array, labels: Ints, *, seed: int = 0
) -> list[list[CriticalLink]]:
    """For each community its busiest links, and then the busiest that closes, if none of them do.

    A link is a community's if either end is. The links next to a chosen one are passed over, since
    they carry the same trips.
    """
    count, edges = int(labels.max()) + 1, triu(roads, format="coo")
    if not edges.nnz:
        return [[] for _ in range(count)]
    first, second, closes = edges.row, edges.col, left_open[edges.row, edges.col] == 0
    component = connected_components(roads, directed=False)[1]
    others = np.bincount(component)[component] - 1
    most = max(FEWEST_ORIGINS, max(FEWEST_SOURCES, MOST_VISITS // len(labels)) // count)
    origins = sample_each(labels, most, seed)

    def of(community: int) -> list[CriticalLink]:
        own, starts = labels == community, origins[labels[origins] == community]
        along = csr_array(
            (shortest_ways(roads, starts)[2], roads.indices, roads.indptr), roads.shape
        )
        trips = (along + along.T)[first, second] / max(others[starts].sum(), 1)
        trips[~(own[first] | own[second])] = 0
        chosen = _spaced(roads, first, second, trips, max(SPACING * own.sum() ** 0.5 - 1, 0))
        if not closes[chosen].any() and (trips * closes).any():
            chosen.append(int((trips * closes).argmax()))
        ends = [(int(first[edge]), int(second[edge])) for edge in chosen]
        return [
            CriticalLink(*pair, float(trips[edge]), *_without(roads, *pair), bool(closes[edge]))
            for edge, pair in zip(chosen, ends, strict=True)
        ]

    return in_parallel(of, range(count))


def _spaced(roads: csr_array, first: Ints, second: Ints, trips: Floats, hops: float) -> list[int]:
    chosen: list[int] = []
    while len(chosen) < CRITICAL_LINKS and trips.any():
        chosen.append(edge := int(trips.argmax()))
        ends = [first[edge], second[edge]]
        near = np.isfinite(dijkstra(roads, indices=ends, unweighted=True, limit=hops)).any(0)
        trips = np.where(near[first] | near[second], 0, trips)
    return chosen


def _without(roads: csr_array, first: int, second: int) -> tuple[float, int]:
    """The detour, and how many nodes are stranded, if one edge closes."""
    rest = roads.copy()
    rest[first, second] = rest[second, first] = np.inf
    ways = dijkstra(rest, indices=[first, second])
    detour_m = max(float(ways[0, second] - roads[first, second]), 0.0)
    return detour_m, int(np.isfinite(ways).sum(1).min()) if np.isinf(detour_m) else 0
