"""The chance that hindsight will agree with an announcement, learned from the area's own history.

The filter's probability is that of a model, and real traffic is no model. So the history is played
back, and a logistic curve is fitted from the filter's odds to how often hindsight agreed.
"""

import numpy as np

from ..arrays import Floats, Mask

Calibration = tuple[float, ...]
"""An offset, and the weights of the log odds and of their fall."""
UNCALIBRATED: Calibration = (0.0, 1.0, 0.0)


def agreement(odds: Floats, calibration: Calibration) -> Floats:
    """`odds` (row, 2) are the log odds of the announced mode, and their fall from their highest."""
    offset, by_odds, by_fall = calibration
    chance: Floats = (1 + np.tanh((offset + by_odds * odds[:, 0] + by_fall * odds[:, 1]) / 2)) / 2
    return chance


def fit_calibration(odds: Floats, agreed: Mask) -> Calibration:
    """A history with few changes of mode says little, so the curve leans to the filter's."""
    from scipy.optimize import minimize

    def cost(curve: Floats) -> tuple[float, Floats]:
        chance, pull = agreement(odds, tuple(curve)), curve - UNCALIBRATED
        loss = -np.log(np.where(agreed, chance, 1 - chance) + 1e-12).sum() + pull @ pull / 2
        return loss, np.r_[(chance - agreed).sum(), (chance - agreed) @ odds] + pull

    odds = odds.astype(float)
    return tuple(minimize(cost, np.array(UNCALIBRATED), jac=True).x.round(3).tolist())
