"""The bounded sample of history that a refit learns from, so that its cost stops growing."""

import numpy as np

from ...models.arrays import Ints
from ...models.modes.naming import Calendar
from ...models.usual.diary import SLOTS, DayType
from ..calendar import site_calendar
from ..store.history import DAY_S

MAX_ROWS = 14 * 1440
MAX_DAYS = 56
RECENT_DAYS = 7  # are always in the sample
GLANCE_ROWS = 200  # of every approach: enough to see who reports, and at what level


def sample_starts(starts: Ints, span_s: int) -> Ints:
    """Whole days: the latest week, and older ones from all over the history and the week."""
    days = np.unique(starts // DAY_S)
    room = min(MAX_ROWS * span_s // DAY_S, MAX_DAYS) + 1  # the first and last are mostly partial
    if len(days) <= room:
        return starts
    older, chosen = days[:-RECENT_DAYS], days[-RECENT_DAYS:].tolist()
    for stratum in np.array_split(older, room - RECENT_DAYS):
        taken = np.bincount(np.mod(chosen, 7), minlength=7)
        chosen.append(int(stratum[taken[stratum % 7].argmin()]))
    return starts[np.isin(starts // DAY_S, chosen)]


def evenly(items: Ints, most: int) -> Ints:
    if len(items) <= most:
        return items
    return items.take(np.linspace(0, len(items) - 1, most).round().astype(np.int64))


def calendar_of(starts: Ints, timezone: str, holidays: str | None = None) -> Calendar:
    """A public holiday counts as weekend."""
    at = site_calendar(timezone, holidays).locate(starts)
    return Calendar(at.slot * 24 // SLOTS, at.type != DayType.WORKDAY)
