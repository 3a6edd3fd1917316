"""Looking back: one moment, one local day, and the log of events."""

import math
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict

from ...models import timeline as transitions
from ...models.arrays import Floats, Ints, widen
from ...models.features.moments import VALUE
from ...models.measures import Measure
from ...models.timeline import VERDICT_NAMES
from ...streaming.calendar import SiteCalendar
from ...streaming.events import INTERSECTION, NETWORK, ZONE, Event, level_of
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from ...streaming.store.history import History
from .cards import UsualDay, usual_day
from .scene import Scene, Stay, Teller, Verdict
from .snapshot import Snapshot


def timeline(snapshot: Snapshot, scope: str) -> list[transitions.Stay]:
    """What was announced for an area; before the first announcement, what `learn` found."""
    announced = snapshot.announced(scope)
    area = snapshot.library.areas.get(scope) if snapshot.library else None
    first = announced[0].start if announced else None
    learned = [stay for stay in area.stays if first is None or stay.start < first] if area else []
    if learned and first is not None:
        # The first announcement comes a few ticks after the first reading. That is no gap.
        end = learned[-1].end or first
        end = first if first - end <= 2 * max(snapshot.site.tick_s or 0, 300) else end
        learned[-1] = learned[-1]._replace(end=end)
    # The library holds a sample of the history, so a gap in it need not be a gap in the data.
    return named(snapshot, [*(stay for stay in learned if stay.mode != "no_data"), *announced])


def named(snapshot: Snapshot, stays: Sequence[transitions.Stay]) -> list[transitions.Stay]:
    """In today's ids and names."""
    names = VERDICT_NAMES | dict(snapshot.names)
    return [s._replace(name=names.get(s.mode, s.name)) for s in snapshot.decisions.stays(stays)]


def values_at(store: Store, snapshot: Snapshot, time: int) -> Floats:
    """Each approach's mean in the row that ends at or just after `time`; NaN in a gap."""
    columns = np.arange(len(snapshot.values))
    history = History(store, snapshot.site.tick_s or 0)
    for span_s, starts in history.overlapping(time - 1, time) if len(columns) else ():
        rows = history.read(starts[:1], columns, span_s)
        values: Floats = rows.moments[0, VALUE]
        return values
    return np.full(len(columns), np.nan, np.float32)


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
    """False for history that `learn` stored: nothing was announced then, whatever happened."""


def present(snapshot: Snapshot) -> Moment:
    return _moment(snapshot, snapshot.time, snapshot.values)


def moment_at(store: Store, snapshot: Snapshot, time: int) -> Moment:
    values = values_at(store, snapshot, time)
    zone_of = snapshot.zoning.zone_of if snapshot.zoning else {}
    zones = np.array([zone_of.get(approach.intersection, "") for approach in snapshot.approaches])
    verdicts = []
    began: dict[str, int] = {}
    for scope in snapshot.library.areas if snapshot.library else [NETWORK]:
        stays = timeline(snapshot, scope)
        stay = next((s for s in reversed(stays) if s.start <= time < (s.end or math.inf)), None)
        own = values if scope == NETWORK else values[zones == scope]
        verdict = Verdict(
            level=level_of(scope),
            scope=scope,
            mode=stay.mode if stay else "no_data",
            name=stay.name if stay else "No data",
            since=snapshot.local(stay.start) if stay else None,
            confidence=None,
            coverage=round(float(np.isfinite(own).sum()) / max(len(own), 1), 3),
        )
        verdicts.append(verdict)
        began |= {scope: stay.start} if stay else {}
    open_episodes = EventLog(store).open_episodes_at(time, began)
    open_episodes.muted = snapshot.decisions.muted(time)
    told = Teller(snapshot.zone, snapshot.names).tell(open_episodes, time)
    moment = _moment(snapshot, time, values)
    moment.watched = any(stay.start <= time for stay in snapshot.announced(NETWORK)[:1])
    moment.scene = Scene(time=moment.time, network=verdicts[0], zones=verdicts[1:], **told)
    return moment


def listed(values: Floats, decimals: int) -> list[float | None]:
    """JSON has no NaN."""
    return [v if math.isfinite(v) else None for v in values.astype(float).round(decimals).tolist()]


def _moment(snapshot: Snapshot, time: int | None, values: Floats) -> Moment:
    return Moment(
        time=None if time is None else snapshot.local(time),
        layout=snapshot.layout,
        values=listed(values, 1),
        loads=listed(np.clip(_loads(snapshot, values), 0, 1), 2),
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
MAX_CELLS = 12_000_000  # rows × approaches read for a chart; a vast network's rows are sampled
MAX_EPISODES = 200


class Episode(BaseModel):
    kind: str
    """`incident` or `unusual`."""
    scope: str
    approach: str | None
    start: datetime


class Day(BaseModel):
    scope: str
    date: date
    start: datetime
    end: datetime
    stays: list[Stay]
    """As announced; before the first announcement, as learned in hindsight."""
    usual: UsualDay | None
    episodes: list[Episode]
    """That began on this day: the scope's unusual ones, and the incidents inside it."""
    history: tuple[datetime, datetime] | None
    """From the first stored row to the last."""


class Series(BaseModel):
    approach: str
    values: list[float | None]
    """The mean of each `step_s` from the day's start."""


class IntersectionDay(Day):
    step_s: int
    series: list[Series]


def area_day(store: Store, snapshot: Snapshot, scope: str, day: date) -> Day:
    shown = _day(store, snapshot, scope, day, timeline(snapshot, scope))
    if snapshot.library and scope in snapshot.library.areas:
        shown.usual = usual_day(store, day, scope, snapshot.library)
    zone_of = snapshot.zoning.zone_of if snapshot.zoning else {}
    if level_of(scope) == "zone":
        shown.episodes = [e for e in shown.episodes if scope in (e.scope, zone_of.get(e.scope))]
    else:
        shown.episodes = [e for e in shown.episodes if e.kind == "incident" or e.scope == scope]
    return shown


def intersection_day(store: Store, snapshot: Snapshot, id_: str, day: date) -> IntersectionDay:
    start, end = _bounds(snapshot, day)
    stays = EventLog(store).intersection_stays(id_, start, end)
    shown = _day(store, snapshot, id_, day, named(snapshot, stays))
    shown.episodes = [e for e in shown.episodes if e.kind == "incident" and e.scope == id_]
    approaches = {n: a.name for n, a in enumerate(snapshot.approaches) if a.intersection == id_}
    step_s, means = _means(store, snapshot, np.array(list(approaches)), start, end)
    series = [
        Series(approach=name, values=listed(values, 1))
        for name, values in zip(approaches.values(), means.T, strict=True)
    ]
    return IntersectionDay(**dict(shown), step_s=step_s, series=series)


def _bounds(snapshot: Snapshot, day: date) -> tuple[int, int]:
    calendar = SiteCalendar.of(snapshot.site)
    return calendar.midnight(day), calendar.midnight(day + timedelta(1))


def _day(
    store: Store, snapshot: Snapshot, scope: str, day: date, stays: Sequence[transitions.Stay]
) -> Day:
    (start, end), local = _bounds(snapshot, day), snapshot.local
    span = History(store, snapshot.site.tick_s or 0).period()
    beginnings = "incident_started", "unusual_started"
    events = EventLog(store).between(beginnings, start, end, limit=MAX_EPISODES)
    return Day(
        scope=scope,
        date=day,
        start=local(start),
        end=local(end),
        stays=[
            Stay(start=local(began), end=ended and local(ended), mode=mode, name=name)
            for began, ended, mode, name in stays
            if began < end and (ended is None or ended > start)
        ],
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


def _means(
    store: Store, snapshot: Snapshot, columns: Ints, start: int, end: int
) -> tuple[int, Floats]:
    """The step, and the means (step, column)."""
    history = History(store, snapshot.site.tick_s or 0)
    stored = list(history.overlapping(start, end))
    most = max(MAX_CELLS // len(snapshot.values), 1)
    strides = [-(-len(starts) // most) for _, starts in stored]
    step_s = max([STEP_S, *(span_s * n for (span_s, _), n in zip(stored, strides, strict=True))])
    total, count = np.zeros((2, -(-(end - start) // step_s), len(columns)))
    for (span_s, starts), stride in zip(stored, strides, strict=True):
        rows = history.read(starts[::stride], columns, span_s)
        steps, values = np.maximum(rows.start - start, 0) // step_s, rows.moments[:, VALUE]
        np.add.at(total, steps, np.nan_to_num(values))
        np.add.at(count, steps, np.isfinite(values))
    return step_s, total / np.where(count, count, np.nan)


Topic = Literal["modes", "incidents", "unusual", "faults", "learning", "intersections"]

_TYPES = {
    "incidents": ("incident_started", "incident_ended"),
    "unusual": ("unusual_started", "unusual_ended"),
    "faults": ("detector_fault", "detector_recovered"),
    "learning": ("library_changed", "zoning_changed", "zone_ended"),
}
_LEVELS = {"modes": (NETWORK, ZONE), "intersections": (INTERSECTION,)}
NEWSWORTHY: tuple[Topic, ...] = ("modes", "incidents", "unusual", "faults")


class Entry(BaseModel):
    """An event as `export events` prints it, with the fields of its type."""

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
    scope: str | None,
    before: int,
    limit: int,
) -> list[Entry]:
    log = EventLog(store)
    found: list[tuple[int, Event]] = []
    for topic in topics:
        if topic in _LEVELS:
            found += log.latest_changes(_LEVELS[topic], before=before, scope=scope, limit=limit)
        else:
            found += log.latest(_TYPES[topic], before=before, scope=scope, limit=limit)
    return [
        Entry(sequence=sequence, **event.to_json(snapshot.zone))
        for sequence, event in sorted(found, key=lambda numbered: -numbered[0])[:limit]
    ]
