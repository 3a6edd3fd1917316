"""From stalled queues to incidents: one for each blockage, however far it backs up."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..health.faults import JAM_S
from . import stalled_queues
from .stalled_queues import (
    BLOCKED,
    FINDING,
    FULL,
    HELD_S,
    HOLDS,
    LAST,
    LOAD,
    RISE,
    STOOD_S,
    TOP,
    UNCLEARED_S,
)


@dataclass
class Incident:
    head: int
    """The blocked approach."""
    began: int
    members: list[int]
    """The head, and the approaches that stand behind it."""
    area: Ints
    """Those, their intersections' other approaches, and the ones that the head no longer feeds."""
    held_at: int
    """When the head last held, or after the end any of its area."""
    holds_then: float = 0
    full_at: int | None = None
    """When the head's queue stopped growing."""
    ended: int | None = None


class IncidentUpdate(NamedTuple):
    started: bool
    time: int
    approach: int
    began: int
    value: float


class Disturbance(NamedTuple):
    """The time and the approaches that an incident has bent so far."""

    start: int
    head: int
    end: int
    approaches: Ints


@dataclass
class Findings:
    news: list[IncidentUpdate] = field(default_factory=list)
    disturbances: dict[tuple[int, int], Disturbance] = field(default_factory=dict)
    """The latest word on each, by start and head."""
    disturbed: Mask | None = None  # (tick, approach); None if there is no incident


SMALL_SITE = 100  # intersections: two blockages at once are so rare there that all count as near


@dataclass(frozen=True)
class Topology:
    owner: Ints  # (approach,) the intersection that it leads to
    source: Ints  # (approach,) the one that it comes from; -1 if unknown or not monitored
    neighbours: Mapping[int, set[int]]
    """An intersection that is left out has an unknown place."""

    def placed(self, approach: int) -> bool:
        return int(self.owner[approach]) in self.neighbours

    def approaches(self, intersections: Iterable[int]) -> Ints:
        order, first = self._by_owner
        return np.sort(np.concatenate([order[first[i] : first[i + 1]] for i in intersections]))

    def around(self, intersections: Iterable[int]) -> set[int]:
        """These and their neighbours."""
        return {j for i in intersections for j in (i, *self.neighbours.get(i, ()))}

    def behind(self, approach: int) -> set[int]:
        """Its own intersection, and those that its queue may stand across."""
        owner, source = int(self.owner[approach]), int(self.source[approach])
        if source >= 0:
            return {owner, source}
        return {owner} if self.directed(owner) else self.around([owner])

    def ahead(self, approach: int) -> Ints:
        """The approaches that its vehicles may drive into next."""
        owner = int(self.owner[approach])
        if not self.placed(approach):
            return np.flatnonzero((self.owner != owner) & self.small)
        beyond = self.approaches(self.around([owner]))
        source, next_ = self.source[beyond], self.owner[beyond]
        unknown = np.array([not self.directed(i) for i in next_.tolist()])
        onward = (next_ != owner) & (next_ != self.source[approach])
        return beyond.compress(onward & ((source == owner) | unknown))

    def directed(self, intersection: int) -> bool:
        """Whether its approaches say where they come from."""
        return intersection in self._directed

    @property
    def small(self) -> bool:
        return len(self._by_owner[1]) - 1 <= SMALL_SITE

    @cached_property
    def _directed(self) -> set[int]:
        return set(self.owner[self.source >= 0].tolist())

    @cached_property
    def _by_owner(self) -> tuple[Ints, Ints]:
        return np.argsort(self.owner, kind="stable"), np.r_[0, np.cumsum(np.bincount(self.owner))]


RED_S = 120  # about the longest red light
# At a peak, queues hold for minutes with nothing in their way. So a hold must last longer:
FULL_S = 230  # if its queue is long,
SATURATED_S, UNCLEARED_BEFORE_S = 330, 180  # and had not cleared for so long before it,
HEMMED_IN_S = 480  # or if the road ahead is full
CROWD, CROWD_SHARE = 5, 0.2  # so many approaches that stop clearing together are a change of mode
DISCHARGES, LAPSE_S = 3, 600  # an incident ends after so many, or this long after its last hold
AFTERMATH_S, LONGEST_AFTERMATH_S = 600, 1800  # its spillback drains this long after its last hold


@dataclass
class Grouping:
    """One look at the holds: it opens, extends and ends incidents."""

    incidents: list[Incident]
    memory: Floats
    time: int
    tick_s: int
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
        overdue = [a for a in np.flatnonzero(self.memory[FINDING]).tolist() if a not in known]
        if overdue and (self.incidents or BLOCKED in self.memory[FINDING, overdue]):
            # Approaches that first report later in this block must not count yet.
            topology = topology_of(int(np.flatnonzero(~np.isnan(self.memory[LAST]))[-1]) + 1)
            for incident in self.incidents:
                for member in incident.members:
                    self._extend(incident, member, topology)
            for approach in sorted(overdue, key=self._began):
                self._place(approach, topology)
        end = self.time + RED_S  # well past the next review, and the row that is still open
        for i in self.incidents:
            self.found.disturbances[i.began, i.head] = Disturbance(i.began, i.head, end, i.area)

    def _dismiss_crowd(self) -> None:
        """If the whole site has changed its ways, what each approach used to do counts no more."""
        others = np.ones(self.memory.shape[1], np.bool_)
        others[[member for incident in self.incidents for member in incident.members]] = False
        uncleared_s = self.memory[UNCLEARED_S]
        if not len(own_s := uncleared_s[others & (self.memory[FINDING] == BLOCKED)]):
            return
        counted = others & ~np.isnan(self.memory[LAST])
        first, last = np.sort(uncleared_s[counted]).searchsorted([own_s - RED_S, own_s + RED_S])
        if (last - first).max() >= max(CROWD, CROWD_SHARE * counted.sum()):
            stalled_queues.dismiss(self.memory, others)

    def _follow(self, incident: Incident) -> None:
        state = self.memory[:, incident.head]
        if incident.ended is not None:
            area = self.memory[:, incident.area]
            if ((area[HELD_S] >= RED_S) & (area[STOOD_S] < stalled_queues.FROZEN_S)).any():
                incident.held_at = self.time
        elif state[HELD_S] >= RED_S and state[STOOD_S] < JAM_S:
            incident.held_at, incident.holds_then = self.time, float(state[HOLDS])
            full = state[TOP] >= FULL * self.vehicle and state[STOOD_S] >= stalled_queues.WATCH_S
            if incident.full_at is None and full:
                incident.full_at = self.time - int(state[STOOD_S])
        elif (
            state[HOLDS] - incident.holds_then >= DISCHARGES
            or self.time - incident.held_at >= LAPSE_S
        ):
            incident.ended = incident.held_at = self.time
            self._tell(incident)

    def _over(self, incident: Incident) -> bool:
        """Whether its aftermath has passed, or its head is blocked afresh."""
        if incident.ended is None:
            return False
        head = self.memory[:, incident.head]
        return bool(
            self.time >= min(incident.held_at + AFTERMATH_S, incident.ended + LONGEST_AFTERMATH_S)
            or (head[FINDING] == BLOCKED and head[HELD_S] >= FULL_S)
        )

    def _place(self, approach: int, topology: Topology) -> None:
        """Add an overdue approach to the incident that explains it, or open one."""
        blocked = self.memory[FINDING, approach] == BLOCKED
        if not (blocked or self._standing(approach)):
            return
        incident = self._cause(approach, topology)
        if incident is None and blocked:
            incident = self._open(self._head(approach, topology), topology)
        if incident and approach not in incident.members:
            incident.members.append(approach)
            incident.area = np.union1d(
                incident.area, topology.approaches(topology.behind(approach))
            )
            self._extend(incident, approach, topology)

    def _open(self, head: int, topology: Topology) -> Incident | None:
        if self.memory[HELD_S, head] < self._least_s(head, topology) * stalled_queues.patience(
            self.tick_s
        ):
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
            least_s = self.memory[HELD_S, approach] - RED_S / 2 * sure
            ahead = ahead[self.memory[HELD_S, ahead] > least_s]
            further = [a for a in ahead.tolist() if a not in passed and self._standing(a)]
            if not further:
                return approach
            passed.add(approach := min(further, key=self._began))

    def _standing(self, approach: int) -> bool:
        """Whether a long queue has built up and stands, and not for so long that it is stuck."""
        state = self.memory[:, approach]
        return bool(
            state[HELD_S] >= RED_S
            and state[UNCLEARED_S] < np.inf
            and state[TOP] >= FULL * self.vehicle
            and state[RISE] < stalled_queues.LEAP * self.vehicle
            and (state[STOOD_S] < stalled_queues.FROZEN_S or state[FINDING] == BLOCKED)
        )

    def _least_s(self, head: int, topology: Topology) -> float:
        """How long congestion, its own or ahead of it, would account for this hold."""
        own, ahead = self.memory[:, head], topology.ahead(head)
        held_s, full, state = own[HELD_S], FULL * self.vehicle, self.memory[:, ahead]
        # A queue that may just as well be behind it counts only if it was there first.
        before = (topology.source[ahead] >= 0) | (state[UNCLEARED_S] >= held_s + RED_S)
        believed = (state[STOOD_S] < stalled_queues.FROZEN_S) & (state[UNCLEARED_S] < np.inf)
        if (before & believed & (state[LOAD] >= full)).any():
            return HEMMED_IN_S
        if own[TOP] < full:
            return 0
        return SATURATED_S if own[UNCLEARED_S] >= held_s + UNCLEARED_BEFORE_S else FULL_S

    def _began(self, approach: int) -> int:
        state = self.memory[:, approach]  # dips and lost readings have shortened the hold
        return self.time - int(min(state[UNCLEARED_S], state[HELD_S] + RED_S / 2))

    def _tell(self, incident: Incident) -> None:
        value = round(float(self.memory[LAST, incident.head]), 1)
        news = IncidentUpdate(
            incident.ended is None, self.time, incident.head, incident.began, value
        )
        self.found.news.append(news)
