"""The record by which a worker hands validated readings to the service, and how it is filled."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
import zstandard
from pydantic import BaseModel
from pydantic_core import from_json, to_json

from ...binning.batch import Batch, BatchBuilder, Log
from ...errors import InputError
from ...limits import MAX_READING_BYTES, MAX_RECORD_BYTES, MAX_REJECTIONS, QUOTED_CHARS, Rejection
from ...readings import parse_body, parse_reading
from ...store.readings import DeadLetter

BATCH_KEY = b"batch/3"
READABLE_KEYS = (b"batch/1", b"batch/2", BATCH_KEY)  # the earlier ones are packed with zlib
LOG_APPEND_TIME = 1  # a record's `timestamp_type`, if the broker has stamped it
FULL_BYTES = 1_000_000  # of readings, or one larger record. Packed, either fits Kafka's 1 MiB
MAX_KEY_BYTES = 1024  # of a dead letter: holds the longest id of an intersection


class KafkaRecord(Protocol):
    offset: int
    leader_epoch: int
    timestamp: int
    timestamp_type: int
    key: bytes | None
    value: bytes | None


class OffsetRange(NamedTuple):
    """Offsets `start` to `end` (exclusive) of one partition, and what they held."""

    partition: int
    start: int
    end: int
    readings: int = 0
    """How many of the batch's readings are this span's. They stand in the order of the spans."""
    unreadable: Sequence[int] = ()
    """The offset of each thing that was no reading."""
    caught_up: bool = False
    """Nothing else was waiting in the partition, not even behind an open transaction."""
    epoch: int = -1
    """Of the leader that took the records. A later one may use their offsets again."""
    arrived_ms: int = 0
    """When the last record came, if the broker has stamped it."""
    events: int = 0
    """How many of the batch's controller events are this span's."""


class Header(BaseModel):
    topic_id: str
    partitions: int
    spans: list[OffsetRange] = []
    """At most one for each partition."""
    rejections: list[tuple[int, int, Rejection]] = []
    """The partition, offset and reason of the first unreadable records."""


class Packer:
    """Fills one batch: all the work that each reading costs."""

    def __init__(self, *, topic_id: str, partitions: int) -> None:
        self.header = Header(topic_id=topic_id, partitions=partitions)
        self.letters: list[DeadLetter] = []
        self.full = False
        self._builder, self._room = BatchBuilder(), FULL_BYTES

    def add(self, span: OffsetRange, records: Sequence[KafkaRecord], *, now: float) -> int:
        """Take a span's records until the batch is full, and return how many were taken."""
        builder, room, taken = self._builder, self._room, 0
        before, now_ms, unreadable = len(builder), int(1000 * now), list[int]()
        events = builder.events
        # A sender's own time stamp would come from the very clock that is in doubt.
        stamped = bool(records) and records[0].timestamp_type == LOG_APPEND_TIME
        epoch = records[0].leader_epoch if records else span.epoch
        for record in records:
            raw = record.value or b""
            if (len(raw) > room < FULL_BYTES) or record.leader_epoch != epoch:
                span, self.full = span._replace(end=record.offset, caught_up=False), True
                break
            room, taken = room - len(raw) - 20, taken + 1
            arrival_ms = record.timestamp if stamped else now_ms
            try:
                item: Any = parse_reading(raw)
            except InputError as error:
                refused = self._add_many(record, str(error), arrival_ms)
                unreadable += [record.offset] * len(refused)
                letters = refused[:MAX_REJECTIONS]
                self.letters += (DeadLetter(span.partition, record.offset, *r) for r in letters)
                continue
            if "EventId" in item:
                builder.add_events((item,), record.offset)
            else:
                builder.add((item,), record.offset, arrival_ms)
        self._room = room
        arrived_ms = records[taken - 1].timestamp if stamped and taken else 0
        found = {
            "readings": len(builder) - before,
            "unreadable": unreadable,
            "events": builder.events - events,
        }
        self.header.spans.append(span._replace(**found, epoch=epoch, arrived_ms=arrived_ms))  # type: ignore[arg-type]
        return taken

    def pack(self) -> bytes:
        batch, letters = self._builder.batch(), self.letters[:MAX_REJECTIONS]
        self.header.rejections = [(one.partition, one.offset, rejection(one)) for one in letters]
        parts = [
            self.header.model_dump_json().encode(),
            b"\n".join(batch.shapes),
            np.diff(batch.offsets, prepend=0).astype("<i8").tobytes(),  # steps compress well
            batch.times_ms.astype("<i8").tobytes(),
            batch.ahead.tobytes(),
            batch.values.astype("<f4").tobytes(),
        ]
        if log := batch.log:
            parts += [to_json(log.devices), np.array(log[1:], "<i8").tobytes()]
        return zstandard.compress(b"".join(len(p).to_bytes(4, "little") + p for p in parts), 1)

    def _add_many(
        self, record: KafkaRecord, reason: str, arrival_ms: int
    ) -> list[tuple[str, bytes | None, bytes | None]]:
        """A record that is not one valid reading may be a body of many. Returns what is refused."""
        if not (raw := record.value):
            reason = "the record has no value; send readings as JSON"
        elif len(raw) > MAX_RECORD_BYTES:
            reason = f"a record may have {MAX_RECORD_BYTES} bytes, and this has {len(raw)}"
        else:
            with suppress(InputError):
                refused, taken = list[Rejection](), 0
                for readings, events, rejections in parse_body(raw):
                    self._builder.add(readings, record.offset, arrival_ms)
                    self._builder.add_events(events, record.offset)
                    refused += rejections
                    taken += len(readings) + len(events)
                if taken or len(refused) != 1:
                    return [
                        (f"{r.place}: {r.reason}", record.key, r.text.encode()) for r in refused
                    ]
        return [(reason, record.key, raw)]


def unpack(packed: bytes) -> tuple[Header, Batch]:
    """Raises InputError unless a worker wrote `packed`."""
    try:
        zstd = packed.startswith(zstandard.FRAME_HEADER)
        unpacker = (zstandard.ZstdDecompressor() if zstd else zlib).decompressobj()
        joined, parts, end = unpacker.decompress(packed), [], 0
        if not unpacker.eof:
            raise ValueError("it is cut short")
        while (start := end + 4) <= len(joined):
            end = start + int.from_bytes(joined[end:start], "little")
            parts.append(joined[start:end])
        header, shapes, steps, times_ms, ahead, values, *events = parts
        log = Log.of(from_json(events[0]), np.frombuffer(events[-1], "<i8")) if events else None
        return Header.model_validate_json(header), Batch(
            shapes.splitlines(),
            np.cumsum(np.frombuffer(steps, "<i8")),
            np.frombuffer(times_ms, "<i8"),
            np.frombuffer(ahead, np.bool_),
            np.frombuffer(values, "<f4"),
            log,
        )
    except (zlib.error, zstandard.ZstdError, ValueError) as error:
        raise InputError("it is no batch of readings") from error


def rejection(letter: DeadLetter) -> Rejection:
    text = (letter.value or b"")[:QUOTED_CHARS].decode(errors="replace")
    return Rejection(f"partition {letter.partition}, offset {letter.offset}", letter.reason, text)


def letter_record(letter: DeadLetter) -> dict[str, Any]:
    """The arguments of `Producer.send`. An oversized record is cut, so that it always fits."""
    headers = {"reason": letter.reason, "partition": letter.partition, "offset": letter.offset}
    return {
        "key": (letter.key or b"")[:MAX_KEY_BYTES],  # the client refuses a record of two nulls
        "value": letter.value and letter.value[:MAX_READING_BYTES],
        "headers": [(name, str(value).encode()) for name, value in headers.items()],
    }
