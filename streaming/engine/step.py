"""One deterministic step: ticks in, events and history out. It reads no clock and does no I/O.

The output does not depend on how the ticks are cut into calls, nor on the order of their columns.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from ...models.arrays import Mask
from ...models.features.measured import Measured
from ...models.features.moments import Rows
from ...models.features.smoothing import SmoothedRows, Smoother
from ...models.health.baselines import Baselines
from ...models.health.faults import FAULTS, Diagnosis
from ...models.incidents.grouping import Disturbance, IncidentUpdate
from ...models.modes.explain import Lookback
from ...models.modes.library import Library, by_id
from ..background import one_ahead
from ..decisions import Mute
from ..events import INTERSECTION, NETWORK, ZONE, Event, level_of
from ..site import Site
from ..ticks import ApproachIndex, Ticks
from .modes import AreaWatch, Change, LocalWatch, explain
from .preprocess import ClockWatch, Preprocessed, Preprocessor
from .topology import Topologies
from .unusual import UnusualWatch


@dataclass
class EngineState:
    """All that the engine remembers between two ticks."""

    preprocessor: Preprocessor
    running: Smoother = field(default_factory=Smoother)
    areas: dict[str, AreaWatch] = field(default_factory=lambda: {NETWORK: AreaWatch()})
    local: LocalWatch = field(default_factory=LocalWatch)
    lookback: Lookback = field(default_factory=Lookback)
    unusual: UnusualWatch = field(default_factory=UnusualWatch)
    library: int = 0
    """The version that was last announced."""
    zoning: int = 0
    clocks: ClockWatch = field(default_factory=ClockWatch)

    @property
    def time(self) -> int | None:
        """The end of the latest tick, in epoch seconds."""
        tick = self.preprocessor.tick
        return None if tick is None else (tick + 1) * self.preprocessor.presence.tick_s


@dataclass
class Output:
    events: list[Event] = field(default_factory=list)
    history: list[tuple[Measured, Rows]] = field(default_factory=list)
    """A later row replaces an earlier one with the same start."""
    disturbances: dict[tuple[int, int], Disturbance] = field(default_factory=dict)


@dataclass
class Engine:
    state: EngineState
    approach_index: ApproachIndex
    library: Library | None
    """May be replaced between two steps."""
    site: Site = field(default_factory=Site)
    mutes: Sequence[Mute] = ()
    topologies: Topologies | None = None
    """Without it, only the approaches' names say where they lie."""
    baselines: Baselines | None = None

    def step(self, ticks: Ticks, output: Output) -> None:
        """Take ticks that are later than all before, and add what they yield to `output`."""
        aligned = self.approach_index.align(ticks)
        astray = self.approach_index.enrol(ticks.clock_offsets_s).tolist()
        if aligned.values.shape[1] < len(self.approach_index):
            aligned = self.approach_index.align(ticks)
        blocks, unspoken = self._measure(aligned, output), {*astray, *self.state.clocks.faulty}
        for recorded, present in one_ahead(blocks) if len(ticks) > 1 else blocks:
            rows, reporting, diagnoses, incidents, _ = recorded
            events = self._adopt_library(int(rows.start[0]))
            events += self._report_health([d for d in diagnoses if d[1] not in unspoken], rows)
            events += map(self._report_incident, incidents.news)
            events += self._follow_areas(present, reporting)
            events += self._find_unusual(events, rows)
            events += self._follow_intersections(present, reporting)
            output.events += sorted(events, key=attrgetter("time"))
        if unspoken:
            offsets_s = dict(zip(astray, ticks.clock_offsets_s.values(), strict=True))
            output.events += self._report_clocks(offsets_s, int(ticks.numbers[-1]))

    def _measure(self, ticks: Ticks, output: Output) -> Iterator[tuple[Preprocessed, SmoothedRows]]:
        """The half of a step that needs no modes, and so may run a block ahead of the other."""
        preprocessor = self.state.preprocessor
        muted = {self.approach_index.column(mute.detector): mute.until for mute in self.mutes}
        topologies = self.topologies = self.topologies or Topologies(self.approach_index)
        for block in preprocessor.blocks(ticks):
            recorded = preprocessor.rows(block, topologies, self.baselines, muted)
            output.disturbances |= recorded.incidents.disturbances
            output.history.append(preprocessor.history(recorded))
            yield (
                recorded,
                replace(self.state.running.update(recorded.rows), stale=block.stand_ins()),
            )

    def _adopt_library(self, time: int) -> list[Event]:
        state, library = self.state, self.library
        if library is None or library.version == state.library:
            return []
        rezoned, ended = library.zoning != state.zoning, sorted({*state.areas} - {*library.areas})
        state.library, state.zoning = library.version, library.zoning
        state.areas = {scope: state.areas.get(scope) or AreaWatch() for scope in library.areas}
        modes = {mode.id: mode.name for mode in by_id(library.areas[NETWORK].modes)}
        events = [self._event("library_changed", time, NETWORK, NETWORK, modes=modes)]
        if rezoned:
            zones = [scope for scope in library.areas if scope != NETWORK]
            events.append(self._event("zoning_changed", time, NETWORK, NETWORK, zones=zones))
        return events + [self._event("zone_ended", time, ZONE, zone) for zone in ended]

    def _report_health(self, diagnoses: list[Diagnosis], rows: Rows) -> list[Event]:
        events = []
        for tick, column, fault, before in diagnoses:
            if not (name := FAULTS[fault] or FAULTS[before]):
                continue
            type_ = "detector_fault" if FAULTS[fault] else "detector_recovered"
            time = int(rows.start[tick]) + rows.span_s
            events.append(self._detector_event(type_, time, column, fault=name))
        return events

    def _report_clocks(self, offsets_s: dict[int, int], tick: int) -> list[Event]:
        preprocessor = self.state.preprocessor
        preprocessor.presence.expect(
            np.array([*offsets_s], np.int64), tick, len(self.approach_index)
        )
        time = (tick + 1) * preprocessor.presence.tick_s
        news = self.state.clocks.follow(offsets_s, preprocessor.health.fault)
        return [self._detector_event(type_, time, column, **said) for type_, column, said in news]

    def _report_incident(self, news: IncidentUpdate) -> Event:
        type_ = "incident_started" if news.started else "incident_ended"
        details = {"began_at": news.began, "value": news.value}
        return self._detector_event(type_, news.time, news.approach, **details)

    def _follow_areas(self, present: SmoothedRows, reporting: Mask) -> list[Event]:
        areas = self.library.areas if self.library else {}
        earlier, events = self.state.lookback.update(present), []
        for scope, watch in self.state.areas.items():
            changes = watch.follow(area := areas.get(scope), present, reporting)
            for event in self._mode_changes(level_of(scope), [scope], changes):
                event.details.update(explain(event, area, present, earlier, self.approach_index))
                events.append(event)
        return events

    def _find_unusual(self, changes: list[Event], rows: Rows) -> list[Event]:
        areas = self.library.areas if self.library else {}
        found = self.state.unusual.follow(changes, rows, areas, self.site)
        return [self._event(f.type, f.time, level_of(f.scope), f.scope, **f.details) for f in found]

    def _follow_intersections(self, present: SmoothedRows, reporting: Mask) -> list[Event]:
        local = self.library.local if self.library else None
        changes = self.state.local.follow(local, present, reporting, self.approach_index.owner)
        return self._mode_changes(INTERSECTION, self.approach_index.intersections, changes)

    def _mode_changes(self, level: str, scopes: list[str], changes: list[Change]) -> list[Event]:
        library, zoning, events = self.state.library, self.state.zoning, []
        for time, scope, mode, name, previous, confidence in changes:
            said = {"mode": mode, "name": name, "previous": previous, "confidence": confidence}
            events.append(Event("mode_changed", time, library, zoning, level, scopes[scope], said))
        return events

    def _detector_event(self, type_: str, time: int, column: int, **details: object) -> Event:
        intersection, approach = self.approach_index.approaches[column]
        place = {"intersection": intersection, "approach": approach}
        return self._event(type_, time, INTERSECTION, intersection, **place, **details)

    def _event(self, type_: str, time: int, level: str, scope: str, **details: object) -> Event:
        return Event(type_, time, self.state.library, self.state.zoning, level, scope, details)
