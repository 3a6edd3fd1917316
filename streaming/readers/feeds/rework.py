"""Rows that need the whole feed before they are readings: parts, rates, and times of ends."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....models.measures import PLAN, RULES
from ...binning.measurements import Measurements, run_bounds
from ...ticks import Approach
from .cells import PART
from .header import Columns
from .spool import Spool
from .validate import infer_tick_s


class Rework(NamedTuple):
    measure: str
    parts: bool = False
    per_hour: bool = False
    ended: bool = False

    @classmethod
    def of(cls, columns: Columns, measure: str) -> "Rework":
        """A queue is a sample, and has no interval."""
        units = {one.unit for one in (columns, *columns.others) if one.measure == measure}
        ended = columns.ended and RULES[measure].fold != "last"
        return cls(measure, bool(columns.parts) and measure != PLAN, "veh/h" in units, ended)

    def apply(self, spool: Spool, tick_s: int | None) -> Iterator[Measurements]:
        interval_s = (infer_tick_s(spool) or tick_s) if self.per_hour or self.ended else 1
        if not interval_s:
            raise spool.segments[0].table.error(
                "no detector reports twice within a day, so its interval is unknown; add --tick"
            )
        for rows in spool.windows(1):
            rows = _together(rows.without_repeats(), self.measure) if self.parts else rows
            if self.per_hour:
                rows = replace(rows, values=rows.values * interval_s / np.float32(3600))
            yield replace(rows, times_ms=rows.times_ms - 1000 * interval_s * self.ended)


def _together(rows: Measurements, measure: str) -> Measurements:
    """Counts add up, queues give their longest, and the rest their mean.

    A row that names no part is the whole already.
    """
    names = [approach.name.rpartition(PART) for approach in rows.approaches]
    whole = [
        Approach(a.intersection, name[0]) for a, name in zip(rows.approaches, names, strict=True)
    ]
    number = {approach: n for n, approach in enumerate(sorted(set(whole)))}
    columns, times_ms = np.take([number[a] for a in whole], rows.columns), rows.row_times_ms
    cells = np.repeat(np.arange(len(rows.times_ms)), rows.sizes) * len(number) + columns
    order = np.argsort(cells, kind="stable")
    firsts, values = run_bounds(cells[order])[:-1], rows.values[order]
    values = np.where(values >= 0, values, np.nan)
    total = np.where(np.take([not name[2] for name in names], rows.columns[order]), values, np.nan)
    found, rule = np.fmax.reduceat(values, firsts), RULES[measure].fold
    if rule != "last":
        known = np.add.reduceat(~np.isnan(values), firsts, dtype=np.int64)
        sums = np.add.reduceat(np.nan_to_num(values), firsts)
        found = np.where(known, sums / (np.maximum(known, 1) if rule == "mean" else 1), np.nan)
    total = np.fmax.reduceat(total, firsts)
    found, at = np.where(np.isnan(total), found, total), order[firsts]
    return Measurements.of(times_ms[at], columns[at], found, tuple(number))
