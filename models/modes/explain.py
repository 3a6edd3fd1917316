"""Why a mode changed: the approaches that set the old and the new one apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, widen
from ..features.moments import VALUE
from ..features.smoothing import SmoothedRows
from .library import AreaModes
from .naming import HEAVIER

MARK_S = 600  # "before" is one to two of these ago: longer than a change takes to be announced
MOST_DRIVERS = 3


class Driver(NamedTuple):
    """On each side, a mode stands with its typical value, and `unknown` with what was measured."""

    column: int
    before: float
    after: float
    now: float
    """On a slow rise, the change is announced long before this gets there."""

    @property
    def clear(self) -> bool:
        return max(self.before, self.after) + 1 >= HEAVIER * (min(self.before, self.after) + 1)


Earlier = Callable[[int], Floats]
"""From a row to each approach's running mean as it stood a while before."""


@dataclass
class Lookback:
    """The running means at the last two marks of event time."""

    mark: int = 0
    kept: Floats = field(default_factory=lambda: np.zeros((2, 0), np.float32))

    def update(self, smoothed: SmoothedRows) -> Earlier:
        rows = smoothed.rows
        marks = rows.start // max(MARK_S, 2 * rows.span_s)
        opens = np.diff(marks, prepend=self.mark) != 0
        taken = [
            *widen(self.kept, smoothed.recent.shape[2], np.nan),
            *smoothed.recent[opens, VALUE],
        ]
        self.mark, passed = int(marks[-1]), np.cumsum(opens)
        if passed[-1]:
            self.kept = np.stack(taken[-2:])
        return lambda row: taken[int(passed[row])]


def drivers(
    area: AreaModes, old: str, new: str, earlier: Floats, now: Floats, others: Mapping[str, Floats]
) -> tuple[str | None, list[Driver]]:
    """Those that differ most, and their measure unless it is the site's own.

    Another measure speaks only where the site's own shows no clear difference, as counts show none
    between a jam and an empty road. The arrays have every approach's running mean.
    """
    prototypes, ids = area.prototypes, area.ids
    columns, typical = prototypes.columns, dict(zip(ids, prototypes.value, strict=True))
    sides = typical.get(old, earlier[columns]), typical.get(new, now[columns])
    found: dict[str | None, list[Driver]] = {None: _ranked(columns, *sides, now, prototypes.noise)}
    for measure, part in prototypes.other_places.items() if {old, new} <= {*ids} else ():
        before, after = (prototypes.typical(measure, ids.index(id_)) for id_ in (old, new))
        own, noise = prototypes.others[measure], prototypes.noise[part]
        found[measure] = _ranked(own, before, after, others[measure], noise)
    for name, ranked in found.items():
        if clear := [driver for driver in ranked if driver.clear]:
            return name, clear
    return None, found[None]


def _ranked(
    columns: Ints, before: Floats, after: Floats, now: Floats, noise: Floats
) -> list[Driver]:
    """By the difference, both in the feed's unit and beside the approach's noise."""
    before, after, now = np.array([before, after, now[columns]], float).round(1)
    weight = (after - before) * (np.sqrt(after) - np.sqrt(before)) / noise[: len(columns)]
    weight = np.where(np.isnan(weight + now), 0, weight)
    return [
        Driver(int(columns[a]), float(before[a]), float(after[a]), float(now[a]))
        for a in np.argsort(-weight, kind="stable")[:MOST_DRIVERS]
        if weight[a] > 0
    ]
