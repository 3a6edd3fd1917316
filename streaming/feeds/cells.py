"""The cells of a plain feed file, each text column as its distinct texts and a code per row.

A feed repeats few times and ids over many rows, so only the distinct texts are ever parsed.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ..errors import InputError
from ..files import Header, open_text


@dataclass(frozen=True)
class Coded:
    texts: pl.Series
    """An empty cell is the last of them."""
    codes: NDArray[np.uint32]  # (row,)

    def __getitem__(self, row: int) -> str:
        return str(self.texts[int(self.codes[row])]).strip()

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))


@dataclass(frozen=True)
class Cells:
    time: Coded
    intersection: Coded
    approach: Coded
    value: Coded | NDArray[np.float32]
    """Numbers already, if every cell was a plain one."""
    overflow: NDArray[np.bool_] | None
    """The rows that have more cells than the header."""


def read_cells(path: Path, header: Header, value_column: str) -> Cells:
    """A row for every line after the header, blank ones too."""
    wanted = [header.names.index(n) for n in ("time", "intersection", "approach", value_column)]
    if header.separator == ",":  # under any other, 1.234 may be a thousand and more
        try:
            frame = _read(path, header, wanted, tidy=True)
        except (pl.exceptions.PolarsError, OSError):
            pass  # an untidy file is read again below, and each fault is put down to its row
        else:
            time, intersection, approach, value = frame.get_columns()
            return Cells(
                _coded(time), _coded(intersection), _coded(approach), value.to_numpy(), None
            )
    try:
        frame = _read(path, header, [*wanted, len(header.names)], tidy=False)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _explain(path, error) from error
    time, intersection, approach, value, spare = frame.get_columns()
    overflow = (spare.str.strip_chars() != "").fill_null(False).to_numpy()
    return Cells(_coded(time), _coded(intersection), _coded(approach), _coded(value), overflow)


def _read(path: Path, header: Header, wanted: list[int], *, tidy: bool) -> pl.DataFrame:
    types: list[pl.DataType] = [pl.String()] * (len(header.names) + (not tidy))
    for position in wanted[:4]:
        types[position] = pl.Categorical(pl.Categories.random())
    if tidy:
        types[wanted[3]] = pl.Float32()
    return (
        pl.scan_csv(
            path.absolute(),
            has_header=False,
            skip_lines=header.line,
            separator=header.separator,
            eol_char="\r" if header.line_end == "\r" else "\n",
            schema={f"column_{position}": type_ for position, type_ in enumerate(types)},
            truncate_ragged_lines=not tidy,
            missing_columns="insert",
            extra_columns="raise" if tidy else "ignore",
            raise_if_empty=False,
            glob=False,
        )
        .select(f"column_{position}" for position in wanted)
        .collect()
    )


def _coded(column: pl.Series) -> Coded:
    assert isinstance(column.dtype, pl.Categorical)
    texts = column.dtype.categories.to_series().fill_null("")
    codes = column.to_physical().fill_null(len(texts)).to_numpy()
    return Coded(texts.extend_constant("", 1), codes)


def _explain(path: Path, error: Exception) -> InputError:
    """Polars names no line, so look for it. Damaged gzip data or text raises on the way."""
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            if line.count('"') % 2:
                return InputError(f"{path}, line {number}: a quote is not closed; mend that row")
    cause = str(error).partition("\n")[0]
    return InputError(f"{path}: the table is unreadable ({cause}); save it again as CSV")
