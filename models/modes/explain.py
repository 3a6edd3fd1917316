"""Why a mode changed: the approaches that set the old and the new one apart."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, widen
from ..features.moments import VALUE
from ..features.smoothing import SmoothedRows
from .library import AreaModes

MARK_S = 600  # "before" is one to two of these ago: longer than a change takes to be announced
MOST_DRIVERS = 3


class Driver(NamedTuple):
    """On each side, a mode stands with its typical value, and `unknown` with what was measured."""

    column: int
    before: float
    after: float
    now: float
    """On a slow rise, the change is announced long before this gets there."""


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


def drivers(area: AreaModes, old: str, new: str, earlier: Floats, now: Floats) -> list[Driver]:
    """Those that differ most, both in the feed's unit and beside their own noise.

    `earlier` and `now` have every approach's running mean.
    """
    columns, typical = (
        area.prototypes.columns,
        dict(zip(area.ids, area.prototypes.value, strict=True)),
    )
    values = typical.get(old, earlier[columns]), typical.get(new, now[columns]), now[columns]
    before, after, now = np.array(values, float).round(1)
    weight = (after - before) * (np.sqrt(after) - np.sqrt(before))
    weight = np.where(np.isnan(weight + now), 0, weight / area.prototypes.noise[: len(columns)])
    return [
        Driver(int(columns[a]), float(before[a]), float(after[a]), float(now[a]))
        for a in np.argsort(-weight, kind="stable")[:MOST_DRIVERS]
        if weight[a] > 0
    ]
