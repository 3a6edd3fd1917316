"""The readings of open ticks. They wait in SQLite, so a backlog of any size needs no memory."""

import sqlite3

from .blocks import Block

TAKE_BYTES = 16_000_000  # 270,000 readings at once, unless one tick has more


class Waiting:
    def __init__(self, db: sqlite3.Connection) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_waiting (first_ms, last_ms, readings BLOB)")
        db.execute("CREATE INDEX IF NOT EXISTS kafka_waiting_first ON kafka_waiting (first_ms)")
        self._db = db

    def put(self, block: Block) -> None:
        if len(block):
            row = (int(block.times_ms.min()), int(block.times_ms.max()), block.pack())
            self._db.execute("INSERT INTO kafka_waiting VALUES (?, ?, ?)", row)

    def affordable_ms(self, end_ms: int) -> int:
        """How far towards `end_ms` one `take_before` should go."""
        total = 0
        query = "SELECT first_ms, length(readings) FROM kafka_waiting WHERE first_ms < ? ORDER BY 1"
        for first_ms, size in self._db.execute(query, (end_ms,)).fetchall():
            if (total := total + size) > TAKE_BYTES:
                return int(first_ms) + 1
        return end_ms

    def take_before(self, end_ms: int) -> list[Block]:
        """Remove every block that has a reading before `end_ms`, in order of arrival."""
        return self._take("first_ms < ?", end_ms)

    def take_from(self, start_ms: int) -> list[Block]:
        return self._take("last_ms >= ?", start_ms)

    def _take(self, condition: str, time_ms: int) -> list[Block]:
        query = f"SELECT rowid, readings FROM kafka_waiting WHERE {condition}"
        rows = sorted(self._db.execute(query, (time_ms,)))
        self._db.execute(f"DELETE FROM kafka_waiting WHERE {condition}", (time_ms,))
        return [Block.unpack(packed) for _, packed in rows]
