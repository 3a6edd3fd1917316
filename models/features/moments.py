"""Rows of moments, and the paper's four features that are read off them: μ, σ, δ and τ.

A row holds four means per approach. Means of means are means, so rows pool into longer rows,
into windows and into running averages, and μ, σ and τ can be read off at any of these scales.
"""

from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..measures import RULES, Measure
from ..timeline import EARLIEST

VALUE, LEVEL, SQUARE, JITTER = range(4)
"""The means: of the value, of its level, of its square, and of its squared step."""
MOMENTS = 4


@dataclass(frozen=True)
class Rows:
    start: Ints  # (row,) epoch seconds, increasing
    span_s: int
    moments: Floats  # (row, MOMENTS, approach), float32; NaN where nothing was measured

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, which: slice | Mask | Ints) -> "Rows":
        return Rows(self.start[which], self.span_s, self.moments[which])

    @property
    def end(self) -> Ints:
        return self.start + self.span_s

    @property
    def level(self) -> Floats:
        return self.moments[:, LEVEL]

    @property
    def after_gap(self) -> Mask:
        """Whether each row starts a new stretch. One missing row is no gap."""
        return np.diff(self.start, prepend=EARLIEST) > 2 * self.span_s

    def heard(self, share: float) -> Mask:
        """Whether at least this share of the approaches has a value, in each row."""
        enough: Mask = np.isnan(self.level).mean(1) <= 1 - share
        return enough

    def covered(self, share: float) -> "Rows":
        enough = self.heard(share)
        return self if enough.all() else self[enough]

    def columns(self, which: Ints) -> "Rows":
        return Rows(self.start, self.span_s, self.moments.take(which, axis=2))


def tick_rows(
    start: Ints, values: Floats, *, before: Floats, tick_s: int, measure: Measure
) -> Rows:
    """Consecutive ticks as rows. `before` holds the values of the tick before the first."""
    moments = np.empty((len(values), MOMENTS, values.shape[1]), np.float32)
    moments[:, VALUE] = values
    moments[:, LEVEL] = RULES[measure].level_of(values)
    np.square(values, out=moments[:, SQUARE])
    np.square(values[0] - before, out=moments[0, JITTER])
    np.square(values[1:] - values[:-1], out=moments[1:, JITTER])
    return Rows(start, tick_s, moments)


@dataclass
class Downsampler:
    """Folds rows into longer ones, keeping the one that is still open between calls."""

    span_s: int
    open_start: int = -1
    total: Floats = field(default_factory=lambda: np.zeros((MOMENTS, 0), np.float32))
    count: Floats = field(default_factory=lambda: np.zeros((MOMENTS, 0), np.float32))

    def add(self, rows: Rows) -> Rows:
        """Every long row that these rows touch. The last may come again, with more in it."""
        _, moments, width = rows.moments.shape
        self.total, self.count = (widen(a[:moments], width, 0) for a in (self.total, self.count))
        start = rows.start - rows.start % self.span_s
        opens = np.diff(start, prepend=self.open_start) != 0
        self.open_start, starts = int(start[-1]), np.unique(start)
        pooled = np.empty((len(starts), moments * width), np.float32)
        flat = rows.moments.reshape(len(rows), -1)
        _pool(flat, opens, self.total.reshape(-1), self.count.reshape(-1), pooled)
        measured = np.isnan(pooled[:, :width]).sum(1) < width
        return Rows(starts, self.span_s, pooled.reshape(len(starts), moments, width))[measured]


@compiled(
    "void(f4[:, ::1], b1[::1], f4[::1], f4[::1], f4[:, ::1])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _pool(values: Floats, opens: Mask, total: Floats, count: Floats, pooled: Floats) -> None:
    row = 0
    for t in range(len(values)):
        if opens[t]:
            total[:] = 0
            count[:] = 0
        for a in range(len(total)):
            seen = not np.isnan(values[t, a])
            total[a] += values[t, a] if seen else np.float32(0)
            count[a] += np.float32(seen)
        if t + 1 == len(values) or opens[t + 1]:
            for a in range(len(total)):
                pooled[row, a] = total[a] / count[a]
            row += 1


TREND_S = 1800  # δ is compared as the relative change that it would make in this time
MAX_TAU = 0.99  # nearer to 1, τ measures rounding


class Trait(StrEnum):
    """What can tell two modes apart when their levels are the same."""

    SIGMA = "sigma"
    TAU = "tau"
    DELTA = "delta"


@dataclass(frozen=True)
class Features:
    """Each feature is (stretch, approach), in the feed's unit, and NaN where it is unknown."""

    moments: Floats
    delta: Floats
    """The trend, per second."""

    @property
    def level(self) -> Floats:
        return self.moments[:, LEVEL]

    @property
    def mu(self) -> Floats:
        return self.moments[:, VALUE]

    @property
    def sigma(self) -> Floats:
        return np.sqrt(np.maximum(self.moments[:, SQUARE] - self.mu**2, 0))

    @property
    def tau(self) -> Floats:
        """The autocorrelation at one tick, from E(xₜ − xₜ₋₁)² = 2σ²(1 − τ); 0 for a constant."""
        variance = self.sigma**2
        steady = variance <= 1e-5 * self.moments[:, SQUARE]  # what float32 leaves of a constant
        tau = 1 - self.moments[:, JITTER] / (2 * np.where(steady, 1, variance))
        return np.where(steady, 0, np.clip(tau, -MAX_TAU, MAX_TAU))

    def trait(self, trait: Trait, size: Floats) -> Floats:
        """A feature without its unit, in which 0.7 is about a doubling.

        `size` is how long each approach's queue usually gets.
        """
        match trait:
            case Trait.SIGMA:
                return np.log(self.sigma + 1)
            case Trait.DELTA:  # bounded, or one jump would outweigh an hour
                return np.tanh(self.delta * TREND_S / (size + 1))
            case Trait.TAU:
                # −½ log(1 − τ), held near 0 where the queue hardly moves
                return np.log((2 * self.sigma**2 + 1) / (self.moments[:, JITTER] + 1)) / 2
