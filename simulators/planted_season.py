"""A made-up city over a season: with drift, roadworks, new and failing detectors, and both changes
of the clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..models.time_zones import time_zone
from ..streaming.network import Link, Network, Node
from ..streaming.ticks import Approach, Ticks
from .planted_feeds import SIDES, Array

TIMEZONE = "Africa/Casablanca"  # in 2026 its clocks go back on 15 February, and forward on 22 March
FIRST_DAY = datetime(2026, 1, 7, tzinfo=time_zone(TIMEZONE))
DAYS = 90
ROADWORKS = range(30, 44)
JOINING_DAYS = 20, 50  # on each, a twentieth of the intersections first report
CYCLE_S = 90


@dataclass(frozen=True)
class Season:
    columns: int
    rows: int
    tick_s: int
    seed: int

    @property
    def size(self) -> int:
        return self.columns * self.rows

    @cached_property
    def approaches(self) -> tuple[Approach, ...]:
        return tuple(Approach(f"J{i}", side) for i in range(self.size) for side in SIDES)

    @cached_property
    def network(self) -> Network:
        return grid(self.columns, self.rows)

    def day(self, number: int) -> Ticks:
        """One local day, so of 23 or 25 hours when the clocks change."""
        start, end = (int(at(day, 0).timestamp()) // self.tick_s for day in (number, number + 1))
        numbers, rng = np.arange(start, end), np.random.default_rng([self.seed, number])
        width = len(self.approaches)
        values = self._demand(number, numbers) @ self._patterns(number).astype(np.float32)
        values *= rng.gamma(6, 1 / 6, values.shape).astype(np.float32)
        if self.tick_s < CYCLE_S:  # queues clear in every cycle
            phase = (numbers[:, None] * self.tick_s + 37 * np.arange(width)) % CYCLE_S
            values *= (2 * phase / CYCLE_S).astype(np.float32)
        values = np.round(values / 7.5) * np.float32(7.5)  # whole cars
        values[rng.random(values.shape, np.float32) < 0.01] = np.nan
        values[:, rng.choice(width, width // 200 + 1)] = 37  # stuck for the day
        for place, joining in enumerate(JOINING_DAYS):
            if number < joining:
                values[:, np.arange(width) // 4 % 20 == 7 + 6 * place] = np.nan
        return Ticks(numbers, self.approaches, values)

    def _demand(self, number: int, numbers: NDArray[np.int64]) -> NDArray[np.float32]:
        """Of general, inbound and outbound traffic, by the local clock."""
        rng, zone = np.random.default_rng([self.seed, number, 1]), time_zone(TIMEZONE)
        local = (datetime.fromtimestamp(time, zone) for time in (numbers * self.tick_s).tolist())
        hour = np.array([time.hour + time.minute / 60 for time in local]) + rng.normal(0, 0.15)

        def bump(middle: float, width: float) -> Array:
            return np.asarray(np.exp(-0.5 * ((hour - middle) / width) ** 4))

        working = at(number, 0).weekday() < 5
        parts = 0.12 + bump(14, 6), working * bump(8, 1.2), working * bump(17.5, 1.3)
        return (np.stack(parts, 1) * rng.normal(1, 0.06, 3)).astype(np.float32)

    def _patterns(self, number: int) -> Array:
        """Each approach wanders by about a fifth over the season, and all grow by a tenth."""
        city, width = np.random.default_rng(self.seed), len(self.approaches)
        inbound = city.random(width) < 0.5
        patterns = city.uniform(10, 40, (3, width)) * [np.ones(width), 2 * inbound, 2 * ~inbound]
        wander = city.normal(0, 0.2 / np.sqrt(DAYS), (DAYS, width))[:number].sum(0)
        dug_up = (np.arange(width) // 4 % self.columns < self.columns / 5) & (number in ROADWORKS)
        drifted: Array = patterns * np.exp(wander) * (1 + 0.1 * number / DAYS) * (1 + 1.5 * dug_up)
        return drifted


def at(day: int, hour: float) -> datetime:
    return FIRST_DAY + timedelta(days=day, hours=hour)


def grid(columns: int, rows: int) -> Network:
    """Of the intersections J0, J1 and so on, row by row, 300 m apart."""
    size = columns * rows
    pairs = [(i, i + 1) for i in range(size) if (i + 1) % columns]
    pairs += [(i, i + columns) for i in range(size - columns)]
    return Network(
        tuple(Node(f"J{i}", (300.0 * (i % columns), 300.0 * (i // columns))) for i in range(size)),
        tuple(Link(f"{a}-{b}", f"J{a}", f"J{b}", 300) for a, b in pairs),
    )
