"""What live sources keep between two commits, and what they have yet to publish."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...models.arrays import Ints
from ..ticks import Column
from .database import Store

PART_EVENTS = 4_000_000  # a tenth of the most that SQLite takes in one value


class ReadingStore:
    """The binner's samples by slot, and the columns that they name."""

    def __init__(self, store: Store) -> None:
        self._sql = store.sql

    def columns(self) -> list[Column]:
        query = "SELECT intersection, name, measure FROM live_columns ORDER BY number"
        return [Column(*row) for row in self._sql.execute(query)]

    def add_columns(self, columns: Sequence[Column], first: int) -> None:
        rows = ((number, *column) for number, column in enumerate(columns, first))
        self._sql.executemany("INSERT INTO live_columns VALUES (?, ?, ?, ?)", rows)

    def add(self, slots: Iterable[tuple[int, bytearray]]) -> None:
        """A row's sequence number counts the bytes that have been stored, its own included."""
        rows, total = [], self._total_bytes()
        for slot, samples in slots:
            rows.append((total := total + len(samples), slot, samples))
        self._sql.executemany("INSERT INTO readings VALUES (?, ?, ?)", rows)

    def between(self, first_slot: int, last_slot: int) -> list[bytes]:
        query = "SELECT samples FROM readings WHERE slot BETWEEN ? AND ? ORDER BY slot"
        return [samples for (samples,) in self._sql.execute(query, (first_slot, last_slot))]

    def forget(self, *, before_slot: int, keep_bytes: int) -> Iterator[tuple[int, bytes]]:
        """Drops and yields the rows of early slots, in order, but for the latest to be stored."""
        query = "SELECT sequence FROM readings WHERE sequence < ? AND +slot < ? ORDER BY +slot"
        old = self._sql.execute(query, (self._total_bytes() - keep_bytes, before_slot)).fetchall()
        drop = "DELETE FROM readings WHERE sequence = ? RETURNING slot, samples"
        for sequence in old:
            yield from self._sql.execute(drop, sequence).fetchall()

    def sift(self, slots: range, keep: Callable[[bytes], bytes]) -> None:
        """Leave only part of each row in these slots."""
        query = "SELECT sequence, samples FROM readings WHERE slot >= ? AND slot < ?"
        for sequence, samples in self._sql.execute(query, (slots.start, slots.stop)).fetchall():
            if not (kept := keep(samples)):
                self._sql.execute("DELETE FROM readings WHERE sequence = ?", (sequence,))
            elif len(kept) < len(samples):
                change = "UPDATE readings SET samples = ? WHERE sequence = ?"
                self._sql.execute(change, (kept, sequence))

    def rewrite(self, columns: Sequence[Column], renumbered: Callable[[bytes], bytes]) -> None:
        self._sql.execute("DELETE FROM live_columns")
        self.add_columns(columns, 0)
        self._sql.create_function("renumbered", 1, renumbered)
        self._sql.execute("UPDATE readings SET samples = renumbered(samples)")

    def clear(self) -> None:
        self._sql.execute("DELETE FROM readings")

    def _total_bytes(self) -> int:
        return int(self._sql.execute("SELECT max(sequence) FROM readings").fetchone()[0] or 0)


class Journal:
    """Request bodies that have been acknowledged since the binner was last stored."""

    def __init__(self, store: Store) -> None:
        self._sql = store.sql

    def add(self, bodies: Iterable[tuple[float, bytes]]) -> None:
        self._sql.executemany("INSERT INTO journal VALUES (NULL, ?, ?)", bodies)

    def bodies(self) -> Iterator[tuple[float, bytes]]:
        """Each with its arrival."""
        yield from self._sql.execute("SELECT arrival, body FROM journal ORDER BY sequence")

    def clear(self) -> None:
        self._sql.execute("DELETE FROM journal")


class ControllerEvents:
    """The recent ones in numbered parts, and the estimator's state before them."""

    def __init__(self, store: Store) -> None:
        self._store, self._parts = store, 0

    def read(self) -> tuple[bytes | None, list[Ints]]:
        logs: list[Ints] = []
        while part := self._store.get(f"controller events {len(logs)}"):
            logs.append(np.frombuffer(part, "<i8").reshape(3, -1))
        self._parts = len(logs)
        return self._store.get("controller events settled"), logs

    def restart(self, settled: bytes) -> None:
        self._store.begin()
        self._store.sql.execute("DELETE FROM entries WHERE key GLOB 'controller events *'")
        self._store.put("controller events settled", settled)
        self._parts = 0

    def add(self, log: Ints) -> None:
        for first in range(0, log.shape[1], PART_EVENTS):
            part = log[:, first : first + PART_EVENTS].astype("<i8").tobytes()
            self._store.put(f"controller events {self._parts}", part)
            self._parts += 1


class DeadLetter(NamedTuple):
    """A rejected record on its way to Kafka."""

    partition: int
    offset: int
    reason: str
    key: bytes | None
    value: bytes | None


class Unpublished:
    """The dead letters that wait, and how far the events have been published."""

    def __init__(self, store: Store) -> None:
        self._store, self._sql = store, store.sql

    @property
    def last_event(self) -> int | None:
        """The sequence number of the last that has been published."""
        stored = self._store.get("kafka_published")
        return None if stored is None else int(stored)

    def note_published(self, *, event: int, letter: int = 0) -> None:
        self._store.put("kafka_published", b"%d" % event)
        self._sql.execute("DELETE FROM dead_letters WHERE sequence <= ?", (letter,))

    def add(self, letters: Iterable[DeadLetter]) -> None:
        self._sql.executemany("INSERT INTO dead_letters VALUES (NULL, ?, ?, ?, ?, ?)", letters)

    def letters(self, limit: int) -> dict[int, DeadLetter]:
        """The first, by sequence number."""
        rows = self._sql.execute("SELECT * FROM dead_letters ORDER BY 1 LIMIT ?", (limit,))
        return {sequence: DeadLetter(*letter) for sequence, *letter in rows}
