"""Where approaches lie, from the road network and from their names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from ...models.incidents.topology import Topology
from ..network import Link, Network
from ..ticks import Approach, ApproachIndex

REACH_M = 1500  # over unmonitored junctions: signals further apart do not back up into each other
BLOCK_M = 100  # of a link with no length
JOINERS = "-_>: "


class Topologies:
    """Works the topology out when it is first needed, which at most sites is seldom."""

    def __init__(self, approach_index: ApproachIndex, network: Network | None = None) -> None:
        self.approach_index, self._network = approach_index, network
        self._latest: Topology | None = None

    def __call__(self, width: int) -> Topology:
        """Of so many first approaches."""
        if self._latest is None or len(self._latest.owner) != width:
            self._latest = _topology(self.approach_index, width, self._network)
        return self._latest

    def around(self, width: int, intersection: str) -> list[str]:
        """It and its neighbours, among the intersections of so many first approaches."""
        ids, own = self.approach_index.intersections, self.approach_index.place(intersection)
        if not width or own is None:
            return []
        return [ids[place] for place in self(width).around([own])]


def _topology(approach_index: ApproachIndex, width: int, network: Network | None) -> Topology:
    approaches, owner = approach_index.approaches[:width], approach_index.owner[:width]
    places = {a.intersection: place for a, place in zip(approaches, owner.tolist(), strict=True)}
    links = network.links if network else ()
    starts = {Approach(link.target, link.id): link.source for link in links}
    source = [places.get(starts.get(a) or _named_source(a), -1) for a in approaches]
    pairs = [(a, b) for a, b in zip(source, owner.tolist(), strict=True) if a >= 0]
    pairs += (
        [(places[a], places[b]) for a, b in _next_to_each_other(links, places)] if links else []
    )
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


def _next_to_each_other(
    links: Iterable[Link], monitored: Collection[str]
) -> Iterator[tuple[str, str]]:
    """Pairs of monitored intersections that a road joins without passing a third."""
    import networkx as nx

    roads, lengths = nx.Graph(), []
    for link in links:
        if link.source not in monitored or link.target not in monitored:
            lengths.append((link.source, link.target, link.length_m or BLOCK_M))
        elif link.source != link.target:
            yield link.source, link.target
    roads.add_weighted_edges_from(sorted(lengths, key=lambda edge: -edge[2]))  # the shortest stays

    def length_m(_: str, to: str, road: Mapping[str, float]) -> float | None:
        return None if to in monitored else road["weight"]

    for start in filter(roads.has_node, monitored):
        reached = nx.single_source_dijkstra_path_length(roads, start, REACH_M, length_m)
        ends = {end for node, far_m in reached.items() if far_m < REACH_M for end in roads[node]}
        yield from ((start, end) for end in ends - {start} if end in monitored)
