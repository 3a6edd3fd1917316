"""What the approaches read at a past time, and who was reporting."""

from collections.abc import Sequence

import numpy as np

from ...models.arrays import Floats, Ints, Mask
from ...models.features.moments import VALUE
from ...models.features.presence import GRACE_S, RETIRED_S
from ..engine.status import Coverage
from ..events import DetectorFault
from ..refit.sample import GLANCE_ROWS, evenly
from ..store.history import History
from ..ticks import ApproachIndex
from .snapshot import Snapshot

MAX_CELLS = 12_000_000  # rows × approaches read for a chart; a vast network's rows are sampled


def values_at(history: History, width: int, time: int) -> Floats:
    """Each approach's mean in the row that ends at or just after `time`; NaN in a gap."""
    for span_s, starts in history.overlapping(time - 1, time) if width else ():
        values: Floats = history.read(starts[:1], np.arange(width), span_s).moments[0, VALUE]
        return values
    return np.full(width, np.nan, np.float32)


def heard_lately(history: History, columns: Ints, time: int) -> Mask:
    """Which have a value in the week before `time`, at a glance that is closer at its end."""
    heard = np.zeros(len(columns), np.bool_)
    for span_s, starts in history.overlapping(time - RETIRED_S, time) if len(columns) else ():
        glance = np.union1d(
            evenly(starts, GLANCE_ROWS), evenly(starts[-GLANCE_ROWS:], GLANCE_ROWS // 4)
        )
        heard |= ~np.isnan(history.read(glance, columns, span_s).level).all(0)
    return heard


def coverage_at(
    history: History, snapshot: Snapshot, time: int, faults: Sequence[DetectorFault]
) -> Coverage:
    """By the rules of the live coverage. `faults` are those that were open then."""
    index, tick_s = ApproachIndex(snapshot.approaches), snapshot.site.tick_s or 0
    reporting = ~np.isnan(values_at(history, len(index), time))
    if tick_s >= GRACE_S:  # one lost reading does not count against an approach
        reporting |= ~np.isnan(values_at(history, len(index), time - tick_s))
    expected = reporting.copy()
    for fault in faults:
        column = index.column(fault.detector)
        reporting[column] &= fault.fault in ("missing", "clock")
        expected[column] |= fault.fault != "missing"
    others = np.flatnonzero(~expected)
    expected[others] = heard_lately(history, others, time)
    muted = [index.column(detector) for detector in snapshot.decisions.muted(time)]
    expected[muted] = reporting[muted]
    return Coverage(reporting, expected)


def means(
    history: History, columns: Ints, start: int, end: int, *, width: int, least_step_s: int
) -> tuple[int, Floats]:
    """The step, and the means (step, column). `width` is the number of all approaches."""
    stored, most = list(history.overlapping(start, end)), max(MAX_CELLS // width, 1)
    strides = [-(-len(starts) // most) for _, starts in stored]
    steps_s = (span_s * n for (span_s, _), n in zip(stored, strides, strict=True))
    step_s = max([least_step_s, *steps_s])
    total, count = np.zeros((2, -(-(end - start) // step_s), len(columns)))
    for (span_s, starts), stride in zip(stored, strides, strict=True):
        rows = history.read(starts[::stride], columns, span_s)
        steps, values = np.maximum(rows.start - start, 0) // step_s, rows.moments[:, VALUE]
        np.add.at(total, steps, np.nan_to_num(values))
        np.add.at(count, steps, np.isfinite(values))
    return step_s, total / np.where(count, count, np.nan)
