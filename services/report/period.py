"""The stretch of time that a report covers."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta

from ...streaming.calendar import SiteCalendar
from ...streaming.errors import InputError, StateError
from ...streaming.site import DAY_S
from ...streaming.store import Store
from ...streaming.store.history import History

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
        site = store.site()
        calendar, history = SiteCalendar.of(site), History(store, site.tick_s)
        start = _moment(since, "--from", calendar, days_on=0) if since else None
        end = _moment(until, "--to", calendar, days_on=1) if until else None
        if start is not None and end is not None and end <= start:
            raise InputError(f"--to {until} is not after --from {since}; give the earlier first")
        rows = [(history.starts(span_s), span_s) for span_s in history.spans_s()]
        if not rows:
            raise StateError(f"{store.folder}: it has no history yet; learn or replay a feed")
        first = min(int(starts[0]) for starts, _ in rows)
        last = max(int(starts[-1]) + span_s for starts, span_s in rows)
        end = last if end is None else min(end, last)
        if start is None and end > first:
            day = calendar.local(end - 1).date() - timedelta(DEFAULT_DAYS - 1)
            later = [s[s >= calendar.midnight(day)][:1].tolist() for s, _ in rows]
            start = min((time for times in later for time in times), default=end)
        if start is None or (start := max(start, first)) >= end:
            raise InputError(
                f"{store.folder}: it has no history then; choose --from and --to between "
                f"{calendar.local(first):%Y-%m-%d %H:%M} and {calendar.local(last):%Y-%m-%d %H:%M}"
            )
        if end - start > MAX_DAYS * DAY_S:
            raise InputError(f"a report covers at most {MAX_DAYS} days; give a later --from")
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
            return f"{_spelled(days[0])}, {first:%H:%M} to {last:%H:%M}".replace(
                "o 00:00", "o 24:00"
            )
        return f"{_spelled(first)}, {first:%H:%M} to {_spelled(last)}, {last:%H:%M}"


def _spelled(day: date) -> str:
    return f"{day:%a} {day.day} {day:%B %Y}"


def _moment(text: str, option: str, calendar: SiteCalendar, *, days_on: int) -> int:
    """A date alone means the midnight `days_on` after it begins. A time may be 24:00."""
    typed = text.strip()
    try:
        if len(typed) <= len("2026-03-02"):
            return calendar.midnight(date.fromisoformat(typed) + timedelta(days_on))
        if typed[11:] == "24:00":
            return calendar.midnight(date.fromisoformat(typed[:10]) + timedelta(1))
        moment = datetime.fromisoformat(typed)
        return int((moment if moment.tzinfo else moment.replace(tzinfo=calendar.zone)).timestamp())
    except (ValueError, OverflowError):
        raise InputError(
            f'{option}: "{text}" is no date or time; write it as 2026-03-02 or 2026-03-02T06:00'
        ) from None
