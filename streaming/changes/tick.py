"""Giving a folder another tick. Its history, its modes and its open readings carry over."""

import math
from dataclasses import replace

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.history_cells import Counts, Measured, Tally
from ...models.features.moments import Downsampler, Rows
from ...models.health.baselines import Baselines
from ...models.incidents.watch import watches
from ...models.measures import RULES
from ...models.modes.converted import rescaled
from ..binning.renaming import retime_live
from ..engine.anomalies import ExpectedValues
from ..engine.other_measures import OtherBaselines
from ..engine.step import EngineState
from ..events import IncidentStarted
from ..site import DAY_S
from ..store import Store
from ..store.checkpoints import Progress
from ..store.engine_state import checkpoint
from ..store.history import FINE_DAYS, History
from ..store.measured import GLANCE_ROWS, MeasuredHistory
from ..store.versions import convert_libraries
from .detectors import end_episodes

PART_CELLS = 1_000_000  # rows × approaches that are converted at once


def change_tick(store: Store, tick_s: int) -> None:
    from ...models.controllers.estimator import Estimator

    site = store.site()
    old, new = History(store, site.tick_s), History(store, tick_s)
    checkpoint(store)
    factors, state = _factors(store, tick_s), store.load(EngineState)
    now = (state and state.time) or 0
    closed = now // tick_s - 1 if now else None
    # The rows that both ticks would write to are worked out again from the live readings.
    again = now - now % math.lcm(old.span_s, new.span_s)
    for measure, since in retime_live(store, tick_s, closed, again).items():
        history = MeasuredHistory.of(store, measure)
        starts = history.starts(old.span_s, again, now + 1)
        if len(starts) and since < starts[0] + old.span_s:
            history.take(starts, old.span_s)
    if old.span_s != new.span_s or (factors != 1).any():
        for measure in store.measures():
            _convert_history(store, measure, tick_s, factors)
        convert_libraries(store, lambda library: rescaled(library, factors))
        for kind in (Baselines, OtherBaselines, ExpectedValues):  # until the next refit
            store.drop(kind)
    if new.span_s < old.span_s:
        replace(Progress.of(store), stretched_until=new.until()).save(store)
    same_incidents = site.measure.is_queue and watches(site.measure, tick_s)
    end_episodes(store, lambda event: not (same_incidents and isinstance(event, IncidentStarted)))
    if state:
        fresh = EngineState.start(replace(site, tick_s=tick_s))
        fresh.preprocessor.tick = closed
        if same_incidents:  # they go by seconds, and not by ticks
            fresh.preprocessor.incidents = state.preprocessor.incidents
        kept = ("areas", "local", "unusual", "library", "zoning")
        store.save(replace(fresh, **{name: getattr(state, name) for name in kept}))
    store.drop(Estimator)


def _factors(store: Store, tick_s: int) -> Floats:
    """A count is that of a tick, or of its detector's own interval if that is longer."""
    site, width = store.site(), len(store.approaches())
    history = History(store, site.tick_s)
    if RULES[site.measure].fold != "sum" or not len(starts := history.starts()[-GLANCE_ROWS:]):
        return np.ones(width, np.float32)
    held_s = history.span_s * (~np.isnan(history.read(starts, np.arange(width)).level)).sum(0)
    readings = MeasuredHistory.of(store).read(starts, width, history.span_s).cells["readings"]
    own_s = held_s / np.maximum(readings.sum(0), 1)
    own_s = np.where(own_s > 0, own_s, np.median(own_s))
    factors: Floats = np.maximum(own_s, tick_s) / np.maximum(own_s, site.tick_s or 0)
    return factors.astype(np.float32)


def _convert_history(store: Store, measure: str, tick_s: int, factors: Floats) -> None:
    source = MeasuredHistory.of(store, measure)
    target, spans = MeasuredHistory(store, measure, tick_s), History(store, tick_s)
    fine_from = DAY_S * min(source.days()[-FINE_DAYS:], default=0)
    thinned_s = {*source.spans_s()} - {History.of(store).span_s}
    rows_at_once = max(1, PART_CELLS // len(store.approaches(measure)))
    for old_s, stored in [(span_s, source.starts(span_s)) for span_s in source.spans_s()]:
        for starts in _parts(stored, rows_at_once * min(old_s, spans.span_s), spans.coarse_s):
            new_s = spans.coarse_s if old_s in thinned_s or starts[0] < fine_from else spans.span_s
            measured, rows = source.take(starts, old_s)
            cells = Tally().add(*_shared_out(measured, new_s), measure=measure, span_s=new_s)
            if rows := rows and _in_rows_of(new_s, rows, factors):
                cells = cells.with_rows(rows.start)
            target.add(cells, rows)


def _parts(starts: Ints, length_s: int, row_s: int) -> list[Ints]:
    """None holds a part of a new row, or reaches far into another day."""
    length_s = row_s * max(1, min(length_s, DAY_S) // row_s)
    return np.split(starts, np.flatnonzero(np.diff(starts // length_s)) + 1)


def _shared_out(rows: Measured, span_s: int) -> tuple[Ints, Floats, Counts]:
    """The readings of longer rows at even steps, where the true ones would replace them."""
    steps, cells = np.arange(count := -(-rows.span_s // span_s)), rows.cells[:, None]
    shares = np.clip(cells["readings"].astype(int), 1, count)
    there = steps[:, None] * shares % count < shares
    values = cells["value"] / (shares if RULES[rows.measure].fold == "sum" else 1)
    values, readings = np.where(there, values, np.nan), there * (cells["readings"] // shares)
    starts, shape = rows.start[:, None] + steps * rows.span_s // count, (-1, cells.shape[2])
    return starts.ravel(), values.reshape(shape).astype("f4"), readings.reshape(shape).astype("u1")


def _in_rows_of(span_s: int, rows: Rows, factors: Floats) -> Rows:
    powers = np.array([1, 1 / 2, 2, 2], np.float32)[:, None]  # of the four moments
    rows = replace(rows, moments=rows.moments * factors**powers)
    if span_s < rows.span_s:
        starts = np.arange(rows.start[0] - rows.start[0] % span_s, rows.end[-1], span_s)
        source = np.maximum(rows.start.searchsorted(starts, "right") - 1, 0)
        rows = Rows(starts, span_s, rows.moments[source])[starts < rows.end[source]]
    return Downsampler(span_s).add(rows)
