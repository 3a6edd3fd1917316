"""The readings of open ticks. They wait in SQLite, so a backlog of any size needs no memory."""

import heapq
import math
import sqlite3
from contextlib import closing
from typing import NamedTuple

from .blocks import Block

TAKE_BYTES = 16_000_000  # 370,000 readings at once, unless one tick has more

_KEPT = "first_ms >= :before AND last_ms < :from"


class _Fresh(NamedTuple):
    first_ms: int
    last_ms: int
    packed: bytes


class Waiting:
    """Writes nothing until `save`, since the first write locks operators out until the commit."""

    def __init__(self, db: sqlite3.Connection) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_waiting (first_ms, last_ms, readings BLOB)")
        db.execute("CREATE INDEX IF NOT EXISTS kafka_waiting_first ON kafka_waiting (first_ms)")
        self._db = db
        self._fresh: list[_Fresh] = []
        self._taken = {"before": -math.inf, "from": math.inf}  # which of the stored blocks

    @property
    def full(self) -> bool:
        """Whether to `save` now, for the sake of memory."""
        return sum(len(fresh.packed) for fresh in self._fresh) > TAKE_BYTES

    def save(self) -> None:
        self._db.execute("DELETE FROM kafka_waiting WHERE first_ms < :before", self._taken)
        if self._taken["from"] < math.inf:  # rare, and has no index
            self._db.execute("DELETE FROM kafka_waiting WHERE last_ms >= :from", self._taken)
        self._db.executemany("INSERT INTO kafka_waiting VALUES (?, ?, ?)", self._fresh)
        self._fresh, self._taken = [], {"before": -math.inf, "from": math.inf}

    def put(self, block: Block) -> None:
        if len(block):
            times_ms = block.times_ms
            self._fresh.append(_Fresh(int(times_ms.min()), int(times_ms.max()), block.pack()))

    def affordable_ms(self, end_ms: int) -> int:
        """How far towards `end_ms` one `take_before` should go."""
        query = f"SELECT first_ms, length(readings) FROM kafka_waiting WHERE {_KEPT} ORDER BY 1"
        fresh, total = sorted((f.first_ms, len(f.packed)) for f in self._fresh), 0
        with closing(self._db.execute(query, self._taken)) as stored:
            for first_ms, size in heapq.merge(stored, fresh):
                if first_ms >= end_ms or (total := total + size) > TAKE_BYTES:
                    return min(int(first_ms) + 1, end_ms)
        return end_ms

    def take_before(self, end_ms: int) -> list[Block]:
        """Remove every block that has a reading before `end_ms`, in order of arrival."""
        taken = self._stored("first_ms < :time", end_ms)
        taken += [fresh.packed for fresh in self._fresh if fresh.first_ms < end_ms]
        self._fresh = [fresh for fresh in self._fresh if fresh.first_ms >= end_ms]
        self._taken["before"] = max(self._taken["before"], end_ms)
        return list(map(Block.unpack, taken))

    def take_from(self, start_ms: int) -> list[Block]:
        """Remove every block that has a reading at `start_ms` or later."""
        taken = self._stored("last_ms >= :time", start_ms)
        taken += [fresh.packed for fresh in self._fresh if fresh.last_ms >= start_ms]
        self._fresh = [fresh for fresh in self._fresh if fresh.last_ms < start_ms]
        self._taken["from"] = min(self._taken["from"], start_ms)
        return list(map(Block.unpack, taken))

    def _stored(self, condition: str, time_ms: int) -> list[bytes]:
        query = f"SELECT rowid, readings FROM kafka_waiting WHERE {_KEPT} AND {condition}"
        rows = self._db.execute(query, {**self._taken, "time": time_ms})
        return [packed for _, packed in sorted(rows)]
