"""Watching every approach for blockages, tick by tick."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..measures import Measure, history_span_s
from . import stalled_queues, stopped_flows
from .grouping import Grouping
from .incident import Disturbance, Findings, Incident
from .stalled_queues import SHARP_S
from .topology import Topology

VEHICLE = {Measure.QUEUE_M: 7.5, Measure.QUEUE_VEH: 1.0}
LONGEST_TICK_S = 180  # a long signal cycle
REVIEW_S = 20


def watches(measure: Measure, tick_s: int) -> bool:
    """Whether blockages can be seen in such a feed."""
    return (measure in VEHICLE or measure == Measure.COUNT) and tick_s <= LONGEST_TICK_S


def sees_greens(measure: Measure, tick_s: int) -> bool:
    """Whether such a feed shows each discharge, so that a jam seldom goes unnoticed."""
    return measure in VEHICLE and tick_s <= SHARP_S


class WatchedTicks(NamedTuple):
    """Some ticks. The arrays are (tick, approach)."""

    numbers: Ints
    values: Floats
    reporting: Mask
    measure: Measure
    tick_s: int
    occupancy: Floats | None = None
    """Beside counts."""


@dataclass
class IncidentWatch:
    holds: Floats | None = None
    noise: Floats = field(default_factory=lambda: np.zeros(1, np.float32))
    """Of the site's queue sensors."""
    flows: Floats | None = None
    incidents: list[Incident] = field(default_factory=list)
    """Open, or in their aftermath."""

    def follow(
        self,
        readings: WatchedTicks,
        topology: Callable[[int], Topology],
        muted: Mapping[int, int],
        modes: Callable[[int], Floats | None] = lambda _: None,
    ) -> Findings:
        """`topology`, and `modes` for their typical values, are asked for so many first approaches.

        That is only when something has stopped.
        """
        found, first, (ticks, width) = Findings(), 0, readings.values.shape
        advance = self._advance_queues if readings.measure in VEHICLE else self._advance_flows
        while first < ticks and watches(readings.measure, readings.tick_s):
            last = first + advance(readings, slice(first, None))
            for incident in self.incidents:
                if found.disturbed is None:
                    found.disturbed = np.zeros((ticks, width), np.bool_)
                found.disturbed[first : last + 1, incident.area] = True
            if last == ticks:
                break
            time, first = int(readings.numbers[last] + 1) * readings.tick_s, last + 1
            ignored = [approach for approach, until in muted.items() if time <= until]
            row_s = history_span_s(readings.tick_s)
            if self.holds is not None:
                holds, vehicle = stalled_queues.as_holds(self.holds), VEHICLE[readings.measure]
                Grouping(self.incidents, holds, time, vehicle, ignored, found).run(topology)
                end = time + 2 * row_s  # well past the next review, and the row that is open
                for i in self.incidents:
                    found.disturbances[i.began, i.head] = Disturbance(i.began, i.head, end, i.area)
            elif self.flows is not None:
                # These stay in history: a road that closes every day must become part of a mode.
                state = self.incidents, self.flows, time, row_s
                stopped_flows.FlowReview(*state, modes(width), ignored, found).run(topology)
        return found

    def _advance_queues(self, readings: WatchedTicks, rest: slice) -> int:
        self.holds = stalled_queues.widened(self.holds, readings.values.shape[1])
        reviews = (readings.numbers[rest] + 1) % max(1, REVIEW_S // readings.tick_s) == 0
        return stalled_queues.advance(
            readings.values[rest],
            readings.reporting[rest],
            reviews,
            stalled_queues.as_holds(self.holds),
            self.noise,
            VEHICLE[readings.measure],
            readings.tick_s,
            bool(self.incidents),
        )

    def _advance_flows(self, readings: WatchedTicks, rest: slice) -> int:
        row_s, counts = history_span_s(readings.tick_s), readings.values[rest]
        flows = stopped_flows.start(row_s) if self.flows is None else self.flows
        self.flows = widen(flows, counts.shape[1], 0)
        ends = (readings.numbers[rest] + 1) * readings.tick_s % row_s == 0
        occupancy = counts[:, :0].copy() if readings.occupancy is None else readings.occupancy[rest]
        return stopped_flows.advance(
            counts, occupancy, ends, self.flows, row_s, bool(self.incidents)
        )
