"""The chance of each mode a little later, from how long visits last and what follows them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..timeline import Stay, dwell_times, exit_counts

STEP_S = 60  # of the forecast
PRIOR_VISITS = 1.0  # the weight of "it could end at any time, in any mode" beside those seen
BLUR = 0.25  # a visit's length stands for others within about this share of it


class Chain:
    """A semi-Markov chain: a mode lasts as its visits did, then goes where they went."""

    def __init__(self, stays: Sequence[Stay], modes: Sequence[str], *, horizon_s: int) -> None:
        self._modes, self._steps = list(modes), horizon_s // STEP_S
        dwell_s = dwell_times(stays)
        self._dwell_s = [np.array(dwell_s.get(mode, []), float) for mode in modes]
        table = exit_counts(stays, modes)
        table += PRIOR_VISITS * (1 - np.eye(len(modes))) / max(len(modes) - 1, 1)
        self._next = table / np.maximum(table.sum(1, keepdims=True), 1e-9)
        closed_s = [stay.end - stay.start for stay in stays if stay.end and stay.mode in modes]
        self._usual_s = max(float(np.mean(closed_s)) if closed_s else 0, STEP_S)

        # _entered[t, m]: the probability of each mode, t steps after a visit to m began.
        lasts = np.array([self._lasts(m, 0) for m in range(len(modes))])
        self._entered = np.zeros((self._steps + 1, len(modes), len(modes)))
        for t in range(self._steps + 1):
            self._entered[t] = [self._mix(m, lasts[m], t) for m in range(len(modes))]

    def chances(
        self, mode: str, *, elapsed_s: float, horizons_s: Sequence[int]
    ) -> NDArray[np.float64]:
        """(horizon, mode), when `mode` has lasted `elapsed_s`."""
        m = self._modes.index(mode)
        lasts = self._lasts(m, elapsed_s)
        return np.array([self._mix(m, lasts, horizon_s // STEP_S) for horizon_s in horizons_s])

    def _mix(self, m: int, lasts: NDArray[np.float64], t: int) -> NDArray[np.float64]:
        """Either the visit lasts t more steps, or it ends at some step u and another begins."""
        ends = -np.diff(lasts[: t + 1])
        chances: NDArray[np.float64] = ends @ (self._next[m] @ self._entered[:t][::-1])
        chances[m] += lasts[t]
        return chances

    def _lasts(self, m: int, elapsed_s: float) -> NDArray[np.float64]:
        """The probability that a visit to mode m goes on for each further step."""
        if len(self._modes) == 1:
            return np.ones(self._steps + 1)
        age_s = elapsed_s + STEP_S * np.arange(self._steps + 1.0)
        dwell_s = self._dwell_s[m]
        seen = (1 / (1 + (age_s[:, None] / dwell_s) ** (1.8 / BLUR))).sum(1)  # log-logistic
        prior = 1 / (1 + age_s / (dwell_s.mean() if len(dwell_s) else self._usual_s))
        alive: NDArray[np.float64] = seen + PRIOR_VISITS * prior
        return alive / float(alive[0])
