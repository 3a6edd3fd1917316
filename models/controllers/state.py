"""What is remembered of each loop, movement and controller. Times are in epoch seconds."""

from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

RING = 24  # arrivals that are remembered: more than can be on their way to a queue at once

Table = NDArray[np.float64]
"""(row, field), as it is stored."""
Records = NDArray[np.void]
Record = Any  # one of them, inside compiled code
compiled = numba.njit(error_model="numpy", cache=True)


def _fields(*names: str | tuple[str, int]) -> np.dtype[np.void]:
    return np.dtype([(n, "f8") if isinstance(n, str) else (n[0], "f8", n[1]) for n in names])


LOOP = _fields(
    "known",  # whether it has switched yet
    "on",
    "switched_at",
    "faulty",
    "on_s",  # in the open tick, like the next three
    "known_s",
    "failed",  # whether it was faulty
    "refuted",  # whether a long "on" has turned out to be a lost "off"
    "free_s",  # of its present "on", while nothing held the traffic
    "share",  # its recent vehicles
    "entered_at",  # by its last vehicle
    "left_at",
)
MOVEMENT = _fields(
    "time",  # up to which all is worked out
    "signal",  # the event that began its state; 0 before the first
    "signal_at",
    "count",  # in the open tick, like the next three
    "cycles",
    "uncleared",
    "queue_m",  # at its start
    "green_s",  # of the present cycle, like the next two
    "green_on_s",
    "red_on_s",
    "inside",  # vehicles between the advance loops and the stop line
    "beyond",  # and queued behind the advance loops
    "rate",  # arrivals a second, of late
    "tail_m",
    "released_at",  # when the queue's first vehicles moved off
    "departed_at",
    "unseen",  # the share of its queues that left the stop line's loops free
    "came",  # of late, past the advance loops
    "left",  # and over the stop line
    "arrivals",
    ("arrived_at", RING),
)
CONTROLLER = _fields("tick_end", "heard_at", "plan")  # the plan is its number + 1


def grown(table: Table | None, rows: int, dtype: np.dtype[np.void]) -> Table:
    """With zeros for newcomers."""
    table = np.zeros((0, dtype.itemsize // 8)) if table is None else table
    return np.pad(table, ((0, rows - len(table)), (0, 0))) if len(table) < rows else table


def records(table: Table, dtype: np.dtype[np.void]) -> Records:
    return table.view(dtype)[:, 0]
