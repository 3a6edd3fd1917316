"""The road network, and reading it from a file."""

from pathlib import Path

from ...errors import InputError
from ...network import Link, Network, Node
from ..files import first_bytes
from .conversions import refuse_other_formats
from .csv import read_links
from .geojson import read_geojson
from .gmns import is_gmns, read_gmns
from .graphml import read_graphml
from .sumo import read_sumo_network

__all__ = ["Link", "Network", "Node", "read_network"]


def read_network(path: Path, *, nodes: Path | None = None, by_controller: bool = False) -> Network:
    """Read a SUMO network, OSMnx GraphML, GeoJSON lines, or a CSV of links with one of nodes.

    The content tells which, not the name. Any may be gzipped. The CSV files may be GMNS's.
    `by_controller` makes one node of the junctions that share a signal controller in SUMO.
    """
    head = first_bytes(path)
    refuse_other_formats(path, head)
    is_sumo = head.startswith(b"<") and b"<graphml" not in head
    if by_controller and not is_sumo:
        raise InputError(
            f"{path}: only a SUMO network names controllers; pass --intersections junctions"
        )
    if not head.startswith((b"<", b"{")):
        return read_gmns(path, nodes) if is_gmns(path) else read_links(path, nodes)
    if nodes is not None:
        raise InputError(f"{nodes}: the network {path} has its own nodes; leave out --nodes")
    if head.startswith(b"{"):
        return read_geojson(path)
    return read_sumo_network(path, by_controller=by_controller) if is_sumo else read_graphml(path)
