"""Expected values: by the time and type of day, and by how the rest of the site is running.

All is on the scale of square roots, on which a small and a large value are about equally noisy.
Every row is worked out by itself, so the result does not depend on how many come together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..forecast.time_of_day import SLOT_S, CalendarIndex, DayType
from ..reductions import mean_seen, project, quantile_seen

QUARTER_S = 900
QUORUM = 5  # intersections: with fewer, one of them cannot be told from the whole site
PULL = 3  # spreads: an approach that is further out says no more of the others


class TimeSlots(NamedTuple):
    """Where rows lie in the tables of a model."""

    day_type: Ints
    slot: Ints
    hour: Ints
    """From 0 on a working day, and from 24 on any other."""

    @classmethod
    def of(cls, at: CalendarIndex, span_s: int) -> "TimeSlots":
        seconds = at.slot * SLOT_S
        hour = seconds // 3600 + 24 * (at.type != DayType.WORKDAY)
        return cls(at.type, seconds // max(span_s, QUARTER_S), hour)


class Comparison(NamedTuple):
    """Each is (row, column). The last column is the whole site, as its mean approach."""

    observed: Floats
    expected: Floats
    spread: Floats

    def rows(self) -> list["Comparison"]:
        return [Comparison(*(part[None] for part in row)) for row in zip(*self, strict=True)]


@dataclass(frozen=True)
class Expected:
    """Of one measure, for the approaches that were known when it was learned."""

    span_s: int
    owner: Ints  # (approach,) its intersection
    usual: Floats  # (day type, slot, approach); NaN where too few days were seen
    variation: Floats  # (hour, approach)
    """How far it strays from the usual."""
    patterns: Floats  # (pattern, approach)
    """The ways in which approaches stray together, as when a mode comes at another time."""
    spread: Floats  # (hour, approach and then the site)
    """How far it strays from the expected."""
    threshold: float
    """In spreads: where an anomaly begins."""
    emphasis: float
    """Of a whole intersection's score. Single detectors go astray more often, and further."""

    def compare(self, values: Floats, cells: TimeSlots) -> Comparison:
        """`values` (row, approach) are means over `span_s`, in the feed's unit."""
        observed = np.sqrt(values)
        usual = self.usual[cells.day_type, cells.slot]
        pace = site_pace(observed, usual, self.owner)
        strays = standardised(observed - paced(usual, pace), self.variation[cells.hour])
        expected = self.expect(usual, pace, strays, cells)
        return with_site(observed, expected, usual, pace, self.spread[cells.hour])

    def expect(self, usual: Floats, pace: Floats, strays: Floats, cells: TimeSlots) -> Floats:
        """No intersection has a say in what is expected of itself."""
        shared = np.zeros_like(strays)
        for pattern, strength in zip(self.patterns, project(strays, self.patterns).T, strict=True):
            own = by_intersection(strays * pattern, self.owner)[:, self.owner]
            shared += pattern * (strength[:, None] - own)
        return np.maximum(paced(usual, pace) + shared * self.variation[cells.hour], 0)

    def band(self, cells: TimeSlots, columns: Ints) -> tuple[Floats, Floats]:
        """Where these approaches lie on 19 of 20 such days, in the feed's unit: (row, approach)."""
        usual = self.usual[:, :, columns][cells.day_type, cells.slot]
        site = self.spread[cells.hour, -1:] / np.fmax(site_level(self.usual[cells[:2]]), 1)[:, None]
        reach = 2 * np.hypot(self.variation[:, columns][cells.hour], usual * np.nan_to_num(site))
        return np.maximum(usual - reach, 0) ** 2, (usual + reach) ** 2


def site_pace(observed: Floats, usual: Floats, owner: Ints) -> Floats:
    """The median intersection against its usual, in each row. NaN if too few report."""
    both = np.where(np.isnan(observed), np.nan, usual)
    with np.errstate(invalid="ignore", divide="ignore"):
        ratio = by_intersection(observed * both, owner) / by_intersection(both * both, owner)
    enough = (~np.isnan(ratio)).sum(1) >= QUORUM
    return np.where(enough, quantile_seen(ratio.T, 0.5), np.nan)


def paced(usual: Floats, pace: Floats) -> Floats:
    return usual * np.nan_to_num(pace, nan=1)[:, None]


def standardised(residual: Floats, variation: Floats) -> Floats:
    return np.clip(np.nan_to_num(residual / variation), -PULL, PULL)


def site_level(usual: Floats) -> Floats:
    level: Floats = np.sqrt(np.nan_to_num(mean_seen(usual.T**2)))
    return level


def with_site(
    observed: Floats, expected: Floats, usual: Floats, pace: Floats, spread: Floats
) -> Comparison:
    level = site_level(usual)
    return Comparison(np.c_[observed, pace * level], np.c_[expected, level], spread)


def by_intersection(values: Floats, owner: Ints) -> Floats:
    """Sums (row, intersection) of (row, approach), leaving out NaN."""
    size = int(owner.max()) + 1
    sums = [np.bincount(owner, row, size) for row in np.nan_to_num(values)]
    return np.array(sums, np.float32).reshape(len(values), size)
