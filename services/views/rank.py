"""The worst approaches and hours of a period, and their trend."""

from datetime import timedelta

import numpy as np
from pydantic import BaseModel

from ...models.arrays import Floats, Ints
from ...models.comparison.change import change_in
from ...models.comparison.days import Days, members, typical_hours
from ...models.measures import Measure
from ...models.timeline import EARLIEST, LATEST
from ...streaming.calendar import SiteCalendar
from ...streaming.decisions import Period
from ...streaming.errors import InputError
from ...streaming.places import Places
from ...streaming.queries.hourly import HOURS, hourly
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from .measures import unit_of
from .periods import Dates, When, epoch_s, stored_period, within_history
from .rank_and_compare import (
    Judged,
    NamedApproach,
    chosen_measure,
    judged,
    named,
)
from .tables import Table

DEFAULT_DAYS = 28
TREND_DAYS = 12  # with fewer, hardly any weekday is seen twice
LEAST_MEASURED = 0.25  # of the hours that the usual approach has: with less, one is not ranked


class RankedApproach(Judged, NamedApproach):
    """Its change is the trend, from the period's first day to its last."""

    rank: int
    mean: float
    worst_hour: str
    """Such as `Working days 08:00`."""
    worst_hour_mean: float
    days: int


class RankedHour(Judged):
    rank: int
    day_type: str
    hour: int
    """When it begins, by the local clock."""
    mean: float
    """Of all approaches."""
    worst_place: str
    worst_place_mean: float
    days: int


class Ranking(BaseModel):
    """The worst come first: the highest values, or for speeds the lowest."""

    measure: Measure
    unit: str
    place: str
    period: Dates
    approaches: list[RankedApproach]
    hours: list[RankedHour]
    notes: list[str]

    def approach_table(self) -> Table:
        own = "mean", "worst_hour", "worst_hour_mean", "days"
        return _table(("rank", *NamedApproach.model_fields, *own), self.approaches)

    def hour_table(self) -> Table:
        own = "day_type", "hour", "mean", "worst_place", "worst_place_mean", "days"
        return _table(("rank", *own), self.hours)


def rank(
    store: Store,
    *,
    since: When | None = None,
    until: When | None = None,
    measure: str | None = None,
    places: Places | None = None,
    hours: tuple[int, int] | None = None,
    working_days: bool = False,
) -> Ranking:
    """By default, of the latest four weeks, the site's own measure and the whole site."""
    kind, calendar = chosen_measure(store, measure), SiteCalendar.of(store.site())
    period, places = _period(store, since, until, calendar), places or Places()
    found = hourly(store, Snapshot.of(store), kind, period)
    times = found.times(hours, working_days=working_days)
    heard = sum(
        (~np.isnan(day[own >= 0])).sum(0) for day, own in zip(found.values, times, strict=True)
    )
    heard = np.where([approach in places for approach in found.approaches], heard, 0)
    if not heard.any():
        raise InputError(" ".join([f"nothing was measured then for {places.label}.", *found.notes]))
    ranked = np.flatnonzero(heard >= LEAST_MEASURED * np.median(heard[heard > 0]))
    values = found.values[..., : len(ranked)]
    for kept, day in zip(values, found.values, strict=True):  # in place: a year is large
        kept[:] = day[:, ranked]
    names = named(store, kind)
    names = [names[column] for column in ranked]
    days, often = Days.of(values, times), members(times.ravel()).sum(1)
    classes = np.flatnonzero(often)
    typical = typical_hours(values, times, days)[classes]
    badness = -1 if kind == Measure.SPEED else 1

    def trends(series: Days) -> list[Judged]:
        change, counts = change_in(series, found.dates, _progress(found.dates)), series.seen.sum(0)
        return [judged(change, n, enough=count >= TREND_DAYS) for n, count in enumerate(counts)]

    def when(class_: int) -> tuple[str, int]:
        return found.type_names[class_ // HOURS], class_ % HOURS

    means, trend = often[classes] @ typical / often.sum(), trends(days)
    approaches = [
        RankedApproach(
            **dict(names[a]),
            **dict(trend[a]),
            rank=place,
            mean=round(means[a], 2),
            worst_hour="{} {:02}:00".format(
                *when(classes[worst := (badness * typical[:, a]).argmax()])
            ),
            worst_hour_mean=round(typical[worst, a], 2),
            days=days.seen[:, a].sum(),
        )
        for place, a in enumerate(_worst_first(badness * means), 1)
    ]
    by_hour = Days.beside(*(Days.at(values, times == c, typical[n]) for n, c in enumerate(classes)))
    means, trend = typical.mean(1), trends(by_hour)
    worst_hours = [
        RankedHour(
            **dict(trend[n]),
            rank=place,
            day_type=when(classes[n])[0],
            hour=when(classes[n])[1],
            mean=round(means[n], 2),
            worst_place=names[worst := (badness * typical[n]).argmax()].place,
            worst_place_mean=round(typical[n, worst], 2),
            days=by_hour.seen[:, n].sum(),
        )
        for place, n in enumerate(_worst_first(badness * means), 1)
    ]
    notes, count = list(found.notes), int(days.seen.any(1).sum())
    if scarce := int((heard > 0).sum()) - len(ranked):
        notes.append(f"Approaches with too few readings to be ranked: {scarce:,}.")
    if count < TREND_DAYS:
        notes.append(f"There are too few days for a trend: {count}, where it takes {TREND_DAYS}.")
    return Ranking(
        measure=kind,
        unit=unit_of(store.site(), kind, hourly=True),
        place=places.label,
        period=Dates.of(period, calendar),
        approaches=approaches,
        hours=worst_hours,
        notes=notes,
    )


def _period(store: Store, since: When | None, until: When | None, calendar: SiteCalendar) -> Period:
    end = epoch_s(until, calendar, end=True) if until else stored_period(store).end
    if since:
        start = epoch_s(since, calendar)
        return within_history(store, Period(start, end if until else LATEST), "the period")
    last = calendar.local(within_history(store, Period(EARLIEST, end), "the period").end - 1)
    start = calendar.midnight(last.date() - timedelta(DEFAULT_DAYS - 1))
    return within_history(store, Period(start, end), "the period")


def _progress(dates: Ints) -> Floats:
    progress: Floats = (dates - dates[0]) / max(dates[-1] - dates[0], 1)
    return progress


def _worst_first(badness: Floats) -> list[int]:
    return list(np.argsort(-badness, kind="stable").tolist())


def _table(header: tuple[str, ...], rows: list[RankedApproach] | list[RankedHour]) -> Table:
    header = *header, *Judged.model_fields
    return Table(header, [[getattr(row, name) for name in header] for row in rows])
