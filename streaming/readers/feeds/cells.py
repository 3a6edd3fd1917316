"""Columns of text as their distinct texts and a code per row, and the ids in detectors' names.

A feed repeats few times and ids over many rows, so only the distinct texts are ever parsed.
"""

import re
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...binning.measurements import run_bounds
from ...errors import InputError
from ...ticks import Approach
from ..files import FLOAT_ID, GUARDED
from ..tables.table import SOLE_APPROACH, Lines

SAMPLE_ROWS = 1000  # that show whether a column comes in runs


@dataclass(frozen=True)
class Coded:
    texts: pl.Series
    """Without the spaces and quotes around them. The same text may stand twice."""
    codes: NDArray[np.uint32]  # (row,)

    @classmethod
    def of(cls, column: pl.Series, period: int = 0) -> "Coded":
        """`period` is after how many rows the column may repeat itself, as ids do in most feeds."""
        column = column.rechunk()  # once; or else each side of a comparison is copied
        if 0 < period < len(column) and column[period:].equals(column[:-period]):
            first = cls._hashed(column[:period])
            laps = len(column) // period + 1
            return cls(first.texts, np.tile(first.codes, laps)[: len(column)])
        sample = column.head(SAMPLE_ROWS)
        if 2 * int(sample[1:].ne_missing(sample[:-1]).sum()) + 2 < len(sample):
            # It comes in runs, and comparing neighbours is cheaper than hashing.
            starts = column[1:].ne_missing(column[:-1]).arg_true().to_numpy() + 1
            bounds = np.concatenate(([0], starts, [len(column)]))
            heads = cls._hashed(column.gather(bounds[:-1]))
            return cls(heads.texts, np.repeat(heads.codes, np.diff(bounds)))
        return cls._hashed(column)

    @classmethod
    def constant(cls, text: str, rows: int) -> "Coded":
        return cls(pl.Series([text]), np.zeros(rows, np.uint32))

    @classmethod
    def _hashed(cls, column: pl.Series) -> "Coded":
        if isinstance(column.dtype, pl.Datetime) and not column.has_nulls():  # a log has many
            numbers, which = np.unique(column.to_physical().to_numpy(), return_inverse=True)
            return cls(as_text(pl.Series(numbers).cast(column.dtype)), which.astype(np.uint32))
        categories, texts = pl.Categories.random(), as_text(column)
        coded = (texts.fill_null("") if texts.has_nulls() else texts).cast(
            pl.Categorical(categories)
        )
        codes = coded.to_physical().to_numpy()
        distinct = islice(categories, int(codes.max(initial=0)) + 1)
        return cls(pl.Series([_bare(text or "") for text in distinct], dtype=pl.String), codes)

    def __getitem__(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])])

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def second_run(self) -> int:
        """How many rows the second run of one text has. The first may be cut short."""
        return int(np.diff(run_bounds(self.codes)[1:3]).sum())

    def as_ids(self) -> "Coded":
        """A column whose ids all look like 970.0 has the ids 970, as in a network's files.

        The quote that keeps a spreadsheet from running an id is no part of it.
        """
        if all(re.match(FLOAT_ID, text) for text in self.texts if text):
            return Coded(self.texts.str.strip_suffix(".0"), self.codes)
        return Coded(self.texts.str.replace(GUARDED, "${1}"), self.codes)

    def repeat(self, times: int) -> "Coded":
        return Coded(self.texts, np.repeat(self.codes, times))


def _bare(text: str) -> str:
    """After a space, Polars leaves the quotes in a cell."""
    text = text.replace("\xa0", " ").strip(" \t\r\ufeff")
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == '"' else text


def as_text(column: pl.Series) -> pl.Series:
    """A typed column as a CSV file would have it."""
    if isinstance(column.dtype, pl.Datetime):
        if column.dtype.time_zone is None:
            return column.dt.to_string("%Y-%m-%dT%H:%M:%S%.3f")
        return column.dt.convert_time_zone("UTC").dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
    if isinstance(column.dtype, pl.Duration):  # as pandas holds a time of day
        column = column.dt.total_nanoseconds().cast(pl.Time, strict=False)
    if column.dtype.is_decimal():
        return column.cast(pl.String).str.replace(r"\.0+$", "")
    if column.dtype.is_float():  # whole numbers, in a column that once had an empty cell
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def cell_values(columns: list[pl.Series]) -> Coded | NDArray[np.float32]:
    """Row by row."""
    if all(column.dtype.is_numeric() for column in columns):
        numbers = [column.cast(pl.Float32).to_numpy() for column in columns]
        return numbers[0] if len(numbers) == 1 else np.column_stack(numbers).reshape(-1)
    coded = Coded.of(pl.concat(map(as_text, columns), rechunk=True))
    return Coded(coded.texts, coded.codes.reshape(len(columns), -1).T.reshape(-1))


@dataclass(frozen=True)
class TableCells:
    """A row for each reading."""

    time: Coded
    ids: tuple[Coded, ...]
    """The intersection and the approach, or one name for both."""
    value: Coded | NDArray[np.float32]
    lines: Lines
    broken: NDArray[np.bool_] | None
    part: Coded | None = None
    """Which part of its reading each row is."""
    unmeasured: NDArray[np.bool_] | None = None


PART = "\0"  # between an approach and a part of it, until the parts are put together
MAX_UNMAPPED = 10_000  # names that are kept to be reported

_FIELDS = {"{intersection}": "(?<intersection>.+?)", "{approach}": "(?<approach>.+?)", "*": ".*?"}


class DetectorNames:
    def __init__(self, pattern: str | None) -> None:
        self.unmapped: set[str] = set()
        """The detectors that were left out."""
        self._regex = None if pattern is None else _regex(pattern)

    def split(self, names: list[str]) -> list[Approach | None]:
        """None for a name that the pattern does not fit."""
        if self._regex is None:
            return [Approach(name, SOLE_APPROACH) for name in names]
        found = pl.Series(names, dtype=pl.String).str.extract_groups(self._regex).to_list()
        for name, ids in zip(names, found, strict=True):
            if not (ids and ids["intersection"]):
                self.leave_out(name)
        return [
            Approach(ids["intersection"], ids.get("approach", SOLE_APPROACH))
            if ids and ids["intersection"]
            else None
            for ids in found
        ]

    def leave_out(self, name: str) -> None:
        if name and len(self.unmapped) < MAX_UNMAPPED:
            self.unmapped.add(name)


def _regex(pattern: str) -> str:
    parts = re.split(r"(\{[^}]*\}|\*)", pattern)
    fields = [part for part in parts[1::2] if part != "*"]
    if sorted(fields) not in (["{intersection}"], ["{approach}", "{intersection}"]):
        raise InputError(
            f'--id-pattern: "{pattern}" needs {{intersection}} once, and may have {{approach}} '
            'and *; write it like "D_{intersection}_{approach} *"'
        )
    return "^" + "".join(_FIELDS.get(part) or pl.escape_regex(part) for part in parts) + "$"
