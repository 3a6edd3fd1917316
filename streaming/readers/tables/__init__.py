"""Every file format as tables that are read a chunk at a time."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ....models.measures import Measure
from ...errors import InputError
from ...limits import FREE_UNPACKED, MAX_LINE_BYTES, MAX_PARQUET_ROWS_PER_BYTE
from ..files import HeaderScore, first_bytes, open_bytes
from ..mapping import Unit
from .delimited import delimited_table
from .json_records import json_table
from .sumo_xml import xml_table
from .table import CHUNK_CELLS, Chunk, Table
from .vissim import MAGIC, vissim_table

__all__ = ["Chunk", "Table", "open_tables", "parquet_table"]

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_INT96 = re.compile(rb"\x15\x06\x25[\x00\x02]\x18")  # in the footer: the type, repetition and name


def open_tables(
    path: Path,
    *,
    score: HeaderScore,
    measure: Measure | None,
    encoding: str | None,
    unit: Unit | None = None,
) -> Iterator[Table]:
    """The tables of a file, whose content decides its format. An empty file has none."""
    head = first_bytes(path)
    if head.startswith(b"PAR1"):
        yield parquet_table(path)
    elif head.startswith(b"PK\x03\x04"):
        from .excel import excel_tables

        yield from excel_tables(path, score)
    elif head.startswith(_OLD_EXCEL):
        raise InputError(f"{path}: this workbook is old or has a password; save it as plain .xlsx")
    elif head.startswith(b"<"):
        with open_bytes(path) as file:
            yield xml_table(path, file)
    elif re.match(rb"\{|\[\s*[][{]", head):
        yield from json_table(path, measure, unit)
    elif head.startswith(MAGIC):
        yield vissim_table(path, encoding)
    elif head:
        yield delimited_table(path, score, encoding)


def parquet_table(path: Path) -> Table:
    with _reading(path):
        frame = pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False)
        schema, height = frame.collect_schema(), frame.select(pl.len()).collect().item()
    header = tuple(schema.names())

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        names = [header[n] for n in wanted]
        if height > max(
            FREE_UNPACKED // len(names), MAX_PARQUET_ROWS_PER_BYTE * path.stat().st_size
        ):
            raise InputError(
                f"{path}: it has over {MAX_PARQUET_ROWS_PER_BYTE} rows for each byte, which real "
                "data does not; if you trust it, save it as CSV"
            )
        for name in names:
            if schema[name].is_nested():
                raise InputError(f'{path}: "{name}" holds {schema[name]}; make it text or numbers')
        size = CHUNK_CELLS // len(names)
        columns = frame.select(pl.nth(sorted(set(wanted))))
        columns = columns.cast({pl.Binary: pl.String})  # Impala does not mark its text as such
        for start in range(0, height, size):
            with _reading(path):
                part = columns.slice(start, size).collect()
            yield Chunk([part[name] for name in names], range(start + 1, start + 1 + len(part)))

    zone = "UTC" if _has_int96(path) else None
    return Table(path=path, format="Parquet", header=header, chunks=chunks, unit="row", zone=zone)


def _has_int96(path: Path) -> bool:
    """Spark's times are in UTC, though they do not say so. Polars does not tell a column's type."""
    with path.open("rb") as file:
        file.seek(-8, 2)
        file.seek(-8 - int.from_bytes(file.read(4), "little"), 2)
        schema = file.read(MAX_LINE_BYTES).partition(b"\x00\x16")[0]
    return bool(_INT96.search(schema))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{path}: the Parquet data is damaged ({cause}); copy it again, and do not gzip it"
        ) from error
