"""What operators have decided, as it stands."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..models.arrays import Ints, Mask
from ..models.modes.operator_edits import ModeDecisions
from .former_ids import Renames
from .ticks import Approach

FOR_GOOD = 2**62
"""A retired detector is muted until then."""


class Period(NamedTuple):
    """In epoch seconds; the end is exclusive."""

    start: int
    end: int


class Mute(NamedTuple):
    intersection: str
    approach: str
    until: int
    """In epoch seconds of event time."""

    @property
    def detector(self) -> Approach:
        return Approach(self.intersection, self.approach)


class Mark(NamedTuple):
    """A change on the street, such as a retiming."""

    time: int
    name: str
    place: str
    """In words."""
    intersections: tuple[str, ...]
    """Empty for the whole site."""

    def renamed(self, renames: Renames) -> "Mark":
        ids = tuple(map(renames.intersection, self.intersections))
        new = dict(zip(self.intersections, ids, strict=True))
        place = ", ".join(new.get(part, part) for part in self.place.split(", "))
        return self._replace(place=place, intersections=ids)


@dataclass(frozen=True)
class Decisions(ModeDecisions):
    excluded: tuple[Period, ...] = ()
    """From learning."""
    mutes: tuple[Mute, ...] = ()
    hold: bool = False
    """Whether a new library or zoning waits for approval."""
    refits: int = 0
    """How many decisions have called for a refit."""
    marks: tuple[Mark, ...] = ()

    def learnable(self, starts: Ints, span_s: int) -> Mask:
        """Which rows lie wholly outside the excluded periods."""
        outside = np.ones(len(starts), bool)
        for start, end in self.excluded:
            outside &= (starts + span_s <= start) | (starts >= end)
        return outside

    def muted(self, time: int) -> frozenset[Approach]:
        return frozenset(mute.detector for mute in self.mutes if time < mute.until)

    @cached_property
    def retired_detectors(self) -> frozenset[Approach]:
        return self.muted(FOR_GOOD - 1)
