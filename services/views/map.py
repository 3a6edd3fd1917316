"""All that the map shows and that seldom changes: roads, zones, intersections and approaches."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import shapely
from pydantic import BaseModel
from scipy.spatial import KDTree

from ...models.arrays import Floats
from ...streaming.events import NETWORK
from ...streaming.network import Link, Network, Point
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from ...streaming.store.checkpoints import Communities
from ...streaming.ticks import Approach

GHOSTS = 10  # around each point: enough for a rounded edge

Ring = list[int]
"""x, y, x, y … in metres; the last corner joins the first."""


def outlines(points: Floats, groups: Sequence[str], reach_m: float) -> dict[str, list[Ring]]:
    """Each group's rings, to be filled by the even-odd rule. None lies far beyond `reach_m`."""
    sites, first = np.unique(
        np.vstack((points, _ghosts(points, 2 * reach_m))).round(), axis=0, return_index=True
    )
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(sites), ordered=True))
    labels, rings = np.append(groups, "")[np.minimum(first, len(points))], {}
    for group in sorted(set(labels.tolist()) - {""}):
        area = shapely.coverage_union_all(cells[labels == group])
        rings[group] = [
            _line(ring.coords[:-1]) for ring in shapely.get_rings(shapely.get_parts(area))
        ]
    return rings


def label_point(points: Floats, rings: Sequence[Ring], block_m: float) -> tuple[float, float]:
    """Deep inside a group's outline, even if that is a crescent, and beside its points' roads."""
    corners = [np.reshape(ring, (-1, 2)) for ring in rings]
    edge = KDTree(np.vstack([*corners, *((c + np.roll(c, 1, 0)) / 2 for c in corners)]))
    depths_m = edge.query(points)[0]
    aside_m = min(0.4 * block_m, 0.5 * depths_m.max())
    beside = points[depths_m.argmax()] + aside_m * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    east, north = beside[edge.query(beside)[0].argmax()]
    return east, north


def _ghosts(points: Floats, distance_m: float) -> Floats:
    """Points on empty ground all around, which stop the real ones' cells from reaching on."""
    angles = np.linspace(0, 2 * np.pi, GHOSTS, endpoint=False)
    circle = distance_m * np.column_stack((np.cos(angles), np.sin(angles)))
    around = (points[:, None] + circle).reshape(-1, 2)
    ghosts: Floats = around[KDTree(points).query(around)[0] > 0.9 * distance_m]
    return ghosts


METRES_PER_DEGREE = 111_195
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

    def street(self, approach: Approach, arm: Arm) -> str:
        """The one that both ends of the road are named after, or else nothing."""
        here, there = (
            self._names.get(node, "").split(" / ")
            for node in (approach.intersection, arm.neighbour)
        )
        return next((name for name in here if name in there), "")

    def _path(self, network: Network, link: Link) -> list[Point]:
        bends = map(self._flat, network.shapes.get(link.id, ())[1:-1])
        return [self.positions[link.source], *bends, self.positions[link.target]]

    def _flat(self, point: Point) -> Point:
        (x, y), (x_scale, y_scale) = self._origin, self._scale
        return (point[0] - x) * x_scale, (point[1] - y) * y_scale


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


REACH_BLOCKS = 0.45  # from its nodes: a zone covers its blocks, and little beyond them
REACH_SHARE = 0.018  # of the network's width at least, or every park would be a hole
GAP_BLOCKS = 1.3  # between two nodes: a longer road would leave its zone's outline


class Place(BaseModel):
    id: str
    name: str
    position: tuple[int, int] | None
    zone: str | None


class Way(BaseModel):
    place: int
    """Its intersection's index in `intersections`."""
    name: str
    label: str
    """Such as `High St from the west`, or else its name."""
    street: str = ""
    retired: bool = False
    path: list[int] | None = None
    """Its road from the stop line backwards; None if its name does not tell which that is."""


class Area(BaseModel):
    id: str
    centre: tuple[int, int]
    """Where its label goes."""
    rings: list[Ring]


class Community(Area):
    summary: str


class MapView(BaseModel):
    """Positions are metres east and north of the network's middle. A line is x, y, x, y …"""

    layout: str
    block_m: float
    """The length of a longish road."""
    roads: list[list[int]]
    intersections: list[Place]
    approaches: list[Way]
    """In the order of a moment's values."""
    areas: list[Area]
    """The zones; until there are any, the network. Empty if no node has a position."""
    communities: list[Community]
    """Those that `modewatch resilience` has stored."""


def map_view(store: Store, snapshot: Snapshot) -> MapView:
    network = store.network() or Network((), ())
    streets, zone_of = Streets(network), snapshot.zoning.zone_of if snapshot.zoning else {}
    ids = dict.fromkeys(approach.intersection for approach in snapshot.approaches)
    places = [
        Place(
            id=id_,
            name=network.names.get(id_, id_),
            position=_line([streets.positions[id_]]) if id_ in streets.positions else None,
            zone=zone_of.get(id_),
        )
        for id_ in ids
    ]
    ways = _ways(snapshot.approaches, streets)
    for way, approach in zip(ways, snapshot.approaches, strict=True):
        way.retired = approach in snapshot.decisions.retired_detectors
    found = store.load(Communities) or Communities({}, ())
    community_of = {node: str(number) for node, number in found.community_of.items()}
    return MapView(
        layout=snapshot.layout,
        block_m=round(streets.block_m, 1),
        roads=[_line(road) for road in streets.roads],
        intersections=places,
        approaches=ways,
        areas=_areas(streets, zone_of or dict.fromkeys(streets.positions, NETWORK)),
        communities=[
            Community(**dict(area), summary=found.summaries[int(area.id) - 1])
            for area in _areas(streets, community_of)
        ],
    )


def approach_labels(store: Store, measure: str | None = None) -> dict[Approach, str]:
    """As the page has them, such as `High St from the west`."""
    approaches, streets = store.approaches(measure), Streets(store.network() or Network((), ()))
    ways = _ways(approaches, streets)
    return {approach: way.label for approach, way in zip(approaches, ways, strict=True)}


def _ways(approaches: Sequence[Approach], streets: Streets) -> list[Way]:
    ids = dict.fromkeys(approach.intersection for approach in approaches)
    places, ways = {id_: n for n, id_ in enumerate(ids)}, []
    for approach in approaches:
        way = Way(place=places[approach.intersection], name=approach.name, label=approach.name)
        if arm := streets.arm_of(approach):
            way.street, way.path = streets.street(approach, arm), _line(arm.path)
            way.label = f"{way.street} from the {arm.compass}".lstrip()
        ways.append(way)
    uses = Counter((way.place, way.label) for way in ways)
    for way in ways:
        if uses[way.place, way.label] > 1:
            way.label = f"{way.label} ({way.name})"
    return ways


def _areas(streets: Streets, group_of: Mapping[str, str]) -> list[Area]:
    if not (nodes := [node for node in streets.positions if node in group_of]):
        return []
    placed = [(node, streets.positions[node]) for node in nodes]
    placed += [
        pair for pair in streets.waypoints(GAP_BLOCKS * streets.block_m) if pair[0] in group_of
    ]
    points = np.array([point for _, point in placed])
    groups, areas = [group_of[node] for node, _ in placed], []
    members = np.array(groups)
    reach_m = max(REACH_BLOCKS * streets.block_m, REACH_SHARE * np.ptp(points, axis=0).max())
    for group, rings in outlines(points, groups, reach_m).items():
        centre = label_point(points[members == group], rings, streets.block_m)
        areas.append(Area(id=group, centre=_line([centre]), rings=rings))
    return areas


def _line(points: Sequence[Point]) -> list[int]:
    return [round(metres) for point in points for metres in point]
