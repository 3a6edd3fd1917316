"""Letting a sender that is a little behind count live, without making the city wait for it.

Its late values fill its empty places in the next ticks, in order and at their own pace. Holding
only the last of them would look like a queue that never discharges, or a detector that is stuck.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ..ticks import Ticks
from .columns import ColumnIndex
from .readings import SAMPLE, Records, join_records, sample_rows
from .rows import Integers
from .timing import Timing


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

    def schedule(self, newest_ms: Integers, closed: int, timing: Timing) -> None:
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
