"""Dates and times as people give them, and the part of them that has history."""

from datetime import date, datetime, timedelta

from pydantic import BaseModel

from ...streaming.calendar import SiteCalendar
from ...streaming.decisions import Period
from ...streaming.errors import InputError, StateError
from ...streaming.store import Store
from ...streaming.store.history import History

When = date | datetime
"""A date stands for the whole of that day. A time without an offset is the site's own."""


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


def typed_date(text: str, option: str) -> When:
    """A time may be 24:00. `option` is what a refusal calls it."""
    typed = text.strip()
    try:
        if typed[11:] == "24:00":
            return datetime.fromisoformat(typed[:10]) + timedelta(1)
        return (date if len(typed) <= len("2026-03-02") else datetime).fromisoformat(typed)
    except (ValueError, OverflowError):
        raise InputError(
            f'{option}: "{text}" is no date or time; write it as 2026-03-02 or 2026-03-02T06:00'
        ) from None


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
