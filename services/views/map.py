"""All that the map shows and that seldom changes: roads, zones, intersections and approaches."""

from collections.abc import Mapping, Sequence

import numpy as np
import shapely
from pydantic import BaseModel
from scipy.spatial import KDTree

from ...models.arrays import Floats
from ...streaming.events import NETWORK
from ...streaming.network import Network, Point
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from ...streaming.store.checkpoints import Communities
from .streets import Streets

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
    found = store.load(Communities) or Communities({}, ())
    community_of = {node: str(number) for node, number in found.community_of.items()}
    return MapView(
        layout=snapshot.layout,
        block_m=round(streets.block_m, 1),
        roads=[_line(road) for road in streets.roads],
        intersections=places,
        approaches=_ways(snapshot, streets, places),
        areas=_areas(streets, zone_of or dict.fromkeys(streets.positions, NETWORK)),
        communities=[
            Community(**dict(area), summary=found.summaries[int(area.id) - 1])
            for area in _areas(streets, community_of)
        ],
    )


def _ways(snapshot: Snapshot, streets: Streets, places: Sequence[Place]) -> list[Way]:
    numbers = {place.id: n for n, place in enumerate(places)}
    retired = snapshot.decisions.retired_detectors
    return [
        Way(
            place=numbers[approach.intersection],
            name=approach.name,
            label=label,
            street=street,
            retired=approach in retired,
            path=_line(arm.path) if arm else None,
        )
        for approach, (label, street, arm) in streets.labelled(snapshot.approaches).items()
    ]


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
