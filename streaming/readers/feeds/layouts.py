"""Long, wide and daily tables, and event logs, each laid out as a row for every reading."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....models.measures import PLAN, Measure
from ...errors import InputError
from ..files import column_name, stem
from ..tables import Chunk, Table
from ..tables.table import take_lines
from .cells import Coded, TableCells, as_text, cell_values
from .controller_log import event_cells
from .day_clock import DayClock, named_date
from .header import TOTALS, Columns
from .parse import Context, Parsed, Parser, PlanParser
from .times import SKIPPED

DAY_MS = 86_400_000
VEHICLES = "vehicles"  # not a measure of the feed: they weigh the speeds of a reading's parts


def read_grid(table: Table, columns: Columns, context: Context) -> Iterator[tuple[str, Parsed]]:
    """Each batch with its measure."""
    sparse = columns.layout in ("wide", "daily") or bool(columns.others)
    parsers = [Parser(table, c, context, sparse=sparse) for c in (columns, *columns.others)]
    parsers += [PlanParser(table, columns, context, sparse=True) for _ in columns.plan]
    weigher = Parser(
        table, replace(columns, measure=Measure.COUNT, unit=None), context, sparse=True
    )
    times, ids, done = len(columns.time), len(columns.ids), 0
    clock = DayClock(table, columns, context)
    for chunk, first in _data(table, columns):
        period, of = first.second_run(), dict(zip(columns.wanted, chunk.columns, strict=True))
        names = tuple(Coded.of(c, period).as_ids() for c in chunk.columns[times : times + ids])
        if not names and columns.layout != "wide":
            names = (Coded.constant(stem(table.path), len(chunk.lines)),)
        own = [[of[n] for n in part.values] for part in (columns, *columns.others)]
        if columns.layout == "daily":
            found = [_daily(table, columns, context, chunk, first, names, own[0])]
        elif columns.layout == "events":
            found = [event_cells(clock.times(chunk, first, done), names[0], chunk)]
        elif columns.layout == "wide":
            time, each = clock.times(chunk, first, done), (columns, *columns.others)
            found = [
                _wide(table, c, context, chunk, time, names, v)
                for c, v in zip(each, own, strict=True)
            ]
        else:
            time, own = clock.times(chunk, first, done), [*own, *([of[n]] for n in columns.plan)]
            found = [p.cells(time, names, v[0], chunk) for p, v in zip(parsers, own, strict=True)]
        part = _part([of[n] for n in columns.parts]) if columns.parts else None
        for parser, cells in zip(parsers, found, strict=True):
            if part is not None and parser.measure != PLAN:
                cells = replace(cells, part=part.repeat(len(cells.lines) // len(chunk.lines)))
            if columns.vehicles and parser.measure == Measure.SPEED:  # of no vehicle, so a code
                vehicles = cell_values([of[n] for n in columns.vehicles])
                if columns.parts:
                    yield VEHICLES, weigher.read(replace(cells, value=vehicles))
                cells = replace(cells, unmeasured=_are_zero(vehicles))
            yield parser.measure, parser.read(cells)
        done += len(chunk.lines)
    for parser in parsers:
        yield from ((parser.measure, batch) for batch in parser.finish())
    yield from ((VEHICLES, batch) for batch in weigher.finish())


def _part(columns: list[pl.Series]) -> Coded:
    """Which part of its reading each row holds."""
    joined = pl.concat_str(map(as_text, columns), separator=" ", ignore_nulls=True)
    return Coded.of(pl.select(joined).to_series())


def _are_zero(values: Coded | NDArray[np.float32]) -> NDArray[np.bool_]:
    if isinstance(values, Coded):
        return values.texts.str.contains("^0([.,]0*)?$").to_numpy()[values.codes]
    return np.equal(values, 0)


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
    title = column_name(table.header[wanted[0]])
    named = titled[0] & bool(title and not title.isdigit())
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


def _wide(
    table: Table,
    columns: Columns,
    context: Context,
    chunk: Chunk,
    time: Coded,
    ids: tuple[Coded, ...],
    values: list[pl.Series],
) -> TableCells:
    kept = [n for n, name in enumerate(columns.names) if column_name(name) not in TOTALS]
    for n in {*range(len(values))}.difference(kept):
        context.names.leave_out(columns.names[n])
    if not kept:
        raise table.error("no column holds a detector; check --layout")
    codes = np.tile(np.arange(len(kept), dtype=np.uint32), len(chunk.lines))
    names = Coded(pl.Series([columns.names[n] for n in kept]), codes)
    ids = *(id_.repeat(len(kept)) for id_ in ids), names
    return _spread(chunk, time.repeat(len(kept)), ids, [values[n] for n in kept])


def _daily(
    table: Table,
    columns: Columns,
    context: Context,
    chunk: Chunk,
    first: Coded,
    names: tuple[Coded, ...],
    values: list[pl.Series],
) -> TableCells:
    width = len(values)
    if not columns.time:
        if not (day := named_date(table)):
            raise table.error(
                "no column holds the date, and the file's name has none like 2026-03-02; "
                "add --time-column NAME"
            )
        first = Coded.constant(f"{day}T00:00", len(chunk.lines))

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


def _spread(
    chunk: Chunk, time: Coded, ids: tuple[Coded, ...], values: list[pl.Series]
) -> TableCells:
    lines = take_lines(chunk.lines, np.repeat(np.arange(len(chunk.lines)), len(values)))
    broken = None if chunk.broken is None else np.repeat(chunk.broken, len(values))
    return TableCells(time, ids, cell_values(values), lines, broken)


def _is_empty(column: pl.Series) -> bool:
    return (as_text(column).fill_null("").str.strip_chars() == "").all()
