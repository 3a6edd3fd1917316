"""What one call of the binner yields."""

from dataclasses import dataclass
from datetime import datetime

from pydantic_core import to_json

from ..limits import MAX_REJECTIONS, QUOTED_CHARS
from ..outcomes import Outcomes, Rejection
from ..ticks import Ticks
from .stamped import Queues


@dataclass(frozen=True)
class Binned:
    ticks: Ticks | None
    """Those that closed, if any."""
    outcomes: Outcomes
    """Of the readings decided in this call, which may have come in an earlier one."""
    rejections: tuple[Rejection, ...]
    """The first of the rejected ones."""


class Tally:
    """The outcomes since they were last handed over."""

    def __init__(self) -> None:
        self.accepted = self.duplicate = self.late = self.rejected = 0
        self._rejections: list[Rejection] = []

    def reject(self, time: datetime, intersection: str, queues: Queues, reason: str) -> None:
        self.rejected += 1
        if len(self._rejections) < MAX_REJECTIONS:
            text = to_json({"time": time, "intersection": intersection, "queues": queues}).decode()
            place = f"{intersection} at {time.isoformat()}"
            self._rejections.append(Rejection(place, reason, text[:QUOTED_CHARS]))

    def hand_over(self, ticks: Ticks | None) -> Binned:
        outcomes = Outcomes(self.accepted, self.duplicate, self.late, self.rejected)
        binned = Binned(ticks, outcomes, tuple(self._rejections))
        self.accepted = self.duplicate = self.late = self.rejected = 0
        self._rejections.clear()
        return binned
