"""Intersections' modes: one small model that all of them share, tracked in one array.

With four approaches, where the queues lie says little, and 10,000 libraries would be too slow to
learn. So an intersection is a point of two numbers: its load, and how far its heaviest approach
stands out.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..features.moments import Rows
from ..features.smoothing import RECENT_S, catch_up, recent_level
from ..timeline import LEARNING, NO_DATA
from .confidence import Calibration, fit_calibration
from .filter import Filter, best_path


@dataclass(frozen=True)
class LoadScale:
    """Turns an approach's level into its load, which compares between intersections."""

    usual: Floats | None
    """Each approach's level in free flow (speeds) or at its peak; None for queues."""
    falling: bool
    """Whether load lowers the level, as it does a speed."""

    def only(self, columns: Ints) -> "LoadScale":
        if self.usual is None:
            return self
        usual = widen(self.usual, max(len(self.usual), columns.max() + 1), np.nan)
        return LoadScale(usual[columns], self.falling)

    def knows(self, owner: Ints) -> Mask:
        """Whether each intersection has an approach whose load can be told."""
        usual = np.ones(len(owner)) if self.usual is None else widen(self.usual, len(owner), np.nan)
        return np.bincount(owner, ~np.isnan(usual)) > 0

    def points(self, level: Floats, owner: Ints) -> Floats:
        """(row, intersection, 2), NaN where nothing is known. `owner` is each approach's."""
        if self.usual is not None:
            level = level / widen(self.usual, level.shape[1], np.nan)
        load = 1 - level if self.falling else level
        return _points(np.ascontiguousarray(load, np.float32), owner, int(owner.max()) + 1)


@dataclass(frozen=True)
class IntersectionModel:
    load_scale: LoadScale
    centres: Floats  # (mode, 2), lightest first
    spread: float
    """The standard deviation of a mode's points along one axis."""

    def follow(
        self, filter_: Filter, level: Floats, owner: Ints, alive: Mask, *, span_s: int
    ) -> tuple[Ints, Floats]:
        """A verdict (row, intersection) and its odds, from the past alone."""
        known = self.load_scale.knows(owner)
        evidence = self._evidence(self.load_scale.points(level, owner), span_s)
        modes, sure = filter_.follow(evidence, alive & known, span_s=span_s, confirm_s=RECENT_S)
        return np.where(known, modes, LEARNING), sure

    def hindsight(self, rows: Rows, owner: Ints) -> Ints:
        """The likeliest verdicts (row, intersection), knowing the later rows too."""
        path = self._best_path(self.load_scale.points(recent_level(rows), owner), rows)
        verdicts = np.where(self.load_scale.knows(owner), path, LEARNING)
        return np.where(any_per_owner(~np.isnan(rows.level), owner), verdicts, NO_DATA).astype("i1")

    def calibration(self, points: Floats, rows: Rows, *, tick_s: int) -> Calibration:
        """From some intersections' `points` (row, intersection, 2) in these rows."""
        span_s, filter_ = rows.span_s, Filter.of(len(self.centres))
        evidence, alive = self._evidence(points, span_s), ~np.isnan(points[..., 0])
        modes, odds = filter_.follow(evidence, alive, span_s=span_s, confirm_s=RECENT_S)
        return fit_calibration(odds, modes, self._best_path(points, rows), tick_s=tick_s)

    def _best_path(self, points: Floats, rows: Rows) -> Ints:
        evidence = self._evidence(points[catch_up(rows)], rows.span_s)
        return best_path(evidence, rows.after_gap, span_s=rows.span_s, confirm_s=RECENT_S)

    def _evidence(self, points: Floats, span_s: int) -> Floats:
        """The running average repeats itself within its memory, and a change takes as long."""
        weight = min(1, span_s / RECENT_S) / (2 * self.spread**2)
        return _closeness(np.ascontiguousarray(points), self.centres, weight)


def any_per_owner(flags: Mask, owner: Ints) -> Mask:
    """From (row, approach) to (row, intersection)."""
    result = np.full((len(flags), int(owner.max()) + 1), flags.all())
    if not result[0, 0]:
        rows, approaches = np.nonzero(flags)
        result[rows, owner[approaches]] = True
    return result


@compiled("f4[:, :, ::1](f4[:, ::1], i8[::1], i8)", cache=True, nogil=True, error_model="numpy")
def _points(load: Floats, owner: Ints, count: int) -> Floats:
    points = np.zeros((len(load), count, 2), np.float32)
    seen = np.empty(count, np.float32)
    for t in range(len(load)):
        seen[:] = 0
        for a in range(len(owner)):
            if not np.isnan(load[t, a]):
                i = owner[a]
                points[t, i, 0] += load[t, a]
                points[t, i, 1] = max(points[t, i, 1], load[t, a]) if seen[i] else load[t, a]
                seen[i] += 1
        for i in range(count):
            points[t, i, 0] /= seen[i]
            points[t, i, 1] -= points[t, i, 0]
    return points


@compiled("f4[:, :, ::1](f4[:, :, ::1], f4[:, ::1], f4)", cache=True, nogil=True)
def _closeness(points: Floats, centres: Floats, weight: float) -> Floats:
    evidence = np.zeros((points.shape[0], points.shape[1], len(centres)), np.float32)
    for t in range(points.shape[0]):
        for i in range(points.shape[1]):
            if not np.isnan(points[t, i, 0]):
                for k in range(len(centres)):
                    x, y = points[t, i, 0] - centres[k, 0], points[t, i, 1] - centres[k, 1]
                    evidence[t, i, k] = -weight * (x * x + y * y)
    return evidence
