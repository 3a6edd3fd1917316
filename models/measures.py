"""What a feed measures."""

from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:  # the readers need a Measure long before numba has loaded
    from .arrays import Floats


class Measure(StrEnum):
    """The value that an approach reports. The member's text is its column in a plain feed."""

    QUEUE_M = "queue_m"
    QUEUE_VEH = "queue_veh"
    COUNT = "count"
    OCCUPANCY = "occupancy"
    SPEED = "speed"

    @property
    def is_queue(self) -> bool:
        return self in (Measure.QUEUE_M, Measure.QUEUE_VEH)

    def level(self, values: "Floats") -> "Floats":
        """The values on a scale where a short and a long one are about equally noisy."""
        if self.is_queue:
            return np.log(values + 1)  # log1p is five times slower, and no queue is near 0.000001
        return values if self is Measure.SPEED else np.sqrt(values)
