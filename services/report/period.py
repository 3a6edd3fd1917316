"""The stretch of time that a report, or a review of the timetable, covers."""

from dataclasses import dataclass
from datetime import date, timedelta

from ...streaming.calendar import SiteCalendar
from ...streaming.errors import InputError
from ...streaming.site import DAY_S
from ...streaming.store import Store
from ...streaming.store.history import History
from ..views.periods import epoch_s, stored_period, typed_date

DEFAULT_DAYS, MAX_DAYS = 31, 400
SHIFT_S = 36 * 3600  # up to this is drawn on one axis, and more as a calendar


@dataclass(frozen=True)
class Period:
    """In epoch seconds; the end is exclusive."""

    start: int
    end: int
    calendar: SiteCalendar

    @classmethod
    def of(cls, store: Store, since: str | None, until: str | None) -> "Period":
        """As typed, within the history. By default, the latest month of it."""
        site, (first, last) = store.site(), stored_period(store)
        calendar, history = SiteCalendar.of(site), History(store, site.tick_s)
        start = epoch_s(typed_date(since, "--from"), calendar) if since else None
        end = epoch_s(typed_date(until, "--to"), calendar, end=True) if until else None
        if start is not None and end is not None and end <= start:
            raise InputError(f"--to {until} is not after --from {since}; give the earlier first")
        end = last if end is None else min(end, last)
        if start is None and end > first:
            day = calendar.local(end - 1).date() - timedelta(DEFAULT_DAYS - 1)
            stored = history.overlapping(midnight := calendar.midnight(day), end)
            start = min((int(s[s >= midnight].min(initial=end)) for _, s in stored), default=end)
        if start is None or (start := max(start, first)) >= end:
            raise InputError(
                f"{store.folder}: it has no history then; choose --from and --to between "
                f"{calendar.local(first):%Y-%m-%d %H:%M} and {calendar.local(last):%Y-%m-%d %H:%M}"
            )
        if end - start > MAX_DAYS * DAY_S:
            raise InputError(f"a period may be at most {MAX_DAYS} days; give a later --from")
        return cls(start, end, calendar)

    @property
    def length_s(self) -> int:
        return self.end - self.start

    @property
    def is_shift(self) -> bool:
        return self.length_s <= SHIFT_S

    @property
    def days(self) -> list[date]:
        first, last = (self.calendar.local(time).date() for time in (self.start, self.end - 1))
        return [first + timedelta(n) for n in range((last - first).days + 1)]

    @property
    def title(self) -> str:
        first = self.calendar.local(self.start)
        last = self.calendar.local(self.end)
        days = self.days
        if f"{first:%H%M}{last:%H%M}" == "00000000":
            return " to ".join(_spelled(day) for day in sorted({days[0], days[-1]}))
        if len(days) == 1:
            until = f"{last:%H:%M}".replace("00:00", "24:00")
            return f"{_spelled(days[0])}, {first:%H:%M} to {until}"
        return f"{_spelled(first)}, {first:%H:%M} to {_spelled(last)}, {last:%H:%M}"


def _spelled(day: date) -> str:
    return f"{day:%a} {day.day} {day:%B %Y}"
