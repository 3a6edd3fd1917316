"""Distances between series, from one series to 64 others at once.

A cell of dynamic time warping waits for the cell before it, so one pair cannot be vectorised.
Sixty-four pairs laid side by side can.
"""

import numba
import numpy as np

from ..arrays import Floats, Ints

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
    """(row, column): the root of the least sum of squared differences, shifting at most `band`."""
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
