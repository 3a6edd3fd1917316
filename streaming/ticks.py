"""What the binner hands on, and the lasting column that each approach has in it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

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
    `approaches` changes.
    """

    numbers: NDArray[np.int64]  # (tick,), strictly increasing
    approaches: tuple[Approach, ...]
    values: NDArray[np.float32]  # (tick, approach); NaN where not measured
    readings: NDArray[np.uint8] | None = None  # (tick, approach)
    """How many stand behind each value, unless it is one throughout. A value with none stands in
    for a sender that is behind: it counts live, and history is written again without it."""
    clock_offsets_s: Mapping[Approach, int] = field(default_factory=dict)
    """Of the detectors whose senders are far out of step, as of the last tick."""
    others: Mapping[str, "Ticks"] = field(default_factory=dict)
    """The other measures, each reading in the tick when it became known. A slice keeps all."""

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


class ApproachIndex:
    def __init__(
        self,
        approaches: Iterable[Approach] = (),
        today: Callable[[Approach], Approach] = lambda approach: approach,
    ) -> None:
        """`today` gives the present id of an approach that ticks name by a former one."""
        self._today = today
        self.approaches: list[Approach] = []
        self.intersections: list[str] = []
        self.owner = np.zeros(0, np.int64)
        """Each approach's place in `intersections`."""
        self.unheard: dict[Approach, int] = {}
        """Those that have been named without a value, each with the first tick that did so."""
        self.noted: set[Approach] = set()
        """Those of them that have been stored."""
        self._columns: dict[Approach, int] = {}
        self._places: dict[str, int] = {}
        self._in_order: tuple[Approach, ...] = ()
        self._layout: tuple[Approach, ...] = ()
        self._names: list[Approach] = []
        self._for_others: ApproachIndex | None = None  # a copy, which their approaches may join
        self._add(approaches)

    def __len__(self) -> int:
        return len(self.approaches)

    def __contains__(self, approach: Approach) -> bool:
        return approach in self._columns

    def column(self, approach: Approach) -> int:
        return self._columns[approach]

    def columns(self, approaches: Iterable[Approach]) -> NDArray[np.int64]:
        """Of those that have one."""
        return np.array([self._columns[a] for a in approaches if a in self], np.int64)

    def place(self, intersection: str) -> int | None:
        """In `intersections`."""
        return self._places.get(intersection)

    def enrol(self, approaches: Iterable[Approach]) -> NDArray[np.int64]:
        """The column of each. Newcomers join by name."""
        approaches = [*map(self._today, approaches)]
        if None in (columns := [*map(self._columns.get, approaches)]):
            self._add(sorted({approach for approach in approaches if approach not in self}))
            return self.columns(approaches)
        return np.array(columns, np.int64)

    def align(self, ticks: Ticks) -> Ticks:
        """The same ticks, with our columns.

        Newcomers join in the order of their first values, then by name. So columns depend neither
        on how the ticks were cut into blocks, nor on approaches that have yet to report.
        """
        if ticks.approaches is not self._layout and ticks.approaches != self._layout:
            self._layout, self._names = ticks.approaches, [*map(self._today, ticks.approaches)]
            self._look_up()
            for stranger in self._strangers:
                self.unheard.setdefault(self._names[stranger], int(ticks.numbers[0]))
        strangers = self._strangers
        seen = ~np.isnan(ticks.values[:, strangers])
        if seen.any():
            first = seen.argmax(0)
            new = [(first[i], self._names[strangers[i]]) for i in np.flatnonzero(seen.any(0))]
            self._add(dict.fromkeys(approach for _, approach in sorted(new)))
        if self._same_order:
            return replace(ticks, values=np.ascontiguousarray(ticks.values))

        def ordered(array: NDArray[Any], fill: float) -> NDArray[Any]:
            own = array.take(self._sources, 1)
            own[:, self._absent] = fill
            if len(self._twins):
                np.fmax.at(own.T, self._targets[self._twins], array.T[self._twins])
            return own

        values = ordered(ticks.values, np.nan)
        readings = None if ticks.readings is None else ordered(ticks.readings, 0)
        return replace(ticks, approaches=self._in_order, values=values, readings=readings)

    def at(
        self, numbers: NDArray[np.int64], ticks: Ticks | None, width: int
    ) -> tuple[NDArray[np.float32], NDArray[np.uint8]]:
        """The values of these ticks in so many first columns, and the readings behind them."""
        values = np.full((len(numbers), width), np.nan, np.float32)
        readings = np.zeros(values.shape, np.uint8)
        if ticks and (part := ticks[slice(*ticks.numbers.searchsorted(numbers[[0, -1]] + (0, 1)))]):
            part, rows = self.align(part), numbers.searchsorted(part.numbers)
            own = numbers[rows] == part.numbers, slice(width)
            values[rows[own[0]]], readings[rows[own[0]]] = part.values[own], part.behind()[own]
        return values, readings

    def beside(self, ticks: Ticks, measure: str) -> NDArray[np.float32] | None:
        """Of ticks with our columns: another measure's values in them, if it has any."""
        if not (other := ticks.others.get(measure)):
            return None
        self._for_others = self._for_others or ApproachIndex(self.approaches, self._today)
        return self._for_others.at(ticks.numbers, other, ticks.values.shape[1])[0]

    def _look_up(self) -> None:
        """How to take a layout's columns to ours. It seldom changes from tick to tick."""
        targets = np.array([self._columns.get(a, -1) for a in self._names], np.int64)
        self._targets, self._strangers = targets, np.flatnonzero(targets < 0)
        self._same_order = np.array_equal(targets, np.arange(len(self)))
        self._sources, enrolled = np.full(len(self), -1), np.flatnonzero(targets >= 0)
        self._sources[targets[enrolled]] = enrolled
        self._absent = np.flatnonzero(self._sources < 0)
        self._twins = enrolled[self._sources[targets[enrolled]] != enrolled]  # by a former id too

    def _add(self, approaches: Iterable[Approach]) -> None:
        owners = []
        self._for_others = None
        for approach in approaches:
            self._columns[approach] = len(self.approaches)
            self.approaches.append(approach)
            self.unheard.pop(approach, None)
            owners.append(self._places.setdefault(approach.intersection, len(self._places)))
        self.intersections, self._in_order = list(self._places), tuple(self.approaches)
        self.owner = np.concatenate((self.owner, np.array(owners, np.int64)))
        self._look_up()
