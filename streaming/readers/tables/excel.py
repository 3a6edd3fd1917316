"""Excel workbooks, in which each sheet that has a feed's header is a table."""

import datetime as dt
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

import openpyxl

from ...errors import InputError
from ..files import HEAD_ROWS, HeaderScore, check_size, header_rank
from .table import CHUNK_CELLS, Chunk, Table, text_chunk

MAX_SHEET_ROWS = 1_048_576  # Excel's own limit; a forged row number would be filled up to
_HALF_SECOND = dt.timedelta(seconds=0.5)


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
    times = (c.value for _, row in head for c in row if isinstance(c.value, dt.datetime | dt.time))
    tenths = any(50_000 < time.microsecond < 950_000 for time in times)  # and so no drift

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        body = (
            (number, [_text(row[n], tenths=tenths) if n < len(row) else None for n in wanted])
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


def _text(cell: Any, *, tenths: bool = False) -> str | None:
    """The cell as it shows, but with all its decimals."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value
    shown = _placeholders(cell.number_format)
    exact = tenths or "s.0" in shown
    if type(value) in (int, float):
        if "%" in shown:
            return f"{100 * value:.15g}%"
        return f"{value:.15g}".zfill(0 if shown.strip("0") else len(shown))  # as in site 00970
    # A column that was filled down drifts by milliseconds, and 07:14:59.995 is in the wrong tick.
    if isinstance(value, dt.datetime) and not exact:
        value = (value + _HALF_SECOND).replace(microsecond=0)
    overnight = isinstance(value, dt.datetime) and value.year <= 1904 and "d" not in shown
    if overnight or (isinstance(value, dt.time) and not exact):
        second = 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
        value = dt.timedelta(days=overnight, seconds=second)  # a time of day, up to 24:00 and on
    if isinstance(value, dt.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@lru_cache(maxsize=256)
def _placeholders(number_format: str) -> str:
    """Without its literal text: a sign in quotes, as in 0"%", scales nothing."""
    return re.sub(r'"[^"]*"|[\\_*].', "", number_format).lower()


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
