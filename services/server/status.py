"""Building the status from the engine's own, and keeping it ready for other threads to read."""

import math
import statistics
from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models import timeline
from ...models.arrays import Floats, Ints
from ...models.features.windows import OpenWindow
from ...models.incidents.watch import watches
from ...models.modes.library import by_id
from ...models.plans.advice import Advice
from ...streaming.changes.turnover import Turnover
from ...streaming.engine.modes import CurrentModes
from ...streaming.engine.plans import AreaPlans
from ...streaming.events import INTERSECTION, NETWORK, level_of
from ...streaming.ids import alike
from ...streaming.pipeline import Pipeline
from ...streaming.queries.forecast import ForecastCache
from ...streaming.queries.snapshot import Snapshot
from ...streaming.refit.thresholds import MARK_S
from ...streaming.store.versions import Zonings
from ..views.open_episodes import episode_fields
from ..views.scene import (
    DetectorNews,
    Forecast,
    ModeSummary,
    Status,
    Stay,
    Transition,
    Verdict,
    Window,
)
from .latest import Latest
from .metrics import Metrics

SHOWN_S = 86400  # of the timeline


@dataclass(frozen=True)
class _Announced:
    """An area's timeline in today's ids, until that or an edit changes it."""

    key: object
    stays: list[timeline.Stay]
    transitions: list[Transition]

    @classmethod
    def of(cls, snapshot: Snapshot, scope: str, before: "_Announced | None") -> "_Announced":
        announced = snapshot.announced.get(scope, ())
        key = len(announced), snapshot.edits, snapshot.library and snapshot.library.version
        if before and before.key == key:
            return before
        counts = timeline.transition_counts(stays := snapshot.names.stays(announced))
        transitions = [
            Transition(source=a, target=b, count=counts[a, b], probability=probability)
            for (a, b), probability in timeline.transition_probabilities(counts).items()
        ]
        return cls(key, stays, transitions)


def _summaries(snapshot: Snapshot) -> list[ModeSummary]:
    if not (library := snapshot.library):
        return []
    modes = [(level_of(s), mode) for s, area in library.areas.items() for mode in by_id(area.modes)]
    dwell_s = timeline.dwell_times(library.areas[NETWORK].stays)
    return [
        ModeSummary(
            id=mode.id,
            name=mode.name,
            level=level,
            share=mode.share,
            typical_dwell_s=statistics.median(s) if (s := dwell_s.get(mode.id)) else None,
        )
        for level, mode in [*modes, *((INTERSECTION, mode) for mode in library.local.modes)]
    ]


def _window(window: OpenWindow, snapshot: Snapshot) -> Window:
    features = window.mu, window.sigma, 60 * window.delta, window.tau
    mu, sigma, delta, tau = (None if math.isnan(x) else round(x, 3) for x in features)
    start, length_s = snapshot.local(window.start), (snapshot.time or 0) - window.start
    return Window(start=start, length_s=length_s, mu=mu, sigma=sigma, delta=delta, tau=tau)


@dataclass(frozen=True)
class _Scopes:
    """Scopes of one level, whose verdicts are made only when somebody asks."""

    level: str
    scopes: Sequence[str]
    current: CurrentModes
    coverage: Floats
    snapshot: Snapshot
    stale: bool

    def modes(self) -> list[str]:
        ids = ["no_data" if self.stale else self.snapshot.names.id(i) for i in self.current.ids]
        return [ids[shown] if shown >= 0 else "no_data" for shown in self.current.shown.tolist()]

    def verdicts(self) -> list[Verdict]:
        verdicts = []
        for i, (scope, mode) in enumerate(zip(self.scopes, self.modes(), strict=True)):
            since = self.snapshot.time if self.stale else int(self.current.since[i])
            sure = None if mode in timeline.VERDICT_NAMES else round(self.current.confidence[i], 3)
            verdict = Verdict(
                level=self.level,
                scope=scope,
                mode=mode,
                name=self.snapshot.names.name(mode),
                since=self.snapshot.local(since) if since else None,
                confidence=sure,
                coverage=0 if self.stale else round(self.coverage[i], 3),
            )
            verdicts.append(verdict)
        return verdicts


class StatusBuilder:
    """A `StatusSource`. Only `refresh` touches the pipeline."""

    def __init__(self, pipeline: Pipeline, *, replay: bool = False) -> None:
        self._pipeline, self._replay, self.folder = pipeline, replay, pipeline.store.folder
        self._forecasts = ForecastCache()
        self._announced: dict[str, _Announced] = {}
        self._modes, self._members = Latest[list[ModeSummary]](), Latest[dict[str, Ints]]()
        self._news, self._alike = Latest[DetectorNews](), Latest[tuple[str, str] | None]()
        self.refresh()
        self.metrics = Metrics(self)

    def status(self) -> Status:
        return self._status

    def intersections(self) -> list[Verdict]:
        gone = self._snapshot.retired_intersections
        return [one for one in self._intersections.verdicts() if one.scope not in gone]

    def snapshot(self) -> Snapshot:
        return self._snapshot

    def refresh(self, *, stale: bool = False, finished: bool = False) -> None:
        """`stale` shows every scope as `no_data`, since the feed has fallen silent."""
        pipeline, index = self._pipeline, self._pipeline.approach_index
        engine = pipeline.status()
        snapshot = pipeline.snapshot(
            np.full_like(engine.values, np.nan) if stale else engine.values
        )
        site, library, zoning, now = snapshot.site, snapshot.library, snapshot.zoning, snapshot.time
        version = library.version if library else 0
        members = self._members.get(
            snapshot.layout, lambda: zoning.columns(index) if zoning else {}
        )
        edited = snapshot.layout, snapshot.edits
        announced = {s: _Announced.of(snapshot, s, self._announced.get(s)) for s in engine.areas}
        verdicts = []
        for scope, current in engine.areas.items():
            coverage = np.array([engine.coverage.of(members.get(scope, slice(None)))])
            if stays := announced[scope].stays:  # after a merge, it may have begun sooner
                current.since[0] = stays[-1].start
            verdicts += _Scopes(
                level_of(scope), [scope], current, coverage, snapshot, stale
            ).verdicts()
        coverage = engine.coverage.by_intersection(index.owner)
        self._intersections = _Scopes(
            INTERSECTION, index.intersections, engine.intersections, coverage, snapshot, stale
        )
        self._snapshot, self._announced, stays = snapshot, announced, announced[NETWORK].stays
        shown = max(bisect(stays, (now or 0) - SHOWN_S, key=timeline.START) - 1, 0)
        plans = {
            scope: AreaPlans(None, Advice(reason="low_coverage")) if stale else own
            for scope, own in engine.plans.items()
            if own.running or (library and scope in library.areas and library.areas[scope].plans)
        }
        self._status = Status(
            **episode_fields(
                pipeline.open_episodes, snapshot.names, snapshot.timezone, now or 0, plans
            ),
            lateness_s=site.lateness_s,
            shows_incidents=watches(site.measure, site.tick_s or 0),
            estimated=site.estimated,
            origin="replay" if self._replay else "simulation" if site.simulated else "live",
            edits=snapshot.edits,
            layout=snapshot.layout,
            measure=site.measure,
            timezone=site.timezone,
            tick_s=site.tick_s,
            time=None if now is None else snapshot.local(now),
            stale=stale,
            finished=finished,
            library=version,
            network=verdicts[0],
            zones=verdicts[1:],
            zone_names=Zonings(pipeline.store).names(zoning) if zoning else {},
            intersections=Counter(self._intersections.modes())
            - Counter(no_data=len(snapshot.retired_intersections)),
            modes=self._modes.get((edited, version), lambda: _summaries(snapshot)),
            timeline=[Stay.of(stay, snapshot.timezone) for stay in stays[shown:]],
            transitions=announced[NETWORK].transitions,
            zone_transitions={s: own.transitions for s, own in announced.items() if s != NETWORK},
            forecast=[] if stale else self._forecast(snapshot, stays),
            readings=pipeline.progress.outcomes,
            site=site.name,
            detectors=self._news.get(
                (edited, (now or 0) // MARK_S), lambda: self._detectors(snapshot)
            ),
            window=None if stale or not engine.window else _window(engine.window, snapshot),
        )

    def _detectors(self, snapshot: Snapshot) -> DetectorNews:
        found = Turnover.of(self._pipeline.store, self._pipeline.approach_index)
        retired = snapshot.decisions.retired_detectors
        used = (a for a in snapshot.approaches if a not in retired)
        return DetectorNews(
            appeared=len(found.appeared),
            vanished=len(found.vanished),
            replaced=found.replaced,
            alike=self._alike.get((snapshot.layout, snapshot.edits), lambda: alike(used)),
        )

    def _forecast(self, snapshot: Snapshot, stays: Sequence[timeline.Stay]) -> list[Forecast]:
        area = snapshot.library.areas[NETWORK] if snapshot.library else None
        made = self._forecasts.forecast(snapshot.site, NETWORK, area, stays, snapshot.time or 0)
        return [
            Forecast(horizon_s=horizon_s, mode=mode, name=snapshot.names.name(mode), probability=p)
            for horizon_s, mode, p, *_ in made
        ]
