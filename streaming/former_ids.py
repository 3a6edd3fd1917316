"""Renamings of detectors, and the ids that they had, which senders and old files may still use."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..models.measures import PLAN
from .ticks import Approach

WHOLE = ""  # in place of an approach's name: the intersection, with whatever it has


class Rename(NamedTuple):
    old: Approach
    new: Approach


@dataclass(frozen=True)
class Renames:
    """They apply all at once, so two detectors can change places."""

    pairs: tuple[Rename, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.pairs)

    def intersection(self, id_: str) -> str:
        whole = Approach(id_, WHOLE)
        return self._new.get(whole, whole).intersection

    def approach(self, approach: Approach, measure: str = "") -> Approach:
        if not self.pairs:
            return approach
        if measure != PLAN and approach in self._new:  # a plan may be called like an approach
            return self._new[approach]
        return Approach(self.intersection(approach.intersection), approach.name)

    def then(self, later: "Renames", in_use: Collection[Approach]) -> "Renames":
        """Both in turn, without the ids that are `in_use` afterwards."""
        taken = {*in_use, *(Approach(a.intersection, WHOLE) for a in in_use)}
        both = later._new | {old: later.approach(new) for old, new in self.pairs}
        whole = {old.intersection: new.intersection for old, new in both.items() if not old.name}
        # A sender may take one of the two new ids before the other.
        for old, new in [*both.items()]:
            if old.name and old.intersection in whole:
                both.setdefault(Approach(whole[old.intersection], old.name), new)
        return Renames(tuple(Rename(*pair) for pair in both.items() if pair[0] not in taken))

    @cached_property
    def _new(self) -> dict[Approach, Approach]:
        return dict(self.pairs)
