"""The commands that read a long period, on a year of 200 intersections with a reading a minute.

The year is the soak's city with counts, plans and a timetable, followed live from its first week.
Its latest 35 days have a row a minute and the others a row per 15 minutes, so the first and the
last tenth differ. Each figure is the CPU time and the peak memory of one whole command. `compare`
takes one half of the period against the other. The target is linear time, and at most 1 GB.
"""

import tempfile
from contextlib import closing
from pathlib import Path

from modewatch.simulators.planted_season import TIMEZONE, Season, at
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.runner import refitters
from modewatch.streaming.runner.refit_due import RefitSchedule
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store

from .data import apart, cost, markdown
from .every_stage import commit, switch_on, with_others

YEAR, TENTH, LEARNING_DAYS = 365, 36, 8
PERIODS = {
    "The first tenth": (0, TENTH),
    "The last tenth": (YEAR - TENTH, YEAR),
    "The year": (0, YEAR),
}


def follow(season: Season, folder: Path) -> None:
    with (
        Store.writing(folder, repeatable=True) as store,
        closing(refitters.Job(refitters.learn, folder)) as job,
    ):
        store.save(Site(tick_s=season.tick_s, timezone=TIMEZONE))
        store.save(season.network)
        schedule = RefitSchedule(pipeline := Pipeline(store))
        for number in range(YEAR):
            pipeline.feed(day := with_others(season.day(number)), Outcomes())
            commit(pipeline, day)
            pipeline.trim()
            pipeline.commit()
            if number < LEARNING_DAYS and (request := schedule.begin()):
                job.start(request)
                if result := job.take():
                    schedule.adopt(result)
            if number == LEARNING_DAYS:
                switch_on(store)
                pipeline.reload()
        pipeline.commit()


def commands(first: int, stop: int, out: Path) -> dict[str, list[str]]:
    middle = (first + stop) // 2
    days = (f"{at(n, 0):%F}" for n in (first, middle - 1, middle, stop - 1, stop))
    start, before, after, last, end = days
    return {
        "report": ["--from", start, "--to", last, "--out", str(out)],
        "rank": ["--from", start, "--to", last],
        "compare": ["--before", start, before, "--after", after, last, "--corridor", "J0,J19"],
        "export history": ["--from", start, "--to", end],
    }


def measure(folder: Path) -> None:
    columns = [commands(*period, folder / "report.html") for period in PERIODS.values()]
    rows = [
        (f"`{name}`", *(str(cost(*name.split(), "--state", folder, *c[name])) for c in columns))
        for name in columns[0]
    ]
    markdown(("Command", *PERIODS), rows)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        apart(follow, Season(20, 10, tick_s=60, seed=7), Path(folder))
        measure(Path(folder))


if __name__ == "__main__":
    main()
