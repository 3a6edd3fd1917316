"""What the binner hands on: closed ticks to the engine, and late readings to history."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Approach(NamedTuple):
    intersection: str
    name: str


class Column(NamedTuple):
    intersection: str
    name: str
    measure: str


@dataclass(frozen=True)
class Ticks:
    """A run of closed ticks of one measure. Tick n covers [n, n + 1) × tick_s from the epoch.

    Ticks in which nothing was measured are left out. The columns come in any order, and may
    include approaches that have no value in this run. The engine looks the columns up only when
    `approaches` is a new object, so reuse the tuple while it is unchanged.
    """

    numbers: NDArray[np.int64]  # (tick,), strictly increasing
    approaches: tuple[Approach, ...]
    values: NDArray[np.float32]  # (tick, approach); NaN where not measured
    readings: NDArray[np.uint8] | None = None  # (tick, approach)
    """How many stand behind each value, unless it is one throughout. A value with none stands in
    for a sender that is behind: it counts live, and history is written again without it."""
    clock_offsets_s: Mapping[Approach, int] = field(default_factory=dict)
    """Of the detectors whose senders are far out of step, as of the last tick."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> "Ticks":
        readings = None if self.readings is None else self.readings[rows]
        return replace(
            self, numbers=self.numbers[rows], values=self.values[rows], readings=readings
        )

    def stand_ins(self) -> NDArray[np.bool_] | None:
        """Which values stand in for a sender that is behind, if any does."""
        if self.readings is None:
            return None
        which = (self.readings == 0) & ~np.isnan(self.values)
        return which if which.any() else None

    def behind(self) -> NDArray[np.uint8]:
        """How many readings stand behind each value."""
        return (~np.isnan(self.values)).view(np.uint8) if self.readings is None else self.readings


@dataclass(frozen=True)
class Late:
    """Readings of one measure that the engine does not see, with those around them."""

    measure: str
    approaches: tuple[Approach, ...]
    last_ticks: NDArray[np.int64]
    """About when each approach's newest falls."""
    blocks: Iterable[Ticks]
    """In time order, with those columns."""
    touches: Callable[[NDArray[np.int64]], NDArray[np.bool_]]
    """Which cells (row, approach) they bear on, of the rows of history with these starts."""
