"""Adding readings of any age to history, without announcing anything: files, and late readings."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...models.arrays import Ints, Mask
from ...models.health.habits import Habits
from ...models.measured import Measured, Tally, no_cells
from ...models.rows import MOMENTS, Rows, history_span_s
from ..roster import Roster
from ..store import Store
from ..store.disturbances import save_disturbances
from ..store.events import EventLog
from ..store.measured import MeasuredHistory
from ..ticks import Late, Ticks
from ..tracking.layouts import Layouts
from ..tracking.recorder import BLOCK_CELLS, Recorder

if TYPE_CHECKING:
    from ..feeds import Feed  # the live service does without Polars


def add_to_history(store: Store, feed: "Feed", advance: Callable[[int], None]) -> None:
    """Every measure of a feed. `advance` is told how many more ticks of its first are done."""
    site = store.site()
    if feed.measure == site.measure:
        roster, history = Roster(store.approaches()), _history(store, site.measure)
        recorder = Recorder.start(site.measure, site.tick_s or 0)
        layouts, habits = Layouts(roster, store.network), store.load(Habits)
        for ticks, _ in feed.blocks():
            for block in recorder.blocks(roster.align(ticks)):
                recorded = recorder.rows(block, layouts, habits)
                history.add(*recorder.history(recorded))
                save_disturbances(store, recorded.incidents.disturbances.values())
            advance(len(ticks))
        store.save_approaches(roster.approaches, site.measure)
    add_other_measures(store, feed.parts)
    EventLog(store).reject(feed.rejections)


def add_other_measures(store: Store, parts: Iterable["Feed"]) -> None:
    """Those that the modes do not follow. They are stored as they were read."""
    for part in parts:
        if part.measure != store.site().measure:
            add_as_read(store, part.measure, (ticks for ticks, _ in part.blocks()))


def add_as_read(store: Store, measure: str, blocks: Iterable[Ticks]) -> None:
    tick_s, tally, history = store.site().tick_s or 0, Tally(), _history(store, measure)
    roster = Roster(store.approaches(measure))
    for ticks in map(roster.align, blocks):
        read = ticks.numbers * tick_s, ticks.values, ticks.behind()
        history.add(tally.add(*read, measure=measure, span_s=history_span_s(tick_s)))
    store.save_approaches(roster.approaches, measure)


def add_late(store: Store, late: Late, columns: Ints, width: int, ignored: Mask) -> None:
    """Work the rows that late readings fall in out again, by the stages that live ticks pass.

    Their approaches have these `columns` of all. Those `ignored` are muted or faulty.
    """
    site = store.site()
    history, recorder = (
        _history(store, site.measure),
        Recorder.start(site.measure, site.tick_s or 0),
    )
    habits = (store.load(Habits) or Habits.none()).only(columns, recorder.health.patience)
    muted = dict.fromkeys(np.flatnonzero(ignored).tolist(), 2**62)
    rows_at_once = max(1, BLOCK_CELLS // width)
    for ticks in late.blocks:
        for block in recorder.blocks(ticks):
            measured, rows = recorder.history(recorder.rows(block, None, habits, muted))
            touched = late.touches(measured.start)
            which = np.flatnonzero(touched.any(1))
            for part in np.split(which, range(rows_at_once, len(which), rows_at_once)):
                redone = np.zeros((len(part), width), np.bool_)
                redone[:, columns] = touched[part]
                history.add(*_spread(measured[part], rows, redone, columns), redone=redone)


def _spread(measured: Measured, rows: Rows, redone: Mask, columns: Ints) -> tuple[Measured, Rows]:
    """The redone cells of some columns, in their places among all."""
    cells, touched = no_cells(*redone.shape), redone[:, columns]
    cells[:, columns] = np.where(touched, measured.cells, no_cells(1))
    moments = np.full((len(cells), MOMENTS, redone.shape[1]), np.nan, np.float32)
    for row in np.flatnonzero(np.isin(rows.start, measured.start)):
        at = measured.start.searchsorted(rows.start[row])
        moments[at][:, columns] = np.where(touched[at], rows.moments[row], np.nan)
    return replace(measured, cells=cells), Rows(measured.start, rows.span_s, moments)


def _history(store: Store, measure: str) -> MeasuredHistory:
    return MeasuredHistory(store, measure, store.site().tick_s or 0)
