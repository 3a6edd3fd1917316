"""Stored history, or a feed as it was read, as a plain feed."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, BinaryIO

import numpy as np
import polars as pl

from ...models.arrays import Floats, Ints
from ...models.measures import PLAN, RULES
from ...models.time_zones import time_zone
from ...streaming.site import DAY_S
from ...streaming.store import Store
from ...streaming.store.history import History
from ...streaming.store.measured import MeasuredHistory, departed
from ...streaming.ticks import Approach

if TYPE_CHECKING:
    from ...streaming.readers.feeds import Feed

BLOCK_CELLS = 1_000_000
# What a spreadsheet could run. An id such as SUMO's `-2463#1` can call nothing, and stays as it is.
_FORMULA = r"^('+[-+=@]|[=@]|[+-].*[^\w#.:-])"
_KEYS = ["time", "intersection", "approach"]


def write_history(store: Store, file: BinaryIO, *, start: int, end: int) -> None:
    """The rows that start in a period. A count is its row's sum, and any other value the mean."""
    site, stored = store.site(), store.measures()
    measures = [str(measure) for measure in RULES if measure in stored or measure == site.measure]
    file.write(",".join([*_KEYS, *measures]).encode() + b"\n")
    if not site.tick_s:
        return
    histories = {m: MeasuredHistory(store, m, site.tick_s) for m in measures}
    places = {measure: _places(store.approaches(measure)) for measure in measures}
    days = sorted({day for history in histories.values() for day in history.days()})
    coarse_s, width = History(store, site.tick_s).coarse_s, sum(map(len, places.values()))
    step_s = coarse_s * max(1, BLOCK_CELLS * 60 // coarse_s // max(width, 1))
    for period in _periods(days, start, end, step_s):
        tables = {
            measure: _table(measure, rows.start, rows.cells["value"], places[measure])
            for measure, history in histories.items()
            for rows in [history.between(*period, len(places[measure]))]
        }
        for measure, rows in groupby(departed(store, *period), itemgetter(0)):
            _, times, *names, values = zip(*rows, strict=True)
            own = _places([*map(Approach, *names)]).with_columns(
                _rounded(measure, np.array(values)), time=pl.Series(times, dtype=pl.Int64)
            )
            tables |= {measure: pl.concat([tables[measure], own])} if measure in tables else {}
        _write(_joined(tables), file, site.timezone)


def write_feed(feed: "Feed", file: BinaryIO) -> int:
    """A row for each approach and tick that has a value, in UTC. Returns their number."""
    tick_s, count = feed.site.tick_s or 0, 0
    parts = {m: part for m in map(str, RULES) for part in feed.parts if part.measure == m}
    file.write(",".join([*_KEYS, *parts]).encode() + b"\n")
    places = {measure: _places(part.approaches) for measure, part in parts.items()}
    numbers = np.unique(np.concatenate([part.numbers for part in parts.values()]))
    size = max(1, BLOCK_CELLS // sum(map(len, places.values())))
    for block in np.split(numbers, range(size, len(numbers), size)):
        tables = {}
        for measure, part in parts.items():
            ticks = part.between(int(block[0]), int(block[-1]) + 1)
            tables[measure] = _table(measure, tick_s * ticks.numbers, ticks.values, places[measure])
        _write(rows := _joined(tables), file, None)
        count += len(rows)
    return count


def _write(rows: pl.DataFrame, file: BinaryIO, zone: str | None) -> None:
    """Without a zone, times end in Z."""
    times = rows["time"].unique().sort()
    moments = (datetime.fromtimestamp(time, time_zone(zone or "UTC")) for time in times)
    texts = [moment.isoformat() if zone else f"{moment:%FT%TZ}" for moment in moments]
    time = pl.col("time").replace_strict(times, pl.Series(texts, dtype=pl.String))
    rows.sort(_KEYS).with_columns(time).write_csv(file, include_header=False)


def _periods(days: list[int], start: int, end: int, step_s: int) -> Iterator[tuple[int, int]]:
    for midnight in (DAY_S * day for day in days):
        for first in range(midnight, midnight + DAY_S, step_s):
            if max(first, start) < (stop := min(first + step_s, midnight + DAY_S, end)):
                yield max(first, start), stop


def _places(approaches: Sequence[Approach]) -> pl.DataFrame:
    names = pl.DataFrame([*approaches], dict.fromkeys(_KEYS[1:], pl.String), orient="row")
    return names.select(pl.all().str.replace(_FORMULA, "'${1}"))


def _table(measure: str, starts: Ints, values: Floats, places: pl.DataFrame) -> pl.DataFrame:
    row, column = np.nonzero(~np.isnan(values))
    value = _rounded(measure, values[row, column])
    return places[column].with_columns(value, time=pl.Series(starts[row], dtype=pl.Int64))


def _rounded(measure: str, values: Floats) -> pl.Series:
    return pl.Series(measure, values).cast(pl.Float64).round_sig_figs(6)


def _joined(tables: dict[str, pl.DataFrame]) -> pl.DataFrame:
    """A row for each approach and time, with the plan that its intersection named most."""
    plans = tables.pop(PLAN, None)
    rows, *others = tables.values()
    for other in others:
        rows = rows.join(other, _KEYS, "full", coalesce=True)
    rows = rows.select(*_KEYS, *tables)
    if plans is None:
        return rows
    named = plans.sort(PLAN, "approach").group_by(_KEYS[:2]).agg(pl.last("approach").alias(PLAN))
    return rows.join(named, _KEYS[:2], "left")
