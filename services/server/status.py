"""Building the status from the engine's own, and keeping it ready for other threads to read."""

import statistics
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ...models import timeline as transitions
from ...models.arrays import Floats, Ints, widen
from ...models.health.faults import MISSING
from ...models.modes.library import AreaModes, by_id
from ...models.timeline import VERDICT_NAMES
from ...streaming.engine.modes import CurrentModes
from ...streaming.events import INTERSECTION, NETWORK, level_of
from ...streaming.pipeline import Pipeline
from ...streaming.queries.forecast import ForecastCache
from ...streaming.store.versions import Zonings
from ..views.scene import Forecast, ModeSummary, Status, Stay, Teller, Transition, Verdict
from ..views.snapshot import Snapshot
from .metrics import Metrics


@dataclass(frozen=True)
class ModeStats:
    key: object
    names: dict[str, str]
    """Of modes, by id."""
    modes: list[ModeSummary]
    transitions: dict[str, list[Transition]]
    """By scope."""

    @classmethod
    def of(cls, pipeline: Pipeline, before: "ModeStats | None") -> "ModeStats":
        """`before` itself, unless an area's mode, the library or a decision has changed."""
        library, timelines = pipeline.library, pipeline.timelines
        areas = library.areas if library else {}
        scopes = {NETWORK, *areas, *(pipeline.state.areas if pipeline.state else ())}
        key = library and library.version, pipeline.edits, {s: len(timelines[s]) for s in scopes}
        if before and before.key == key:
            return before
        modes = [(level_of(s), mode) for s, area in areas.items() for mode in by_id(area.modes)]
        modes += [(INTERSECTION, mode) for mode in library.local.modes] if library else []
        names = {stay.mode: stay.name for stay in timelines[NETWORK]} | VERDICT_NAMES
        names |= pipeline.decisions.names | {mode.id: mode.name for _, mode in modes}
        dwell_s = transitions.dwell_times(_known_stays(areas.get(NETWORK), timelines[NETWORK]))
        summaries = [
            ModeSummary(
                id=mode.id,
                name=mode.name,
                level=level,
                share=mode.share,
                typical_dwell_s=statistics.median(s) if (s := dwell_s.get(mode.id)) else None,
            )
            for level, mode in modes
        ]
        return cls(key, names, summaries, {s: _transitions(timelines[s]) for s in scopes})


def _known_stays(
    area: AreaModes | None, announced: Sequence[transitions.Stay]
) -> Sequence[transitions.Stay]:
    """The library's history in hindsight, then what has been announced since."""
    if area is None:
        return announced
    later = [stay for stay in announced if stay.start >= area.until]
    return [*area.stays, transitions.Stay(area.until, area.until, "no_data"), *later]


def _transitions(stays: Sequence[transitions.Stay]) -> list[Transition]:
    counts = transitions.transition_counts(stays)
    return [
        Transition(source=a, target=b, count=counts[a, b], probability=probability)
        for (a, b), probability in transitions.transition_probabilities(counts).items()
    ]


SHOWN_S = 86400  # of the timeline


@dataclass(frozen=True)
class _Scopes:
    """A copy of one board, from which verdicts are made only when somebody asks."""

    level: str
    scopes: Sequence[str]
    current: CurrentModes
    coverage: Floats
    names: dict[str, str]
    zone: ZoneInfo
    silent_since: int | None

    def modes(self) -> list[str]:
        ids = ["no_data"] * len(self.current.ids) if self.silent_since else self.current.ids
        return [ids[shown] if shown >= 0 else "no_data" for shown in self.current.shown.tolist()]

    def verdicts(self) -> list[Verdict]:
        verdicts = []
        for i, (scope, mode) in enumerate(zip(self.scopes, self.modes(), strict=True)):
            since = self.silent_since or int(self.current.since[i])
            verdict = Verdict(
                level=self.level,
                scope=scope,
                mode=mode,
                name=self.names.get(mode, mode),
                since=datetime.fromtimestamp(since, self.zone) if since else None,
                confidence=None if mode in VERDICT_NAMES else round(self.current.confidence[i], 3),
                coverage=0 if self.silent_since else round(self.coverage[i], 3),
            )
            verdicts.append(verdict)
        return verdicts


class StatusBuilder:
    """A `Source`. Only `refresh` touches the pipeline."""

    def __init__(self, pipeline: Pipeline, *, replay: bool = False) -> None:
        self._replay = replay
        self._pipeline, self.folder = pipeline, pipeline.store.folder
        self._zone = ZoneInfo(pipeline.site.timezone)
        self._forecasts = ForecastCache()
        self._past: ModeStats | None = None
        self._members: tuple[tuple[int, int], dict[str, Ints]] = (0, 0), {}
        self.refresh()
        self.metrics = Metrics(self)

    def status(self) -> Status:
        return self._status

    def intersections(self) -> list[Verdict]:
        return self._intersections.verdicts()

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def refresh(self, *, stale: bool = False, finished: bool = False) -> None:
        """`stale` shows every scope as `no_data`, since the feed has fallen silent."""
        pipeline, library = self._pipeline, self._pipeline.library
        areas = library.areas if library else {}
        past = self._past = ModeStats.of(pipeline, self._past)
        names, stays = past.names, pipeline.timelines[NETWORK]
        *area_scopes, self._intersections = self._scopes(names, stale)
        network, *zones = (scopes.verdicts()[0] for scopes in area_scopes)

        now = pipeline.time or 0
        shown = bisect(stays, now - SHOWN_S, key=lambda stay: stay.start)
        self._snapshot = Snapshot.of(pipeline, names, stale=stale)
        site, open_episodes = pipeline.site, pipeline.open_episodes
        self._status = Status(
            **Teller(self._zone, names).tell(open_episodes, now),
            lateness_s=site.lateness_s,
            origin="replay" if self._replay else "simulation" if site.simulated else "live",
            edits=pipeline.edits,
            layout=self._snapshot.layout,
            measure=pipeline.site.measure,
            timezone=pipeline.site.timezone,
            tick_s=pipeline.site.tick_s,
            time=self._time(pipeline.time),
            stale=stale,
            finished=finished,
            library=library.version if library else 0,
            network=network,
            zones=zones,
            zone_names=Zonings(pipeline.store).names(pipeline.zoning) if pipeline.zoning else {},
            intersections=Counter(self._intersections.modes()),
            modes=past.modes,
            timeline=[
                Stay(start=self._time(start), end=self._time(end), mode=mode, name=names[mode])
                for start, end, mode, _ in stays[max(shown - 1, 0) :]
            ],
            transitions=past.transitions[NETWORK],
            zone_transitions={zone.scope: past.transitions[zone.scope] for zone in zones},
            forecast=[] if stale else self._forecast(areas.get(NETWORK), names),
            readings=pipeline.progress.outcomes,
        )

    def _scopes(self, names: dict[str, str], stale: bool) -> list[_Scopes]:
        """The network, each zone, and lastly the intersections."""
        pipeline, state, owner = (
            self._pipeline,
            self._pipeline.state,
            self._pipeline.approach_index.owner,
        )
        reporting = expected = np.zeros(len(owner), bool)
        if state and pipeline.tick is not None:
            reporting, expected = state.preprocessor.presence.at(pipeline.tick, len(owner))
            reporting &= widen(state.preprocessor.health.fault, len(owner), 0) <= MISSING
            muted = [
                pipeline.approach_index.column(detector)
                for detector in pipeline.open_episodes.muted
            ]
            reporting[muted] = expected[muted] = False

        def scopes(
            level: str, ids: Sequence[str], current: CurrentModes, coverage: Floats
        ) -> _Scopes:
            silent_since = pipeline.time if stale else None
            return _Scopes(
                level, ids, current.copy(len(ids)), coverage, names, self._zone, silent_since
            )

        currents = (
            {scope: w.current for scope, w in state.areas.items()}
            if state
            else {NETWORK: CurrentModes()}
        )
        result = []
        for scope, current in currents.items():
            inside = self._zone_columns().get(scope, slice(None))
            coverage = reporting[inside].sum(keepdims=True) / max(expected[inside].sum(), 1)
            result.append(scopes(level_of(scope), [scope], current, coverage))
        coverage = np.bincount(owner, reporting) / np.maximum(np.bincount(owner, expected), 1)
        current = state.local.current if state else CurrentModes()
        return [
            *result,
            scopes(INTERSECTION, pipeline.approach_index.intersections, current, coverage),
        ]

    def _zone_columns(self) -> dict[str, Ints]:
        zoning, approach_index = self._pipeline.zoning, self._pipeline.approach_index
        if zoning and self._members[0] != (key := (zoning.version, len(approach_index))):
            self._members = key, zoning.columns(approach_index)
        return self._members[1]

    def _forecast(self, area: AreaModes | None, names: dict[str, str]) -> list[Forecast]:
        pipeline = self._pipeline
        predictions = self._forecasts.forecast(
            pipeline.site, NETWORK, area, pipeline.timelines[NETWORK], pipeline.time or 0
        )
        return [
            Forecast(
                horizon_s=p.horizon_s, mode=p.mode, name=names[p.mode], probability=p.probability
            )
            for p in predictions
        ]

    def _time(self, seconds: int | None) -> datetime | None:
        return None if seconds is None else datetime.fromtimestamp(seconds, self._zone)
