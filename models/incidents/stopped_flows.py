"""Blockages in counts: an approach that has stopped counting, and starved its neighbours.

A count also falls when demand moves elsewhere, and when a loop dies. So the vehicles that are
missing must be expected twice over, from the minutes before and from the mode that the rest of the
site is in, and a neighbour must miss them too.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Mask
from ..compiled import compiled
from ..expected.scores import MEDIAN_OF_NORMAL
from ..health.faults import JAM_S
from .incident import Findings, Incident, IncidentUpdate
from .topology import Topology

SHORTEST_S, LONGEST_S = 360, 720  # of the stretches in which vehicles are missed
BEFORE_S = 900  # the flow before them is a mean over about this long
TRICKLE = 0.12  # of that flow may still get by,
PASSED = 4  # and each vehicle that does counts against so many that are missing
# Vehicles that must be missing: where a queue stands on the loop, a mode is known, or neither.
STANDING, IN_MODE, UNAIDED = 12, 17, 25
STARVED = 3  # standard deviations: how far a neighbour's count must fall
AFTERMATH_S = 900  # in which the roads around it raise nothing new

# The memory is (plane, row, approach): the flow before, the latest rows, and the open row.
VEHICLES, COUNTS, OCCUPANCY, OCCUPANCIES = range(4)  # sums, each with its number of readings

Stopped = dict[int, tuple[float, int]]
"""By approach: the vehicles that it has missed, and in how many rows."""


def start(row_s: int) -> Floats:
    return np.zeros((4, LONGEST_S // row_s + 4, 0), np.float32)


@compiled(cache=True, error_model="numpy")
def _missed(memory: Floats, a: int, row_s: int) -> tuple[float, int]:
    """The most vehicles that an approach has missed of late, and in how many rows."""
    vehicles, counts, last = memory[VEHICLES], memory[COUNTS], memory.shape[1] - 1
    most, rows, counted, heard, all_counted, all_heard = 0.0, 0, 0.0, 0.0, 0.0, 0.0
    for row in range(last):
        all_counted, all_heard = all_counted + vehicles[row, a], all_heard + counts[row, a]
    for n in range(1, last - 2):
        counted, heard = counted + vehicles[last - n, a], heard + counts[last - n, a]
        if n * row_s >= SHORTEST_S and all_heard > 2 * heard:
            expected = (all_counted - counted) / (all_heard - heard) * heard
            abrupt = (vehicles[last - n - 1, a] + vehicles[last - n - 2, a]) * n >= expected
            if abrupt and counted <= TRICKLE * expected and expected - PASSED * counted > most:
                most, rows = expected - PASSED * counted, n
    return most, rows


@compiled(
    "i8(f4[:, ::1], f4[:, ::1], b1[::1], f4[:, :, ::1], i8, b1)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def advance(
    counts: Floats, occupancy: Floats, ends: Mask, memory: Floats, row_s: int, always: bool
) -> int:
    """Take ticks, (tick, approach), up to the first end of a row at which some flow has stopped, or
    with `always` the first of all. Returns that tick's index, or the number of ticks.
    """
    fade = 1 - row_s / BEFORE_S
    for t in range(len(counts)):
        for plane, values in ((VEHICLES, counts), (OCCUPANCY, occupancy)):
            for a in range(values.shape[1]):
                if not np.isnan(values[t, a]):
                    memory[plane, -1, a] += values[t, a]
                    memory[plane + 1, -1, a] += 1
        if not ends[t]:
            continue
        for plane in range(len(memory)):
            before, oldest = memory[plane, 0], memory[plane, 1]
            for a in range(len(before)):
                before[a] = before[a] * np.float32((before[a] > 1e-3) * fade) + oldest[a]
            for row in range(1, memory.shape[1] - 1):
                older, newer = memory[plane, row], memory[plane, row + 1]
                for a in range(len(older)):
                    older[a] = newer[a]
        memory[:, -1] = 0
        for a in range(memory.shape[2]):
            least = STANDING if memory[OCCUPANCIES, -2, a] else IN_MODE
            lately = memory[VEHICLES, -2, a] + memory[VEHICLES, -3, a]
            slack = lately < TRICKLE * memory[VEHICLES, 0, a] / 2
            if always or (slack and _missed(memory, a, row_s)[0] >= least):
                return t
    return len(counts)


@dataclass
class FlowReview:
    """One look at the counts: it opens and ends incidents."""

    incidents: list[Incident]
    memory: Floats
    time: int
    row_s: int
    modes: Floats | None
    """(mode, approach): the typical count of a reading; NaN where it is not known."""
    muted: list[int]
    found: Findings
    _known: dict[tuple[int, int], Floats] = field(default_factory=dict)

    def run(self, topology_of: Callable[[int], Topology]) -> None:
        for incident in self.incidents:
            self._follow(incident)
        self.incidents[:] = [
            one for one in self.incidents if self.time < (one.ended or self.time) + AFTERMATH_S
        ]
        flows = self._means(VEHICLES, -(-SHORTEST_S // self.row_s))
        stopped = {
            a: missed
            for a in np.flatnonzero(flows[1] < flows[0] / 2).tolist()
            if (missed := _missed(self.memory, a, self.row_s))[0] > STANDING / 2
        }
        if not stopped:
            return
        # Approaches that first report later in this block must not count yet.
        topology = topology_of(int(np.flatnonzero(self.memory[COUNTS].any(0))[-1]) + 1)
        for approach, (vehicles, rows) in stopped.items():
            if vehicles < STANDING or approach in self.muted or self._join(approach, topology):
                continue
            if self._blocked(approach, rows, topology):
                self._open(self._head(approach, stopped, topology), stopped, topology)

    def _means(self, plane: int, rows: int) -> Floats:
        """(2, approach): of a reading before the latest rows, and in them."""
        if (plane, rows) not in self._known:
            parts = np.split(self.memory[plane : plane + 2, :-1], [-rows], axis=1)
            with np.errstate(invalid="ignore"):
                self._known[plane, rows] = np.array([np.divide(*part.sum(1)) for part in parts])
        return self._known[plane, rows]

    def _standing(self, rows: int) -> Mask:
        """Whether a queue stands on the loop. With no demand, occupancy falls with the count."""
        before, lately = self._means(OCCUPANCY, rows)
        standing: Mask = lately > before
        return standing

    def _blocked(self, approach: int, rows: int, topology: Topology) -> bool:
        (before, lately), owner = self._means(VEHICLES, rows), int(topology.owner[approach])
        readings = self.memory[COUNTS, -1 - rows : -1].sum(0)
        # Square roots of counts have a deviation of a half, and the flow before is not exact.
        change = 2 * (np.sqrt(lately + 0.1) - np.sqrt(before + 0.1)) * np.sqrt(readings / 1.3)
        near, far = topology.approaches(topology.around([owner])), ~np.isnan(change)
        far[near] = False
        witnesses = near[topology.owner[near] != owner]
        if not topology.placed(approach):
            witnesses = topology.ahead(approach)
        if not (change[witnesses] <= -STARVED).any():
            return False
        elsewhere = np.abs(change[far]) if far.any() else np.zeros(1)
        typical = max(float(np.median(elsewhere)) / MEDIAN_OF_NORMAL, 1)
        if not (change[witnesses] <= -STARVED * typical).any():
            return False
        expected, unrest = before[approach], np.mean(elsewhere**2)
        if self._standing(rows)[approach]:
            least = float(STANDING)
        elif self.modes is None or np.isnan(self.modes[0, approach]):
            least = UNAIDED * max(unrest / 1.5, 1)
        else:
            gaps = np.minimum((np.sqrt(self.modes[:, far]) - np.sqrt(lately[far])) ** 2, 1)
            expected = min(expected, self.modes[np.nansum(gaps, 1).argmin(), approach])
            least = IN_MODE * np.sqrt(max(unrest / 2.5, 1))
        return bool((expected - PASSED * lately[approach]) * readings[approach] >= least)

    def _head(self, approach: int, stopped: Stopped, topology: Topology) -> int:
        """Of the stopped approaches that are linked to it, the one with a queue, or the first."""
        linked, places = {approach}, set[int]()
        while (more := topology.around(topology.owner[[*linked]].tolist())) != places:
            places, linked = more, {a for a in stopped if topology.owner[a] in more}
        standing = self._standing(stopped[approach][1])
        empty_rows = np.cumprod(self.memory[VEHICLES, -2:0:-1] == 0, axis=0).sum(0)

        def rank(a: int) -> tuple[bool, int, bool, float]:
            starved = any(topology.owner[b] == topology.source[a] for b in linked)
            return bool(standing[a]), int(empty_rows[a]), not starved, stopped[a][0]

        return max(sorted(linked.difference(self.muted)), key=rank)

    def _open(self, head: int, stopped: Stopped, topology: Topology) -> None:
        rows = stopped[head][1]
        area = topology.approaches(topology.around([int(topology.owner[head])]))
        incident = Incident(head, self.time - rows * self.row_s, [head], area, self.time)
        incident.flow = float(self._means(VEHICLES, rows)[0, head])
        self.incidents.append(incident)
        self._tell(incident)

    def _join(self, approach: int, topology: Topology) -> bool:
        """Add it to the incident that has starved it or backed up into it, if one has."""
        own = int(topology.owner[approach])
        for incident in self.incidents:
            placed = topology.placed(approach) and topology.placed(incident.head)
            reach = topology.around(topology.owner[incident.area].tolist())
            if own in reach or (topology.small and not placed):
                incident.area = np.union1d(incident.area, topology.approaches([own]))
                return True
        return False

    def _follow(self, incident: Incident) -> None:
        """It ends when the head counts again, falls silent, or is more likely a dead loop."""
        flow = self._means(VEHICLES, min(3, self.memory.shape[1] - 2))[1, incident.head]
        over = not flow < incident.flow / 3 or self.time - incident.began >= JAM_S
        if over and incident.ended is None:
            incident.ended = self.time
            self._tell(incident)

    def _tell(self, incident: Incident) -> None:
        count = round(float(np.nan_to_num(self._means(VEHICLES, 1)[1, incident.head])), 1)
        started = incident.ended is None
        news = IncidentUpdate(started, self.time, incident.head, incident.began, count)
        self.found.news.append(news)
