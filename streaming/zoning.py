"""One version of the network's partition into zones."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..models.arrays import Ints
from .ticks import ApproachIndex

AROUND = "Around"  # and its most central intersection is what a zone is called


def zone_number(zone: str) -> int:
    return int(zone[1:])


@dataclass(frozen=True)
class Zoning:
    version: int
    zone_of: dict[str, str]
    """For every node of the network or, if imported, for those that were listed."""
    names: dict[str, str]
    """Of every zone, as they were made. An operator's names are kept apart, and go before these."""
    issued: int
    """How many zone ids there have been."""
    made_until: int
    """The end of the history that it was made from, in epoch seconds."""
    history_s: int
    tvn: float | None
    notes: tuple[str, ...]
    imported: bool = False
    """Whether an operator gave these zones. They need not be connected, nor hold every node."""

    def columns(self, approach_index: ApproachIndex) -> dict[str, Ints]:
        """Each zone's approaches."""
        places = defaultdict(list)
        for place, intersection in enumerate(approach_index.intersections):
            places[self.zone_of.get(intersection)].append(place)
        return {
            zone: np.flatnonzero(np.isin(approach_index.owner, places[zone])) for zone in self.names
        }

    def renamed(self, new_id: Callable[[str], str]) -> "Zoning":
        """A zone that is called after a node's id follows it."""
        zone_of = {new_id(node): zone for node, zone in self.zone_of.items()}
        called = {f"{AROUND} {node}": f"{AROUND} {new_id(node)}" for node in self.zone_of}
        names = {zone: called.get(name, name) for zone, name in self.names.items()}
        return replace(self, zone_of=zone_of, names=names)

    def moved_since(self, other: "Zoning") -> list[str]:
        """The nodes that `other` has in another zone, or that only one of the two has in any."""
        nodes = self.zone_of | other.zone_of
        return [node for node in nodes if self.zone_of.get(node) != other.zone_of.get(node)]
