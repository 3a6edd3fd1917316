"""Rows that share a time and a detector, but differ in value.

A few are corrections, as where two exports overlap. Many are parts of a reading.
"""

import shlex
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from ...binning.measurements import Measurements
from ...errors import InputError
from ..tables import Table
from .cells import PART
from .day_clock import is_clock
from .header import Columns

SOME = 0.1  # of the readings: more are no corrections, if a column tells their rows apart
MOST, ENOUGH = 0.5, 50  # and even if none does


@dataclass
class Conflicts:
    readings: int = 0
    count: int = 0
    example: str = ""

    def note(self, rows: Measurements, once: Measurements) -> None:
        """`once` are the same rows without repeats."""
        self.readings += len(once)
        if len(once) == len(rows):
            return
        measured = np.where(rows.values >= 0, -rows.values, np.float32("nan"))
        lowest = (
            -Measurements(rows.times_ms, rows.bounds, rows.columns, measured, rows.approaches)
            .without_repeats()
            .values
        )
        differing = np.flatnonzero(lowest < once.values)
        if len(differing) and not self.count:
            row = differing[0]
            time = np.datetime64(int(once.row_times_ms[row]) // 1000, "s")
            detector = "/".join(once.approaches[once.columns[row]]).replace(PART, " ")
            self.example = f"{detector} has {lowest[row]:g} and {once.values[row]:g} at {time}Z"
        self.count += len(differing)

    def refuse_if_many(self, named: str, tables: Iterable[tuple[Table, Columns]]) -> None:
        if self.count <= SOME * self.readings:
            return
        found = (
            f"{self.count:,} of {self.readings:,} readings have rows that differ: {self.example}"
        )
        for table, columns in tables:
            if names := _telling_apart(table, columns):
                listed = " and ".join(f'"{name}"' for name in names)
                parts = "+".join([*(table.header[n] for n in columns.parts), *names])
                advice = f"if they are parts of a reading, add --sum-over {shlex.quote(parts)}"
                if len(columns.time) == 1 and (clock := next(filter(is_clock, names), None)):
                    both = shlex.quote(f"{table.header[columns.time[0]]}+{clock}")
                    advice = f"if that gives the time of day, add --time-column {both}"
                raise table.error(
                    f"{found}; they are told apart by {listed}; {advice}, or else export only "
                    "the rows that you want"
                )
        if self.count >= max(MOST * self.readings, ENOUGH):
            raise InputError(
                f"{named}: {found}; export the times in full, and give each detector, lane or "
                "class an id of its own, or give only one of these files"
            )


def _telling_apart(table: Table, columns: Columns) -> list[str]:
    """The columns that are not read, and that the first rows need to be told apart.

    One with a new value in nearly every row, such as a row's number, says nothing.
    """
    spare = [n for n, name in enumerate(table.header) if name and n not in columns.wanted]
    keys = [*columns.time, *columns.ids, *columns.parts]
    if not spare or not keys or not (chunk := next(table.chunks(keys + spare, ()), None)):
        return []
    rows = pl.DataFrame({str(n): c for n, c in zip(keys + spare, chunk.columns, strict=True)})

    def distinct(among: list[int]) -> int:
        return rows.n_unique([*map(str, keys + among)])

    spare.sort(key=lambda n: -rows[str(n)].n_unique())
    most = max(len(rows) // 2, 2)
    spare = [n for n in spare if rows[str(n)].n_unique() <= most or is_clock(table.header[n])]
    for n in [*spare]:  # another measure differs too, but is not needed beside a class
        if distinct([m for m in spare if m != n]) == distinct(spare):
            spare.remove(n)
    return [table.header[n] for n in sorted(spare)]
