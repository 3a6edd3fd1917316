"""Opening a user's file, finding a table's header, and numbers as spreadsheets write them."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..limits import FREE_UNPACKED, MAX_FILE_BYTES, MAX_LINE_BYTES, MAX_PACKING

SEPARATORS = ",;\t| "
HEAD_ROWS = 100  # in which the header is looked for: pages of title rows
TITLE_ROWS = 20  # from a title that looks like a header, such as "Date,2 March", to the real one
_GZIP_MAGIC = b"\x1f\x8b"

HeaderScore = Callable[[Sequence[str]], int]
"""How many of the expected columns a row of cells names."""


def check_size(path: Path, packed: int, unpacked: int) -> None:
    if unpacked > MAX_FILE_BYTES:
        raise InputError(f"{path}: a file may hold {MAX_FILE_BYTES // 10**9} GB; split it by time")
    if unpacked > max(FREE_UNPACKED, MAX_PACKING * packed):
        raise InputError(
            f"{path}: it unpacks to over {MAX_PACKING} times its size, which real data does not; "
            "if you trust it, unpack it or save it as CSV"
        )


class _Unpacked(io.RawIOBase):
    """Gzip data that stops as soon as it turns out to be a bomb."""

    def __init__(self, path: Path, file: io.BufferedReader) -> None:
        self._path, self._file, self._gzip = path, file, gzip.GzipFile(fileobj=file)
        self._unpacked = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._gzip.readinto(buffer)
        self._unpacked += count
        check_size(self._path, self._file.tell(), self._unpacked)
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    """Open a file that may be gzipped. A failure to read it becomes an InputError."""
    try:
        if path.exists() and not path.is_file() and not path.is_dir():
            raise InputError(f"{path}: a pipe or device cannot be read twice; save it as a file")
        with path.open("rb") as file:
            size = path.stat().st_size
            check_size(path, size, size)
            packed = file.peek(2)[:2] == _GZIP_MAGIC
            yield io.BufferedReader(_Unpacked(path, file)) if packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: the gzip data is damaged ({error}); copy it again") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}; check the path") from error


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def first_bytes(path: Path) -> bytes:
    """Enough to tell a file's format by, from the first that is no space."""
    with open_bytes(path) as file:
        return file.read(65_536).lstrip(b"\xef\xbb\xbf \t\r\n")


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[io.TextIOWrapper]:
    """As `open_bytes`. Line ends stay as they are."""
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8-sig", newline="")
        except LookupError:
            raise not_text(path, encoding) from None
        try:
            yield text
        except UnicodeError as error:
            raise not_text(path, encoding) from error


def not_text(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f"{path}: this is not {encoding or 'UTF-8'} text; save it as UTF-8 "
        "or, for readings, zones or plans, name its encoding, such as --encoding cp1252 or utf-16"
    )


def line_too_long(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: a line may have {MAX_LINE_BYTES:,} bytes; "
        "check that this is a table, with a line break after each row"
    )


def numbered_lines(path: Path, file: io.TextIOWrapper) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE_BYTES + 1), ""), start=1):
        if len(line) > MAX_LINE_BYTES:
            raise line_too_long(path, number)
        yield number, line


@dataclass(frozen=True)
class Header:
    line: int = 1
    separator: str = ","
    line_end: str = "\n"
    cells: tuple[str, ...] = ()


@lru_cache(maxsize=4096)  # the search for a header meets the same cells in file after file
def column_name(cell: str) -> str:
    """A header cell without its case and punctuation.

    >>> column_name(" Queue (m) ")
    'queue_m'
    """
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def header_rank(cells: Sequence[str], score: HeaderScore) -> tuple[int, int]:
    """The header is the first row of the highest rank. A title names less, or is narrower.

    The corner above a column of times may be blank.
    """
    filled = sum(map(bool, cells))
    return score(cells), filled + (filled > 1 and not cells[0] and all(cells[1:3]))


def find_header(path: Path, score: HeaderScore, encoding: str | None = None) -> Header:
    """Of a CSV file, under whichever separator gives the best. An empty file's has no cells."""
    best, header = (0, 0), Header()
    with open_text(path, encoding) as file:
        for number, line in islice(numbered_lines(path, file), HEAD_ROWS):
            if best[0] and number > header.line + TITLE_ROWS:
                break
            for separator in (s for s in SEPARATORS if s == "," or s in line):
                cells = _cells(line, separator)
                # A title such as "Queues by time, intersection and approach" is no header.
                if separator == " " and ("," in line or not 1 < len(cells) == score(cells)):
                    continue
                if (rank := header_rank(cells, score)) > best:
                    best, header = rank, Header(number, separator, line[-1], cells)
    return header


def _cells(line: str, separator: str) -> tuple[str, ...]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    except csv.Error:  # a cell of over 128 kB, so no header
        return ()
    return tuple(cell.strip() for cell in cells)


MISSING_WORDS = frozenset({"", "-", "–", "na", "n/a", "#n/a", "nan", "null", "none", r"\n"})
FLOAT_ID = r"^(\d+)\.0$"  # as pandas writes whole ids in a column that had an empty cell
GUARDED = r"^'('*[-+=@])"  # exports put a quote before what a spreadsheet would run

_NUMERALS = {
    mark: re.compile(
        rf"[-+−]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’ \xa0\u202f]\d{{3}})+)(?:[{mark}]\d*)?"  # noqa: RUF001
        rf"|[{mark}]\d+)(?:[eE][-+]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def plain_numeral(text: str, mark: str) -> str | None:
    """The number as `float` reads it, or None if it is no number under this decimal mark.

    >>> plain_numeral("1.234,5", ",")
    '1234.5'
    """
    if text.isascii() and text.replace(mark, "", 1).isdigit():
        return text.replace(mark, ".")
    if not _NUMERALS[mark].fullmatch(text):
        return None
    return re.sub(rf"[^-+\deE{mark}]", "", text.replace("−", "-")).replace(mark, ".")


def decimal_mark(
    texts: Iterable[str],
    *,
    separator: str,
    highest: float,
    place: Callable[[int], str],
    whole: bool = False,
) -> str:
    """The decimal mark of a column: the one that more of its cells need.

    A cell such as 1.234 fits both. If no other cell decides, it is read in the only way that stays
    below `highest`, or that gives a `whole` number where those are expected, or else is refused.
    """
    votes = {".": 0, ",": 0}
    doubtful: list[tuple[float, int, str]] = []
    for index, text in enumerate(texts):
        if "." in text or "," in text:
            marks = [mark for mark in votes if _NUMERALS[mark].fullmatch(text)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks:
                doubtful.append((float(re.sub(r"\D", "", text)), index, text))
    if any(votes.values()) or not doubtful:
        return max(votes, key=votes.__getitem__)
    grouped, index, text = min(doubtful)
    written, other = (".", ",") if "." in text else (",", ".")
    if separator == "," and written == ".":
        return "."
    if whole:
        return other
    if grouped > highest:
        return written
    if separator == ",":
        return "."
    raise InputError(
        f'{place(index)}: "{text}" could be {grouped:g} or {grouped / 1000:g}; '
        "save the numbers without thousands marks, and with one or two decimals"
    )
