"""A row of a detector configuration."""

from typing import NamedTuple

ADVANCE, STOP_BAR, PRESENCE, OTHER = "advance", "stop bar count", "presence", "other"


class Channel(NamedTuple):
    device: str
    number: int
    phase: int
    """0 if it is not known."""
    function: str
    distance_m: float | None
    """Before the stop line."""
    intersection: str
    approach: str

    @property
    def input(self) -> tuple[str, int]:
        """The device and the number, by which a log knows it."""
        return self.device, self.number

    @property
    def place(self) -> tuple[str, str]:
        return self.intersection, self.approach

    @classmethod
    def alone(cls, device: str, number: int) -> "Channel":
        """With no configuration, each channel stands for an approach."""
        return cls(device, number, 0, OTHER, None, device, str(number))
