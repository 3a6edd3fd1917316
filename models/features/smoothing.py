"""Running averages of each approach: the present, as the trackers see it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from .moments import LEVEL, SQUARE, VALUE, Features, Rows

RECENT_S = 240  # the longest signal cycles are three minutes, and it leaves an eighth of those
SETTLED_S = 2 * RECENT_S  # after a change, the running averages need this long to catch up
QUICK_S = 30  # leaves a tick as noisy as the one-minute rows that modes are learned from
FORGOTTEN = 0.2  # an average that has decayed to this share of one sample is unknown again


@dataclass
class Average:
    """An exponentially weighted mean of each column, which skips NaN and forgets in a gap."""

    memory_s: float
    time: int = 0
    mean: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    weight: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def update(self, times: Ints, values: Floats, *, before: bool = False) -> Floats:
        """The mean after each row of `values`, or `before` it. Later calls may be wider."""
        if self.mean.size == 0:
            self.mean, self.weight = np.zeros((2, *values.shape[1:]), np.float32)
            self.time = int(times[0])
        width = values.shape[-1]
        self.mean, self.weight = widen(self.mean, width, 0), widen(self.weight, width, 0)
        decay = np.exp(-np.diff(times, prepend=self.time) / self.memory_s).astype(np.float32)
        self.time = int(times[-1])
        flat = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
        means = _average(flat, decay, self.mean.reshape(-1), self.weight.reshape(-1), before)
        return means.reshape(values.shape)


@dataclass(frozen=True)
class SmoothedRows:
    """Some rows, and the running averages as they stood after each."""

    rows: Rows
    quick: Floats  # (row, moment, approach)
    recent: Floats  # (row, VALUE and LEVEL, approach)
    earlier: Floats  # (row, approach), of the recent level, and without this row's noise
    stale: Mask | None = None  # (row, approach)
    """Where an old value stands in for a sender that is behind."""

    @classmethod
    def of(cls, rows: Rows) -> "SmoothedRows":
        """With nothing before the first row."""
        return Smoother().update(rows)

    def __getitem__(self, rows: slice) -> "SmoothedRows":
        stale = None if self.stale is None else self.stale[rows]
        averages = self.quick[rows], self.recent[rows], self.earlier[rows]
        return SmoothedRows(self.rows[rows], *averages, stale)

    @cached_property
    def seen(self) -> Mask:
        """(row, approach)"""
        return ~np.isnan(self.rows.level)

    def features(self) -> Features:
        """σ is taken about the recent mean, so that it sees slow swings and yet answers quickly."""
        moments, mean = self.quick.copy(), self.recent[:, VALUE]
        moments[:, SQUARE] += (moments[:, VALUE] - mean) ** 2
        # Each average lags by its memory, so their difference is the trend.
        return Features(moments, (moments[:, VALUE] - mean) / (RECENT_S - QUICK_S))

    def columns(self, which: Ints) -> "SmoothedRows":
        if len(which) == self.quick.shape[2]:
            return self
        quick, recent, earlier = (
            a.take(which, -1) for a in (self.quick, self.recent, self.earlier)
        )
        stale = None if self.stale is None else self.stale.take(which, 1)
        return SmoothedRows(self.rows.columns(which), quick, recent, earlier, stale)

    def beside(self, *others: "SmoothedRows") -> "SmoothedRows":
        """With the columns of others for the same rows."""
        parts = ((s.rows.moments, s.quick, s.recent, s.earlier) for s in (self, *others))
        moments, quick, recent, earlier = (np.concatenate(a, -1) for a in zip(*parts, strict=True))
        stale = None if self.stale is None else widen(self.stale, earlier.shape[1], False)
        return SmoothedRows(replace(self.rows, moments=moments), quick, recent, earlier, stale)


@dataclass
class Smoother:
    quick: Average = field(default_factory=lambda: Average(QUICK_S))
    recent: Average = field(default_factory=lambda: Average(RECENT_S))
    earlier: Average = field(default_factory=lambda: Average(RECENT_S))

    def update(self, rows: Rows) -> SmoothedRows:
        is_tick = rows.span_s < 2 * QUICK_S
        is_short = rows.span_s < RECENT_S  # after a longer row, the last one is too long ago
        quick = self.quick.update(rows.start, rows.moments) if is_tick else rows.moments
        recent = self.recent.update(rows.start, rows.moments[:, : LEVEL + 1])
        earlier = self.earlier.update(rows.start, recent[:, LEVEL], before=is_short)
        # What a faulty detector said last must not linger in the slow averages.
        if (gone := np.isnan(quick[:, LEVEL])).any():
            np.copyto(recent, np.nan, where=gone[:, None])
            earlier[gone] = np.nan
        return SmoothedRows(rows, quick, recent, earlier)


def recent_level(rows: Rows) -> Floats:
    """The level in `SmoothedRows.of(rows).recent`, at a quarter of the cost."""
    return Average(RECENT_S).update(rows.start, rows.level)


def catch_up(rows: Rows) -> Ints:
    """Running averages lag the traffic. For each row, the later one whose averages describe it."""
    own = np.arange(len(rows))
    later = np.minimum(own + RECENT_S // rows.span_s, len(rows) - 1)
    stretch = np.cumsum(rows.after_gap)
    return np.where(stretch[later] == stretch, later, own)


@compiled(
    "f4[:, ::1](f4[:, ::1], f4[::1], f4[::1], f4[::1], b1)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _average(values: Floats, decay: Floats, mean: Floats, weight: Floats, before: bool) -> Floats:
    zero, tiny, forgotten = np.float32(0), np.float32(1e-9), np.float32(FORGOTTEN)
    means = np.empty_like(values)
    for t in range(len(values)):
        kept = decay[t]
        for a in range(len(mean)):
            seen = not np.isnan(values[t, a])
            old = mean[a] if weight[a] * kept > forgotten else np.float32(np.nan)
            w = weight[a] * kept + np.float32(seen)
            m = mean[a] + ((values[t, a] - mean[a]) / w if seen else zero)
            mean[a] = m if m > tiny else zero  # an empty road would decay into slow denormals
            weight[a] = w if w > forgotten else zero
            means[t, a] = old if before else m if w > forgotten else np.float32(np.nan)
    return means
