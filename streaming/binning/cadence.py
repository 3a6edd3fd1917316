"""The tick that a feed's earliest readings imply."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..site import MIN_TICK_S
from .measurements import CHUNK_ROWS, Measurements

ENOUGH_STEPS = 12  # between one approach's readings, over all approaches: outvotes a few lost ones
LONGEST_STEP_MS = 86_400_000  # a longer one is an outage or a wrong clock, and no cadence
USUAL_CADENCES_S = (10, 15, 20, 30, 60, 90, 120, 180, 300, 600, 900, 1200, 1800, 3600)
JITTER = 0.1  # a cadence within this share of a usual one is that one, stamped unevenly
MAX_UNDECIDED = 500_000  # live readings that wait for it: 8 minutes of 10,000 intersections


@dataclass(frozen=True)
class Cadence:
    tick_s: int
    margin_ms: int | None
    """How far the readings run on past those that decided it; None while they are too few."""

    def patience_s(self, lateness_s: int) -> int:
        """How long a live feed must be quiet, before no late reading can change the tick."""
        if self.margin_ms is None:
            return lateness_s + 2 * self.tick_s
        return 0 if self.margin_ms > 1000 * lateness_s else lateness_s


def infer_cadence(rows: Measurements) -> Cadence | None:
    """The cadence of rows in time order, or None if no approach has reported twice."""
    size = CHUNK_ROWS
    while True:
        stop = min(int(np.searchsorted(rows.bounds, size)), len(rows.times_ms))
        cadence = _cadence_of(rows.runs(0, stop))
        if stop == len(rows.times_ms) or (cadence and cadence.margin_ms is not None):
            return cadence
        size *= 4


def _cadence_of(rows: Measurements) -> Cadence | None:
    rows = rows.without_repeats()
    order = np.argsort(rows.columns, kind="stable")
    times = rows.row_times_ms[order]
    steps, ends = np.diff(times), times[1:]
    usable = (np.diff(rows.columns[order]) == 0) & (steps <= LONGEST_STEP_MS)
    if not usable.any():
        return None
    second_ends = ends[1:][usable[1:] & usable[:-1]]  # of an approach's second step in a row
    steps, ends = steps[usable], ends[usable]
    if len(steps) < ENOUGH_STEPS or not len(second_ends):
        return Cadence(_tick_s(steps / 1000), None)
    decided = max(np.sort(ends)[ENOUGH_STEPS - 1], second_ends.min())
    return Cadence(_tick_s(steps[ends <= decided] / 1000), int(ends.max() - decided))


def _tick_s(steps_s: NDArray[np.float64]) -> int:
    # A lost reading only lengthens a step, so the cadence is among the short ones.
    short = np.quantile(steps_s, 0.25, method="lower")
    return usual_cadence_s(float(np.median(steps_s[steps_s < 1.5 * short])))


def usual_cadence_s(typical: float) -> int:
    usual = min(USUAL_CADENCES_S, key=lambda cadence: abs(cadence - typical))
    return max(MIN_TICK_S, usual if abs(typical - usual) <= JITTER * usual else round(typical))
