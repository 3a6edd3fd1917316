"""The chance of each mode a little later.

Three things are known: what came of this mode at this time on like days, above all on those when
it had begun as it did today (the analogues, A, counted in days); what is usual at the later time
(the table, T); and how long visits last and what follows them (the chain, C). With a floor f that
shrinks as the history grows,

    P ∝ A + |A| · (horizon / r) · T + k · normalised(C^c · (T + f))

So the analogues decide on a regular day, and the chain with hours of history or at an odd time.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats, shares
from ..timeline import Stay
from .semi_markov import Chain
from .time_of_day import SLOT_S, SLOTS, CalendarIndex, TimeOfDay

NEAR_S = 240  # the deviation of the bell that picks analogues by their time of day
WIDE_S, WIDE = 2400, 0.01  # the width and the height of its tail
ONSET_S, ANY_ONSET = 900, 0.2  # an analogue fades over this difference in onset, down to this
RETURN_S = 3600  # r: this far ahead, the present says no more than the table does
PRIOR_DAYS = 0.15  # k
CHAIN_POWER = 0.7  # c: the chain and the table know partly the same, so it counts for less
FLOOR, YOUNG_FLOOR = 0.01, 0.07  # f is the first, plus the second over the days seen, squared

_APART_S = SLOT_S * np.minimum(np.arange(SLOTS), SLOTS - np.arange(SLOTS))
_NEARNESS = shares(np.exp(-0.5 * (_APART_S / NEAR_S) ** 2) + WIDE / (1 + (_APART_S / WIDE_S) ** 2))


class Forecaster:
    """`time_of_day` is that of `stays`."""

    def __init__(
        self, stays: Sequence[Stay], time_of_day: TimeOfDay, horizons_s: Sequence[int]
    ) -> None:
        self._time_of_day, self._horizons_s = time_of_day, horizons_s
        self._chain = Chain(stays, time_of_day.modes, horizon_s=max(horizons_s))
        self._floor = FLOOR + YOUNG_FLOOR * (SLOTS / max(len(time_of_day.times), 1)) ** 2
        later = time_of_day.times + np.array(horizons_s)[:, None] // SLOT_S * SLOT_S
        found = np.minimum(np.searchsorted(time_of_day.times, later), len(time_of_day.times) - 1)
        # (horizon, sample): the mode then, counted from 1, or 0 if there was none
        self._later = np.where(time_of_day.times[found] == later, time_of_day.mode[found] + 1, 0)
        starts = np.array([stay.start for stay in stays], np.int64)
        self._elapsed_s = (
            time_of_day.times - starts[np.searchsorted(starts, time_of_day.times, "right") - 1]
        )
        self._samples = [
            np.flatnonzero(time_of_day.mode == m) for m in range(len(time_of_day.modes))
        ]
        self._days: dict[int, tuple[Floats, Floats]] = {}

    def chances(self, mode: str, *, elapsed_s: float, at: CalendarIndex) -> Floats:
        """(horizon, mode), when `mode` has lasted `elapsed_s`. `at` is now, then each horizon."""
        time_of_day, samples = self._time_of_day, self._samples[self._time_of_day.modes.index(mode)]
        weights = (
            self._day(at, 0)[0][samples] * _NEARNESS[time_of_day.at.slot[samples] - at.slot[0]]
        )
        weights *= np.maximum(
            np.exp(-abs(self._elapsed_s[samples] - elapsed_s) / ONSET_S), ANY_ONSET
        )
        size = len(time_of_day.modes) + 1
        analogues = np.array([np.bincount(row[samples], weights, size)[1:] for row in self._later])
        usual = self.usual(at)
        chain = self._chain.chances(mode, elapsed_s=elapsed_s, horizons_s=self._horizons_s)
        prior = shares(np.maximum(chain, 0) ** CHAIN_POWER * (usual + self._floor))
        pull = analogues.sum(1, keepdims=True) * np.array(self._horizons_s)[:, None] / RETURN_S
        return shares(analogues + pull * usual + PRIOR_DAYS * prior)

    def usual(self, at: CalendarIndex) -> Floats:
        """The table alone (horizon, mode). At a time never seen, all modes are equally likely."""
        return shares(
            np.array([self._day(at, i)[1][at.slot[i]] for i in range(1, len(at.day))]) + 1e-9
        )

    def _day(self, at: CalendarIndex, i: int) -> tuple[Floats, Floats]:
        day, type_ = int(at.day[i]), int(at.type[i])
        if day not in self._days:
            self._days[day] = (
                self._time_of_day.likeness(day, type_),
                self._time_of_day.table(day, type_),
            )
        return self._days[day]
