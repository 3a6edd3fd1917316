"""A validated feed, which hands out its ticks in blocks."""

import hashlib
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ..outcomes import Outcomes, Rejection
from ..rows import Integers, Rows
from ..site import Site
from ..ticks import Ticks

BLOCK_CELLS = 1_000_000  # 4 MB of values: large enough that the cost per block does not show


class Feed:
    """Every row is counted with a tick that has a value, so totals survive a resumed replay."""

    def __init__(
        self,
        rows: Rows,
        *,
        site: Site,
        tick_s: int,
        rejected_ms: Integers,
        rejections: Sequence[Rejection],
    ) -> None:
        """`rows` are the believed ones in time order; `rejected_ms` places each of the others."""
        self.site = site
        self.rejections = tuple(rejections)
        self._tick_s = tick_s
        self._rows = distinct = rows.without_repeats()
        self._tick_of_run = distinct.times_ms // (1000 * tick_s)
        measured = np.logical_or.reduceat(distinct.values >= 0, distinct.bounds[:-1])
        self._numbers = np.unique(self._tick_of_run[measured], sorted=True)
        self.first_tick, self.last_tick = int(self._numbers[0]), int(self._numbers[-1])
        self._accepted = self._running_total(self._tick_of_run, distinct.sizes)
        self._duplicate = self._running_total(self._tick_of_run, rows.sizes - distinct.sizes)
        self._rejected = self._running_total(rejected_ms // (1000 * tick_s), None)

    def __len__(self) -> int:
        """The number of ticks that have a value."""
        return len(self._numbers)

    @property
    def outcomes(self) -> Outcomes:
        return self._outcomes(0, len(self))

    @cached_property
    def digest(self) -> str:
        """Identifies the measurements, whatever their files, spelling, order and repeats."""
        approaches = self._rows.approaches
        keys = np.frombuffer(
            b"".join(hashlib.sha256("\0".join(a).encode()).digest()[:8] for a in approaches),
            "<u8",
        )
        digest = hashlib.sha256(self.site.measure.encode())
        for chunk in self._rows.chunks():
            rows = chunk.where(chunk.values >= 0)
            terms = keys.take(rows.columns)
            terms *= rows.values.view(np.uint32) * np.uint32(2) + np.uint32(1)
            sums = np.add.reduceat(terms, rows.bounds[:-1])  # a sum ignores the order in a run
            digest.update(np.column_stack((rows.times_ms, sums.view(np.int64))).tobytes())
        return digest.hexdigest()[:32]

    def blocks(
        self, *, after: int | None = None, ticks: int | None = None
    ) -> Iterator[tuple[Ticks, Outcomes]]:
        """The ticks numbered above `after`, in time order, at most `ticks` to a block."""
        size = max(1, BLOCK_CELLS // len(self._rows.approaches))
        size = min(size, ticks or size)
        for start in range(0 if after is None else self._count_through(after), len(self), size):
            stop = min(start + size, len(self))
            span = (self._numbers[start], self._numbers[stop - 1] + 1)
            rows = self._rows.runs(*np.searchsorted(self._tick_of_run, span))
            yield rows.fold(self._tick_s), self._outcomes(start, stop)

    def rows_through(self, tick: int) -> int:
        """How many rows `blocks(after=tick)` leaves out."""
        skipped = self._outcomes(0, self._count_through(tick))
        return skipped.accepted + skipped.duplicate + skipped.rejected

    def _count_through(self, tick: int) -> int:
        return int(np.searchsorted(self._numbers, tick, side="right"))

    def _running_total(self, ticks: Integers, counts: Integers | None) -> Integers:
        owners = np.minimum(np.searchsorted(self._numbers, ticks), len(self) - 1)
        return np.cumsum(np.bincount(owners + 1, counts, minlength=len(self) + 1).astype(np.int64))

    def _outcomes(self, start: int, stop: int) -> Outcomes:
        return Outcomes(
            accepted=int(self._accepted[stop] - self._accepted[start]),
            duplicate=int(self._duplicate[stop] - self._duplicate[start]),
            rejected=int(self._rejected[stop] - self._rejected[start]),
        )
