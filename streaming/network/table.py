"""A small CSV of a network, read whole, whose faults name their line."""

import csv
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError
from ..files import column_name, find_header, open_text
from ..numerals import MISSING_WORDS, decimal_mark, plain_numeral

FLOAT_ID = r"^(\d+)\.0$"  # as pandas writes whole ids in a column that had an empty cell


@dataclass(frozen=True)
class Table:
    path: Path
    separator: str
    names: tuple[str, ...]
    rows: dict[int, dict[str, str]]
    """By line number."""

    def ids(self, column: str) -> list[str]:
        for line, row in self.rows.items():
            if not row.get(column):
                raise InputError(f'{self.path}, line {line}: "{column}" is empty; give an id')
        ids = [row[column] for row in self.rows.values()]
        return [id_[:-2] for id_ in ids] if all(re.match(FLOAT_ID, id_) for id_ in ids) else ids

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


def read_table(path: Path, required: tuple[str, ...], *, example: str) -> Table:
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
    return Table(path, header.separator, header.names, rows)
