"""Following the modes under a plan that they were not learned with.

When a mode's own plan starts for the first time, the demand is known to be that mode's. So the
mode is kept for a few minutes, and what the queues do meanwhile is the plan's doing. That is taken
out whenever the plan runs, until the modes have been learned with it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..features.moments import LEVEL
from ..features.smoothing import SETTLED_S, SmoothedRows
from .plan_effects import TRANSITION_S


@dataclass
class Gauge:
    """Of the plan that has just started."""

    since: int
    usual: Floats  # (column,) the mode's level
    sums: Floats  # (2, column) of the levels seen, and how many


@dataclass
class NewPlans:
    running: str | None = None
    gains: dict[str, Floats] = field(default_factory=dict)
    """By plan: the factor (column,) that takes one more than a level back to what was learned."""
    gauge: Gauge | None = None

    @property
    def leeway(self) -> float:
        """A gain holds the accidents of the one short visit that it was gauged in."""
        return 2 if self.running in self.gains else 1

    def start(self, plan: str | None, time: int, usual: Floats | None) -> None:
        """Another plan runs. Give the level of the present mode if the plan is new and its own."""
        self.running, self.gauge = plan, None
        if usual is not None and plan not in self.gains:
            self.gauge = Gauge(time, usual, np.zeros((2, len(usual))))

    def as_learned(self, present: SmoothedRows) -> Iterator[SmoothedRows]:
        """The rows in parts, as they would be under the plans that the modes know."""
        if (gauge := self.gauge) and self.running:
            since_s = present.rows.start - gauge.since
            for level in present.rows.level[(since_s >= TRANSITION_S) & (since_s < SETTLED_S)]:
                gauge.sums += np.nan_to_num(level), ~np.isnan(level)
            if count := int(since_s.searchsorted(SETTLED_S)):
                yield _with_levels(present[:count], lambda level: 0 * level + gauge.usual)
            if count == len(since_s):
                return
            total, seen = gauge.sums
            mean = np.divide(total, seen, out=gauge.usual.astype(float), where=seen > 0)
            self.gains[self.running] = ((1 + gauge.usual) / (1 + mean)).astype(np.float32)
            present, self.gauge = present[count:], None
        if (gain := self.gains.get(self.running or "")) is not None:
            present = _with_levels(present, lambda level: (1 + level) * gain - 1)
        yield present


def _with_levels(present: SmoothedRows, change: Callable[[Floats], Floats]) -> SmoothedRows:
    arrays = moments, quick, recent = [
        array.copy() for array in (present.rows.moments, present.quick, present.recent)
    ]
    for array in arrays:
        array[:, LEVEL] = change(array[:, LEVEL])
    earlier = change(present.earlier).astype(np.float32)
    return SmoothedRows(
        replace(present.rows, moments=moments), quick, recent, earlier, present.stale
    )
