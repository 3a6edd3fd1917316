"""Every file format as tables that are read a chunk at a time."""

import re
from collections.abc import Iterator
from pathlib import Path

from ....models.measures import Measure
from ...errors import InputError
from ...files import HeaderScore, first_bytes, open_bytes
from .delimited import delimited_table
from .json_records import json_table
from .parquet import parquet_table
from .sumo_xml import xml_table
from .table import Chunk, Table

__all__ = ["Chunk", "Table", "open_tables"]

_OLD_EXCEL = b"\xd0\xcf\x11\xe0"


def open_tables(
    path: Path, *, score: HeaderScore, measure: Measure | None, encoding: str | None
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
        yield from json_table(path, measure)
    elif head:
        yield delimited_table(path, score, encoding)
