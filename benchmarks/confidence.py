"""How often hindsight agrees with what a frozen library announced on unseen traffic.

A cell gives the mean confidence, the share that hindsight agreed with, and the number of ticks.
Melbourne learns each of its four weeks, and replays the other three.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from modewatch.models.arrays import Floats
from modewatch.models.timeline import VERDICT_NAMES, modes_at
from modewatch.simulators.rig import Bench, bench
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.ticks import Ticks

from .cities import City
from .data import markdown
from .real_streets import pairs
from .runs import Run, networks
from .street_runs import CITIES

BANDS = ((0.5, 0.7), (0.7, 0.9), (0.9, 0.98))


def announced(site: Bench, ticks: Ticks) -> Floats:
    """The confidence of each tick that has a mode, and whether hindsight agrees."""
    pipeline, modes, confidence = Pipeline(site.store), [], []
    for tick in range(len(ticks)):
        pipeline.feed(ticks[tick : tick + 1])
        now = pipeline.status().areas["network"]
        modes.append(now.ids[now.shown[0]] if now.shown[0] >= 0 else "no_data")
        confidence.append(now.confidence[0])
    pipeline.write()
    agreed = modes_at(site.hindsight(), ticks.numbers * site.tick_s) == modes
    return np.column_stack([confidence, agreed])[~np.isin(modes, [*VERDICT_NAMES])]


def simulated(paper: Run, shuffled: Run) -> Floats:
    with bench() as site:
        site.learn(paper.feed)
        return announced(site, shuffled.ticks())


def melbourne() -> Iterator[Floats]:
    city, first = City.melbourne(), date(2006, 10, 1)
    weeks = [city.between(first + timedelta(7 * n), first + timedelta(7 * n + 7)) for n in range(4)]
    for learned in weeks:
        with city.bench() as site:
            site.learn(learned)
            for week in (week for week in weeks if week is not learned):
                later = week.numbers + 5 * 7 * 86400 // city.tick_s
                yield announced(site, replace(week, numbers=later))


def main() -> None:
    grids = [(Run.of(n, "paper"), Run.of(n, "shuffled")) for n in networks()]
    families = {"Grids": grids} | {city: pairs(city) for city in CITIES}
    found = {name: [simulated(*pair) for pair in runs] for name, runs in families.items()}
    rows = []
    for name, parts in (found | {"Melbourne": list(melbourne())}).items():
        ticks = np.vstack(parts)
        bands = (ticks[(low <= ticks[:, 0]) & (ticks[:, 0] < high)] for low, high in BANDS)
        rows.append([name, *("{:.0%}: {:.0%} of {:,}".format(*b.mean(0), len(b)) for b in bands)])
    markdown(("Feed", "About 60%", "About 80%", "About 95%"), rows)


if __name__ == "__main__":
    main()
