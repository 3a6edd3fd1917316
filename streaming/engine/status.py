"""What the engine tells of itself, so that nobody has to read its memory."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints, Mask
from ...models.features.windows import OpenWindow
from ..events import NETWORK
from ..ticks import ApproachIndex
from .modes import CurrentModes
from .plans import AreaPlans


class Coverage(NamedTuple):
    """By approach. One that is muted, or has been silent for a week, is not expected."""

    reporting: Mask
    expected: Mask

    def of(self, columns: Ints | slice) -> float:
        return float(self.reporting[columns].sum() / max(self.expected[columns].sum(), 1))

    def by_intersection(self, owner: Ints) -> Floats:
        return np.bincount(owner, self.reporting) / np.maximum(np.bincount(owner, self.expected), 1)


@dataclass(frozen=True)
class EngineStatus:
    values: Floats
    """Each approach's, over about the last half minute. NaN unless it is reporting."""
    coverage: Coverage
    areas: dict[str, CurrentModes]
    """By scope: the network first, then its zones."""
    intersections: CurrentModes
    window: OpenWindow | None = None
    plans: dict[str, AreaPlans] = field(default_factory=dict)
    """By scope."""

    @classmethod
    def before_first_tick(cls, index: ApproachIndex) -> "EngineStatus":
        nobody, blank = np.zeros(len(index), np.bool_), CurrentModes().copy
        values = np.full(len(index), np.nan, np.float32)
        return cls(
            values, Coverage(nobody, nobody), {NETWORK: blank(1)}, blank(len(index.intersections))
        )
