"""What each approach did, a row a minute (or a tick), thinned with age."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby, islice

import numpy as np

from ...models.arrays import Floats, Ints, widen
from ...models.rows import MOMENTS, SQUARE, VALUE, Pool, Rows, history_span_s
from .database import Store

DAY_S = 86400
FINE_DAYS = 35  # of data keep their full detail: five of each weekday to learn from
COARSE_S = 900
BATCH_BYTES = 2**18  # of rows are decoded at once, so that they stay in the cache


class History:
    """Days are counted from the epoch, in UTC."""

    def __init__(self, store: Store, tick_s: int) -> None:
        self._sql = store.sql
        self.span_s = history_span_s(tick_s)

    def add(self, rows: Rows) -> None:
        """Where a row is there already, what was measured now replaces what was measured then."""
        if not len(rows):
            return
        blobs = dict(zip(rows.start.tolist(), _encode(rows.moments), strict=True))
        for start, old in self._between(rows.span_s, rows.start[0], rows.end[-1]):
            if (new := blobs.get(start)) is not None:
                width = max(new.shape[1], old.shape[1])
                new, old = widen(new, width, np.nan), widen(old, width, np.nan)
                blobs[start] = np.where(np.isnan(new), old, new)
        self._sql.executemany(
            "INSERT OR REPLACE INTO history VALUES (?, ?, ?)",
            ((rows.span_s, start, blob.tobytes()) for start, blob in blobs.items()),
        )

    def spans_s(self) -> list[int]:
        """The lengths of the stored rows, the oldest rows' first."""
        return [
            span_s for span_s in sorted({self.span_s, self._coarse_s})[::-1] if self.days(span_s)
        ]

    def starts(self, span_s: int | None = None) -> Ints:
        query = "SELECT start FROM history WHERE span_s = ? ORDER BY start"
        rows = self._sql.execute(query, (span_s or self.span_s,))
        return np.array([start for (start,) in rows], np.int64)

    def until(self) -> int:
        """The end of the latest row; 0 if there is none."""
        query = "SELECT max(start) + ?1 FROM history WHERE span_s = ?1"
        return int(self._sql.execute(query, (self.span_s,)).fetchone()[0] or 0)

    def days(self, span_s: int | None = None) -> list[int]:
        return list(np.unique(self.starts(span_s) // DAY_S).tolist())

    def read(self, starts: Sequence[int] | Ints, columns: Ints, span_s: int | None = None) -> Rows:
        """The stored rows with these starts. An approach that was not there yet is NaN."""
        span_s = span_s or self.span_s
        moments = np.empty((len(starts), MOMENTS, len(columns)), np.float32)
        query, row = "SELECT moments FROM history WHERE span_s = ? AND start = ?", 0
        blobs = (self._sql.execute(query, (span_s, int(start))).fetchone()[0] for start in starts)
        for size, alike in groupby(blobs, key=len):
            while batch := list(islice(alike, BATCH_BYTES // size + 1)):
                coded = np.frombuffer(b"".join(batch), "<f2").reshape(len(batch), MOMENTS, -1)
                coded = widen(coded, max(columns.max() + 1, coded.shape[2]), np.nan)
                _decode(coded.take(columns, 2), moments[row : row + len(batch)])
                row += len(batch)
        return Rows(np.asarray(starts, np.int64), span_s, moments)

    def trim(self, *, keep_days: int, width: int) -> None:
        """Thin all but the latest days of data, and drop what is beyond `keep_days` of them."""
        if self._coarse_s > self.span_s:
            starts = self.starts()
            for day in self.days()[:-FINE_DAYS]:
                fine = self.read(starts[starts // DAY_S == day], np.arange(width))
                self.add(Pool(self._coarse_s).add(fine))
                self._delete(self.span_s, before=(day + 1) * DAY_S)
        days = sorted({*self.days(), *self.days(self._coarse_s)})
        if len(days) > keep_days:
            for span_s in (self.span_s, self._coarse_s):
                self._delete(span_s, before=days[-keep_days] * DAY_S)

    @property
    def _coarse_s(self) -> int:
        return self.span_s * max(1, COARSE_S // self.span_s)

    def _between(self, span_s: int, start: int, end: int) -> Iterator[tuple[int, Floats]]:
        query = "SELECT start, moments FROM history WHERE span_s = ? AND start >= ? AND start < ?"
        for time, blob in self._sql.execute(query, (span_s, int(start), int(end))):
            yield time, _array(blob)

    def _delete(self, span_s: int, *, before: int) -> None:
        self._sql.execute("DELETE FROM history WHERE span_s = ? AND start < ?", (span_s, before))


def _array(blob: bytes) -> Floats:
    return np.frombuffer(blob, "<f2").reshape(MOMENTS, -1)


def _encode(moments: Floats) -> Floats:
    """Roots fit half floats, to a thousandth. The variance stands for the mean square."""
    coded = moments.copy()
    coded[:, SQUARE] = np.maximum(moments[:, SQUARE] - moments[:, VALUE] ** 2, 0)
    return np.minimum(np.sqrt(coded, out=coded), np.finfo(np.float16).max, out=coded).astype("<f2")


def _decode(coded: Floats, moments: Floats) -> None:
    _squares().take(coded.view("<u2"), out=moments, mode="wrap")  # "raise" would make a copy
    moments[:, SQUARE] += moments[:, VALUE] ** 2


@cache
def _squares() -> Floats:
    """Of every half float. Looking one up is quicker than converting it."""
    with np.errstate(invalid="ignore"):
        return np.arange(2**16, dtype="<u2").view("<f2").astype(np.float32) ** 2
