"""The two sums over approaches that tracking makes for every tick and area, compiled.

Both take a `Present` of any width, and the area's columns in it. With x a row in units of each
approach's noise, and c a family's centre, the length of x is

    ‖x‖ = √(Σ_seen x² / (1 − Σ_missing c² / Σ c²) + EMPTY² · n)

which takes the missing approaches to be as at that centre. Unless `shape_only`, it is 1.
"""

from typing import Any

import numba
import numpy as np

from ..arrays import Floats, Ints
from ..features.moments import LEVEL
from .space import EMPTY

_COMPILED: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "fastmath": {"reassoc"},
    "error_model": "numpy",
}
_AVERAGES = "f4[:, :, ::1], f4[:, :, ::1]"  # quick and recent
_AREA = "u4[::1], f4[::1], f4[:, ::1], f4[:, ::1]"  # columns, per_noise, centres and weights


@numba.njit(inline="always")
def _zero_missing(x: Floats, missing: Ints) -> int:
    """Lists the places of NaN in `missing`, sets them to 0, and returns how many there are."""
    count = 0
    for a in range(len(x)):
        count += np.isnan(x[a])
    if count:
        count = 0
        for a in range(len(x)):
            if np.isnan(x[a]):
                x[a], missing[count] = 0, a
                count += 1
    return count


@numba.njit(inline="always")
def _dot(x: Floats, y: Floats) -> np.float32:
    total = np.float32(0)
    for a in range(len(x)):
        total += x[a] * y[a]
    return total


@numba.njit(inline="always")
def _shrink(x: Floats, missing: Ints, weights: Floats, by: Floats) -> None:
    """Sets `by` to 1 / ‖x‖ for each centre, whose c² / Σ c² are a row of `weights`."""
    squared = _dot(x, x)
    for k in range(len(weights)):
        share = 1.0
        for a in missing:
            share -= weights[k, a]
        by[k] = 1 / np.sqrt(squared / max(share, 1e-3) + EMPTY**2 * len(x))


@numba.njit(
    f"f4[:, ::1](f4[:, :, ::1], {_AVERAGES}, {_AREA}, f4[:, ::1], f4, b1)",
    **_COMPILED,
)
def shape_evidence(
    moments: Floats,
    quick: Floats,
    recent: Floats,
    columns: Ints,
    per_noise: Floats,
    centres: Floats,
    weights: Floats,
    axes: Floats,
    lead: float,
    shape_only: bool,
) -> Floats:
    """−½ ‖axes · (x / ‖quick‖ − c)‖² over the approaches seen, per share seen (row, family).

    x is the tick's level, moved on by `lead` of its recent movement. Its own length is too noisy.
    """
    width, evidence = len(columns), np.empty((len(moments), len(centres)), np.float32)
    q = np.empty(width, np.float32)
    x = np.empty(width, np.float32)
    missing = np.empty(width, np.int64)
    by, places = np.ones(len(centres), np.float32), np.empty((len(centres), len(axes)), np.float32)
    for k in range(len(centres)):
        for d in range(len(axes)):
            places[k, d] = _dot(centres[k], axes[d])
    for t in range(len(moments)):
        level, fast, slow = moments[t, LEVEL], quick[t, LEVEL], recent[t, LEVEL]
        for a in range(width):
            c = columns[a]
            q[a] = fast[c] * per_noise[a]
            x[a] = (level[c] + lead * (fast[c] - slow[c])) * per_noise[a]
        if shape_only:
            _shrink(q, missing[: _zero_missing(q, missing)], weights, by)
        gone = _zero_missing(x, missing)
        evidence[t] = 0
        for d in range(len(axes)):
            here = _dot(x, axes[d])
            for k in range(len(centres)):
                offset = here * by[k] - places[k, d]
                for a in missing[:gone]:
                    offset += centres[k, a] * axes[d, a]
                # Missing approaches take away noise as well as signal, which the axes cannot know.
                evidence[t, k] -= 0.5 * offset**2 / max(1 - gone / width, 1e-3)
    return evidence


@numba.njit(
    f"UniTuple(f4[:, ::1], 2)({_AVERAGES}, f4[:, ::1], {_AREA}, f4[::1], f4[:, ::1], f4[::1], b1)",
    **_COMPILED,
)
def departures(
    quick: Floats,
    recent: Floats,
    earlier: Floats,
    columns: Ints,
    per_noise: Floats,
    centres: Floats,
    weights: Floats,
    caps: Floats,
    levels: Floats,
    tops: Floats,
    shape_only: bool,
) -> tuple[Floats, Floats]:
    """The distance to each centre (row, family), and the mean level above each of `levels`.

    A distance is the root of (now − c) · (earlier − c). The two offsets have independent noise, so
    it cancels, and the distance falls as soon as the traffic is back. A jam in a few places is
    still the same mode, so the second offset is capped, and a level above its top counts as that.
    """
    width, zero, one = len(columns), np.float32(0), np.float32(1)
    distances = np.empty((len(quick), len(centres)), np.float32)
    heavier = np.zeros((len(quick), len(levels)), np.float32)
    rows, missing = np.empty((4, width), np.float32), np.empty(width, np.int64)
    now, then, load, both = rows[0], rows[1], rows[2], rows[3]
    by_now, by_then = np.ones(len(centres), np.float32), np.ones(len(centres), np.float32)
    totals = levels.sum(1)
    for t in range(len(quick)):
        fast, slow, slower = quick[t, LEVEL], recent[t, LEVEL], earlier[t]
        for a in range(width):
            now[a], then[a], load[a] = fast[columns[a]], slower[columns[a]], slow[columns[a]]
        for a in range(width):
            unit = per_noise[a] * (
                tops[a] / load[a] if shape_only and not load[a] <= tops[a] else one
            )
            now[a] *= unit
            then[a] *= unit
            both[a] = not np.isnan(now[a] + then[a])
        gone = _zero_missing(now, missing)
        if shape_only:
            _shrink(now, missing[:gone], weights, by_now)
        gone = _zero_missing(then, missing)
        if shape_only:
            _shrink(then, missing[:gone], weights, by_then)
            gone = _zero_missing(load, missing)
            total = zero
            for a in range(width):
                total += load[a]
            for m in range(len(levels)):
                usual = totals[m]
                for a in missing[:gone]:
                    usual -= levels[m, a]
                heavier[t, m] = (total - usual) / max(width - gone, 1)
        per_seen = width / max(float(_dot(both, both)), 1.0)
        for k in range(len(centres)):
            u, v, cap, centre, total = by_now[k], by_then[k], caps[k], centres[k], zero
            for a in range(width):
                before = then[a] * v - centre[a]
                before = cap if before > cap else -cap if before < -cap else before
                total += (now[a] * u - centre[a]) * before * both[a]
            distances[t, k] = np.sqrt(max(total, zero) * per_seen)
    return distances, heavier
