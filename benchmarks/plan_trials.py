"""A trip's mean delay in `plans trial`, in seconds. The method was chosen on grids 1 to 5.

SUMO's tools time a plan for each scenario, and one plan for all. Each mode gets the plan of its
commonest scenario.

**Shuffled days** have two visits to each scenario. Modes are learned from a `paper` run under
random plans. "Told" starts each scenario's plan after three minutes, by SUMO's sudden switch, which
favours it. The last column has one seed, and `BENCH_SEEDS` sets those of the others.

**Whole days** are one run each, after learning two days under a timetable. That changes in the
middle of each regular ramp, and the wider one gives each peak 30 minutes more on both sides. No
other table is tried. On the early day the peaks shift by 30 to 45 minutes. On the event's day they
shift the other way, and the district is heavy around noon.
"""

import itertools
import json
import os
import random
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean, stdev

import numpy as np

from modewatch.models.measures import Measure
from modewatch.models.plans.timetable import Breakpoint, Timetable
from modewatch.models.timeline import modes_at
from modewatch.simulators.rig import bench
from modewatch.simulators.scenario import Scenario
from modewatch.simulators.schedules import PLANS, RAMP, build_schedule
from modewatch.simulators.trial import ClosedLoop, Day
from modewatch.simulators.truth import score_timeline
from modewatch.streaming.edits.modes import AttachPlan

from .data import markdown
from .plan_runs import ONE_PLAN, PEAKS, Grid, Switches, Traffic
from .runs import networks

SEEDS = int(os.environ.get("BENCH_SEEDS", 5))
RESUME = "BENCH_RESUME" in os.environ  # keeps the closed loop's results too, after a break
LAG_S, PLAN_S = 180, 1200
Result = dict[str, float]


def kept(path: Path, run: Callable[[], Day], traffic: Traffic, *, again: bool = False) -> Result:
    if not path.exists() or (again and not RESUME):
        day = run()
        scores = score_timeline(day.modes, traffic.truth) or {}
        path.write_text(json.dumps(scores | {"delay_s": day.delay_s, "plans": day.switches}))
    return json.loads(path.read_text())


@contextmanager
def learned(grid: Grid, history: list[tuple[Traffic, Switches]]) -> Iterator[tuple[Path, int]]:
    """A state folder in which each mode has its commonest scenario's plan, and how many modes."""
    with bench(measure=Measure.QUEUE_M) as site:
        library = site.learn([grid.feed(*day) for day in history])
        truth = [stay for traffic, _ in history for stay in traffic.truth if stay.mode != RAMP]
        times = np.concatenate([np.arange(stay.start, stay.end, 60) for stay in truth])
        found, labels = modes_at(site.hindsight(), times), modes_at(truth, times)
        for mode in (ids := library.areas["network"].ids):
            for plan, _ in Counter(labels[found == mode].tolist()).most_common(1):
                AttachPlan(mode=mode, plan=plan).apply(site.store)
        site.store.commit()
        yield site.store.folder, len(ids)


@contextmanager
def closed(config: Path, state: Path, traffic: Traffic) -> Iterator[ClosedLoop]:
    with tempfile.TemporaryDirectory() as scratch:
        yield ClosedLoop.of(Scenario.read(config, Path(scratch)), state, traffic.date)


def shuffled_day(grid: Grid, seeds: int, arms: str = "") -> dict[str, list[Result]]:
    rng = random.Random(grid.network)
    past = Traffic("paper", build_schedule("paper", rng), 0)
    switches = [  # never the opposite peak's plan, under which the grid locks up
        (second, rng.choice([visit.scenario, visit.scenario, ONE_PLAN, "mixed"]))
        for visit in past.segments
        for second in range(visit.start_s + LAG_S, visit.end_s - PLAN_S // 2, PLAN_S)
    ]
    order = 2 * [*PEAKS]
    while rng.shuffle(order) or any(a == b for a, b in itertools.pairwise(order)):
        pass
    today = Traffic("shuffled", build_schedule([(s, rng.randint(30, 90)) for s in order], rng), 1)
    late = [(visit.start_s + LAG_S, visit.scenario) for visit in today.segments]
    with (
        learned(grid, [(past, switches)]) as (state, count),
        closed(grid.config(today), state, today) as loop,
        closed(grid.config(today, late), state, today) as told,
    ):
        runs = {"one": loop.baseline, "told": told.baseline, "modes": loop.by_mode}
        runs["lost"] = partial(loop.by_mode, lost=0.1)
        return {
            name: [
                kept(
                    grid.folder / f"{name}-{seed}.json",
                    partial(run, seed),
                    today,
                    again=name in ("modes", "lost"),
                )
                | {"learned": count, "changes": len(order) - 1}
                for seed in range(1 if name == "lost" else seeds)
            ]
            for name, run in runs.items()
            if name in arms or not arms
        }


def whole_day(name: str, day: int, morning: int, evening: int, *, event: bool = False) -> Traffic:
    """The peaks are so many minutes late. An event brings the district's traffic at noon."""
    plan = [*PLANS["daily"]]
    for place, minutes in (0, morning), (4, evening - morning), (8, -evening):
        plan[place] = plan[place][0], plan[place][1] + minutes
    if event:
        plan[4:5] = ("midday", 90), ("district", 90), ("midday", plan[4][1] - 180)
    return Traffic(name, build_schedule(plan, random.Random()), day)


def table(early_min: int) -> Switches:
    """It changes in the middle of each ramp of the regular day, or so much further from a peak."""
    day, switches = whole_day("", 0, 0, 0).segments, [(0, "night")]
    for before, ramp, after in zip(day, day[1:], day[2:], strict=False):
        if ramp.scenario == RAMP:
            wider_s = 60 * early_min * ((before.scenario in PEAKS) - (after.scenario in PEAKS))
            switches.append(((ramp.start_s + ramp.end_s) // 2 + wider_s, after.scenario))
    return switches


WIDER_MIN = (0, 30)
DAYS = (
    whole_day("regular", 2, 0, 0),
    whole_day("early", 2, -45, 30),
    whole_day("event", 2, 30, -45, event=True),
)


def whole_days(grid: Grid, arms: str = "") -> dict[str, dict[str, Result]]:
    past = whole_day("monday", 0, 15, -15), whole_day("tuesday", 1, -15, 15, event=True)
    results = {}
    with learned(grid, [(day, table(0)) for day in past]) as (state, count):
        for today in DAYS:
            with closed(grid.config(today), state, today) as loop:
                loops = {}
                for minutes in WIDER_MIN:
                    points = tuple(Breakpoint(today.day, *switch) for switch in table(minutes))
                    engine = replace(loop.engine, timetable=Timetable(points))
                    loops[f"table{minutes}"] = replace(loop, engine=engine)
                runs = {n: partial(own.baseline, 0, timetable=True) for n, own in loops.items()}
                runs["modes"] = partial(loops["table0"].by_mode, 0)
                results[today.name] = {
                    name: kept(
                        grid.folder / f"{today.name}-{name}.json", run, today, again=name == "modes"
                    )
                    | {"learned": count}
                    for name, run in runs.items()
                    if name in arms or not arms
                }
    return results


def shuffled_row(network: int, runs: dict[str, list[Result]]) -> tuple[object, ...]:
    delays = [[run["delay_s"] for run in runs[name]] for name in ("one", "told", "modes")]
    (one, told, ours), loop = map(fmean, delays), runs["modes"]
    ari, switches = (fmean(run[key] for run in loop) for key in ("ari", "plans"))
    return (
        *(network, len(loop)),
        *(f"{fmean(own):.1f} ± {stdev(own):.1f}" for own in delays),
        *(f"{(one - ours) / (one - told):.0%}", f"{ari:.2f}", loop[0]["learned"]),
        *(f"{switches:.1f}", f"{runs['lost'][0]['delay_s']:.1f}"),
    )


def whole_rows(network: int, days: dict[str, dict[str, Result]]) -> Iterator[tuple[object, ...]]:
    for name, runs in days.items():
        *tables, ours = delays = [run["delay_s"] for run in runs.values()]
        yield (
            *(network, name.capitalize()),
            *(f"{delay_s:.1f}" for delay_s in delays),
            f"{ours / min(tables) - 1:+.1%}",
            f"{runs['modes']['plans']}, for {runs['table0']['plans']}",
        )


def main() -> None:
    delays = "One plan", "Told", "By mode", "Share of the gain"
    modes = "Live ARI", "Modes, of 4", "Switches, for 7 changes", "A tenth lost"
    markdown(
        ("Grid", "Seeds", *delays, *modes),
        [shuffled_row(n, shuffled_day(Grid(n), SEEDS)) for n in networks()],
    )
    delays = "Timetable", "Wider timetable", "By mode", "Against the better table"
    markdown(
        ("Grid", "Day", *delays, "Switches, for the table's"),
        [row for n in networks() for row in whole_rows(n, whole_days(Grid(n)))],
    )


if __name__ == "__main__":
    main()
