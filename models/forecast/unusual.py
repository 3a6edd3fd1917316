"""How far out of place each mode is at each time of day, and which transitions are improbable.

Real days are a continuum, cut into modes. So a mode that was never seen at some time is not yet
unusual then: it must also be unlike every mode that was.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Mask, shares
from ..modes.library import AreaModes
from ..timeline import exit_counts
from .time_of_day import SLOT_S, SLOTS, DayType, TimeOfDay

TOLERANCE_S = 5400  # a mode may come this early or stay this late, which covers a clock change
MIN_WORKDAYS, MIN_DAYS_OFF = 3, 2  # must have been seen at a time of day before it is judged
RARE = 0.12  # of like days: one odd day in ten does not make a mode usual, but each Friday does
IRREGULAR = 0.03  # of a typical day is like no other: such traffic does not go by the clock
COMMON = 0.03  # of the time: rarer modes, such as a gridlock, do not set the scale of distances
ALIKE, FAR = 0.2, 0.4  # of the distance between the two common modes that differ most
MIN_EXITS = 8  # from a mode, before a way out can surprise; two weeks have ten of each peak
RARE_EXIT = 0.02

WORKING, OFF, EITHER = range(3)
"""The kinds of day. A holiday is either, since some are kept by nearly nobody."""


@dataclass(frozen=True)
class Norms:
    seen: Floats  # (kind of day, slot, mode)
    """The share of such days that had the mode near then; 1 where that cannot be told."""
    oddness: Floats  # (kind of day, slot, mode)
    """The distance to the nearest mode that is normal then."""
    follows: Floats  # (mode, mode)
    """The chance that the first gives way to the second."""
    improbable: Mask  # (mode, mode)

    @classmethod
    def of(cls, area: AreaModes, time_of_day: TimeOfDay) -> "Norms":
        working, apart = time_of_day.at.type == DayType.WORKDAY, _apart(area)
        kinds = (
            _seen(time_of_day, working, MIN_WORKDAYS),
            _seen(time_of_day, ~working, MIN_DAYS_OFF),
        )
        seen = np.array([*kinds, np.maximum(*kinds)])
        normal = seen >= np.minimum(RARE, seen.max(2, keepdims=True))
        oddness = np.where(normal[:, :, None], apart, np.inf).min(3)

        exits = exit_counts(area.backtested, area.ids)
        follows = shares(exits)
        # To skip a mode that lies between the two is no surprise, if it is one that passes quickly.
        passing = np.array([mode.share for mode in area.modes]) < 2 * COMMON
        ways = follows + follows * passing @ follows
        improbable = (ways < RARE_EXIT) & (exits.sum(1) >= MIN_EXITS)[:, None] & (apart >= FAR)
        return cls(seen, oddness, follows, improbable)


def _apart(area: AreaModes) -> Floats:
    """The distances (mode, mode), in load as well as in shape."""
    prototypes = area.prototypes
    levels = np.array([prototypes.mode_level(mode) for mode in range(len(area.modes))])
    points = (levels / prototypes.noise).astype(float)
    distances = np.sqrt(((points[:, None] - points) ** 2).sum(2))
    common = np.array([mode.share >= COMMON for mode in area.modes])
    unit = distances[np.ix_(common, common)].max(initial=0) or distances.max() or 1
    apart: Floats = distances / unit
    return apart


def _seen(time_of_day: TimeOfDay, among: Mask, least_days: int) -> Floats:
    """(slot, mode). At each slot, only the days that were observed there count."""
    everything = np.ones((SLOTS, len(time_of_day.modes)))
    if not among.any():
        return everything
    days, rank = np.unique(time_of_day.at.day, return_inverse=True)
    day = np.cumsum(np.minimum(np.diff(days, prepend=days[0]), 2))[rank]  # a gap is one empty day
    held = np.zeros((day.max() + 1, SLOTS, len(time_of_day.modes)), bool)
    held[day, time_of_day.at.slot, time_of_day.mode] = True
    day, slot, mode = day[among], time_of_day.at.slot[among], time_of_day.mode[among]
    observed = np.zeros((len(held), SLOTS, 1), bool)
    observed[day, slot] = True
    count, hits = observed.sum(0), (_widened(held) & observed).sum(0)
    judged = count[slot, 0] >= least_days
    lone, total = np.bincount(day, judged & (hits[slot, mode] == 1)), np.bincount(day, judged)
    if not judged.any() or np.median(lone[total > 0] / total[total > 0]) > IRREGULAR:
        return everything
    return np.where(count >= least_days, hits / np.maximum(count, 1), everything)


def _widened(held: Mask) -> Mask:
    """Each mark (day, slot, mode) spread over the tolerance, across midnight too."""
    reach = TOLERANCE_S // SLOT_S
    line = np.pad(held.reshape(-1, held.shape[2]), ((reach + 1, reach), (0, 0)))
    total = line.cumsum(0, dtype=np.int32)
    near: Mask = total[2 * reach + 1 :] > total[: -2 * reach - 1]
    return near.reshape(held.shape)
