"""Simulate a city under labelled demand scenarios, and record its queues as a plain feed."""

import csv
import datetime as dt
import random
import tempfile
import xml.etree.ElementTree as ET
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sumolib.net import Net, readNet

from ..streaming.errors import InputError
from .city import build_city
from .demand import build_demand
from .programs import run_program
from .schedules import RAMP, Plan, Segment, build_schedule
from .trips import breakdowns, draw_trips, pick_busy_edge, write_routes

PERIOD_S = 10  # between readings: several in every signal cycle
INCIDENT_START_S, INCIDENT_END_S = 11700, 13500  # 03:15 to 03:45, once there is history to go by
MIN_SIZE = 5  # signals a side: the peak demand jams a smaller city


@dataclass(frozen=True, kw_only=True)
class RunSummary:
    """How the traffic fared. Dozens of teleports without an incident mean that it locked up."""

    trips: int
    trips_started: int
    mean_delay_s: float
    teleports: int
    """Stuck vehicles that SUMO moved on."""


def record(
    out_dir: Path,
    *,
    network_seed: int,
    seed: int,
    schedule: str | Plan,
    date: dt.date,
    size: int = 6,
    incident: bool = False,
) -> RunSummary:
    """Run SUMO from midnight UTC on `date`. Equal arguments give equal files in `out_dir`:

    city.net.xml  the network, which depends only on `network_seed` and `size`
    queues.csv    time,intersection,approach,queue_m: each approach's longest lane queue
    truth.csv     start,end,label: the demand scenario; `end` is exclusive
    incident.csv  start,end,intersection,approach: only with `incident`

    A few network seeds lock up under peak demand, and their queues then ignore the labels:
    look at the summary before scoring a run.
    """
    if size < MIN_SIZE:
        raise InputError(f"a city of size {size} jams at once; choose {MIN_SIZE} or more")
    city_rng, run_rng = random.Random(f"city {network_seed}"), random.Random(seed)
    segments = build_schedule(schedule, run_rng)
    incident_scenario = _incident_scenario(segments) if incident else None

    out_dir.mkdir(parents=True, exist_ok=True)
    network = out_dir / "city.net.xml"
    build_city(network, size=size, rng=city_rng)
    net = readNet(str(network))
    demand = build_demand(net, city_rng)
    trips = list(draw_trips(segments, demand, random.Random(f"trips {seed}")))

    (out_dir / "incident.csv").unlink(missing_ok=True)
    if incident_scenario:
        edge = pick_busy_edge(net, demand[incident_scenario], run_rng)
        trips += breakdowns(edge, start_s=INCIDENT_START_S, end_s=INCIDENT_END_S)
        span = _iso(date, INCIDENT_START_S), _iso(date, INCIDENT_END_S)
        row = (*span, edge.getToNode().getID(), edge.getID())
        _write_csv(out_dir / "incident.csv", "start,end,intersection,approach", [row])

    with tempfile.TemporaryDirectory() as folder:
        routes, queues, statistics = (Path(folder, f"{n}.xml") for n in ("rou", "queues", "stats"))
        write_routes(routes, trips)
        run_program(
            "sumo", "-n", network, "-r", routes, "--seed", seed, "--end", segments[-1].end_s,
            "--no-step-log", "--routing-algorithm=astar",
            "--device.rerouting.adaptation-interval=10", "--device.rerouting.adaptation-steps=30",
            "--queue-output", queues, "--queue-output.period", PERIOD_S,
            "--statistic-output", statistics, "--duration-log.statistics",
        )  # fmt: skip
        rows = _queue_rows(queues, net, date)
        _write_csv(out_dir / "queues.csv", "time,intersection,approach,queue_m", rows)
        truth = [(_iso(date, s.start_s), _iso(date, s.end_s), s.scenario) for s in segments]
        _write_csv(out_dir / "truth.csv", "start,end,label", truth)
        return _summary(statistics)


def _incident_scenario(segments: list[Segment]) -> str:
    for segment in segments:
        if segment.end_s > INCIDENT_START_S and segment.scenario != RAMP:
            return segment.scenario
    raise InputError(
        f"the schedule ends before the incident, {INCIDENT_START_S // 60} minutes in; lengthen it"
    )


def _queue_rows(path: Path, net: Net, date: dt.date) -> Iterator[tuple[str, str, str, str]]:
    approaches = sorted(
        (edge.getToNode().getID(), edge.getID())
        for edge in net.getEdges()
        if edge.getToNode().getType() == "traffic_light"
    )
    for _, step in ET.iterparse(path):
        if step.tag != "data":
            continue
        longest_m: dict[str, float] = {}  # SUMO leaves out lanes without a queue
        for lane in step.iter("lane"):
            edge = lane.attrib["id"].rpartition("_")[0]
            longest_m[edge] = max(longest_m.get(edge, 0), float(lane.attrib["queueing_length"]))
        time = _iso(date, float(step.attrib["timestep"]))
        for intersection, edge in approaches:
            yield time, intersection, edge, f"{longest_m.get(edge, 0):.1f}"
        step.clear()


def _summary(path: Path) -> RunSummary:
    statistics = {element.tag: element.attrib for element in ET.parse(path).getroot()}
    return RunSummary(
        trips=int(statistics["vehicles"]["loaded"]),
        trips_started=int(statistics["vehicles"]["inserted"]),
        mean_delay_s=float(statistics["vehicleTripStatistics"]["timeLoss"]),
        teleports=int(statistics["teleports"]["total"]),
    )


def _iso(date: dt.date, second: float) -> str:
    midnight = dt.datetime.combine(date, dt.time(), dt.UTC)
    return f"{midnight + dt.timedelta(seconds=second):%Y-%m-%dT%H:%M:%SZ}"


def _write_csv(path: Path, header: str, rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header.split(","))
        writer.writerows(rows)
