"""Switches on what queues alone leave idle: counts, plans, expected values and a timetable."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from modewatch.models.expected.learn import LEAST_DAYS, learn_expected
from modewatch.models.features.moments import Rows
from modewatch.models.measures import PLAN, Measure
from modewatch.models.plans.timetable import Breakpoint, Timetable
from modewatch.simulators.planted_feeds import MONDAY
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.edits.modes import AttachPlan
from modewatch.streaming.engine.anomalies import ExpectedValues
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.site import DAY_S
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import library_in_force
from modewatch.streaming.ticks import Approach, Late, Ticks

BASE, QUEUE_M_A_VEHICLE = "Base", 5
TIMETABLE = Timetable((Breakpoint(0, 0, BASE), Breakpoint(0, 7 * 3600, "Peak")))


def with_others(ticks: Ticks) -> Ticks:
    """Each approach also has a count, and each intersection names its plan."""
    plans, counts = _plans(ticks.approaches), np.round(ticks.values / QUEUE_M_A_VEHICLE)
    named = Ticks(ticks.numbers, plans, np.ones((len(ticks), len(plans)), np.float32))
    return replace(ticks, others={Measure.COUNT: replace(ticks, values=counts), PLAN: named})


def add_columns(feed: Path) -> None:
    """The same for a plain feed."""
    count = (pl.col("queue_m") / QUEUE_M_A_VEHICLE).round().cast(pl.Int32)
    pl.read_csv(feed).with_columns(count=count, plan=pl.lit(BASE)).write_csv(feed)


def commit(pipeline: Pipeline, ticks: Ticks) -> None:
    """As a live source does, it gives history the other measures of these ticks."""
    pipeline.write()
    for measure, own in ticks.others.items():
        pipeline.backfill(Late(measure, own.approaches, own.numbers, [own], np.isfinite))
    pipeline.commit()


def switch_on(store: Store) -> None:
    """Once it has modes. Where history is too short, expected values are from made-up hours."""
    store.save(TIMETABLE)
    for mode in (mode for area in library_in_force(store).areas.values() for mode in area.ids):
        AttachPlan(mode=mode, plan=f"For {mode[-2:]}").apply(store)
    if not (store.load(ExpectedValues) or ExpectedValues()).by_measure:
        starts, owner = MONDAY + np.arange(0, LEAST_DAYS * DAY_S, 3600), store.index().owner
        values = 60 * np.random.default_rng(0).random((len(starts), 1, len(owner)), np.float32)
        at = SiteCalendar.of(store.site()).locate(starts)
        if not (model := learn_expected(Rows(starts, 3600, values), at, owner, 1)):
            raise RuntimeError("no expected values were learned")
        store.save(ExpectedValues(dict.fromkeys((Measure.QUEUE_M, Measure.COUNT), model)))
    store.commit()


@cache
def _plans(approaches: tuple[Approach, ...]) -> tuple[Approach, ...]:
    return tuple(dict.fromkeys(Approach(id_, BASE) for id_, _ in approaches))
