"""Adaptive windows: short while the traffic changes, long while it is steady.

The summary signal is the gap between a fast and a slow average of every approach, in units of that
approach's own noise. Page-Hinkley watches it. Each window may be twice as long as the one before
it; drift, or a jump, cuts the open window and starts again from the shortest. A cut depends only on
the rows up to the end of the open window.
"""

import math
from dataclasses import dataclass
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray
from river import drift, stats

from ..arrays import Floats, Ints, Mask, mean_between
from .moments import JITTER, SQUARE, VALUE, Features, Rows
from .smoothing import Average

SHORTEST_S = 120  # a signal cycle must fit
LONGEST_S, LONGEST_ROWS = 1200, 3  # whichever is longer; more would hide a short visit
# The memories of the signal's averages.
FAST_ROWS, SLOW_ROWS, UNREST_ROWS, NOISE_ROWS = 3, 10, 6, 20
CALM_ROWS, CALM_QUANTILE = 240, 0.35  # the signal's usual value is this quantile of so many rows
DRIFT_SLACK, DRIFT_THRESHOLD = 0.1, 0.3  # Page-Hinkley's, on the log of the signal over its usual
JUMP = 8  # times the usual squared step between two rows: a change that needs no waiting for
ONSET_S = 480  # drift is seen up to this long after it began, so this much is cut short
SAMPLE_S = 300  # σ, δ and τ need this long; a shorter window borrows the rows before it


@dataclass(frozen=True)
class Windows:
    first: Ints  # (window,) row indices
    stop: Ints
    duration_s: Floats
    after_gap: Mask
    features: Features

    def __len__(self) -> int:
        return len(self.first)

    @property
    def middle(self) -> Ints:
        return (self.first + self.stop) // 2

    def of_rows(self, labels: NDArray[Any]) -> NDArray[Any]:
        """A label per window, spread over its rows."""
        return np.repeat(labels, self.stop - self.first)


class Cutter:
    """Cuts one scope's rows into windows, in time order. Use it once."""

    def __init__(self, span_s: int) -> None:
        self._shortest = math.ceil(SHORTEST_S / span_s)
        self._longest = max(LONGEST_S // span_s, LONGEST_ROWS)
        self._onset = ONSET_S // span_s // self._shortest * self._shortest
        self._fast, self._slow = Average(FAST_ROWS * span_s), Average(SLOW_ROWS * span_s)
        self._noise, self._unrest = Average(NOISE_ROWS * span_s), Average(UNREST_ROWS * span_s)
        self._calm = stats.RollingQuantile(CALM_QUANTILE, CALM_ROWS)
        self._detector = drift.PageHinkley(3, DRIFT_SLACK, DRIFT_THRESHOLD, mode="up")
        self._usual_step = stats.RollingQuantile(0.5, NOISE_ROWS)
        self._allowed = self._shortest
        self._rows = self._opened = self._time = 0

    def cut(self, rows: Rows) -> list[int]:
        """The rows at which windows end."""
        stops = []
        columns = rows.start, self._steps(rows), self._signal(rows)
        for time, step, signal in zip(*(column.tolist() for column in columns), strict=True):
            # From one hour to the next, every morning is a jump.
            if jumps := rows.span_s <= LONGEST_S and self._jumps(step):
                self._allowed = self._shortest
            if (jumps or time - self._time > 2 * rows.span_s) and self._rows > self._opened:
                self._opened = self._rows
                stops.append(self._rows)
            self._time, self._rows = time, self._rows + 1
            stops += self._advance(signal)
        return stops

    def _jumps(self, step: float) -> bool:
        """In very regular traffic the averages are still settling when the next change comes."""
        if not 0 < step < math.inf:
            return False
        self._usual_step.update(step)
        return step > JUMP * (self._usual_step.get() or step)

    def _steps(self, rows: Rows) -> Floats:
        """The mean squared change from the row before."""
        steps = np.diff(rows.level, axis=0, prepend=rows.level[:1])
        missing = np.isnan(steps)
        steps[missing] = 0
        with np.errstate(invalid="ignore"):
            mean: Floats = np.einsum("ij,ij->i", steps, steps) / (~missing).sum(1)
        return mean

    def _advance(self, signal: float) -> list[int]:
        excess = 0.0
        if 0 < signal < math.inf:  # neither missing nor constant
            self._calm.update(signal)
            excess = math.log(signal / (self._calm.get() or signal))
        self._detector.update(excess)
        length = self._rows - self._opened
        if self._detector.drift_detected:
            self._allowed = self._shortest
            ends = range(self._rows - self._onset, self._rows + 1, self._shortest)
            stops = [end for end in ends if end - self._opened >= self._shortest]
        elif length >= self._allowed:
            self._allowed, stops = min(2 * self._allowed, self._longest), [self._rows]
        else:
            stops = []
        self._opened = max(stops, default=self._opened)
        return stops

    def _signal(self, rows: Rows) -> Floats:
        fast = self._fast.update(rows.start, rows.level)
        gap = (fast - self._slow.update(rows.start, rows.level)) ** 2
        flutter = (rows.level - fast) ** 2
        noise = self._noise.update(rows.start, flutter)
        seen = ~np.isnan(flutter)
        gap, flutter, noise = (np.where(seen, x, 0) for x in (gap, flutter, noise))
        with np.errstate(invalid="ignore", divide="ignore"):
            noise += 0.2 * (noise.sum(1) / seen.sum(1))[:, None]  # no near-constant may dominate
            # Busy traffic flutters more everywhere: that alone is no change.
            unrest = self._unrest.update(rows.start, (flutter / noise).sum(1, keepdims=True))
            signal: Floats = (gap / noise).sum(1) / unrest[:, 0]
        return signal


def adaptive_windows(rows: Rows) -> Windows:
    """Every row in a window. The last window is the one that is still open."""
    return describe(rows, np.unique([*Cutter(rows.span_s).cut(rows), len(rows)]))


def describe(rows: Rows, stop: Ints, *, begin: int = 0) -> Windows:
    """μ, σ, δ and τ of the windows that run from row `begin` and end at the rows `stop`."""
    first = np.r_[begin, stop[:-1]]
    stretch = np.maximum.accumulate(np.where(rows.after_gap, np.arange(len(rows)), 0))
    sample = np.clip(stop - SAMPLE_S // rows.span_s, stretch[first], first)
    moments = mean_between(rows.moments, first, stop)
    wide = mean_between(rows.moments, sample, stop)
    moments[:, SQUARE] = wide[:, SQUARE] - wide[:, VALUE] ** 2 + moments[:, VALUE] ** 2
    moments[:, JITTER] = wide[:, JITTER]
    # A lone row has no slope of its own: take it from the row before.
    sample = np.clip(stop - 2, stretch[first], sample)
    delta = _slopes(np.ascontiguousarray(rows.moments), rows.start, sample, stop)
    duration_s = (stop - first) * float(rows.span_s)
    return Windows(first, stop, duration_s, rows.after_gap[first], Features(moments, delta))


@numba.njit(
    "f4[:, ::1](f4[:, :, ::1], i8[::1], i8[::1], i8[::1])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _slopes(moments: Floats, times: Ints, first: Ints, stop: Ints) -> Floats:
    """The least-squares change of each approach per second, in each slice of rows."""
    slopes = np.empty((len(first), moments.shape[2]), np.float32)
    for i in range(len(first)):
        sums = np.zeros((5, moments.shape[2]))
        n, st, sx, stt, stx = sums[0], sums[1], sums[2], sums[3], sums[4]
        for row in range(first[i], stop[i]):
            t = float(times[row] - times[first[i]])
            for a, x in enumerate(moments[row, VALUE]):
                if not np.isnan(x):
                    n[a] += 1
                    st[a] += t
                    sx[a] += x
                    stt[a] += t * t
                    stx[a] += t * x
        for a in range(len(n)):
            slopes[i, a] = (n[a] * stx[a] - st[a] * sx[a]) / (n[a] * stt[a] - st[a] ** 2)
    return slopes
