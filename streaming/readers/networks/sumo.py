"""SUMO's .net.xml."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml import sax

from ...errors import InputError
from ...network import Link, Network, Node, Point
from ..files import open_bytes
from .geography import bent_shapes, in_degrees, junction_name


def read_sumo_network(path: Path) -> Network:
    from sumolib.net import NetReader

    reader = NetReader(withConnections=False, withFoes=False)
    remedy = "give a .net.xml as netconvert writes it"
    with open_bytes(path) as file:
        parser = sax.make_parser()
        parser.setContentHandler(reader)
        try:
            parser.parse(file)
        except sax.SAXParseException as error:
            place = f"{path}, line {error.getLineNumber()}"
            raise InputError(f"{place}: broken XML ({error.getMessage()}); {remedy}") from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(f"{path}: this is no SUMO network ({error!r}); {remedy}") from error
    net = reader.getNet()
    edges = net.getEdges()
    if not edges or any(not edge.getLanes() for edge in edges):
        raise InputError(f"{path}: this XML has no roads with lanes; {remedy}")
    for junction in net.getNodes():
        if junction.getType() is None:
            raise InputError(f'{path}: junction "{junction.getID()}" is not defined; {remedy}')
    points, shapes, geographic = _positions(net)
    return Network(
        nodes=tuple(map(_node, net.getNodes(), points)),
        links=tuple(
            Link(e.getID(), e.getFromNode().getID(), e.getToNode().getID(), e.getLength())
            for e in edges
        ),
        lanes={lane.getID(): edge.getID() for edge in edges for lane in edge.getLanes()},
        geographic=geographic,
        shapes=shapes,
    )


def _positions(net: Any) -> tuple[Sequence[Point], dict[str, tuple[Point, ...]], bool]:
    """Of the junctions, and along the edges that bend; and whether they are degrees."""
    points = [junction.getCoord() for junction in net.getNodes()]
    courses = {edge.getID(): edge.getRawShape() for edge in net.getEdges()}
    projection = net._location.get("projParameter", "!")  # sumolib has no getter for it
    if projection not in ("!", "-", "."):  # SUMO's marks for none, and for its own simple ones
        east, north = net.getLocationOffset()[:2]
        converted, geographic = in_degrees([(x - east, y - north) for x, y in points], projection)
        if geographic:
            moved = {id_: [(x - east, y - north) for x, y in line] for id_, line in courses.items()}
            return converted, bent_shapes(moved, projection), True
    return points, bent_shapes(courses, None), False


def _node(junction: Any, position: Point) -> Node:
    """A junction, named after the two streets that bring the most lanes to it."""
    lanes: Counter[str] = Counter()
    for edge in (*junction.getIncoming(), *junction.getOutgoing()):
        if street := edge.getName().strip():
            lanes[street] += edge.getLaneNumber()
    signalised = junction.getType().startswith("traffic_light")
    return Node(junction.getID(), position, junction_name(lanes), signalised)
