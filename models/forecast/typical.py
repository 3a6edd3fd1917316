"""What is typical of a mode: its hours, a day that shows it, and the approaches that mark it."""

import numpy as np

from ..arrays import Floats, runs
from ..measures import Measure
from .time_of_day import SLOTS, TimeOfDay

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
