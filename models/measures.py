"""What a feed measures."""

from enum import StrEnum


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
