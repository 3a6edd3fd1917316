"""Stored history, labelled with one library.

It is worked out in blocks that lie fixed in time, so that every period gives the same answer.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.features.smoothing import SmoothedRows
from ...models.features.windows import Windows
from ...models.modes.library import Library, Mode
from ...models.modes.tracker import MIN_COVERAGE, hindsight, stays_of
from ...models.timeline import (
    ALWAYS,
    HINDSIGHT,
    VERDICT_NAMES,
    Stay,
    between,
    overlay,
    with_no_data,
)
from ..events import INTERSECTION, NETWORK, level_of
from ..refit.other_measures import OtherHistory
from ..store import Store
from ..store.events import Timelines
from ..store.history import History
from ..ticks import ApproachIndex

BLOCK_CELLS = 5_000_000  # rows × approaches in memory at once
BLOCK_ROWS = 1440, 480, 240  # the first that fits
CONTEXT_ROWS = 60  # on each side of a block, for the averages and the best path to settle


class Hindsight:
    def __init__(self, store: Store, library: Library) -> None:
        self._history, self._library = History.of(store), library
        self._index, self._others = ApproachIndex(store.approaches()), OtherHistory(store)
        fitting = (rows for rows in BLOCK_ROWS if rows * len(self._index) <= BLOCK_CELLS)
        self._block_rows = next(fitting, BLOCK_ROWS[-1])
        self._areas = cache(self._label_areas)

    def area(self, scope: str, start: int, end: int) -> list[Stay]:
        return self._joined(self._areas, start, end)[scope]

    def intersections(self, only: str | None = None, period: tuple[int, int] = ALWAYS) -> Timelines:
        columns = [
            c for c, a in enumerate(self._index.approaches) if only in (None, a.intersection)
        ]
        label = partial(self._label_intersections, np.array(columns))
        return self._joined(label, *period) if columns else {}

    def everything(self) -> dict[str, Timelines]:
        """By level."""
        levels: dict[str, Timelines] = defaultdict(dict)
        for scope, stays in self._joined(self._areas, *ALWAYS).items():
            levels[level_of(scope)][scope] = stays
        return levels | {INTERSECTION: self.intersections()}

    def _joined(self, label: Callable[[int, int], Timelines], start: int, end: int) -> Timelines:
        """Thinned rows go before the few late ones that may have come for their time."""
        timelines: Timelines = defaultdict(list)
        margin_s = self._history.coarse_s  # a stay goes on through one missing row
        for span_s, starts in self._history.overlapping(start - margin_s, end + margin_s):
            block_s = span_s * self._block_rows
            parts: Timelines = defaultdict(list)
            for first in (np.unique(starts // block_s) * block_s).tolist():
                for scope, stays in label(span_s, first).items():
                    parts[scope] += between(stays, max(start, first), min(end, first + block_s))
            for scope, stays in parts.items():
                timelines[scope] = with_no_data(overlay(stays, timelines[scope]))
        return timelines

    def _label_areas(self, span_s: int, first: int) -> Timelines:
        every, timelines = self._read(np.arange(len(self._index)), span_s, first), {}
        for scope, area in self._library.areas.items():
            smoothed = SmoothedRows.of(
                self._others.beside(every.columns(area.prototypes.columns), area.prototypes.others)
            )
            timelines[scope] = _stays(hindsight(area.prototypes, smoothed), every, area.modes)
        return timelines

    def _label_intersections(self, columns: Ints, span_s: int, first: int) -> Timelines:
        rows, local = self._read(columns, span_s, first), self._library.local
        model = replace(local.model, load_scale=local.model.load_scale.only(columns))
        places, owner = np.unique(self._index.owner[columns], return_inverse=True)
        return {
            self._index.intersections[place]: _stays(verdicts, rows, local.modes)
            for place, verdicts in zip(places, model.hindsight(rows, owner).T, strict=True)
        }

    def _read(self, columns: Ints, span_s: int, first: int) -> Rows:
        start, end = (first + span_s * n for n in (-CONTEXT_ROWS, self._block_rows + CONTEXT_ROWS))
        starts = dict(self._history.overlapping(start, end))[span_s]
        return self._history.read(starts, columns, span_s)


def _stays(verdicts: Ints, rows: Rows, modes: Sequence[Mode]) -> list[Stay]:
    names = {mode.id: mode.name for mode in modes} | VERDICT_NAMES
    stays = stays_of(verdicts, rows.start, rows.span_s, [mode.id for mode in modes])
    return [Stay(stay.start, stay.end, stay.mode, names[stay.mode], HINDSIGHT) for stay in stays]


def network_windows(store: Store, library: Library) -> Iterator[tuple[Rows, Windows, Ints]]:
    """The detailed history in batches: its rows, their windows, and each window's verdict."""
    history, area = History.of(store), library.areas[NETWORK]
    starts, columns, others = history.starts(), area.prototypes.columns, OtherHistory(store)
    size = max(BLOCK_ROWS[-1], BLOCK_CELLS // len(columns))
    for first in range(0, len(starts), size):
        if rows := history.read(starts[first : first + size], columns).covered(MIN_COVERAGE):
            windows = history.windows(rows)
            smoothed = SmoothedRows.of(others.beside(rows, area.prototypes.others))
            yield rows, windows, hindsight(area.prototypes, smoothed)[windows.middle]
