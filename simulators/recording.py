"""Simulate a city under labelled demand scenarios, and record its queues as a plain feed."""

import csv
import datetime as dt
import random
import tempfile
import xml.etree.ElementTree as ET
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from sumolib.net import readNet

from ..models.time_zones import time_zone
from ..streaming.errors import InputError
from .city import CYCLES_S, build_city
from .demand import breakdowns, build_demand, draw_trips, pick_busy_edge, write_routes
from .schedules import RAMP, Plan, Segment, build_schedule
from .sumo import Run, iso_time, program_path, written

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


@dataclass(frozen=True, kw_only=True)
class City:
    """A generated city and its demand. Equal fields give equal runs.

    A few network seeds lock up under peak demand, and their queues then ignore the labels:
    look at the summary before scoring a run.
    """

    network_seed: int
    """With `size`, it decides the streets, the signals, and where people drive."""
    seed: int
    schedule: str | Plan
    date: dt.date
    timezone: str = "UTC"
    size: int = 6
    days: int = 1
    minutes: int | None = None
    """After which the run is cut short."""
    incident: bool = False
    cycles_s: Sequence[int] = CYCLES_S
    """Each signal takes one of these."""

    def prepare(self, out_dir: Path, scratch: Path) -> Run:
        """Write all that is known before the run, which starts at midnight, into `out_dir`:

        city.net.xml  the network
        truth.csv     start,end,label: the demand scenario; `end` is exclusive
        incident.csv  start,end,intersection,approach: only with `incident`
        """
        if self.size < MIN_SIZE:
            raise InputError(f"a city of size {self.size} jams at once; choose {MIN_SIZE} or more")
        city_rng, run_rng = random.Random(f"city {self.network_seed}"), random.Random(self.seed)
        segments = build_schedule(self.schedule, run_rng, repeats=self.days)
        end_s = min(segments[-1].end_s, 60 * (self.minutes or segments[-1].end_s))
        lasting = [segment for segment in segments if segment.start_s < end_s]
        incident_scenario = _incident_scenario(segments, end_s) if self.incident else None
        program_path("sumo")

        out_dir.mkdir(parents=True, exist_ok=True)
        network, routes = out_dir / "city.net.xml", scratch / "rou.xml"
        build_city(network, size=self.size, rng=city_rng, cycles_s=self.cycles_s)
        net = readNet(str(network))
        demand = build_demand(net, city_rng)
        trips = list(draw_trips(segments, demand, random.Random(f"trips {self.seed}")))

        (out_dir / "incident.csv").unlink(missing_ok=True)
        if incident_scenario:
            edge = pick_busy_edge(net, demand[incident_scenario], run_rng)
            trips += breakdowns(edge, start_s=INCIDENT_START_S, end_s=INCIDENT_END_S)
            span = self._iso(INCIDENT_START_S), self._iso(INCIDENT_END_S)
            row = (*span, edge.getToNode().getID(), edge.getID())
            write_csv(out_dir / "incident.csv", "start,end,intersection,approach", [row])
        truth = [
            (self._iso(s.start_s), self._iso(min(s.end_s, end_s)), s.scenario) for s in lasting
        ]
        write_csv(out_dir / "truth.csv", "start,end,label", truth)
        write_routes(routes, trips)
        arguments = (
            "-n", network, "-r", routes, "--seed", self.seed, "--end", end_s,
            "--routing-algorithm=astar",
            "--device.rerouting.adaptation-interval=10", "--device.rerouting.adaptation-steps=30",
            "--statistic-output", scratch / "statistics.xml", "--tripinfo-output=NUL",
        )  # fmt: skip
        return Run(network, arguments)

    def _iso(self, second: int) -> str:
        midnight = dt.datetime.combine(self.date, dt.time(), time_zone(self.timezone))
        return iso_time(1000 * (int(midnight.timestamp()) + second))


def record(
    out_dir: Path,
    *,
    network_seed: int,
    seed: int,
    schedule: str | Plan,
    date: dt.date,
    size: int = 6,
    incident: bool = False,
    cycles_s: Sequence[int] = CYCLES_S,
) -> RunSummary:
    """Run a City in UTC, and write its feed as queues.csv beside its other files."""
    city = City(
        network_seed=network_seed,
        seed=seed,
        schedule=schedule,
        date=date,
        size=size,
        incident=incident,
        cycles_s=cycles_s,
    )
    with tempfile.TemporaryDirectory() as scratch:
        steps = city.prepare(out_dir, Path(scratch)).steps(date=date, timezone="UTC")
        with (out_dir / "queues.csv").open("w", encoding="utf-8", newline="") as file:
            deque(written(steps, file), maxlen=0)
        return read_summary(Path(scratch))


def _incident_scenario(segments: list[Segment], end_s: int) -> str:
    for segment in segments:
        if min(segment.end_s, end_s) > INCIDENT_START_S and segment.scenario != RAMP:
            return segment.scenario
    raise InputError(
        f"the schedule ends before the incident, {INCIDENT_START_S // 60} minutes in; lengthen it"
    )


def read_summary(scratch: Path) -> RunSummary:
    """Of a City's run that has come to its end."""
    root = ET.parse(scratch / "statistics.xml").getroot()
    statistics = {element.tag: element.attrib for element in root}
    return RunSummary(
        trips=int(statistics["vehicles"]["loaded"]),
        trips_started=int(statistics["vehicles"]["inserted"]),
        mean_delay_s=float(statistics["vehicleTripStatistics"]["timeLoss"]),
        teleports=int(statistics["teleports"]["total"]),
    )


def write_csv(path: Path, header: str, rows: Iterable[Sequence[str]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header.split(","))
        writer.writerows(rows)
