"""A service's first 90 days at 200 intersections and 10 s ticks, from a cold start, with zones.

Every approach drifts by about a fifth. A fifth of the city has roadworks on days 31 to 44, new
intersections join on days 21 and 51, some detectors stick every day, and the clocks change twice.
The peaks have signal plans of their own, which move queues by about a fifth, and the morning's plan
is replaced on day 69. A tenth of the intersections get announced new ids on day 27. Another tenth
get them untold on day 57, and the offered pairs are confirmed three days later.

Ten different minutes of each day go through the HTTP source, in a request every 30 s. A quarter of
the senders are then two minutes behind, and a twentieth send an hour's backlog. The rest comes in
closed ticks, as from a file. Jobs run in their own process. A step is one tick's CPU time, from
07:00 to 07:30. The store has its [documented bound](commands.md#the-state-folder). The run fails
unless every check holds.
"""

import json
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from modewatch.models.features.moments import VALUE
from modewatch.models.measures import PLAN
from modewatch.models.reductions import mean_seen
from modewatch.models.timeline import modes_at
from modewatch.services.views.site import detector_changes
from modewatch.simulators.planted_feeds import SIDES
from modewatch.simulators.planted_season import (
    DAYS,
    PLANS,
    RENAMING_DAYS,
    STUCK_M,
    TIMEZONE,
    Season,
    at,
)
from modewatch.streaming.edits import RenameDetectors
from modewatch.streaming.edits.detectors import NewId
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.backfill import add_as_read
from modewatch.streaming.refit.thresholds import MARK_S
from modewatch.streaming.runner import refitters
from modewatch.streaming.runner.loop import Runner
from modewatch.streaming.runner.refit_due import RefitSchedule
from modewatch.streaming.site import DAY_S, Site
from modewatch.streaming.sources.http import HttpSource
from modewatch.streaming.store import Store
from modewatch.streaming.store.history import COARSE_S, FINE_DAYS, History
from modewatch.streaming.store.measured import MeasuredHistory
from modewatch.streaming.store.versions import Edits
from modewatch.streaming.ticks import Ticks

from .data import markdown

SHOWN_DAYS = 0, 7, 21, 35, 49, 63, 77, 90  # all but the first are working days
LIVE_S, REQUEST_S, BEHIND_S, BACKLOG_S = 600, 30, 120, 3600
TIMED = 7, 7.5  # the hours between which steps are timed
LEAST_TICKS = 8  # between two looks for a refit that is due
TOLD_DAY, CONFIRMED_DAY = RENAMING_DAYS[0] - 1, RENAMING_DAYS[1] + 3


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
    backlog_kept: float
    """The share of the backlog's detectors whose mean in history is within 5% of what they sent."""


class Check(NamedTuple):
    bound: str
    found: str
    holds: bool


class Soak:
    def __init__(self, season: Season, store: Store, job: refitters.Job) -> None:
        self.season, self.store, self.job = season, store, job
        self.pipeline = Pipeline(store)
        self.schedule = RefitSchedule(self.pipeline)
        self.sent = np.zeros(len(season.approaches), np.int64)
        """How many values each detector has sent."""
        intersection = np.arange(len(self.sent)) // len(SIDES)
        self.behind, self.held_back = intersection % 4 == 1, intersection % 20 == 3

    def day(self, number: int) -> Day:
        ticks, tick_s = self.season.reported(number), self.season.tick_s
        self.steps_s, self.jobs = [], 0
        self.sent += (~np.isnan(ticks.values)).sum(0)
        start = (2 + 7 * number % 20) * 3600 // tick_s
        since, stop = start - BACKLOG_S // tick_s, start + max(LIVE_S // tick_s, 2)
        punctual = replace(ticks, values=ticks.values.copy())
        punctual.values[since:start, self.held_back] = np.nan
        add_as_read(self.store, PLAN, [ticks.others[PLAN]])
        self.replay(number, punctual[:start])
        self.send(number, ticks[start:stop], backlog=ticks[since:start])
        kept = self.kept(ticks[since:start])
        self.replay(number, ticks[self.pipeline.tick + 1 - ticks.numbers[0] :])
        del ticks, punctual
        return self.measure(number, kept)

    def replay(self, number: int, ticks: Ticks) -> None:
        pipeline, tick_s = self.pipeline, self.season.tick_s
        mark = max(LEAST_TICKS, (MARK_S if number == 0 else 3600) // tick_s)
        morning = ticks.numbers.searchsorted([at(number, h).timestamp() / tick_s for h in TIMED])
        for first, stop in pairwise(sorted({*range(0, len(ticks), mark), *morning, len(ticks)})):
            part, timed = ticks[first:stop], bool(morning[0] <= first < morning[1])
            for piece in [part[i : i + 1] for i in range(len(part))] if timed else [part]:
                began = time.process_time()
                pipeline.feed(piece)
                self.steps_s += [time.process_time() - began] * timed
            pipeline.trim()
            if request := self.schedule.begin():
                pipeline.commit()
                self.job.start(request)
                if result := self.job.take():
                    self.schedule.adopt(result)
                self.jobs += 1
        pipeline.commit()

    def send(self, number: int, live: Ticks, *, backlog: Ticks) -> None:
        """Through the HTTP source and the run loop, on a clock that runs as the requests arrive."""
        bodies = defaultdict(list)
        for second, column, reading in self.readings(number, live, np.ones_like(self.behind)):
            arrival = second + BEHIND_S * int(self.behind[column])
            bodies[arrival + -arrival % REQUEST_S].append(reading)
        middle = sorted(bodies)[len(bodies) // 2]
        bodies[middle] += (
            reading for *_, reading in self.readings(number, backlog, self.held_back)
        )
        now = min(bodies)
        with closing(HttpSource(self.pipeline, clock=lambda: now)) as source:
            refitter = refitters.InlineRefitter(self.pipeline, freeze=True)
            runner = Runner(self.pipeline, source, refitter)
            for now in sorted(bodies):
                if now == middle:
                    self.rename(number)
                source.submit(json.dumps(bodies[now]).encode())
                runner.turn()
            runner.commit()

    def readings(self, number: int, ticks: Ticks, senders: np.ndarray) -> Iterator[tuple]:
        """Each with its time, and its sender's first column."""
        seconds = (ticks.numbers * self.season.tick_s).tolist()
        plans, width = self.season.plans(number, ticks.numbers), len(SIDES)
        for second, plan, values in zip(seconds, plans, ticks.values.tolist(), strict=True):
            when = f"{np.datetime64(second, 's')}Z"
            for first in np.flatnonzero(senders)[::width].tolist():
                own = [c for c in range(first, first + width) if values[c] >= 0]
                if queues := {ticks.approaches[c].name: values[c] for c in own}:
                    sender = {"time": when, "intersection": ticks.approaches[first].intersection}
                    yield second, first, sender | {"queues": queues, "plan": PLANS[plan]}

    def rename(self, number: int) -> None:
        """As an operator does while the service runs."""
        if number == TOLD_DAY:
            ids = zip(self.season.ids(number), self.season.ids(number + 1), strict=True)
            rows = [(*old, *new) for old, new in ids if old != new]
        elif number == CONFIRMED_DAY:
            rows = [one.model_dump().values() for one in detector_changes(self.store).renames]
        else:
            return
        if renames := [dict(zip(NewId.model_fields, row, strict=True)) for row in rows]:
            edit = RenameDetectors(renames=renames)
            with Store.editing(self.store.folder) as store:
                Edits(store).add(edit.model_dump_json(), by="soak", summary=edit.apply(store))

    def kept(self, backlog: Ticks) -> float:
        working = self.held_back & ~(backlog.values == STUCK_M).any(0)
        columns = self.pipeline.approach_index.enrol(
            backlog.approaches[column] for column in np.flatnonzero(working)
        )
        history = History.of(self.store)
        starts = np.unique(backlog.numbers * self.season.tick_s // history.span_s) * history.span_s
        stored = mean_seen(history.read(starts, columns).moments[:, VALUE])
        return float(np.isclose(stored, mean_seen(backlog.values[:, working]), rtol=0.05).mean())

    def measure(self, number: int, backlog_kept: float) -> Day:
        pipeline, store = self.pipeline, self.store
        modes, *zone_modes = (len(area.modes) for area in pipeline.in_force.library.areas.values())
        fine_days = min(number + 1, FINE_DAYS + 1)
        rows = fine_days * DAY_S / max(60, pipeline.tick_s)
        rows += (number + 1 - fine_days) * DAY_S / COARSE_S
        row_bytes = 16 * len(pipeline.approach_index) + 4 * len(store.approaches(PLAN))
        morning = np.array([int(at(number, 8).timestamp())])
        return Day(
            memory_mb=int(Path("/proc/self/statm").read_text().split()[1]) * 4096 / 1e6,
            step_ms=1000 * statistics.median(self.steps_s),
            jobs=self.jobs,
            modes=modes,
            zone_modes=sum(zone_modes),
            store_mb=sum(file.stat().st_size for file in store.folder.iterdir()) / 1e6,
            bound_mb=rows * row_bytes / 1e6 + 100,
            morning=str(modes_at(pipeline.timelines["network"], morning)[0]),
            backlog_kept=backlog_kept,
        )

    def stored(self) -> np.ndarray:
        """How many readings history has of each detector, under its last id."""
        index, history = self.store.index(), MeasuredHistory.of(self.store)
        readings = np.zeros(len(index), np.int64)
        for day in history.days():
            cells = history.between(day * DAY_S, (day + 1) * DAY_S, len(index)).cells
            readings += cells["readings"].sum(0, dtype=np.int64)
        return np.array(
            [readings[index.column(a)] if a in index else 0 for a in self.season.ids(DAYS)]
        )

    def checks(self, days: list[Day]) -> list[Check]:
        early, late = (max(day.memory_mb for day in part) for part in (days[:30], days[-30:]))
        fullest = max(day.store_mb / day.bound_mb for day in days)
        most = max(day.modes for day in days)
        mornings = [day.morning for n, day in enumerate(days) if n >= 6 and at(n, 0).weekday() < 5]
        peak, sunday = mornings[0], days[-2].morning
        same, last = mornings.count(peak), mornings[-1]
        outcomes, kept = self.pipeline.progress.outcomes, np.mean([d.backlog_kept for d in days])
        whole = self.stored() == self.sent
        renamed = np.any(np.array(self.season.ids(DAYS)) != self.season.approaches, axis=1)
        return [
            Check(
                "Memory in the last 30 days is at most a tenth above that in the first 30",
                f"{late:.0f} MB against {early:.0f}",
                late <= 1.1 * early,
            ),
            Check("The store keeps within its bound", f"{fullest:.0%} of it at most", fullest <= 1),
            Check("The network has at most 12 modes", f"{most} at most", most <= 12),
            Check(
                "The morning peak of day 7 keeps its id on 90% of working days, and on the last",
                f"{peak} on {same} of {len(mornings)}, and {last} on the last",
                same >= 0.9 * len(mornings) and peak == last != sunday,
            ),
            Check(
                "Readings come late, and none is rejected",
                f"{outcomes.late:,} late, and {outcomes.rejected:,} rejected",
                outcomes.late > 0 == outcomes.rejected,
            ),
            Check(
                "History has the mean of 99% of the backlogs, to within 5%",
                f"{kept:.1%}",
                kept >= 0.99,
            ),
            *(
                Check(
                    f"History counts each reading of {who} once, under its last id",
                    f"{whole[which].sum()} of {which.sum()} detectors",
                    whole[which].all(),
                )
                for who, which in {
                    "a late sender": self.behind | self.held_back,
                    "a renamed detector": renamed,
                    "any other detector": ~(self.behind | self.held_back | renamed),
                }.items()
            ),
        ]


def soak(
    season: Season, folder: Path, *, zones: int | None = None
) -> tuple[list[Day], list[Check]]:
    with (
        Store.writing(folder, repeatable=True) as store,
        closing(refitters.Job(refitters.learn, folder)) as job,
    ):
        store.save(Site(tick_s=season.tick_s, timezone=TIMEZONE, zones=zones))
        store.save(season.network)
        run = Soak(season, store, job)
        days = [run.day(number) for number in range(DAYS)]
        return days, run.checks(days)


def report(days: list[Day], checks: list[Check]) -> None:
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
    verdicts = [(bound, found, "Yes" if holds else "No") for bound, found, holds in checks]
    markdown(("Check", "Found", "Holds"), verdicts)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        days, checks = soak(Season(20, 10, tick_s=10, seed=7), Path(folder))
    report(days, checks)
    if failed := [f"{check.bound}: {check.found}" for check in checks if not check.holds]:
        sys.exit("\n".join(["The soak has failed these checks.", *failed]))


if __name__ == "__main__":
    main()
