"""Runs of a grid or a city in which a busy approach is blocked every two hours."""

import random
from functools import partial
from pathlib import Path

from sumolib.net import readNet

from modewatch.simulators.city import build_city
from modewatch.simulators.demand import breakdowns, build_demand, car_lanes, draw_trips
from modewatch.simulators.recording import write_csv
from modewatch.simulators.schedules import build_schedule

from .runs import FOLDER, Run
from .street_runs import Scenario, approaches, iso, loads

FIRST_S, EVERY_S, BLOCKED_S = 4500, 7200, 1800
LANES = {"all": None, "lane": 1, "clear": 0, "before": 0}
BUSY, SHORTEST_M = 10, 25


def blocked_run(place: int | str, kind: str, seed: int) -> Run:
    """`place` is a grid's seed or a city, and `kind` says which `LANES` are blocked.

    `before` is a `paper` run to learn from. The others are `shuffled`, and a day later.
    """
    folder = FOLDER / (place.lower() if isinstance(place, str) else f"n{place}") / f"{kind}{seed}"
    return Run.kept(folder, partial(_record, place, kind, seed))


def _record(place: int | str, kind: str, seed: int, folder: Path) -> None:
    schedule, day = ("paper", 2) if kind == "before" else ("shuffled", 3)
    if isinstance(place, str):
        scenario = Scenario.of_city(place, schedule, seed, folder)
    else:
        build_city(folder / "city.net.xml", size=6, rng=(rng := random.Random(f"city {place}")))
        demand = build_demand(net := readNet(str(folder / "city.net.xml")), rng)
        segments = build_schedule(schedule, random.Random(seed))
        trips = list(draw_trips(segments, demand, random.Random(f"trips {seed}")))
        scenario = Scenario(folder, net, demand, segments, trips, seed)
    lanes, rng, rows = LANES[kind], random.Random(f"blockages {seed}"), []
    fit = [e for e in approaches(scenario.net) if e.getLength() > SHORTEST_M]
    fit = [edge for edge in fit if len(car_lanes(edge)) > (lanes or 0)]
    last_s = 0 if lanes == 0 else scenario.segments[-1].end_s - BLOCKED_S
    for start in range(FIRST_S, last_s, EVERY_S):
        now = next(segment for segment in scenario.segments if segment.end_s > start)
        load = loads(scenario.net, scenario.demand[now.scenario])
        edge = rng.choice(sorted(fit, key=load.__getitem__, reverse=True)[:BUSY])
        scenario.trips += breakdowns(edge, start_s=start, end_s=start + BLOCKED_S, lanes=lanes)
        span = iso(day, start), iso(day, start + BLOCKED_S)
        rows.append((*span, edge.getToNode().getID(), edge.getID()))
    write_csv(folder / "incident.csv", "start,end,intersection,approach", rows)
    # SUMO lifts a vehicle that has stood for five minutes out of its queue. Else grids lock up.
    patience_s = BLOCKED_S + 300 if rows and isinstance(place, str) else 300
    scenario.record("--time-to-teleport", patience_s, day=day)
