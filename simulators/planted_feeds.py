"""Made-up feeds whose modes are known, for what SUMO's scenarios do not hold."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.signal import lfilter

from ..streaming.ticks import Approach, Ticks

MONDAY = int(datetime(2026, 3, 2, tzinfo=UTC).timestamp())
SIDES = ("north", "east", "south", "west")

Array = NDArray[np.float64]
Regime = Callable[[np.random.Generator, tuple[int, int]], Array]
"""Gives values (tick, approach) of that shape."""


@dataclass(frozen=True)
class Planted:
    ticks: Ticks
    tick_s: int
    labels: NDArray[np.str_]  # (tick,)

    def write(self, folder: Path, measure: str = "queue_m") -> Path:
        """As `queues.csv`, whose path is returned, and `truth.csv`."""
        folder.mkdir(parents=True, exist_ok=True)
        write_feed(folder / "queues.csv", self.ticks, self.tick_s, measure)
        first = np.flatnonzero(np.r_[True, self.labels[1:] != self.labels[:-1]])
        bounds = np.r_[self.ticks.numbers[first], self.ticks.numbers[-1] + 1] * self.tick_s
        times = [datetime.fromtimestamp(bound, UTC).isoformat() for bound in bounds.tolist()]
        with (folder / "truth.csv").open("w", newline="") as file:
            rows = zip(times, times[1:], self.labels[first], strict=False)
            csv.writer(file).writerows([("start", "end", "label"), *rows])
        return folder / "queues.csv"


def write_feed(path: Path, ticks: Ticks, tick_s: int, measure: str = "queue_m") -> None:
    times = pl.from_epoch(pl.Series(ticks.numbers * tick_s)).dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    places = pl.DataFrame(list(ticks.approaches), ["intersection", "approach"], orient="row")
    table = times.to_frame("time").join(places, how="cross", maintain_order="left_right")
    table = table.with_columns(pl.Series(measure, ticks.values.ravel(), nan_to_null=True))
    table.drop_nulls().write_csv(path, float_precision=1)


def plant(
    regimes: dict[str, Regime],
    plan: Sequence[tuple[str, int]],
    *,
    seed: int,
    intersections: int = 6,
    tick_s: int = 10,
    start: int = MONDAY,
) -> Planted:
    """`plan` gives each visit's regime and minutes."""
    rng = np.random.default_rng(seed)
    approaches = tuple(Approach(f"J{i}", side) for i in range(intersections) for side in SIDES)
    sizes = [minutes * 60 // tick_s for _, minutes in plan]
    names = [name for name, _ in plan]
    visits = [
        regimes[n](rng, (size, len(approaches))) for n, size in zip(names, sizes, strict=True)
    ]
    values = np.maximum(np.concatenate(visits), 0).round(1).astype(np.float32)
    numbers = start // tick_s + np.arange(len(values))
    return Planted(Ticks(numbers, approaches, values), tick_s, np.repeat(names, sizes))


def around(means: Callable[[int], Array], sigma: float = 0.3, tau: float = 0) -> Regime:
    """Noise of relative size `sigma` and autocorrelation `tau`, about each approach's mean."""

    def regime(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        shocks = rng.normal(size=shape)
        shocks[1:] *= np.sqrt(1 - tau**2)
        noise: Array = lfilter([1], [1, -tau], shocks, axis=0)
        return means(shape[1]) * (1 + sigma * noise)

    return regime


def usual(width: int) -> Array:
    return np.random.default_rng(width).uniform(20, 60, width)


def heavy(*sides: str, times: float = 5) -> Callable[[int], Array]:
    """Short queues, but for these sides of every intersection."""
    return lambda width: (
        usual(width) / 5 * np.resize([times if s in sides else 1 for s in SIDES], width)
    )


def ramp(first: float, last: float) -> Regime:
    """From `first` to `last` times the usual mean."""
    return lambda rng, shape: (
        usual(shape[1])
        * (np.linspace(first, last, shape[0])[:, None] + 0.08 * rng.normal(size=shape))
    )


def cycling(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Queues of the usual mean that clear in every 90 s cycle of 10 s ticks."""
    phase = (np.arange(shape[0])[:, None] + rng.integers(9, size=shape[1])) % 9
    values: Array = usual(shape[1]) * phase / 4 * (1 + 0.1 * rng.normal(size=shape))
    return values


PEAKS = {
    "inbound": around(heavy("north")),
    "outbound": around(heavy("south")),
    "across": around(heavy("east", "west")),
}
EQUAL_MEANS: dict[str, dict[str, Regime]] = {
    "σ": {"a": around(usual, 0.08), "b": around(usual, 0.35)},
    "δ": {"a": ramp(0.5, 1.5), "b": ramp(1.5, 0.5)},
    "τ": {"a": around(usual, 0.25), "b": around(usual, 0.25, tau=0.9)},
    "cycle": {"a": cycling, "b": around(usual, 0.3, tau=0.98)},
}
"""Pairs of regimes that μ cannot tell apart."""


def week_with_rare_mode(seed: int, start: int = MONDAY) -> Planted:
    """Five-minute counts that swell and turn through each day, and two hours of a match."""
    intersections, per_day = 8, 288
    city, rng = np.random.default_rng(0), np.random.default_rng(seed)
    base, inbound, outbound = city.uniform(20, 120, (3, 4 * intersections))
    hour = np.arange(7 * per_day)[:, None] % per_day / 12

    def bump(at: float, width: float) -> Array:
        return np.exp(-0.5 * ((hour - at) / width) ** 2)

    means = base * (0.08 + bump(13.5, 4.5)) + inbound * bump(8, 1.2) + outbound * bump(17.5, 1.4)
    means *= rng.normal(1, 0.03, 7).repeat(per_day)[:, None]
    match = np.isin(np.arange(len(means)), 5 * per_day + 14 * 12 + np.arange(24))
    means[np.ix_(match, np.arange(4))] *= 2.5
    plan = [("week", 7 * 1440)]
    week = plant(
        {"week": lambda r, _: r.poisson(means).astype(float)},
        plan,
        seed=seed,
        intersections=intersections,
        tick_s=300,
        start=start,
    )
    return Planted(week.ticks, 300, np.where(match, "match", "ordinary"))
