"""The two sums over columns that tracking makes for every tick and area, compiled.

Both take running averages of any width, and the area's places in them. A missing column adds
nothing to an offset from a centre.
"""

from typing import Any

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import compiled
from ..features.moments import LEVEL
from .apartness import LOAD

_COMPILED: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "fastmath": {"reassoc"},
    "error_model": "numpy",
}


@compiled(inline="always")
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


@compiled(inline="always")
def _dot(x: Floats, y: Floats) -> np.float32:
    total = np.float32(0)
    for a in range(len(x)):
        total += x[a] * y[a]
    return total


@compiled(
    "f4[:, :, ::1](f4[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1], u4[::1],"
    " f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[::1])",
    **_COMPILED,
)
def level_evidence(
    moments: Floats,
    quick: Floats,
    recent: Floats,
    columns: Ints,
    centres: Floats,
    axes: Floats,
    loads: Floats,
    leads: Floats,
) -> Floats:
    """−½ (‖o‖² − (o · load)²) per share seen (2, row, mode), where o = axes · (x − centre).

    x is the row's level: as it is, and moved on by each column's lead times its recent movement.
    """
    width, evidence = len(columns), np.empty((2, len(moments), len(centres)), np.float32)
    x, led, missing = (
        np.empty(width, np.float32),
        np.empty(width, np.float32),
        np.empty(width, np.int64),
    )
    places, here = (
        np.empty((len(centres), len(axes)), np.float32),
        np.empty((2, len(axes)), np.float32),
    )
    for k in range(len(centres)):
        for d in range(len(axes)):
            places[k, d] = _dot(centres[k], axes[d])
    for t in range(len(moments)):
        level, fast, slow = moments[t, LEVEL], quick[t, LEVEL], recent[t, LEVEL]
        for a in range(width):
            c = columns[a]
            x[a], led[a] = level[c], level[c] + leads[a] * (fast[c] - slow[c])
        gone = _zero_missing(led, missing)
        for a in missing[:gone]:
            x[a] = 0
        for d in range(len(axes)):
            here[0, d], here[1, d] = _dot(x, axes[d]), _dot(led, axes[d])
        # Missing columns take away noise as well as signal, which the axes cannot know.
        share = max(1 - gone / width, 1e-3)
        for k in range(len(centres)):
            squared = along = led_squared = led_along = 0.0
            for d in range(len(axes)):
                place = places[k, d]
                for a in missing[:gone]:
                    place -= centres[k, a] * axes[d, a]
                offset, led_offset = here[0, d] - place, here[1, d] - place
                squared, along = squared + offset**2, along + offset * loads[k, d]
                led_squared += led_offset**2
                led_along += led_offset * loads[k, d]
            evidence[0, t, k] = -0.5 * (squared - along**2) / share
            evidence[1, t, k] = -0.5 * (led_squared - led_along**2) / share
    return evidence


@compiled(
    "f4[:, ::1](f4[:, :, ::1], f4[:, ::1], u4[::1], f4[::1], f4[:, ::1], f4[:, ::1], f4[::1])",
    **_COMPILED,
)
def departures(
    quick: Floats,
    earlier: Floats,
    columns: Ints,
    per_noise: Floats,
    centres: Floats,
    loads: Floats,
    caps: Floats,
) -> Floats:
    """The squared distance to each centre (row, mode), in units of noise, with load counted down.

    It is the product of the offsets now and earlier. Their noise is independent, so it cancels, and
    the distance falls as soon as the traffic is back. A jam in a few places is still the same mode,
    so both of a column's offsets shrink until the earlier is within the cap.
    """
    width, zero = len(columns), np.float32(0)
    distances = np.empty((len(quick), len(centres)), np.float32)
    now, then, both = np.empty((3, width), np.float32)
    for t in range(len(quick)):
        fast, slower = quick[t, LEVEL], earlier[t]
        for a in range(width):
            now[a], then[a] = fast[columns[a]], slower[columns[a]]
        for a in range(width):
            seen = not np.isnan(now[a] + then[a])
            both[a] = seen
            now[a] = now[a] * per_noise[a] if seen else zero
            then[a] = then[a] * per_noise[a] if seen else zero
        per_seen = width / max(float(_dot(both, both)), 1.0)
        for k in range(len(centres)):
            centre, load, cap = centres[k], loads[k], caps[k]
            product = load_now = load_then = zero
            for a in range(width):
                first, second = (now[a] - centre[a]) * both[a], (then[a] - centre[a]) * both[a]
                within = cap / max(abs(second), cap)
                first, second = first * within, second * within
                product += first * second
                load_now += first * load[a]
                load_then += second * load[a]
            distances[t, k] = (product - (1 - LOAD**2) * load_now * load_then * per_seen) * per_seen
    return distances
