"""Readings as arrays, inside the service."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from ..limits import MAX_SITE_APPROACHES
from ..rows import Integers, Rows
from ..ticks import Approach
from .batches import Batch, join, split
from .letters import Letter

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
MAX_SHAPES = 1_000_000  # remembered at once: ten for each of 100,000 intersections


@dataclass(frozen=True)
class Block:
    readings: NDArray[np.void]  # (reading,) of READING
    columns: NDArray[np.int32]  # (value,), into the directory's approaches
    values: NDArray[np.float32]  # (value,); each reading's in turn

    @classmethod
    def join(cls, blocks: Sequence["Block"]) -> "Block":
        return cls(*(np.concatenate([getattr(b, f.name) for b in blocks]) for f in fields(cls)))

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
        moments = np.unique(self.times_ms, return_inverse=True)[1]
        new = np.zeros(len(self), np.bool_)
        new[np.unique(moments << 32 | self.readings["intersection"], return_index=True)[1]] = True
        if not new.all():
            firsts = np.unique(moments[self.owners] << 32 | self.columns, return_index=True)[1]
            new[self.owners[firsts]] = True
        return int(np.count_nonzero(~new & ~self.readings["counted"]))


class Directory:
    """Numbers the intersections and approaches, for good."""

    def __init__(self, db: sqlite3.Connection) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_names (intersection TEXT, approach TEXT)")
        self._db = db
        self._intersections: dict[str, int] = {}
        self._columns: dict[Approach, int] = {}
        self._approaches: tuple[Approach, ...] = ()
        self._shapes: dict[bytes, tuple[int, bytes]] = {}
        for intersection, name in db.execute("SELECT * FROM kafka_names ORDER BY rowid"):
            if name is None:
                self._intersections[intersection] = len(self._intersections)
            else:
                self._columns[Approach(intersection, name)] = len(self._columns)

    @property
    def approaches(self) -> tuple[Approach, ...]:
        if len(self._approaches) != len(self._columns):
            self._approaches = tuple(self._columns)
        return self._approaches

    @property
    def intersections(self) -> int:
        return len(self._intersections)

    def block(self, batch: Batch) -> Block:
        known = self._shapes.get
        shapes = [known(shape) or self._learn(shape) for shape in batch.shapes]
        intersections, columns = zip(*shapes, strict=True) if shapes else ((), ())
        spans = batch.header.spans
        readings = np.zeros(len(shapes), READING)
        readings["time_ms"], readings["offset"] = batch.times_ms, batch.offsets
        readings["partition"] = np.repeat([s.partition for s in spans], [s.readings for s in spans])
        readings["intersection"] = intersections
        readings["size"] = np.fromiter(map(len, columns), np.int64, len(shapes)) // 4
        return Block(readings, np.frombuffer(b"".join(columns), "<i4"), batch.values)

    def letters(self, block: Block, reasons: Sequence[str]) -> list[Letter]:
        """The readings as JSON again, since only the worker saw their bytes."""
        names, approaches, letters = list(self._intersections), self.approaches, []
        for index, reason in enumerate(reasons):
            one = block.between(index, index + 1)
            time_ms, offset, partition, intersection, _, _ = one.readings[0].item()
            if intersection == NO_ROOM:
                letters.append(Letter(partition, offset, reason, None, None))
                continue
            values = [float(str(value)) for value in one.values]  # 42.3, not 42.29999923706055
            reading = {
                "time": f"{np.datetime64(time_ms, 'ms')}Z",
                "intersection": names[intersection],
                "queues": {approaches[c].name: v for c, v in zip(one.columns, values, strict=True)},
            }
            text = to_json(reading, inf_nan_mode="null")
            letters.append(Letter(partition, offset, reason, names[intersection].encode(), text))
        return letters

    def _learn(self, shape: bytes) -> tuple[int, bytes]:
        intersection, *names = from_json(shape)
        approaches = [Approach(intersection, name) for name in names]
        if (
            len(self._columns) + sum(a not in self._columns for a in approaches)
            > MAX_SITE_APPROACHES
            or len(self._intersections) + (intersection not in self._intersections)
            > MAX_SITE_APPROACHES
        ):
            return NO_ROOM, np.full(len(names), NO_ROOM, "<i4").tobytes()
        if intersection not in self._intersections:
            self._intersections[intersection] = len(self._intersections)
            self._db.execute("INSERT INTO kafka_names VALUES (?, NULL)", (intersection,))
        for approach in approaches:
            if approach not in self._columns:
                self._columns[approach] = len(self._columns)
                self._db.execute("INSERT INTO kafka_names VALUES (?, ?)", approach)
        if len(self._shapes) >= MAX_SHAPES:
            self._shapes.clear()
        columns = np.array([self._columns[approach] for approach in approaches], "<i4")
        self._shapes[shape] = self._intersections[intersection], columns.tobytes()
        return self._shapes[shape]
