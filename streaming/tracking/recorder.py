"""From ticks to rows: the part of a step that needs no modes, and all that `learn` needs."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Mask, widen
from ...models.health.habits import Habits
from ...models.health.watch import Diagnosis, Health, Jams
from ...models.incidents.findings import Findings
from ...models.incidents.layout import Layout
from ...models.incidents.watch import IncidentWatch, watches
from ...models.measured import Measured, Tally
from ...models.measures import Measure
from ...models.presence import Presence
from ...models.rows import VALUE, Pool, Rows, history_span_s, tick_rows
from ..ticks import Ticks

BLOCK_CELLS = 130_000  # worked on at once, so that the arrays of a step stay in the cache


class Recorded(NamedTuple):
    rows: Rows
    """Without what faulty detectors said."""
    reporting: Mask  # (row, approach)
    diagnoses: list[Diagnosis]
    incidents: Findings
    ticks: Ticks


@dataclass
class Recorder:
    measure: Measure
    presence: Presence
    health: Health
    pool: Pool
    tick: int | None = None
    """The number of the latest tick."""
    before: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # its values
    incidents: IncidentWatch = field(default_factory=IncidentWatch)
    tally: Tally = field(default_factory=Tally)

    @classmethod
    def start(cls, measure: Measure, tick_s: int) -> "Recorder":
        return cls(measure, Presence(tick_s), Health(measure, tick_s), Pool(history_span_s(tick_s)))

    def blocks(self, ticks: Ticks) -> Iterator[Ticks]:
        """The ticks in small blocks, and the empty ones between, until nobody is reporting."""
        numbers, width = ticks.numbers, ticks.values.shape[1]
        last = numbers[0] - 1 if self.tick is None else self.tick
        room = np.minimum(np.diff(numbers, prepend=last), self.presence.patience + 1)
        places = np.cumsum(room) - 1
        every = np.repeat(np.r_[last, numbers[:-1]] - places + room, room) + np.arange(room.sum())
        every[places] = numbers
        size = max(1, BLOCK_CELLS // width)
        for start in range(0, len(every), size):
            block = every[start : start + size]
            real = slice(*np.searchsorted(places, [start, start + size]))
            part = ticks[real]
            if len(part) < len(block):
                values = np.full((len(block), width), np.nan, np.float32)
                readings, at = np.zeros(values.shape, np.uint8), places[real] - start
                values[at], readings[at] = part.values, part.behind()
                part = Ticks(block, ticks.approaches, values, readings)
            yield part

    def rows(
        self,
        ticks: Ticks,
        layout: Callable[[int], Layout] | None,
        habits: Habits | None = None,
        muted: Mapping[int, int] = {},
    ) -> Recorded:
        """Take one block. `muted` says until when to ignore a column.

        Without a layout, incidents are not looked for.
        """
        numbers, values = ticks.numbers, ticks.values
        held, reporting = self.presence.update(numbers, values)
        before, tick_s = widen(self.before, held.shape[1], np.nan), self.presence.tick_s
        found = Findings()
        if layout:
            found = self.incidents.follow(
                numbers, values, reporting, layout, muted, measure=self.measure, tick_s=tick_s
            )
        jams = Jams(bool(layout) and watches(self.measure, tick_s), found.disturbed)
        diagnoses = self.health.check(
            numbers, values, held, reporting, habits or Habits.none(), jams
        )
        for column, until in muted.items():
            early = slice(int(np.searchsorted(numbers * tick_s, until)))
            held[early, column], reporting[early, column] = np.nan, False
        rows = tick_rows(numbers * tick_s, held, before=before, tick_s=tick_s, measure=self.measure)
        self.tick, self.before = int(numbers[-1]), held[-1].copy()
        return Recorded(rows, reporting, diagnoses, found, ticks)

    def history(self, recorded: Recorded) -> tuple[Measured, Rows]:
        """The rows of history that a block touches. The last may come again, with more in it."""
        rows, ticks = recorded.rows, recorded.ticks
        sound = rows.start, rows.moments[:, VALUE], ticks.behind()
        measured = self.tally.add(*sound, measure=self.measure, span_s=self.pool.span_s)
        return measured, self.pool.add(rows)
