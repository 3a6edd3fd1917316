"""A road network, whichever file it came from."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from .former_ids import Renames
from .ticks import Approach

Point = tuple[float, float]


class Node(NamedTuple):
    id: str
    position: tuple[float, float] | None = None
    """East and north: degrees if the network is geographic, else metres."""
    name: str | None = None
    signalised: bool = False


class Link(NamedTuple):
    id: str
    source: str
    target: str
    length_m: float | None = None


@dataclass(frozen=True)
class Network:
    nodes: tuple[Node, ...]
    links: tuple[Link, ...]
    lanes: Mapping[str, str] = field(default_factory=dict)
    """The id of each lane's link. Only a SUMO network has lanes."""
    geographic: bool = False
    shapes: Mapping[str, tuple[Point, ...]] = field(default_factory=dict)
    """The course of each link that bends, by its id, where the file gives it."""
    closed_to_cars: tuple[str, ...] = ()
    """The ids of footways, cycle paths, tracks and the like."""
    upstream: Mapping[str, str] = field(default_factory=dict)
    """By a link's id, that of the link which leads straight into it and ends at no signal."""
    by_controller: bool = False
    """Whether the junctions of each signal controller are one node, with the controller's id."""

    @cached_property
    def names(self) -> Mapping[str, str]:
        """Intersections' names by id, where the streets are known."""
        return {node.id: node.name for node in self.nodes if node.name}

    @cached_property
    def approaches(self) -> tuple[Approach, ...]:
        """The links that bring cars to a signal, sorted."""
        signals = {node.id for node in self.nodes if node.signalised}
        closed = set(self.closed_to_cars)
        links = (link for link in self.links if link.target in signals and link.id not in closed)
        return tuple(sorted(Approach(link.target, link.id) for link in links))

    def renamed(self, renames: Renames) -> "Network":
        """With the ids that detectors have now, unless it has those already."""
        nodes = _new_ids({node.id: renames.intersection(node.id) for node in self.nodes})
        links = _new_ids(
            {k.id: renames.approach(Approach(k.target, k.id)).name for k in self.links}
        )
        return replace(
            self,
            nodes=tuple(node._replace(id=nodes[node.id]) for node in self.nodes),
            links=tuple(
                Link(links[id_], nodes[source], nodes[target], length_m)
                for id_, source, target, length_m in self.links
            ),
            lanes={lane: links.get(id_, id_) for lane, id_ in self.lanes.items()},
            shapes={links.get(id_, id_): shape for id_, shape in self.shapes.items()},
            closed_to_cars=tuple(links.get(id_, id_) for id_ in self.closed_to_cars),
            upstream={links.get(a, a): links.get(b, b) for a, b in self.upstream.items()},
        )

    def road_behind(self, link_id: str) -> list[Link]:
        """The link and those that its queue runs back along, as far as the next signal."""
        road: dict[str, Link] = {}
        at: str | None = link_id
        while at is not None and at not in road:  # a ring road may lead into itself
            road[at], at = self._links[at], self.upstream.get(at)
        return list(road.values())

    @cached_property
    def _links(self) -> Mapping[str, Link]:
        return {link.id: link for link in self.links}


def _new_ids(wanted: Mapping[str, str]) -> dict[str, str]:
    """An id that several would have goes to none that lacks it. Many approaches are `north`."""
    uses = Counter(wanted.values())
    return {old: new if uses[new] == 1 else old for old, new in wanted.items()}


def by_controller(was: Network | None, intersections: str | None = None) -> bool:
    """How to read a network that replaces `was`: as `intersections` says, or else like it."""
    return intersections == "controllers" if intersections else bool(was and was.by_controller)
