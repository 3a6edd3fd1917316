"""The centre's own time-of-day table."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

DAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


class Breakpoint(NamedTuple):
    weekday: int
    """0 is Monday."""
    start_s: int
    """After midnight, on the site's clock."""
    plan: str


@dataclass(frozen=True)
class Timetable:
    breakpoints: tuple[Breakpoint, ...]
    """Sorted, and at least one. Each plan runs until the next, around the week."""

    def plan_at(self, local: datetime) -> str:
        """
        >>> table = Timetable((Breakpoint(0, 7 * 3600, "AM"), Breakpoint(0, 9 * 3600, "Base")))
        >>> [table.plan_at(datetime(2026, 3, 2, hour)) for hour in (6, 7, 9)]
        ['Base', 'AM', 'Base']
        """
        return self.plan_on(local.weekday(), 3600 * local.hour + 60 * local.minute + local.second)

    def plan_on(self, weekday: int, second: int) -> str:
        place = bisect_right(self.breakpoints, (weekday, second), key=lambda b: b[:2])
        return self.breakpoints[place - 1].plan

    @classmethod
    def of(cls, starts: Iterable[Breakpoint]) -> "Timetable":
        """Without the starts of a plan that is running already."""
        ordered = sorted(starts)
        changes = (one for n, one in enumerate(ordered) if one.plan != ordered[n - 1].plan)
        return cls(tuple(changes) or (Breakpoint(0, 0, ordered[0].plan),))

    @property
    def plans(self) -> list[str]:
        return [*dict.fromkeys(one.plan for one in self.breakpoints)]

    @property
    def changes(self) -> tuple[Breakpoint, ...]:
        """A table of one plan has none."""
        return self.breakpoints if len(self.breakpoints) > 1 else ()

    def day(self, weekday: int) -> tuple[tuple[int, str], ...]:
        """Each plan with its start, from midnight on."""
        later = (one[1:] for one in self.breakpoints if one.weekday == weekday and one.start_s)
        return (0, self.plan_on(weekday, 0)), *later

    def rows(self) -> list[tuple[str, str, str]]:
        """Days, start and plan, as engineers write them. Days that are alike share their rows."""
        alike: dict[tuple[tuple[int, str], ...], list[int]] = {}
        for weekday in range(len(DAYS)):
            changes = tuple(one[1:] for one in self.changes if one.weekday == weekday)
            alike.setdefault(changes or self.day(weekday), []).append(weekday)
        return [
            (days_text(days), clock(start_s), plan)
            for starts, days in alike.items()
            for start_s, plan in starts
        ]


def clock(second: int) -> str:
    return f"{second // 3600:02}:{second // 60 % 60:02}"


def days_text(weekdays: Sequence[int]) -> str:
    """
    >>> days_text([0, 1, 2, 3, 6])
    'Mon-Thu Sun'
    """
    runs = ([DAYS[d] for _, d in run] for _, run in groupby(enumerate(weekdays), _offset))
    return " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else run[0] for run in runs)


def _offset(numbered: tuple[int, int]) -> int:
    return numbered[1] - numbered[0]
