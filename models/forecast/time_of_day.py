"""What is usual for a time of day, and what is typical of each mode."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..measures import Measure
from ..timeline import Stay

SLOT_S = 300  # the history is sampled this often
SLOTS = 86400 // SLOT_S
POOLED_DAYS = (4.0, 2.0, 1.0, 0.5)
"""What the other weekdays of a type may count for together, in days. The history chooses."""
ONE_DAY = 0.5  # the most that one of them counts for
BOTH_OFF, ANY_DAY = 0.25, 0.02  # the same for days of another type: both off, or any
BLUR_S = 300  # a day stands for others that run about this much earlier or later


class DayType(IntEnum):
    WORKDAY = 0
    SATURDAY = 1
    """The first day of a two-day weekend, which is a Friday in some countries."""
    SUNDAY = 2
    """The last day of the weekend, or a public holiday."""


@dataclass(frozen=True)
class CalendarIndex:
    """Where some times lie in the local calendar. Each field is (time,)."""

    day: Ints
    """The date, as `date.toordinal` gives it."""
    slot: Ints
    type: Ints


@dataclass(frozen=True)
class TimeOfDay:
    """The mode every `SLOT_S`, wherever there was one."""

    modes: tuple[str, ...]
    times: Ints  # (sample,) epoch seconds, rising
    mode: Ints  # into `modes`
    at: CalendarIndex

    def likeness(self, day: int, type_: int) -> Floats:
        """How much each sample says about that day."""
        off = (self.at.type != DayType.WORKDAY) & (type_ != DayType.WORKDAY)
        rank = np.where(self.at.type == type_, (self.at.day - day) % 7 > 0, np.where(off, 2, 3))
        days = np.maximum(np.bincount(rank, minlength=4) / SLOTS, 1)
        together = np.array([days[0], self._pooled_days, BOTH_OFF, ANY_DAY])
        weights: Floats = np.minimum(together / days, [1, ONE_DAY, 1, 1])[rank]
        return weights

    @cached_property
    def _pooled_days(self) -> float:
        """How alike the weekdays are: the weight that best foretells each day from the others."""
        working, size = self.at.type == DayType.WORKDAY, len(self.modes)
        weekday, slot, mode = self.at.day[working] % 7, self.at.slot[working], self.mode[working]
        cells = (weekday * SLOTS + slot) * size + mode
        counts = np.bincount(cells, minlength=7 * SLOTS * size).reshape(7, SLOTS, size) * 1.0
        others, truth = shares(counts.sum(0) - counts)[weekday, slot], np.eye(size)[mode]
        own = counts[weekday, slot] - truth
        errors = [((shares(own + days * others) - truth) ** 2).sum() for days in POOLED_DAYS]
        return POOLED_DAYS[int(np.argmin(np.round(errors, 6)))]

    def counts(self, weights: Floats | Mask) -> Floats:
        """The weight of each mode in each slot of the day, as (slot, mode)."""
        cells, size = self.at.slot * len(self.modes) + self.mode, SLOTS * len(self.modes)
        return np.bincount(cells, weights, size).reshape(SLOTS, -1).astype(float)

    def table(self, day: int, type_: int) -> Floats:
        """The chance (slot, mode) on such a day, whose own samples are left out."""
        return self.blurred(self.likeness(day, type_) * (self.at.day != day))

    def blurred(self, weights: Floats | Mask) -> Floats:
        """The share (slot, mode) of the weight near each slot. Zero for one that was never seen."""
        counts = self.counts(weights)
        reach = 4 * BLUR_S // SLOT_S
        blurred = sum(
            np.exp(-0.5 * (shift * SLOT_S / BLUR_S) ** 2) * np.roll(counts, shift, 0)
            for shift in range(-reach, reach + 1)
        )
        return shares(np.where(counts.any(1, keepdims=True), blurred, 0))

    def days(self, among: Mask) -> float:
        """How many days' worth of history these samples are."""
        return float(among.sum() / SLOTS)


def shares(counts: Floats) -> Floats:
    """Each row divided by its sum. A row of zeros stays so."""
    result: Floats = counts / np.maximum(counts.sum(-1, keepdims=True), 1e-300)
    return result


def sample(stays: Sequence[Stay], modes: Sequence[str]) -> tuple[Ints, Ints]:
    """The multiples of `SLOT_S` that lie in a finished stay in one of `modes`, and their modes."""
    index = {mode: i for i, mode in enumerate(modes)}
    rows = [(s.start, s.end, index[s.mode]) for s in stays if s.end and s.mode in index]
    start, end, mode = np.array(rows, np.int64).reshape(-1, 3).T
    first, stop = -(-start // SLOT_S), -(-end // SLOT_S)
    sizes = stop - first
    slots = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return slots * SLOT_S, np.repeat(mode, sizes)


def runs(values: Ints | Mask) -> list[tuple[int, int]]:
    """The first and the stop of each run of equal values."""
    first = np.flatnonzero(np.r_[True, values[1:] != values[:-1]]).tolist() if len(values) else []
    return list(zip(first, [*first[1:], len(values)], strict=False))


USUAL_SHARE = 0.5  # of the days on which a mode holds at an hour that is usual for it
MAX_SPELLS = 3
WHOLE_DAY = 0.9  # of the best-covered day's samples
HEAVIER = 0.03  # of a mode's squared difference lies in heavier approaches: then they mark it


def usual_spells(share: Floats) -> list[tuple[int, int]]:
    """The longest runs of slots in which a mode mostly holds. One may stop past midnight."""
    usual = share >= USUAL_SHARE
    spells = [(first, stop) for first, stop in runs(usual) if usual[first]]
    if len(spells) > 1 and usual[0] and usual[-1]:
        spells = [*spells[1:-1], (spells[-1][0], spells[0][1])]
    return sorted(sorted(spells, key=lambda spell: (spell[0] - spell[1]) % SLOTS)[:MAX_SPELLS])


def typical_day(time_of_day: TimeOfDay, mode: int) -> int | None:
    """Of the days that held a mode, the one whose hours in it are nearest to their mean."""
    days, of_sample = np.unique(time_of_day.at.day, return_inverse=True)
    held = np.zeros((len(days), SLOTS))
    held[of_sample, time_of_day.at.slot] = time_of_day.mode == mode
    if not (among := held.any(1)).any():
        return None
    seen = np.bincount(of_sample)
    among &= seen >= WHOLE_DAY * seen[among].max()
    misfit = ((held[among] - held[among].mean(0)) ** 2).sum(1)
    return int(days[among][::-1][misfit[::-1].argmin()])  # the latest of equals


def marking(
    value: Floats, shares: Floats, mode: int, measure: Measure, *, most: int
) -> list[tuple[int, float, float]]:
    """The columns of `value` (mode, column) that set a mode apart, with its value and the others'.

    Heavier traffic is what an operator looks for, so lighter marks only a mode that is lighter
    nearly everywhere. Roots weigh the metres gained against the share gained.
    """
    others = np.arange(len(value)) != mode
    if not others.any():
        return []
    weights = shares[others] + 1e-9  # a median, or one mode's jam would mark all the others
    otherwise = np.quantile(value[others], 0.5, axis=0, weights=weights, method="inverted_cdf")
    excess = np.nan_to_num(np.sqrt(value[mode]) - np.sqrt(otherwise))
    excess *= -1 if measure is Measure.SPEED else 1
    if (np.maximum(excess, 0) ** 2).sum() < HEAVIER * (excess**2).sum():
        excess = -excess
    clearest = np.argsort(-excess, kind="stable")[:most].tolist()
    return [(c, float(value[mode, c]), float(otherwise[c])) for c in clearest if excess[c] > 0]
