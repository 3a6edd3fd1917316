"""Each zone's usual day, and what sets it apart from the rest of the network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints, Mask
from ...models.features.moments import VALUE, Rows
from ...models.forecast.time_of_day import SLOT_S, SLOTS, DayType
from ...models.measures import Measure
from ...models.plans.timetable import clock
from ...streaming.calendar import SiteCalendar
from ...streaming.site import DAY_S, Site
from ..views.measures import NOUNS, unit_of

HOUR_S = 3600
SPELL_S = 2 * HOUR_S  # about as long as a peak
NOTABLE = 0.1  # a smaller relative difference is not worth a sentence


@dataclass(frozen=True)
class UsualDays:
    """The mean of each series by the time of day, on working days and on days off."""

    means: Floats  # (2, step, series); NaN where nothing was measured
    places: Sequence[str]
    """Each series' node or segment; empty where the network lacks it."""
    subject: str
    unit: str
    calendar: SiteCalendar

    @classmethod
    def of_history(cls, history: Rows, places: Sequence[str], site: Site) -> "UsualDays":
        calendar, values = SiteCalendar.of(site), history.moments[:, VALUE]
        finest_s = HOUR_S // 2 if len(history) * history.span_s >= DAY_S / 2 else SLOT_S
        steps = max(1, DAY_S // max(finest_s, history.span_s))
        rows = np.arange(len(history))
        cells = _cells(history.start, steps, calendar)
        pool = csr_array((np.ones(len(rows), np.float32), (cells, rows)), (2 * steps, len(rows)))
        means = _ratio(pool @ np.nan_to_num(values), pool @ ~np.isnan(values))
        unit = f"{unit_of(site, hourly=True)} per approach"
        if site.measure is Measure.COUNT:
            means = means * HOUR_S / (site.tick_s or 1)
        subject = NOUNS[site.measure].capitalize()
        return cls(means.reshape(2, steps, -1), places, subject, unit, calendar)

    @classmethod
    def of_departures(
        cls, stations: Ints, times: Ints, places: Sequence[str], calendar: SiteCalendar
    ) -> "UsualDays":
        """Trip i left `places[stations[i]]` at `times[i]`. A day without any was not recorded."""
        trips = np.zeros((2 * 24, len(places)))
        np.add.at(trips, (_cells(times, 24, calendar), stations), 1)
        at = calendar.locate(times)
        off = at.type != DayType.WORKDAY
        days = np.array([len(np.unique(at.day[kind])) for kind in (~off, off)])
        means = _ratio(trips.reshape(2, 24, -1), days[:, None, None])
        return cls(means, places, "Departures", "trips an hour per station", calendar)

    @property
    def steps(self) -> int:
        return int(self.means.shape[1])

    def mean(self, series: Mask) -> Floats:
        """(2, step)"""
        return _mean(self.means[..., series], 2)

    def at(self, step: int) -> str:
        return clock(step * SLOTS // self.steps * SLOT_S)


DAYS = "working days", "days off"


class Portrait(NamedTuple):
    own: Floats  # (2, step)
    rest: Floats
    traits: list[str]
    """Sentences."""
    heaviest: int
    """The series with the highest mean, or the lowest speed."""


def portrait(days: UsualDays, inside: Mask, outside: Mask) -> Portrait | None:
    """Of the series `inside` a zone against those `outside`. None if nothing was measured in it."""
    own, rest = days.mean(inside), days.mean(outside)
    if np.isnan(own).all():
        return None
    traits, load = _against_the_rest(days, own, rest), -1 if days.subject == "Speeds" else 1
    kind = int(np.isnan(own[0]).all())
    if np.nanmax(own[kind]) > (1 + NOTABLE) * np.nanmin(own[kind]):
        step, other = np.nan_to_num(load * np.array([own, rest])[:, kind], nan=-np.inf).argmax(1)
        apart = abs(rest[kind, other] - rest[kind, step]) > NOTABLE * rest[kind, other]
        traits.append(
            f"On {DAYS[kind]}, {days.subject.lower()} are {'highest' if load > 0 else 'lowest'} "
            f"at {days.at(step)}{f', against {days.at(other)} elsewhere' if apart else ''}."
        )
    levels = np.where(inside, load * _mean(days.means, (0, 1)), np.nan)
    return Portrait(own, rest, traits, int(np.nanargmax(levels)))


def _against_the_rest(days: UsualDays, own: Floats, rest: Floats) -> list[str]:
    """Its level, and the spell in which its day departs most from that level."""
    both = ~np.isnan(own + rest)
    own, rest = np.where(both, own, 0), np.where(both, rest, 0)
    if not rest.any():
        return []
    level = own.sum() / rest.sum()
    traits = [f"{days.subject} are {_compared(level)} in the rest of the network."]
    width = max(1, SPELL_S * days.steps // DAY_S)
    here, there, seen = (
        np.lib.stride_tricks.sliding_window_view(x, width, 1).sum(2) for x in (own, rest, both)
    )
    departure = np.abs(here - level * there) * (seen == width) * (there > 0)
    kind, step = map(int, np.unravel_index(departure.argmax(), departure.shape))
    if departure[kind, step] > NOTABLE * level * there[kind, step]:
        traits.append(
            f"On {DAYS[kind]} from {days.at(step)} to {days.at(step + width)}, they are "
            f"{_compared(here[kind, step] / there[kind, step])} elsewhere."
        )
    return traits


def _compared(ratio: float) -> str:
    if ratio >= 2:
        return f"{ratio:.1f} times as high as"
    if abs(ratio - 1) < NOTABLE / 2:
        return "about as high as"
    return f"{abs(ratio - 1):.0%} {'higher' if ratio > 1 else 'lower'} than"


def _cells(times: Ints, steps: int, calendar: SiteCalendar) -> Ints:
    at = calendar.locate(times)
    return np.where(at.type == DayType.WORKDAY, 0, steps) + at.slot * steps // SLOTS


def _mean(values: Floats, axis: int | tuple[int, int]) -> Floats:
    return _ratio(np.nansum(values, axis), (~np.isnan(values)).sum(axis))


def _ratio(total: Floats, count: Floats | Ints) -> Floats:
    return total / np.where(count, count, np.nan)
