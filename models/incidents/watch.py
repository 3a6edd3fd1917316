"""Watching every approach for blockages, tick by tick."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..measures import Measure
from . import stalled_queues
from .grouping import Findings, Grouping, Incident, Topology

VEHICLE = {Measure.QUEUE_M: 7.5, Measure.QUEUE_VEH: 1.0}  # other measures show no discharge
LONGEST_TICK_S = 30  # readings further apart miss whole green lights
REVIEW_S = 20


def watches(measure: Measure, tick_s: int) -> bool:
    """Whether blockages can be seen in such a feed."""
    return measure in VEHICLE and tick_s <= LONGEST_TICK_S


@dataclass
class IncidentWatch:
    memory: Floats | None = None
    incidents: list[Incident] = field(default_factory=list)
    """Open, or in their aftermath."""

    def follow(
        self,
        numbers: Ints,
        values: Floats,
        reporting: Mask,
        topology: Callable[[int], Topology],
        muted: Mapping[int, int],
        *,
        measure: Measure,
        tick_s: int,
    ) -> Findings:
        """`topology` is asked for so many first approaches, and only when some queue is blocked."""
        found = Findings()
        if not watches(measure, tick_s):
            return found
        memory = self.memory = stalled_queues.widened(self.memory, values.shape[1])
        reviews, vehicle = (numbers + 1) % max(1, REVIEW_S // tick_s) == 0, VEHICLE[measure]
        first = 0
        while first < len(values):
            rest = values[first:], reporting[first:], reviews[first:]
            last = first + stalled_queues.advance(
                *rest, memory, vehicle, tick_s, bool(self.incidents)
            )
            for incident in self.incidents:
                if found.disturbed is None:
                    found.disturbed = np.zeros(values.shape, np.bool_)
                found.disturbed[first : last + 1, incident.area] = True
            if last < len(values):
                time = int(numbers[last] + 1) * tick_s
                ignored = [approach for approach, until in muted.items() if time <= until]
                Grouping(self.incidents, memory, time, tick_s, vehicle, ignored, found).run(
                    topology
                )
            first = last + 1
        return found
