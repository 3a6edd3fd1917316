"""All that the map shows and that seldom changes: roads, zones, intersections and approaches."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
from pydantic import BaseModel

from ...streaming.events import NETWORK
from ...streaming.hazards.communities import Communities
from ...streaming.network import Network
from ...streaming.store import Store
from ...streaming.ticks import Approach
from .outlines import Ring, label_point, outlines
from .snapshot import Snapshot
from .streets import Point, Streets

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
    path: list[int] | None = None
    """Its road from the stop line backwards; None if its name does not tell which that is."""


class Area(BaseModel):
    id: str
    centre: tuple[int, int]
    """Where its label goes."""
    rings: list[Ring]


class Community(Area):
    summary: str


class Atlas(BaseModel):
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


def atlas(store: Store, snapshot: Snapshot) -> Atlas:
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
    return Atlas(
        layout=snapshot.layout,
        block_m=round(streets.block_m, 1),
        roads=[_line(road) for road in streets.roads],
        intersections=places,
        approaches=_ways(snapshot.approaches, {id_: n for n, id_ in enumerate(ids)}, streets),
        areas=_areas(streets, zone_of or dict.fromkeys(streets.positions, NETWORK)),
        communities=[
            Community(**dict(area), summary=found.summaries[int(area.id) - 1])
            for area in _areas(streets, community_of)
        ],
    )


def _ways(approaches: Sequence[Approach], places: Mapping[str, int], streets: Streets) -> list[Way]:
    ways = []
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
