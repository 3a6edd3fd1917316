"""Valid readings as arrays, which a worker passes on and the binner takes."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from ...models.controllers.words import words
from ...models.measures import FIELDS, PLAN, UNCLEARED
from ..limits import (
    MAX_AHEAD_S,
)
from ..readings import LogEvent, Reading
from .measurements import Integers

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


class Log(NamedTuple):
    """Controllers' events. Each array is (event,)."""

    devices: list[str]
    offsets: Integers
    times_ms: Integers
    local: NDArray[np.bool_]  # whether that time is on the site's clock
    words: Integers

    @classmethod
    def of(cls, devices: list[str], table: Integers) -> "Log":
        offsets, times_ms, local, words = table.reshape(4, -1)
        return cls(devices, offsets, times_ms, local.astype(np.bool_), words)


@dataclass(frozen=True)
class Batch:
    shapes: list[bytes]
    """Of each reading, as JSON: its intersection, and then either the approaches of its `queues` or
    one object with the approaches of each field."""
    offsets: Integers  # (reading,); where it stood in its source
    times_ms: Integers  # (reading,)
    ahead: NDArray[np.bool_]  # (reading,); dated too far after its arrival
    values: NDArray[np.float32]  # each reading's in turn; NaN where null
    log: Log | None = None


class BatchBuilder:
    def __init__(self) -> None:
        self._shapes: list[bytes] = []
        self._offsets: list[int] = []
        self._times_ms: list[int] = []
        self._arrivals_ms: list[int] = []
        self._values: list[float | None] = []
        self._devices: list[str] = []
        self._events: list[tuple[int, int, bool, int, int]] = []

    def __len__(self) -> int:
        return len(self._shapes)

    @property
    def events(self) -> int:
        return len(self._events)

    def add(self, item: Reading | LogEvent, offset: int, arrival_ms: int) -> None:
        reading: Any = item
        if "EventId" in item:
            self._add_event(reading, offset)
            return
        if len(reading) == 3 and (queues := reading.get("queues")) is not None:
            self._shapes.append(to_json((reading["intersection"], *queues)))
            self._values += queues.values()
        else:
            self._add_fields(reading)
        self._offsets.append(offset)
        self._times_ms.append((reading["time"] - EPOCH) // MILLISECOND)
        self._arrivals_ms.append(arrival_ms)

    def batch(self) -> Batch:
        times_ms = np.array(self._times_ms, np.int64)
        with np.errstate(over="ignore"):  # a sentinel may lie beyond single precision
            values = np.array(self._values, np.float32)
        ahead = times_ms > np.array(self._arrivals_ms, np.int64) + 1000 * MAX_AHEAD_S
        log = None
        if self._events:
            *table, parameters, codes = np.array(self._events, np.int64).T
            log = Log.of(self._devices, np.array([*table, words(parameters, codes)]))
        return Batch(self._shapes, np.array(self._offsets, np.int64), times_ms, ahead, values, log)

    def _add_event(self, event: LogEvent, offset: int) -> None:
        time = event["TimeStamp"]
        time_ms = (time.replace(tzinfo=time.tzinfo or UTC) - EPOCH) // MILLISECOND
        self._devices.append(str(event["DeviceId"]))
        self._events.append(
            (offset, time_ms, not time.tzinfo, event["Parameter"], event["EventId"])
        )

    def _add_fields(self, reading: Any) -> None:
        fields = {
            name: reading[name] for name in (*FIELDS, UNCLEARED) if reading.get(name) is not None
        }
        if (plan := reading.get(PLAN)) not in (None, ""):
            fields[PLAN] = {str(plan): 1}
        names = {name: [*values] for name, values in fields.items()}
        self._shapes.append(to_json((reading["intersection"], names)))
        self._values += (value for values in fields.values() for value in values.values())
