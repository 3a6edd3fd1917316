"""Valid readings as arrays, which a worker passes on and the binner takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json, to_jsonable_python

from ...models.arrays import Ints
from ...models.controllers.words import words
from ...models.measures import FIELDS, PLAN, UNCLEARED
from ..limits import MAX_AHEAD_S
from ..readings import AT_ONCE, LogEvent, Reading

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)
_VALUED = *FIELDS, UNCLEARED


class Log(NamedTuple):
    """Controllers' events. Each array is (event,)."""

    devices: list[str]
    offsets: Ints
    times_ms: Ints
    local: NDArray[np.bool_]  # whether that time is on the site's clock
    words: Ints

    @classmethod
    def of(cls, devices: list[str], table: Ints) -> "Log":
        offsets, times_ms, local, words = table.reshape(4, -1)
        return cls(devices, offsets, times_ms, local.astype(np.bool_), words)


@dataclass(frozen=True)
class Batch:
    shapes: list[bytes]
    """Of each reading, as JSON: its intersection, and then either the approaches of its `queues` or
    one object with the approaches of each field."""
    offsets: Ints  # (reading,); where it stood in its source
    times_ms: Ints  # (reading,)
    ahead: NDArray[np.bool_]  # (reading,); dated too far after its arrival
    values: NDArray[np.float32]  # each reading's in turn; NaN where null
    log: Log | None = None


class BatchBuilder:
    def __init__(self) -> None:
        self._waiting: list[Reading] = []
        self._deliveries: list[int] = []  # of each in turn: its size, offset and arrival
        self._shapes: list[bytes] = []
        self._times_ms: list[Ints] = []
        self._values: list[NDArray[np.float32]] = []
        self._devices: list[str] = []
        self._events: list[tuple[int, int, bool, int, int]] = []

    def __len__(self) -> int:
        return len(self._shapes) + len(self._waiting)

    @property
    def events(self) -> int:
        return len(self._events)

    def add(self, readings: Sequence[Reading], offset: int, arrival_ms: int) -> None:
        """Readings that came together."""
        self._waiting += readings
        self._deliveries += len(readings), offset, arrival_ms
        if len(self._waiting) >= AT_ONCE:
            self._convert()

    def add_events(self, events: Sequence[LogEvent], offset: int) -> None:
        for event in events:
            time = event["TimeStamp"]
            time_ms = (time.replace(tzinfo=time.tzinfo or UTC) - EPOCH) // MILLISECOND
            self._devices.append(str(event["DeviceId"]))
            self._events.append(
                (offset, time_ms, not time.tzinfo, event["Parameter"], event["EventId"])
            )

    def batch(self) -> Batch:
        self._convert()
        times_ms, values = np.concatenate(self._times_ms), np.concatenate(self._values)
        sizes, offsets, arrivals_ms = np.array(self._deliveries, np.int64).reshape(-1, 3).T
        ahead = times_ms > arrivals_ms.repeat(sizes) + 1000 * MAX_AHEAD_S
        log = None
        if self._events:
            *table, parameters, codes = np.array(self._events, np.int64).T
            log = Log.of(self._devices, np.array([*table, words(parameters, codes)]))
        return Batch(self._shapes, offsets.repeat(sizes), times_ms, ahead, values, log)

    def _convert(self) -> None:
        """Some at a time, so that their objects are freed while the processor's cache has them."""
        readings, self._waiting = self._waiting, []
        shapes, values = list[object](), list[float | None]()
        for reading in readings:
            if len(reading) == 3 and (queues := reading.get("queues")) is not None:
                shapes.append([reading["intersection"], *queues])
                values += queues.values()
            else:
                shapes.append([reading["intersection"], _names(reading, values)])
        self._shapes += map(to_json, shapes)
        times_ms = to_jsonable_python([r["time"] for r in readings], temporal_mode="milliseconds")
        self._times_ms.append(np.floor(np.fromiter(times_ms, np.float64)).astype(np.int64))
        with np.errstate(over="ignore"):  # a sentinel may lie beyond single precision
            self._values.append(np.fromiter(values, np.float32, len(values)))


def _names(reading: Any, values: list[float | None]) -> dict[str, list[str]]:
    """The approaches of each field. Their values are added to `values`."""
    names = {}
    for field in _VALUED:
        if (own := reading.get(field)) is not None:
            names[field] = [*own]
            values += own.values()
    if (plan := reading.get(PLAN)) not in (None, ""):
        names[PLAN] = [str(plan)]
        values.append(1)
    return names
