"""From the cells of a table to measurements, with a reason for each row that is unreadable."""

import datetime as dt
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....models.arrays import Ints
from ....models.measures import PLAN, Measure
from ...binning.measurements import Measurements, run_bounds
from ...limits import MAX_ID_CHARS, MAX_REJECTIONS, QUOTED_CHARS, Rejection, highest_plausible
from ...network import Network
from ...site import MIN_TICK_S, Site
from ...ticks import Approach
from ..files import MISSING_WORDS, decimal_mark, plain_numeral
from ..mapping import UNITS, FeedMapping
from ..tables import Chunk, Table
from ..tables.table import Lines, take_lines
from .cells import PART, Coded, DetectorNames, TableCells, cell_values
from .header import Columns
from .times import SKIPPED, Clock, in_second_pass

T = TypeVar("T")


@dataclass(frozen=True)
class Parsed:
    """A bounded piece of a table, in any order. Values are in the measure's own unit."""

    rows: Measurements
    lines: Lines
    unreadable_ms: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """For each row that could not be read, the time of one beside it."""
    rejections: tuple[Rejection, ...] = ()
    """The first unreadable rows."""
    failed_parts: int = 0
    """Unreadable rows that are among `rows` too, as negative, so that their sums are not taken."""


@dataclass(frozen=True, kw_only=True)
class Context:
    """What all tables of a feed share."""

    site: Site
    measure: Measure | None
    """The one that was given or is remembered."""
    mapping: FeedMapping
    network: Network | None
    date: dt.date | None
    clock: Clock
    names: DetectorNames
    first_hours: list[int | None] = field(default_factory=list)
    """The latest number seen for a day's first hour: 0, 1, or None if the rows did not show it."""
    _latest: dict[str, tuple[object, Any]] = field(default_factory=dict)

    def once(self, name: str, column: object, work: Callable[[], T]) -> T:
        """The measures of a chunk share its times and ids, so only the first works them out."""
        if name not in self._latest or self._latest[name][0] is not column:
            self._latest[name] = column, work()
        return cast(T, self._latest[name][1])


LOOKUP_PAIRS = 1 << 20  # of intersection and approach names: up to here a table beats hashing

Fault = tuple[NDArray[np.bool_], Callable[[int], str]]  # the rows that have it, and its wording


class Parser:
    """Call `read` with each chunk of one table in turn, and then `finish`."""

    def __init__(self, table: Table, columns: Columns, context: Context, *, sparse: bool) -> None:
        """In a `sparse` table, an empty cell is no reading."""
        self.measure: str = columns.measure
        self._table, self._measure, self._context = table, columns.measure, context
        self._factor = UNITS[columns.unit][1] if columns.unit else 1
        self._drops_empty = sparse
        self._only_filled = sparse and columns.layout == "long"  # others have another measure
        self._decimal: str | None = None  # a number that has shown the table's decimal mark
        # The rows of a repeated local hour wait for the table's end: rows, lines, later times.
        self._repeated: list[tuple[Measurements, Ints, Ints]] = []
        self._newest_first = False

    def cells(
        self, time: Coded, ids: tuple[Coded, ...], column: pl.Series, chunk: Chunk
    ) -> TableCells:
        """Of a long table, whose `column` is ours."""
        return TableCells(time, ids, cell_values([column]), chunk.lines, chunk.broken)

    def read(self, cells: TableCells) -> Parsed:
        def place(row: int) -> str:
            return self._table.place(cells.lines[row])

        context, time, ids = self._context, cells.time, cells.ids
        parse = partial(context.clock.parse, time.texts, lambda code: place(time.first_row(code)))
        earlier_ms, later_ms = context.once("times", time, parse)
        values, value_faults = self._values(cells.value, place)
        if cells.unmeasured is not None:
            values = np.where(cells.unmeasured, np.float32("nan"), values)
        columns, approaches, id_faults = context.once("ids", ids, partial(self._columns, ids))
        wholes = columns
        if cells.part is not None:
            columns, approaches = _in_parts(columns, approaches, cells.part)
        key_faults = [*self._time_faults(cells.time, earlier_ms), *id_faults]
        if cells.broken is not None:
            key_faults.insert(0, (cells.broken, lambda _: self._table.breakage))
        faults = key_faults + value_faults
        twice = earlier_ms != later_ms
        drops = self._drops_empty and (np.isnan(values).any() or not len(values))
        if not (faults or drops or twice.any() or columns.min() < 0):
            bounds = run_bounds(cells.time.codes)
            times_ms = earlier_ms[cells.time.codes[bounds[:-1]]]
            return Parsed(Measurements(times_ms, bounds, columns, values, approaches), cells.lines)

        faulty, unplaced = _any(faults, len(values)), _any(key_faults, len(values))
        failed = faulty & ~unplaced & (columns >= 0) & (cells.part is not None)
        values = np.where(failed, np.float32(-1), values)
        sound = ~faulty & (columns >= 0) | failed
        columns, approaches = _used(columns, approaches, sound)
        if self._drops_empty:
            filled = ~np.isnan(values)
            faulty &= filled | _any(value_faults, len(values))
            if cells.part is not None:  # an empty part is missed where the others have values
                readings = cells.time.codes.astype(np.int64) << 32 | wholes
                filled = np.isin(readings, readings[filled])
            sound &= filled
        if self._only_filled:
            columns, approaches = _used(columns, approaches, sound)
        unreadable = np.flatnonzero(faulty)
        rejections = tuple(
            Rejection(
                place(row), next(why(row) for has, why in faults if has[row]), _text(cells, row)
            )
            for row in unreadable[:MAX_REJECTIONS].tolist()
        )
        times_ms, repeated = earlier_ms[cells.time.codes], twice[cells.time.codes]

        def rows_at(rows: Ints) -> tuple[Measurements, Ints]:
            part = Measurements.of(times_ms[rows], columns[rows], values[rows], approaches)
            return part, take_lines(cells.lines, rows)

        if len(held := np.flatnonzero(sound & repeated)):
            self._repeated.append((*rows_at(held), later_ms[cells.time.codes[held]]))
            steps = np.diff(times_ms[sound & (columns == columns[held[0]])])
            self._newest_first |= bool((steps < 0).sum() > (steps > 0).sum() + 1)
        kept = np.flatnonzero(sound & ~repeated)
        beside_ms = np.zeros(len(unreadable), np.int64)
        if len(kept):
            beside_ms = times_ms[kept[np.maximum(np.searchsorted(kept, unreadable) - 1, 0)]]
        return Parsed(*rows_at(kept), beside_ms, rejections, int(failed.sum()))

    def finish(self) -> Iterator[Parsed]:
        if self._repeated:
            parts, lines, later_ms = zip(*self._repeated, strict=True)
            rows = Measurements.join(parts)
            times_ms = rows.row_times_ms
            second = in_second_pass(times_ms, rows.columns, newest_first=self._newest_first)
            times_ms = np.where(second, np.concatenate(later_ms), times_ms)
            rows = Measurements.of(times_ms, rows.columns, rows.values, rows.approaches)
            yield Parsed(rows, np.concatenate(lines))

    def _values(
        self, column: Coded | NDArray[np.float32], place: Callable[[int], str]
    ) -> tuple[NDArray[np.float32], list[Fault]]:
        measure = self._measure
        if not isinstance(column, Coded):
            return (column if self._factor == 1 else _scaled(column, self._factor)), []
        texts: list[str] = column.texts.to_list()
        factors = np.full(len(texts), self._factor, np.float64)
        if measure is Measure.OCCUPANCY:
            factors[[text.endswith("%") for text in texts]] = 1
            texts = [text.removesuffix("%").rstrip() for text in texts]
        mark = decimal_mark(
            [*texts, self._decimal or ""],
            separator=self._table.separator,
            highest=highest_plausible(measure, MIN_TICK_S) / self._factor,
            whole=measure is Measure.COUNT,
            place=lambda code: place(column.first_row(code)),
        )
        numerals = ["nan" if t.lower() in MISSING_WORDS else plain_numeral(t, mark) for t in texts]
        if any(numeral and "." in numeral for numeral in numerals):
            self._decimal = f"0{mark}5"
        numbers = pl.Series(numerals, dtype=pl.String).cast(pl.Float32)
        faults = _fault(
            column,
            numbers.is_null().to_numpy(),
            lambda text: (
                f'{measure} "{text}" is not a number; write it like 42{mark}5, with no unit'
            ),
        )
        return _scaled(numbers.fill_null(math.nan).to_numpy(), factors)[column.codes], faults

    def _time_faults(self, time: Coded, times_ms: Ints) -> list[Fault]:
        clock = self._context.clock
        zone, option = (
            clock.written_in or clock.timezone,
            "times-in" if clock.written_in else "timezone",
        )
        example = "2026-03-02T07:00:10Z"
        return _fault(
            time,
            times_ms < SKIPPED,
            lambda text: (
                f'"{text}" is not a date and time; write it like {example}'
                + ", or add --date if it counts seconds from a midnight"
                * text.replace(".", "").isdigit()
            ),
        ) + _fault(
            time,
            times_ms == SKIPPED,
            lambda text: f'the clocks skip "{text[:19]}" in {zone}; check --{option}',
        )

    def _columns(
        self, ids: tuple[Coded, ...]
    ) -> tuple[NDArray[np.int32], tuple[Approach, ...], list[Fault]]:
        """Each row's index into the sorted approaches, or -1 if its detector is left out."""
        faults = []
        for column in ids:
            faults += _fault(
                column,
                ~column.texts.str.len_chars().is_between(1, MAX_ID_CHARS).to_numpy(),
                lambda _: f"an id is empty or too long; give each 1 to {MAX_ID_CHARS} characters",
            )
        if len(ids) == 1:
            numbers, approaches = _numbered(self._context.names.split(ids[0].texts.to_list()))
            return numbers[ids[0].codes], approaches, faults
        intersections, names = (column.texts.to_list() for column in ids)
        pairs = ids[0].codes.astype(np.int64)
        pairs *= len(names)
        pairs += ids[1].codes
        table = None
        if len(intersections) * len(names) <= LOOKUP_PAIRS:
            table = np.zeros(len(intersections) * len(names), np.int32)
            table[pairs] = 1
            used = np.flatnonzero(table)
        else:
            used, pairs = np.unique(pairs, return_inverse=True)
        numbers, approaches = _numbered(
            [Approach(intersections[p // len(names)], names[p % len(names)]) for p in used.tolist()]
        )
        if table is None:
            return numbers.take(pairs), approaches, faults
        table[used] = numbers
        return table.take(pairs), approaches, faults


class PlanParser(Parser):
    """Reads the plan that each row names, as a column of the row's intersection."""

    def __init__(self, table: Table, columns: Columns, context: Context, *, sparse: bool) -> None:
        super().__init__(table, replace(columns, unit=None), context, sparse=sparse)
        self.measure = PLAN

    def cells(
        self, time: Coded, ids: tuple[Coded, ...], column: pl.Series, chunk: Chunk
    ) -> TableCells:
        plans, place = Coded.of(column).as_ids(), ids[0]
        named = (plans.texts != "").to_numpy()[plans.codes]
        if len(ids) == 1:
            found = self._context.names.split(place.texts.to_list())
            place = Coded(pl.Series([a.intersection if a else "" for a in found]), place.codes)
            named &= (place.texts != "").to_numpy()[place.codes]
        # The rows of an intersection's approaches all say the same, so the first of them will do.
        keys = time.codes, place.codes, plans.codes, chunk.broken
        moved = np.logical_or.reduce([key[1:] != key[:-1] for key in keys if key is not None])
        rows = np.flatnonzero(np.r_[True, moved])
        time, place, plans = (Coded(c.texts, c.codes[rows]) for c in (time, place, plans))
        mentions = np.where(named[rows], np.float32(1), np.float32("nan"))
        broken = None if chunk.broken is None else chunk.broken[rows]
        return TableCells(time, (place, plans), mentions, take_lines(chunk.lines, rows), broken)


def _numbered(found: list[Approach | None]) -> tuple[NDArray[np.int32], tuple[Approach, ...]]:
    approaches = tuple(sorted(dict.fromkeys(filter(None, found))))
    index: dict[Approach | None, int] = {approach: n for n, approach in enumerate(approaches)}
    return np.array([index.get(approach, -1) for approach in found], np.int32), approaches


def _in_parts(
    columns: NDArray[np.int32], approaches: tuple[Approach, ...], part: Coded
) -> tuple[NDArray[np.int32], tuple[Approach, ...]]:
    parts = part.texts.to_list()
    used, pairs = np.unique(columns.astype(np.int64) * len(parts) + part.codes, return_inverse=True)
    whole = (None if n < 0 else approaches[n // len(parts)] for n in used.tolist())
    numbers, named = _numbered(
        [
            a and a._replace(name=f"{a.name}{PART}{parts[n % len(parts)]}")
            for a, n in zip(whole, used.tolist(), strict=True)
        ]
    )
    return numbers[pairs], named


def _used(
    columns: NDArray[np.int32], approaches: tuple[Approach, ...], rows: NDArray[np.bool_]
) -> tuple[NDArray[np.int32], tuple[Approach, ...]]:
    """Without the approaches that only unreadable rows name."""
    used = np.zeros(len(approaches) + 1, np.bool_)
    used[columns[rows]] = True
    numbers = np.cumsum(used, dtype=np.int32) - 1
    return numbers[columns], tuple(approaches[n] for n in np.flatnonzero(used).tolist())


def _scaled(
    values: NDArray[np.float32], factors: float | NDArray[np.float64]
) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return (values.astype(np.float64) * factors).astype(np.float32)


def _fault(column: Coded, bad_texts: NDArray[np.bool_], why: Callable[[str], str]) -> list[Fault]:
    if not bad_texts.any():
        return []
    return [(bad_texts[column.codes], lambda row: why(column[row][:QUOTED_CHARS]))]


def _any(faults: list[Fault], rows: int) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = np.any([np.zeros(rows, bool), *(has for has, _ in faults)], 0)
    return found


def _text(cells: TableCells, row: int) -> str:
    keys = (column[row] for column in (cells.time, *cells.ids))
    return ",".join((*keys, str(cells.value[row])))[:QUOTED_CHARS]
