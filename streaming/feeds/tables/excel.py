"""Excel workbooks, in which each sheet that has a feed's header is a table."""

import datetime as dt
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from ...errors import InputError
from ...files import check_size
from .table import CHUNK_CELLS, HEAD_ROWS, Chunk, HeaderScore, Table, header_rank, text_chunk

MAX_SHEET_ROWS = 1_048_576  # Excel's own limit; a forged row number would be filled up to


def excel_tables(path: Path, score: HeaderScore) -> Iterator[Table]:
    with _reading(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_size(path, path.stat().st_size, unpacked)
    with path.open("rb") as file:  # by its name, openpyxl would insist on the extension
        with _reading(path):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            tables = [_table(path, sheet, score) for sheet in book.worksheets]
            best = max((score(table.header) for table in tables), default=0)
            yield from (t for t in tables if any(t.header) and score(t.header) == best)


def _table(path: Path, sheet: Any, score: HeaderScore) -> Table:
    sheet.reset_dimensions()  # many programs write wrong ones
    rows = enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), start=1)
    with _reading(path):
        head = list(islice(rows, HEAD_ROWS))
        texts = [[(_text(cell) or "").strip() for cell in row] for _, row in head] or [[]]
    first = max(range(len(texts)), key=lambda n: header_rank(texts[n], score))

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        body = (
            (number, [_text(row[n]) if n < len(row) else None for n in wanted])
            for number, row in chain(head[first + 1 :], rows)
            if row
        )
        while True:
            with _reading(path):
                part = list(islice(body, CHUNK_CELLS // 4 // len(wanted)))
            if not part:
                return
            yield text_chunk([row for _, row in part], [number for number, _ in part])

    return Table(
        path=path,
        format="Excel",
        header=tuple(texts[first]),
        chunks=chunks,
        header_line=first + 1,
        unit="row",
        sheet=sheet.title,
    )


def _text(cell: Any) -> str | None:
    """The cell as a CSV file would have it."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, dt.timedelta):  # a time of day from 24:00 on
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if type(value) in (int, float):
        return f"{100 * value:.15g}%" if "%" in cell.number_format else f"{value:.15g}"
    return str(value)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and other features it drops
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever a damaged part makes Python raise
        raise InputError(
            f"{path}: this is no readable Excel workbook ({str(error)[:200]}); "
            "save it again as .xlsx, or unzip it if it is an archive"
        ) from error
