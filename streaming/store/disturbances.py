"""When and where incidents bent the queues, and history without that."""

from collections.abc import Iterable, Sequence

import numpy as np

from ...models.arrays import Ints, Mask
from ...models.incidents.findings import Disturbance
from ...models.rows import Rows
from .database import Store
from .history import History

FELT = 0.05  # of an area's approaches: with so many disturbed, detours bend the others too
LEAST_LEFT = 0.5  # of the rows: an area that is nearly always disturbed must still learn


def save_disturbances(store: Store, disturbances: Iterable[Disturbance]) -> None:
    """A later word on an incident replaces an earlier one."""
    store.sql.executemany(
        "INSERT OR REPLACE INTO disturbances VALUES (?, ?, ?, ?)",
        ((d.start, d.head, d.end, d.approaches.astype("<i4").tobytes()) for d in disturbances),
    )


def trim_disturbances(store: Store) -> None:
    """Drop those that are older than all history."""
    store.sql.execute("DELETE FROM disturbances WHERE end < (SELECT min(start) FROM history)")


class CalmHistory(History):
    """History in which an approach was not measured while an incident disturbed it."""

    def __init__(self, store: Store, tick_s: int) -> None:
        super().__init__(store, tick_s)
        query = """SELECT * FROM disturbances
                   WHERE end > (SELECT min(start) FROM history WHERE span_s = ?)"""
        self._disturbances = [
            Disturbance(start, head, end, np.frombuffer(approaches, "<i4"))
            for start, head, end, approaches in store.sql.execute(query, (self.span_s,))
        ]
        spans = [(d.start - self.span_s + 1, d.end) for d in self._disturbances]
        self._spans = np.reshape(spans, (-1, 2))  # of the starts of the rows that each touches
        self._width = 1 + max((int(d.approaches.max()) for d in self._disturbances), default=0)

    def read(self, starts: Sequence[int] | Ints, columns: Ints, span_s: int | None = None) -> Rows:
        rows = super().read(starts, columns, span_s)
        for during, places in self._overlaps(rows.start, columns):
            rows.moments[during, :, places] = np.nan
        return rows

    def calm(self, starts: Ints, columns: Ints) -> Mask:
        """Which rows show an area as it ordinarily is.

        A large network always has an incident somewhere, but is not the worse for it as a whole.
        """
        disturbed = np.zeros(len(starts))
        for during, places in self._overlaps(starts, columns):
            disturbed[during] += len(places)
        calm = disturbed < FELT * len(columns)
        return calm if calm.sum() >= LEAST_LEFT * len(calm) else np.ones_like(calm)

    def _overlaps(self, starts: Ints, columns: Ints) -> Iterable[tuple[slice, Ints]]:
        """Of each incident, its rows and its places among the columns."""
        place = np.full(max(self._width, columns.max() + 1), -1)
        place[columns] = np.arange(len(columns))
        first, stop = starts.searchsorted(self._spans.T)
        for number in np.flatnonzero(first < stop):
            places = place[self._disturbances[number].approaches]
            yield slice(first[number], stop[number]), places[places >= 0]
