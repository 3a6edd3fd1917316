"""Long, wide and daily tables, and event logs, each laid out as a row for every reading."""

import datetime as dt
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...errors import InputError
from ..files import column_name
from ..tables import Chunk, Table
from ..tables.table import take_lines
from .cells import Cells, Coded, as_text, cell_values
from .controller_log import event_cells
from .header import Columns
from .parse import Context, Parsed, Parser, PlanParser
from .times import SKIPPED

DAY_MS = 86_400_000
TOTALS = ("total", "sum")  # a wide table's column that is no detector
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?(\d\d)[-_.]?(\d\d)(?!\d)")
_TIME_OF_DAY = r"(?i)^\s*\d{1,2}[:.]\d\d([:.]\d\d([.,]\d+)?)?\s*([ap]\.?m\.?)?\s*$"
_MIDNIGHT = r"[T ]0?0:00(:00(\.0+)?)?$"


def read_grid(table: Table, columns: Columns, context: Context) -> Iterator[tuple[str, Parsed]]:
    """Each batch with its measure."""
    sparse = columns.layout in ("wide", "daily") or bool(columns.others)
    parsers = [Parser(table, c, context, sparse=sparse) for c in (columns, *columns.others)]
    parsers += [PlanParser(table, columns, context, sparse=True) for _ in columns.plan]
    times, ids, done = len(columns.time), len(columns.ids), 0
    for chunk, first in _data(table, columns):
        period = first.second_run()
        names = tuple(Coded.of(c, period).as_ids() for c in chunk.columns[times : times + ids])
        if not names and columns.layout != "wide":
            names = (_constant(_stem(table.path), len(chunk.lines)),)
        values = chunk.columns[times + ids :]
        if columns.layout == "daily":
            cells = _daily(table, columns, context, chunk, first, names)
        elif columns.layout == "wide":
            time = (
                _time(table, chunk, first, times) if times else _steps(table, context, chunk, done)
            )
            cells = _wide(table, columns, context, chunk, time)
        elif columns.layout == "events":
            cells = event_cells(_time(table, chunk, first, times), names, chunk)
        else:
            time = _time(table, chunk, first, times)
            for further, column in zip(parsers[1:], values[1:], strict=True):
                yield further.measure, further.read(further.cells(time, names, column, chunk))
            cells = parsers[0].cells(time, names, values[0], chunk)
        done += len(chunk.lines)
        yield columns.measure, parsers[0].read(cells)
    for parser in parsers:
        yield from ((parser.measure, batch) for batch in parser.finish())


def _data(table: Table, columns: Columns) -> Iterator[tuple[Chunk, Coded]]:
    """Chunks without blank rows, comments and repeated headers, each with its first column."""
    wanted = columns.wanted
    numeric = [n for part in (columns, *columns.others) for n in part.values]
    title = table.header[wanted[0]].lower()
    for chunk in table.chunks(wanted, numeric):
        if all(column.null_count() == len(column) for column in chunk.columns):
            continue
        first = Coded.of(chunk.columns[0])
        texts = first.texts.str.to_lowercase()
        odd = ((texts == "") | texts.str.starts_with("#") | (texts == title)).to_numpy()
        if not columns.time and columns.layout == "daily":  # its header changes with the day
            odd = odd | texts.str.contains(r"\d{4}[-_.]?\d\d[-_.]?\d\d").to_numpy()
        if odd.any():
            rows = np.flatnonzero(odd[first.codes])
            keep = np.ones(len(chunk.lines), np.bool_)
            keep[rows] = ~_are_notes(table, wanted, chunk.take(rows))
            chunk = chunk.take(np.flatnonzero(keep))
            first = Coded.of(chunk.columns[0])
        if len(chunk.lines):
            yield chunk, first


def _are_notes(table: Table, wanted: list[int], chunk: Chunk) -> NDArray[np.bool_]:
    cells = [
        as_text(column).fill_null("").str.strip_chars(' \t\ufeff"') for column in chunk.columns
    ]
    titled = np.array(
        [
            c.str.to_lowercase() == table.header[n].lower()
            for c, n in zip(cells, wanted, strict=True)
        ]
    )
    header = titled.all(axis=0)
    named = titled[0] & (not column_name(table.header[wanted[0]]).isdigit())
    if (changed := (named | (titled[1:].all(axis=0) & (len(wanted) > 1))) & ~header).any():
        raise InputError(
            f"{table.place(chunk.lines[int(changed.argmax())])}: a different header starts here; "
            "give each export as a file of its own"
        )
    blank = np.all([column == "" for column in cells], axis=0)
    # "#" may also start an id, or fill a cell that was too narrow in a spreadsheet.
    valued = np.any([cell.str.contains(r"^[\d.,]+$") for cell in cells[1:]], axis=0)
    comment = cells[0].str.contains("^#($|[^#])").to_numpy() & ~valued
    notes: NDArray[np.bool_] = header | blank | comment
    return notes


def _time(table: Table, chunk: Chunk, first: Coded, count: int) -> Coded:
    """A time of day gets its date from the column before it, or from the file's name."""
    if count == 2:
        date, time = (as_text(column).str.strip_chars() for column in chunk.columns[:2])
        joined = date.str.replace(_MIDNIGHT, "") + " " + time
        return Coded.of(joined.zip_with(time.str.contains(_TIME_OF_DAY).fill_null(False), time))
    if (day := _named_date(table)) and (bare := first.texts.str.contains(_TIME_OF_DAY)).any():
        return Coded((f"{day} " + first.texts).zip_with(bare, first.texts), first.codes)
    return first


def _steps(table: Table, context: Context, chunk: Chunk, done: int) -> Coded:
    """The times of a wide table that has none."""
    if not context.date or not context.site.tick_s:
        raise table.error(
            "no column holds the time; add --time-column NAME, or, if the rows follow each other "
            "from a midnight, --date YYYY-MM-DD and --tick SECONDS"
        )
    midnight = context.clock.midnight_ms(context.date)
    steps = np.arange(len(chunk.lines), dtype=np.uint32)
    times_ms = midnight + 1000 * context.site.tick_s * (done + steps.astype(np.int64))
    return Coded(pl.Series(np.datetime_as_string(times_ms.astype("M8[ms]"), timezone="UTC")), steps)


def _wide(table: Table, columns: Columns, context: Context, chunk: Chunk, time: Coded) -> Cells:
    names, values = [], []
    for position, column in zip(columns.values, chunk.columns[len(columns.time) :], strict=True):
        if table.names[position] in TOTALS:
            context.names.leave_out(table.header[position])
        else:
            names.append(table.header[position])
            values.append(column)
    if not names:
        raise table.error("no column holds a detector; check --layout")
    codes = np.tile(np.arange(len(names), dtype=np.uint32), len(chunk.lines))
    return _spread(chunk, time.repeat(len(names)), (Coded(pl.Series(names), codes),), values)


def _daily(
    table: Table,
    columns: Columns,
    context: Context,
    chunk: Chunk,
    first: Coded,
    names: tuple[Coded, ...],
) -> Cells:
    width, values = len(columns.values), chunk.columns[-len(columns.values) :]
    if not columns.time:
        if not (day := _named_date(table)):
            raise table.error(
                "no column holds the date, and the file's name has none like 2026-03-02; "
                "add --time-column NAME"
            )
        first = _constant(f"{day}T00:00", len(chunk.lines))

    def place(code: int) -> str:
        return table.place(chunk.lines[first.first_row(code)])

    days = context.clock.wall_times(first.texts, place)["wall"]
    if (timed := (days % DAY_MS != 0).fill_null(False)).any():
        code = timed.arg_true()[0]
        raise InputError(
            f'{place(code)}: "{first.texts[code]}" is not just a date, though the columns seem to '
            "divide the day; if each of them is a detector, add --layout wide"
        )
    of_day = np.repeat(np.arange(len(days)), width)
    starts = days.gather(of_day) + pl.Series(np.tile(1000 * np.array(columns.starts_s), len(days)))
    texts = as_text(starts.cast(pl.Datetime("ms"))).fill_null(first.texts.gather(of_day))
    slots = np.arange(len(texts), dtype=np.uint32).reshape(-1, width)
    skipped = (context.clock.parse(texts, place)[0] == SKIPPED).reshape(-1, width)
    for code in np.flatnonzero(skipped.any(axis=1)):
        # On the day that the clocks go forward, some systems close the gap and end the row early.
        rows, short = np.flatnonzero(first.codes == code), int(skipped[code].sum())
        if all(_is_empty(column.gather(rows)) for column in values[-short:]):
            slots[code] = slots[code][np.argsort(skipped[code], kind="stable")]
    time = Coded(texts, slots[first.codes].reshape(-1))
    return _spread(chunk, time, tuple(name.repeat(width) for name in names), values)


def _spread(chunk: Chunk, time: Coded, ids: tuple[Coded, ...], values: list[pl.Series]) -> Cells:
    lines = take_lines(chunk.lines, np.repeat(np.arange(len(chunk.lines)), len(values)))
    broken = None if chunk.broken is None else np.repeat(chunk.broken, len(values))
    return Cells(time, ids, cell_values(values), lines, broken)


def _is_empty(column: pl.Series) -> bool:
    return (as_text(column).fill_null("").str.strip_chars() == "").all()


def _constant(text: str, rows: int) -> Coded:
    return Coded(pl.Series([text]), np.zeros(rows, np.uint32))


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def _named_date(table: Table) -> dt.date | None:
    for text in (*table.header[:1], table.sheet, table.path.name):
        if match := _DATE.search(text):
            with suppress(ValueError):
                return dt.date(*map(int, match.groups()))
    return None
