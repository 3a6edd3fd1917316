"""One version of the network's partition into zones."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from ..models.arrays import Ints
from .ticks import ApproachIndex


@dataclass(frozen=True)
class Zoning:
    version: int
    zone_of: dict[str, str]
    """For every node of the network."""
    names: dict[str, str]
    """Of every zone, as they were made. An operator's names are kept apart, and go before these."""
    issued: int
    """How many zone ids there have been."""
    made_until: int
    """The end of the history that it was made from, in epoch seconds."""
    history_s: int
    tvn: float | None
    notes: tuple[str, ...]

    def columns(self, approach_index: ApproachIndex) -> dict[str, Ints]:
        """Each zone's approaches."""
        places = defaultdict(list)
        for place, intersection in enumerate(approach_index.intersections):
            places[self.zone_of.get(intersection)].append(place)
        return {
            zone: np.flatnonzero(np.isin(approach_index.owner, places[zone])) for zone in self.names
        }

    def moved_since(self, other: "Zoning") -> list[str]:
        """The nodes that `other` has in another zone."""
        return [
            node for node, zone in self.zone_of.items() if other.zone_of.get(node, zone) != zone
        ]
