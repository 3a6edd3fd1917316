"""Rows that need the whole feed before they are readings: parts, rates, and times of ends."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ....models.arrays import Ints
from ....models.measures import PLAN, RULES, Measure
from ....models.timeline import EARLIEST, LATEST
from ...binning.measurements import Measurements
from ...ticks import Approach
from ..tables import Table
from .cells import PART
from .conflicts import Conflicts
from .header import Columns
from .spool import Spool
from .validate import infer_tick_s

STEADY_GAPS = 5  # as many equal gaps in a row are a detector's interval, and no missing rows
JITTER_S = 10
_TOTAL = r"(?i)^\s*((total|sum|summe|gesamt|all|alle)\s*)+$"
_CLASS = "class|klass|type|categor"  # vehicles share a loop's time, and lanes do not


class Rework(NamedTuple):
    measure: str
    parts: str | None = None
    """How they make a whole: by their `sum`, `mean` or `max`."""
    per_hour: bool = False
    ended: bool = False

    @classmethod
    def of(cls, table: Table, columns: Columns, measure: str) -> "Rework":
        """A queue is a sample, and has no interval."""
        units = {one.unit for one in (columns, *columns.others) if one.measure == measure}
        sample = RULES[measure].fold == "last"
        rule = "max" if sample else RULES[measure].fold
        if measure == Measure.OCCUPANCY:
            classes = all(re.search(_CLASS, table.names[n]) for n in columns.parts)
            rule = "sum" if classes else rule
        parts = rule if columns.parts and measure != PLAN else None
        return cls(measure, parts, "veh/h" in units, columns.ended and not sample)

    def apply(
        self,
        spool: Spool,
        vehicles: Spool,
        tick_s: int | None,
        conflicts: Conflicts,
        *,
        absent: str | None,
    ) -> Iterator[Measurements]:
        """`vehicles` are those behind each part's speed."""
        timed = self.per_hour or self.ended
        if not (usual_s := (infer_tick_s(spool) or tick_s) if timed else 1):
            raise spool.segments[0].table.error(
                "no detector reports twice within a day, so its interval is unknown; add --tick"
            )
        parts = _Parts.of(spool, absent) if self.parts else None
        for rows in spool.windows(1):
            conflicts.note(rows, rows := rows.without_repeats())
            if self.parts and parts:
                weights = _weights(rows, vehicles) if self.measure == Measure.SPEED else 1
                rows = _together(rows, parts, self.parts, weights)
            if timed:
                intervals_s = _intervals_s(rows, usual_s, ended=self.ended)
                values = rows.values * intervals_s / 3600 if self.per_hour else rows.values
                times_ms = rows.row_times_ms - 1000 * intervals_s * self.ended
                rows = Measurements.of(times_ms, rows.columns, values, rows.approaches)
            yield rows


def _frame(rows: Measurements) -> pl.DataFrame:
    values = pl.Series(np.where(rows.values >= 0, rows.values, np.nan), nan_to_null=True)
    return pl.DataFrame({"time": rows.row_times_ms, "column": rows.columns, "value": values})


def _intervals_s(rows: Measurements, usual_s: int, *, ended: bool) -> Ints:
    """Of each row. A detector may keep another interval than the feed's usual one, or change it."""
    before = (pl.col("time").diff() / (1000 * JITTER_S)).round() * JITTER_S
    gap, steady = pl.col("gap"), pl.col("steady")
    enough = gap.count().over("column").clip(2, STEADY_GAPS)
    kept = steady.forward_fill().backward_fill().over("column")
    fits = (gap.fill_null(kept) >= kept) & ((kept - usual_s).abs() > JITTER_S)
    found = (
        _frame(rows)
        .with_columns(gap=before.shift(0 if ended else -1).over("column"))
        .with_columns(run=gap.rle_id().over("column"))
        .with_columns(steady=pl.when(gap.count().over("column", "run") >= enough).then(gap))
        .select(pl.when(fits).then(kept).otherwise(usual_s).cast(pl.Int64))
    )
    return found.to_series().to_numpy()


def _weights(rows: Measurements, vehicles: Spool) -> NDArray[np.float32] | int:
    span = vehicles.windows(1, rows.times_ms[0], rows.times_ms[-1] + 1) if vehicles.segments else ()
    if not (windows := [*span]):
        return 1
    number = {approach: n for n, approach in enumerate(rows.approaches)}
    columns = np.array([number.get(a, -1) for a in vehicles.approaches], np.int32)
    counted = Measurements.join(windows).without_repeats()
    counts = _frame(counted).with_columns(column=columns[counted.columns])
    joined = _frame(rows).join(counts, ["time", "column"], "left", maintain_order="left")
    return joined["value_right"].fill_null(1).to_numpy()


class _Parts(NamedTuple):
    """What the whole feed shows of them. Arrays go by part."""

    names: pl.Series
    wholes: tuple[Approach, ...]
    whole: Ints
    first_ms: Ints  # of its values
    last_ms: Ints
    zeros_absent: bool
    """As the user says, or as a feed shows whose values go down to 1 and never to 0."""

    @classmethod
    def of(cls, spool: Spool, absent: str | None) -> "_Parts":
        split = [(a.intersection, *a.name.rpartition(PART)) for a in spool.approaches]
        own = [Approach(intersection, name) for intersection, name, _, _ in split]
        number = {approach: n for n, approach in enumerate(sorted(set(own)))}
        first_ms, last_ms, lowest = np.full(len(own), LATEST), np.full(len(own), EARLIEST), np.inf
        for window in spool.windows(1):
            rows = window.where(window.values >= 0)
            np.minimum.at(first_ms, rows.columns, rows.row_times_ms)
            np.maximum.at(last_ms, rows.columns, rows.row_times_ms)
            lowest = rows.values.min(initial=lowest)
        names = pl.Series([part for *_, part in split]).str.strip_chars()
        whole, zeros_absent = (
            np.array([number[a] for a in own]),
            absent == "zero" or 0 < lowest <= 1,
        )
        return cls(names, tuple(number), whole, first_ms, last_ms, zeros_absent)

    def incomplete(self, rows: Measurements) -> NDArray[np.bool_]:
        """Whether each row is of a reading in which some part has no value, though it should."""
        totals = self.names.str.contains(_TOTAL).to_numpy()
        counted, own = (self.first_ms <= self.last_ms) & ~totals, rows.columns
        failed: NDArray[np.bool_] = (rows.values < 0) & ~totals[own]
        failed |= np.isnan(rows.values) & counted[own]
        if self.zeros_absent:
            return failed

        def keys(parts: NDArray[np.integer] | NDArray[np.bool_], times_ms: Ints) -> Ints:
            return (self.whole[parts] << 44) + times_ms  # the next whole's are all later

        readings = keys(own, rows.row_times_ms)
        begun = np.sort(keys(counted, self.first_ms[counted])).searchsorted(readings, "right")
        ended = np.sort(keys(counted, self.last_ms[counted])).searchsorted(readings)
        reading = np.unique(readings, return_inverse=True)[1]
        failed |= np.bincount(reading, counted[own])[reading] < begun - ended
        return failed


def _together(
    rows: Measurements, parts: _Parts, rule: str, weights: NDArray[np.float32] | int
) -> Measurements:
    """A total is the whole already. So is a row that names no part, unless it is too small.

    A sum or a maximum that lacks a part would be too small, so it is not measured.
    """
    value, weight, named = pl.col("value"), pl.col("weight"), ~pl.col("blank") & ~pl.col("total")
    known = named & value.is_not_null()
    of_parts = {
        "max": value.filter(known).max(),
        "sum": value.filter(known).sum(),
        "mean": (value * weight).filter(known).sum() / weight.filter(known).sum(),
    }[rule]
    blank, rest, complete = pl.col("blank"), pl.col("rest"), ~pl.col("failed").any()
    unclassified = pl.when((blank < rest) & (rule == "sum")).then(blank + rest)
    found = (
        _frame(rows)
        .with_columns(
            column=parts.whole[rows.columns],
            weight=weights,
            blank=(parts.names == "").gather(rows.columns),
            total=parts.names.str.contains(_TOTAL).gather(rows.columns),
            failed=parts.incomplete(rows) & (rule != "mean"),
        )
        .group_by("time", "column", maintain_order=True)
        .agg(
            total=value.filter("total").max(),
            blank=pl.when(complete | ~known.any()).then(value.filter("blank").max()),
            rest=pl.when(complete & known.any()).then(of_parts),
        )
        .select("time", "column", pl.coalesce("total", unclassified, blank, rest))
    )
    times_ms, columns, values = (column.to_numpy() for column in found)
    return Measurements.of(times_ms, columns, values, parts.wholes)
