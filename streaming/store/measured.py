"""Writing history: every measure's values, merged so that no reading counts twice."""

import zlib
from collections.abc import Iterator

import numpy as np

from ...models.arrays import Floats, Ints, Mask
from ...models.features.history_cells import (
    CELL,
    MOST_READINGS,
    PARTS,
    Cells,
    Measured,
    Tally,
    merged,
    no_cells,
    raw,
)
from ...models.features.moments import VALUE, Downsampler, Rows
from ...models.measures import RULES
from ...models.renumbering import GONE, Renumbering
from ...models.timeline import EARLIEST, LATEST
from ..site import DAY_S
from ..ticks import Approach
from .codec import DamageError, decode, encode
from .database import Store
from .history import FINE_DAYS, History, used
from .lives import Lives

_ROWS = "FROM measured WHERE measure = ? AND span_s = ?"
_PUT = "INSERT OR REPLACE INTO measured VALUES (?, ?, ?, ?)"
GLANCE_ROWS = 200  # of every approach: enough to see who reports, and at what level


class MeasuredHistory:
    """One measure's values. For the site's own measure, it keeps the moments in step with them."""

    def __init__(self, store: Store, measure: str, tick_s: int) -> None:
        self._store, self._sql, self._measure, self._tick_s = store, store.sql, measure, tick_s
        self._history = History(store, tick_s)
        self._has_moments = measure == store.site().measure

    @classmethod
    def of(cls, store: Store, measure: str | None = None) -> "MeasuredHistory":
        """By the tick that is stored, and by default of the site's own measure."""
        site = store.site()
        return cls(store, measure or site.measure, site.tick_s or 0)

    def add(self, new: Measured, rows: Rows | None = None, *, redone: Mask | None = None) -> None:
        """`rows` are the moments of the same ticks.

        The cells that are `redone` for late readings lose any value that was held without a
        reading. They do not regain one that was left out as faulty.
        """
        if not len(new.start):
            return
        self._note_lives(new)
        stored = self.starts(new.span_s, int(new.start[0]), int(new.start[-1]) + 1)
        for at in np.flatnonzero(np.isin(new.start, stored)):
            old = self.read(new.start[at : at + 1], new.cells.shape[1], new.span_s).cells[0]
            cells, share = merged(old, new.cells[at], self._measure)
            if redone is not None:
                known = (cells["readings"] == old["readings"]) & (old["readings"] > 0)
                faulty = known & np.isnan(old["value"])
                cells[faulty], share[faulty] = old[faulty], 0
                sound = ~np.isnan(new.cells[at]["value"]) | (cells["readings"] == 0)
                redone[at] &= sound & (share == 1)
            raw(new.cells)[at] = raw(cells)
            if rows and (share < 1).any():
                self._blend(rows, int(new.start[at]), share)
        keep = np.asarray(new.cells["readings"].any(1))
        if rows:
            keep |= np.isin(new.start, rows.start)
            self._history.add(rows, whole=redone)
        self._sql.executemany(
            _PUT,
            (
                (self._measure, new.span_s, int(new.start[at]), encode_cells(new.cells[at]))
                for at in np.flatnonzero(keep)
            ),
        )

    def erase(self, times: Ints, approaches: list[Approach]) -> None:
        """Empty each approach's cell at its time. Moments stay until the cell is `redone`."""
        span_s, index = self._history.span_s, self._store.index(self._measure)
        known = np.array([approach in index for approach in approaches])
        starts, columns = (times - times % span_s)[known], index.columns(approaches)
        for start in np.unique(starts).tolist():
            if len(stored := self.starts(span_s, start, start + 1)):
                row = self.read(stored, len(index), span_s).cells[0]
                row[columns[starts == start]] = no_cells(1)
                self._sql.execute(_PUT, (self._measure, span_s, start, encode_cells(row)))

    def starts(self, span_s: int, first: int = EARLIEST, stop: int = LATEST) -> Ints:
        query = f"SELECT start {_ROWS} AND start >= ?3 AND start < ?4"
        if self._has_moments:
            query += " UNION SELECT start FROM history WHERE span_s = ?2"
            query += " AND start >= ?3 AND start < ?4"
        rows = self._sql.execute(f"{query} ORDER BY 1", (self._measure, span_s, first, stop))
        return np.array([start for (start,) in rows], np.int64)

    def read(self, starts: Ints, width: int, span_s: int) -> Measured:
        cells, query = no_cells(len(starts), width), f"SELECT cells {_ROWS} AND start = ?"
        for row, start in zip(cells, starts.tolist(), strict=True):
            if found := self._sql.execute(query, (self._measure, span_s, start)).fetchone():
                stored = _decode_cells(found[0])[:width]
                raw(row)[: len(stored)] = raw(stored)
            elif self._has_moments:
                self._from_moments(row, start, span_s)
        return Measured(self._measure, starts, span_s, cells)

    def between(self, start: int, end: int, width: int) -> Measured:
        """The rows that start in a period within one day.

        Late readings for a day that has been thinned are shown thinned too, as they will be.
        """
        fine_s, coarse_s = self._history.span_s, self._history.coarse_s
        midnight = start - start % DAY_S
        if fine_s == coarse_s or not len(self.starts(coarse_s, midnight, midnight + DAY_S)):
            return self.read(self.starts(fine_s, start, end), width, fine_s)
        start, end = (time + -time % coarse_s for time in (start, end))
        fine = self.starts(fine_s, start, end)
        starts = np.union1d(self.starts(coarse_s, start, end), fine - fine % coarse_s)
        coarse = self.read(starts, width, coarse_s)
        if len(fine):
            late = self._thinned(fine, width)
            at = starts.searchsorted(late.start)
            coarse.cells[at] = merged(coarse.cells[at], late.cells, self._measure)[0]
        return coarse

    def lives(self) -> Lives:
        """A folder of format 4 or before has not kept them, so there they are from a glance."""
        if encoded := self._store.get(f"lives of {self._measure}"):
            return decode(Lives, encoded)
        lives, width = Lives(), len(self._store.approaches(self._measure))
        for span_s in self.spans_s():
            starts = self.starts(span_s)
            for start in {*starts[:: len(starts) // GLANCE_ROWS + 1], starts[-1]}:
                row = self.read(np.array([start]), width, span_s)
                lives = lives.with_rows(row.start, row.cells["readings"] > 0)
        if period := len(lives.first) and self._history.period():  # the others were brief
            lives = lives.with_rows(np.array(period[:1]), ~lives.heard[None])
        return lives

    def spans_s(self) -> list[int]:
        """Those that have a row, the longest first."""
        spans_s = sorted({self._history.span_s, self._history.coarse_s}, reverse=True)
        return [span_s for span_s in spans_s if len(self.starts(span_s))]

    def renumber(self, numbers: Renumbering) -> None:
        """Call it while the stored approaches are the old ones. Those that go are departed."""
        lives, approaches = self.lives().widened(len(numbers.target)), self._approaches()
        gone, moved = np.flatnonzero(numbers.target == GONE), slice(numbers.unchanged, None)
        period = int(lives.first[moved].min()) - DAY_S, int(lives.last[moved].max()) + DAY_S
        for span_s in self.spans_s():
            for start in self.starts(span_s, *period).tolist():
                old = self.read(np.array([start]), len(approaches), span_s).cells[0]
                if not old["readings"][moved].any():
                    continue
                values = zip(gone.tolist(), old["value"][gone].tolist(), strict=True)
                self._sql.executemany(
                    "INSERT OR REPLACE INTO departed VALUES (?, ?, ?, ?, ?)",
                    ((start, self._measure, *approaches[a], v) for a, v in values if v >= 0),
                )
                new = merged(numbers.learned(old), numbers.running(old), self._measure)[0]
                self._sql.execute(_PUT, (self._measure, span_s, start, encode_cells(new)))
        self._store.put(f"lives of {self._measure}", encode(lives.renumbered(numbers)))
        if self._has_moments:
            self._history.renumber(numbers)

    def take(self, starts: Ints, span_s: int) -> tuple[Measured, Rows | None]:
        """A run of rows, with their moments if they have any. They are stored no longer."""
        width = len(self._approaches())
        rows = self._history.read(starts, np.arange(width), span_s) if self._has_moments else None
        measured = self.read(starts, width, span_s)
        self._delete(span_s, int(starts[0]), before=int(starts[-1]) + 1)
        return measured, rows

    def days(self) -> list[int]:
        starts = [self.starts(span_s) for span_s in (self._history.span_s, self._history.coarse_s)]
        return list(np.unique(np.concatenate(starts) // DAY_S).tolist())

    def trim(self, *, keep_days: int, width: int) -> None:
        """Thin all but the latest days of data, and drop what is beyond `keep_days` of them."""
        fine_s, coarse_s = self._history.span_s, self._history.coarse_s
        for starts in self._old_days() if coarse_s > fine_s else ():
            rows = self._history.read(starts, np.arange(width)) if self._has_moments else None
            self.add(self._thinned(starts, width), rows and Downsampler(coarse_s).add(rows))
            self._delete(fine_s, before=int(starts[-1]) + 1)
        if len(days := self.days()) > keep_days:
            for span_s in (fine_s, coarse_s):
                self._delete(span_s, before=days[-keep_days] * DAY_S)

    def _old_days(self) -> Iterator[Ints]:
        starts = self.starts(self._history.span_s)
        days = (
            starts - starts % self._history.coarse_s
        ) // DAY_S  # a thinned row may span midnight
        for day in np.unique(days)[:-FINE_DAYS]:
            yield starts[days == day]

    def _thinned(self, starts: Ints, width: int) -> Measured:
        cells = self.read(starts, width, self._history.span_s).cells
        fine = starts, cells["value"], cells["readings"]
        return Tally().add(*fine, measure=self._measure, span_s=self._history.coarse_s)

    def _blend(self, rows: Rows, start: int, share: Floats) -> None:
        """Leave in `rows` only their share of the row at `start`. NaN keeps what is stored."""
        for at in np.flatnonzero(rows.start == start):
            new = rows.moments[at]
            new[:, share == 0] = np.nan
            if len(joined := np.flatnonzero((share > 0) & (share < 1))):
                old = self._history.read([start], joined, rows.span_s).moments[0]
                both = old + share[joined] * (new[:, joined] - old)
                new[:, joined] = np.where(np.isnan(old), new[:, joined], both)

    def _from_moments(self, row: Cells, start: int, span_s: int) -> None:
        """Format 2 kept only moments, so each of its values stands for a whole row."""
        mean = self._history.read([start], np.arange(len(row)), span_s).moments[0, VALUE]
        ticks, seen = span_s // self._tick_s, ~np.isnan(mean)
        row["value"] = np.rint(mean * ticks) if RULES[self._measure].fold == "sum" else mean
        row["readings"], row["parts"] = seen * min(ticks, MOST_READINGS), seen * (2**PARTS - 1)

    def _approaches(self) -> list[Approach]:
        return self._store.approaches(self._measure)

    def _note_lives(self, new: Measured) -> None:
        was = self.lives()
        now = was.with_rows(new.start, new.cells["readings"] > 0)
        if not (np.array_equal(was.last, now.last) and np.array_equal(was.first, now.first)):
            self._store.put(f"lives of {self._measure}", encode(now))

    def _delete(self, span_s: int, first: int = EARLIEST, *, before: int) -> None:
        during, values = "span_s = ? AND start >= ? AND start < ?", (span_s, first, before)
        query = f"DELETE FROM measured WHERE measure = ? AND {during}"
        self._sql.execute(query, (self._measure, *values))
        if self._has_moments:
            self._sql.execute(f"DELETE FROM history WHERE {during}", values)


def departed(store: Store, start: int, end: int) -> list[tuple[str, int, str, str, float]]:
    """The measure, time, intersection, approach and value of ids that have no column any more."""
    query = "SELECT measure, start, intersection, name, value FROM departed"
    return store.sql.execute(
        f"{query} WHERE start >= ? AND start < ? ORDER BY 1", (start, end)
    ).fetchall()


def departed_ids(store: Store) -> set[Approach]:
    return {*map(Approach._make, store.sql.execute("SELECT intersection, name FROM departed"))}


def encode_cells(row: Cells) -> bytes:
    """The readings and parts are nearly all alike, so they are compressed. The values follow."""
    row = row[: used(row["readings"] > 0)]
    marks = row["readings"].tobytes() + row["parts"].tobytes()
    stream = zlib.compressobj(level=1, strategy=zlib.Z_RLE)
    return stream.compress(marks) + stream.flush() + row["value"].tobytes()


def _decode_cells(blob: bytes) -> Cells:
    stream = zlib.decompressobj()
    try:
        marks = np.frombuffer(stream.decompress(blob), np.uint8).reshape(2, -1)
        row = np.empty(marks.shape[1], CELL)
        row["readings"], row["parts"], row["value"] = (
            *marks,
            np.frombuffer(stream.unused_data, "<f4"),
        )
    except (zlib.error, ValueError) as error:
        raise DamageError("a row of its history cannot be read") from error
    return row


def trim_history(store: Store) -> None:
    site = store.site()
    for measure in store.measures():
        history = MeasuredHistory(store, measure, site.tick_s or 0)
        history.trim(keep_days=site.keep_days, width=store.width(measure))
