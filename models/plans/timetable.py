"""The centre's own time-of-day table."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple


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
        moment = local.weekday(), 3600 * local.hour + 60 * local.minute + local.second
        return self.breakpoints[
            bisect_right(self.breakpoints, moment, key=lambda b: b[:2]) - 1
        ].plan
