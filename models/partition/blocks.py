"""A graph small enough for dense tables. Its nodes are blocks: single sites, or connected groups."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, triu

from ..arrays import Floats, Ints
from .quality import membership, variance_left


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
        pairs = (1 - leaning) * self.squared + leaning * self.structure
        mass, own = self.mass.copy(), np.arange(len(self))
        edges = triu(self.adjacency, format="coo")
        first, second = edges.row.astype(np.int64), edges.col.astype(np.int64)
        cuts = {}
        for zones in range(len(self), 0, -1):
            if zones <= most:
                cuts[zones] = np.unique(own, return_inverse=True)[1]
            if not len(first):
                break
            inner = pairs.diagonal() / mass
            joined = inner[first] * mass[first] + inner[second] * mass[second]
            joined = (joined + 2 * pairs[first, second]) / (mass[first] + mass[second])
            cheapest = (joined - inner[first] - inner[second]).argmin()
            kept, gone = first[cheapest], second[cheapest]
            pairs[kept] += pairs[gone]
            pairs[:, kept] += pairs[:, gone]
            mass[kept] += mass[gone]
            for indices in (own, first, second):
                indices[indices == gone] = kept
            apart = first != second
            first, second = first[apart], second[apart]
        return cuts


@dataclass(frozen=True)
class Coarse:
    blocks: Blocks
    block_of: Ints  # (node,)
    refine: Callable[[Ints, float, int, float], Ints]
    """The nodes' labels from the blocks', given α, the least size and the price of a switch."""
