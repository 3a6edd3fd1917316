"""A CSV of links, `from,to[,length_m]`, with an optional CSV of nodes, `id,lat,lon[,name]`."""

import csv
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError
from ..files import column_name, find_header, open_text
from ..numerals import MISSING_WORDS, decimal_mark, plain_numeral
from .graph import Link, Network, Node

LONGEST_LINK_M = 1e6  # a longer one is in another unit


@dataclass(frozen=True)
class _Table:
    path: Path
    separator: str
    rows: dict[int, dict[str, str]]
    """By line number."""

    def ids(self, column: str) -> list[str]:
        for line, row in self.rows.items():
            if not row.get(column):
                raise InputError(f'{self.path}, line {line}: "{column}" is empty; give a node id')
        return [row[column] for row in self.rows.values()]

    def numbers(self, column: str, low: float, high: float) -> Iterator[float | None]:
        texts = {line: row.get(column, "") for line, row in self.rows.items()}
        mark = decimal_mark(
            texts.values(),
            separator=self.separator,
            highest=high,
            place=lambda index: f"{self.path}, line {list(texts)[index]}",
        )
        for line, text in texts.items():
            if text.lower() in MISSING_WORDS:
                yield None
            elif low <= (number := float(plain_numeral(text, mark) or math.nan)) <= high:
                yield number
            else:
                raise InputError(
                    f'{self.path}, line {line}: {column} is "{text}"; '
                    f"write a number from {low:,.0f} to {high:,.0f}"
                )


def read_links(path: Path, nodes_path: Path | None) -> Network:
    table = _read_table(path, ("from", "to"), example="from,to,length_m")
    lengths = table.numbers("length_m", 0, LONGEST_LINK_M)
    links = dict.fromkeys(
        Link(f"{source}-{target}", source, target, length_m)
        for source, target, length_m in zip(
            table.ids("from"), table.ids("to"), lengths, strict=True
        )
    )
    linked = {end: Node(end) for link in links for end in (link.source, link.target)}
    placed = _read_nodes(nodes_path) if nodes_path else {}
    if placed and placed.keys().isdisjoint(linked):
        raise InputError(
            f'{nodes_path}: none of its ids, such as "{next(iter(placed))}", is in {path}, which '
            f'has "{next(iter(linked))}"; spell the ids alike in both files'
        )
    return Network(tuple((linked | placed).values()), tuple(links), geographic=bool(placed))


def _read_nodes(path: Path) -> dict[str, Node]:
    table = _read_table(path, ("id", "lat", "lon"), example="id,lat,lon,name")
    places = zip(table.numbers("lon", -180, 180), table.numbers("lat", -90, 90), strict=True)
    nodes: dict[str, Node] = {}
    for line, id_, (lon, lat) in zip(table.rows, table.ids("id"), places, strict=True):
        position = None if lon is None or lat is None else (lon, lat)
        node = Node(id_, position, table.rows[line].get("name") or None)
        if nodes.setdefault(id_, node) != node:
            raise InputError(f'{path}, line {line}: node "{id_}" is given twice; keep one row')
    return nodes


def _read_table(path: Path, required: tuple[str, ...], *, example: str) -> _Table:
    header = find_header(path, required, example=example)
    rows = {}
    with open_text(path) as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            for raw in reader:
                cells = [cell.strip() for cell in raw]
                line = header.line + reader.line_num
                if not any(cells) or cells[0].startswith("#"):
                    continue
                if any(cells[len(header.names) :]):
                    raise csv.Error("more cells than the header has")
                if tuple(map(column_name, cells)) != header.names:
                    rows[line] = dict(zip(header.names, cells, strict=False))
        except csv.Error as error:
            raise InputError(
                f"{path}, line {header.line + reader.line_num}: {error}; "
                "put quotes around each cell that holds the separator"
            ) from error
    if not rows:
        raise InputError(f"{path}, line {header.line}: no row follows the header; add {example}")
    return _Table(path, header.separator, rows)
