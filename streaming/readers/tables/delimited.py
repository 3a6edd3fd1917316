"""CSV, TSV and their kin."""

import io
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import polars as pl

from ...background import one_ahead
from ...errors import InputError
from ...limits import MAX_LINE_BYTES
from ..files import Header, HeaderScore, find_header, line_too_long, not_text, open_bytes, open_text
from .table import CHUNK_CELLS, Chunk, Table

BLOCK_BYTES = 8_000_000  # parsed at once: large enough for all cores, small enough to be reused
_LINE_BYTES = MAX_LINE_BYTES + 1


def delimited_table(path: Path, score: HeaderScore, encoding: str | None) -> Table:
    header = find_header(path, score, encoding)
    separator = header.separator
    return Table(
        path=path,
        format={",": "CSV", "\t": "TSV"}.get(separator, f'CSV separated by "{separator}"'),
        header=header.cells,
        chunks=_Body(path, header, encoding).chunks,
        header_line=header.line,
        separator=separator,
        breakage="the row has more cells than the header; quote a cell that holds the separator",
    )


def _count(block: bytes, character: str) -> int:
    """Several times as fast as `bytes.count`, in pieces that stay in the processor's cache."""
    codes, size = np.frombuffer(block, np.uint8), 1 << 17
    pieces = (codes[start : start + size] for start in range(0, len(codes), size))
    return sum(int(np.count_nonzero(piece == ord(character))) for piece in pieces)


class _Body:
    def __init__(self, path: Path, header: Header, encoding: str | None) -> None:
        self._path, self._header, self._encoding = path, header, encoding
        self._width = len(header.cells)
        # Starts each block, with a spare column that catches a row with too many cells.
        self._top = header.separator.join(map(str, range(self._width + 1))).encode() + b"\n"

    def chunks(self, wanted: Sequence[int], numeric: Collection[int]) -> Iterator[Chunk]:
        return one_ahead(self._chunks(wanted, numeric))

    def _chunks(self, wanted: Sequence[int], numeric: Collection[int]) -> Iterator[Chunk]:
        line = self._header.line + 1
        pieces = (piece for block in self._blocks() for piece in self._pieces(block, len(wanted)))
        for piece in one_ahead(pieces):
            self._check_lines(piece, line - 1)
            chunk = self._parse(piece, line, wanted, numeric)
            spilt = _count(piece, "\n") - 1 - len(chunk.lines) if b'"' in piece else 0
            texts = (column for column in chunk.columns if column.dtype == pl.String)
            if spilt > 0 and any(text.str.contains("\n").any() for text in texts):
                raise self._explain(piece, line, "a cell holds a line break")
            line += len(chunk.lines) + max(0, spilt)
            yield chunk

    @contextmanager
    def _opened(self) -> Iterator[tuple[Callable[[], bytes | memoryview], Callable[[], bytes]]]:
        """Readers of a block and of a line, in the encoding and line ends that Polars knows."""
        if self._encoding or self._header.line_end == "\r":
            with open_text(self._path, self._encoding) as text:
                text.reconfigure(newline=None)
                yield (
                    lambda: text.read(BLOCK_BYTES).encode(),
                    lambda: text.readline(_LINE_BYTES).encode(),
                )
        else:
            buffer = np.empty(BLOCK_BYTES, np.uint8).data  # fresh memory costs more than reading
            with open_bytes(self._path) as file:
                yield lambda: buffer[: file.readinto(buffer)], lambda: file.readline(_LINE_BYTES)

    def _blocks(self) -> Iterator[bytes]:
        """Whole rows."""
        with self._opened() as (read, readline):
            for _ in range(self._header.line):
                readline()
            while start := read():
                block, rest = b"".join((self._top, start, readline())), b""
                quotes = _count(block, '"') if b'"' in block else 0
                while quotes % 2 and len(rest) < _LINE_BYTES and (more := readline()):
                    rest, quotes = rest + more, quotes + more.count(b'"')
                yield block + rest

    def _check_lines(self, block: bytes, line: int) -> None:
        start = 0
        while start + MAX_LINE_BYTES < len(block):
            end = block.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
            if end < 0:
                raise line_too_long(self._path, line + block.count(b"\n", 0, start))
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
                str(n): pl.Float32 if n in numbers else pl.String for n in range(self._width + 1)
            }
            return pl.read_csv(
                block,
                schema=types,
                separator=self._header.separator,
                columns=sorted({*wanted, self._width}),
                truncate_ragged_lines=True,
            )

        frame = None
        if self._header.separator == "," and numeric:  # under any other, 1.234 may be over 1,000
            with suppress(pl.exceptions.PolarsError):  # as text, each fault is put down to its row
                frame = read(set(numeric))
        try:
            frame = read(set()) if frame is None else frame
        except pl.exceptions.PolarsError as error:
            raise self._explain(block, line, str(error).partition("\n")[0][:200]) from error
        spare, broken = frame[str(self._width)], None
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
            return not_text(self._path, None)
        for number, text in enumerate(io.BytesIO(block), start=line - 1):
            if text.count(b'"') % 2:
                return InputError(
                    f"{self._path}, line {number}: a quote is not closed; mend the row"
                )
        return InputError(f"{self._path}: the table is unreadable ({cause}); save it again as CSV")
