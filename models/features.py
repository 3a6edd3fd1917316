"""The paper's four features of a stretch of traffic: μ, σ, δ and τ."""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from .arrays import Floats
from .rows import JITTER, LEVEL, SQUARE, VALUE

TREND_S = 1800  # δ is compared as the relative change that it would make in this time
MAX_TAU = 0.99  # nearer to 1, τ measures rounding


class Trait(StrEnum):
    """What can tell two modes apart when their traffic lies in the same places."""

    LOAD = "load"
    SIGMA = "sigma"
    DELTA = "delta"
    TAU = "tau"


@dataclass(frozen=True)
class Features:
    """Each feature is (stretch, approach), in the feed's unit, and NaN where it is unknown."""

    moments: Floats
    delta: Floats
    """The trend, per second."""

    @property
    def level(self) -> Floats:
        return self.moments[:, LEVEL]

    @property
    def mu(self) -> Floats:
        return self.moments[:, VALUE]

    @property
    def sigma(self) -> Floats:
        return np.sqrt(np.maximum(self.moments[:, SQUARE] - self.mu**2, 0))

    @property
    def tau(self) -> Floats:
        """The autocorrelation at one tick, from E(xₜ − xₜ₋₁)² = 2σ²(1 − τ); 0 for a constant."""
        variance = self.sigma**2
        steady = variance <= 1e-5 * self.moments[:, SQUARE]  # what float32 leaves of a constant
        tau = 1 - self.moments[:, JITTER] / (2 * np.where(steady, 1, variance))
        return np.where(steady, 0, np.clip(tau, -MAX_TAU, MAX_TAU))

    def trait(self, trait: Trait, size: Floats) -> Floats:
        """A feature without its unit, in which 0.7 is about a doubling.

        `size` is how long each approach's queue usually gets.
        """
        match trait:
            case Trait.LOAD:
                return np.log(self.mu + 1)
            case Trait.SIGMA:
                return np.log(self.sigma + 1)
            case Trait.DELTA:
                return np.tanh(
                    self.delta * TREND_S / (size + 1)
                )  # or one jump would outweigh an hour
            case Trait.TAU:
                # −½ log(1 − τ), held near 0 where the queue hardly moves
                return np.log((2 * self.sigma**2 + 1) / (self.moments[:, JITTER] + 1)) / 2
