"""Data frames as files for the readers, and tables as data frames."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, cast

import numpy as np
import polars as pl

from ...streaming.errors import InputError
from ..views.tables import Table

Kind = Literal["polars", "pandas"]
File = str | os.PathLike[str]
_TIMES = {"start", "end", "announced", "first", "latest", "time"}
_TEXTS = {"level", "scope", "node", "zone", "intersection", "approach", "measure", "fault"}
_TEXTS |= {"mode", "name", "from", "to", "reason", "previous", "usual", "usual_name"}


def kind_of(given: object, wanted: Kind | None) -> Kind:
    """By default that of the frame which was given, or of the first of several."""
    if wanted not in (None, "polars", "pandas"):
        raise InputError(f'`frames`: "{wanted}" is neither "polars" nor "pandas"')
    return wanted or ("pandas" if any(map(_is_pandas, as_list(given))) else "polars")


def as_list(given: object) -> list[Any]:
    """One thing, several in a list or a column, or None."""
    if isinstance(given, list | tuple | set) or len(getattr(given, "shape", ())) == 1:
        return list(cast(Iterable[Any], given))
    return [] if given is None else [given]


def is_frame(value: object) -> bool:
    return isinstance(value, pl.DataFrame) or _is_pandas(value)


def _is_pandas(value: object) -> bool:
    return hasattr(value, "to_csv") and hasattr(value, "columns")


def frame_of(table: Table, kind: Kind, timezone: str, texts: Collection[str] = ()) -> Any:
    """A column without values still has its type, so the same code runs on a calm day.

    That goes by its name, unless it is one of the `texts`.
    """
    columns = {name: [row[n] for row in table.rows] for n, name in enumerate(table.header)}
    blank = [name for name, values in columns.items() if all(value is None for value in values)]

    def types(time: Any, text: Any, number: Any, flag: Any) -> dict[str, Any]:
        known = (
            dict.fromkeys(_TIMES, time) | dict.fromkeys({*_TEXTS, *texts}, text) | {"open": flag}
        )
        return {name: known.get(name, number) for name in blank}

    if kind == "polars":
        typed = types(pl.Datetime("us", timezone), pl.String, pl.Float64, pl.Boolean)
        return pl.DataFrame(columns, schema_overrides=typed, strict=False)
    import pandas

    typed = types(f"datetime64[us, {timezone}]", "string", "float64", "bool")
    return pandas.DataFrame(columns, dtype=None if table.rows else object).astype(typed)


class Files:
    """Frames go through files, so that they are checked and put in order as any file is."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.names: dict[Path, str] = {}
        """What to call each in a message."""

    @classmethod
    @contextmanager
    def temporary(cls) -> Iterator["Files"]:
        with TemporaryDirectory() as folder:
            yield cls(Path(folder))

    def feeds(self, readings: object) -> list[Path]:
        if not (given := as_list(readings)):
            raise InputError("there are no readings; give a frame or a path")
        names = [f"frame {n + 1}" for n in range(len(given))] if given[1:] else ["the frame"]
        return [self.path(one, name, typed=True) for one, name in zip(given, names, strict=True)]

    def settings(self, settings: Mapping[str, object]) -> dict[str, object]:
        return {
            name: self.path(value, f"`{name}`") if is_frame(value) else value
            for name, value in settings.items()
        }

    def path(self, given: Any, name: str, *, typed: bool = False) -> Path:
        """Parquet keeps a feed's types, and is faster. Other readers take only CSV."""
        if isinstance(given, str | os.PathLike):
            return Path(given).expanduser()
        path = self._folder / f"frame{len(self.names) or ''}.csv"
        if isinstance(given, pl.DataFrame) and typed:
            given.write_parquet(path := path.with_suffix(".parquet"))
        elif isinstance(given, pl.DataFrame):
            given.write_csv(path)
        elif _is_pandas(given):
            _write_pandas(given, path)
        else:
            kind = type(given).__name__
            raise TypeError(f"give a pandas or Polars DataFrame or a path, not {kind}")
        self.names[path] = name
        return path


def _write_pandas(frame: Any, path: Path) -> None:
    """As `to_csv` would, which spells out every row's time anew and so takes most of the run."""
    indexed, index = any(frame.index.names) or frame.index.dtype.kind == "M", frame.index
    columns = [index.get_level_values(level) for level in range(index.nlevels * indexed)]
    columns += [column for _, column in frame.items()]
    cells = pl.DataFrame({str(n): _cells(column) for n, column in enumerate(columns)})
    with path.open("wb") as file:
        frame.head(0).to_csv(file, index=indexed, lineterminator="\n")
        file.flush()
        cells.write_csv(file, include_header=False)


def _cells(column: Any) -> pl.Series:
    """Without PyArrow, which Polars would need to take a column of pandas as it is."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        return pl.Series(column.to_numpy(), nan_to_null=True)
    if column.dtype == object:  # its cells may be anything, such as lists
        column = column.map(str, na_action="ignore")
    codes, distinct = column.factorize()
    return pl.Series([*distinct.astype(str), None], dtype=pl.String).gather(codes)  # -1 is missing
