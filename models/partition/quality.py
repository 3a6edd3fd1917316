"""How good a partition is: equation 1, normalised total variance, and connectivity."""

import numba
import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints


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
