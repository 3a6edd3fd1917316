"""Labelled runs on a real city's streets, with actuated signals and that city's own trips.

From one peak hour come four scenarios: those trips, the same the other way round, a third of each,
and that with a crowd going to one venue. A queue runs on upstream across the map's short edges, as
a radar would see it. `counts.csv` has the vehicles that leave each approach in a minute, and
`occupancy.csv` the mean of its stop-line loops.
"""

import datetime as dt
import gzip
import itertools
import math
import random
import tempfile
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import fmean

import numpy as np
from sumolib.net import Net, readNet
from sumolib.net.edge import Edge

from modewatch.simulators.demand import Demand, Flow, Trip, car_lanes, draw_trips, write_routes
from modewatch.simulators.recording import write_csv
from modewatch.simulators.schedules import Segment, build_schedule
from modewatch.simulators.sumo import PERIOD_S, iso_time, run_program
from modewatch.streaming.network import Link, Network
from modewatch.streaming.readers.feeds.spillback import Spillback
from modewatch.streaming.readers.networks import read_network

from .data import DATA
from .runs import FOLDER, Run

# The network, its trips, and the share of them that it carries without locking up.
CITIES = {
    "Ingolstadt": ("ingolstadt21/ingolstadt21.net.xml.gz", "ingolstadt21.rou.xml.gz", 0.7),
    "Hamburg": ("hamburg-tavf/network.net.xml.gz", "PKW_automatic.rou.xml.gz", 0.2),
}
HELD_OUT = (111, 113, 115)  # the seeds of `paper`; the `shuffled` that follows has the next
SCENARIOS = {"morning": "peak", "evening": "counter", "district": "event", "mixed": "midday"}
REACH_M = 300  # of a queue sensor
LOOP_M = 3  # before the stop line


def street_run(city: str, schedule: str, seed: int) -> Run:
    """`paper` is on 2 March 2026, and the others are a day later."""

    def make(folder: Path) -> None:
        Scenario.of_city(city, schedule, seed, folder).record(day=2 + (schedule != "paper"))

    return Run.kept(FOLDER / city.lower() / f"{schedule}{seed}", make)


@dataclass
class Scenario:
    folder: Path
    """It holds city.net.xml."""
    net: Net
    demand: Demand
    segments: list[Segment]
    trips: list[Trip]
    seed: int

    @classmethod
    def of_city(cls, city: str, schedule: str, seed: int, folder: Path) -> "Scenario":
        source, trips, scale = CITIES[city]
        _actuate(DATA / "networks" / source, network := folder / "city.net.xml")
        net = readNet(str(network))
        demand = _demand(net, (DATA / "networks" / source).with_name(trips), scale)
        segments = build_schedule(schedule, random.Random(seed))
        segments = [replace(segment, scenario=SCENARIOS[segment.scenario]) for segment in segments]
        drawn = draw_trips(segments, demand, random.Random(f"trips {seed}"), intensity=(0.85, 1.15))
        return cls(folder, net, demand, segments, list(drawn), seed)

    def record(self, *options: object, day: int) -> None:
        """Run SUMO with these further options, and write the feeds and truth.csv."""
        edges, network = approaches(self.net), read_network(self.folder / "city.net.xml")
        ids = " ".join(edge.getID() for edge in edges)
        detectors = [f'<edgeData id="c" period="60" file="counts.xml" edges="{ids}"/>'] + [
            f'<inductionLoop id="{lane.getID()}" lane="{lane.getID()}" pos="-{LOOP_M}" '
            'friendlyPos="true" period="60" file="occupancy.xml"/>'
            for edge in edges
            for lane in car_lanes(edge)
        ]
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            write_routes(scratch / "rou.xml", self.trips)
            (scratch / "add.xml").write_text(f"<additional>{''.join(detectors)}</additional>")
            run_program(
                "sumo", "-n", self.folder / "city.net.xml", "-r", scratch / "rou.xml",
                "-a", scratch / "add.xml", "--seed", self.seed, "--end", self.segments[-1].end_s,
                "--no-step-log", "--routing-algorithm=astar",
                "--ignore-route-errors", "--max-depart-delay=300",
                "--device.rerouting.adaptation-interval=10",
                "--device.rerouting.adaptation-steps=30",
                "--queue-output", scratch / "queues.xml", "--queue-output.period", PERIOD_S,
                *options,
            )  # fmt: skip
            for name, column, read in (
                ("queues", "queue_m", partial(_queues, network=network)),
                ("counts", "count", _counts),
                ("occupancy", "occupancy", _occupancy),
            ):
                values = read(scratch / f"{name}.xml", edges)
                rows = ((iso(day, t), e.getToNode().getID(), e.getID(), v) for t, e, v in values)
                write_csv(self.folder / f"{name}.csv", f"time,intersection,approach,{column}", rows)
        truth = [(iso(day, s.start_s), iso(day, s.end_s), s.scenario) for s in self.segments]
        write_csv(self.folder / "truth.csv", "start,end,label", truth)


def iso(day: int, second: float) -> str:
    """Of a day in March 2026."""
    midnight = dt.datetime(2026, 3, day, tzinfo=dt.UTC)
    return iso_time(1000 * int(midnight.timestamp() + second))


def _actuate(source: Path, path: Path) -> None:
    with gzip.open(source) as file:
        tree = ET.parse(file)
    for logic in tree.iter("tlLogic"):
        logic.set("type", "actuated")
        for phase in logic.iter("phase"):
            if "G" in phase.attrib["state"] and "y" not in phase.attrib["state"]:
                phase.attrib = {"minDur": "5", "maxDur": "50"} | phase.attrib
    tree.write(path, encoding="utf-8", xml_declaration=True)


def _trips(net: Net, path: Path) -> Counter[tuple[Edge, Edge]]:
    pairs: Counter[tuple[Edge, Edge]] = Counter()
    with gzip.open(path) as file:
        for element in ET.parse(file).getroot():
            route = element.find("route")
            ids = route.attrib["edges"].split() if route is not None else []
            ids = ids or [element.attrib[end] for end in ("from", "to") if end in element.attrib]
            if len(ids) > 1:
                pairs[net.getEdge(ids[0]), net.getEdge(ids[-1])] += int(element.get("number", 1))
    return pairs


@cache
def route(net: Net, a: Edge, b: Edge) -> list[Edge]:
    return (a is not b and net.getShortestPath(a, b, vClass="passenger")[0]) or []


def loads(net: Net, flows: list[Flow]) -> Counter[Edge]:
    """Vehicles an hour, if all took the shortest way."""
    load: Counter[Edge] = Counter()
    for flow in flows:
        load.update(dict.fromkeys(route(net, flow.origin, flow.destination), flow.veh_h))
    return load


def _demand(net: Net, trips: Path, scale: float) -> Demand:
    roads = [edge for edge in net.getEdges() if edge.allows("passenger")]

    def routable(flows: list[Flow]) -> list[Flow]:
        kept = [flow for flow in flows if route(net, flow.origin, flow.destination)]
        lost = sum(flow.veh_h for flow in flows) / sum(flow.veh_h for flow in kept)
        return [replace(flow, veh_h=flow.veh_h * lost) for flow in kept]

    @cache
    def back(edge: Edge) -> Edge:
        def ends(one: Edge) -> tuple[tuple[float, float], ...]:
            return one.getFromNode().getCoord(), one.getToNode().getCoord()

        return min(roads, key=lambda road: sum(map(math.dist, ends(road), ends(edge)[::-1])))

    peak = routable([Flow(a, b, scale * n) for (a, b), n in _trips(net, trips).items()])
    counter = routable([Flow(back(f.destination), back(f.origin), f.veh_h) for f in peak])
    midday = [replace(flow, veh_h=flow.veh_h / 3) for flow in itertools.chain(peak, counter)]
    load = loads(net, midday)
    origins: Counter[Edge] = Counter()
    for flow in midday:
        origins[flow.origin] += flow.veh_h
    venue = [edge for edge, _ in load.most_common(len(load) // 3) if edge.getLaneNumber() > 1][-1]
    homes = origins.most_common(12)
    extra = min(600, origins.total() / 3) / sum(veh_h for _, veh_h in homes)
    visitors = routable([Flow(home, venue, extra * veh_h) for home, veh_h in homes])
    return {"peak": peak, "counter": counter, "midday": midday, "event": midday + visitors}


def approaches(net: Net) -> list[Edge]:
    """The roads that end at a signal head."""
    return [e for e in net.getEdges() if e.getTLS() is not None and e.allows("passenger")]


def _in_reach(road: list[Link]) -> list[Link]:
    starts_m = itertools.accumulate((link.length_m for link in road), initial=0)
    return [link for link, start_m in zip(road, starts_m, strict=False) if start_m < REACH_M]


def _queues(path: Path, edges: list[Edge], network: Network) -> Iterator[tuple[float, Edge, str]]:
    spillback = Spillback([_in_reach(network.road_behind(edge.getID())) for edge in edges])
    for step in (element for _, element in ET.iterparse(path) if element.tag == "data"):
        longest = np.zeros((1, len(spillback.columns)))
        for lane in step.iter("lane"):
            if (at := spillback.columns.get(lane.attrib["id"].rpartition("_")[0])) is not None:
                longest[0, at] = max(longest[0, at], float(lane.attrib["queueing_length"]))
        for edge, queue in zip(edges, spillback.queues(longest)[0].tolist(), strict=True):
            yield float(step.attrib["timestep"]), edge, f"{min(queue, REACH_M):.1f}"
        step.clear()


def _counts(path: Path, edges: list[Edge]) -> Iterator[tuple[float, Edge, str]]:
    for interval in ET.parse(path).getroot():
        left = {edge.attrib["id"]: edge.get("left", "0") for edge in interval}
        yield from ((float(interval.attrib["begin"]), e, left.get(e.getID(), "0")) for e in edges)


def _occupancy(path: Path, edges: list[Edge]) -> Iterator[tuple[float, Edge, str]]:
    for begin, loops in itertools.groupby(ET.parse(path).getroot(), lambda e: e.attrib["begin"]):
        shares = {loop.attrib["id"]: float(loop.attrib["occupancy"]) for loop in loops}
        for edge in edges:
            mean = fmean(shares[lane.getID()] for lane in car_lanes(edge))
            yield float(begin), edge, f"{min(mean, 100):.1f}"
