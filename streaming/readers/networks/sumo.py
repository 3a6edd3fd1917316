"""SUMO's .net.xml."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any
from xml import sax

from ...errors import InputError
from ...network import Link, Network, Node, Point
from ..files import open_bytes
from .geography import bent_shapes, in_degrees, junction_name

CAR = "passenger"  # SUMO's class of vehicle


def read_sumo_network(path: Path, *, by_controller: bool = False) -> Network:
    from sumolib.net import NetReader

    reader = NetReader(withFoes=False)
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
    network = Network(
        nodes=tuple(map(_node, net.getNodes(), points)),
        links=tuple(
            Link(e.getID(), e.getFromNode().getID(), e.getToNode().getID(), e.getLength())
            for e in edges
        ),
        lanes={lane.getID(): edge.getID() for edge in edges for lane in edge.getLanes()},
        geographic=geographic,
        shapes=shapes,
        closed_to_cars=tuple(edge.getID() for edge in edges if not edge.allows(CAR)),
        upstream={edge.getID(): before.getID() for edge in edges if (before := _upstream(edge))},
    )
    return _joined(network, _controllers(net)) if by_controller else network


def _upstream(edge: Any) -> Any:
    """The first road that leads straight into the edge without passing a signal, if any."""
    straight = (
        before
        for before, connections in edge.getIncoming().items()
        if before.getTLS() is None
        and before.allows(CAR)
        and any(connection.getDirection() == "s" for connection in connections)
    )
    return next(straight, None)


def _controllers(net: Any) -> dict[str, str]:
    """The id of each junction's controller, where it has one."""
    return {e.getToNode().getID(): e.getTLS().getID() for e in net.getEdges() if e.getTLS()}


def _joined(network: Network, controllers: Mapping[str, str]) -> Network:
    """One node amid each controller's junctions. The links between them stay, as loops."""
    taken = set(controllers.values())  # SUMO lets a controller have an unrelated junction's id
    ids = {n.id: f"{n.id}_junction" if n.id in taken else n.id for n in network.nodes}
    ids |= controllers
    members = defaultdict(list)
    for node in network.nodes:
        members[ids[node.id]].append(node)
    at = {node.id: node.position for node in network.nodes if node.position}
    nodes = []
    for id_, junctions in members.items():
        east, north = map(fmean, zip(*(at[junction.id] for junction in junctions), strict=True))
        streets = Counter(s for j in junctions if j.name for s in j.name.split(" / "))
        signalised = any(junction.signalised for junction in junctions)
        nodes.append(Node(id_, (east, north), junction_name(streets), signalised))
    middles = {node.id: node.position for node in nodes if node.position}
    shapes = dict(network.shapes)
    for link in network.links:  # it still runs where it did, and from there to its moved nodes
        source, target = ids[link.source], ids[link.target]
        if len(members[source]) > 1 or len(members[target]) > 1:
            course = shapes.get(link.id, (at[link.source], at[link.target]))
            shapes[link.id] = middles[source], *course, middles[target]
    return replace(
        network,
        nodes=tuple(nodes),
        links=tuple(x._replace(source=ids[x.source], target=ids[x.target]) for x in network.links),
        shapes=shapes,
        by_controller=True,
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
