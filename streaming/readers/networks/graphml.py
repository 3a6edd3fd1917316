"""GraphML, as OSMnx writes it."""

import math
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from ...errors import InputError
from ...network import Link, Network, Node, Point
from ..files import open_bytes
from .geography import bent_shapes, in_degrees, junction_name, link_id

_LISTED = re.compile(r"""\[(['"])(.+?)\1[,\]]""")  # OSMnx lists the names of ways that it joined


def read_graphml(path: Path) -> Network:
    import networkx
    import shapely

    remedy = "give a file as osmnx.save_graphml writes it"
    with open_bytes(path) as file:
        try:
            graph = networkx.read_graphml(file, force_multigraph=True)
        except ParseError as error:
            raise InputError(f"{path}, line {error.position[0]}: broken XML; {remedy}") from error
        except (networkx.NetworkXError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}: this GraphML is unreadable ({error}); {remedy}") from error
    if not graph.number_of_edges():
        raise InputError(f"{path}: this GraphML has no edges; {remedy}")

    links: list[Link] = []
    courses: dict[str, list[Point]] = {}
    parallel: Counter[tuple[str, str]] = Counter()
    streets: dict[str, Counter[str]] = defaultdict(Counter)
    for source, target, data in graph.edges(data=True):
        id_ = link_id(source, target, parallel)
        length_m = _number(data, "length", f"{path}, edge {id_}", least=0)
        links.append(Link(id_, source, target, length_m))
        course = shapely.from_wkt(str(data.get("geometry", "")), on_invalid="ignore")
        courses[id_] = [
            (x, y) for x, y in shapely.get_coordinates(course).tolist() if math.isfinite(x + y)
        ]
        if street := str(data.get("name", "")).strip():
            listed = _LISTED.match(street)
            for end in (source, target):
                streets[end][listed[2] if listed else street] += 1

    points = {}
    for id_, data in graph.nodes(data=True):
        x, y = (_number(data, axis, f"{path}, node {id_}") for axis in "xy")
        if x is not None and y is not None:
            points[id_] = x, y
    converted, geographic = in_degrees(list(points.values()), graph.graph.get("crs"))
    points = dict(zip(points, converted, strict=True))
    nodes = (
        Node(
            id_,
            points.get(id_),
            str(data.get("name", "")).strip() or junction_name(streets[id_]),
            "traffic_signals" in str(data.get("highway")),
        )
        for id_, data in graph.nodes(data=True)
    )
    shapes = bent_shapes(courses, graph.graph.get("crs") if geographic else None)
    return Network(tuple(nodes), tuple(links), geographic=geographic, shapes=shapes)


def _number(data: dict[str, Any], key: str, place: str, least: float = -math.inf) -> float | None:
    try:
        number = float(str(data.get(key, "")).strip() or "nan")
    except ValueError:
        number = math.inf
    if math.isinf(number) or number < least:
        raise InputError(f'{place}: {key} is "{data[key]}"; write a number such as 12.5')
    return None if math.isnan(number) else number
