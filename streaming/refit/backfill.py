"""Adding readings of any age to history, without announcing anything: files, and late readings."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...models.arrays import Ints, Mask
from ...models.features.history_cells import Measured, Tally, no_cells
from ...models.features.moments import MOMENTS, Rows
from ...models.health.baselines import Baselines
from ...models.measures import PLAN, history_span_s
from ...models.timeline import EARLIEST, LATEST
from ..engine.preprocess import BLOCK_CELLS, Preprocessor, muted_columns
from ..engine.topology import Topologies
from ..store import Store
from ..store.checkpoints import save_approaches
from ..store.events import EventLog
from ..store.history import save_disturbances, save_windows
from ..store.measured import MeasuredHistory
from ..store.versions import Edits
from ..ticks import ApproachIndex, Late, Ticks

if TYPE_CHECKING:
    from ..readers.feeds import Feed


Transaction = Callable[[], AbstractContextManager[None]]
"""It goes around each write, where the work must not be one long transaction."""


def add_to_history(
    store: Store, feed: "Feed", advance: Callable[[int], None], short: Transaction = nullcontext
) -> None:
    """Every measure of a feed. `advance` is told how many more ticks of its first are done."""
    site = store.site()
    if feed.measure == site.measure:
        approach_index, history = store.index(), _history(store, site.measure)
        preprocessor = Preprocessor.start(site.measure, site.tick_s or 0)
        topologies, baselines = Topologies(approach_index, store.network()), store.load(Baselines)
        mutes = Edits(store).decisions().mutes
        for ticks, _ in feed.blocks():
            for block in preprocessor.blocks(approach_index.align(ticks)):
                muted = muted_columns(mutes, approach_index)  # some have only just joined
                clean = preprocessor.rows(block, topologies, baselines, muted)
                measured, rows = preprocessor.history(clean)
                windows = preprocessor.windows(rows)
                with short():
                    save_windows(store, windows)
                    history.add(measured, rows)
                    save_disturbances(store, clean.incidents.disturbances.values())
            advance(len(ticks))
        with short():
            save_approaches(store, approach_index, site)
    add_other_measures(store, feed.parts, short)
    with short():
        EventLog(store).reject(feed.rejections)


def add_other_measures(
    store: Store, parts: Iterable["Feed"], short: Transaction = nullcontext
) -> None:
    """Those beside the site's own. They are stored as they were read, unless they are muted."""
    for part in parts:
        if part.measure != store.site().measure:
            add_as_read(store, part.measure, (ticks for ticks, _ in part.blocks()), short=short)


def add_as_read(
    store: Store,
    measure: str,
    blocks: Iterable[Ticks],
    approach_index: ApproachIndex | None = None,
    short: Transaction = nullcontext,
) -> None:
    """Whoever adds to a measure often keeps its `approach_index`, which is slow to read."""
    tick_s, tally, history = store.site().tick_s or 0, Tally(), _history(store, measure)
    approach_index = store.index(measure) if approach_index is None else approach_index
    mutes = () if measure == PLAN else Edits(store).decisions().mutes
    for ticks in map(approach_index.align, blocks):
        starts, values, readings = read = ticks.numbers * tick_s, ticks.values, ticks.behind()
        if muted := muted_columns(mutes, approach_index):
            until = np.full(values.shape[1], EARLIEST)
            until[[*muted]] = [*muted.values()]
            heard = starts[:, None] >= until
            read = starts, np.where(heard, values, np.float32("nan")), readings * heard
        measured = tally.add(*read, measure=measure, span_s=history_span_s(tick_s))
        with short():
            history.add(measured)
            store.save_approaches(approach_index.approaches, measure)


def add_late(
    store: Store, late: Late, columns: Ints, width: int, ignored: Mask, known: Baselines | None
) -> None:
    """Work the rows that late readings fall in out again, by the stages that live ticks pass.

    Their approaches have these `columns` of all. Those `ignored` are muted or faulty.
    """
    site = store.site()
    history = _history(store, site.measure)
    preprocessor = Preprocessor.start(site.measure, site.tick_s or 0)
    baselines = (known or Baselines.none()).only(columns, preprocessor.health.patience)
    muted = dict.fromkeys(np.flatnonzero(ignored).tolist(), LATEST)
    rows_at_once = max(1, BLOCK_CELLS // width)
    for ticks in late.blocks:
        for block in preprocessor.blocks(ticks):
            measured, rows = preprocessor.history(preprocessor.rows(block, None, baselines, muted))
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
