"""A measure's history as hourly values on the local clock, without what would mislead."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.forecast.time_of_day import DayType
from ...models.measures import RULES, Measure
from ...models.timeline import modes_at
from ..calendar import SiteCalendar
from ..decisions import Period
from ..errors import InputError
from ..events import NETWORK, DetectorFault
from ..site import DAY_S
from ..store import Store
from ..store.history import History
from ..store.measured import MeasuredHistory
from ..ticks import Approach, ApproachIndex
from .episodes import episodes
from .hindsight import Hindsight
from .snapshot import Snapshot

HOUR_S, HOURS = 3600, 24
BLOCK_CELLS = 2_000_000  # read at once
TELLING_HOURS = 3  # of a day show how often a detector reports
STUCK_HOURS = 12  # a detector that reads the same for so much of a day, and nothing else, is stuck
SAME = 1.002  # a detector that chatters once a second counts 3,600 an hour, give or take a few
_CADENCES = np.array([n for n in range(1, HOUR_S + 1) if HOUR_S % n == 0])  # readings an hour


@dataclass(frozen=True)
class Hourly:
    approaches: list[Approach]
    dates: Ints
    """(day,) rising ordinals."""
    types: Ints
    """(day,) as `DayType`."""
    type_names: list[str]
    """Of each `DayType`."""
    starts: Ints
    """(day, hour) epoch seconds."""
    values: Floats
    """(day, hour, approach): the mean, or for counts the vehicles an hour. NaN if unknown."""
    notes: list[str]
    """What was left out, in sentences."""

    def times(self, hours: tuple[int, int] | None, *, working_days: bool) -> Ints:
        """(day, hour): a number for each hour of each type of day, or -1 if it is not wanted or
        was not measured. The `hours` run from one o'clock to another, perhaps through midnight."""
        first, stop = hours or (0, HOURS)
        if not (0 <= first < HOURS and 0 <= stop <= HOURS) or first == stop:
            raise InputError("the hours must be two different ones from 0 to 24, such as 7 and 9")
        wanted = (np.arange(HOURS) - first) % HOURS <= (stop - first - 1) % HOURS
        wanted = wanted & ((self.types == DayType.WORKDAY) | (not working_days))[:, None]
        wanted &= ~np.isnan(np.fmax.reduce(self.values, 2))
        return np.where(wanted, HOURS * self.types[:, None] + np.arange(HOURS), -1)


def hourly(store: Store, snapshot: Snapshot, measure: Measure, *periods: Period) -> Hourly:
    """Left out are excluded periods, holidays, muted and retired detectors, a detector's days
    with a fault, and hours with less than half their readings."""
    site, calendar = snapshot.site, SiteCalendar.of(snapshot.site)
    history, approaches = History(store, site.tick_s), store.approaches(measure)
    days = sorted({day for period in periods for day in _days(period, calendar)})
    ordinary = [day for day in days if not calendar.holiday(day)]
    holidays, days = (len(days) - len(ordinary), ordinary) if ordinary else (0, days)
    begins, ends = (np.array([calendar.midnight(d + timedelta(n)) for d in days]) for n in (0, 1))
    values = np.full((len(days), HOURS, len(approaches)), np.nan, np.float32)
    starts = begins[:, None] + HOUR_S * np.arange(HOURS)
    reader = _Reader(store, measure)
    for n in range(len(days)):
        hours = np.arange(begins[n], ends[n], HOUR_S)  # 23 or 25 if the clocks change
        clock = [calendar.local(hour).hour for hour in hours.tolist()]
        values[n, clock], starts[n, clock] = reader.day(hours), hours
    inside = np.any([(starts + HOUR_S > start) & (starts < end) for start, end in periods], 0)
    allowed = snapshot.decisions.learnable(starts.ravel(), HOUR_S).reshape(starts.shape)
    values[~(inside & allowed)] = np.nan
    index = ApproachIndex(approaches)
    muted = index.columns(snapshot.decisions.muted(history.until()))
    values[..., muted], faulty = np.nan, 0
    for column, start, end in _faults(store, index, snapshot.time or 0):
        during = (ends > start) & (begins < end)
        faulty += int((~np.isnan(values[during, :, column])).any(1).sum())
        values[during, :, column] = np.nan
    left_out = {
        "public holiday{s}": holidays,
        "excluded hour{s}": int((inside & ~allowed).sum()),
        "muted or retired detector{s}": len(muted),
        "day{s} of faulty detectors": faulty + reader.stuck,
    }
    said = [f"{n:,} {what.format(s='s' * (n != 1))}" for what, n in left_out.items() if n]
    return Hourly(
        approaches,
        np.array([*map(date.toordinal, days)]),
        np.array([*map(calendar.day_type, days)]),
        [calendar.type_name(t).removesuffix(" and holidays" * bool(ordinary)) for t in DayType],
        starts,
        values,
        [f"Left out: {', '.join(said)}."] * bool(said),
    )


def hourly_modes(store: Store, snapshot: Snapshot, hours: Hourly, *periods: Period) -> list[str]:
    """The network's mode in the middle of each hour, day after day.

    All are by today's library, since what was announced then may have been by others.
    """
    if not snapshot.library:
        return ["learning"] * hours.starts.size
    hindsight = Hindsight(store, snapshot.library)
    stays = [stay for period in periods for stay in hindsight.area(NETWORK, *period)]
    return list(modes_at(stays, hours.starts.ravel() + HOUR_S // 2).tolist())


def _days(period: Period, calendar: SiteCalendar) -> list[date]:
    first, last = (calendar.local(time).date() for time in (period.start, period.end - 1))
    return [first + timedelta(n) for n in range((last - first).days + 1)]


def _faults(store: Store, index: ApproachIndex, now: int) -> Iterator[tuple[int, int, int]]:
    """The column, start and end of each. A missing detector has left nothing to strike."""
    for episode in episodes(store, DetectorFault):
        if episode.event.fault != "missing" and episode.event.detector in index:
            yield index.column(episode.event.detector), episode.start, episode.end or now


class _Reader:
    """Takes the days in turn, and remembers how often each detector reports."""

    def __init__(self, store: Store, measure: Measure) -> None:
        site, self._width = store.site(), len(store.approaches(measure))
        self._tick_s, self._adds_up = site.tick_s or 1, RULES[measure].fold == "sum"
        self._measured = MeasuredHistory(store, measure, self._tick_s)
        history, rows = History(store, site.tick_s), BLOCK_CELLS // max(self._width, 1)
        self._step_s = history.coarse_s * max(1, rows * history.span_s // history.coarse_s)
        expected = max(HOUR_S // self._tick_s, 1) if measure == site.measure else 1
        self._usual = np.full((2, self._width), float(expected))
        """The readings in the median hour, and in the fullest."""
        self.stuck = 0
        """Detectors' days, so far."""

    def day(self, hours: Ints) -> Floats:
        """(hour, approach), from the starts of a day's hours."""
        total, readings = self._sums(hours)
        heard, ordered = (readings > 0).sum(0), np.sort(readings, 0)
        today = ordered[-1 - heard // 2, np.arange(self._width)], ordered[-1]
        usual, most = self._usual = np.where(heard >= TELLING_HOURS, today, self._usual)
        readings = np.where(2 * readings >= usual, readings, np.nan)
        values: Floats = total / readings
        if self._adds_up:
            ticks = HOUR_S / self._tick_s
            slower = _CADENCES[_CADENCES.searchsorted(most)]
            # Lost readings are made up for, unless readings come at no steady rate.
            values *= np.select(
                [2 * most > ticks, usual >= 0.75 * slower], [ticks, slower], readings
            )
        stuck = (heard >= STUCK_HOURS) & (np.fmax.reduce(values) <= SAME * np.fmin.reduce(values))
        self.stuck += int(stuck.sum())
        return np.where(stuck, np.nan, values)

    def _sums(self, hours: Ints) -> Floats:
        """(2, hour, approach): of the sound readings' values, and of the ticks that have one."""
        sums = np.zeros((2, len(hours), self._width))
        start, end = int(hours[0]), int(hours[-1]) + HOUR_S
        while start < end:
            stop = min(start + self._step_s, start - start % DAY_S + DAY_S, end)
            rows, start = self._measured.between(start, stop, self._width), stop
            value, ticks = rows.cells["value"], np.float32(rows.span_s // self._tick_s)
            sound = np.where(np.isnan(value), 0, np.minimum(rows.cells["readings"], ticks))
            value = np.where(sound > 0, value if self._adds_up else value * sound, 0)
            hour, first = np.unique((rows.start - hours[0]) // HOUR_S, return_index=True)
            sums[:, hour] += np.add.reduceat([value, sound], first, 1, float)
        return sums
