"""Live readings inside the binner: those that wait, and their way into rows."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

import numpy as np

from ..site import Site
from ..ticks import Approach
from .jumps import believe, quorum
from .rows import Rows

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)

Queues = dict[str, float | None]
# Time in epoch milliseconds, intersection, values, arrival in epoch seconds, and whether the
# reading is yet to be counted. A bare tuple, since one is made for every reading.
Stamped = tuple[int, str, Queues, float, bool]


class Layout:
    """Gives every approach a column."""

    def __init__(self) -> None:
        self._approaches: tuple[Approach, ...] = ()
        self._column_of: dict[Approach, int] = {}
        self._latest: dict[str, tuple[list[str], list[int]]] = {}  # names rarely change

    def rows(self, readings: Iterable[Stamped]) -> Rows:
        """The readings' values, in time order."""
        times_ms: list[int] = []
        bounds = [0]
        columns: list[int] = []
        values: list[float | None] = []
        for time_ms, intersection, queues, _, _ in readings:
            if not (names := list(queues)):
                continue
            latest = self._latest.get(intersection)
            if latest is None or latest[0] != names:
                index = self._column_of
                found = [index.setdefault(Approach(intersection, n), len(index)) for n in names]
                latest = self._latest[intersection] = (names, found)
            columns += latest[1]
            values += queues.values()
            times_ms.append(time_ms)
            bounds.append(len(values))
        if len(self._approaches) != len(self._column_of):
            self._approaches = tuple(self._column_of)
        with np.errstate(over="ignore"):  # a sentinel may lie beyond single precision
            numbers = np.array(values, np.float32)
        return Rows(
            np.array(times_ms, np.int64),
            np.array(bounds, np.int64),
            np.array(columns, np.int32),
            numbers,
            self._approaches,
        ).in_time_order()


class Held:
    """Readings beyond a jump in time, which wait for witnesses."""

    def __init__(self, readings: Sequence[Stamped] = ()) -> None:
        self.readings: list[Stamped] = []
        """In order of arrival."""
        self.earliest_ms = float("inf")
        self._heard_at: dict[int, set[str]] = {}
        self._intersections: set[str] = set()
        for reading in readings:
            self.add(reading)

    def add(self, reading: Stamped) -> bool:
        """Returns whether it is a new witness: of a new time, or of a time heard from others."""
        time_ms, intersection = reading[:2]
        self.readings.append(reading)
        self.earliest_ms = min(self.earliest_ms, time_ms)
        self._intersections.add(intersection)
        heard = self._heard_at.setdefault(time_ms, set())
        new = intersection not in heard
        heard.add(intersection)
        return new

    def could_confirm(self, active: int) -> bool:
        """A cheap test that spares most calls of `believed`."""
        return len(self._intersections) >= quorum(active)

    def believed(self, site: Site, *, front_ms: int | None, active: int, final: bool) -> set[int]:
        """The times that are confirmed."""
        times_ms = np.array(sorted(self._heard_at), np.int64)
        heard = [self._heard_at[time_ms] for time_ms in times_ms.tolist()]
        believed = believe(
            times_ms,
            lambda start, stop: len(set[str]().union(*heard[start:stop])),
            site=site,
            front_ms=front_ms,
            active=active,
            final=final,
        )
        return set(times_ms[believed].tolist())
