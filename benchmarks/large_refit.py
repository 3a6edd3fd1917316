"""A refit of 10,000 intersections with five weeks of history, and of a tenth as many.

The city is the soak's, with a reading a minute and 20 zones. The refit follows an earlier one, and
runs in a fresh process, as the service's job does. It learns the modes of the network, of every
zone and of the intersections, the detectors' baselines and the expected values. The target is at
most 60 s and 1.5 GB.
"""

import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from modewatch.simulators.planted_season import TIMEZONE, Season
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.apply import RefitRequest
from modewatch.streaming.refit.job import learn
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store

from .data import Cost, markdown

T = TypeVar("T")
DAYS, ZONES = 35, 20
HEADER = "Intersections", "State folder", "CPU time and peak memory"


def record(season: Season, folder: Path) -> None:
    with Store.writing(folder) as store:
        store.save(Site(tick_s=season.tick_s, timezone=TIMEZONE, zones=ZONES))
        store.save(season.network)
        pipeline = Pipeline(store)
        for number in range(DAYS):
            day = season.day(number)
            for first in range(0, len(day), 60):
                pipeline.feed(day[first : first + 60], Outcomes())
                pipeline.commit()


def refit(folder: Path, request: RefitRequest) -> Cost:
    with Store.writing(folder) as store:
        if not (result := learn(store, request)):
            raise RuntimeError("nothing was learned")
        cost = Cost(time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        result.apply(store)
        store.commit()
    return cost


def apart(work: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


def row(season: Season, folder: Path) -> tuple[object, ...]:
    size_gb = sum(file.stat().st_size for file in folder.iterdir() if file.is_file()) / 1e9
    return f"{season.size:,}", f"{size_gb:.1f} GB", apart(refit, folder, RefitRequest())


def main() -> None:
    rows = []
    for season in Season(40, 25, tick_s=60, seed=7), Season(100, 100, tick_s=60, seed=7):
        with tempfile.TemporaryDirectory() as folder:
            apart(record, season, Path(folder))
            apart(refit, Path(folder), RefitRequest(partition=True))
            rows.append(row(season, Path(folder)))
    markdown(HEADER, rows)


if __name__ == "__main__":
    main()
