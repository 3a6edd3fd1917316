"""How good communities are. The graph counts as undirected, simple and unweighted."""

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..partition.quality import membership, within_zones
from .features import standard


def join_count_ratio(labels: Ints, roads: csr_array) -> float:
    """The share of the edges that lie within a community."""
    return float(within_zones(labels, roads).nnz / roads.nnz) if roads.nnz else 1.0


def modularity(labels: Ints, roads: csr_array) -> float:
    """Q = Σ over communities of (its share of the edges − its share of the degrees²)."""
    if not roads.nnz:
        return 0.0
    shares = np.bincount(labels, np.diff(roads.indptr)) / roads.nnz
    return join_count_ratio(labels, roads) - float(np.square(shares).sum())


def separation(labels: Ints, values: Floats) -> float:
    """η²: the share of the values' variance that lies between communities. Columns count alike."""
    points = standard(values.reshape(len(labels), -1))
    between = np.square(membership(labels) @ points).sum(1) / np.maximum(np.bincount(labels), 1)
    return float(between.sum() / (np.square(points).sum() or 1))


def cosine_similarity(labels: Ints, values: Floats) -> float:
    """The mean cosine between the standardised rows of two nodes of one community."""
    points = standard(values)
    units = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), 1e-12)
    sizes = np.bincount(labels)
    cosines = np.square(membership(labels) @ units).sum() - np.square(units).sum()
    return float(cosines / max((sizes * (sizes - 1)).sum(), 1))
