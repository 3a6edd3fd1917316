"""What the approaches read at a past time, and who was reporting."""

from collections.abc import Sequence

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.moments import VALUE
from ...models.features.presence import GRACE_S, RETIRED_S
from ..engine.status import Coverage
from ..events import DetectorFault
from ..refit.sample import evenly
from ..store.history import History
from ..store.measured import GLANCE_ROWS
from ..ticks import ApproachIndex
from .snapshot import Snapshot

MAX_CELLS = 12_000_000  # rows × approaches read for a chart; a vast network's rows are sampled


def values_at(history: History, width: int, time: int) -> Floats:
    """Each approach's mean in the row that ends at `time`, or else holds it; NaN in a gap."""
    for span_s, starts in history.overlapping(time - 1, time + 1) if width else ():
        values: Floats = history.read(starts[:1], np.arange(width), span_s).moments[0, VALUE]
        return values
    return np.full(width, np.nan, np.float32)


def silence_s(history: History, columns: Ints, time: int) -> Ints:
    """For how long each had been without a value, up to a week. It takes only a glance."""
    silent_s = np.full(len(columns), RETIRED_S)
    for span_s, starts in history.overlapping(time - RETIRED_S, time) if len(columns) else ():
        closer = evenly(starts[-GLANCE_ROWS:], GLANCE_ROWS // 4)
        rows = history.read(np.union1d(evenly(starts, GLANCE_ROWS), closer), columns, span_s)
        ages_s = np.where(np.isnan(rows.level), RETIRED_S, (time - rows.end)[:, None])
        silent_s = np.minimum(silent_s, ages_s.min(0))
    return silent_s


def coverage_at(
    history: History,
    snapshot: Snapshot,
    index: ApproachIndex,
    time: int,
    values: Floats,
    faults: Sequence[DetectorFault],
) -> Coverage:
    """By the rules of the live coverage. `values` and the open `faults` are of that time."""
    reporting, tick_s = ~np.isnan(values), snapshot.site.tick_s or 0
    if tick_s >= GRACE_S:  # one lost reading does not count against an approach
        reporting |= ~np.isnan(values_at(history, len(index), time - tick_s))
    expected = reporting.copy()
    for fault in (fault for fault in faults if fault.detector in index):
        column = index.column(fault.detector)
        reporting[column] &= fault.fault in ("missing", "clock")
        expected[column] |= fault.fault != "missing"
    others = np.flatnonzero(~expected)
    expected[others] = silence_s(history, others, time) < RETIRED_S
    muted = index.columns(snapshot.decisions.muted(time))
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
