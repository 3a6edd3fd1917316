"""The chance that hindsight will agree with an announcement, learned from the scope's own history.

A filter's probability is that of a model, and real traffic is no model. So the history is played
back, and a logistic curve is fitted from the filter's odds to how often hindsight agreed.
"""

import numpy as np

from ..arrays import Floats, Ints
from ..features.smoothing import RECENT_S
from ..measures import HISTORY_ROW_S
from .filter import switch_penalty

Calibration = tuple[float, ...]
"""An offset, and the weights of the log odds and of their fall from the visit's highest."""
UNCALIBRATED: Calibration = (0.0, 1.0, 0.0)
OUT_OF_SAMPLE = 0.8  # of the log odds are left on new days: modes fit their own history best


def agreement(odds: Floats, calibration: Calibration) -> Floats:
    """`odds` (..., 2) are the log odds of the announced mode, and their fall."""
    offset, by_odds, by_fall = calibration
    chance: Floats = (
        1 + np.tanh((offset + by_odds * odds[..., 0] + by_fall * odds[..., 1]) / 2)
    ) / 2
    return chance


def fit_calibration(odds: Floats, announced: Ints, later: Ints, *, tick_s: int) -> Calibration:
    """From what was `announced` after each row (row, ...), and what hindsight said `later`.

    A history with few changes of mode says little, so the curve leans to the filter's.
    """
    from scipy.optimize import minimize

    agreed = (announced == later).astype(float)
    if tick_s < HISTORY_ROW_S:  # half of a row's ticks go by on the word of the row before
        agreed[:-1] = (agreed[:-1] + (announced[:-1] == later[1:])) / 2
    # On a slow feed, a tick that fits another mode better is nearly always that mode's first. So
    # the chances are even where the odds are only what the filter asks for any change, and just
    # the steepness is left to learn.
    even = switch_penalty(tick_s) * (tick_s > RECENT_S)
    odds, agreed = odds[announced >= 0].astype(float) - (even, 0), agreed[announced >= 0]

    def cost(curve: Floats) -> tuple[float, Floats]:
        chance, pull = agreement(odds, tuple(curve)), curve - UNCALIBRATED
        fit = agreed @ np.log(chance + 1e-12) + (1 - agreed) @ np.log(1 - chance + 1e-12)
        slope = np.r_[(chance - agreed).sum(), (chance - agreed) @ odds]
        return pull @ pull / 2 - fit, (pull + slope) * (not even, 1, not even)

    offset, by_odds, by_fall = OUT_OF_SAMPLE * minimize(cost, np.array(UNCALIBRATED), jac=True).x
    return tuple(np.round([offset - by_odds * even, by_odds, by_fall], 3).tolist())
