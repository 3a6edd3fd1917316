"""Adaptive windows: short while the traffic changes, long while it is steady.

The summary signal is the gap between a fast and a slow average of every approach, in units of that
approach's own noise. The Page-Hinkley test watches it for a rise. Each window may
be twice as long as the one before it; drift, or a jump, cuts the open window and starts again from
the shortest.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..reductions import mean_between, mean_seen
from ..timeline import LATEST
from .moments import JITTER, MOMENTS, SQUARE, VALUE, Features, Rows
from .smoothing import RECENT_S, SETTLED_S, Average

LONGEST_S = 600  # a short visit must fill a few, even if its start goes unnoticed
# The memories of the signal's averages.
FAST_ROWS, SLOW_ROWS, UNREST_ROWS, NOISE_ROWS = 3, 10, 6, 20
USUAL_ROWS = 240  # the signal's usual value is taken from so many
DRIFT_SLACK, DRIFT_THRESHOLD = 0.1, 0.3  # Page-Hinkley's, on the log of the signal over its usual
JUMP = 8  # times the usual squared step between two rows: a change that needs no waiting for
WATCHED = 500  # approaches, evenly spread, stand for a larger network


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


Span = tuple[int, int]
"""A window's start and end, in epoch seconds."""


class OpenWindow(NamedTuple):
    """Each feature is the mean over approaches, and NaN while it is unknown."""

    start: int
    mu: float
    sigma: float
    delta: float
    """Per second."""
    tau: float


@dataclass
class Cutter:
    """Cuts the network's rows of history into windows as they come."""

    span_s: int
    fast: Average
    slow: Average
    noise: Average
    unrest: Average
    latest: Rows
    """The open window's rows, the one that is still being filled, and a few before."""
    stride: int = 1
    """Between the columns that are watched."""
    opened: int = 0
    until: int = 0
    """The end of the last whole row."""
    allowed_s: int = 0
    drift: float = 0
    calm: tuple[float, ...] = (0, 0)
    """The number and the sum of the excesses since the last drift."""
    signals: list[float] = field(default_factory=list)
    steps: list[float] = field(default_factory=list)
    """The latest of these two, whose medians say what is usual."""

    @classmethod
    def start(cls, span_s: int) -> "Cutter":
        memories = FAST_ROWS, SLOW_ROWS, NOISE_ROWS, UNREST_ROWS
        fast, slow, noise, unrest = (Average(rows * span_s) for rows in memories)
        none = Rows(np.zeros(0, np.int64), span_s, np.zeros((0, MOMENTS, 0), np.float32))
        return cls(span_s, fast, slow, noise, unrest, none)

    def cut(self, rows: Rows, now: int) -> list[Span]:
        """The windows that close. A row that ends after `now` will come again, with more in it."""
        if not len(rows):
            return []
        # The stride grows at the row in which the network does, however the rows came in blocks.
        beyond = ~np.isnan(rows.level[:, WATCHED * self.stride :]).all(1)
        if beyond.any():
            closed = self.cut(rows[: beyond.argmax()], now)
            self._watch_every_other()
            return closed + self.cut(rows[beyond.argmax() :], now)
        rows = self._after_latest(rows)
        new = (rows.start >= self.until) & (rows.end <= now)
        closed = []
        if new.any():
            whole = rows[new]
            heard = np.count_nonzero(~np.isnan(whole.level), axis=1)
            steps = _over_usual(_steps(rows)[new], self.steps, NOISE_ROWS)
            signals = _over_usual(self._signal(whole), self.signals, USUAL_ROWS)
            columns = whole.start, steps, signals, heard
            for row in zip(*(column.tolist() for column in columns), strict=True):
                closed += self._advance(*row)
        self.latest = rows[rows.end >= self.opened - RECENT_S]
        return closed

    def open_window(self) -> OpenWindow | None:
        """Between two rows, the one that has just closed."""
        if not len(rows := self.latest):
            return None
        first = min(int(rows.start.searchsorted(self.opened)), len(rows) - 1)
        found = describe(rows, np.array([len(rows)]), begin=first).features
        features = np.vstack([found.mu, found.sigma, found.delta, found.tau])
        return OpenWindow(int(rows.start[first]), *mean_seen(features.T).tolist())

    def _watch_every_other(self) -> None:
        self.stride *= 2
        self.latest = self.latest.columns(np.arange(0, self.latest.moments.shape[2], 2))
        for average in (self.fast, self.slow, self.noise):
            average.mean, average.weight = average.mean[::2].copy(), average.weight[::2].copy()

    def _after_latest(self, rows: Rows) -> Rows:
        earlier = self.latest[self.latest.start < rows.start[0]]
        watched = rows.moments[..., : WATCHED * self.stride : self.stride]
        moments = np.concatenate([widen(earlier.moments, watched.shape[2], np.nan), watched])
        return Rows(np.r_[earlier.start, rows.start], self.span_s, moments)

    def _advance(self, start: int, step: float, signal: float, heard: int) -> list[Span]:
        """Take one whole row, with its step and its signal as multiples of the usual ones."""
        shortest_s = math.ceil(RECENT_S / 2 / self.span_s) * self.span_s
        ends, closed = [], []
        # In very regular traffic the averages are still settling when the next change comes.
        if step > JUMP:
            self.allowed_s, ends = shortest_s, [self.until]
        if start - self.until > self.span_s:
            closed = [(self.opened, self.until)] * (self.until > self.opened)
            self.opened, ends = start, []
        self.until, opened = start + self.span_s, max([self.opened, *ends])
        if self._drifts(signal, heard):  # which is seen only once the averages have caught up
            self.allowed_s = shortest_s
            onset = self.until - SETTLED_S // shortest_s * shortest_s
            ends += [
                e for e in range(onset, self.until + 1, shortest_s) if e - opened >= shortest_s
            ]
        elif self.until - opened >= (allowed_s := max(self.allowed_s, shortest_s)):
            self.allowed_s = min(2 * allowed_s, longest_s(self.span_s))
            ends.append(self.until)
        for end in ends:
            closed += [(self.opened, end)] * (end > self.opened)
            self.opened = end
        return closed

    def _signal(self, rows: Rows) -> Floats:
        fast = self.fast.update(rows.start, rows.level)
        gap = (fast - self.slow.update(rows.start, rows.level)) ** 2
        flutter = (rows.level - fast) ** 2
        noise = self.noise.update(rows.start, flutter)
        noise[np.isnan(flutter)] = gap[np.isnan(flutter)] = np.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            noise += 0.2 * mean_seen(noise.T)[:, None]  # none may dominate
            # Busy traffic flutters more everywhere: that alone is no change.
            unrest = self.unrest.update(rows.start, mean_seen((flutter / noise).T)[:, None])
            signal: Floats = mean_seen((gap / noise).T) / unrest[:, 0]
        return signal

    def _drifts(self, signal: float, heard: int) -> bool:
        """River has this test too, but its state cannot be stored."""
        if math.isnan(excess := math.log(signal)):
            return False
        excess *= min(DRIFT_SLACK * math.sqrt(heard), 1)  # the mean of a few is noisier
        count, total = self.calm = self.calm[0] + 1, self.calm[1] + excess
        self.drift = max(0, self.drift + excess - total / count - DRIFT_SLACK)
        if drifts := self.drift > DRIFT_THRESHOLD:
            self.drift, self.calm = 0, (0, 0)
        return drifts


def _over_usual(values: Floats, latest: list[float], size: int) -> Floats:
    """Each over the median of the last `size`, which `latest` keeps. NaN where nothing moves."""
    ratios, known = np.full(len(values), np.nan), (values > 0) & (values < np.inf)
    first = len(latest)
    latest += values[known].tolist()
    ratios[known] = values[known] / _medians(np.array(latest), first, size)
    del latest[:-size]
    return ratios


@compiled("f8[::1](f8[::1], i8, i8)", cache=True, nogil=True)
def _medians(values: Floats, first: int, size: int) -> Floats:
    stops = range(first + 1, len(values) + 1)
    return np.array([np.median(values[max(0, stop - size) : stop]) for stop in stops])


def _steps(rows: Rows) -> Floats:
    """The mean squared change from the row before."""
    steps = np.diff(rows.level, axis=0, prepend=rows.level[:1]) ** 2
    return np.where(rows.after_gap, np.nan, mean_seen(steps.T))


def longest_s(span_s: int) -> int:
    return math.ceil(LONGEST_S / span_s) * span_s


def windows_of(rows: Rows, closed: Sequence[Span]) -> Windows:
    """Every row in a window, by those that were closed. The last is the one that is still open.

    Rows that no cutter has seen, such as a late backlog, are cut now.
    """
    starts, ends = np.reshape(closed, (-1, 2)).T
    window = ends.searchsorted(rows.start, "right")
    unseen = rows.start < np.r_[starts, LATEST][window]
    if len(closed) and rows.end[-1] - ends[-1] <= longest_s(rows.span_s):
        unseen &= window < len(closed)
    cuts = [end for _, end in Cutter.start(rows.span_s).cut(rows[unseen], int(rows.end[-1]))]
    window = np.unique([*starts, *ends, *cuts]).searchsorted(rows.start, "right")
    opens = (np.diff(window) != 0) | rows.after_gap[1:]
    return describe(rows, np.r_[np.flatnonzero(opens) + 1, len(rows)])


def describe(rows: Rows, stop: Ints, *, begin: int = 0) -> Windows:
    """μ, σ, δ and τ of the windows that run from row `begin` and end at the rows `stop`.

    A window that is too short to show σ, δ and τ borrows the rows before it.
    """
    first = np.r_[begin, stop[:-1]]
    stretch = np.maximum.accumulate(np.where(rows.after_gap, np.arange(len(rows)), 0))
    sample = np.clip(stop - RECENT_S // rows.span_s, stretch[first], first)
    moments = mean_between(rows.moments, first, stop)
    wide = mean_between(rows.moments, sample, stop)
    moments[:, SQUARE] = wide[:, SQUARE] - wide[:, VALUE] ** 2 + moments[:, VALUE] ** 2
    moments[:, JITTER] = wide[:, JITTER]
    # A lone row has no slope of its own: take it from the row before.
    sample = np.clip(stop - 2, stretch[first], sample)
    delta = _slopes(np.ascontiguousarray(rows.moments), rows.start, sample, stop)
    duration_s = (stop - first) * float(rows.span_s)
    return Windows(first, stop, duration_s, rows.after_gap[first], Features(moments, delta))


@compiled(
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
