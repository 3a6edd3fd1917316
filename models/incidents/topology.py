"""Which approaches lie next to, behind and ahead of each other."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Ints

SMALL_SITE = 100  # intersections: two blockages at once are so rare there that all count as near


@dataclass(frozen=True)
class Topology:
    owner: Ints  # (approach,) the intersection that it leads to
    source: Ints  # (approach,) the one that it comes from; -1 if unknown or not monitored
    neighbours: Mapping[int, set[int]]
    """An intersection that is left out has an unknown place."""

    def placed(self, approach: int) -> bool:
        return int(self.owner[approach]) in self.neighbours

    def approaches(self, intersections: Iterable[int]) -> Ints:
        order, first = self._by_owner
        return np.sort(np.concatenate([order[first[i] : first[i + 1]] for i in intersections]))

    def around(self, intersections: Iterable[int]) -> set[int]:
        """These and their neighbours."""
        return {j for i in intersections for j in (i, *self.neighbours.get(i, ()))}

    def behind(self, approach: int) -> set[int]:
        """Its own intersection, and those that its queue may stand across."""
        owner, source = int(self.owner[approach]), int(self.source[approach])
        if source >= 0:
            return {owner, source}
        return {owner} if self.directed(owner) else self.around([owner])

    def ahead(self, approach: int) -> Ints:
        """The approaches that its vehicles may drive into next."""
        owner = int(self.owner[approach])
        if not self.placed(approach):
            return np.flatnonzero((self.owner != owner) & self.small)
        beyond = self.approaches(self.around([owner]))
        source, next_ = self.source[beyond], self.owner[beyond]
        unknown = np.array([not self.directed(i) for i in next_.tolist()])
        onward = (next_ != owner) & (next_ != self.source[approach])
        return beyond.compress(onward & ((source == owner) | unknown))

    def directed(self, intersection: int) -> bool:
        """Whether its approaches say where they come from."""
        return intersection in self._directed

    @property
    def small(self) -> bool:
        return len(self._by_owner[1]) - 1 <= SMALL_SITE

    @cached_property
    def _directed(self) -> set[int]:
        return set(self.owner[self.source >= 0].tolist())

    @cached_property
    def _by_owner(self) -> tuple[Ints, Ints]:
        return np.argsort(self.owner, kind="stable"), np.r_[0, np.cumsum(np.bincount(self.owner))]
