"""The road network in flat metres, and the road and the label of each approach."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ...streaming.network import Link, Network, Point
from ...streaming.readers.networks.geography import METRES_PER_DEGREE
from ...streaming.store import Store
from ...streaming.ticks import Approach

COMPASS = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
ALIGNED_DEG = 45  # a road this near to an approach's compass point is taken to be its road
MAX_WAYPOINTS = 60  # on one road
STRAY_M, STRAY_TIMES = 200_000, 50  # from the middle, and times as far as most nodes: misplaced
_POINTS = {point: 45 * n for n, point in enumerate(("n", "ne", "e", "se", "s", "sw", "w", "nw"))}


class Arm(NamedTuple):
    """A road, seen from one of its ends."""

    link: str
    neighbour: str
    path: list[Point]

    @property
    def bearing_deg(self) -> float:
        (x, y), (to_x, to_y) = self.path[0], self.path[-1]
        return math.degrees(math.atan2(to_x - x, to_y - y))

    @property
    def compass(self) -> str:
        return COMPASS[round(self.bearing_deg / 45) % 8]


class Labelled(NamedTuple):
    label: str
    """Such as `High St from the west`, or else the approach's name."""
    street: str = ""
    arm: Arm | None = None


class Streets:
    """Nodes without a believable position, and their links, are left out."""

    def __init__(self, network: Network) -> None:
        self._names = network.names
        placed = {node.id: node.position for node in network.nodes if node.position}
        self._origin = np.median([*placed.values()] or [(0, 0)], axis=0).tolist()
        self._scale = 1.0, 1.0
        if network.geographic:
            narrowing = math.cos(math.radians(self._origin[1]))
            self._scale = METRES_PER_DEGREE * narrowing, METRES_PER_DEGREE
        self.positions = _without_strays({node: self._flat(at) for node, at in placed.items()})
        self._arms: dict[str, list[Arm]] = defaultdict(list)
        roads = {}
        for link in network.links:
            if link.source in self.positions and link.target in self.positions:
                path = self._path(network, link)
                roads[min(tuple(path), tuple(path[::-1]))] = path
                self._arms[link.target].insert(0, Arm(link.id, link.source, path[::-1]))
                self._arms[link.source].append(Arm(link.id, link.target, path))
        self.roads = list(roads.values())
        """A two-way street is one road."""
        spans_m = [span for road in self.roads if (span := math.dist(road[0], road[-1]))]
        self.block_m = float(np.quantile(spans_m or [200], 0.75))
        """The length of a longish road."""

    def waypoints(self, spacing_m: float) -> Iterator[tuple[str, Point]]:
        """Points along the roads that are longer than `spacing_m`, each with its nearer node."""
        for node, arms in self._arms.items():
            for path in {arm.neighbour: arm.path for arm in arms}.values():
                gone_m = [0, *accumulate(map(math.dist, path, path[1:]))]
                if (steps := min(math.ceil(gone_m[-1] / spacing_m), MAX_WAYPOINTS)) > 1:
                    along_m = np.arange(1, steps // 2 + 1) * gone_m[-1] / (steps | 1)
                    east, north = (np.interp(along_m, gone_m, axis) for axis in np.transpose(path))
                    yield from ((node, point) for point in zip(east, north, strict=True))

    def arm_of(self, approach: Approach) -> Arm | None:
        """An approach may be named after its link, the node it comes from, or a compass point."""
        arms = self._arms.get(approach.intersection, [])
        if named := [arm for arm in arms if approach.name in (arm.link, arm.neighbour)]:
            return named[0]
        bearing_deg, at = _bearing_deg(approach.name), self.positions.get(approach.intersection)
        if bearing_deg is None or at is None:
            return None

        def off_deg(arm: Arm) -> float:
            return abs((arm.bearing_deg - bearing_deg + 180) % 360 - 180)

        if arms and off_deg(nearest := min(arms, key=off_deg)) < ALIGNED_DEG:
            return nearest
        angle, stub_m = math.radians(bearing_deg), self.block_m / 2
        return Arm(
            "", "", [at, (at[0] + stub_m * math.sin(angle), at[1] + stub_m * math.cos(angle))]
        )

    def labelled(self, approaches: Sequence[Approach]) -> dict[Approach, Labelled]:
        """Two of one intersection that would have the same label have their names too."""
        found = {approach: self._labelled(approach) for approach in approaches}
        uses = Counter((approach.intersection, own.label) for approach, own in found.items())
        for (intersection, name), own in found.items():
            if uses[intersection, own.label] > 1:
                found[Approach(intersection, name)] = own._replace(label=f"{own.label} ({name})")
        return found

    def _labelled(self, approach: Approach) -> Labelled:
        """Its street is the one that both ends of its road are named after, if any."""
        if not (arm := self.arm_of(approach)):
            return Labelled(approach.name)
        here, there = (
            self._names.get(node, "").split(" / ")
            for node in (approach.intersection, arm.neighbour)
        )
        street = next((name for name in here if name in there), "")
        return Labelled(f"{street} from the {arm.compass}".lstrip(), street, arm)

    def _path(self, network: Network, link: Link) -> list[Point]:
        bends = map(self._flat, network.shapes.get(link.id, ())[1:-1])
        return [self.positions[link.source], *bends, self.positions[link.target]]

    def _flat(self, point: Point) -> Point:
        (x, y), (x_scale, y_scale) = self._origin, self._scale
        return (point[0] - x) * x_scale, (point[1] - y) * y_scale


def approach_labels(store: Store, measure: str | None = None) -> dict[Approach, str]:
    """As the page has them."""
    labelled = Streets(store.network() or Network((), ())).labelled(store.approaches(measure))
    return {approach: own.label for approach, own in labelled.items()}


def _without_strays(positions: dict[str, Point]) -> dict[str, Point]:
    """A node at 0° 0°, as files have for an unknown place, would shrink the city to a dot."""
    distances_m = [math.hypot(*point) for point in positions.values()]
    limit_m = max(STRAY_M, STRAY_TIMES * float(np.median(distances_m or [0])))
    return {node: point for node, point in positions.items() if math.hypot(*point) <= limit_m}


def _bearing_deg(name: str) -> int | None:
    """Where traffic comes from: `north` and `N` from the north, `northbound` and `NB` not."""
    short = re.sub(r"(?<=[ns])o[ru]th|(?<=[ew])[ae]st|(?<=b)ound|[\s_-]", "", name.lower())
    if (bearing_deg := _POINTS.get(short.removesuffix("b"))) is None:
        return None
    return bearing_deg + 180 * short.endswith("b")
