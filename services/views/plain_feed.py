"""Stored history as a plain feed."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import polars as pl

from ...models.features.history_cells import Measured
from ...models.measures import PLAN, RULES
from ...streaming.site import DAY_S
from ...streaming.store import Store
from ...streaming.store.history import History
from ...streaming.store.measured import MeasuredHistory
from ...streaming.ticks import Approach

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
            measure: _table(history.between(*period, len(places[measure])), places[measure])
            for measure, history in histories.items()
        }
        time = pl.from_epoch("time").dt.replace_time_zone("UTC").dt.convert_time_zone(site.timezone)
        rows = _joined(tables).sort(_KEYS).with_columns(time.dt.to_string("%FT%T%:z"))
        rows.write_csv(file, include_header=False)


def _periods(days: list[int], start: int, end: int, step_s: int) -> Iterator[tuple[int, int]]:
    for midnight in (DAY_S * day for day in days):
        for first in range(midnight, midnight + DAY_S, step_s):
            if max(first, start) < (stop := min(first + step_s, midnight + DAY_S, end)):
                yield max(first, start), stop


def _places(approaches: list[Approach]) -> pl.DataFrame:
    names = pl.DataFrame(approaches, dict.fromkeys(_KEYS[1:], pl.String), orient="row")
    return names.select(pl.all().str.replace(_FORMULA, "'${1}"))


def _table(measured: Measured, places: pl.DataFrame) -> pl.DataFrame:
    values = measured.cells["value"]
    row, column = np.nonzero(~np.isnan(values))
    value = pl.Series(str(measured.measure), values[row, column]).cast(pl.Float64).round_sig_figs(6)
    return places[column].with_columns(value, time=pl.Series(measured.start[row], dtype=pl.Int64))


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
