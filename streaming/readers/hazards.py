"""A hazard layer: its polygons, how far each node is from them, and the roads that they close."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray
from pyproj import Geod
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints, Mask
from ...models.partition.graph import undirected
from ..errors import InputError
from ..network import Network
from .files import open_bytes, stem
from .networks.geography import METRES_PER_DEGREE, in_degrees
from .networks.road_graph import RoadGraph

MAX_BYTES = 250_000_000  # unpacked; it is parsed whole, into ten times as much memory
FARTHEST_M = 20_000  # from the network's bounding box; a hazard beyond threatens none of it
SMALLEST_M2 = 400  # a layer with no larger polygon is not in metres
LARGEST_COORDINATE = 1e12
REMEDY = "export the layer as GeoJSON polygons"
_THIN = ("Point", "MultiPoint", "LineString", "MultiLineString")

Shapes = NDArray[np.object_]


@dataclass(frozen=True)
class Hazard:
    name: str
    polygons: Shapes
    """Valid, in the network's coordinates. They may overlap."""
    left_out: int = 0
    """Points and lines, which have no area."""


def read_hazards(paths: list[Path], network: Network) -> list[Hazard]:
    """Each file once, in the order of their names. Some node must have a position."""
    paths = list({path.resolve(): path for path in paths}.values())
    stems = {path: stem(path) for path in paths}
    shared = Counter(stems.values())
    named = sorted((name if shared[name] == 1 else str(path), path) for path, name in stems.items())
    return [Hazard(name, *_read(path, network)) for name, path in named]


def _read(path: Path, network: Network) -> tuple[Shapes, int]:
    by_crs: dict[str | None, list[Any]] = {}
    thin = 0
    for shape, crs in _shapes(path):
        if shape is None:
            thin += 1
        else:
            by_crs.setdefault(crs, []).append(shape)
    placed = [_placed(path, np.array(shapes), crs, network) for crs, shapes in by_crs.items()]
    shapes = np.concatenate(placed) if placed else np.empty(0, object)
    broken = ~shapely.is_valid(shapes)
    shapes[broken] = shapely.make_valid(shapes[broken], method="structure", keep_collapsed=False)
    polygons = shapely.get_parts(shapes)
    polygons = polygons[shapely.area(polygons) > 0]
    if len(polygons):
        return polygons, thin
    if thin:
        raise InputError(f"{path}: there are no polygons, only points or lines; buffer them first")
    raise InputError(f"{path}: the layer is empty, with no polygon that has an area; {REMEDY}")


def _shapes(path: Path) -> Iterator[tuple[Any, str | None]]:
    """Each polygon with the name of its projection, and None for each point or line."""
    document = _document(path)
    features = document.get("features") if document["type"] == "FeatureCollection" else [document]
    if not isinstance(features, list):
        raise InputError(f"{path}: the layer is empty, with no list of features; {REMEDY}")
    crs = _crs(path, document)
    for number, feature in enumerate(features, start=1):
        try:
            yield from _within(f"{path}, feature {number}", feature, crs)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"{path}, feature {number}: its geometry is not rings of [x, y] numbers; {REMEDY}"
            ) from error


def _document(path: Path) -> dict[str, Any]:
    with open_bytes(path) as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: a layer may hold {MAX_BYTES // 10**6} MB; clip it to the city")
    if not data.strip():
        raise InputError(f"{path}: the file is empty; {REMEDY}")
    try:
        document = json.loads(data)
    except json.JSONDecodeError as error:
        cause = f"this is not JSON, or is broken ({error.msg})"
        raise InputError(f"{path}, line {error.lineno}: {cause}; {REMEDY}") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}: this is not JSON in UTF-8; {REMEDY}, in UTF-8") from error
    if isinstance(document, dict) and "spatialReference" in document:
        raise InputError(f"{path}: this is Esri JSON; {REMEDY}")
    if not isinstance(document, dict) or document.get("type") in (None, "Topology"):
        raise InputError(f"{path}: this JSON is not GeoJSON; {REMEDY}")
    return document


def _within(place: str, item: Any, crs: str | None) -> Iterator[tuple[Any, str | None]]:
    if item is None:
        return
    crs = _crs(place, item) or crs  # PostGIS names it in each geometry
    if "geometry" in item or item["type"] == "Feature":
        yield from _within(place, item.get("geometry"), crs)
    elif item["type"] == "GeometryCollection":
        for member in item["geometries"]:
            yield from _within(place, member, crs)
    elif item["type"] in _THIN:
        yield None, crs
    elif item["type"] not in ("Polygon", "MultiPolygon"):
        raise InputError(f'{place}: "{item["type"]!s:.40}" is no GeoJSON geometry; {REMEDY}')
    else:
        parts = [item["coordinates"]] if item["type"] == "Polygon" else item["coordinates"]
        for part in filter(None, parts):
            shell, *holes = (np.array([(x, y) for x, y, *_ in ring], float) for ring in part)
            if not all((np.abs(ring) < LARGEST_COORDINATE).all() for ring in (shell, *holes)):
                raise ValueError(part)
            if len(shell) > 2:
                yield shapely.Polygon(shell, [hole for hole in holes if len(hole) > 2]), crs


def _crs(place: Path | str, item: dict[str, Any]) -> str | None:
    match item.get("crs"):
        case None:
            return None
        case str(name) | {"properties": {"name": str(name)}}:
            return name
        case {"properties": {"code": code}}:
            return f"EPSG:{code}"
    raise InputError(f'{place}: its "crs" names no projection; export the layer in EPSG:4326')


def _placed(path: Path, shapes: Shapes, crs: str | None, network: Network) -> Shapes:
    points = shapely.get_coordinates(shapes)
    nodes = np.array([node.position for node in network.nodes if node.position])

    def moved(to: Floats) -> Shapes:
        return np.asarray(shapely.set_coordinates(shapes.copy(), to))

    if not network.geographic:
        # A layer in degrees fits only if it was drawn over one of our maps, beside 0° N 0° E.
        tiny = _degrees(points, None)[1] and shapely.area(shapes).max() < SMALLEST_M2
        scale = METRES_PER_DEGREE if tiny else 1
        if _gap_m(placed := moved(points * scale), nodes, 1) <= FARTHEST_M:
            return placed
        raise InputError(
            f"{path}: it is far from the network, which names no projection and so has no place "
            "on Earth; give a network that does, or draw the hazard in the network's own metres"
        )

    metres = METRES_PER_DEGREE * np.array([np.cos(np.radians(nodes[:, 1].mean())), 1])
    converted, fits = _degrees(points, crs)
    gap_m = _gap_m(placed := moved(converted), nodes, metres)
    if fits and gap_m <= FARTHEST_M:
        return placed
    swapped, fits_swapped = _degrees(points[:, ::-1], crs)
    if fits_swapped and _gap_m(moved(swapped), nodes, metres) <= FARTHEST_M:
        raise InputError(
            f"{path}: latitude and longitude are swapped; GeoJSON has longitude (east) first"
        )
    example = f"({points[0, 0]:.7g}, {points[0, 1]:.7g})"
    if fits:
        raise InputError(
            f"{path}: it is too far from the network, about {gap_m / 1000:,.0f} km where "
            f"{FARTHEST_M // 1000} is the most; check that it is this city's, and that "
            f"coordinates such as {example} are in {crs or 'degrees'}"
        )
    if crs:
        raise InputError(
            f'{path}: its projection "{crs}" is unknown, or does not hold coordinates such as '
            f"{example}; export the layer in EPSG:4326"
        )
    raise InputError(
        f"{path}: coordinates such as {example} are not longitude and latitude, and the file "
        'names no projection; export the layer in EPSG:4326, or with its "crs"'
    )


def _degrees(points: Floats, crs: str | None) -> tuple[Floats, bool]:
    converted, fits = in_degrees(list(zip(*points.T.tolist(), strict=True)), crs)
    return np.array(converted), fits


def _gap_m(shapes: Shapes, nodes: Floats, metres: Floats | float) -> float:
    bounds = shapely.envelope(shapely.multipoints(nodes * metres))
    return float(shapely.distance(shapely.transform(shapes, lambda xy: xy * metres), bounds).min())


@dataclass(frozen=True)
class Streets:
    """A network as geometry, with its nodes in the order of its `RoadGraph`."""

    points: Shapes  # (node,) None where there is no position
    lines: Shapes  # (link,) likewise
    ends: Ints  # (2, link)
    geographic: bool

    @classmethod
    def of(cls, network: Network, places: RoadGraph) -> "Streets":
        at = np.full((len(places), 2), np.nan)
        for node in network.nodes:
            at[places.index[node.id]] = node.position or np.nan
        placed = ~np.isnan(at[:, 0])
        ends = np.array([(places.index[x.source], places.index[x.target]) for x in network.links])
        lines, drawn = np.full(len(ends), None), placed[ends].all(1)
        lines[drawn] = shapely.linestrings(at[ends[drawn]])
        for number, link in enumerate(network.links):
            if shape := network.shapes.get(link.id):
                lines[number] = shapely.LineString(shape)
        points = shapely.points(at)
        points[~placed] = None
        return cls(points, lines, ends.T, network.geographic)

    def distances_m(self, polygons: Shapes) -> Floats:
        """(node,) 0 inside or on the edge, and NaN for a node with no position."""
        distances = np.where(shapely.is_missing(self.points), np.nan, 1)
        distances[_touched(self.points, polygons)] = 0
        outside = np.flatnonzero(distances > 0)
        if len(outside):
            distances[outside] = self._to_edge_m(self.points[outside], polygons)
        return distances

    def left_open(self, polygons: Shapes) -> csr_array:
        """(node, node) who is still joined when every link that touches a polygon is closed."""
        closed = _touched(self.lines, polygons) | _touched(self.points, polygons)[self.ends].any(0)
        first, second = self.ends[:, ~closed]
        return undirected(len(self.points), first, second)

    def _to_edge_m(self, points: Shapes, polygons: Shapes) -> Floats:
        """The nearest side is sought on a flat map, and the way to it measured on the globe."""
        at = shapely.get_coordinates(points)
        scale = np.array([np.cos(np.radians(at[:, 1].mean())) if self.geographic else 1, 1])
        corners, ring = shapely.get_coordinates(shapely.get_rings(polygons), return_index=True)
        pairs = np.stack((corners[:-1], corners[1:]), axis=1)[ring[:-1] == ring[1:]]
        sides, points = shapely.linestrings(pairs * scale), shapely.points(at * scale)
        nearest = shapely.STRtree(sides).query_nearest(points, all_matches=False)[1]
        to = shapely.get_coordinates(shapely.shortest_line(points, sides[nearest]))[1::2] / scale
        if self.geographic:
            return np.asarray(Geod(ellps="WGS84").inv(*at.T.tolist(), *to.T.tolist())[2])
        return np.asarray(np.linalg.norm(to - at, axis=1))


def _touched(shapes: Shapes, polygons: Shapes) -> Mask:
    touched = np.zeros(len(shapes), bool)
    touched[shapely.STRtree(shapes).query(polygons, predicate="intersects")[1]] = True
    return touched
