"""GeoJSON whose lines are roads."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...network import Link, Network, Node, Point
from ..files import open_text
from .geography import bent_shapes, in_degrees, junction_name, length_m, link_id
from .line_parts import MAX_PARTS, merged, one_course, runs_backwards

END_KEYS = (("from", "to"), ("u", "v"), ("source", "target"))
STREET_KEYS = ("name", "street", "street_name")
REMEDY = "give a FeatureCollection of LineStrings"


@dataclass(frozen=True)
class _Shape:
    points: Sequence[Point]
    properties: dict[str, str]
    """Those that are not empty, with keys in lower case."""
    feature: int
    """Its number in the file. The parts of a MultiLineString share it."""


def read_geojson(path: Path) -> Network:
    """Lines that all name their two ends are joined by those ids.

    Otherwise they meet wherever they share a vertex. Such a node takes the id of a Point at the
    same place, or else is called after its position.
    """
    shapes, geographic = _read_shapes(path)
    lines = [shape for shape in shapes if len(shape.points) > 1]
    if not lines:
        raise InputError(f"{path}: there are no lines; {REMEDY}")
    marks = [s for s in shapes if len(s.points) == 1 and "id" in s.properties]
    features = [list(parts) for _, parts in groupby(lines, lambda line: line.feature)]
    for keys in END_KEYS:
        if all(key in line.properties for line in lines for key in keys):
            roads = list(_named(path, features, keys, marks, geographic))
            break
    else:
        lines = [line for parts in features for line in _merged(parts)]
        roads = list(_noded(lines, marks, geographic))

    points = {mark.properties["id"]: mark.points[0] for mark in marks}
    names = {mark.properties["id"]: mark.properties.get("name") for mark in marks}
    links: list[Link] = []
    parallel: Counter[tuple[str, str]] = Counter()
    streets: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target, line in roads:
        id_ = link_id(source, target, parallel)
        links.append(Link(id_, source, target, length_m(line.points, geographic)))
        street = next(filter(None, map(line.properties.get, STREET_KEYS)), None)
        for end, point in ((source, line.points[0]), (target, line.points[-1])):
            points.setdefault(end, point)
            streets[end].update([street] if street else [])
    nodes = (Node(n, at, names.get(n) or junction_name(streets[n])) for n, at in points.items())
    courses = {link.id: line.points for link, (*_, line) in zip(links, roads, strict=True)}
    bent = bent_shapes(courses, None)
    return Network(tuple(nodes), tuple(links), geographic=geographic, shapes=bent)


def _read_shapes(path: Path) -> tuple[list[_Shape], bool]:
    with open_text(path) as file:
        text = file.read()
    try:
        document = json.loads(text)
        features, crs = list(document["features"]), document.get("crs")
        crs = crs and str(crs["properties"]["name"])
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}"
        raise InputError(f"{place}: broken JSON ({error.msg}); {REMEDY}") from error
    except (LookupError, RecursionError, TypeError) as error:
        raise InputError(f"{path}: this JSON is not GeoJSON with features; {REMEDY}") from error
    shapes: list[_Shape] = []
    for number, feature in enumerate(features, start=1):
        try:
            shapes += _shapes(feature, number)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise InputError(f"{path}, feature {number}: it is malformed; {REMEDY}") from error
    converted, geographic = in_degrees([p for shape in shapes for p in shape.points], crs)
    points = iter(converted)
    return [replace(s, points=[next(points) for _ in s.points]) for s in shapes], geographic


def _shapes(feature: Any, number: int) -> Iterator[_Shape]:
    geometry = feature["geometry"] or {"type": None}
    given = {"id": feature.get("id")} | (feature.get("properties") or {})
    properties = {key.lower(): text for key, value in given.items() if (text := _text(value))}
    parts = geometry.get("coordinates")
    kinds: dict[str, Any] = {"Point": [[parts]], "LineString": [parts], "MultiLineString": parts}
    for part in kinds.get(geometry["type"], ()):
        points = [(float(x), float(y)) for x, y, *_ in part]
        if not all(math.isfinite(x + y) for x, y in points):
            raise ValueError(points)
        if geometry["type"] == "Point" or len(points) > 1:
            yield _Shape(points, properties, number)


def _text(value: Any) -> str:
    """GIS programs write whole ids as 12.0, and the names of joined ways as a list."""
    if isinstance(value, list):
        value = value[0] if value else None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else " ".join(str(value).split())


def _named(
    path: Path,
    features: list[list[_Shape]],
    keys: tuple[str, str],
    marks: list[_Shape],
    geographic: bool,
) -> Iterator[tuple[str, str, _Shape]]:
    """One line for each feature, from the node that it names first to the other."""
    roads = []
    places: dict[str, list[tuple[int, Point]]] = defaultdict(list)  # where features put each node
    for parts in features:
        line = parts[0]
        source, target = (line.properties[key] for key in keys)
        if len(parts) > MAX_PARTS:
            raise InputError(
                f"{path}, feature {line.feature}: a link may have {MAX_PARTS:,} parts; merge them"
            )
        if len(parts) > 1:
            drawn = [part.points for part in parts]
            course = one_course(drawn, geographic=geographic, loop=source == target)
            line = replace(line, points=course)
        for node, end in ((source, 0), (target, -1)):
            ends = (end,) if len(parts) == 1 else (0, -1)  # parts show no sure direction
            places[node] += [(line.feature, line.points[at]) for at in ends]
        roads.append((source, target, line))
    places |= {mark.properties["id"]: [(mark.feature, mark.points[0])] for mark in marks}
    for (source, target, line), parts in zip(roads, features, strict=True):
        backwards = len(parts) > 1 and runs_backwards(
            line.points,
            [at for feature, at in places[source] if feature != line.feature],
            [at for feature, at in places[target] if feature != line.feature],
            geographic=geographic,
        )
        yield source, target, replace(line, points=line.points[::-1]) if backwards else line


def _merged(parts: list[_Shape]) -> list[_Shape]:
    if len(parts) == 1:
        return parts
    return [replace(parts[0], points=line) for line in merged([part.points for part in parts])]


def _noded(
    lines: list[_Shape], marks: list[_Shape], geographic: bool
) -> Iterator[tuple[str, str, _Shape]]:
    """The lines, cut at every vertex that another line or a Point shares."""

    def place(point: Point) -> str:
        """To about a decimetre."""
        x, y = (round(value, 6 if geographic else 1) for value in point)
        north, east = "NS"[y < 0], "EW"[x < 0]
        return f"{abs(y):.6f}{north}{abs(x):.6f}{east}" if geographic else f"x{x + 0}y{y + 0}"

    ids = {place(mark.points[0]): mark.properties["id"] for mark in marks}
    places = [[place(point) for point in line.points] for line in lines]
    # A vertex within a two-way road that is drawn once in each direction has only two neighbours.
    neighbours = defaultdict(set)
    for along in places:
        for here, there in pairwise(along):
            if here != there:
                neighbours[here].add(there)
                neighbours[there].add(here)
    nodes = {along[end] for along in places for end in (0, -1)} | ids.keys()
    for line, along in zip(lines, places, strict=True):
        cuts = [at for at, here in enumerate(along) if here in nodes or len(neighbours[here]) > 2]
        for start, stop in pairwise(cuts):
            source, target = (ids.get(along[at], along[at]) for at in (start, stop))
            if source != target or stop > start + 1:
                yield source, target, replace(line, points=line.points[start : stop + 1])
