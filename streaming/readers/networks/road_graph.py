"""What zones are made of: a network's intersections, or its road segments."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from ....models.arrays import Floats, Ints
from ....models.partition.graph import dual, undirected
from ...network import Network
from ...ticks import Approach

EARTH_RADIUS_M = 6_371_009


@dataclass(frozen=True)
class RoadGraph:
    """They are numbered in the order of their ids, so a file's order changes nothing."""

    index: Mapping[str, int]
    roads: csr_array  # (place, place) lengths; a one-way street joins its ends like any other
    positions: Floats  # (place, 3) metres; NaN where unknown
    lengths: Floats | None = None  # (place,) of segments
    approaches: Mapping[Approach, int] | None = field(default=None, repr=False)

    @classmethod
    def intersections(cls, network: Network) -> "RoadGraph":
        index, positions, first, second, lengths = _arrays(network)
        return cls(index, undirected(len(index), first, second, lengths), positions)

    @classmethod
    def segments(cls, network: Network) -> "RoadGraph":
        """The dual graph. All links between two nodes are one segment, known by any of their ids.

        An approach is on a segment if it is named after its link, or the node that it comes from.
        """
        nodes, positions, first, second, lengths = _arrays(network)
        pairs = np.minimum(first, second) * len(nodes) + np.maximum(first, second)
        pairs, segment = np.unique(pairs, return_inverse=True)
        first, second = np.divmod(pairs, len(nodes))
        shortest = np.full(len(pairs), np.inf)
        np.minimum.at(shortest, segment, np.maximum(lengths, 1))
        placed = list(zip(network.links, segment.tolist(), strict=True))
        approaches = {
            Approach(end, name): place
            for link, place in placed
            for end, other in ((link.source, link.target), (link.target, link.source))
            for name in (link.id, other)
        }
        index = dict(sorted((link.id, place) for link, place in placed))
        middles = (positions[first] + positions[second]) / 2
        return cls(index, dual(first, second, shortest), middles, shortest, approaches)

    def __len__(self) -> int:
        return len(self.positions)

    def of(self, approach: Approach) -> int:
        """The place that an approach's detector measures, or -1."""
        if self.approaches is None:
            return self.index.get(approach.intersection, -1)
        return self.approaches.get(approach, -1)


def _arrays(network: Network) -> tuple[dict[str, int], Floats, Ints, Ints, Floats]:
    """Each node's number and position, and each link's two ends and length."""
    nodes = sorted(network.nodes, key=lambda node: node.id)
    index = {node.id: number for number, node in enumerate(nodes)}
    east, north = np.array([node.position or (np.nan, np.nan) for node in nodes]).T
    if network.geographic:
        lon, lat = np.radians(east), np.radians(north)
        axes = np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)
        positions = EARTH_RADIUS_M * np.column_stack(axes)
    else:
        positions = np.column_stack((east, north, 0 * east))
    first = np.array([index[link.source] for link in network.links], np.int64)
    second = np.array([index[link.target] for link in network.links], np.int64)
    lengths = np.array([link.length_m for link in network.links], np.float64)
    straight = np.linalg.norm(positions[first] - positions[second], axis=1)
    lengths = np.where(np.isnan(lengths), straight, lengths)
    unknown = np.isnan(lengths)
    lengths[unknown] = 1 if unknown.all() else np.median(lengths[~unknown])
    return index, positions, first, second, lengths
