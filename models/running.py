"""Running averages of each approach: the present, as the trackers see it."""

from dataclasses import dataclass, field

import numba
import numpy as np

from .arrays import Floats, Ints, Mask, widen
from .features import Features
from .rows import LEVEL, VALUE, Rows

RECENT_S = 240  # three signal cycles: enough for σ and τ, and to average the cycle away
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

    def update(self, times: Ints, values: Floats) -> Floats:
        """The mean after each row of `values`. Its last axis may grow between calls."""
        if self.mean.size == 0:
            self.mean, self.weight = np.zeros((2, *values.shape[1:]), np.float32)
            self.time = int(times[0])
        width = values.shape[-1]
        self.mean, self.weight = widen(self.mean, width, 0), widen(self.weight, width, 0)
        decay = np.exp(-np.diff(times, prepend=self.time) / self.memory_s).astype(np.float32)
        self.time = int(times[-1])
        flat = np.ascontiguousarray(values, np.float32).reshape(len(values), -1)
        means = _average(flat, decay, self.mean.reshape(-1), self.weight.reshape(-1))
        return means.reshape(values.shape)


@dataclass(frozen=True)
class Present:
    """Some rows, and the running averages as they stood after each."""

    rows: Rows
    quick: Floats  # (row, approach), of the level
    recent: Features
    earlier: Floats  # (row, approach), of the recent level: it has next to nothing of this row

    @classmethod
    def of(cls, rows: Rows) -> "Present":
        """With nothing before the first row."""
        return Running().update(rows)

    def at(self, which: Ints) -> "Present":
        """The same rows, with the averages of the rows `which`."""
        return Present(self.rows, self.quick[which], self.recent.at(which), self.earlier[which])

    def columns(self, which: Ints) -> "Present":
        if len(which) == self.quick.shape[1]:
            return self
        recent = Features(self.recent.moments.take(which, 2), self.recent.delta.take(which, 1))
        quick, earlier = self.quick.take(which, 1), self.earlier.take(which, 1)
        return Present(self.rows.columns(which), quick, recent, earlier)


@dataclass
class Running:
    quick: Average = field(default_factory=lambda: Average(QUICK_S))
    recent: Average = field(default_factory=lambda: Average(RECENT_S))
    earlier: Average = field(default_factory=lambda: Average(RECENT_S))

    def update(self, rows: Rows) -> Present:
        recent = self.recent.update(rows.start, rows.moments)
        earlier = self.earlier.update(rows.start, recent[:, : LEVEL + 1])
        # An average of an average lags it by the memory, so their difference is the trend.
        delta = (recent[:, VALUE] - earlier[:, VALUE]) / RECENT_S
        is_tick = rows.span_s < 2 * QUICK_S
        quick = self.quick.update(rows.start, rows.level) if is_tick else rows.level
        return Present(rows, quick, Features(recent, delta), earlier[:, LEVEL])


def recent_level(rows: Rows) -> Floats:
    """`Present.of(rows).recent.level`, at a sixth of the cost."""
    return Average(RECENT_S).update(rows.start, rows.level)


def catch_up(rows: Rows, usable: Mask) -> Ints:
    """Running averages lag the traffic. For each row, the later one whose averages describe it."""
    own = np.arange(len(rows))
    later = np.minimum(own + RECENT_S // rows.span_s * 3 // 4, len(rows) - 1)
    stretch = np.cumsum(rows.after_gap)
    return np.where((stretch[later] == stretch) & usable[later], later, own)


@numba.njit(
    "f4[:, ::1](f4[:, ::1], f4[::1], f4[::1], f4[::1])", cache=True, nogil=True, error_model="numpy"
)
def _average(values: Floats, decay: Floats, mean: Floats, weight: Floats) -> Floats:
    zero, tiny, forgotten = np.float32(0), np.float32(1e-9), np.float32(FORGOTTEN)
    means = np.empty_like(values)
    for t in range(len(values)):
        kept = decay[t]
        for a in range(len(mean)):
            seen = not np.isnan(values[t, a])
            w = weight[a] * kept + np.float32(seen)
            m = mean[a] + ((values[t, a] - mean[a]) / w if seen else zero)
            mean[a] = m if m > tiny else zero  # an empty road would decay into slow denormals
            weight[a] = w if w > forgotten else zero
            means[t, a] = m if w > forgotten else np.float32(np.nan)
    return means
