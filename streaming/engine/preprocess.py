"""The stages that need no modes: presence, incidents, detector health, history and windows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints, Mask, widen
from ...models.features.history_cells import Measured, Tally
from ...models.features.moments import VALUE, Downsampler, Rows, tick_rows
from ...models.features.presence import Presence
from ...models.features.windows import Cutter, Span
from ...models.health.baselines import Baselines
from ...models.health.faults import CLOCK, FAULTS, MISSING, Diagnosis, Health, Jams
from ...models.incidents.incident import Findings
from ...models.incidents.watch import IncidentWatch, WatchedTicks, sees_greens
from ...models.measures import Measure, history_span_s
from ..decisions import Mute
from ..ticks import ApproachIndex, Ticks
from .topology import Topologies

BLOCK_CELLS = 130_000  # worked on at once, so that the arrays of a step stay in the cache


class FaultNews(NamedTuple):
    time: int
    column: int
    fault: int
    recovered: bool = False
    offset_s: int | None = None


class Preprocessed(NamedTuple):
    rows: Rows
    """Without what faulty detectors said."""
    reporting: Mask  # (row, approach)
    diagnoses: list[Diagnosis]
    incidents: Findings
    ticks: Ticks

    def calm_rows(self) -> Rows:
        """Without what an incident has disturbed, which is news by itself."""
        if (disturbed := self.incidents.disturbed) is None:
            return self.rows
        return replace(self.rows, moments=np.where(disturbed[:, None], np.nan, self.rows.moments))

    def faults(self) -> Iterator[FaultNews]:
        for row, column, fault, before in self.diagnoses:
            if FAULTS[named := fault if FAULTS[fault] else before]:
                time = int(self.rows.start[row]) + self.rows.span_s
                yield FaultNews(time, column, named, recovered=not FAULTS[fault])


def muted_columns(mutes: Iterable[Mute], index: ApproachIndex) -> dict[int, int]:
    """Until when each is ignored."""
    return {index.column(mute.detector): mute.until for mute in mutes if mute.detector in index}


@dataclass
class Preprocessor:
    measure: Measure
    presence: Presence
    health: Health
    pool: Downsampler
    tick: int | None = None
    """The number of the latest tick."""
    before: Floats = field(default_factory=lambda: np.zeros(0, np.float32))  # its values
    incidents: IncidentWatch = field(default_factory=IncidentWatch)
    tally: Tally = field(default_factory=Tally)
    cutter: Cutter | None = None

    @classmethod
    def start(cls, measure: Measure, tick_s: int) -> "Preprocessor":
        return cls(
            measure, Presence(tick_s), Health(measure, tick_s), Downsampler(history_span_s(tick_s))
        )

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
                part = Ticks(block, ticks.approaches, values, readings, others=ticks.others)
            yield part

    def rows(
        self,
        ticks: Ticks,
        topologies: Topologies | None,
        baselines: Baselines | None = None,
        muted: Mapping[int, int] = {},
        modes: Callable[[int], Floats | None] = lambda _: None,
    ) -> Preprocessed:
        """Take one block. `muted` says until when to ignore a column.

        Without topologies, incidents are not looked for. `modes` gives each mode's typical values.
        """
        numbers, values = ticks.numbers, ticks.values
        held, reporting = self.presence.update(numbers, values)
        before, tick_s = widen(self.before, held.shape[1], np.nan), self.presence.tick_s
        found = Findings()
        if topologies:
            beside = topologies.approach_index.beside
            occupancy = beside(ticks, Measure.OCCUPANCY) if self.measure == Measure.COUNT else None
            readings = WatchedTicks(numbers, values, reporting, self.measure, tick_s, occupancy)
            found = self.incidents.follow(readings, topologies, muted, modes)
        jams = Jams(bool(topologies) and sees_greens(self.measure, tick_s), found.disturbed)
        diagnoses = self.health.check(
            numbers, values, held, reporting, baselines or Baselines.none(), jams
        )
        for column, until in muted.items():
            early = slice(int(np.searchsorted(numbers * tick_s, until)))
            held[early, column], reporting[early, column] = np.nan, False
        rows = tick_rows(numbers * tick_s, held, before=before, tick_s=tick_s, measure=self.measure)
        self.tick, self.before = int(numbers[-1]), held[-1].copy()
        return Preprocessed(rows, reporting, diagnoses, found, ticks)

    def history(self, clean: Preprocessed) -> tuple[Measured, Rows]:
        """The rows of history that a block touches. The last may come again, with more in it."""
        rows, ticks = clean.rows, clean.ticks
        sound = rows.start, rows.moments[:, VALUE], ticks.behind()
        measured = self.tally.add(*sound, measure=self.measure, span_s=self.pool.span_s)
        return measured, self.pool.add(rows)

    def windows(self, history: Rows) -> list[Span]:
        """Those that close with the rows of history that the latest block has touched."""
        self.cutter = self.cutter or Cutter.start(self.pool.span_s)
        return self.cutter.cut(history, ((self.tick or 0) + 1) * self.presence.tick_s)


@dataclass
class ClockWatch:
    faulty: list[int] = field(default_factory=list)
    """Columns. While a clock is at fault, no other fault of theirs is announced."""

    def follow(self, offsets_s: Mapping[int, int], health: Ints, time: int) -> Iterator[FaultNews]:
        """`health` has each detector's own fault."""
        before = set(self.faulty)
        # A sender that is in step again is known to be so before health has seen its readings.
        lingering = {column for column in before if health[column] == MISSING}
        self.faulty = sorted(offsets_s.keys() | lingering)
        for column in sorted(offsets_s.keys() - before):
            yield FaultNews(time, column, CLOCK, offset_s=offsets_s[column])
        for column in sorted(before.difference(self.faulty)):
            yield FaultNews(time, column, CLOCK, recovered=True)
            if FAULTS[health[column]]:
                yield FaultNews(time, column, health[column])
