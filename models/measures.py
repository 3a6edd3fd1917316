"""What a feed measures, and the rules of each measure."""

import math
from enum import StrEnum
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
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


PLAN = "plan"
"""Travels like a measure. Each plan of an intersection is a column, which counts its mentions."""
UNCLEARED = "uncleared"
"""So do the greens that did not clear their queue, by a controller's log. Modes use neither."""
BESIDE = PLAN, UNCLEARED


class Rules(NamedTuple):
    unit: str
    highest: float
    """Above any real value, and below the all-ones and all-nines that a detector sends as an error.
    For what adds up, it is per second."""
    fold: Literal["last", "sum", "mean"]
    """How several readings make one tick."""
    level: Literal["log", "root", "same"]
    """The scale on which a small and a large value are about equally noisy."""
    field: str
    """Of a live reading."""

    @property
    def response(self) -> float:
        """The relative rise in the level for a relative rise in demand.

        The mean log of a queue grows about as the share of the time in which there is one. A
        speed falls.
        """
        return {"log": 1, "root": 0.5, "same": -0.5}[self.level]

    def level_of(self, values: "Floats") -> "Floats":
        import numpy as np  # every command loads this module

        if self.level == "log":
            return np.log(values + 1)  # log1p is five times slower, and no queue is near 0.000001
        return np.sqrt(values) if self.level == "root" else values

    def value_of(self, level: "Floats") -> "Floats":
        if self.level == "log":
            return math.e**level - 1
        return level**2 if self.level == "root" else level


RULES: dict[str, Rules] = {
    Measure.QUEUE_M: Rules("m", 5000, "last", "log", "queues"),
    Measure.QUEUE_VEH: Rules("vehicles", 900, "last", "log", "queues"),
    Measure.COUNT: Rules("vehicles", 5, "sum", "root", "counts"),  # eight motorway lanes, full
    Measure.OCCUPANCY: Rules("%", 100, "mean", "root", "occupancy"),
    Measure.SPEED: Rules("km/h", 250, "mean", "same", "speeds"),
    PLAN: Rules("readings", 1, "sum", "same", "plan"),
    UNCLEARED: Rules("greens", 1, "sum", "same", "uncleared"),
}
FIELDS = ("queues", "counts", "occupancy", "speeds")
"""Those of a live reading that hold a value for each approach."""


def measure_of(field: str, site_measure: Measure, *, alone: bool) -> Measure:
    """What a field carries. In a reading with no other, `queues` carries the site's own measure."""
    if field == "queues" and (alone or site_measure.is_queue):
        return site_measure
    return next(measure for measure in Measure if RULES[measure].field == field)


HISTORY_ROW_S = 60  # finer rows would add to the store, and tell no more of a mode


def history_span_s(tick_s: int) -> int:
    return tick_s * math.ceil(HISTORY_ROW_S / tick_s)
