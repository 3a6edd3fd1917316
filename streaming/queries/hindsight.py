"""Stored history, looked at with the current library."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.features.smoothing import SmoothedRows
from ...models.features.windows import Windows, adaptive_windows
from ...models.modes.library import AreaModes, Library, Mode
from ...models.modes.tracker import MIN_COVERAGE, hindsight, stays_of
from ...models.timeline import VERDICT_NAMES, Stay, between
from ..events import INTERSECTION, NETWORK, level_of
from ..store import Store
from ..store.events import Timelines
from ..store.history import History
from ..ticks import ApproachIndex

BATCH_CELLS = 5_000_000  # rows × approaches in memory at once
CONTEXT_S = 3600  # on each side of a period, for the averages to settle
MIN_BATCH_ROWS = 240  # each batch starts without a past, which must stay rare


def hindsight_timelines(store: Store, library: Library) -> dict[str, Timelines]:
    """By level."""
    history, approach_index = (
        History(store, store.site().tick_s or 0),
        ApproachIndex(store.approaches()),
    )
    levels: dict[str, Timelines] = defaultdict(lambda: defaultdict(list))
    for span_s in history.spans_s():
        starts = history.starts(span_s)
        for scope, area in library.areas.items():
            batches = _batches(history, span_s, area.prototypes.columns)
            verdicts = np.concatenate(
                [hindsight(area.prototypes, SmoothedRows.of(r)) for r in batches]
            )
            _extend(levels[level_of(scope)][scope], verdicts, starts, span_s, area.modes)
        batches = _batches(history, span_s, np.arange(len(approach_index)))
        model = library.local.model
        table = np.concatenate([model.hindsight(rows, approach_index.owner) for rows in batches])
        for scope, verdicts in zip(approach_index.intersections, table.T, strict=True):
            _extend(levels[INTERSECTION][scope], verdicts, starts, span_s, library.local.modes)
    return levels


def hindsight_between(store: Store, area: AreaModes, start: int, end: int) -> list[Stay]:
    """One area's timeline over part of the history."""
    history = History(store, store.site().tick_s or 0)
    timeline: list[Stay] = []
    for span_s in history.spans_s():
        starts = history.starts(span_s)
        starts = starts[(starts > start - span_s - CONTEXT_S) & (starts < end + CONTEXT_S)]
        if len(starts):
            batches = _batches(history, span_s, area.prototypes.columns, starts)
            verdicts = np.concatenate(
                [hindsight(area.prototypes, SmoothedRows.of(r)) for r in batches]
            )
            _extend(timeline, verdicts, starts, span_s, area.modes)
    return between(timeline, start, end)


def network_windows(store: Store, library: Library) -> Iterator[tuple[Rows, Windows, Ints]]:
    """The detailed history in batches: its rows, their windows, and each window's verdict."""
    history, prototypes = (
        History(store, store.site().tick_s or 0),
        library.areas[NETWORK].prototypes,
    )
    for batch in _batches(history, history.span_s, prototypes.columns):
        if rows := batch.covered(MIN_COVERAGE):
            windows = adaptive_windows(rows)
            yield rows, windows, hindsight(prototypes, SmoothedRows.of(rows))[windows.middle]


def _batches(
    history: History, span_s: int, columns: Ints, starts: Ints | None = None
) -> Iterator[Rows]:
    starts = history.starts(span_s) if starts is None else starts
    size = max(MIN_BATCH_ROWS, BATCH_CELLS // len(columns))
    for first in range(0, len(starts), size):
        yield history.read(starts[first : first + size], columns, span_s)


def _extend(
    timeline: list[Stay], verdicts: Ints, starts: Ints, span_s: int, modes: Sequence[Mode]
) -> None:
    names = {mode.id: mode.name for mode in modes} | VERDICT_NAMES
    stays = stays_of(verdicts, starts, span_s, [mode.id for mode in modes])
    if timeline and (end := timeline[-1].end or 0) < stays[0].start:
        stays.insert(0, Stay(end, stays[0].start, "no_data"))
    for stay in stays:
        if timeline and timeline[-1].mode == stay.mode:
            timeline[-1] = timeline[-1]._replace(end=stay.end)
        else:
            timeline.append(stay._replace(name=names[stay.mode]))
