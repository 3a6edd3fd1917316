"""What is known about each node, as distances: curves, histograms and numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numba
import numpy as np

from ..arrays import Floats, Ints
from ..reductions import in_parallel

LANES = 64
_FAR = np.float32(1e30)  # outside the band; finite, so that the compiler may assume finite numbers


@numba.njit(cache=True, nogil=True)
def _side_by_side(series: Floats, first: int, lanes: Floats) -> int:
    count = min(LANES, len(series) - first)
    for lane in range(count):
        for t in range(series.shape[1]):
            lanes[t * LANES + lane] = series[first + lane, t]
    return count


@numba.njit(cache=True, nogil=True, fastmath=True)
def dtw(rows: Floats, columns: Floats, band: int) -> Floats:
    """(row, column): the root of the least sum of squared differences, shifting at most `band`.

    A cell of dynamic time warping waits for the cell before it, so one pair cannot be vectorised.
    Sixty-four pairs laid side by side can.
    """
    steps = rows.shape[1]
    result = np.empty((len(rows), len(columns)), np.float32)
    lanes = np.zeros(steps * LANES, np.float32)
    # One row of the band, by shift, between two borders. Written in place, a cell finds the path
    # from the left just before it, the diagonal one at its own place and the upper one just after.
    cells = np.empty((2 * band + 3) * LANES, np.float32)
    one, two = np.uint64(LANES), np.uint64(2 * LANES)  # unsigned indices need no wrap-around test
    for first in range(0, len(columns), LANES):
        count = _side_by_side(columns, first, lanes)
        for row in range(len(rows)):
            cells[:] = _FAR
            cells[(band + 1) * LANES : (band + 2) * LANES] = 0
            for t in range(steps):
                value = rows[row, t]
                low, high = max(0, t - band), min(steps, t + band + 1)
                cell, lane = np.uint64((low - t + band) * LANES), np.uint64(low * LANES)
                for p in range(np.uint64((high - low) * LANES)):
                    step, at = value - lanes[lane + p], cell + p
                    best = min(cells[at], min(cells[at + one], cells[at + two]))
                    cells[at + one] = step * step + best
            for pair in range(count):
                result[row, first + pair] = np.sqrt(cells[(band + 1) * LANES + pair])
    return result


@numba.njit(cache=True, nogil=True, fastmath=True)
def manhattan(rows: Floats, columns: Floats) -> Floats:
    """(row, column): the sum of absolute differences."""
    result = np.empty((len(rows), len(columns)), np.float32)
    lanes = np.zeros(rows.shape[1] * LANES, np.float32)
    total = np.empty(LANES, np.float32)
    for first in range(0, len(columns), LANES):
        count = _side_by_side(columns, first, lanes)
        for row in range(len(rows)):
            total[:] = 0
            for t in range(rows.shape[1]):
                value = rows[row, t]
                for lane in range(LANES):
                    total[lane] += abs(value - lanes[np.uint64(t * LANES + lane)])
            for lane in range(count):
                result[row, first + lane] = total[lane]
    return result


@numba.njit(cache=True, nogil=True, fastmath=True)
def hausdorff(distances: Floats, row_bounds: Ints, column_bounds: Ints) -> Floats:
    """Between runs A of rows and B of columns: ½ (maxₐ min_b d(a, b) + max_b minₐ d(a, b))."""
    result = np.empty((len(row_bounds) - 1, len(column_bounds) - 1), np.float32)
    for i in range(result.shape[0]):
        for j in range(result.shape[1]):
            there = back = np.float32(0)
            for a in range(row_bounds[i], row_bounds[i + 1]):
                nearest = _FAR
                for b in range(column_bounds[j], column_bounds[j + 1]):
                    nearest = min(nearest, distances[np.uint64(a), np.uint64(b)])
                there = max(there, nearest)
            for b in range(column_bounds[j], column_bounds[j + 1]):
                nearest = _FAR
                for a in range(row_bounds[i], row_bounds[i + 1]):
                    nearest = min(nearest, distances[np.uint64(a), np.uint64(b)])
                back = max(back, nearest)
            result[i, j] = (there + back) / 2
    return result


SERIES_PER_TASK = 2048  # so that a task's distances between series stay within a few megabytes


@dataclass(frozen=True)
class Attribute:
    """One series for each direction of each node. Directions compare by the Hausdorff rule."""

    series: Floats  # (direction, step), float32
    bounds: Ints  # (node + 1,); node i has the directions bounds[i] to bounds[i + 1]
    band: int | None
    """The largest shift of time warping, in steps. None sums absolute differences instead."""
    weight: float
    """The paper's β. Only its ratio to the other attributes' weights counts."""

    @classmethod
    def curves(
        cls,
        values: Floats,
        *,
        owners: Ints | None = None,
        band: int | None = None,
        shape_only: bool = False,
        weight: float = 1.0,
    ) -> "Attribute":
        """Compared by dynamic time warping; with no `band`, by any shift.

        `owners` gives each row's node, where nodes have several directions. `shape_only` scales
        each curve to [0, 1], so that a busy street and a quiet one can be alike.
        """
        values = np.asarray(values, np.float32)
        if shape_only:
            values = values - values.min(1, keepdims=True)
            values /= np.maximum(values.max(1, keepdims=True), np.finfo(np.float32).tiny)
        widest = values.shape[1] - 1
        return cls._of(values, owners, widest if band is None else min(band, widest), weight)

    @classmethod
    def histograms(
        cls, counts: Floats, *, owners: Ints | None = None, weight: float = 1.0
    ) -> "Attribute":
        """On common, equal bins. Wasserstein-1 is the area between cumulative shares."""
        cumulative = np.cumsum(counts, 1, dtype=np.float32)
        total = cumulative[:, -1:]
        return cls._of(cumulative / np.where(total > 0, total, 1), owners, None, weight)

    @classmethod
    def scalars(
        cls, values: Floats, *, owners: Ints | None = None, weight: float = 1.0
    ) -> "Attribute":
        return cls._of(np.reshape(values, (-1, 1)), owners, None, weight)

    @classmethod
    def _of(
        cls, series: Floats, owners: Ints | None, band: int | None, weight: float
    ) -> "Attribute":
        if not np.isfinite(series).all():
            raise ValueError("an attribute holds NaN or infinity; fill its gaps first")
        if owners is None:
            owners = np.arange(len(series))
        elif (np.diff(owners) < 0).any():
            series = series[np.argsort(owners, kind="stable")]
        directions = np.bincount(owners)
        if not directions.all():
            raise ValueError(f"node {directions.argmin()} has no series; give each at least one")
        bounds = np.concatenate(([0], np.cumsum(directions)))
        return cls(np.ascontiguousarray(series, np.float32), bounds, band, weight)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, nodes: Ints | slice) -> "Attribute":
        if isinstance(nodes, slice):
            start, stop, _ = nodes.indices(len(self))
            bounds = self.bounds[start : stop + 1]
            series = self.series[bounds[0] : bounds[-1]]
            return replace(self, series=series, bounds=bounds - bounds[0])
        directions = self.bounds[nodes + 1] - self.bounds[nodes]
        bounds = np.concatenate(([0], np.cumsum(directions)))
        rows = np.repeat(self.bounds[nodes] - bounds[:-1], directions) + np.arange(bounds[-1])
        return replace(self, series=self.series[rows], bounds=bounds)

    def distances_to(self, other: "Attribute") -> Floats:
        """(own node, other's node). It is fastest when the other has the more nodes."""
        step = 1 + SERIES_PER_TASK * len(other) // len(other.series)
        parts = (other[at : at + step] for at in range(0, len(other), step))
        return np.hstack(in_parallel(self._between, parts))

    def distances(self) -> Floats:
        """Between all pairs of nodes, each pair computed once."""
        result = np.empty((len(self), len(self)), np.float32)

        cuts = [0]  # between runs of nodes whose series just fill the lanes
        while cuts[-1] < len(self):
            fitting = self.bounds.searchsorted(self.bounds[cuts[-1]] + LANES, "right") - 1
            cuts.append(max(int(fitting), cuts[-1] + 1))

        def fill(nodes: tuple[int, int]) -> None:
            start, stop = nodes
            block = self[:stop]._between(self[start:stop])
            result[:stop, start:stop] = block
            result[start:stop, :start] = block[:start].T

        in_parallel(fill, pairwise(cuts))
        return result

    def _between(self, other: "Attribute") -> Floats:
        distances: Floats
        if self.band is None:
            distances = manhattan(self.series, other.series)
        else:
            distances = dtw(self.series, other.series, self.band)
        if distances.shape != (len(self), len(other)):
            distances = hausdorff(distances, self.bounds, other.bounds)
        return distances


def rescale(distances: Floats, largest: float | None = None) -> Floats:
    """The square root, which keeps a few extreme nodes from deciding, scaled to [0, 1]."""
    largest = float(distances.max()) if largest is None else largest
    scaled: Floats = np.sqrt(distances / largest) if largest > 0 else np.zeros_like(distances)
    return scaled


def shares(attributes: Sequence[Attribute]) -> list[float]:
    """The weights β, summing to 1."""
    total = sum(attribute.weight for attribute in attributes)
    return [attribute.weight / total for attribute in attributes]


def attribute_distances(attributes: Sequence[Attribute]) -> Floats:
    """The paper's D_A: Σ β · rescale(distances)."""
    total = np.zeros((len(attributes[0]),) * 2, np.float32)
    for attribute, share in zip(attributes, shares(attributes), strict=True):
        total += share * rescale(attribute.distances())
    return total
