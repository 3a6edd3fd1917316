"""Why a mode changed: the approaches that moved most, with their values before and after."""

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
    column: int
    before: float
    after: float
    typical: float | None
    """In the new mode. On a slow rise, the change is announced long before it gets there."""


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


def drivers(area: AreaModes, old: str, new: str, before: Floats, after: Floats) -> list[Driver]:
    """Those that moved most in the way in which the two modes differ.

    To or from a verdict that is no mode, those that moved most.
    """
    columns, typical, ids = area.prototypes.columns, area.prototypes.value, area.ids
    before, after = before[columns].astype(float).round(1), after[columns].astype(float).round(1)
    moved = expected = after - before
    if old in ids and new in ids:
        expected = typical[ids.index(new)] - typical[ids.index(old)]
    weight = np.nan_to_num(moved * expected)
    return [
        Driver(
            int(columns[a]),
            float(before[a]),
            float(after[a]),
            round(float(typical[ids.index(new), a]), 1) if new in ids else None,
        )
        for a in np.argsort(-weight, kind="stable")[:MOST_DRIVERS]
        if weight[a] > 0
    ]
