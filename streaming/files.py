"""Opening a user's file, and finding the header of a table in it."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from .errors import InputError
from .limits import FREE_UNPACKED, MAX_FILE_BYTES, MAX_PACKING

SEPARATORS = ",;\t| "
HEAD_CHARS = 65_536  # where the header is looked for: room for pages of title rows
_GZIP_MAGIC = b"\x1f\x8b"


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
    except UnicodeDecodeError as error:
        raise not_text(path) from error


@contextmanager
def open_text(path: Path) -> Iterator[io.TextIOWrapper]:
    with open_bytes(path) as file:
        yield io.TextIOWrapper(file, encoding="utf-8-sig", newline="")


def not_text(path: Path) -> InputError:
    return InputError(f'{path}: this is not UTF-8 text; save it as "CSV UTF-8"')


@dataclass(frozen=True)
class Header:
    line: int
    """Counted from 1."""
    separator: str
    line_end: str
    names: tuple[str, ...]
    """As `column_name` spells them."""


@lru_cache(maxsize=4096)  # the search for a header meets the same cells in file after file
def column_name(cell: str) -> str:
    """A header cell without its case and punctuation.

    >>> column_name(" Queue (m) ")
    'queue_m'
    """
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def find_header(path: Path, required: Sequence[str], *, example: str) -> Header:
    """The first line that has every required column, under whichever separator gives them."""
    with open_text(path) as file:
        lines = io.StringIO(file.read(HEAD_CHARS), newline="").readlines()
    candidates = [
        Header(number, separator, line[-1], tuple(map(column_name, cells)))
        for number, line in enumerate(lines, start=1)
        if any(name in column_name(line) for name in required)
        for separator in SEPARATORS
        for cells in csv.reader([line], delimiter=separator, skipinitialspace=separator != " ")
        # A title such as "Queues by time, intersection and approach" is no header.
        if separator != " " or (len(cells) == len(example.split(",")) and "," not in line)
    ]
    if not candidates:
        cause = "no header was found" if any(map(str.strip, lines)) else "the file is empty"
        raise InputError(f"{path}, line 1: {cause}; it should start with {example}")
    header = max(candidates, key=lambda candidate: len(set(required) & set(candidate.names)))
    place = f"{path}, line {header.line}"
    for name in required:
        if name not in header.names:
            raise InputError(f'{place}: there is no column "{name}"; name the columns {example}')
    for name in example.split(","):
        if header.names.count(name) > 1:
            raise InputError(f'{place}: two columns are named "{name}"; remove or rename one')
    return header
