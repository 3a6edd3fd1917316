"""What is known about each node, scaled as the methods need it, and how good communities are."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from ..partition.graph import membership, within_zones

# What each kind of feature weighs in the search. Hazards are what the communities are about.
EACH_HAZARD, ALL_HAZARDS, CENTRALITY, TRAFFIC = 2, 2, 1, 1
ROUNDING = 1e-9  # a column that varies by less than this share of its values is constant


@dataclass(frozen=True)
class Features:
    centralities: Floats  # (node, 3) betweenness, closeness and degree
    distances_m: Floats  # (node, hazard) 0 inside
    traffic: Floats  # (node, any) observed, if at all

    def __getitem__(self, nodes: Ints) -> "Features":
        return Features(self.centralities[nodes], self.distances_m[nodes], self.traffic[nodes])

    @property
    def table(self) -> Floats:
        """The paper's x: every feature, from 0 to 1."""
        return unit_range(np.hstack((self.centralities, self.distances_m, self.traffic)))

    @property
    def risk(self) -> Floats:
        """The paper's r, with equal weights: the mean of betweenness and each hazard's nearness."""
        signals = unit_range(self.centralities[:, :1]), 1 - unit_range(self.distances_m)
        return np.asarray(np.hstack(signals).mean(1))

    @property
    def points(self) -> Floats:
        """Centred, with squares that sum to 1, of which each kind of feature has its share.

        Each distance enters as its root, since the first 100 m from a flood matter more than the
        tenth. Their mean enters as it does in the risk.
        """
        kinds = (
            (np.sqrt(self.distances_m), EACH_HAZARD),
            (unit_range(self.distances_m).mean(1, keepdims=True), ALL_HAZARDS),
            (self.centralities, CENTRALITY),
            (self.traffic, TRAFFIC),
        )
        return _unit_sum(np.hstack([_unit_sum(standard(x)) * weight**0.5 for x, weight in kinds]))


def unit_range(columns: Floats) -> Floats:
    """Each column from 0 to 1, or 0 if it is constant."""
    span = np.ptp(columns, axis=0)
    varies = span > ROUNDING * np.abs(columns).max(0)
    return np.asarray((columns - columns.min(0)) / np.where(varies, span, np.inf))


def standard(columns: Floats) -> Floats:
    """Each column with mean 0 and variance 1, or 0 if it is constant."""
    columns = unit_range(columns)
    spread = columns.std(0)
    return np.asarray((columns - columns.mean(0)) / np.where(spread > 0, spread, 1))


def _unit_sum(columns: Floats) -> Floats:
    return columns / (float(np.linalg.norm(columns)) or 1)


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
