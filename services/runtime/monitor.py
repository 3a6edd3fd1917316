"""A pipeline's state as a `Status`, kept ready for other threads to read."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ...models.arrays import Floats, Ints, widen
from ...models.health.watch import MISSING
from ...models.modes.library import AreaModes
from ...models.modes.verdicts import VERDICT_NAMES
from ...streaming.analysis.forecasting import Outlook
from ...streaming.events import INTERSECTION, NETWORK, level_of
from ...streaming.pipeline import Pipeline
from ...streaming.store.zonings import Zonings
from ...streaming.tracking.board import Board
from ..views.notices import Teller
from ..views.snapshot import Snapshot
from .metrics import Metrics
from .retrospect import Retrospect
from .status import Forecast, Status, Stay, Verdict

SHOWN_S = 86400  # of the timeline


@dataclass(frozen=True)
class _Scopes:
    """A copy of one board, from which verdicts are made only when somebody asks."""

    level: str
    scopes: Sequence[str]
    board: Board
    coverage: Floats
    names: dict[str, str]
    zone: ZoneInfo
    silent_since: int | None

    def modes(self) -> list[str]:
        ids = ["no_data"] * len(self.board.ids) if self.silent_since else self.board.ids
        return [ids[shown] if shown >= 0 else "no_data" for shown in self.board.shown.tolist()]

    def verdicts(self) -> list[Verdict]:
        verdicts = []
        for i, (scope, mode) in enumerate(zip(self.scopes, self.modes(), strict=True)):
            since = self.silent_since or int(self.board.since[i])
            verdict = Verdict(
                level=self.level,
                scope=scope,
                mode=mode,
                name=self.names.get(mode, mode),
                since=datetime.fromtimestamp(since, self.zone) if since else None,
                confidence=None if mode in VERDICT_NAMES else round(self.board.confidence[i], 3),
                coverage=0 if self.silent_since else round(self.coverage[i], 3),
            )
            verdicts.append(verdict)
        return verdicts


class Monitor:
    """A `Source`. Only `refresh` touches the pipeline."""

    def __init__(self, pipeline: Pipeline, *, replay: bool = False) -> None:
        self._replay = replay
        self._pipeline, self.folder = pipeline, pipeline.store.folder
        self._zone = ZoneInfo(pipeline.site.timezone)
        self._outlook = Outlook()
        self._past: Retrospect | None = None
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
        past = self._past = Retrospect.of(pipeline, self._past)
        names, stays = past.names, pipeline.timelines[NETWORK]
        *area_scopes, self._intersections = self._scopes(names, stale)
        network, *zones = (scopes.verdicts()[0] for scopes in area_scopes)

        now = pipeline.time or 0
        shown = bisect(stays, now - SHOWN_S, key=lambda stay: stay.start)
        self._snapshot = Snapshot.of(pipeline, names, stale=stale)
        site, notices = pipeline.site, pipeline.notices
        self._status = Status(
            **Teller(self._zone, names).tell(notices, now),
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
        pipeline, state, owner = self._pipeline, self._pipeline.state, self._pipeline.roster.owner
        reporting = expected = np.zeros(len(owner), bool)
        if state and pipeline.tick is not None:
            reporting, expected = state.recorder.presence.at(pipeline.tick, len(owner))
            reporting &= widen(state.recorder.health.fault, len(owner), 0) <= MISSING
            muted = [pipeline.roster.column(detector) for detector in pipeline.notices.muted]
            reporting[muted] = expected[muted] = False

        def scopes(level: str, ids: Sequence[str], board: Board, coverage: Floats) -> _Scopes:
            silent_since = pipeline.time if stale else None
            return _Scopes(
                level, ids, board.copy(len(ids)), coverage, names, self._zone, silent_since
            )

        boards = (
            {scope: w.board for scope, w in state.areas.items()} if state else {NETWORK: Board()}
        )
        result = []
        for scope, board in boards.items():
            inside = self._zone_columns().get(scope, slice(None))
            coverage = reporting[inside].sum(keepdims=True) / max(expected[inside].sum(), 1)
            result.append(scopes(level_of(scope), [scope], board, coverage))
        coverage = np.bincount(owner, reporting) / np.maximum(np.bincount(owner, expected), 1)
        board = state.local.board if state else Board()
        return [*result, scopes(INTERSECTION, pipeline.roster.intersections, board, coverage)]

    def _zone_columns(self) -> dict[str, Ints]:
        zoning, roster = self._pipeline.zoning, self._pipeline.roster
        if zoning and self._members[0] != (key := (zoning.version, len(roster))):
            self._members = key, zoning.columns(roster)
        return self._members[1]

    def _forecast(self, area: AreaModes | None, names: dict[str, str]) -> list[Forecast]:
        pipeline = self._pipeline
        predictions = self._outlook.forecast(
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
