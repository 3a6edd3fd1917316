"""What every file format opens as."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....models.arrays import Ints
from ...errors import InputError
from ...limits import MAX_COLUMNS
from ..files import column_name

CHUNK_CELLS = 1_000_000  # read at once: enough to hide the cost per chunk, in some 50 MB
SOLE_APPROACH = "main"  # of a detector that stands for a whole intersection

Lines = range | Ints
"""Where each row stands in its file. A range costs nothing, and fits most chunks."""


def take_lines(lines: Lines, rows: Ints) -> Ints:
    return rows + lines.start if isinstance(lines, range) else lines[rows]


@dataclass(frozen=True)
class Chunk:
    columns: list[pl.Series]
    """Text, or of the type that the file gives them."""
    lines: Lines
    broken: NDArray[np.bool_] | None = None
    """The rows that have the table's `breakage`."""

    def take(self, rows: Ints) -> "Chunk":
        broken = None if self.broken is None else self.broken[rows]
        return Chunk([c.gather(rows) for c in self.columns], take_lines(self.lines, rows), broken)


@dataclass(frozen=True, kw_only=True)
class Table:
    path: Path
    format: str
    header: tuple[str, ...]
    chunks: Callable[[Sequence[int], Collection[int]], Iterator[Chunk]]
    """Given the columns to read, and those of them that should hold numbers. Call it once."""
    header_line: int | None = None
    unit: str = "line"
    sheet: str = ""
    separator: str = ","
    breakage: str = ""
    zone: str | None = None
    """Of its times that have no offset, where the format fixes one."""
    simulated: bool = False
    """Whether its times are seconds from some midnight."""
    parts: str | None = None
    """The column that splits a reading into parts, where the format has one."""

    def __post_init__(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise self.error(f"a table may have {MAX_COLUMNS:,} columns; split it, or make it long")

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(map(column_name, self.header))

    def place(self, line: int | None) -> str:
        sheet = f', sheet "{self.sheet}"' if self.sheet else ""
        return f"{self.path}{sheet}" + ("" if line is None else f", {self.unit} {line}")

    def error(self, message: str) -> InputError:
        """About the header."""
        return InputError(f"{self.place(self.header_line)}: {message}")


def text_chunk(rows: Sequence[Sequence[str | None]], lines: Sequence[int]) -> Chunk:
    columns = [pl.Series(column, dtype=pl.String) for column in zip(*rows, strict=True)]
    return Chunk(columns, np.array(lines, np.int64))
