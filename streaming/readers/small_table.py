"""A CSV file that is read whole, such as a list of links, zones or detectors."""

import csv
import math
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import InputError
from .files import (
    FLOAT_ID,
    MISSING_WORDS,
    HeaderScore,
    column_name,
    decimal_mark,
    find_header,
    open_text,
    plain_numeral,
)


@dataclass(frozen=True)
class SmallTable:
    path: Path
    separator: str
    names: tuple[str, ...]
    rows: dict[int, dict[str, str]]
    """By line number."""

    def ids(self, column: str) -> list[str]:
        for line, row in self.rows.items():
            if not row.get(column):
                raise InputError(f'{self.path}, line {line}: "{column}" is empty; give an id')
        return [*self.filled_ids(column).values()]

    def filled_ids(self, column: str) -> dict[int, str]:
        """By line, where the cell is not empty."""
        ids = {line: row[column] for line, row in self.rows.items() if row.get(column)}
        floats = all(re.match(FLOAT_ID, id_) for id_ in ids.values())
        return {line: id_[:-2] for line, id_ in ids.items()} if floats else ids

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


def score_by(example: str) -> HeaderScore:
    """Counts the columns of a header such as `from,to,length_m`."""
    return lambda cells: len(set(example.split(",")) & set(map(column_name, cells)))


def check_names(place: str, names: Sequence[str], required: Sequence[str], example: str) -> None:
    for name in required:
        if name not in names:
            cause = f'there is no column "{name}"' if names else "the file is empty"
            raise InputError(f"{place}: {cause}; name the columns {example}")
    for name in example.split(","):
        if names.count(name) > 1:
            raise InputError(f'{place}: two columns are named "{name}"; remove or rename one')


def read_table(
    path: Path, required: tuple[str, ...], *, example: str, encoding: str | None = None
) -> SmallTable:
    header = find_header(path, score_by(example), encoding)
    names = tuple(map(column_name, header.cells))
    check_names(f"{path}, line {header.line}", names, required, example)
    rows = {}
    with open_text(path, encoding) as file:
        lines = islice(file, header.line, None)
        reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
        try:
            for raw in reader:
                cells = [cell.replace("\xa0", " ").strip() for cell in raw]
                line = header.line + reader.line_num
                if not any(cells) or cells[0].startswith("#"):
                    continue
                if any(cells[len(names) :]):
                    raise csv.Error("more cells than the header has")
                if tuple(map(column_name, cells)) != names:
                    rows[line] = dict(zip(names, cells, strict=False))
        except csv.Error as error:
            raise InputError(
                f"{path}, line {header.line + reader.line_num}: {error}; "
                "put quotes around each cell that holds the separator"
            ) from error
    if not rows:
        raise InputError(f"{path}, line {header.line}: no row follows the header; add {example}")
    return SmallTable(path, header.separator, names, rows)


def check_ids_meet(path: Path, ids: Collection[str], other: Path, others: Collection[str]) -> None:
    if set(ids).isdisjoint(others):
        raise InputError(
            f'{path}: none of its ids, such as "{next(iter(ids))}", is in {other}, which '
            f'has "{next(iter(others))}"; spell the ids alike in both files'
        )
