"""Where the network's modes disagree with the best fixed time-of-day table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.arrays import runs
from ...models.forecast.time_of_day import SLOT_S, SLOTS, DayType
from ...models.modes.library import AreaModes
from ...models.timeline import LATEST, Stay, between
from .period import Period

MIN_DAYS = 2  # a table made from one day agrees with it
BAR_SLOTS = 3
NOTABLE_S = 1800


@dataclass(frozen=True)
class DayTable:
    day_type: str
    stays: list[Stay]
    """In seconds from midnight."""
    missed: list[float]
    """The share of each quarter of an hour that the period spent in another mode."""
    agreement: float


@dataclass(frozen=True)
class Departure:
    stay: Stay
    planned: str


@dataclass(frozen=True)
class BestTable:
    days: list[DayTable]
    agreement: float
    planned: list[Stay]
    """What the table says for the period."""
    departures: list[Departure]
    """The longest first."""


def best_table(area: AreaModes, hindsight: Sequence[Stay], period: Period) -> BestTable | None:
    """From the library's history and the period itself. None if no hour was seen on two days."""
    before, after = between(area.stays, 0, period.start), between(area.stays, period.end, LATEST)
    time_of_day = period.calendar.time_of_day([*before, *hindsight, *after], area.ids)
    inside = (time_of_day.times >= period.start) & (time_of_day.times < period.end)
    at = time_of_day.at
    plans, days = np.full((len(DayType), SLOTS), -1), []
    for type_ in DayType:
        enough = time_of_day.counts(alike := at.type == type_).sum(1) >= MIN_DAYS
        plan = plans[type_] = np.where(enough, time_of_day.blurred(alike).argmax(1), -1)
        if (judged := alike & inside & enough[at.slot]).any():
            bar, wrong = at.slot[judged] // BAR_SLOTS, (plan[at.slot] != time_of_day.mode)[judged]
            size = SLOTS // BAR_SLOTS
            missed = np.bincount(bar, wrong, size) / np.maximum(np.bincount(bar, None, size), 1)
            stays = [
                Stay(a * SLOT_S, b * SLOT_S, area.ids[plan[a]])
                for a, b in runs(plan)
                if plan[a] >= 0
            ]
            name = period.calendar.type_name(type_)
            days.append(DayTable(name, stays, missed.tolist(), 1 - float(wrong.mean())))
    if not days:
        return None
    planned = plans[at.type, at.slot]
    times, mode, planned = (
        x[inside & (planned >= 0)] for x in (time_of_day.times, time_of_day.mode, planned)
    )
    stretch = np.cumsum(np.diff(times, prepend=0) > SLOT_S) * len(area.ids)

    def stay(first: int, stop: int, index: int) -> Stay:
        return Stay(int(times[first]), int(times[stop - 1]) + SLOT_S, area.ids[index])

    departures = [
        Departure(stay(a, b, mode[a]), area.ids[np.bincount(planned[a:b]).argmax()])
        for a, b in runs(np.where(mode != planned, stretch + mode, -1))
        if mode[a] != planned[a] and (b - a) * SLOT_S >= NOTABLE_S
    ]
    return BestTable(
        days,
        float((mode == planned).mean()),
        [stay(a, b, planned[a]) for a, b in runs(stretch + planned)],
        sorted(departures, key=lambda one: one.stay.start - (one.stay.end or 0)),
    )
