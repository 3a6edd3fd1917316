"""A pipeline's state as a `Status`, kept ready for other threads to read."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ..models.arrays import Floats, Ints, widen
from ..models.health.watch import MISSING
from ..models.modes import transitions
from ..models.modes.library import AreaModes, by_id
from ..models.modes.verdicts import VERDICT_NAMES
from ..streaming.board import Board
from ..streaming.events import INTERSECTION, NETWORK, level_of
from ..streaming.forecasting import Outlook
from ..streaming.pipeline import Pipeline
from ..streaming.store.zonings import Zonings
from .metrics import Metrics
from .status import Forecast, ModeSummary, Status, Stay, Transition, Verdict
from .views.notices import Teller
from .views.snapshot import Snapshot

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
        modes = [
            (level_of(scope), mode) for scope, area in areas.items() for mode in by_id(area.modes)
        ]
        modes += [(INTERSECTION, mode) for mode in library.local.modes] if library else []
        stays = pipeline.timelines[NETWORK]
        names = {stay.mode: stay.name for stay in stays} | VERDICT_NAMES
        names |= pipeline.decisions.names | {mode.id: mode.name for _, mode in modes}
        *area_scopes, self._intersections = self._scopes(names, stale)
        network, *zones = (scopes.verdicts()[0] for scopes in area_scopes)

        dwell_s = transitions.dwell_times(self._known_stays(areas.get(NETWORK)))
        now = pipeline.time or 0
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
            modes=[
                ModeSummary(
                    id=mode.id,
                    name=mode.name,
                    level=level,
                    share=mode.share,
                    typical_dwell_s=statistics.median(s) if (s := dwell_s.get(mode.id)) else None,
                )
                for level, mode in modes
            ],
            timeline=[
                Stay(start=self._time(start), end=self._time(end), mode=mode, name=names[mode])
                for start, end, mode, _ in stays
                if end is None or end > now - SHOWN_S
            ],
            transitions=_transitions(stays),
            zone_transitions={z.scope: _transitions(pipeline.timelines[z.scope]) for z in zones},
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

    def _known_stays(self, area: AreaModes | None) -> list[transitions.Stay]:
        """The library's history in hindsight, then what has been announced since."""
        announced = self._pipeline.timelines[NETWORK]
        if area is None:
            return announced
        until = area.until
        later = [stay for stay in announced if stay.start >= until]
        return [*area.stays, transitions.Stay(until, until, "no_data"), *later]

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


def _transitions(stays: list[transitions.Stay]) -> list[Transition]:
    counts = transitions.transition_counts(stays)
    return [
        Transition(source=a, target=b, count=counts[a, b], probability=probability)
        for (a, b), probability in transitions.transition_probabilities(counts).items()
    ]
