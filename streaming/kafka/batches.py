"""The packed record by which a worker hands validated readings to the service."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from ..binning.rows import Integers
from ..errors import InputError
from ..outcomes import Rejection

FORMAT = b"1"
BATCH_KEY = b"batch/" + FORMAT
LOG_APPEND_TIME = 1  # a record's `timestamp_type`, if the broker has stamped it


class Span(NamedTuple):
    """Offsets `start` to `end` (exclusive) of one partition, and what they held."""

    partition: int
    start: int
    end: int
    readings: int
    """How many of the batch's readings are this span's. They stand in the order of the spans."""
    unreadable: list[int]
    """The offsets of the records that are no readings."""
    caught_up: bool
    """Nothing else was waiting in the partition."""


class Header(BaseModel):
    topic_id: str
    partitions: int
    spans: list[Span]
    """At most one for each partition."""
    rejections: list[tuple[int, int, Rejection]]
    """The partition, offset and reason of the first unreadable records."""


@dataclass(frozen=True)
class Batch:
    """Names everything in full, so that any worker can write it and any service can read it."""

    header: Header
    shapes: list[bytes]
    """Of each reading: a JSON array of its intersection and then its approaches."""
    offsets: Integers  # (reading,)
    times_ms: Integers  # (reading,)
    ahead: NDArray[np.bool_]  # (reading,); dated too far after its arrival
    values: NDArray[np.float32]  # each reading's in turn; NaN where null

    def pack(self) -> bytes:
        parts = [
            self.header.model_dump_json().encode(),
            b"\n".join(self.shapes),
            np.diff(self.offsets, prepend=0).astype("<i8").tobytes(),  # steps compress well
            self.times_ms.astype("<i8").tobytes(),
            self.ahead.tobytes(),
            self.values.astype("<f4").tobytes(),
        ]
        return zlib.compress(join(parts), level=1)

    @classmethod
    def unpack(cls, packed: bytes) -> "Batch":
        """Raises InputError unless a worker wrote `packed`."""
        try:
            header, shapes, steps, times_ms, ahead, values = split(zlib.decompress(packed))
            return cls(
                Header.model_validate_json(header),
                shapes.splitlines(),
                np.cumsum(np.frombuffer(steps, "<i8")),
                np.frombuffer(times_ms, "<i8"),
                np.frombuffer(ahead, np.bool_),
                np.frombuffer(values, "<f4"),
            )
        except (zlib.error, ValueError) as error:
            raise InputError("it is no batch of readings") from error


def join(parts: list[bytes]) -> bytes:
    return b"".join(piece for part in parts for piece in (len(part).to_bytes(4, "little"), part))


def split(joined: bytes) -> list[bytes]:
    parts, end = [], 0
    while end < len(joined):
        start = end + 4
        end = start + int.from_bytes(joined[end:start], "little")
        parts.append(joined[start:end])
    return parts
