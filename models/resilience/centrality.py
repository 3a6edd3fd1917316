"""Betweenness and closeness along the shortest ways by road, sampled on a large network."""

import heapq
from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, reverse_cuthill_mckee

from ..arrays import Floats, Ints
from ..reductions import in_parallel

MOST_VISITS = 25_000_000  # sources × nodes: every node is a source up to 5,000 nodes
FEWEST_SOURCES = 1000  # the error hangs on this number far more than on the network's size
BATCHES = 10  # their spread gives the error
STEPS_PER_M = 100  # lengths are whole centimetres, so that ways of equal length really tie


@dataclass(frozen=True)
class Centrality:
    """Scaled as NetworkX scales them, with lengths as weights."""

    betweenness: Floats  # (node,)
    closeness: Floats  # (node,) per metre
    degree: Floats  # (node,) neighbours
    sources: int
    """As many as there are nodes, unless they were sampled."""
    betweenness_error: float
    closeness_error: float
    """Standard errors, as root mean squares over the nodes, relative to that of the values."""


def centrality(roads: csr_array, *, seed: int = 0, most_sources: int | None = None) -> Centrality:
    """A component larger than `most_sources` is sampled (Brandes and Pich; Eppstein and Wang)."""
    size = roads.shape[0]
    component = connected_components(roads, directed=False)[1]
    reach = np.bincount(component)[component]
    most = most_sources or max(FEWEST_SOURCES, MOST_VISITS // size)
    sources = sample_each(component, most, seed)
    share = np.minimum(most / reach, 1)

    found = in_parallel(lambda at: shortest_ways(roads, sources[at::BATCHES]), range(BATCHES))
    through, distance = (np.array([batch[part] for batch in found]) / share for part in (0, 1))

    def variance(batches: Floats) -> Floats:
        """Of their sum, for a sample drawn without replacement."""
        return np.asarray(BATCHES * batches.var(0, ddof=1) * (1 - share))

    def relative(variances: Floats, values: Floats) -> float:
        return float(np.sqrt(variances.sum() / (np.square(values).sum() or 1)))

    passing, total_m = through.sum(0), np.maximum(distance.sum(0), 1 / STEPS_PER_M)
    closeness = (reach - 1) ** 2 / max(size - 1, 1) / total_m
    return Centrality(
        betweenness=passing / max((size - 1) * (size - 2), 1),
        closeness=closeness,
        degree=np.diff(roads.indptr).astype(np.float64),
        sources=len(sources),
        betweenness_error=relative(variance(through), passing),
        closeness_error=relative(variance(distance) * (closeness / total_m) ** 2, closeness),
    )


def sample_each(groups: Ints, most: int, seed: int) -> Ints:
    """Up to `most` random members of every group, a group after another."""
    shuffled = np.random.default_rng(seed).permutation(len(groups))
    order = shuffled[np.argsort(groups[shuffled], kind="stable")]
    rank = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[rank < most]


def shortest_ways(roads: csr_array, sources: Ints) -> tuple[Floats, Floats, Floats]:
    """Sums over one trip from each source to every node that it can reach.

    They are the trips through each node, the metres to each node, and the trips along each entry
    of `roads`, against its direction. Ways that tie share a trip.
    """
    # With neighbours close together in memory, a large network takes half the time.
    order = reverse_cuthill_mckee(roads, symmetric_mode=True)
    entries = csr_array((np.arange(1, roads.nnz + 1), roads.indices, roads.indptr), roads.shape)
    entries, place = entries[order][:, order], np.argsort(order)
    steps = np.maximum(np.round(roads.data[entries.data - 1] * STEPS_PER_M), 1).astype(np.int64)
    rows = entries.indptr.astype(np.int64), entries.indices.astype(np.int64)
    through, distance, along = _brandes(*rows, steps, place[sources])
    return through[place], distance[place] / STEPS_PER_M, along[np.argsort(entries.data)]


@numba.njit(cache=True, nogil=True)
def _brandes(
    starts: Ints, neighbours: Ints, steps: Ints, sources: Ints
) -> tuple[Floats, Floats, Floats]:
    size, far = len(starts) - 1, 2**62
    through, total, along = np.zeros(size), np.zeros(size), np.zeros(len(steps))
    distance, order, beyond = np.full(size, far), np.empty(size, np.int64), np.zeros(size)
    log_ways = np.zeros(size)  # the ways across a large regular grid outnumber any float
    for source in sources:
        distance[source], log_ways[source], count = 0, 0.0, 0
        heap = [(0, source)]
        while heap:
            here, node = heapq.heappop(heap)
            if here > distance[node]:
                continue
            order[count] = node
            count += 1
            for edge in range(starts[node], starts[node + 1]):
                other, there = neighbours[edge], here + steps[edge]
                if there < distance[other]:
                    distance[other], log_ways[other] = there, log_ways[node]
                    heapq.heappush(heap, (there, other))
                elif there == distance[other]:
                    log_ways[other] = np.logaddexp(log_ways[other], log_ways[node])
        for node in order[count - 1 : 0 : -1]:
            for edge in range(starts[node], starts[node + 1]):
                before = neighbours[edge]
                if distance[before] + steps[edge] == distance[node]:
                    trips = np.exp(log_ways[before] - log_ways[node]) * (1 + beyond[node])
                    along[edge] += trips
                    beyond[before] += trips
            through[node] += beyond[node]
            total[node] += distance[node]
        for node in order[:count]:
            distance[node], beyond[node] = far, 0.0
    return through, total, along
