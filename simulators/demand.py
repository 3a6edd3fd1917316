"""Who drives where under each scenario, and the single vehicles that SUMO is given."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sumolib.net import Net
from sumolib.net.edge import Edge
from sumolib.net.lane import Lane

from .city import GATE_PREFIX
from .schedules import RAMP, Segment

# Heavy enough to mark each scenario in the queues, light enough that most cities never lock up.
PEAK_VEH_H, DISTRICT_VEH_H, BACKGROUND_VEH_H = 4000, 1600, 1500
LOCAL_VEH_H = 1500  # of trips that stay in the district, on top of midday's
MAX_PAIRS = 150  # origin–destination pairs in one stream, so that demand stays uneven in a big city


@dataclass(frozen=True)
class Flow:
    origin: Edge
    destination: Edge
    veh_h: float


Demand = dict[str, list[Flow]]
"""The flows of each scenario."""


def build_demand(net: Net, rng: random.Random) -> Demand:
    """Night and midday differ in load alone; morning and evening differ in direction."""
    inside = [edge for edge in net.getEdges() if is_inner(edge)]
    gates = [node for node in net.getNodes() if node.getID().startswith(GATE_PREFIX)]
    exits = [gate.getIncoming()[0] for gate in gates]
    entries = [gate.getOutgoing()[0] for gate in gates]

    bearing = rng.uniform(0, 2 * math.pi)
    centre = _nearest(net, inside, bearing=0, radius=0, count=10)
    market = _nearest(net, inside, bearing=bearing + 2.2, radius=0.55, count=6)
    work = centre + market
    district_exits = _nearest(net, exits, bearing=bearing, radius=1.2, count=4)
    district_entries = [edge.getToNode().getOutgoing()[0] for edge in district_exits]

    morning = _spread(net, entries, work, PEAK_VEH_H, rng)
    evening = _spread(net, work, exits, PEAK_VEH_H, rng)
    from_district = _spread(net, district_entries, work, 0.55 * DISTRICT_VEH_H, rng)
    to_district = _spread(net, work, district_exits, 0.45 * DISTRICT_VEH_H, rng)
    background = _spread(net, entries + inside, exits + inside, BACKGROUND_VEH_H, rng)
    nearby = _nearest(net, inside, bearing=bearing, radius=1, count=8)
    local = _spread(net, district_entries + nearby, district_exits + nearby, LOCAL_VEH_H, rng)
    return {
        "morning": morning + background,
        "evening": evening + background,
        "district": from_district + to_district + background,
        "mixed": _scaled(morning + evening, 0.35) + background,
        "night": _scaled(background, 0.25),
        "midday": _scaled(background, 1.8),
        "local": _scaled(background, 1.8) + local,
    }


def is_inner(edge: Edge) -> bool:
    """Whether the edge joins two signals."""
    return GATE_PREFIX not in edge.getID()


def _nearest(
    net: Net, edges: list[Edge], *, bearing: float, radius: float, count: int
) -> list[Edge]:
    """The edges that end nearest to a point; a `radius` of 1 is the city's border."""
    (x0, y0), (x1, y1) = net.getBBoxXY()
    x = (x0 + x1 + radius * math.cos(bearing) * (x1 - x0)) / 2
    y = (y0 + y1 + radius * math.sin(bearing) * (y1 - y0)) / 2
    return sorted(edges, key=lambda edge: math.dist(edge.getToNode().getCoord(), (x, y)))[:count]


def _spread(
    net: Net, origins: list[Edge], destinations: list[Edge], veh_h: float, rng: random.Random
) -> list[Flow]:
    """Share `veh_h` unevenly among pairs of an origin and a destination."""
    pairs = [(a, b) for a in origins for b in destinations if a is not b]
    pairs = rng.sample(pairs, min(len(pairs), MAX_PAIRS))
    pairs = [(a, b) for a, b in pairs if net.getShortestPath(a, b)[0]]  # U-turns are banned
    weights = [rng.uniform(0.3, 1.7) for _ in pairs]
    total = sum(weights)
    return [Flow(a, b, veh_h * w / total) for (a, b), w in zip(pairs, weights, strict=True)]


def _scaled(flows: list[Flow], factor: float) -> list[Flow]:
    return [replace(flow, veh_h=factor * flow.veh_h) for flow in flows]


# No two visits to a scenario are alike: these factors scale a whole visit, and each flow in it.
VISIT_INTENSITY, FLOW_INTENSITY = (0.8, 1.2), (0.7, 1.3)
BUSY_EDGES = 5  # an incident strikes one of this many busiest edges, so that a queue forms

Trip = tuple[float, str]
"""The second of departure, and the rest of the trip's XML."""


def draw_trips(
    segments: list[Segment],
    demand: Demand,
    rng: random.Random,
    *,
    intensity: tuple[float, float] = VISIT_INTENSITY,
) -> Iterator[Trip]:
    """Poisson departures for every flow of every segment."""
    for i, segment in enumerate(segments):
        visit = rng.uniform(*intensity)
        if segment.scenario == RAMP:
            fading, rising = demand[segments[i - 1].scenario], demand[segments[i + 1].scenario]
        else:
            fading, rising = [], demand[segment.scenario]
        for j, flow in enumerate(fading + rising):
            veh_s = flow.veh_h * visit * rng.uniform(*FLOW_INTENSITY) / 3600
            ends = f'from="{flow.origin.getID()}" to="{flow.destination.getID()}"'
            second = float(segment.start_s)
            while (second := second + rng.expovariate(veh_s)) < segment.end_s:
                if fading:  # the old demand thins out as the new one thickens
                    new_demand_wins = rng.uniform(segment.start_s, segment.end_s) < second
                    if new_demand_wins == (j < len(fading)):
                        continue
                yield second, f'{ends} departLane="best" departSpeed="max">'


def pick_busy_edge(net: Net, flows: list[Flow], rng: random.Random) -> Edge:
    """One of the inner edges that carry the most shortest-path demand."""
    load: Counter[Edge] = Counter()
    for flow in flows:
        for edge in net.getShortestPath(flow.origin, flow.destination)[0]:
            load[edge] += round(flow.veh_h)
    return rng.choice([edge for edge, _ in load.most_common() if is_inner(edge)][:BUSY_EDGES])


def car_lanes(edge: Edge) -> list[Lane]:
    return [lane for lane in edge.getLanes() if lane.allows("passenger")]


def breakdowns(edge: Edge, *, start_s: int, end_s: int, lanes: int | None = None) -> Iterator[Trip]:
    """A broken-down car at the stop line of each lane, or of so many from the kerb."""
    for lane in car_lanes(edge)[:lanes]:
        ends = f'from="{edge.getID()}" to="{edge.getID()}" departLane="{lane.getIndex()}"'
        stop = f'<stop lane="{lane.getID()}" endPos="-1" until="{end_s}"/>'
        yield start_s, f'{ends} departPos="stop" insertionChecks="none">{stop}'


def write_routes(path: Path, trips: Iterable[Trip]) -> None:
    rows = (
        f'<trip id="{number}" depart="{second:.1f}" {rest}</trip>'
        for number, (second, rest) in enumerate(sorted(trips))
    )
    path.write_text("\n".join(["<routes>", *rows, "</routes>"]))
