"""The road network, and reading it from a file."""

from pathlib import Path

from ...errors import InputError
from ...network import Link, Network, Node
from ..files import first_bytes
from .csv import read_links
from .geojson import read_geojson
from .graphml import read_graphml
from .sumo import read_sumo_network

__all__ = ["Link", "Network", "Node", "read_network"]


def read_network(path: Path, *, nodes: Path | None = None) -> Network:
    """Read a SUMO network, OSMnx GraphML, GeoJSON lines, or a CSV of links with one of nodes.

    The content tells which, not the name. Any may be gzipped.
    """
    head = first_bytes(path)
    if not head.startswith((b"<", b"{")):
        return read_links(path, nodes)
    if nodes is not None:
        raise InputError(f"{nodes}: the network {path} has its own nodes; leave out --nodes")
    if head.startswith(b"{"):
        return read_geojson(path)
    return read_graphml(path) if b"<graphml" in head else read_sumo_network(path)
