"""The work that each reading costs: validate it, and put it into a batch's arrays."""

import codecs
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from pydantic_core import to_json

from ..binning.stamped import EPOCH, MILLISECOND
from ..errors import InputError
from ..limits import MAX_AHEAD_S, MAX_REJECTIONS
from ..schemas import parse_reading
from .batches import LOG_APPEND_TIME, Batch, Header, Span
from .letters import Letter

# Of readings in one batch. Packed they are smaller, so a batch is well within Kafka's 1 MiB.
FULL_BYTES = 500_000


class Record(Protocol):
    offset: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None


class Packer:
    """Fills one batch."""

    def __init__(self, *, topic_id: str, partitions: int) -> None:
        self.letters: list[Letter] = []
        self.full = False
        self._header = Header(topic_id=topic_id, partitions=partitions, spans=[], rejections=[])
        self._room = FULL_BYTES
        self._shapes: list[bytes] = []
        self._offsets: list[int] = []
        self._times_ms: list[int] = []
        self._arrivals_ms: list[int] = []
        self._values: list[float | None] = []

    def add(self, span: Span, records: Sequence[Record], *, now: float) -> int:
        """Take a span's records until the batch is full, and return how many were taken."""
        shapes, offsets, values = self._shapes, self._offsets, self._values
        times_ms, room = self._times_ms, self._room
        readings, letters = len(offsets), len(self.letters)
        # A sender's own time stamp would come from the very clock that is in doubt.
        stamped = bool(records) and records[0].timestamp_type == LOG_APPEND_TIME
        arrivals_ms, now_ms = self._arrivals_ms, int(1000 * now)
        for record in records:
            if room <= 0:
                span = span._replace(end=record.offset, caught_up=False)
                break
            raw = record.value
            try:
                if not raw:
                    raise InputError("the record has no value; send one reading as JSON")
                reading = parse_reading(raw.removeprefix(codecs.BOM_UTF8))
            except InputError as error:
                self.letters.append(
                    Letter(span.partition, record.offset, str(error), record.key, raw)
                )
                room -= 20
                continue
            room -= len(raw)
            queues = reading["queues"]
            shapes.append(to_json((reading["intersection"], *queues)))
            values += queues.values()
            offsets.append(record.offset)
            times_ms.append((reading["time"] - EPOCH) // MILLISECOND)
            arrivals_ms.append(record.timestamp if stamped else now_ms)
        self._room, self.full = room, room <= 0
        unreadable = [letter.offset for letter in self.letters[letters:]]
        span = span._replace(readings=len(offsets) - readings, unreadable=unreadable)
        self._header.spans.append(span)
        return span.readings + len(unreadable)

    def __bool__(self) -> bool:
        return bool(self._header.spans)

    def batch(self) -> Batch:
        self._header.rejections = [
            (letter.partition, letter.offset, letter.rejection())
            for letter in self.letters[:MAX_REJECTIONS]
        ]
        times_ms = np.array(self._times_ms, np.int64)
        with np.errstate(over="ignore"):  # a sentinel may lie beyond single precision
            values = np.array(self._values, np.float32)
        ahead = times_ms > np.array(self._arrivals_ms, np.int64) + 1000 * MAX_AHEAD_S
        offsets = np.array(self._offsets, np.int64)
        return Batch(self._header, self._shapes, offsets, times_ms, ahead, values)
