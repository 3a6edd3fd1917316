"""The link and node tables of GMNS, the General Modeling Network Specification.

Its `length` is in a unit that the link table does not state, so lengths are measured instead.
"""

import math
from collections import Counter, defaultdict
from pathlib import Path

from ...errors import InputError
from ...network import Link, Network, Node, Point
from ..files import MISSING_WORDS, column_name, find_header
from ..small_table import SmallTable, check_ids_meet, read_table, score_by
from .geography import bent_shapes, in_degrees, junction_name, length_m

ENDS = ("from_node_id", "to_node_id")
NODE_COLUMNS = ("node_id", "x_coord", "y_coord")
LINK_EXAMPLE = "link_id,from_node_id,to_node_id"
FURTHEST = 1e9  # from a projection's origin, in metres or feet


def is_gmns(path: Path) -> bool:
    names = set(map(column_name, find_header(path, score_by(f"from,to,{LINK_EXAMPLE}")).cells))
    return not names.isdisjoint(ENDS) and not names >= {"from", "to"}


def read_gmns(path: Path, nodes_path: Path | None) -> Network:
    """A link is as long as its `geometry`, or else as the straight line between its nodes."""
    table = read_table(path, ("link_id", *ENDS), example=LINK_EXAMPLE)
    links, courses, streets = _links(table)
    nodes = {end: Node(end) for link in links for end in (link.source, link.target)}
    if nodes_path:
        listed = _nodes(read_table(nodes_path, NODE_COLUMNS, example=",".join(NODE_COLUMNS)))
        check_ids_meet(nodes_path, listed, path, nodes)
        # A row that no link uses, such as a total, could make degrees look like metres.
        nodes = {id_: listed.get(id_, node) for id_, node in nodes.items()}

    placed = {id_: node.position for id_, node in nodes.items() if node.position}
    every = [*placed.values(), *(point for course in courses.values() for point in course)]
    converted, geographic = in_degrees(every, _crs(path))
    points = iter(converted)
    placed = {id_: next(points) for id_ in placed}
    courses = {id_: [next(points) for _ in course] for id_, course in courses.items()}

    def measured(link: Link) -> Link:
        ends = [placed[end] for end in (link.source, link.target) if end in placed]
        course = courses.get(link.id, ends)
        return link._replace(length_m=length_m(course, geographic)) if len(course) > 1 else link

    return Network(
        tuple(
            node._replace(position=placed.get(id_), name=node.name or junction_name(streets[id_]))
            for id_, node in nodes.items()
        ),
        tuple(map(measured, links)),
        geographic=geographic,
        shapes=bent_shapes(courses, None),
    )


def _links(table: SmallTable) -> tuple[list[Link], dict[str, list[Point]], dict[str, Counter[str]]]:
    """The links, the course of each that has one, and the streets at each node."""
    links: dict[str, Link] = {}
    courses: dict[str, list[Point]] = {}
    streets: dict[str, Counter[str]] = defaultdict(Counter)
    found = map(Link, table.ids("link_id"), table.ids(ENDS[0]), table.ids(ENDS[1]))
    for (line, row), link in zip(table.rows.items(), found, strict=True):
        place = f"{table.path}, line {line}"
        if links.setdefault(link.id, link) != link:
            raise InputError(f'{place}: link "{link.id}" is given twice; keep one row')
        if course := _course(row, place):
            courses[link.id] = course
        for end in (link.source, link.target):
            streets[end].update(filter(None, [_text(row, "name")]))
    return list(links.values()), courses, streets


def _course(row: dict[str, str], place: str) -> list[Point]:
    import shapely

    if not (text := _text(row, "geometry")):
        return []
    line = shapely.from_wkt(text, on_invalid="ignore")
    if isinstance(line, shapely.MultiLineString):
        line = shapely.line_merge(line)
    points = [(x, y) for x, y in shapely.get_coordinates(line).tolist()]
    if line is None or not all(math.isfinite(x + y) for x, y in points):
        raise InputError(
            f'{place}: geometry is "{text[:80]}"; write it like "LINESTRING (9.1 45.2, 9.1 45.3)"'
        )
    # A dir_flag of -1 says that the line is drawn from the link's end to its start.
    return points[:: -1 if row.get("dir_flag") == "-1" else 1] if len(points) > 1 else []


def _nodes(table: SmallTable) -> dict[str, Node]:
    nodes: dict[str, Node] = {}
    east, north = (table.numbers(axis, -FURTHEST, FURTHEST) for axis in NODE_COLUMNS[1:])
    for (line, row), id_, x, y in zip(
        table.rows.items(), table.ids("node_id"), east, north, strict=True
    ):
        position = None if x is None or y is None else (x, y)
        signalised = row.get("ctrl_type", "").lower().startswith("signal")
        node = Node(id_, position, _text(row, "name"), signalised)
        if nodes.setdefault(id_, node) != node:
            raise InputError(
                f'{table.path}, line {line}: node "{id_}" is given twice; keep one row'
            )
    return nodes


def _crs(links_path: Path) -> str | None:
    """From the config.csv that GMNS puts beside link.csv, if there is one."""
    path = links_path.with_name("config.csv")
    if not path.is_file() or "crs" not in map(
        column_name, find_header(path, score_by("crs")).cells
    ):
        return None
    crs = _text(next(iter(read_table(path, ("crs",), example="crs").rows.values())), "crs")
    return f"EPSG:{crs}" if crs and crs.isdigit() else crs


def _text(row: dict[str, str], column: str) -> str | None:
    text = " ".join(row.get(column, "").split())
    return None if text.lower() in MISSING_WORDS else text
