"""A feed's rows in a temporary file, from which any span of time comes back in order.

Each batch is sorted and written as one segment. Only its distinct times stay in memory.
"""

import tempfile
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....models.arrays import Ints
from ....models.timeline import EARLIEST, LATEST
from ...binning.measurements import Measurements
from ...errors import InputError, StorageError
from ...limits import MAX_SITE_APPROACHES
from ...ticks import Approach
from ..tables import Table
from ..tables.table import Lines, take_lines

WINDOW_ROWS = 1_000_000  # read back at once: 8 MB


@dataclass(frozen=True)
class Segment:
    table: Table
    times_ms: Ints
    bounds: Ints
    approaches: tuple[Approach, ...]
    peak: float
    offset: int
    """Of its columns. The values follow, and then the lines, unless these are a range."""
    lines: range | None


class Spool:
    def __init__(self) -> None:
        self.segments: list[Segment] = []
        self._file = tempfile.TemporaryFile(prefix="modewatch-")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._size = 0
        self._known: dict[Approach, Approach] = {}
        self._index: _Index | None = None

    @property
    def approaches(self) -> tuple[Approach, ...]:
        """All that were added, sorted."""
        return self._indexed().approaches

    @property
    def owners(self) -> Ints:
        """A number for the intersection of each approach."""
        return self._indexed().owners

    def add(self, table: Table, rows: Measurements, lines: Lines) -> None:
        approaches = self.segments[-1].approaches if self.segments else ()
        if rows.approaches != approaches:  # equal ones are kept once
            approaches = tuple(self._known.setdefault(a, a) for a in rows.approaches)
            self._index = None
        if len(self._known) > MAX_SITE_APPROACHES:
            raise InputError(
                f"{table.place(None)}: a feed may have {MAX_SITE_APPROACHES:,} approaches; "
                "check that --intersection-column and --approach-column name the right columns"
            )
        if not len(rows):
            return
        rows, source = rows.sorted()
        lines = lines if source is None else take_lines(lines, source)
        peak = float(np.fmax.reduce(rows.values))
        kept = lines if isinstance(lines, range) else None
        segment = Segment(table, rows.times_ms, rows.bounds, approaches, peak, self._size, kept)
        self._write(rows.columns, rows.values)
        if kept is None:
            self._write(np.asarray(lines, np.uint32))
        self.segments.append(segment)
        self._index = None

    def sift(
        self, suspect: Callable[[Segment], bool], bad: Callable[[Measurements], NDArray[np.bool_]]
    ) -> Iterator[tuple[Table, Measurements, Ints]]:
        """Take the bad rows out of the suspect segments, and yield them with their lines."""
        segments, self.segments, self._index = self.segments, [], None
        for segment in segments:
            if not suspect(segment):
                self.segments.append(segment)
                continue
            size = int(segment.bounds[-1])
            rows = self._runs(segment, 0, len(segment.times_ms))
            stored = segment.lines or self._read(segment.offset + 8 * size, size, np.uint32)
            lines, out = take_lines(stored, np.arange(size)), bad(rows)
            self.add(segment.table, rows.where(~out), lines[~out])
            yield segment.table, rows.where(out), lines[out]

    def times(self) -> tuple[Ints, Ints]:
        """The distinct times in order, and the number of rows at each."""
        none = [np.zeros(0, np.int64)]
        times_ms = np.concatenate(none + [segment.times_ms for segment in self.segments])
        sizes = np.concatenate(none + [np.diff(segment.bounds) for segment in self.segments])
        distinct, which = np.unique(times_ms, return_inverse=True)
        return distinct, np.bincount(which, sizes).astype(np.int64)

    def windows(
        self, tick_ms: int, start_ms: int = EARLIEST, stop_ms: int = LATEST
    ) -> Iterator[Measurements]:
        """The rows of a span in time order, in pieces of whole ticks.

        They have the columns of `approaches`. Rows that are added meanwhile are not seen.
        """
        index = self._indexed()
        times_ms, before = index.times
        first, last = np.searchsorted(times_ms, (start_ms, stop_ms))
        if first == last:
            return
        cuts = np.searchsorted(before, np.arange(before[first], before[last], WINDOW_ROWS), "right")
        edges = np.unique(np.maximum(times_ms[cuts - 1] // tick_ms * tick_ms, start_ms)).tolist()
        for start, stop in pairwise([*edges, stop_ms]):
            yield self._between(index, start, stop)

    def _between(self, index: "_Index", start_ms: int, stop_ms: int) -> Measurements:
        parts = []
        for n in np.flatnonzero((index.firsts_ms < stop_ms) & (index.lasts_ms >= start_ms)):
            segment = index.segments[n]
            rows = self._runs(segment, *np.searchsorted(segment.times_ms, (start_ms, stop_ms)))
            numbers = index.numbers(segment.approaches)
            columns = rows.columns if numbers is None else numbers.take(rows.columns)
            parts.append(replace(rows, columns=columns, approaches=index.approaches))
        return Measurements.join(parts).in_time_order()

    def _indexed(self) -> "_Index":
        if self._index is None:
            self._index = _Index(self, tuple(sorted(self._known)))
        return self._index

    def _runs(self, segment: Segment, start: int, stop: int) -> Measurements:
        bounds = segment.bounds[start : stop + 1]
        offset, count = segment.offset + 4 * int(bounds[0]), int(bounds[-1] - bounds[0])
        columns = self._read(offset, count, np.int32)
        values = self._read(offset + 4 * int(segment.bounds[-1]), count, np.float32)
        times_ms = segment.times_ms[start:stop]
        return Measurements(times_ms, bounds - bounds[0], columns, values, segment.approaches)

    def _read(self, offset: int, count: int, dtype: type[np.generic]) -> NDArray[Any]:
        array = np.empty(count, dtype)
        self._file.seek(offset)
        self._file.readinto(array.data)
        return array

    def _write(self, *arrays: NDArray[Any]) -> None:
        try:
            self._file.seek(self._size)
            for array in arrays:
                self._size += self._file.write(np.ascontiguousarray(array).data)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"{tempfile.gettempdir()}: {error.strerror}; a feed needs up to 12 bytes a row "
                "there while it is read, so make room or set TMPDIR"
            ) from error


class _Index:
    """The spool as it was at one moment."""

    def __init__(self, spool: Spool, approaches: tuple[Approach, ...]) -> None:
        self.segments, self.approaches = list(spool.segments), approaches
        self.firsts_ms = np.array([segment.times_ms[0] for segment in self.segments], np.int64)
        self.lasts_ms = np.array([segment.times_ms[-1] for segment in self.segments], np.int64)
        times_ms, sizes = spool.times()
        self.times = times_ms, np.concatenate(([0], np.cumsum(sizes)))
        """The distinct times, and how many rows come before each."""
        self._numbers: dict[int, NDArray[np.int32] | None] = {}

    @cached_property
    def owners(self) -> Ints:
        names = [approach.intersection for approach in self.approaches]
        return np.cumsum([0, *(a != b for a, b in pairwise(names))])[: len(names)]

    @cached_property
    def _column_of(self) -> dict[Approach, int]:
        return {approach: column for column, approach in enumerate(self.approaches)}

    def numbers(self, approaches: tuple[Approach, ...]) -> NDArray[np.int32] | None:
        """The column of each of a segment's approaches, or None if they are the spool's own."""
        if id(approaches) not in self._numbers:
            numbers = np.array([self._column_of[approach] for approach in approaches], np.int32)
            self._numbers[id(approaches)] = None if approaches == self.approaches else numbers
        return self._numbers[id(approaches)]
