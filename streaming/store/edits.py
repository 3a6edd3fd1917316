"""The log of operators' edits, and the decisions that they add up to."""

import json
import time
from typing import Any, NamedTuple

from ..decisions import Decisions
from .database import Store


class Logged(NamedTuple):
    sequence: int
    time: int
    """Epoch seconds, by the wall clock."""
    by: str
    summary: str
    edit: dict[str, Any]


class Edits:
    def __init__(self, store: Store) -> None:
        self._store = store

    def decisions(self) -> Decisions:
        return self._store.load(Decisions) or Decisions()

    def decide(self, decisions: Decisions) -> None:
        self._store.save(decisions)

    def count(self) -> int:
        latest = self.log(limit=1)
        return latest[0].sequence if latest else 0

    def log(self, *, limit: int = -1) -> list[Logged]:
        """The latest first."""
        rows = self._store.sql.execute("SELECT * FROM edits ORDER BY 1 DESC LIMIT ?", (limit,))
        return [Logged._make((*row[:-1], json.loads(row[-1]))) for row in rows]

    def add(self, edit: str, *, by: str, summary: str) -> Logged:
        """`edit` is JSON."""
        row = int(time.time()), by, summary, edit
        self._store.sql.execute("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?)", row)
        return self.log(limit=1)[0]
