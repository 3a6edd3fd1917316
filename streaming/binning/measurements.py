"""Single measurements, and the rule that folds them into ticks. Files and live input share it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints
from ...models.measures import RULES
from ..ticks import Approach, Ticks

CHUNK_ROWS = 65_536  # worked on at once, so that temporary arrays stay in the processor's cache


def run_bounds(keys: NDArray[np.integer]) -> Ints:
    """Where each run of equal keys starts, and lastly where the final one ends."""
    if not len(keys):
        return np.zeros(1, np.int64)
    return np.concatenate(([0], np.flatnonzero(keys[1:] != keys[:-1]) + 1, [len(keys)]))


@dataclass(frozen=True)
class Measurements:
    """One row per approach and time. A run of rows with one time stores that time once."""

    times_ms: Ints  # (run,)
    bounds: Ints  # (run + 1,); run i is rows bounds[i] to bounds[i + 1], and is never empty
    columns: NDArray[np.int32]  # (row,), into `approaches`
    values: NDArray[np.float32]  # (row,); NaN or negative where not measured
    approaches: tuple[Approach, ...]

    @classmethod
    def of(
        cls,
        times_ms: Ints,
        columns: NDArray[np.integer],
        values: NDArray[np.floating],
        approaches: tuple[Approach, ...],
    ) -> "Measurements":
        """From a time for every row."""
        bounds = run_bounds(times_ms)
        cells = columns.astype(np.int32), values.astype(np.float32)
        return cls(times_ms[bounds[:-1]], bounds, *cells, approaches)

    @classmethod
    def join(cls, parts: Sequence["Measurements"]) -> "Measurements":
        if len(parts) == 1:
            return parts[0]
        approaches, columns = parts[0].approaches, [part.columns for part in parts]
        if any(part.approaches is not approaches for part in parts):
            approaches = tuple(sorted({approach for part in parts for approach in part.approaches}))
            index = {approach: column for column, approach in enumerate(approaches)}
            numbers = (np.array([index[a] for a in part.approaches], np.int32) for part in parts)
            columns = list(map(np.take, numbers, columns))
        return cls(
            np.concatenate([part.times_ms for part in parts]),
            np.cumsum(np.concatenate([[0], *(part.sizes for part in parts)])),
            np.concatenate(columns),
            np.concatenate([part.values for part in parts]),
            approaches,
        )

    def __len__(self) -> int:
        return len(self.values)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def row_times_ms(self) -> Ints:
        return np.repeat(self.times_ms, self.sizes)

    def runs(self, start: int, stop: int) -> "Measurements":
        """A view of some runs."""
        rows = slice(self.bounds[start], self.bounds[stop])
        bounds = self.bounds[start : stop + 1] - self.bounds[start]
        return Measurements(
            self.times_ms[start:stop],
            bounds,
            self.columns[rows],
            self.values[rows],
            self.approaches,
        )

    def chunks(self) -> Iterator["Measurements"]:
        """Views of whole runs, about CHUNK_ROWS rows each."""
        cuts = np.searchsorted(self.bounds, np.arange(0, len(self), CHUNK_ROWS))
        for start, stop in pairwise(sorted({*cuts.tolist(), len(self.times_ms)})):
            yield self.runs(start, stop)

    def where(self, keep: NDArray[np.bool_]) -> "Measurements":
        if keep.all():
            return self
        sizes = np.add.reduceat(keep, self.bounds[:-1], dtype=np.int64)
        bounds = np.concatenate(([0], np.cumsum(sizes[sizes > 0])))
        return Measurements(
            self.times_ms[sizes > 0], bounds, self.columns[keep], self.values[keep], self.approaches
        )

    def in_time_order(self) -> "Measurements":
        """The same rows with one run for each time, earliest first."""
        return self.sorted()[0]

    def sorted(self) -> tuple["Measurements", Ints | None]:
        """`in_time_order`, and where each row stood before, or None if no row moved."""
        steps = np.diff(self.times_ms)
        if (steps > 0).all():
            return self, None
        rows, source = self, None
        if (steps < 0).any():
            order = np.argsort(self.times_ms, kind="stable")
            sizes = self.sizes[order]
            bounds = np.concatenate(([0], np.cumsum(sizes)))
            source = np.repeat(self.bounds[order] - bounds[:-1], sizes) + np.arange(len(self))
            columns, values = self.columns[source], self.values[source]
            rows = Measurements(self.times_ms[order], bounds, columns, values, self.approaches)
        merged = run_bounds(rows.times_ms)
        times_ms, bounds = rows.times_ms[merged[:-1]], rows.bounds[merged]
        return replace(rows, times_ms=times_ms, bounds=bounds), source

    def without_repeats(self) -> "Measurements":
        """Of rows in time order: one row for each approach and time, with the largest value."""
        if not any(chunk._has_repeats() for chunk in self.chunks()):
            return self
        cells = self._cells()
        order = np.argsort(cells, kind="stable")  # moves rows only within their runs
        firsts = run_bounds(cells[order])[:-1]
        values = np.fmax.reduceat(self.values[order], firsts)
        bounds = np.searchsorted(firsts, self.bounds)
        return Measurements(
            self.times_ms, bounds, self.columns[order[firsts]], values, self.approaches
        )

    def fold(self, tick_s: int, measure: str) -> Ticks:
        """Of rows in time order and without repeats: each tick's value, by the measure's rule."""
        rows, rule = self.where(self.values >= 0), RULES[measure].fold
        numbers, tick_of_run = np.unique(rows.times_ms // (1000 * tick_s), return_inverse=True)
        width = len(self.approaches)
        values = np.full((len(numbers), width), np.nan, np.float32)
        cells = np.repeat(tick_of_run * width, rows.sizes)
        cells += rows.columns
        values.reshape(-1)[cells] = rows.values  # where a cell repeats, the last value stays
        if rule == "last" or len(numbers) == len(rows.times_ms):
            return Ticks(numbers, self.approaches, values)
        readings = np.bincount(cells, minlength=values.size).reshape(values.shape)
        totals = np.bincount(cells, rows.values, values.size).reshape(values.shape)
        np.divide(totals, readings if rule == "mean" else 1, out=values, where=readings > 0)
        return Ticks(numbers, self.approaches, values, readings.clip(max=255).astype(np.uint8))

    def _cells(self) -> Ints:
        cells = np.repeat(np.arange(len(self.times_ms)) * len(self.approaches), self.sizes)
        cells += self.columns
        return cells

    def _has_repeats(self) -> bool:
        cells = self._cells()
        if (cells[1:] > cells[:-1]).all():
            return False
        if (room := len(self.times_ms) * len(self.approaches)) <= 8 * len(cells):
            taken = np.zeros(room, np.bool_)
            taken[cells] = True
            return bool(np.count_nonzero(taken) < len(cells))
        cells.sort()
        return bool((cells[1:] == cells[:-1]).any())
