"""Weeks of queues on a made-up grid, whose days differ, and in which a change can be planted.

A queue follows its flow as at a fixed signal: in proportion while it clears, and steeply near
capacity. Demand varies from day to day in the whole city, along each street and at each approach.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.signal import lfilter

from ..streaming.network import Network
from ..streaming.ticks import Approach, Ticks
from .planted_feeds import MONDAY, SIDES, Array
from .planted_season import grid

TICK_S = 900
PER_DAY = 86_400 // TICK_S
CAPACITY = 200  # vehicles in a tick
WEEKDAYS = 0.96, 0.99, 1.0, 1.02, 1.05, 0.9, 0.7
CITY, STREET, APPROACH = 0.03, 0.015, 0.02  # deviations of demand from day to day


@dataclass(frozen=True)
class GridTown:
    """Each row of the grid is a street, such as `Street 0`. The first day is a Monday, in UTC."""

    columns: int
    rows: int
    seed: int
    carry: float = 0.5
    """The correlation of one day's demand with the next's."""

    @cached_property
    def approaches(self) -> tuple[Approach, ...]:
        return tuple(Approach(f"J{i}", s) for i in range(self.columns * self.rows) for s in SIDES)

    @cached_property
    def network(self) -> Network:
        plain = grid(self.columns, self.rows)
        names = (f"Street {r} / Avenue {c}" for r in range(self.rows) for c in range(self.columns))
        nodes = (node._replace(name=name) for node, name in zip(plain.nodes, names, strict=True))
        return Network(tuple(nodes), plain.links)

    def weeks(self, demand: Array, cut: Array | None = None) -> tuple[Ticks, Ticks]:
        """The queues and the counts. `demand` (day,) multiplies every flow, and `cut`
        (day, street) the queues of a street's intersections."""
        rng, days, width = np.random.default_rng(self.seed), len(demand), len(self.approaches)
        street = np.arange(width) // (len(SIDES) * self.columns)
        shares = rng.uniform((0.2, 0, 0), (0.45, 0.5, 0.5), (width, 3)).T
        day = CITY * self._days(rng, days, 1) + APPROACH * self._days(rng, days, width)
        day += STREET * self._days(rng, days, self.rows)[:, street]
        level = np.exp(day) * (demand * np.resize(WEEKDAYS, days))[:, None]
        hour = np.arange(PER_DAY) * 24 / PER_DAY + rng.normal(0, 0.15, (days, 1))
        working = (np.arange(days) % 7 < 5)[:, None]

        def bump(middle: float, length: float) -> Array:
            return np.asarray(np.exp(-0.5 * ((hour - middle) / length) ** 4))

        parts = np.stack([0.1 + bump(14, 6), working * bump(8, 1), working * bump(17.5, 1.2)], 2)
        counts = rng.poisson(CAPACITY * (parts @ shares) * level[:, None])
        load = counts / CAPACITY
        overflow = CAPACITY / 4 * (load - 1 + np.sqrt((load - 1) ** 2 + 4 * load / CAPACITY))
        queues = 7.5 * (2.5 * load / (1 - 0.5 * load.clip(max=1)) + overflow)
        queues *= rng.gamma(25, 1 / 25, queues.shape) * (1 if cut is None else cut[:, None, street])
        numbers = MONDAY // TICK_S + np.arange(days * PER_DAY)
        values = (each.reshape(-1, width).astype(np.float32) for each in (queues, counts))
        queue_ticks, count_ticks = (Ticks(numbers, self.approaches, each) for each in values)
        return queue_ticks, count_ticks

    def _days(self, rng: np.random.Generator, days: int, width: int) -> Array:
        shocks = rng.normal(size=(days, width))
        shocks[1:] *= np.sqrt(1 - self.carry**2)
        series: Array = lfilter([1], [1, -self.carry], shocks, axis=0)
        return series
