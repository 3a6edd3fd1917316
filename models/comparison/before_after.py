"""Before against after, for some approaches and their mean, beside what demand did."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from .change import Change, Demand, change_in
from .days import Days

LEAST_DAYS = 5  # on each side
LEAST_WITNESSES = 4  # approaches, to show demand
PEERS = 200  # approaches that are not asked about, and only show how much days drift here
SAME_MEASURE = 1.0, 0.4
"""An approach follows the others about in proportion: the mean response, and its deviation."""


class Witnesses(NamedTuple):
    """Approaches that show overall demand."""

    days: Days
    response: float = SAME_MEASURE[0]
    spread: float = SAME_MEASURE[1]


@dataclass(frozen=True)
class Outcome:
    days: Days
    """The chosen approaches together, and then perhaps each. Days without a demand are left out."""
    change: Change
    demand: Floats | None
    """(day,) as a share of its level before, if it was allowed for."""


def enough(days: Days, after: Mask) -> Mask:
    return np.asarray(days.fewest(after) >= LEAST_DAYS)


def before_after(
    days: Days,
    chosen: Ints,
    dates: Ints,
    after: Mask,
    witnesses: Witnesses | None,
    *,
    each: bool = True,
) -> Outcome:
    """An approach with too few days counts in the mean only if none has enough.

    Unless `each` is wanted, a sample of the chosen is enough to show how much days drift.
    """
    sound, both = enough(days, after), days.fewest(after) > 0
    together = days[chosen[(sound if sound[chosen].any() else both)[chosen]]].together(after)
    peers = np.setdiff1d(np.flatnonzero(sound), chosen)
    fitted = np.append(chosen if each else _sample(chosen), _sample(peers))
    series = Days.beside(together, days[fitted])
    demand, ratio = None, None
    if witnesses and (halves := _halves(witnesses.days, after)):
        series = series.on(halves.seen[:, 0] & halves.seen[:, 1])
        demand = Demand(halves.log, witnesses.response, witnesses.spread)
        ratio = halves.together(after).relative(~after)
    change = change_in(series, dates, after.astype(float), demand, pooled=True)
    return Outcome(series[: 1 + len(chosen) * each], change, ratio)


def _sample(approaches: Ints) -> Ints:
    return approaches[:: len(approaches) // PEERS + 1]


def _halves(days: Days, after: Mask) -> Days | None:
    days = days[enough(days, after) & (days.mean(after) * days.mean(~after) > 0)]
    if days.factor.shape[1] < LEAST_WITNESSES:
        return None
    days = days[days.ordinary(after)]
    return Days.beside(days[::2].together(after), days[1::2].together(after))
