"""The road network, and reading it from a file."""

from pathlib import Path

from ..errors import InputError
from ..files import is_xml
from .graph import Link, Network, Node
from .links_csv import read_links
from .sumo_net import read_sumo_network

__all__ = ["Link", "Network", "Node", "read_network"]


def read_network(path: Path, *, nodes: Path | None = None) -> Network:
    """Read a SUMO network, or a CSV of links with an optional CSV of nodes. Any may be gzipped."""
    if not is_xml(path):
        return read_links(path, nodes)
    if nodes is not None:
        raise InputError(f"{nodes}: the SUMO network {path} has its own nodes; leave out --nodes")
    return read_sumo_network(path)
