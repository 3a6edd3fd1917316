"""From stalled queues to incidents: one for each blockage, however far it backs up."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..health.faults import JAM_S
from . import stalled_queues
from .incident import Findings, Incident, IncidentUpdate
from .stalled_queues import BLOCKED, EXCESS, FROZEN_S, FULL, LEAP, RED_S, WATCH_S, Holds
from .topology import Topology

# At a peak, queues hold for minutes with nothing in their way. So a hold must last longer:
FULL_S = 230  # if its queue is long,
SATURATED_S, UNCLEARED_BEFORE_S = 330, 180  # and had not cleared for so long before it,
HEMMED_IN_S, JAMMED = 480, 6  # or if so many vehicles stand on the road ahead
CROWD, CROWD_SHARE = 5, 0.2  # so many approaches that stop clearing together are a change of mode
DISCHARGES, LAPSE_S = 3, 600  # an incident ends after so many, or this long after its last hold
AFTERMATH_S, LONGEST_AFTERMATH_S = 600, 1800  # its spillback drains this long after its last hold


@dataclass
class Grouping:
    """One look at the holds: it opens, extends and ends incidents."""

    incidents: list[Incident]
    holds: Holds
    time: int
    vehicle: float
    muted: list[int]
    found: Findings
    _known: set[int] = field(default_factory=set)
    """The approaches that are muted, or part of an incident."""
    _reach: dict[int, Incident] = field(default_factory=dict)
    """The incident whose spillback may come to each intersection next."""

    def run(self, topology_of: Callable[[int], Topology]) -> None:
        for incident in self.incidents:
            self._follow(incident)
        self.incidents[:] = [i for i in self.incidents if not self._over(i)]
        self._dismiss_crowd()
        known = self._known = {*self.muted, *(m for i in self.incidents for m in i.members)}
        overdue = [a for a in np.flatnonzero(self.holds["finding"]).tolist() if a not in known]
        if overdue and (self.incidents or BLOCKED in self.holds["finding"][overdue]):
            # Approaches that first report later in this block must not count yet.
            topology = topology_of(int(np.flatnonzero(~np.isnan(self.holds["last"]))[-1]) + 1)
            for incident in self.incidents:
                for member in incident.members:
                    self._extend(incident, member, topology)
            for approach in sorted(overdue, key=self._began):
                self._place(approach, topology)
        self.holds["disturbed"] = 0
        for incident in self.incidents:
            self.holds["disturbed"][incident.area] = 1

    def _dismiss_crowd(self) -> None:
        """If the whole site has changed its ways, what each approach used to do counts no more."""
        others = np.ones(len(self.holds), np.bool_)
        others[[member for incident in self.incidents for member in incident.members]] = False
        uncleared_s = self.holds["uncleared_s"]
        if not len(own_s := uncleared_s[others & (self.holds["finding"] == BLOCKED)]):
            return
        counted = others & ~np.isnan(self.holds["last"])
        bounds = np.maximum([own_s - RED_S, own_s + RED_S], RED_S)
        first, last = np.sort(uncleared_s[counted]).searchsorted(bounds)
        if (last - first).max() >= max(CROWD, CROWD_SHARE * counted.sum()):
            stalled_queues.dismiss(self.holds, others)

    def _follow(self, incident: Incident) -> None:
        state = self.holds[incident.head]
        if incident.ended is not None:
            area = self.holds[incident.area]
            if ((area["held_s"] >= RED_S) & (area["stood_s"] < FROZEN_S)).any():
                incident.held_at = self.time
        elif state["held_s"] >= RED_S and state["stood_s"] < JAM_S:
            incident.held_at, incident.holds_then = self.time, float(state["discharges"])
            full = state["top"] >= FULL and state["stood_s"] >= WATCH_S
            if incident.full_at is None and full:
                incident.full_at = self.time - int(state["stood_s"])
        elif (
            state["discharges"] - incident.holds_then >= DISCHARGES
            or self.time - incident.held_at >= LAPSE_S
        ):
            incident.ended = incident.held_at = self.time
            self._tell(incident)

    def _over(self, incident: Incident) -> bool:
        """Whether its aftermath has passed, or its head is blocked afresh."""
        if incident.ended is None:
            return False
        head = self.holds[incident.head]
        return bool(
            self.time >= min(incident.held_at + AFTERMATH_S, incident.ended + LONGEST_AFTERMATH_S)
            or (head["finding"] == BLOCKED and head["held_s"] >= FULL_S)
        )

    def _place(self, approach: int, topology: Topology) -> None:
        """Add an overdue approach to the incident that explains it, or open one."""
        blocked = self.holds["finding"][approach] == BLOCKED
        if not (blocked or self._standing(approach)):
            return
        incident = self._cause(approach, topology)
        if incident is None and blocked:
            incident = self._open(self._head(approach, topology), approach, topology)
        if incident and approach not in incident.members:
            incident.members.append(approach)
            incident.area = np.union1d(
                incident.area, topology.approaches(topology.behind(approach))
            )
            self._extend(incident, approach, topology)

    def _open(self, head: int, blocked: int, topology: Topology) -> Incident | None:
        least_s = self._least_s(head, self.holds["surge"][blocked] >= 1, topology)
        own = self.holds[head]
        if own["held_s"] < least_s * stalled_queues.patience(own["interval_s"]):
            return None
        area = topology.approaches(topology.around([int(topology.owner[head])]))
        self.incidents.append(
            incident := Incident(head, self._began(head), [head], area, self.time)
        )
        self._extend(incident, head, topology)
        self._follow(incident)
        self._tell(incident)
        return incident

    def _extend(self, incident: Incident, member: int, topology: Topology) -> None:
        self._known.add(member)
        for intersection in topology.around(topology.behind(member)):
            self._reach.setdefault(intersection, incident)

    def _cause(self, approach: int, topology: Topology) -> Incident | None:
        near = self._reach.get(int(topology.owner[approach]))
        if near or not topology.small:
            return near
        # With no roads to go by, time must tell: nothing backs up before the head is full.
        for incident in self.incidents:
            unplaced = not (topology.placed(approach) and topology.placed(incident.head))
            if unplaced and self._began(approach) >= (incident.full_at or np.inf) - RED_S:
                return incident
        return None

    def _head(self, approach: int, topology: Topology) -> int:
        """Follow standing queues downstream. The first to fill may have had no time to grow."""
        passed = {approach, *self._known}
        while True:
            ahead = topology.ahead(approach)
            sure = topology.source[ahead] >= 0  # else the order of their holds must show the way
            least_s = self.holds["held_s"][approach] - RED_S / 2 * sure
            ahead = ahead[self.holds["held_s"][ahead] > least_s]
            further = [a for a in ahead.tolist() if a not in passed and self._standing(a)]
            if not further:
                return approach
            passed.add(approach := min(further, key=self._began))

    def _standing(self, approach: int) -> bool:
        """Whether a long queue has built up and stands, and not for so long that it is stuck."""
        state = self.holds[approach]
        return bool(
            state["held_s"] >= RED_S
            and state["uncleared_s"] < np.inf
            and state["top"] >= FULL
            and state["rise"] < LEAP
            and (state["stood_s"] < FROZEN_S or state["finding"] == BLOCKED)
        )

    def _least_s(self, head: int, surged: bool, topology: Topology) -> float:
        """How long congestion, its own or ahead of it, would account for this hold."""
        own, ahead = self.holds[head], topology.ahead(head)
        held_s, state = own["held_s"], self.holds[ahead]
        if not surged and self._out_of_range(own["top"]):
            return np.inf
        # A queue that may just as well be behind it counts only if it was there first.
        before = (topology.source[ahead] >= 0) | (state["uncleared_s"] >= held_s + RED_S)
        believed = (state["stood_s"] < FROZEN_S) & (state["uncleared_s"] < np.inf)
        jammed = state["load"] >= np.minimum(JAMMED, EXCESS * state["usual"] + JAMMED / 2)
        if (before & believed & jammed).any():
            return HEMMED_IN_S
        if surged or own["top"] < FULL:
            return 0
        return SATURATED_S if own["uncleared_s"] >= held_s + UNCLEARED_BEFORE_S else FULL_S

    def _out_of_range(self, queue: float) -> bool:
        """Whether the sensors see no further: others have stopped there, and none beyond."""
        records = self.holds["record"]
        return bool(records.max() == queue and (records == queue).sum() >= 3)

    def _began(self, approach: int) -> int:
        state = self.holds[approach]  # dips and lost readings have shortened the hold
        return self.time - int(min(state["uncleared_s"], state["held_s"] + RED_S / 2))

    def _tell(self, incident: Incident) -> None:
        value = round(float(self.holds["last"][incident.head]) * self.vehicle, 1)
        news = IncidentUpdate(
            incident.ended is None, self.time, incident.head, incident.began, value
        )
        self.found.news.append(news)
