"""Every approach that has reported one measure. Its place in the list is its column, for good."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .ticks import Approach, Ticks


class Roster:
    def __init__(self, approaches: Iterable[Approach] = ()) -> None:
        self.approaches: list[Approach] = []
        self.intersections: list[str] = []
        self.owner = np.zeros(0, np.int64)
        """Each approach's place in `intersections`."""
        self._columns: dict[Approach, int] = {}
        self._places: dict[str, int] = {}
        self._in_order: tuple[Approach, ...] = ()
        self._layout: tuple[Approach, ...] = ()
        self._targets = np.zeros(0, np.int64)  # of the layout's columns; -1 if not enrolled
        self._add(approaches)

    def __len__(self) -> int:
        return len(self.approaches)

    def column(self, approach: Approach) -> int:
        return self._columns[approach]

    def enrol(self, approaches: Iterable[Approach]) -> NDArray[np.int64]:
        """The column of each. Newcomers join by name."""
        approaches = list(approaches)
        if new := sorted({*approaches} - self._columns.keys()):
            self._add(new)
        return np.array([self._columns[approach] for approach in approaches], np.int64)

    def align(self, ticks: Ticks) -> Ticks:
        """The same ticks, with our columns.

        Newcomers join in the order of their first values, then by name. So columns depend neither
        on how the ticks were cut into blocks, nor on approaches that have yet to report.
        """
        if ticks.approaches is not self._layout:
            self._look_up(ticks.approaches)
        strangers = np.flatnonzero(self._targets < 0)
        seen = ~np.isnan(ticks.values[:, strangers])
        if seen.any():
            first = seen.argmax(0)
            new = [(first[i], ticks.approaches[strangers[i]]) for i in np.flatnonzero(seen.any(0))]
            self._add(approach for _, approach in sorted(new))
        if np.array_equal(self._targets, np.arange(len(self))):
            return replace(ticks, values=np.ascontiguousarray(ticks.values))
        enrolled, sources = np.flatnonzero(self._targets >= 0), np.full(len(self), -1)
        sources[self._targets[enrolled]] = enrolled

        def ordered(array: NDArray[Any], fill: float) -> NDArray[Any]:
            array = array.take(sources, 1)
            array[:, sources < 0] = fill
            return array

        values = ordered(ticks.values, np.nan)
        readings = None if ticks.readings is None else ordered(ticks.readings, 0)
        return replace(ticks, approaches=self._in_order, values=values, readings=readings)

    def _look_up(self, layout: tuple[Approach, ...]) -> None:
        self._layout = layout
        self._targets = np.array([self._columns.get(a, -1) for a in layout], np.int64)

    def _add(self, approaches: Iterable[Approach]) -> None:
        owners = []
        for approach in approaches:
            self._columns[approach] = len(self.approaches)
            self.approaches.append(approach)
            owners.append(self._places.setdefault(approach.intersection, len(self._places)))
        self.intersections, self._in_order = list(self._places), tuple(self.approaches)
        self.owner = np.concatenate((self.owner, np.array(owners, np.int64)))
        self._look_up(self._layout)
