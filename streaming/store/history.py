"""What each approach did, a row a minute (or a tick); its windows; and its disturbances."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import groupby, islice

import numpy as np

from ...models.arrays import Floats, Ints, Mask, widen
from ...models.features.moments import MOMENTS, SQUARE, VALUE, Rows
from ...models.features.windows import Span, Windows, longest_s, windows_of
from ...models.incidents.incident import Disturbance
from ...models.measures import history_span_s
from ...models.renumbering import GONE, Renumbering
from ..site import DAY_S
from .database import Store

FINE_DAYS = 35  # of data keep their full detail: five of each weekday to learn from
COARSE_S = 900
BATCH_BYTES = 2**18  # of rows are decoded at once, so that they stay in the cache
_NO_ROW = np.full(MOMENTS, np.nan, "<f2").tobytes()


class History:
    """Days are counted from the epoch, in UTC."""

    def __init__(self, store: Store, tick_s: int | None) -> None:
        self._store, self._sql = store, store.sql
        self.span_s = history_span_s(tick_s or 1)  # before the first reading, there is no tick
        self.coarse_s = self.span_s * max(1, COARSE_S // self.span_s)
        self._held: tuple[Ints, Ints, Floats] | None = None

    @staticmethod
    def of(store: Store) -> "History":
        """By the tick that is stored."""
        return History(store, store.site().tick_s)

    def add(self, rows: Rows, *, whole: Mask | None = None) -> None:
        """Where a row is there already, what was measured now replaces what was measured then.

        In the cells (row, approach) that are `whole`, so does what is missing now.
        """
        if not len(rows):
            return
        blobs = dict(zip(rows.start.tolist(), _encode(rows.moments), strict=True))
        for start, old in self._between(rows.span_s, rows.start[0], rows.end[-1]):
            if (new := blobs.get(start)) is not None:
                width = max(new.shape[1], old.shape[1])
                new, old = widen(new, width, np.nan), widen(old, width, np.nan)
                kept = np.isnan(new)
                if whole is not None:
                    kept &= ~widen(whole[rows.start.searchsorted(start)], width, False)
                blobs[start] = np.where(kept, old, new)
        if whole is not None:
            blobs = {start: blob for start, blob in blobs.items() if not np.isnan(blob).all()}
        self._sql.executemany(
            "INSERT OR REPLACE INTO history VALUES (?, ?, ?)",
            ((rows.span_s, start, _packed(blob)) for start, blob in blobs.items()),
        )

    def spans_s(self) -> list[int]:
        """The lengths of the stored rows, the oldest rows' first."""
        return [
            span_s for span_s in sorted({self.span_s, self.coarse_s})[::-1] if self.days(span_s)
        ]

    def starts(self, span_s: int | None = None) -> Ints:
        query = "SELECT start FROM history WHERE span_s = ? ORDER BY start"
        rows = self._sql.execute(query, (span_s or self.span_s,))
        return np.array([start for (start,) in rows], np.int64)

    def latest_starts(self, count: int) -> Ints:
        query = "SELECT start FROM history WHERE span_s = ? ORDER BY start DESC LIMIT ?"
        rows = self._sql.execute(query, (self.span_s, count)).fetchall()
        return np.array(rows, np.int64).ravel()[::-1]

    def has(self, starts: Ints) -> bool:
        query = "SELECT 1 FROM history WHERE span_s = ? AND start = ?"
        return all(self._sql.execute(query, (self.span_s, s)).fetchone() for s in starts.tolist())

    def until(self) -> int:
        """The end of the latest row; 0 if there is none."""
        query = "SELECT max(start) + ?1 FROM history WHERE span_s = ?1"
        return int(self._sql.execute(query, (self.span_s,)).fetchone()[0] or 0)

    def goes_on_after(self, time: int) -> bool:
        """Whether a row begins then or later, as when `learn` has followed a replay."""
        return self.until() - self.span_s >= time

    def period(self) -> tuple[int, int] | None:
        """From the start of the first row to the end of the last."""
        query, ends = "SELECT {}(start) FROM history WHERE span_s = ?", []
        for span_s in {self.span_s, self.coarse_s}:
            first, last = (
                self._sql.execute(query.format(which), (span_s,)).fetchone()[0]
                for which in ("min", "max")
            )
            ends += [] if first is None else [first, last + span_s]
        return (min(ends), max(ends)) if ends else None

    def overlapping(self, start: int, end: int) -> Iterator[tuple[int, Ints]]:
        """Each length of row, with the starts of those rows that overlap the period."""
        query = "SELECT start FROM history WHERE span_s = ? AND start > ? AND start < ? ORDER BY 1"
        for span_s in sorted({self.span_s, self.coarse_s}):
            if rows := self._sql.execute(query, (span_s, start - span_s, end)).fetchall():
                yield span_s, np.array(rows, np.int64).ravel()

    def days(self, span_s: int | None = None) -> list[int]:
        return list(np.unique(self.starts(span_s) // DAY_S).tolist())

    def read(
        self,
        starts: Sequence[int] | Ints,
        columns: Ints,
        span_s: int | None = None,
        *,
        moments: int = MOMENTS,
    ) -> Rows:
        """The rows with these starts, and their first `moments`. What is not there is NaN."""
        starts, span_s = np.asarray(starts, np.int64), span_s or self.span_s
        decoded = np.empty((len(starts), moments, len(columns)), np.float32)
        for rows, coded in self._coded(starts, columns, span_s, moments):
            _decode(coded, decoded[rows])
        return Rows(starts, span_s, decoded)

    @contextmanager
    def holding(self, starts: Ints, columns: Ints) -> Iterator[None]:
        """Keep these cells in memory, still packed, for reads of a part of them.

        A row is stored whole, so reading a few of its columns costs nearly as much as reading all.
        """
        cells = np.empty((len(starts), MOMENTS, len(columns := np.unique(columns))), "<f2")
        for rows, coded in self._coded(starts, columns, self.span_s, MOMENTS):
            cells[rows] = coded
        self._held = starts, columns, cells
        try:
            yield
        finally:
            self._held = None

    def _coded(
        self, starts: Ints, columns: Ints, span_s: int, moments: int
    ) -> Iterator[tuple[slice, Floats]]:
        """In batches, each with its place among the starts."""
        if self._held and span_s == self.span_s:
            held_starts, held_columns, cells = self._held
            if np.isin(starts, held_starts).all() and np.isin(columns, held_columns).all():
                rows, places = held_starts.searchsorted(starts), held_columns.searchsorted(columns)
                size = BATCH_BYTES // cells.strides[0] + 1
                for at in range(0, len(rows), size):
                    yield (
                        slice(at, at + size),
                        cells[rows[at : at + size], :moments].take(places, 2),
                    )
                return
        blobs, at = (self._blob(span_s, start, moments) for start in starts.tolist()), 0
        width, every = columns.max(initial=0) + 1, np.array_equal(columns, np.arange(len(columns)))
        for size, alike in groupby(blobs, key=len):
            while batch := list(islice(alike, BATCH_BYTES // size + 1)):
                coded = np.frombuffer(b"".join(batch), "<f2").reshape(len(batch), moments, -1)
                coded = widen(coded, max(width, coded.shape[2]), np.nan)
                own = coded[..., : len(columns)] if every else coded.take(columns, 2)
                yield slice(at, at := at + len(batch)), own

    def _blob(self, span_s: int, start: int, moments: int) -> bytes:
        wanted = "moments" if moments == MOMENTS else "rowid"  # a query would load all of the row
        query = f"SELECT {wanted} FROM history WHERE span_s = ? AND start = ?"
        if not (found := self._sql.execute(query, (span_s, start)).fetchone()):
            return _NO_ROW[: len(_NO_ROW) // MOMENTS * moments]
        if moments == MOMENTS:
            return bytes(found[0])
        with self._sql.blobopen("history", "moments", found[0], readonly=True) as blob:
            return blob.read(len(blob) // MOMENTS * moments)

    def windows(self, rows: Rows) -> Windows:
        """Some of its rows, in the windows that they were cut into."""
        query = "SELECT start, end FROM windows WHERE end > ? AND end < ? ORDER BY end"
        period = int(rows.start[0]), int(rows.end[-1]) + longest_s(rows.span_s)
        return windows_of(rows, self._sql.execute(query, period).fetchall())

    def renumber(self, numbers: Renumbering) -> None:
        """Only the rows that reach a column which moves are written again."""
        query = "SELECT rowid FROM history WHERE length(moments) > ?"
        for (row,) in self._sql.execute(query, (numbers.unchanged * len(_NO_ROW),)).fetchall():
            found = self._sql.execute("SELECT moments FROM history WHERE rowid = ?", (row,))
            old = widen(_array(found.fetchone()[0]), len(numbers.target), np.nan)
            now = numbers.running(old)
            new = _packed(np.where(np.isnan(now[VALUE]), numbers.learned(old), now))
            self._sql.execute("UPDATE history SET moments = ? WHERE rowid = ?", (new, row))
        disturbances = self._sql.execute("DELETE FROM disturbances RETURNING *").fetchall()
        for start, head, end, approaches in disturbances:
            if (head := int(numbers.target[head])) != GONE:
                moved = numbers.among(np.frombuffer(approaches, "<i4"))[0]
                save_disturbances(self._store, [Disturbance(start, head, end, moved)])

    def _between(self, span_s: int, start: int, end: int) -> Iterator[tuple[int, Floats]]:
        query = "SELECT start, moments FROM history WHERE span_s = ? AND start >= ? AND start < ?"
        for time, blob in self._sql.execute(query, (span_s, int(start), int(end))):
            yield time, _array(blob)


def _array(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f2").reshape(MOMENTS, -1)


def _packed(coded: Floats) -> bytes:
    """Without the last columns that have no value, so that ids which have gone take no room."""
    return coded[:, : used(~np.isnan(coded[VALUE]))].tobytes()


def used(filled: Mask) -> int:
    """How many first columns hold all that are filled, and at least one."""
    return len(filled) if filled[-1] else int(np.flatnonzero(filled).max(initial=0)) + 1


def _encode(moments: Floats) -> Floats:
    """Roots fit half floats, to a thousandth. The variance stands for the mean square."""
    coded = moments.copy()
    coded[:, SQUARE] = np.maximum(moments[:, SQUARE] - moments[:, VALUE] ** 2, 0)
    return np.minimum(np.sqrt(coded, out=coded), np.finfo(np.float16).max, out=coded).astype("<f2")


def _decode(coded: Floats, moments: Floats) -> None:
    _squares().take(coded.view("<u2"), out=moments, mode="wrap")  # "raise" would make a copy
    if moments.shape[1] > SQUARE:
        moments[:, SQUARE] += moments[:, VALUE] ** 2


@cache
def _squares() -> Floats:
    """Of every half float. Looking one up is quicker than converting it."""
    with np.errstate(invalid="ignore"):
        return np.arange(2**16, dtype="<u2").view("<f2").astype(np.float32) ** 2


FELT = 0.05  # of an area's approaches: with so many disturbed, detours bend the others too
LEAST_LEFT = 0.5  # of the rows: an area that is nearly always disturbed must still learn


def save_disturbances(store: Store, disturbances: Iterable[Disturbance]) -> None:
    """A later word on an incident replaces an earlier one."""
    store.sql.executemany(
        "INSERT OR REPLACE INTO disturbances VALUES (?, ?, ?, ?)",
        ((d.start, d.head, d.end, d.approaches.astype("<i4").tobytes()) for d in disturbances),
    )


def save_windows(store: Store, windows: Sequence[Span]) -> None:
    """Where a period is cut again, as by a second `learn`, the later windows stand."""
    for start, end in windows:
        store.sql.execute("DELETE FROM windows WHERE end > ? AND end < ?", (start, end))
        store.sql.execute("INSERT OR REPLACE INTO windows VALUES (?, ?)", (end, start))


def trim_to_history(store: Store) -> None:
    """Drop what is kept beside history, where it is older than all of that."""
    store.sql.execute("DELETE FROM departed WHERE start < (SELECT min(start) FROM history)")
    for table in ("disturbances", "windows"):
        store.sql.execute(f"DELETE FROM {table} WHERE end < (SELECT min(start) FROM history)")


class CalmHistory(History):
    """History in which an approach was not measured while an incident disturbed it."""

    def __init__(self, store: Store, tick_s: int, successors: Mapping[int, int] = {}) -> None:
        """The `successors` of some columns have what those measured, as if they had been joined."""
        super().__init__(store, tick_s)
        self._former = {new: old for old, new in successors.items()}
        query = """SELECT * FROM disturbances
                   WHERE end > (SELECT min(start) FROM history WHERE span_s = ?)"""
        self._disturbances = [
            Disturbance(start, head, end, np.frombuffer(approaches, "<i4"))
            for start, head, end, approaches in store.sql.execute(query, (self.span_s,))
        ]
        spans = [(d.start - self.span_s + 1, d.end) for d in self._disturbances]
        self._spans = np.reshape(spans, (-1, 2))  # of the starts of the rows that each touches
        self._width = 1 + max((int(d.approaches.max()) for d in self._disturbances), default=0)

    def read(
        self,
        starts: Sequence[int] | Ints,
        columns: Ints,
        span_s: int | None = None,
        *,
        moments: int = MOMENTS,
    ) -> Rows:
        read = partial(super().read, starts, span_s=span_s, moments=moments)
        rows = read(columns)
        if self._former and len(heirs := np.flatnonzero(np.isin(columns, [*self._former]))):
            former = np.array([self._former[column] for column in columns[heirs].tolist()])
            own, old = rows.moments[..., heirs], read(former).moments
            rows.moments[..., heirs] = np.where(np.isnan(own[:, :1]), old, own)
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
