"""What a late reading does: it stands in for its sender live, and has history worked out again.

A sender's late values fill its empty places in the next ticks, in order and at their own pace.
Holding only the last of them would look like a queue that never discharges, or a stuck detector.

A row of history is worked out again for a late reading, for a value that stood in, and for every
reading of another measure.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints, Mask
from ...models.features.presence import LONGEST_HOLD_S
from ..ticks import Late, Ticks
from .buffer import Buffer
from .columns import (
    MEASURES,
    SAMPLE,
    ColumnIndex,
    Records,
    distinct,
    grown,
    join_records,
    sample_rows,
)
from .measurements import Measurements
from .timing import Timing
from .watermark import Watermark


@dataclass
class StandIns:
    late: Records = field(default_factory=lambda: np.zeros(0, SAMPLE))
    """Those that have come since a tick last closed."""
    due: Records = field(default_factory=lambda: np.zeros(0, SAMPLE))
    """With the times at which they stand in."""

    def offer(self, samples: Records, closed: int, timing: Timing) -> None:
        """Late samples of the site's measure, each the newest of its column when it came."""
        recent = samples["time_ms"] >= timing.end_ms(closed) + timing.lateness_ms - timing.behind_ms
        self.late = join_records([self.late, samples.compress(recent & (samples["value"] >= 0))])

    def schedule(self, newest_ms: Ints, closed: int, timing: Timing) -> None:
        """Play each column's late values from the first tick for which it has none of its own."""
        if not len(late := self.late):
            return
        columns, first = late["column"], np.full(len(newest_ms), closed + 1)
        np.minimum.at(first, columns, late["time_ms"] // timing.tick_ms)
        free = np.maximum(newest_ms[columns] // timing.tick_ms, closed) + 1
        late["time_ms"] += (free - first[columns]) * timing.tick_ms
        unreplaced = self.due.compress(first[self.due["column"]] > closed)
        self.due, self.late = join_records([unreplaced, late]), np.zeros(0, SAMPLE)

    def fill(self, ticks: Ticks, index: ColumnIndex, timing: Timing) -> tuple[Ticks, Records]:
        """Returns the samples that stand in too, each with its tick's time."""
        due = self.due["time_ms"] < timing.end_ms(int(ticks.numbers[-1]))
        if not due.any():
            return ticks, self.due[:0]
        rows = sample_rows(self.due.compress(due), index.place, ticks.approaches)
        self.due, shifted = self.due.compress(~due), rows.fold(timing.tick_s, timing.site.measure)
        at = ticks.numbers.searchsorted(shifted.numbers)
        recent = (ticks.numbers[at] - shifted.numbers) * timing.tick_ms <= timing.behind_ms
        row, column = np.nonzero(
            np.isnan(ticks.values[at]) & (shifted.values >= 0) & recent[:, None]
        )
        values = ticks.values.copy()
        values[at[row], column] = shifted.values[row, column]
        used = np.zeros(len(row), SAMPLE)
        used["time_ms"] = ticks.numbers[at[row]] * timing.tick_ms
        used["column"] = np.flatnonzero(index.of(timing.site.measure))[column]
        return replace(ticks, values=values, readings=ticks.behind()), used


STEPS = 4  # of its detector, over which a reading bears on how long the others' values are held
BLOCK_CELLS = 1_000_000
_ROW_BITS = 32  # a mark is a column, and below it a row counted from the middle of this range


def _marks(columns: Ints, rows: Ints) -> Ints:
    return (columns.astype(np.int64) << _ROW_BITS) + rows + (1 << _ROW_BITS - 1)


@dataclass
class StaleRows:
    marks: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    fresh: list[Ints] = field(default_factory=list)
    """Marks that have been made since history was last written."""

    def mark(self, samples: Records, timing: Timing) -> None:
        if len(samples := samples.compress(samples["value"] >= 0)):
            self.fresh.append(_marks(samples["column"], samples["time_ms"] // timing.row_ms))

    def renumbered(self, target: NDArray[np.integer]) -> "StaleRows":
        """`target` has each column's new number, or a negative one."""
        marks = np.concatenate([self.marks, *self.fresh])
        columns = marks >> _ROW_BITS
        moved = marks + (target[columns] - columns << _ROW_BITS)
        return StaleRows(moved[target[columns] >= 0])

    def take(
        self, buffer: Buffer, index: ColumnIndex, mark: Watermark, timing: Timing
    ) -> Iterator[Late]:
        """A mark stays while it bears on the row that the engine is still writing."""
        marks = distinct(np.concatenate([self.marks, *self.fresh])).astype(np.int64)
        self.fresh = []
        if not len(marks):
            return
        columns = marks >> _ROW_BITS
        rows = marks - _marks(columns, np.zeros_like(marks))
        followed = index.of(timing.site.measure)
        steps_ms = grown(mark.senders["step_ms"], len(index.senders), 0)[index.sender]
        steps_ms = steps_ms.clip(timing.tick_ms, 1000 * LONGEST_HOLD_S)
        reach = followed * -(-STEPS * steps_ms // timing.row_ms)  # in rows, of each column
        closed_ms = 0 if mark.closed is None else timing.end_ms(mark.closed)
        self.marks = marks[
            followed[columns] & (rows + reach[columns] >= closed_ms // timing.row_ms)
        ]
        firsts, lasts = rows - reach[columns], rows + reach[columns]
        order = firsts.argsort()
        samples = buffer.within(firsts[order] * timing.row_ms, (lasts[order] + 1) * timing.row_ms)
        for measure in distinct(index.measure[columns]):
            of_measure = index.measure[columns] == measure
            own = distinct(columns[of_measure]).astype(np.int64)
            places = np.full(len(reach), -1)
            places[own] = np.arange(len(own))
            theirs = samples.compress(places[samples["column"]] >= 0)
            column, row = theirs["column"], theirs["time_ms"] // timing.row_ms
            wanted = _marked(marks, column, row - reach[column], row + reach[column])
            span = None
            if followed[own[0]]:
                wanted &= theirs["time_ms"] < closed_ms
                end_ms = min(int(lasts[of_measure].max() + 1) * timing.row_ms, closed_ms)
                start_ms = int(firsts[of_measure].min()) * timing.row_ms
                span = start_ms // timing.tick_ms - 1, end_ms // timing.tick_ms - 1
            every = index.approaches(MEASURES[measure])
            approaches = tuple(every[place] for place in index.place[own])
            found = sample_rows(theirs.compress(wanted), places, approaches)
            blocks = _blocks(found, MEASURES[measure], timing, span)
            touches = partial(_touches, marks, own, reach[own], timing.row_ms)
            newest = rows[columns.searchsorted(own, "right") - 1] * timing.row_ms // timing.tick_ms
            yield Late(MEASURES[measure], approaches, newest, blocks, touches)


def _marked(marks: Ints, columns: Ints, firsts: Ints, lasts: Ints) -> Mask:
    """Whether each column has a mark in its rows from first to last."""
    before = marks.searchsorted(_marks(columns, firsts))
    return marks.searchsorted(_marks(columns, lasts), "right") > before


def _touches(marks: Ints, columns: Ints, reach: Ints, row_ms: int, starts: Ints) -> Mask:
    rows = (1000 * starts // row_ms)[:, None]
    return _marked(marks, columns, rows - reach, rows)


def _blocks(
    rows: Measurements, measure: str, timing: Timing, span: tuple[int, int] | None
) -> Iterator[Ticks]:
    """They reach to both ends of `span`, so that values are held, and stand-ins are erased."""
    numbers, width = rows.times_ms // timing.tick_ms, len(rows.approaches)
    cuts = numbers.searchsorted(distinct(numbers)[:: max(1, BLOCK_CELLS // width)]).tolist()
    empty, reached = np.full((1, width), np.nan, np.float32), span and span[0]
    if span:
        yield Ticks(np.array(span[:1]), rows.approaches, empty)
    for start, stop in zip(cuts, [*cuts[1:], len(numbers)], strict=False):
        if ticks := rows.runs(start, stop).fold(timing.tick_s, measure):
            reached = int(ticks.numbers[-1])
            yield ticks
    if span and reached != span[1]:
        yield Ticks(np.array(span[1:]), rows.approaches, empty)
