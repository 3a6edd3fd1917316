"""Attributed graphs, and how good a partition of one is."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import coo_array, csr_array, triu
from scipy.sparse.csgraph import connected_components, dijkstra

from ..arrays import Floats, Ints
from .attributes import Attribute

SHORTEST_EDGE = 1e-9  # to a sparse matrix, an edge of length 0 is no edge
PATH_CELLS = 4_000_000  # path lengths held at once in float64


@dataclass(frozen=True)
class AttributedGraph:
    """The nodes to be partitioned are sites on a road graph, which may have other nodes too."""

    roads: csr_array  # (road node, road node) lengths, symmetric
    sites: Ints  # (node,) into `roads`
    adjacency: csr_array  # (node, node) who neighbours whom, symmetric
    attributes: tuple[Attribute, ...] = ()
    lengths: Floats | None = None  # (node,) weights in TVn and connectivity

    @classmethod
    def of(cls, roads: csr_array, *attributes: Attribute) -> "AttributedGraph":
        """A graph in which every node is a site."""
        return cls(roads, np.arange(roads.shape[0]), roads, attributes)

    def __len__(self) -> int:
        return len(self.sites)

    def __getitem__(self, nodes: Ints) -> "AttributedGraph":
        """The graph of some nodes, given in increasing order."""
        if len(nodes) == len(self):
            return self
        return AttributedGraph(
            self.roads,
            self.sites[nodes],
            self.adjacency[nodes][:, nodes],
            tuple(attribute[nodes] for attribute in self.attributes),
            None if self.lengths is None else self.lengths[nodes],
        )

    def path_lengths(self, sources: Ints) -> Floats:
        """(source, node): the shortest way along the roads."""
        result = np.empty((len(sources), len(self)), np.float32)
        step = max(1, PATH_CELLS // self.roads.shape[0])
        for at in range(0, len(sources), step):
            starts = self.sites[sources[at : at + step]]
            result[at : at + step] = dijkstra(self.roads, indices=starts)[:, self.sites]
        return result


def undirected(size: int, first: Ints, second: Ints, lengths: Floats | None = None) -> csr_array:
    """A symmetric matrix of lengths, without loops, and with the shortest of parallel edges."""
    lengths = np.ones(len(first)) if lengths is None else np.maximum(lengths, SHORTEST_EDGE)
    order = np.argsort(lengths, kind="stable")
    order = order[first[order] != second[order]]
    low, high = np.minimum(first, second)[order], np.maximum(first, second)[order]
    kept = np.unique(low.astype(np.int64) * size + high, return_index=True)[1]
    ends = low[kept].astype(np.int32), high[kept].astype(np.int32)
    upper = csr_array((lengths[order][kept], ends), shape=(size, size))
    return (upper + upper.T).tocsr()


def contracted(adjacency: csr_array, groups: Ints) -> csr_array:
    """Which groups touch. Group -1 is left out."""
    edges = triu(adjacency, format="coo")
    first, second = groups[edges.row], groups[edges.col]
    known = (first >= 0) & (second >= 0)
    return undirected(int(groups.max()) + 1, first[known], second[known])


def nearest_site(roads: csr_array, sites: Ints) -> Ints:
    """For each road node the index of the nearest site, or -1 where no road leads to one.

    The nodes of one site are connected, so zones of neighbouring sites are connected by road.
    """
    index = np.full(roads.shape[0] + 1, -1)
    if len(sites):
        index[sites] = np.arange(len(sites))
        found = dijkstra(roads, indices=sites, min_only=True, return_predecessors=True)[2]
        return index[np.where(found < 0, -1, found)]
    return index[:-1]


def dual(first: Ints, second: Ints, lengths: Floats) -> csr_array:
    """The graph of segments: two that share an end are joined, at the mean of their lengths."""
    segments = np.tile(np.arange(len(first)), 2)
    ends = csr_array((np.ones(len(segments)), (segments, np.concatenate((first, second)))))
    meet = triu(ends @ ends.T, format="coo")
    return undirected(len(first), meet.row, meet.col, (lengths[meet.row] + lengths[meet.col]) / 2)


def membership(labels: Ints, weights: Floats | None = None) -> csr_array:
    """(zone, node). Multiplying by it sums rows by zone."""
    weights = np.ones(len(labels)) if weights is None else weights
    return csr_array((weights, (labels, np.arange(len(labels)))))


def best_medoids(labels: Ints, attributes: Floats) -> Ints:
    medoids: Ints = (membership(labels) @ np.square(attributes, dtype=np.float64)).argmin(1)
    return medoids


def objective(labels: Ints, structure: Floats, attributes: Floats, alpha: float) -> float:
    """Equation 1 of the paper, for nodes of equal mass and each zone's best medoid."""
    delta = float(structure.mean(dtype=np.float64))
    medoids = best_medoids(labels, attributes)
    return equation_one(labels, medoids, structure, attributes, alpha, delta)


def equation_one(
    labels: Ints, medoids: Ints, structure: Floats, attributes: Floats, alpha: float, delta: float
) -> float:
    """(1 − α)/N · Σᵢ d(i, b[cᵢ])² + α/N² · Σᵢⱼ (Dᵢⱼ − δ·[cᵢ ≠ cⱼ])²"""
    to_medoid = attributes[np.arange(len(labels)), medoids[labels]].astype(np.float64)
    distortion = _distortion(labels.astype(np.int64), structure, delta) / structure.size
    return float((1 - alpha) * np.mean(to_medoid**2) + alpha * distortion)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _distortion(labels: Ints, structure: Floats, delta: float) -> float:
    total = 0.0
    for i in range(len(labels)):
        for j in range(len(labels)):
            total += (structure[i, j] - (0.0 if labels[i] == labels[j] else delta)) ** 2
    return total


def tvn(labels: Ints, attributes: Floats, lengths: Floats | None = None) -> float:
    """The share of the variance that is left within zones: 0 is best, and one zone gives 1.

    A variance is half the mean squared distance, weighted by the nodes' lengths if they have any.
    """
    members = membership(labels, lengths)
    pairs = members @ (members @ np.square(attributes, dtype=np.float64)).T
    return variance_left(pairs, members.sum(1))


def variance_left(pairs: Floats, sizes: Floats) -> float:
    """TVn, from the squared distances summed over each pair of zones."""
    total = pairs.sum() / sizes.sum()
    within = np.diag(pairs)[sizes > 0] / sizes[sizes > 0]
    return float(within.sum() / total) if total > 0 else 1.0


def within_zones(labels: Ints, adjacency: csr_array) -> csr_array:
    """The graph without its edges between zones."""
    edges = adjacency.tocoo()
    inner = labels[edges.row] == labels[edges.col]
    kept = coo_array((edges.data[inner], (edges.row[inner], edges.col[inner])), edges.shape)
    return kept.tocsr()


def largest_pieces(labels: Ints, adjacency: csr_array, lengths: Floats | None = None) -> Ints:
    """The labels, with -1 for each node outside the largest connected piece of its zone."""
    pieces = connected_components(within_zones(labels, adjacency), directed=False)[1]
    order = np.argsort(-np.bincount(pieces, lengths)[pieces], kind="stable")
    largest = pieces[order[np.unique(labels[order], return_index=True)[1]]]
    return np.where(np.isin(pieces, largest), labels, -1)


def connectivity(labels: Ints, adjacency: csr_array, lengths: Floats | None = None) -> float:
    """The share of the network that lies in the largest connected piece of its zone."""
    return float(np.average(largest_pieces(labels, adjacency, lengths) >= 0, weights=lengths))


def paired(size: int, first: Ints, second: Ints, most: int) -> Ints:
    """Each node's parent, once so many edges are contracted. They are given with the best first."""
    ends = np.column_stack((first, second)).ravel()
    chosen = np.unique(np.unique(ends, return_index=True)[1] // 2)[:most]  # the best of one end
    parent: Ints = connected_components(undirected(size, first[chosen], second[chosen]))[1]
    return parent.astype(np.int64)
