"""A network as CSV: its links and its nodes."""

from collections.abc import Iterator
from pathlib import Path

from ...errors import InputError
from ...network import Link, Network, Node
from ..small_table import SmallTable, check_ids_meet, read_table

LONGEST_LINK_M = 1e6  # a longer one is in another unit


def read_links(path: Path, nodes_path: Path | None) -> Network:
    table = read_table(path, ("from", "to"), example="from,to,length_m")
    lengths = table.numbers(
        "length_m" if "length_m" in table.names else "length", 0, LONGEST_LINK_M
    )
    links = dict.fromkeys(
        Link(f"{source}-{target}", source, target, length_m)
        for source, target, length_m in zip(
            table.ids("from"), table.ids("to"), lengths, strict=True
        )
    )
    linked = {end: Node(end) for link in links for end in (link.source, link.target)}
    placed: dict[str, Node] = {}
    if nodes_path:
        table = read_table(nodes_path, ("id", "lat", "lon"), example="id,lat,lon,name")
        for line, node in zip(table.rows, nodes_in(table, "id"), strict=True):
            if placed.setdefault(node.id, node) != node:
                raise InputError(
                    f'{nodes_path}, line {line}: node "{node.id}" is given twice; keep one row'
                )
        check_ids_meet(nodes_path, placed, path, linked)
    return Network(tuple((linked | placed).values()), tuple(links), geographic=bool(placed))


def nodes_in(table: SmallTable, id_column: str) -> Iterator[Node]:
    places = zip(table.numbers("lon", -180, 180), table.numbers("lat", -90, 90), strict=True)
    for row, id_, (lon, lat) in zip(table.rows.values(), table.ids(id_column), places, strict=True):
        position = None if lon is None or lat is None else (lon, lat)
        yield Node(id_, position, " ".join(row.get("name", "").split()) or None)
