"""A refit in a fresh process, after an earlier one. It draws 20 zones, and learns all modes, the
detectors' baselines and the expected values. The city is the soak's, with a reading a minute. The
target at 10,000 intersections is 60 s and 1.5 GB.
"""

import resource
import tempfile
import time
from pathlib import Path

from modewatch.simulators.planted_season import TIMEZONE, Season
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.job import learn
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store

from .data import Cost, apart, markdown

ZONES = 20
CASES = ((10, 10), 35), ((10, 10), 365), ((40, 25), 35), ((100, 100), 35)  # grids, and their days


def record(season: Season, days: int, folder: Path) -> None:
    with Store.writing(folder) as store:
        store.save(Site(tick_s=season.tick_s, timezone=TIMEZONE, zones=ZONES))
        store.save(season.network)
        pipeline = Pipeline(store)
        for number in range(days):
            day = season.day(number)
            for first in range(0, len(day), 60):
                pipeline.feed(day[first : first + 60], Outcomes())
                pipeline.trim()
                pipeline.commit()


def refit(folder: Path) -> Cost:
    with Store.writing(folder) as store:
        if not (result := learn(store)):
            raise RuntimeError("nothing was learned")
        cost = Cost(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        result.apply(store)
        store.commit()
    return cost


def row(season: Season, days: int) -> tuple[object, ...]:
    with tempfile.TemporaryDirectory() as name:
        apart(record, season, days, folder := Path(name))
        apart(refit, folder)
        size_gb = sum(file.stat().st_size for file in folder.iterdir() if file.is_file()) / 1e9
        return f"{season.size:,}", days, f"{size_gb:.1f} GB", apart(refit, folder)


def main() -> None:
    rows = [row(Season(*grid, tick_s=60, seed=7), days) for grid, days in CASES]
    markdown(("Intersections", "Days", "State folder", "CPU time and peak memory"), rows)


if __name__ == "__main__":
    main()
