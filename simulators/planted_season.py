"""A made-up city over a season: with drift, roadworks, new and failing detectors, new ids, changes
of plan, and both changes of the clock."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..models.measures import PLAN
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
STUCK_M = 37
RENAMING_DAYS = 26, 56  # from each, a tenth of the intersections report by new ids
RETIMING_DAY = 68  # from which the morning has a new plan
PLANS = "Day", "Morning", "Evening", "Morning, retimed"
PLAN_EFFECT = 0.2  # the deviation of a queue's logarithm between two plans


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
        values[:, rng.choice(width, width // 200 + 1)] = STUCK_M  # for the day
        for place, joining in enumerate(JOINING_DAYS):
            if number < joining:
                values[:, np.arange(width) // 4 % 20 == 7 + 6 * place] = np.nan
        return Ticks(numbers, self.approaches, values)

    def reported(self, number: int) -> Ticks:
        """That day under its signal plans, by that day's ids, with the plan named every minute."""
        ticks, ids = self.day(number), self.ids(number)
        plans, city = self.plans(number, ticks.numbers), np.random.default_rng([self.seed, DAYS])
        effects = city.lognormal(0, PLAN_EFFECT, (len(PLANS), len(ids))).astype(np.float32)
        np.multiply(ticks.values, effects[plans], ticks.values, where=ticks.values != STUCK_M)
        minutes = slice(None, None, max(1, 60 // self.tick_s))
        heard = ~np.isnan(ticks.values[minutes]).reshape(-1, 1, self.size, len(SIDES)).all(3)
        named = (plans[minutes, None] == np.arange(len(PLANS)))[..., None] & heard
        columns = tuple(Approach(id_, plan) for plan in PLANS for id_, _ in ids[:: len(SIDES)])
        mentions = np.where(named, np.float32(1), np.float32("nan")).reshape(len(named), -1)
        others = {PLAN: Ticks(ticks.numbers[minutes], columns, mentions)}
        return Ticks(ticks.numbers, ids, ticks.values, others=others)

    def ids(self, number: int) -> tuple[Approach, ...]:
        """Of the `approaches` on that day: `J3/north` becomes `TS-0003/N`."""
        renamed = {3 + 2 * place for place, day in enumerate(RENAMING_DAYS) if number >= day}
        return tuple(
            Approach(f"TS-{i:04}", side[0].upper())
            if i % 10 in renamed
            else Approach(f"J{i}", side)
            for i in range(self.size)
            for side in SIDES
        )

    def plans(self, number: int, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """Which of `PLANS` runs in each of that day's ticks."""
        hour, working = self._hours(numbers), at(number, 0).weekday() < 5
        peaks = [(hour >= 6.5) & (hour < 9.5), (hour >= 16) & (hour < 19)]
        return np.select(peaks, [1 if number < RETIMING_DAY else 3, 2] if working else [0, 0])

    def _hours(self, numbers: NDArray[np.int64]) -> Array:
        zone = time_zone(TIMEZONE)
        local = (datetime.fromtimestamp(time, zone) for time in (numbers * self.tick_s).tolist())
        return np.array([time.hour + time.minute / 60 for time in local])

    def _demand(self, number: int, numbers: NDArray[np.int64]) -> NDArray[np.float32]:
        """Of general, inbound and outbound traffic, by the local clock."""
        rng = np.random.default_rng([self.seed, number, 1])
        hour = self._hours(numbers) + rng.normal(0, 0.15)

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
