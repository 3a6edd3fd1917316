"""Readings as arrays, inside the service."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..binning.rows import Integers, Rows, run_bounds
from ..ticks import Approach
from .batches import join, split

Mask = NDArray[np.bool_]

READING = np.dtype(
    [
        ("time_ms", "<i8"),
        ("offset", "<i8"),
        ("partition", "<i4"),
        ("intersection", "<i4"),
        ("size", "<i2"),
        ("counted", "?"),  # as rejected already, though its sound approaches are kept
    ]
)
NO_ROOM = -1  # in place of an intersection and its columns, once the site is full


def join_records(parts: Sequence[NDArray[np.void]]) -> NDArray[np.void]:
    """`np.concatenate` would copy them field by field, which is several times slower."""
    return np.frombuffer(b"".join([part.tobytes() for part in parts]), parts[0].dtype)


def distinct(numbers: NDArray[np.integer]) -> NDArray[np.integer]:
    """`np.unique` would hash them, which is several times slower than sorting."""
    numbers = np.sort(numbers)
    return numbers[run_bounds(numbers)[:-1]]


@dataclass(frozen=True)
class Block:
    readings: NDArray[np.void]  # (reading,) of READING
    columns: NDArray[np.int32]  # (value,), into the directory's approaches
    values: NDArray[np.float32]  # (value,); each reading's in turn

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        return cls(
            join_records([block.readings for block in blocks]),
            np.concatenate([block.columns for block in blocks]),
            np.concatenate([block.values for block in blocks]),
        )

    @classmethod
    def unpack(cls, packed: bytes = b"") -> "Block":
        readings, columns, values = split(packed) or [b""] * 3
        return cls(
            np.frombuffer(readings, READING),
            np.frombuffer(columns, "<i4"),
            np.frombuffer(values, "<f4"),
        )

    def pack(self) -> bytes:
        columns, values = self.columns.astype("<i4"), self.values.astype("<f4")
        return join([self.readings.tobytes(), columns.tobytes(), values.tobytes()])

    def __len__(self) -> int:
        return len(self.readings)

    @property
    def times_ms(self) -> Integers:
        return self.readings["time_ms"]

    @property
    def uncounted(self) -> int:
        return len(self) - int(np.count_nonzero(self.readings["counted"]))

    @cached_property
    def bounds(self) -> Integers:
        return np.concatenate(([0], np.cumsum(self.readings["size"], dtype=np.int64)))

    @cached_property
    def owners(self) -> Integers:
        """The reading that each value belongs to."""
        return np.repeat(np.arange(len(self)), self.readings["size"])

    def between(self, start: int, stop: int) -> "Block":
        cells = slice(self.bounds[start], self.bounds[stop])
        return Block(self.readings[start:stop], self.columns[cells], self.values[cells])

    def where(self, keep: Mask) -> "Block":
        if keep.all():
            return self
        cells = keep[self.owners]
        return Block(self.readings.compress(keep), self.columns[cells], self.values[cells])

    def rows(self, approaches: tuple[Approach, ...]) -> Rows:
        filled = self.where(self.readings["size"] > 0)
        rows = Rows(filled.times_ms, filled.bounds, filled.columns, filled.values, approaches)
        return rows.in_time_order()

    def duplicates(self) -> int:
        """How many uncounted readings name only approaches that earlier ones gave for that time."""
        moments = np.searchsorted(distinct(self.times_ms), self.times_ms)
        stamps = moments << 32 | self.readings["intersection"]
        if len(distinct(stamps)) == len(self):
            return 0
        new = np.zeros(len(self), np.bool_)
        new[np.unique(stamps, return_index=True)[1]] = True
        firsts = np.unique(moments[self.owners] << 32 | self.columns, return_index=True)[1]
        new[self.owners[firsts]] = True
        return int(np.count_nonzero(~new & ~self.readings["counted"]))
