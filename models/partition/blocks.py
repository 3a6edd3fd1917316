"""A graph small enough for dense tables. Its nodes are blocks: sites, or connected groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np
from scipy.sparse import csr_array, triu

from ..arrays import Floats, Ints
from .graph import membership, variance_left


@dataclass(frozen=True)
class Blocks:
    mass: Floats  # (block,) how many nodes each holds
    squared: Floats  # (block, block) Σ d², over all pairs of their nodes
    structure: Floats  # (block, block) Σ (2δ·D − δ²), likewise
    adjacency: csr_array

    def __len__(self) -> int:
        return len(self.mass)

    @property
    def scatter(self) -> float:
        """N times the attributes' variance: the denominator of TVn."""
        return float(self.squared.sum() / (2 * self.mass.sum()))

    def tvn(self, labels: Ints) -> float:
        members = membership(labels)
        return variance_left(members @ (members @ self.squared).T, members @ self.mass)

    def ward(self, most: int, *, leaning: float = 0.0) -> dict[int, Ints]:
        """Ward's clustering of neighbours, at each number of zones up to `most`.

        `leaning` mixes the structure into the attributes, from 0 to 1.
        """
        cuts = self._merges((1 - leaning) * self.squared + leaning * self.structure)
        return {
            k: np.unique(own, return_inverse=True)[1]
            for k, own in zip(count(len(self), -1), cuts, strict=False)
            if k <= most
        }

    def _merges(self, pairs: Floats) -> Iterator[Ints]:
        """Each block's cluster, before and after every merge."""
        pairs, mass, own = pairs.copy(), self.mass.copy(), np.arange(len(self))
        edges = triu(self.adjacency, format="coo")
        first, second = edges.row.astype(np.int64), edges.col.astype(np.int64)
        while True:
            yield own
            if not len(first):
                return
            inner = pairs.diagonal() / mass
            joined = inner[first] * mass[first] + inner[second] * mass[second]
            joined = (joined + 2 * pairs[first, second]) / (mass[first] + mass[second])
            cost = joined - inner[first] - inner[second]
            kept, gone = first[cost.argmin()], second[cost.argmin()]
            pairs[kept] += pairs[gone]
            pairs[:, kept] += pairs[:, gone]
            mass[kept] += mass[gone]
            for indices in (own, first, second):
                indices[indices == gone] = kept
            apart = first != second
            first, second = first[apart], second[apart]
