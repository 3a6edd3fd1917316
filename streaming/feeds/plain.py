"""The plain feed file: `time,intersection,approach` and one measure."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ...models.measures import Measure
from ..errors import InputError
from ..files import Header, find_header
from ..limits import MAX_ID_CHARS, MAX_REJECTIONS, QUOTED_CHARS, highest_plausible
from ..numerals import MISSING_WORDS, decimal_mark, plain_numeral
from ..outcomes import Rejection
from ..rows import CHUNK_ROWS, Integers, Rows, run_bounds
from ..site import MIN_TICK_S
from ..ticks import Approach
from .cells import Cells, Coded, read_cells
from .part import Part
from .times import SKIPPED, DateOrder, in_second_pass, parse_times

KEY_COLUMNS = ("time", "intersection", "approach")
LOOKUP_PAIRS = 1 << 24  # of intersection and approach names: up to here a table beats hashing

Fault = tuple[NDArray[np.bool_], Callable[[int], str]]  # the rows that have it, and its wording


def read_plain(
    path: Path, *, measure: Measure | None, timezone: str, date_order: DateOrder | None
) -> Part:
    header = find_header(path, KEY_COLUMNS, example="time,intersection,approach,queue_m")
    measure = _measure(path, header, measure)
    cells = read_cells(path, header, measure)

    def place(row: int) -> str:
        return f"{path}, line {header.line + 1 + row}"

    earlier_ms, later_ms = parse_times(
        cells.time.texts,
        timezone=timezone,
        date_order=date_order,
        place=lambda code: place(cells.time.first_row(code)),
    )
    values, value_faults = _values(cells.value, measure, header.separator, place)
    faults = [*_key_faults(cells, earlier_ms, timezone), *value_faults]

    kept: Integers | slice = slice(None)
    unreadable = np.zeros(0, np.int64)
    if faults:
        faulty = np.logical_or.reduce([rows for rows, _ in faults])
        kept = np.flatnonzero(~faulty)
        unreadable = np.flatnonzero(faulty & ~_holds_no_reading(cells))
    rejections = tuple(
        Rejection(place(row), next(why(row) for has, why in faults if has[row]), _text(cells, row))
        for row in unreadable[:MAX_REJECTIONS].tolist()
    )
    columns, approaches = _columns(cells, kept)
    times_ms, bounds = _runs(cells.time.codes[kept], earlier_ms, later_ms, columns)
    rows = Rows(times_ms, bounds, columns, values[kept], approaches)
    if isinstance(kept, slice):
        return Part(path, measure, rows, lambda row: header.line + 1 + row)
    lines = header.line + 1 + kept
    before = np.searchsorted(kept, unreadable)
    return Part(path, measure, rows, lambda row: int(lines[row]), before, rejections)


def _measure(path: Path, header: Header, fixed: Measure | None) -> Measure:
    found = [Measure(name) for name in header.names if name in set(Measure)]
    place = f"{path}, line {header.line}"
    if not found:
        raise InputError(f"{place}: no column holds a measure; name it one of {', '.join(Measure)}")
    if fixed is not None and found.count(fixed) == 1:
        return fixed
    if len(found) > 1:
        remedy = "choose one with --measure" if len(set(found)) == len(found) else "keep one"
        raise InputError(f"{place}: the columns {' and '.join(found)} are all measures; {remedy}")
    return found[0]


def _values(
    column: Coded | NDArray[np.float32],
    measure: Measure,
    separator: str,
    place: Callable[[int], str],
) -> tuple[NDArray[np.float32], list[Fault]]:
    if not isinstance(column, Coded):
        return column, []
    texts = column.texts.str.strip_chars().str.strip_chars('"').to_list()
    if measure is Measure.OCCUPANCY:
        texts = [text.removesuffix("%").rstrip() for text in texts]
    mark = decimal_mark(
        texts,
        separator=separator,
        highest=highest_plausible(measure, MIN_TICK_S),
        whole=measure is Measure.COUNT,
        place=lambda code: place(column.first_row(code)),
    )
    numerals = ["nan" if t.lower() in MISSING_WORDS else plain_numeral(t, mark) for t in texts]
    numbers = pl.Series(numerals, dtype=pl.String).cast(pl.Float32)
    faults = _fault(
        column,
        numbers.is_null().to_numpy(),
        lambda text: f'{measure} "{text}" is not a number; write it like 42{mark}5, with no unit',
    )
    return numbers.fill_null(math.nan).to_numpy()[column.codes], faults


def _key_faults(cells: Cells, times_ms: Integers, timezone: str) -> list[Fault]:
    faults = _fault(
        cells.time,
        times_ms < SKIPPED,
        lambda text: f'"{text}" is not a date and time; write it like 2026-03-02T07:00:10Z',
    )
    faults += _fault(
        cells.time,
        times_ms == SKIPPED,
        lambda text: f'the clocks skip "{text}" in {timezone}; check --timezone',
    )
    for ids in (cells.intersection, cells.approach):
        faults += _fault(
            ids,
            ~ids.texts.str.strip_chars().str.len_chars().is_between(1, MAX_ID_CHARS).to_numpy(),
            lambda _: f"an id is empty or too long; give each 1 to {MAX_ID_CHARS} characters",
        )
    if cells.overflow is not None and cells.overflow.any():
        reason = "the row has more cells than the header; quote a cell that holds the separator"
        faults.append((cells.overflow, lambda _: reason))
    return faults


def _fault(column: Coded, bad_texts: NDArray[np.bool_], why: Callable[[str], str]) -> list[Fault]:
    """The fault, if any row has one of the bad texts."""
    empty = len(bad_texts) - 1  # the only text that may be in no row
    if not bad_texts[:empty].any() and not (bad_texts[empty] and (column.codes == empty).any()):
        return []
    return [(bad_texts[column.codes], lambda row: why(column[row][:QUOTED_CHARS]))]


def _holds_no_reading(cells: Cells) -> NDArray[np.bool_]:
    """Blank rows, comments and repeated headers, which are not counted at all."""

    def rows(column: Coded, pattern: str) -> NDArray[np.bool_]:
        matches: NDArray[np.bool_] = column.texts.str.contains(pattern).to_numpy()
        return matches[column.codes]

    blank = rows(cells.time, r"^\s*(#[^#]|$)") & rows(cells.intersection, r"^\s*$")
    return blank & rows(cells.approach, r"^\s*$") | rows(cells.time, r"(?i)^\W*time\W*$")


def _text(cells: Cells, row: int) -> str:
    keys = (cells.time[row], cells.intersection[row], cells.approach[row])
    return ",".join((*keys, str(cells.value[row])))[:QUOTED_CHARS]


def _columns(
    cells: Cells, kept: Integers | slice
) -> tuple[NDArray[np.int32], tuple[Approach, ...]]:
    """Each row's index into the sorted approaches."""
    intersections, names = (
        ids.texts.str.strip_chars().str.strip_chars('"').to_list()
        for ids in (cells.intersection, cells.approach)
    )
    first, second = cells.intersection.codes[kept], cells.approach.codes[kept]
    chunks = [slice(start, start + CHUNK_ROWS) for start in range(0, len(first), CHUNK_ROWS)]

    def pairs(rows: slice) -> Integers:
        return first[rows].astype(np.int64) * len(names) + second[rows]

    def number(used: list[int]) -> tuple[list[int], tuple[Approach, ...]]:
        found = [Approach(intersections[p // len(names)], names[p % len(names)]) for p in used]
        index = {approach: column for column, approach in enumerate(sorted(set(found)))}
        return [index[approach] for approach in found], tuple(index)

    if len(intersections) * len(names) > LOOKUP_PAIRS:
        series = pl.Series(pairs(slice(None)))
        used = series.unique().to_list()
        numbers, approaches = number(used)
        return series.replace_strict(used, numbers, return_dtype=pl.Int32).to_numpy(), approaches
    table = np.zeros(len(intersections) * len(names), np.int32)
    for rows in chunks:
        table[pairs(rows)] = 1
    used = np.flatnonzero(table).tolist()
    table[used], approaches = number(used)
    columns = np.empty(len(first), np.int32)
    for rows in chunks:
        columns[rows] = table.take(pairs(rows))
    return columns, approaches


def _runs(
    codes: NDArray[np.uint32], earlier_ms: Integers, later_ms: Integers, columns: NDArray[np.int32]
) -> tuple[Integers, Integers]:
    """The times and bounds of the runs of rows that share a time."""
    repeated = earlier_ms != later_ms
    if not repeated.any() or not len(rows := np.flatnonzero(repeated[codes])):
        bounds = run_bounds(codes)
        return earlier_ms[codes[bounds[:-1]]], bounds
    times_ms = earlier_ms[codes]
    steps = np.diff(times_ms[columns == columns[rows[0]]])
    newest_first = bool((steps < 0).sum() > (steps > 0).sum())
    second = rows[in_second_pass(times_ms[rows], columns[rows], newest_first=newest_first)]
    times_ms[second] = later_ms[codes[second]]
    bounds = run_bounds(times_ms)
    return times_ms[bounds[:-1]], bounds
