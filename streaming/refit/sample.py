"""The bounded sample of history that a refit learns from, so that its cost stops growing."""

import math
from collections.abc import Iterable

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.moments import VALUE, Downsampler, Rows
from ...models.forecast.time_of_day import SLOTS, DayType
from ...models.modes.naming import Calendar
from ..calendar import site_calendar
from ..site import DAY_S

MAX_ROWS = 14 * 1440
MAX_DAYS = 56
RECENT_DAYS = 7  # are always in the sample
GOLDEN = (5**0.5 - 1) / 2  # its multiples fill the unit interval evenly, and in no cycle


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


def lasting_sample(numbers: Ints, most: int) -> Ints:
    """Spread evenly too, but a number stays in the sample while others come and go."""
    return np.sort(numbers[np.argsort(numbers * GOLDEN % 1)[:most]])


def calendar_of(starts: Ints, timezone: str, holidays: str | None = None) -> Calendar:
    """A public holiday counts as weekend."""
    at = site_calendar(timezone, holidays).locate(starts)
    return Calendar(at.slot * 24 // SLOTS, at.type != DayType.WORKDAY)


MOST_CELLS = 25_000_000  # rows × approaches: 100 MB
LONGER_SPANS_S = (300, 900, 3600)  # tried in turn while the rows have more cells


def pooled_values(
    parts: Iterable[Rows], *, span_s: int, history_s: int, width: int, most_cells: int = MOST_CELLS
) -> Rows:
    """The parts joined, with no moment but VALUE, in rows of `span_s` or a multiple that fits."""
    fitting = (s for s in (span_s, *LONGER_SPANS_S) if history_s * width <= most_cells * s)
    pool = Downsampler(span_s * math.ceil(next(fitting, LONGER_SPANS_S[-1]) / span_s))
    values: dict[int, Floats] = {}
    for pooled in map(pool.add, parts):  # its last row may come again, with more in it
        values.update(zip(pooled.start.tolist(), pooled.moments[:, VALUE].copy(), strict=True))
    moments = np.reshape(list(values.values()), (len(values), 1, width))
    return Rows(np.array(list(values), np.int64), pool.span_s, moments)
