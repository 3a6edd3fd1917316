"""Looking back: one moment, one local day, and the log of events."""

import math
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from ...models import timeline
from ...models.arrays import Floats, widen
from ...models.expected.model import TimeSlots
from ...models.measures import Measure
from ...models.timeline import ANNOUNCED, HINDSIGHT
from ...streaming.calendar import SiteCalendar
from ...streaming.engine.anomalies import ExpectedValues
from ...streaming.engine.plans import advised_then
from ...streaming.events import (
    ENDINGS,
    INTERSECTION,
    NETWORK,
    ZONE,
    AnomalyStarted,
    DetectorFault,
    IncidentStarted,
    LibraryChanged,
    ModeChanged,
    OpenEpisodes,
    PlanAdvised,
    SiteChanged,
    UnusualStarted,
    ZoneEnded,
    ZoningChanged,
    level_of,
)
from ...streaming.queries.snapshot import Snapshot
from ...streaming.queries.timeline import Past, stay_at
from ...streaming.queries.values import coverage_at, means, values_at
from ...streaming.store import Store
from ...streaming.store.events import EventLog, Kinds, Numbered, Page
from ...streaming.store.history import History
from ...streaming.store.versions import Zonings
from ...streaming.ticks import ApproachIndex
from .cards import UsualDay, usual_day
from .open_episodes import episode_fields
from .scene import Scene, Stay, Verdict

LONG_QUEUE = {Measure.QUEUE_M: 200, Measure.QUEUE_VEH: 27}  # it will not clear in one cycle
CRAWL = 0.3  # of the speed in free flow
BUSIEST = 0.95  # the quantile of approaches' peaks that counts as fully loaded


class Moment(BaseModel):
    """The lists follow the map's approaches. None stands for a silent or faulty detector."""

    time: datetime | None
    layout: str
    values: list[float | None]
    """In the site's measure."""
    loads: list[float | None]
    """How heavy each value is, from 0 to 1."""
    scene: Scene | None = None
    """Of a past time. The present one is the status."""
    watched: bool = True
    """False where the network's mode was not announced, and no incident or fault could be."""
    zone_names: dict[str, str] = {}
    """Of a past time's zones."""


def present(snapshot: Snapshot) -> Moment:
    return _moment(snapshot, snapshot.time, snapshot.values)


def moment_at(store: Store, snapshot: Snapshot, time: int) -> Moment:
    past, history = Past(store, snapshot), History(store, snapshot.site.tick_s)
    stays, index = past.areas_at(time), ApproachIndex(snapshot.approaches)
    moment = _moment(snapshot, time, values := values_at(history, len(index), time))
    announced = [scope for scope, stay in stays.items() if stay and stay.source == ANNOUNCED]
    moment.watched = NETWORK in announced
    open_episodes = (
        EventLog(store).open_episodes_at(time, announced) if announced else OpenEpisodes()
    )
    faults = open_episodes.open(DetectorFault)
    coverage = coverage_at(history, snapshot, index, time, values, faults)
    open_episodes.muted, columns = snapshot.decisions.muted(time), {}
    if zoning := past.zoning_at(time, ANNOUNCED if moment.watched else HINDSIGHT):
        columns = zoning.columns(index)
        moment.zone_names = Zonings(store).names(zoning)
    network, *zones = (
        Verdict(
            level=level_of(scope),
            scope=scope,
            mode=stay.mode if stay else "no_data",
            name=stay.name if stay else "No data",
            since=snapshot.local(stay.start) if stay else None,
            confidence=None,
            coverage=round(coverage.of(columns.get(scope, slice(None))), 3),
            source="announced" if scope in announced else "hindsight",
        )
        for scope, stay in stays.items()
    )
    plans = advised_then(open_episodes, time)
    episodes = episode_fields(open_episodes, snapshot.names, snapshot.timezone, time, plans)
    moment.scene = Scene(time=moment.time, network=network, zones=zones, **episodes)
    return moment


def _numbers(values: Floats, decimals: int) -> list[float | None]:
    """JSON has no NaN."""
    return [v if math.isfinite(v) else None for v in values.astype(float).round(decimals).tolist()]


def _moment(snapshot: Snapshot, time: int | None, values: Floats) -> Moment:
    return Moment(
        time=None if time is None else snapshot.local(time),
        layout=snapshot.layout,
        values=_numbers(values, 1),
        loads=_numbers(np.clip(_loads(snapshot, values), 0, 1), 2),
    )


def _loads(snapshot: Snapshot, values: Floats) -> Floats:
    measure = snapshot.site.measure
    if measure.is_queue:
        return values / LONG_QUEUE[measure]
    # The library knows each approach's level at its peak, or for speeds in free flow.
    usual = snapshot.library.local.model.load_scale.usual if snapshot.library else None
    if usual is not None:
        usual = widen(usual if measure is Measure.SPEED else usual**2, len(values), np.nan)
    known = values if usual is None else usual
    top = max(float(np.quantile(known[np.isfinite(known)].tolist() or [1], BUSIEST)), 1e-6)
    if measure is not Measure.SPEED:
        return values / top
    free = top if usual is None else np.where(usual > 0, usual, top)
    loads: Floats = (1 - values / free) / (1 - CRAWL)
    return loads


STEP_S = 300  # of a chart: several signal cycles, so that it shows the traffic and not the signal
MAX_EPISODES = 200


class Episode(BaseModel):
    kind: str
    """`incident`, `anomaly` or `unusual`."""
    scope: str
    approach: str | None
    start: datetime


class Day(BaseModel):
    scope: str
    date: date
    start: datetime
    end: datetime
    stays: list[Stay]
    """As announced, and in hindsight wherever no mode was."""
    usual: UsualDay | None
    episodes: list[Episode]
    """That began on this day: the scope's unusual ones, and its incidents and anomalies."""
    history: tuple[datetime, datetime] | None
    """From the first stored row to the last."""


class Series(BaseModel):
    approach: str
    values: list[float | None]
    """The mean of each `step_s` from the day's start."""
    low: list[float | None] = []
    high: list[float | None] = []
    """What it usually lies between on such a day. Empty until that has been learned."""


class IntersectionDay(Day):
    step_s: int
    series: list[Series]


def area_day(store: Store, snapshot: Snapshot, scope: str, day: date) -> Day:
    past = Past(store, snapshot)
    shown = _day(store, snapshot, scope, day, partial(past.area, scope))
    if snapshot.library and scope in snapshot.library.areas:
        shown.usual = usual_day(store, day, scope, snapshot.library)

    def zone_of(episode: Episode) -> str:
        zoning = past.zoning_at(int(episode.start.timestamp()), ANNOUNCED)
        return zoning.zone_of.get(episode.scope, "") if zoning else ""

    if level_of(scope) == ZONE:
        shown.episodes = [e for e in shown.episodes if scope in (e.scope, zone_of(e))]
    else:
        shown.episodes = [e for e in shown.episodes if e.kind != "unusual" or e.scope == scope]
    return shown


def intersection_day(store: Store, snapshot: Snapshot, id_: str, day: date) -> IntersectionDay:
    start, end = _bounds(snapshot, day)
    shown = _day(store, snapshot, id_, day, partial(Past(store, snapshot).intersection, id_))
    shown.episodes = [e for e in shown.episodes if e.kind != "unusual" and e.scope == id_]
    approaches = {n: a.name for n, a in enumerate(snapshot.approaches) if a.intersection == id_}
    history, width = History(store, snapshot.site.tick_s), len(snapshot.values)
    step_s, table = means(
        history, np.array([*approaches]), start, end, width=width, least_step_s=STEP_S
    )
    series = {
        column: Series(approach=name, values=_numbers(values, 1))
        for (column, name), values in zip(approaches.items(), table.T, strict=True)
    }
    if model := (store.load(ExpectedValues) or ExpectedValues()).by_measure.get(
        snapshot.site.measure
    ):
        known = np.array([column for column in series if column < len(model.owner)], np.int64)
        at = SiteCalendar.of(snapshot.site).locate(start + step_s * np.arange(len(table)))
        lows, highs = model.band(TimeSlots.of(at, model.span_s), known)
        for column, low, high in zip(known.tolist(), lows.T, highs.T, strict=True):
            series[column].low, series[column].high = _numbers(low, 1), _numbers(high, 1)
    return IntersectionDay(**dict(shown), step_s=step_s, series=[*series.values()])


def _bounds(snapshot: Snapshot, day: date) -> tuple[int, int]:
    calendar = SiteCalendar.of(snapshot.site)
    return calendar.midnight(day), calendar.midnight(day + timedelta(1))


def _day(
    store: Store,
    snapshot: Snapshot,
    scope: str,
    day: date,
    stays_of: Callable[[int, int], list[timeline.Stay]],
) -> Day:
    (start, end), local = _bounds(snapshot, day), snapshot.local
    span = History(store, snapshot.site.tick_s).period()
    events = EventLog(store).between(
        (IncidentStarted, AnomalyStarted, UnusualStarted), start, end, limit=MAX_EPISODES
    )
    if (stays := stays_of(start, end)) and (first := stay_at(stays_of, start)):
        stays[0] = stays[0]._replace(start=first.start)
    return Day(
        scope=scope,
        date=day,
        start=local(start),
        end=local(end),
        stays=[Stay.of(stay, snapshot.timezone) for stay in stays],
        usual=None,
        episodes=[
            Episode(
                kind=event.type.removesuffix("_started"),
                scope=event.scope,
                approach=event.details.get("approach"),
                start=local(event.time),
            )
            for event in events
        ],
        history=span and (local(span[0]), local(span[1])),
    )


Topic = Literal[
    "modes", "incidents", "anomalies", "unusual", "faults", "learning", "plans", "intersections"
]

_KINDS: dict[str, Kinds] = {
    "incidents": (IncidentStarted, ENDINGS[IncidentStarted]),
    "anomalies": (AnomalyStarted, ENDINGS[AnomalyStarted]),
    "unusual": (UnusualStarted, ENDINGS[UnusualStarted]),
    "faults": (DetectorFault, ENDINGS[DetectorFault]),
    "plans": (PlanAdvised,),
    "learning": (LibraryChanged, ZoningChanged, ZoneEnded, SiteChanged),
}
_LEVELS = {"modes": (NETWORK, ZONE), "intersections": (INTERSECTION,)}
NEWSWORTHY: tuple[Topic, ...] = ("modes", "incidents", "anomalies", "unusual", "faults")


class Entry(BaseModel):
    """An event as `export events` prints it, but with today's ids and names of modes."""

    model_config = ConfigDict(extra="allow")

    sequence: int
    """Give the last one as `before` for the next page."""
    id: str
    type: str
    time: datetime
    level: str
    scope: str


def latest_events(
    store: Store,
    snapshot: Snapshot,
    topics: set[Topic],
    *,
    scope: str | None = None,
    zone: str | None = None,
    day: date | None = None,
    before: int,
    limit: int,
) -> list[Entry]:
    """A `zone` has its own events, and those of the intersections that are in it now."""
    log, entries, scopes = EventLog(store), list[Entry](), [scope] if scope else None
    if zone:
        zone_of = snapshot.zoning.zone_of if snapshot.zoning else {}
        scopes = [zone, *(node for node, own in zone_of.items() if own == zone)]
    while len(entries) < limit:
        page = Page(before, limit, scopes, _bounds(snapshot, day) if day else timeline.ALWAYS)
        found: list[Numbered] = []
        for topic in topics:
            if topic in _LEVELS:
                found += log.latest_changes(_LEVELS[topic], page)
            else:
                found += log.latest(_KINDS[topic], page)
        if not found:
            break
        for before, announced in sorted(found, key=lambda numbered: -numbered[0])[:limit]:
            event = snapshot.names.event(announced)
            if not isinstance(event, ModeChanged) or event.mode != event.previous:  # merged since
                entries.append(Entry(sequence=before, **event.to_json(snapshot.timezone)))
    return entries[:limit]
