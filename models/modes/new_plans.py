"""Following the modes under a plan that they were not learned with.

When a mode's own plan starts for the first time, the demand is known to be that mode's. So the
mode is kept for a few minutes, and what the queues do meanwhile is the plan's doing. That is taken
out whenever the plan runs, until the modes have been learned with it.

Any other new plan may have been started to meet a change of demand, so the modes are followed as
ever. While traffic fits none, it is taken for the mode from which the plan would have moved the
queues least. If that lasts, the plan is gauged against that mode.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import Floats
from ..features.moments import LEVEL
from ..features.smoothing import SETTLED_S, SmoothedRows
from .plan_effects import TRANSITION_S
from .prototypes import Prototypes
from .tracker import NOVEL_S


@dataclass
class Gauge:
    """Of the plan that has just started."""

    since: int
    usual: Floats  # (column,) the mode's level
    sums: Floats  # (2, column) of the levels seen, and how many
    own: bool = True
    """Whether the plan is attached to that mode."""
    novel_s: int = 0
    """For how long traffic has fitted no mode."""

    @property
    def lasts_s(self) -> int:
        """Novelty shows in an average of averages, which takes twice as long to catch up."""
        return SETTLED_S if self.own else 2 * SETTLED_S

    def demand(self, levels: Floats, prototypes: Prototypes) -> Floats:
        """The level (row, column) of the mode that these levels are taken for."""
        if self.own:
            return np.broadcast_to(self.usual, levels.shape)
        modes = np.array([*map(prototypes.mode_level, range(len(prototypes.value)))])
        moved = np.nansum(abs(np.log1p(levels.clip(0))[:, None] - np.log1p(modes)), 2)
        nearest: Floats = modes[moved.argmin(1)]
        return nearest

    def gain(self, prototypes: Prototypes) -> Floats:
        total, seen = self.sums
        mean = np.divide(total, seen, out=np.full(len(seen), np.nan), where=seen > 0)
        gain = (1 + self.demand(mean[None], prototypes)[0]) / (1 + mean)
        return np.where(seen > 0, gain, 1).astype(np.float32)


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

    def start(self, plan: str | None, time: int, usual: Floats | None, *, own: bool) -> None:
        """Another plan runs: None unless it is new. `usual` is the present mode's level."""
        self.running, self.gauge = plan, None
        if plan and usual is not None and plan not in self.gains:
            self.gauge = Gauge(time, usual, np.zeros((2, len(usual))), own)

    def as_learned(self, present: SmoothedRows, prototypes: Prototypes) -> Iterator[SmoothedRows]:
        """The rows in parts, as they would be under the plans that the modes know."""
        if (gauge := self.gauge) and self.running:
            since_s, novel = present.rows.start - gauge.since, prototypes.novelty(present) > 1
            for level in present.rows.level[(since_s >= TRANSITION_S) & (since_s < gauge.lasts_s)]:
                gauge.sums += np.nan_to_num(level), ~np.isnan(level)
            if count := int(since_s.searchsorted(gauge.lasts_s)):
                gauge.novel_s += int(novel[:count].sum()) * present.rows.span_s
                kept = (novel | gauge.own)[:count, None]
                usual = gauge.demand(present.quick[:count, LEVEL], prototypes)
                yield _with_levels(
                    present[:count], lambda level: np.where(kept, 0 * level + usual, level)
                )
            if count == len(since_s):
                return
            if gauge.own or (novel[count] and gauge.novel_s >= NOVEL_S and gauge.sums[1].any()):
                self.gains[self.running] = gauge.gain(prototypes)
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
