"""From the names in a batch to the numbers in a block, and back."""

import sqlite3
from collections.abc import Sequence

import numpy as np
from pydantic_core import from_json, to_json

from ..limits import MAX_SITE_APPROACHES
from ..ticks import Approach
from .batches import Batch
from .blocks import NO_ROOM, READING, Block
from .letters import Letter

MAX_SHAPES = 1_000_000  # remembered at once: ten for each of 100,000 intersections
# A known shape is its intersection n as the number _HEAD − n, then its columns. So the shapes of
# a batch are joined in one call, and the numbers below NO_ROOM show where each reading starts.
_HEAD = 2 * NO_ROOM - 1


class Directory:
    """Numbers the intersections and approaches, for good. Writes nothing until `save`."""

    def __init__(self, db: sqlite3.Connection) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_names (intersection TEXT, approach TEXT)")
        self._db = db
        self._intersections: dict[str, int] = {}
        self._columns: dict[Approach, int] = {}
        self._approaches: tuple[Approach, ...] = ()
        self._shapes: dict[bytes, bytes] = {}
        self._unsaved: list[tuple[str, str | None]] = []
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

    def save(self) -> None:
        self._db.executemany("INSERT INTO kafka_names VALUES (?, ?)", self._unsaved)
        self._unsaved = []

    def block(self, batch: Batch) -> Block:
        known = self._shapes.get
        shapes = [known(shape) or self._learn(shape) for shape in batch.shapes]
        numbers = np.frombuffer(b"".join(shapes), "<i4")
        heads = np.flatnonzero(numbers < NO_ROOM)
        spans = batch.header.spans
        readings = np.zeros(len(shapes), READING)
        readings["time_ms"], readings["offset"] = batch.times_ms, batch.offsets
        readings["partition"] = np.repeat([s.partition for s in spans], [s.readings for s in spans])
        readings["intersection"] = _HEAD - numbers[heads]
        readings["size"] = np.diff(heads, append=len(numbers)) - 1
        return Block(readings, np.delete(numbers, heads), batch.values)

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

    def _learn(self, shape: bytes) -> bytes:
        intersection, *names = from_json(shape)
        approaches = [Approach(intersection, name) for name in names]
        if (
            len(self._columns) + sum(a not in self._columns for a in approaches)
            > MAX_SITE_APPROACHES
            or len(self._intersections) + (intersection not in self._intersections)
            > MAX_SITE_APPROACHES
        ):
            return _numbers(NO_ROOM, [NO_ROOM] * len(names))
        if intersection not in self._intersections:
            self._intersections[intersection] = len(self._intersections)
            self._unsaved.append((intersection, None))
        for approach in approaches:
            if approach not in self._columns:
                self._columns[approach] = len(self._columns)
                self._unsaved.append(approach)
        if len(self._shapes) >= MAX_SHAPES:
            self._shapes.clear()
        columns = [self._columns[approach] for approach in approaches]
        self._shapes[shape] = _numbers(self._intersections[intersection], columns)
        return self._shapes[shape]


def _numbers(intersection: int, columns: list[int]) -> bytes:
    return np.array([_HEAD - intersection, *columns], "<i4").tobytes()
