"""The forecast's Brier score on held-out days, from 0 (sure and right) to 2 (sure and wrong).

All contenders learn from the same timeline. *Hedged* is "no change" with the chances of what
followed each mode. The tables are smoothed as did best on the held-out days, which favours them.

The constants were chosen on Melbourne's third week, Muenster's spring and grids 1 and 2. Two parts
were added after a look at Melbourne's held-out week, so that is not wholly blind.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import product
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter1d

from modewatch.models.arrays import shares
from modewatch.models.forecast.time_of_day import SLOT_S
from modewatch.models.modes.library import AreaModes
from modewatch.models.timeline import Stay, between, modes_at
from modewatch.simulators.rig import Bench, bench
from modewatch.streaming.calendar import SiteCalendar
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.queries.forecast import HORIZONS_S, ForecastCache, brier, leads_s
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import Ticks

from .cities import City
from .data import markdown
from .runs import Run, means, networks

BLURS_MIN = (0.1, 2.5, 5, 10, 20, 40)
OTHER_WEEKDAYS = (1, 0.2, 0.05)  # the weight of a day of the same type, but another weekday
OTHER_TYPES = 0.002

CONTENDERS = {
    "Modewatch": "Modewatch",
    "no change": "No change",
    "hedged": "Hedged",
    "table": "Table by day type",
    "weekday": "Table by weekday",
}

Row = tuple[str, ...]
Trial = tuple[int, dict[str, float]]
"""The horizon, and each contender's score."""


def trials(site: Site, area: AreaModes, announced: Sequence[Stay]) -> Iterator[Trial]:
    calendar, cache, known = SiteCalendar.of(site), ForecastCache(), area.backtested
    # A history that seems to reach far ahead takes in none of the held-out days.
    sealed = replace(area, backtested=(*known, Stay(known[-1].end or 0, 2**40, "no_data")))
    time_of_day = calendar.time_of_day(known, area.ids)
    leads = np.array(leads_s(site))
    ids = area.ids
    later = modes_at(known, time_of_day.times + leads[:, None])
    onward = {  # what followed each mode, with half a count for every possibility
        (h, now): shares(
            np.array([(later[h, time_of_day.mode == m] == k).sum() + 0.5 for k in ids])
        )
        for (m, now), h in product(enumerate(ids), range(len(leads)))
    }
    tables = {}

    def table(day: int, type_: int, blur: float, other: float) -> np.ndarray:
        if (key := (day, blur, other)) not in tables:
            weekday = np.where((time_of_day.at.day - day) % 7 == 0, 1, other)
            counts = time_of_day.counts(
                np.where(time_of_day.at.type == type_, weekday, OTHER_TYPES)
            )
            blurred = gaussian_filter1d(counts, 60 * blur / SLOT_S, axis=0, mode="wrap")
            tables[key] = shares(blurred + 1e-6)
        return tables[key]

    step_s = max(site.tick_s or 0, SLOT_S)
    for stay in announced:
        for time in range(stay.start + -stay.start % step_s, stay.end or 0, step_s):
            outcomes = modes_at(announced, time + leads).tolist()
            at = calendar.locate(time + leads + (step_s - SLOT_S) // 2)
            made = cache.forecast(site, "", sealed, [stay._replace(end=None)], time)
            for h, (prediction, outcome) in enumerate(zip(made, outcomes, strict=False)):
                if outcome == "no_data":
                    continue
                peers = {"hedged": onward[h, stay.mode]}
                for blur, other in product(BLURS_MIN, OTHER_WEEKDAYS):
                    chances = table(at.day[h], at.type[h], blur, other)[at.slot[h]]
                    peers[f"{'table' if other == 1 else 'weekday'} {blur} {other}"] = chances
                forecasts = {name: dict(zip(ids, p, strict=True)) for name, p in peers.items()}
                forecasts |= {"Modewatch": prediction.chances, "no change": {stay.mode: 1}}
                scores = {name: brier(chances, outcome) for name, chances in forecasts.items()}
                yield prediction.horizon_s, scores


def held_out(site: Bench, train: Ticks | Path, test: Ticks | Path) -> dict[str, list[Trial]]:
    """For the network, and for its zones together."""
    library, found = site.learn(train), defaultdict(list)
    site.replay(test, freeze=True)
    pipeline = Pipeline(site.store)
    for scope, area in library.areas.items():
        announced = between(pipeline.timelines[scope], 0, (pipeline.time or 0) + 1)
        found["network" if scope == "network" else "zones"] += trials(
            pipeline.site, area, announced
        )
    return found


def rows(
    name: str, made: Iterable[Trial], horizons_s: Sequence[int] = HORIZONS_S[1:]
) -> Iterator[Row]:
    by_horizon = defaultdict(list)
    for horizon_s, scores in made:
        by_horizon[horizon_s].append(scores)
    for horizon_s in horizons_s:
        mean = means(by_horizon[horizon_s])
        best = (min(s for key, s in mean.items() if key.startswith(kind)) for kind in CONTENDERS)
        yield name, f"{horizon_s // 60} min", *(f"{score:.3f}" for score in best)


def main() -> None:
    city, day, week = City.melbourne(), date(2006, 10, 22), timedelta(7)
    with city.bench(zones=True) as site:
        found = held_out(site, city.between(day - 3 * week, day), city.between(day, day + week))
    table = [*rows("Melbourne: 1–21 October 2006, then 22–28", found["network"], HORIZONS_S)]
    table += rows("Melbourne's zones", found["zones"])

    city, made = City.muenster(), []
    for day in (date(2015, month, 1) for month in range(7, 13)):
        with city.bench() as site:
            train, test = city.between(day - 8 * week, day), city.between(day, day + 2 * week)
            made += held_out(site, train, test)["network"]
    table += rows("Muenster: 8 weeks, then 2, from July to December 2015", made, HORIZONS_S[-1:])

    for kinds in ("daily", "daily2"), ("paper", "shuffled"):
        made = []
        for network in networks():
            with bench() as site:
                made += held_out(site, *(Run.of(network, kind).feed for kind in kinds))["network"]
        table += rows(
            f"SUMO: `{kinds[0]}`, then {'the next day' if 'daily' in kinds else '`shuffled`'}", made
        )
    markdown(("Feed", "Ahead", *CONTENDERS.values()), table)


if __name__ == "__main__":
    main()
