"""The engine alone, tick by tick, with each tick's commit to the disk, by the wall clock.

A made-up region has 20 zones and sends queues every 10 s, of which 2% are lost. With every stage
on, it also sends counts and plans, and has expected values, a timetable and a plan attached to
each mode. Halfway, every intersection changes its mode at once. The target for a tick with its
commit is 30 ms at 10,000 intersections. Growth is shown from a tenth, since ten times as many take
minutes to learn; [Kafka load](#kafka-load) has those.
"""

import gc
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from modewatch.models.compiled import load_kernels
from modewatch.services.cli import GC_THRESHOLD
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.planted_season import grid
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit import job
from modewatch.streaming.site import DAY_S, Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import Zonings
from modewatch.streaming.ticks import Ticks
from modewatch.streaming.zoning import Zoning

from .data import apart, markdown
from .every_stage import commit, switch_on, with_others

TICK_S, ZONES, VISIT_MINUTES = 10, 20, 15
SITES = (10_000, False), (10_000, True), (1000, True)
HEADER = (
    *("Intersections", "Stages", "Step", "With its commit"),
    *("Mean", "95%", "Longest", "First tick", "Memory"),
)


def minutes(size: int, every_stage: bool, modes: list[str], start: int) -> Iterator[Ticks]:
    """A visit to each mode, a minute at a time."""
    rng, layout = np.random.default_rng(start), None
    for minute, mode in enumerate(np.repeat(modes, VISIT_MINUTES).tolist()):
        time_s = start + 60 * minute
        ticks = plant(PEAKS, [(mode, 1)], seed=time_s, intersections=size, start=time_s).ticks
        ticks = replace(ticks, approaches=(layout := layout or ticks.approaches))
        ticks.values[rng.random(ticks.values.shape) < 0.02] = np.nan
        yield with_others(ticks) if every_stage else ticks


def part(ticks: Ticks, rows: slice) -> Ticks:
    return replace(ticks[rows], others={name: own[rows] for name, own in ticks.others.items()})


def learn(folder: Path, size: int, every_stage: bool) -> None:
    with Store.writing(folder, repeatable=True) as store:
        store.save(Site(tick_s=TICK_S))
        store.save(grid(100, size // 100))
        zone_of = {f"J{i}": f"Z{1 + i * ZONES // size}" for i in range(size)}
        names = {zone: zone for zone in zone_of.values()}
        Zonings(store).add(Zoning(1, zone_of, names, ZONES, MONDAY, DAY_S, None, (), imported=True))
        pipeline = Pipeline(store)
        for minute in minutes(size, every_stage, [*PEAKS], MONDAY):
            pipeline.feed(minute)
            commit(pipeline, minute)
        if not (result := job.learn(store)):
            raise RuntimeError("nothing was learned")
        result.apply(store)
        if every_stage:
            switch_on(store)
        store.commit()


def follow(folder: Path, size: int, every_stage: bool) -> list[str]:
    gc.set_threshold(GC_THRESHOLD)
    load_kernels()  # as a service does before it is ready
    start, times_ms = MONDAY + 60 * VISIT_MINUTES * len(PEAKS), []
    with Store.writing(folder) as store:
        (pipeline := Pipeline(store)).prepare()
        for minute in minutes(size, every_stage, ["across", "inbound"], start):
            for tick in range(len(minute)):
                ticks, open_row = (part(minute, slice(first, tick + 1)) for first in (tick, 0))
                began = time.perf_counter()
                pipeline.feed(ticks)
                stepped = time.perf_counter()
                commit(pipeline, open_row)
                times_ms.append(1000 * (np.array([stepped, time.perf_counter()]) - began))
    peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    steps, (first, *whole) = np.transpose(times_ms)
    figures = np.median(steps), np.median(whole), np.mean(whole), *np.quantile(whole, [0.95, 1])
    return [*(f"{ms:,.0f} ms" for ms in (*figures, first)), f"{peak_mb:,.0f} MB"]


def main() -> None:
    rows = []
    for size, every_stage in SITES:
        with tempfile.TemporaryDirectory() as folder:
            apart(learn, Path(folder), size, every_stage)
            figures = apart(follow, Path(folder), size, every_stage)
        rows.append((f"{size:,}", "Every one" if every_stage else "Queues alone", *figures))
    markdown(HEADER, rows)


if __name__ == "__main__":
    main()
