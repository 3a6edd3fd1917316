"""A validated feed, which hands out its ticks in blocks."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from ....models.arrays import Ints
from ....models.measures import BESIDE
from ....models.timeline import EARLIEST
from ...binning.measurements import Measurements
from ...limits import Outcomes
from ...site import Site
from ...ticks import Approach, Ticks
from .conflicts import Conflicts
from .controller_log import LogReport
from .spool import Spool
from .validate import Rejected

BLOCK_CELLS = 1_000_000  # 4 MB of values: large enough that the cost per block does not show


@dataclass(frozen=True)
class Sources:
    """How a feed was read."""

    readings: Mapping[str, int]
    """Each format and layout in words, with the number of tables that had it."""
    unmapped: tuple[str, ...]
    """The detectors that were left out."""
    local_times: bool
    """Whether the time zone decided what some time means."""
    tick_known: bool
    log: LogReport | None = None
    """If it is a controller's log."""


class Feed:
    """The rows of one measure, and the feeds of any others that came in the same files.

    Every row is counted with a tick that has a value, so totals survive a resumed replay.
    """

    def __init__(
        self,
        spool: Spool,
        measure: str,
        *,
        site: Site,
        sources: Sources,
        rejected: Rejected | None = None,
        others: Sequence["Feed"] = (),
    ) -> None:
        """`spool` has the believed rows."""
        rejected = rejected or Rejected()
        self.measure, self.site, self.sources, self.others = measure, site, sources, others
        self.rejections = tuple(rejected.sample)
        self._spool, self._tick_ms = spool, 1000 * (site.tick_s or 0)
        self.conflicts = Conflicts()
        ticks, measured, distinct, repeated = [], [], [], []
        for rows in spool.windows(self._tick_ms):
            self.conflicts.note(rows, once := rows.without_repeats())
            ticks.append(once.times_ms // self._tick_ms)
            measured.append(np.logical_or.reduceat(once.values >= 0, once.bounds[:-1]))
            distinct.append(once.sizes)
            repeated.append(rows.sizes - once.sizes)
        tick_of_run = np.concatenate(ticks)
        self.numbers = np.unique(tick_of_run[np.concatenate(measured)])
        """Of the ticks that have a value."""
        self.first_tick, self.last_tick = int(self.numbers[0]), int(self.numbers[-1])
        self._accepted = self._running_total(tick_of_run, np.concatenate(distinct))
        self._duplicate = self._running_total(tick_of_run, np.concatenate(repeated))
        rejected_ms, counts = rejected.times()
        self._rejected = self._running_total(rejected_ms // self._tick_ms, counts)

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def approaches(self) -> tuple[Approach, ...]:
        """Sorted. They are the columns of every block, and some may never have a value."""
        return self._spool.approaches

    @property
    def parts(self) -> list["Feed"]:
        return [self, *self.others]

    @property
    def outcomes(self) -> Outcomes:
        """Of every measure."""
        return sum(
            (part.own_outcomes for part in self.parts if part.measure not in BESIDE), Outcomes()
        )

    @property
    def own_outcomes(self) -> Outcomes:
        return self._outcomes(0, len(self))

    @property
    def rows(self) -> Iterator[Measurements]:
        """The believed rows without repeats, in time order, a bounded piece at a time."""
        return self._windows(EARLIEST)

    @cached_property
    def digest(self) -> str:
        """Identifies the measurements, whatever their files, spelling, order and repeats."""
        keys = np.frombuffer(
            b"".join(hashlib.sha256("\0".join(a).encode()).digest()[:8] for a in self.approaches),
            "<u8",
        )
        digest = hashlib.sha256(self.measure.encode())
        for chunk in (chunk for window in self.rows for chunk in window.chunks()):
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
        size = max(1, BLOCK_CELLS // len(self.approaches))
        size = min(size, ticks or size)
        done = 0 if after is None else self._count_through(after)
        if done == len(self):
            return
        for window in self._windows(int(self.numbers[done]) * self._tick_ms):
            tick_of_run = window.times_ms // self._tick_ms
            last = self._count_through(int(tick_of_run[-1]))
            # At multiples of the size, where a replay would have to cut them again for its refits.
            cuts = range(done - done % size + size, last, size)
            for start, stop in pairwise([done, *cuts, last] if done < last else ()):
                span = (self.numbers[start], self.numbers[stop - 1] + 1)
                rows = window.runs(*np.searchsorted(tick_of_run, span))
                yield rows.fold(self._tick_ms // 1000, self.measure), self._outcomes(start, stop)
            done = last

    def between(self, first: int, stop: int) -> Ticks:
        """The ticks from one number up to another."""
        windows = [*self._spool.windows(self._tick_ms, first * self._tick_ms, stop * self._tick_ms)]
        if not windows:
            return Ticks(self.numbers[:0], self.approaches, np.zeros((0, 0), np.float32))
        return (
            Measurements.join(windows).without_repeats().fold(self._tick_ms // 1000, self.measure)
        )

    def rows_through(self, tick: int) -> int:
        """How many rows `blocks(after=tick)` leaves out."""
        skipped = self._outcomes(0, self._count_through(tick))
        return skipped.accepted + skipped.duplicate + skipped.rejected

    def _windows(self, start_ms: int) -> Iterator[Measurements]:
        windows = self._spool.windows(self._tick_ms, start_ms)
        return map(Measurements.without_repeats, windows) if self._duplicate[-1] else windows

    def _count_through(self, tick: int) -> int:
        return int(np.searchsorted(self.numbers, tick, side="right"))

    def _running_total(self, ticks: Ints, counts: Ints) -> Ints:
        owners = np.minimum(np.searchsorted(self.numbers, ticks), len(self) - 1)
        return np.cumsum(np.bincount(owners + 1, counts, minlength=len(self) + 1).astype(np.int64))

    def _outcomes(self, start: int, stop: int) -> Outcomes:
        return Outcomes(
            accepted=int(self._accepted[stop] - self._accepted[start]),
            duplicate=int(self._duplicate[stop] - self._duplicate[start]),
            rejected=int(self._rejected[stop] - self._rejected[start]),
        )
