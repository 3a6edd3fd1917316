"""CSV, TSV and their kin."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from ...ahead import one_ahead
from ...errors import InputError
from ...files import SEPARATORS, open_bytes
from ...limits import MAX_LINE_BYTES
from .table import CHUNK_CELLS, HEAD_ROWS, Chunk, HeaderScore, Table, header_rank

BLOCK_BYTES = 16_000_000  # parsed at once: large enough for all cores, small enough to be reused
TITLE_ROWS = (
    20  # between a title that looks like a header, such as "Date,2 March", and the real one
)
_PLAIN_COLUMNS = 4


def delimited_table(path: Path, score: HeaderScore, encoding: str | None) -> Table:
    with open_bytes(path) as file:
        try:
            text = io.TextIOWrapper(file, encoding or "utf-8", errors="replace", newline="")
            head = text.read(2 * MAX_LINE_BYTES).lstrip("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise _not_text(path, encoding) from error
    if "\0" in head[:100]:
        raise _not_text(path, encoding)
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    best, found = (-1, 0), (1, ",", [""])
    for number, line in enumerate(lines, start=1):
        if len(line) > MAX_LINE_BYTES:
            raise line_too_long(path, number)
        if best[0] > 0 and number > found[0] + TITLE_ROWS:
            break
        for separator in (s for s in SEPARATORS if s == "," or s in line):
            cells = _cells(line, separator)
            # A title such as "Queues by time, intersection and approach" is no header.
            if separator == " " and (
                "," in line or not len(cells) == _PLAIN_COLUMNS == score(cells)
            ):
                continue
            if (rank := header_rank(cells, score)) > best:
                best, found = rank, (number, separator, cells)
    number, separator, cells = found
    if "\ufffd" in "".join(cells):
        raise _not_text(path, encoding)
    recode = encoding or ("utf-8" if lines and lines[number - 1].endswith("\r") else None)
    body = _Body(path, number, separator, len(cells), recode)
    return Table(
        path=path,
        format={",": "CSV", "\t": "TSV"}.get(separator, f'CSV separated by "{separator}"'),
        header=tuple(cells),
        chunks=body.chunks,
        header_line=number,
        separator=separator,
        breakage="the row has more cells than the header; quote a cell that holds the separator",
    )


def line_too_long(path: Path, line: int) -> InputError:
    return InputError(
        f"{path}, line {line}: a line may have {MAX_LINE_BYTES:,} bytes; "
        "check that this is a feed, with a line break after each row"
    )


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))
    except csv.Error:  # a cell of over 128 kB, so no header
        return []
    return [cell.strip() for cell in cells]


def _count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`, in pieces that stay in the processor's cache."""
    codes, size = np.frombuffer(block, np.uint8), 1 << 17
    pieces = (codes[start : start + size] for start in range(0, len(codes), size))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


def _not_text(path: Path, encoding: str | None) -> InputError:
    return InputError(
        f'{path}: this is not {encoding or "UTF-8"} text; save it as "CSV UTF-8", '
        "or name its encoding, such as --encoding cp1252 or utf-16"
    )


@dataclass(frozen=True)
class _Body:
    path: Path
    header_line: int
    separator: str
    width: int
    recode: str | None
    """The encoding, unless the bytes are UTF-8 with line ends that Polars knows."""

    @cached_property
    def _top(self) -> bytes:
        """Starts each block, with a spare column that catches a row with too many cells."""
        return self.separator.join(map(str, range(self.width + 1))).encode() + b"\n"

    def chunks(self, wanted: Sequence[int], numeric: Collection[int]) -> Iterator[Chunk]:
        return one_ahead(self._chunks(wanted, numeric))

    def _chunks(self, wanted: Sequence[int], numeric: Collection[int]) -> Iterator[Chunk]:
        line = self.header_line + 1
        for block in one_ahead(self._blocks()):
            self._check_lines(block, line - 1)
            for piece in self._pieces(block, len(wanted)):
                chunk = self._parse(piece, line, wanted, numeric)
                spilt = piece.count(b"\n") - 1 - len(chunk.lines) if b'"' in piece else 0
                texts = (column for column in chunk.columns if column.dtype == pl.String)
                if spilt > 0 and any(text.str.contains("\n").any() for text in texts):
                    raise self._explain(piece, line, "a cell holds a line break")
                line += len(chunk.lines) + max(0, spilt)
                yield chunk

    def _blocks(self) -> Iterator[bytes]:
        """Whole rows as UTF-8."""
        with open_bytes(self.path) as file:
            text = io.TextIOWrapper(file, self.recode or "latin-1")

            buffer = np.empty(BLOCK_BYTES, np.uint8).data  # fresh memory costs more than reading

            def read() -> bytes | memoryview:
                if self.recode:
                    return text.read(BLOCK_BYTES).encode()
                return buffer[: file.readinto(buffer)]

            def line() -> bytes:
                limit = MAX_LINE_BYTES + 1
                return text.readline(limit).encode() if self.recode else file.readline(limit)

            try:
                for _ in range(self.header_line):
                    line()
                while block := read():
                    whole, rest = b"".join((self._top, block, line())), b""
                    quotes = _count(whole, '"') if b'"' in whole else 0
                    while quotes % 2 and len(rest) < MAX_LINE_BYTES and (more := line()):
                        rest, quotes = rest + more, quotes + more.count(b'"')
                    yield whole + rest
            except UnicodeError as error:
                raise _not_text(self.path, self.recode) from error

    def _check_lines(self, block: bytes, line: int) -> None:
        start = 0
        while start + MAX_LINE_BYTES < len(block):
            end = block.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
            if end < 0:
                raise line_too_long(self.path, line + block.count(b"\n", 0, start))
            start = end + 1

    def _pieces(self, block: bytes, columns: int) -> Iterator[bytes]:
        """Short rows are filled up to the header's width, so a block may have to be split."""
        rows = _count(block, "\n")
        if rows > 2 and rows * columns > 2 * CHUNK_CELLS:
            middle = (len(self._top) + len(block)) // 2
            cut = block.find(b"\n", middle, -1) + 1 or block.rfind(b"\n", 0, -1) + 1
            yield from self._pieces(block[:cut], columns)
            yield from self._pieces(self._top + block[cut:], columns)
        else:
            yield block

    def _parse(
        self, block: bytes, line: int, wanted: Sequence[int], numeric: Collection[int]
    ) -> Chunk:
        def read(numbers: set[int]) -> pl.DataFrame:
            types = {
                str(n): pl.Float32 if n in numbers else pl.String for n in range(self.width + 1)
            }
            return pl.read_csv(
                block,
                schema=types,
                separator=self.separator,
                columns=sorted({*wanted, self.width}),
                truncate_ragged_lines=True,
            )

        frame = None
        if self.separator == "," and numeric:  # under any other, 1.234 may be a thousand and more
            with suppress(pl.exceptions.PolarsError):  # as text, each fault is put down to its row
                frame = read(set(numeric))
        try:
            frame = read(set()) if frame is None else frame
        except pl.exceptions.PolarsError as error:
            raise self._explain(block, line, str(error).partition("\n")[0][:200]) from error
        spare, broken = frame[str(self.width)], None
        if spare.null_count() < len(spare):
            broken = (spare.str.strip_chars() != "").fill_null(False).to_numpy()
        columns = [frame[str(n)] for n in wanted]
        lines = range(line, line + len(frame))
        return Chunk(columns, lines, broken if broken is not None and broken.any() else None)

    def _explain(self, block: bytes, line: int, cause: str) -> InputError:
        """Polars names no line, so look for it."""
        try:
            block.decode()
        except UnicodeDecodeError:
            return _not_text(self.path, self.recode)
        for number, text in enumerate(io.BytesIO(block), start=line - 1):
            if text.count(b'"') % 2:
                return InputError(
                    f"{self.path}, line {number}: a quote is not closed; mend the row"
                )
        return InputError(f"{self.path}: the table is unreadable ({cause}); save it again as CSV")
