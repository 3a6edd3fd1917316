"""What is usual for a time of day."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask, shares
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


def sample(stays: Sequence[Stay], modes: Sequence[str]) -> tuple[Ints, Ints]:
    """The multiples of `SLOT_S` that lie in a finished stay in one of `modes`, and their modes."""
    index = {mode: i for i, mode in enumerate(modes)}
    rows = [(s.start, s.end, index[s.mode]) for s in stays if s.end and s.mode in index]
    start, end, mode = np.array(rows, np.int64).reshape(-1, 3).T
    first, stop = -(-start // SLOT_S), -(-end // SLOT_S)
    sizes = stop - first
    slots = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
    return slots * SLOT_S, np.repeat(mode, sizes)
