"""One local day of an area or an intersection."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta

import numpy as np
from pydantic import BaseModel

from ...models.arrays import Floats, Ints
from ...models.modes import transitions
from ...models.rows import VALUE
from ...streaming.calendar import SiteCalendar
from ...streaming.events import level_of
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from ...streaming.store.history import History
from ..runtime.status import Stay
from . import past
from .cards import UsualDay, usual_day
from .moment import listed
from .snapshot import Snapshot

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
    shown = _day(store, snapshot, scope, day, past.timeline(snapshot, scope))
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
    shown = _day(store, snapshot, id_, day, past.named(snapshot, stays))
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
