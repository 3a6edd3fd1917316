"""Where approaches lie, from the road network and from their names."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ...models.incidents.grouping import Topology
from ..network import Network
from ..ticks import Approach, ApproachIndex

REACH_M = 1500  # over unmonitored junctions: signals further apart do not back up into each other
BLOCK_M = 100  # of a link with no length
JOINERS = "-_>: "

Streets = Mapping[str, Sequence[tuple[str, float]]]


class Topologies:
    """Works the layout out when it is first needed, which at most sites is seldom."""

    def __init__(
        self, approach_index: ApproachIndex, network: Callable[[], Network | None] = lambda: None
    ):
        self._approach_index, self._network = approach_index, network
        self._latest: Topology | None = None

    def __call__(self, width: int) -> Topology:
        """Of the roster's first approaches."""
        if self._latest is None or len(self._latest.owner) != width:
            self._latest = _topology(self._approach_index, width, self._network())
        return self._latest


def _topology(approach_index: ApproachIndex, width: int, network: Network | None) -> Topology:
    approaches, owner = approach_index.approaches[:width], approach_index.owner[:width]
    places = {a.intersection: place for a, place in zip(approaches, owner.tolist(), strict=True)}
    links = network.links if network else ()
    starts = {Approach(link.target, link.id): link.source for link in links}
    source = [places.get(starts.get(a) or _named_source(a), -1) for a in approaches]
    pairs = [(a, b) for a, b in zip(source, owner.tolist(), strict=True) if a >= 0]
    streets = defaultdict(list)
    for link in links:
        streets[link.source].append((link.target, link.length_m or BLOCK_M))
        streets[link.target].append((link.source, link.length_m or BLOCK_M))
    pairs += [(places[a], places[b]) for a in places for b in _next_to(a, streets, places)]
    neighbours = defaultdict(set)
    for a, b in pairs:
        neighbours[a].add(b)
        neighbours[b].add(a)
    return Topology(owner, np.array(source, np.int64), dict(neighbours))


def _named_source(approach: Approach) -> str:
    """Approaches are often named after both their ends, as in `J1-J2`, `J1_to_J2` and `A1B1`."""
    name, own = approach.name, approach.intersection
    if name == own or not name.endswith(own) or name.isdigit():
        return ""
    return name.removesuffix(own).rstrip(JOINERS).removesuffix("to").rstrip(JOINERS)


def _next_to(start: str, streets: Streets, monitored: Mapping[str, int]) -> Iterator[str]:
    """The monitored intersections that a road reaches without passing another."""
    frontier, seen = [(0.0, start)], set()
    while frontier:
        distance_m, node = heapq.heappop(frontier)
        if node in seen:
            continue
        seen.add(node)
        if node != start and node in monitored:
            yield node
        elif distance_m < REACH_M:
            for other, length_m in streets.get(node, ()):
                heapq.heappush(frontier, (distance_m + length_m, other))
