"""Timelines as rows of bars. Positions are percentages of a row's width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import partial
from typing import Any, NamedTuple

from ...models.forecast.time_of_day import DayType
from ...models.timeline import HINDSIGHT, Stay, between
from ...streaming.calendar import SiteCalendar
from ...streaming.events import Episode
from ...streaming.site import DAY_S
from ..views.cards import ExampleDay
from .period import Period

MAX_TICKS = 13
DAY_AXIS = [(100 * hour / 24, f"{hour:02}:00") for hour in range(0, 25, 3)]


class Bar(NamedTuple):
    x: float
    width: float
    mode: str
    hours: str
    hindsight: bool


@dataclass(frozen=True)
class Strip:
    label: str
    bars: list[Bar]
    unusual: list[Bar] = field(default_factory=list)
    incidents: list[Bar] = field(default_factory=list)
    note: str = ""
    off: bool = False
    """Whether it is a weekend or a holiday."""


def calendar_strips(
    stays: Sequence[Stay],
    unusual: Sequence[Episode[Any]],
    incidents: Sequence[Episode[Any]],
    period: Period,
) -> list[Strip]:
    """A row for each day, by the local clock."""
    calendar, layers = period.calendar, (stays, _spans(unusual, period), _spans(incidents, period))
    strips = []
    for day in period.days:
        modes, odd, blocked = (day_bars(layer, day, calendar) for layer in layers)
        label, off = f"{day:%a} {day.day} {day:%b}", calendar.day_type(day) != DayType.WORKDAY
        strips.append(Strip(label, modes, odd, blocked, calendar.holiday(day) or "", off))
    return strips


def shift_strip(
    label: str,
    stays: Sequence[Stay],
    period: Period,
    unusual: Sequence[Episode[Any]] = (),
    incidents: Sequence[Episode[Any]] = (),
) -> Strip:
    """The whole period in one row."""
    modes, odd, blocked = (
        _bars(between(layer, period.start, period.end), partial(_along, period), period.calendar)
        for layer in (stays, _spans(unusual, period), _spans(incidents, period))
    )
    return Strip(label, modes, odd, blocked)


def shift_axis(period: Period) -> list[tuple[float, str]]:
    """Round local times."""
    step = next(m for m in (5, 15, 30, 60, 120, 180) if period.length_s <= 60 * m * MAX_TICKS)
    times = range(period.start + -period.start % 300, period.end + 1, 300)
    local = ((time, period.calendar.local(time)) for time in times)
    return [
        (_along(period, time), f"{at:%H:%M}")
        for time, at in local
        if (60 * at.hour + at.minute) % step == 0
    ]


def day_bars(stays: Sequence[Stay], day: date, calendar: SiteCalendar) -> list[Bar]:
    begins, ends = calendar.midnight(day), calendar.midnight(day + timedelta(1))

    def place(time: int) -> float:
        at = calendar.local(time)
        return 100 if time == ends else (3600 * at.hour + 60 * at.minute + at.second) / 864

    return _bars(between(stays, begins, ends), place, calendar)


def example_bars(example: ExampleDay, calendar: SiteCalendar) -> list[Bar]:
    stays = [Stay(int(s.start.timestamp()), int(s.end.timestamp()), s.mode) for s in example.stays]
    return day_bars(stays, example.day, calendar)


def table_bars(stays: Sequence[Stay]) -> list[Bar]:
    """Of stays in seconds from midnight."""
    return _bars(stays, lambda time: 100 * time / DAY_S, SiteCalendar("UTC"))


def _along(period: Period, time: int) -> float:
    return 100 * (time - period.start) / period.length_s


def _spans(episodes: Sequence[Episode[Any]], period: Period) -> list[Stay]:
    spans = [Stay(episode.start, episode.end, "") for episode in episodes]
    return between(spans, period.start, period.end)


def _bars(
    stays: Sequence[Stay], place: Callable[[int], float], calendar: SiteCalendar
) -> list[Bar]:
    bars = []
    for stay in stays:
        start, end = stay.start, stay.end or stay.start
        x, hours = place(start), f"{calendar.local(start):%H:%M}–{calendar.local(end):%H:%M}"
        found = stay.source == HINDSIGHT and stay.mode != "no_data"
        bars.append(Bar(round(x, 2), round(max(place(end) - x, 0), 2), stay.mode, hours, found))
    return bars
