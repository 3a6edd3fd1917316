"""The chance of each mode a little later.

Three things are known: how long visits last and what follows them (the chain, C), what is usual
at the later time (the table, T), and what came of this mode at about this time on like days (the
analogues, A, counted in days). With a floor f that shrinks as the history grows,

    P ∝ A + k · normalised(C · (T + f))

So with hours of history the chain speaks alone, and it still does for a mode at an odd time.
"""

from collections.abc import Sequence

import numpy as np

from ..arrays import Floats
from .transitions import Chain, Stay
from .usual import SLOT_S, SLOTS, Diary, Moments, shares

NEAR_S = 1200  # an analogue this much earlier or later in the day counts a quarter
PRIOR_DAYS = 4.0  # k: it takes this many analogous days to weigh as much as chain and table
FLOOR, YOUNG_FLOOR = 0.02, 0.05  # f is the first, plus the second over the days of history

_APART_S = SLOT_S * np.minimum(np.arange(SLOTS), SLOTS - np.arange(SLOTS))
_NEARNESS = shares((1 + (_APART_S / NEAR_S) ** 2) ** -2.0)


class Forecaster:
    """`diary` is that of `stays`."""

    def __init__(self, stays: Sequence[Stay], diary: Diary, horizons_s: Sequence[int]) -> None:
        self._diary, self._horizons_s = diary, horizons_s
        self._chain = Chain(stays, diary.modes, horizon_s=max(horizons_s))
        self._floor = FLOOR + YOUNG_FLOOR * SLOTS / max(len(diary.times), 1)
        later = diary.times + np.array(horizons_s)[:, None] // SLOT_S * SLOT_S
        found = np.minimum(np.searchsorted(diary.times, later), len(diary.times) - 1)
        # (horizon, sample): the mode then, counted from 1, or 0 if there was none
        self._later = np.where(diary.times[found] == later, diary.mode[found] + 1, 0)
        self._samples = [np.flatnonzero(diary.mode == m) for m in range(len(diary.modes))]
        self._days: dict[int, tuple[Floats, Floats]] = {}

    def chances(self, mode: str, *, elapsed_s: float, at: Moments) -> Floats:
        """(horizon, mode), when `mode` has lasted `elapsed_s`. `at` is now, then each horizon."""
        diary, samples = self._diary, self._samples[self._diary.modes.index(mode)]
        weights = self._day(at, 0)[0][samples] * _NEARNESS[diary.at.slot[samples] - at.slot[0]]
        size = len(diary.modes) + 1
        analogues = [np.bincount(later[samples], weights, size)[1:] for later in self._later]
        chain = self._chain.chances(mode, elapsed_s=elapsed_s, horizons_s=self._horizons_s)
        prior = shares(chain * (self.usual(at) + self._floor))
        return shares(analogues + PRIOR_DAYS * prior)

    def usual(self, at: Moments) -> Floats:
        """The table alone (horizon, mode). At a time never seen, all modes are equally likely."""
        return shares(
            np.array([self._day(at, i)[1][at.slot[i]] for i in range(1, len(at.day))]) + 1e-9
        )

    def _day(self, at: Moments, i: int) -> tuple[Floats, Floats]:
        day, type_ = int(at.day[i]), int(at.type[i])
        if day not in self._days:
            self._days[day] = self._diary.likeness(day, type_), self._diary.table(day, type_)
        return self._days[day]
