"""One deterministic step: ticks in, events and history out. It has no clock, thread or I/O.

The output does not depend on how the ticks are cut into calls, nor on the order of their columns.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints, Mask, widen
from ...models.expected.model import TimeSlots
from ...models.features.history_cells import Measured
from ...models.features.moments import VALUE, Rows
from ...models.features.smoothing import SmoothedRows, Smoother
from ...models.features.windows import Span
from ...models.health.baselines import Baselines
from ...models.health.faults import FAULTS, MISSING
from ...models.incidents.incident import Disturbance, IncidentUpdate
from ...models.measures import PLAN
from ...models.modes.explain import Lookback
from ...models.modes.library import AreaModes, Library, by_id
from ...models.modes.new_plans import NewPlans
from ...models.plans.advice import Adviser
from ...models.plans.timetable import Timetable
from ..calendar import SiteCalendar
from ..decisions import FOR_GOOD, Mute
from ..events import (
    INTERSECTION,
    NETWORK,
    ZONE,
    AnomalyEnded,
    AnomalyStarted,
    DetectorFault,
    DetectorRecovered,
    Event,
    IncidentEnded,
    IncidentStarted,
    LibraryChanged,
    ModeChanged,
    PlanAdvised,
    ZoneEnded,
    ZoningChanged,
    level_of,
    together,
)
from ..site import Site
from ..ticks import ApproachIndex, Ticks
from .anomalies import AnomalyNews, AnomalyWatch, ExpectedValues
from .modes import AreaWatch, Change, LocalWatch, explained
from .other_measures import OtherColumns, OtherMeasure
from .plans import RunningPlans, SitePlans
from .preprocess import ClockWatch, FaultNews, Preprocessed, Preprocessor, muted_columns
from .status import Coverage, EngineStatus
from .topology import Topologies
from .unusual import Size, UnusualWatch


@dataclass
class EngineState:
    """All that the engine remembers between two ticks."""

    preprocessor: Preprocessor
    smoother: Smoother = field(default_factory=Smoother)
    areas: dict[str, AreaWatch] = field(default_factory=lambda: {NETWORK: AreaWatch()})
    local: LocalWatch = field(default_factory=LocalWatch)
    lookback: Lookback = field(default_factory=Lookback)
    unusual: UnusualWatch = field(default_factory=UnusualWatch)
    library: int = 0
    """The version that was last announced."""
    zoning: int = 0
    clocks: ClockWatch = field(default_factory=ClockWatch)
    others: dict[str, OtherMeasure] = field(default_factory=dict)
    anomalies: AnomalyWatch = field(default_factory=AnomalyWatch)
    plans: RunningPlans = field(default_factory=RunningPlans)

    @classmethod
    def start(cls, site: Site) -> "EngineState":
        return cls(Preprocessor.start(site.measure, site.tick_s or 0))

    @property
    def time(self) -> int | None:
        """The end of the latest tick, in epoch seconds."""
        tick = self.preprocessor.tick
        return None if tick is None else (tick + 1) * self.preprocessor.presence.tick_s

    def withdraw_advice(self) -> list[Event]:
        """For a feed that has fallen silent. The next tick advises afresh."""
        events, when = list[Event](), ((self.time or 0) + 1, self.library, self.zoning)
        for scope, watch in self.areas.items():
            if watch.adviser.advice.plan:
                events.append(
                    PlanAdvised(*when, level_of(scope), scope, None, None, "low_coverage")
                )
                watch.adviser = Adviser()
        return events


@dataclass
class Output:
    events: list[Event] = field(default_factory=list)
    history: list[tuple[Measured, Rows]] = field(default_factory=list)
    """A later row replaces an earlier one with the same start."""
    windows: list[Span] = field(default_factory=list)
    disturbances: dict[tuple[int, int], Disturbance] = field(default_factory=dict)


class Block(NamedTuple):
    """What the first half of a step hands to the second."""

    clean: Preprocessed
    smoothed: SmoothedRows
    others: dict[str, SmoothedRows]
    faults: list[FaultNews]
    clock_faults: list[FaultNews]
    incidents: list[IncidentUpdate]
    anomalies: list[AnomalyNews]
    running: dict[str, dict[int, str | None]]
    """By scope, the plan from some rows on, if it is new to its modes."""


@dataclass
class Engine:
    state: EngineState
    approach_index: ApproachIndex
    library: Library | None
    """May be replaced between two steps, as may the mutes and the baselines."""
    site: Site = field(default_factory=Site)
    mutes: Sequence[Mute] = ()
    topologies: Topologies | None = None
    """Without it, only the approaches' names say where they lie."""
    baselines: Baselines | None = None
    others: Mapping[str, OtherColumns] = field(default_factory=dict)
    """The other measures that the library was learned on."""
    expected: ExpectedValues | None = None
    timetable: Timetable | None = None

    @property
    def plans(self) -> SitePlans:
        areas = self.library.areas if self.library else {}
        return SitePlans(self.state.plans, areas, self.approach_index, self.site, self.timetable)

    def step(self, ticks: Ticks, output: Output) -> None:
        """Take ticks that are later than all before, and add what they yield to `output`."""
        for block in self.preprocess(ticks, output):
            output.events += self.announce(block)

    def preprocess(self, ticks: Ticks, output: Output) -> Iterator[Block]:
        """Presence, incidents, health, history, windows, smoothing and anomalies.

        This half shares no memory with `announce`, so a caller may run it a block ahead.
        """
        index, preprocessor = self.approach_index, self.state.preprocessor
        aligned, astray = index.align(ticks), index.enrol(ticks.clock_offsets_s).tolist()
        if aligned.values.shape[1] < len(index):
            aligned = index.align(ticks)
        out_of_step, muted = {*astray, *self.state.clocks.faulty}, muted_columns(self.mutes, index)
        retired = {column for column, until in muted.items() if until == FOR_GOOD}
        self.topologies = self.topologies or Topologies(index)
        for part in preprocessor.blocks(aligned):
            running = self.plans.follow(part.numbers, ticks.others.get(PLAN), preprocessor.tick)
            clean = preprocessor.rows(part, self.topologies, self.baselines, muted, self._typical)
            output.disturbances |= clean.incidents.disturbances
            output.history.append(history := preprocessor.history(clean))
            output.windows += preprocessor.windows(history[1])
            smoothed = replace(self.state.smoother.update(clean.rows), stale=part.stand_ins())
            if (disturbed := clean.incidents.disturbed) is not None:
                # An incident is news by itself, and must not make the mode unknown as well.
                smoothed = replace(smoothed, earlier=np.where(disturbed, np.nan, smoothed.earlier))
            faults, clock_faults = [f for f in clean.faults() if f.column not in out_of_step], []
            if out_of_step and part.numbers[-1] == ticks.numbers[-1]:
                self.expect(np.array(astray, np.int64), int(part.numbers[-1]))
                offsets_s = dict(zip(astray, ticks.clock_offsets_s.values(), strict=True))
                time, health = int(clean.rows.end[-1]), preprocessor.health.fault
                clock_faults = list(self.state.clocks.follow(offsets_s, health, time))
            others = self._other_measures(part.numbers, ticks)
            anomalies = self._find_anomalies(clean, others)
            helping = {m: self.state.others[m].smoother.update(rows) for m, rows in others.items()}
            of_detectors = (
                [news for news in faults if news.column not in retired],
                [news for news in clock_faults if news.column not in retired],
                [news for news in clean.incidents.news if news.approach not in retired],
            )
            yield Block(clean, smoothed, helping, *of_detectors, anomalies, running)

    def announce(self, block: Block) -> list[Event]:
        """A new library, faults, incidents, anomalies, the modes, advice, and what is unusual."""
        rows, reporting = block.clean.rows, block.clean.reporting
        events = self._adopt_library(int(rows.start[0]))
        events += together(map(self._fault, block.faults))
        for news in block.incidents:
            kind = IncidentStarted if news.started else IncidentEnded
            events.append(kind(*self._at(news.time, news.approach), news.began, news.value))
        events += map(self._anomaly, block.anomalies)
        changes, advised = self._follow_areas(block)
        events += [*changes, *advised, *self._find_unusual(changes, block.smoothed)]
        events += self._follow_intersections(block.smoothed, reporting)
        events += map(self._fault, block.clock_faults)
        return sorted(events, key=attrgetter("time"))

    def status(self) -> EngineStatus:
        """After the latest tick. It shares nothing that a later step changes."""
        state, index, time = self.state, self.approach_index, self.state.time or 0
        preprocessor, averages = state.preprocessor, state.smoother.quick.mean
        reporting, expected = preprocessor.presence.at(preprocessor.tick or 0, len(index))
        reporting[self.faulty()] = False
        muted = [column for column, end in muted_columns(self.mutes, index).items() if time < end]
        reporting[muted] = expected[muted] = False
        values = averages[VALUE] if averages.size else preprocessor.before  # of a long tick
        return EngineStatus(
            np.where(reporting, widen(values, len(index), np.nan), np.nan),
            Coverage(reporting, expected),
            {scope: watch.current.copy(1) for scope, watch in state.areas.items()},
            state.local.current.copy(len(index.intersections)),
            preprocessor.cutter.open_window() if preprocessor.cutter else None,
            {
                scope: self.plans.of(scope, watch, time, reporting)
                for scope, watch in state.areas.items()
            },
        )

    def faulty(self) -> Ints:
        """The columns whose values cannot be believed."""
        return np.flatnonzero(self.state.preprocessor.health.fault > MISSING)

    def strangers(self) -> Ints:
        """The columns that it has neither heard nor been told to expect."""
        return self.state.preprocessor.presence.strangers(len(self.approach_index))

    def expect(self, columns: Ints, tick: int | Ints) -> None:
        """Have coverage count approaches that are known of, though none came in time."""
        self.state.preprocessor.presence.expect(columns, tick, len(self.approach_index))

    def _typical(self, width: int) -> Floats | None:
        """The values (mode, approach) of the network's modes."""
        if not self.library:
            return None
        prototypes = self.library.areas[NETWORK].prototypes
        typical = np.full((len(prototypes.value), max(width, len(self.approach_index))), np.nan)
        typical[:, prototypes.columns] = prototypes.value
        return typical[:, :width].astype(np.float32)

    def _other_measures(self, numbers: Ints, ticks: Ticks) -> dict[str, Rows]:
        stages, rows = self.state.others, {}
        until = {mute.detector: mute.until for mute in self.mutes}
        for measure, columns in self.others.items():
            if measure not in stages:
                stages[measure] = OtherMeasure.start(measure, self.site.tick_s or 0)
            readings = columns.at(numbers, ticks.others.get(measure))
            muted = columns.muted(until)
            rows[measure] = stages[measure].rows(numbers, *readings, columns.baselines, muted)
        return rows

    def _find_anomalies(self, clean: Preprocessed, others: Mapping[str, Rows]) -> list[AnomalyNews]:
        if not (self.expected and (topologies := self.topologies)):
            return []
        own, index = self.expected.by_measure.get(self.site.measure), self.approach_index
        measured = {m: (rows, self.others[m].index.approaches) for m, rows in others.items()}
        measured[self.site.measure] = clean.calm_rows(), index.approaches
        around = partial(topologies.around, len(own.owner) if own else 0)
        calendar = SiteCalendar.of(self.site)
        return list(self.state.anomalies.follow(measured, self.expected, calendar, around))

    def _anomaly(self, news: AnomalyNews) -> Event:
        kind, id_ = AnomalyStarted if news.started else AnomalyEnded, news.finding.intersection
        level, scope = (NETWORK, NETWORK) if id_ is None else (INTERSECTION, id_)
        return kind(news.time, self.state.library, self.state.zoning, level, scope, *news.finding)

    def _adopt_library(self, time: int) -> list[Event]:
        state, library = self.state, self.library
        if library is None or library.version == state.library:
            return []
        rezoned, ended = library.zoning != state.zoning, sorted({*state.areas} - {*library.areas})
        state.library, state.zoning = library.version, library.zoning
        state.areas = {scope: state.areas.get(scope) or AreaWatch() for scope in library.areas}
        for watch in state.areas.values():
            watch.new_plans = NewPlans()
        modes = {mode.id: mode.name for mode in by_id(library.areas[NETWORK].modes)}
        when = time, state.library, state.zoning
        events: list[Event] = [LibraryChanged(*when, NETWORK, NETWORK, modes)]
        if rezoned:
            zones = [scope for scope in library.areas if scope != NETWORK]
            events.append(ZoningChanged(*when, NETWORK, NETWORK, zones))
        return events + [ZoneEnded(*when, ZONE, zone) for zone in ended]

    def _fault(self, news: FaultNews) -> Event:
        place, fault = self._at(news.time, news.column), FAULTS[news.fault]
        if news.recovered:
            return DetectorRecovered(*place, fault)
        return DetectorFault(*place, fault, news.offset_s)

    def _follow_areas(self, block: Block) -> tuple[list[ModeChanged], list[PlanAdvised]]:
        areas, smoothed = self.library.areas if self.library else {}, block.smoothed
        earlier, events, advised = self.state.lookback.update(smoothed), [], []
        present: dict[str | None, tuple[SmoothedRows, ApproachIndex]]
        present = {name: (rows, self.others[name].index) for name, rows in block.others.items()}
        present[None] = smoothed, self.approach_index
        for scope, watch in self.state.areas.items():
            area, plan = areas.get(scope), watch.adviser.advice.plan
            present_rows = smoothed, block.others, block.clean.reporting
            running, fallback = block.running.get(scope, {}), self.plans.fallback(scope)
            changes, advice = watch.follow(area, *present_rows, running, fallback)
            for event in self._mode_changes(level_of(scope), [scope], changes):
                events.append(explained(event, area, present, earlier, advice.get(event.time)))
            where = self.state.library, self.state.zoning, level_of(scope), scope
            for time, given in advice.items():
                if plan != (plan := given.plan):
                    advised.append(PlanAdvised(time, *where, *given))
        return events, advised

    def _find_unusual(self, changes: list[ModeChanged], smoothed: SmoothedRows) -> list[Event]:
        state, areas = self.state, self.library.areas if self.library else {}
        sizer = partial(self._size, smoothed)
        found = state.unusual.follow(changes, smoothed.rows, areas, self.site, sizer)
        return [
            kind(time, state.library, state.zoning, level_of(scope), scope, **vars(episode))
            for kind, time, scope, episode in found
        ]

    def _size(self, smoothed: SmoothedRows, area: AreaModes, time: int) -> Size | None:
        if not (model := self.expected and self.expected.by_measure.get(self.site.measure)):
            return None
        row = int(smoothed.rows.end.searchsorted(time))
        observed = np.where(smoothed.seen[row], smoothed.recent[row, VALUE], np.nan)
        cells = TimeSlots.of(
            SiteCalendar.of(self.site).locate(smoothed.rows.start[[row]]), model.span_s
        )
        usual = model.usual[cells.day_type[0], cells.slot[0], : len(observed)] ** 2
        return Size.of(observed, usual, area.prototypes.columns, self.approach_index)

    def _follow_intersections(self, smoothed: SmoothedRows, reporting: Mask) -> list[ModeChanged]:
        local = self.library.local if self.library else None
        changes = self.state.local.follow(local, smoothed, reporting, self.approach_index.owner)
        return self._mode_changes(INTERSECTION, self.approach_index.intersections, changes)

    def _mode_changes(
        self, level: str, scopes: list[str], changes: list[Change]
    ) -> list[ModeChanged]:
        library, zoning = self.state.library, self.state.zoning
        return [
            ModeChanged(time, library, zoning, level, scopes[scope], mode, name, previous, sure)
            for time, scope, mode, name, previous, sure in changes
        ]

    def _at(self, time: int, column: int) -> tuple[int, int, int, str, str, str, str]:
        """The fields that every event of a detector has."""
        id_, approach = self.approach_index.approaches[column]
        return time, self.state.library, self.state.zoning, INTERSECTION, id_, id_, approach
