"""A service's first 90 days at 200 intersections and 10 s ticks, from a cold start, with zones.

Every approach drifts by about a fifth. A fifth of the city has roadworks on days 31 to 44, new
intersections join on days 21 and 51, some detectors stick every day, and the clocks change twice.
Refits and partitions run in the job's own process, as in a service. Steps are timed one tick at a
time over the first hour of each day's morning peak, by CPU time. The bound on the store is the one
in [the state folder](commands.md#the-state-folder).
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_season import DAYS, TIMEZONE, Season, at
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.thresholds import MARK_S
from modewatch.streaming.runner import refitters
from modewatch.streaming.runner.refit_due import RefitSchedule
from modewatch.streaming.site import DAY_S, Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.history import COARSE_S, FINE_DAYS

from .data import markdown

SHOWN_DAYS = 0, 7, 21, 35, 49, 63, 77, 90  # all but the first are working days


class Day(NamedTuple):
    memory_mb: float
    step_ms: float
    jobs: int
    modes: int
    zone_modes: int
    store_mb: float
    bound_mb: float
    morning: str
    """The network's mode at 08:00."""


def soak(season: Season, folder: Path, *, zones: int | None = None) -> Iterator[Day]:
    with (
        Store.writing(folder, repeatable=True) as store,
        closing(refitters.Job(refitters.learn, folder)) as job,
    ):
        store.save(Site(tick_s=season.tick_s, timezone=TIMEZONE, zones=zones))
        store.save(season.network)
        schedule = RefitSchedule(pipeline := Pipeline(store))
        for number in range(DAYS):
            ticks, steps_s, runs = season.day(number), [], 0
            mark = max(1, (MARK_S if number == 0 else 3600) // season.tick_s)
            for first in range(0, len(ticks), mark):
                part = ticks[first : first + mark]
                timed = 7 * 3600 <= first * season.tick_s < 8 * 3600
                for piece in [part[i : i + 1] for i in range(len(part))] if timed else [part]:
                    began = time.process_time()
                    pipeline.feed(piece, Outcomes())
                    steps_s += [time.process_time() - began] * timed
                pipeline.trim()
                pipeline.commit()
                if request := schedule.begin():
                    job.start(request)
                    if result := job.take():
                        schedule.adopt(result)
                    runs += 1
            pipeline.commit()
            del ticks, part, piece
            yield _measure(pipeline, number, 1000 * statistics.median(steps_s), runs)


def _measure(pipeline: Pipeline, number: int, step_ms: float, runs: int) -> Day:
    areas = pipeline.in_force.library.areas.values() if pipeline.in_force.library else ()
    modes, *zone_modes = (len(area.modes) for area in areas)
    fine_days = min(number + 1, FINE_DAYS + 1)
    rows = (
        fine_days * DAY_S / max(60, pipeline.tick_s) + (number + 1 - fine_days) * DAY_S / COARSE_S
    )
    morning = np.array([int(at(number, 8).timestamp())])
    return Day(
        memory_mb=int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6,
        step_ms=step_ms,
        jobs=runs,
        modes=modes,
        zone_modes=sum(zone_modes),
        store_mb=sum(file.stat().st_size for file in pipeline.store.folder.iterdir()) / 1e6,
        bound_mb=rows * len(pipeline.approach_index) * 16 / 1e6 + 100,
        morning=str(modes_at(pipeline.timelines["network"], morning)[0]),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        report(list(soak(Season(20, 10, tick_s=10, seed=7), Path(folder))))


def report(days: list[Day]) -> None:
    rows = []
    for first, last in pairwise(SHOWN_DAYS):
        part, day = days[first:last], days[last - 1]
        rows.append(
            (
                f"{first + 1} to {last}",
                f"{max(each.memory_mb for each in part):.0f}",
                f"{statistics.median(each.step_ms for each in part):.1f}",
                sum(each.jobs for each in part),
                f"{day.modes} and {day.zone_modes}",
                f"{day.store_mb:.0f} of {day.bound_mb:.0f}",
                day.morning,
            )
        )
    header = "Days", "Memory, MB", "Step, ms", "Jobs", "Modes of the network and its zones"
    markdown((*header, "Store and its bound, MB", "Mode at 08:00 on the last"), rows)
    working = [day.morning for n, day in enumerate(days) if n >= 6 and at(n, 0).weekday() < 5]
    print(
        f"From day 7, the mode at 08:00 is {working[0]} on {working.count(working[0])} of "
        f"{len(working)} working days."
    )


if __name__ == "__main__":
    main()
