"""A road network, whichever file it came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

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

    @cached_property
    def names(self) -> Mapping[str, str]:
        """Intersections' names by id, where the streets are known."""
        return {node.id: node.name for node in self.nodes if node.name}

    @cached_property
    def approaches(self) -> tuple[Approach, ...]:
        """The links that end at a signal, sorted."""
        signals = {node.id for node in self.nodes if node.signalised}
        links = (link for link in self.links if link.target in signals)
        return tuple(sorted(Approach(link.target, link.id) for link in links))
