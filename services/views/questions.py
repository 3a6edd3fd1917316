"""What `rank` and `compare` share: their measure, their periods, and how they name things."""

from datetime import date, datetime, timedelta

import numpy as np
from pydantic import BaseModel

from ...models.comparison.change import Change
from ...models.measures import Measure
from ...streaming.calendar import SiteCalendar
from ...streaming.decisions import Period
from ...streaming.errors import InputError, StateError
from ...streaming.store import Store
from ...streaming.store.history import History
from .map import approach_labels

When = date | datetime
"""A date stands for the whole of that day. A time without an offset is the site's own."""

TOO_FEW_DAYS, UNCLEAR = "too few days", "no clear change"


class Dates(BaseModel):
    start: datetime
    end: datetime
    """Exclusive."""

    @classmethod
    def of(cls, period: Period, calendar: SiteCalendar) -> "Dates":
        return cls(start=calendar.local(period.start), end=calendar.local(period.end))

    def __str__(self) -> str:
        days = dict.fromkeys((self.start.date(), (self.end - timedelta(seconds=1)).date()))
        return " to ".join(f"{day.day} {day:%b %Y}" for day in days)


class Named(BaseModel):
    intersection: str
    approach: str
    place: str
    """Its streets, where the network has them, and else its ids."""


class Judged(BaseModel):
    change_pct: float | None = None
    low_pct: float | None = None
    high_pct: float | None = None
    """The ends of the 95% interval."""
    verdict: str = TOO_FEW_DAYS
    """`lower`, `higher`, `no clear change` or `too few days`."""

    @property
    def change(self) -> str:
        if self.change_pct is None:
            return "-"
        return f"{self.change_pct:+z.1f}% ({self.low_pct:+z.1f} to {self.high_pct:+z.1f})"


def judged(change: Change, series: int, *, enough: bool) -> Judged:
    size, margin = change.size[series], change.margin[series]
    if not enough or np.isnan(margin):
        return Judged()
    middle, low, high = (percent(size + side * margin) for side in (0, -1, 1))
    verdict = "lower" if high < 0 else "higher" if low > 0 else UNCLEAR
    return Judged(change_pct=middle, low_pct=low, high_pct=high, verdict=verdict)


def percent(log_ratio: float) -> float:
    return round(100 * float(np.expm1(min(log_ratio, 10))), 2) + 0.0


def named(store: Store, measure: Measure) -> list[Named]:
    """Each of its columns."""
    network = store.network()
    streets = network.names if network else {}
    return [
        Named(intersection=id_, approach=name, place=f"{streets.get(id_, id_)}, {label}")
        for (id_, name), label in approach_labels(store, measure).items()
    ]


def measures_of(store: Store) -> list[Measure]:
    """Those that have history, the site's own first."""
    stored = store.measures()
    return [m for m in dict.fromkeys((store.site().measure, *Measure)) if m in stored]


def chosen_measure(store: Store, wanted: str | None) -> Measure:
    stored_period(store)
    if (wanted or store.site().measure) not in (stored := measures_of(store)):
        raise InputError(f'the site has no measure "{wanted}"; choose {" or ".join(stored)}')
    return Measure(wanted or store.site().measure)


def stored_period(store: Store) -> Period:
    if not (period := History(store, store.site().tick_s).period()):
        raise StateError(f"{store.folder}: it has no history yet; learn or replay a feed")
    return Period(*period)


def epoch_s(when: When, calendar: SiteCalendar, *, end: bool = False) -> int:
    if isinstance(when, datetime):
        return int(when.replace(tzinfo=when.tzinfo or calendar.zone).timestamp())
    return calendar.midnight(min(when, date.max - timedelta(2)) + timedelta(end))


def within_history(store: Store, period: Period, what: str) -> Period:
    stored, calendar = stored_period(store), SiteCalendar.of(store.site())
    if period.end <= period.start:
        raise InputError(f"{what} ends before it starts; give the earlier date first")
    if period.end <= stored.start or period.start >= stored.end:
        raise InputError(f"{what} has no history; there is some from {Dates.of(stored, calendar)}")
    return Period(max(period.start, stored.start), min(period.end, stored.end))
