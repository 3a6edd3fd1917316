"""All pairs' values from those to a few landmarks, without an N×N matrix."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints

MOST_AXES = 64  # later ones hold detail that cancels in a zone's sum


@dataclass(frozen=True)
class Embedding:
    """value(i, j) ≈ offset[i] + offset[j] − 2 · points[i] · points[j], for i ≠ j.

    This is landmark scaling, a form of Nyström's method. Squared distances between points have this
    form exactly. Here the offset also holds what the points miss, such as a detector's own noise.
    Sums over groups of nodes have the same form, so a row may stand for `mass` nodes.
    """

    mass: Floats  # (row,)
    offset: Floats  # (row,)
    points: Floats  # (row, axis), float32
    own: Floats  # (row,) what the formula gives for each node and itself, where the truth is 0

    @classmethod
    def fit(cls, values: Floats, landmarks: Ints) -> "Embedding":
        """`values` is (landmark, node)."""
        among = values[:, landmarks].astype(np.float64)
        usual = among.mean(1)
        scales, axes = np.linalg.eigh((usual + usual[:, None] - usual.mean() - among) / 2)
        # Values that no points can have give negative scales. Smaller axes than those are as false.
        kept = np.flatnonzero(scales > max(-scales[0], 1e-6 * scales[-1], 1e-12))[-MOST_AXES:]
        axes = axes[:, kept] / np.sqrt(scales[kept])
        points = ((usual[:, None].astype(np.float32) - values).T @ axes.astype(np.float32)) / 2
        offset = values.mean(0, dtype=np.float64) - usual.mean() / 2
        own = 2 * (offset - np.einsum("ij,ij->i", points, points))
        return cls(np.ones(len(offset)), offset, np.ascontiguousarray(points), own)

    def __getitem__(self, rows: Ints) -> "Embedding":
        return Embedding(self.mass[rows], self.offset[rows], self.points[rows], self.own[rows])

    def summed(self, members: csr_array) -> "Embedding":
        """A row for each row of `members`."""
        points = members.astype(np.float32) @ self.points
        return Embedding(members @ self.mass, members @ self.offset, points, members @ self.own)

    def against(self, other: "Embedding") -> Floats:
        """(own row, other's row): the values, summed over their pairs of nodes."""
        sums: Floats = np.outer(self.offset, other.mass) + np.outer(self.mass, other.offset)
        return sums - 2 * (self.points @ other.points.T)

    def pairs(self) -> Floats:
        sums = self.against(self)
        return (sums + sums.T) / 2 - np.diag(self.own)

    def merging_cost(self, first: Ints, second: Ints) -> Floats:
        """Ward's: how much joining each pair of rows adds to the variance within rows."""
        centres = self.points / self.mass[:, None].astype(np.float32)
        apart = centres[first]
        apart -= centres[second]
        cost: Floats = np.einsum("ij,ij->i", apart, apart)
        return cost / (1 / self.mass[first] + 1 / self.mass[second])
