"""A table that goes with a map."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = row("th", self.header) + "".join(row("td", cells) for cells in self.rows)
        return f"<table><caption>{escape(self.title)}</caption>{rows}</table>"
