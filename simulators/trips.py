"""Single vehicles, drawn from the demand and written as a SUMO route file."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from sumolib.net import Net
from sumolib.net.edge import Edge

from .demand import Demand, Flow, is_inner
from .schedules import RAMP, Segment

# No two visits to a scenario are alike: these factors scale a whole visit, and each flow in it.
VISIT_INTENSITY, FLOW_INTENSITY = (0.8, 1.2), (0.7, 1.3)
BUSY_EDGES = 5  # an incident strikes one of this many busiest edges, so that a queue forms

Trip = tuple[float, str]
"""The second of departure, and the rest of the trip's XML."""


def draw_trips(segments: list[Segment], demand: Demand, rng: random.Random) -> Iterator[Trip]:
    """Poisson departures for every flow of every segment."""
    for i, segment in enumerate(segments):
        intensity = rng.uniform(*VISIT_INTENSITY)
        if segment.scenario == RAMP:
            fading, rising = demand[segments[i - 1].scenario], demand[segments[i + 1].scenario]
        else:
            fading, rising = [], demand[segment.scenario]
        for j, flow in enumerate(fading + rising):
            veh_s = flow.veh_h * intensity * rng.uniform(*FLOW_INTENSITY) / 3600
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


def breakdowns(edge: Edge, *, start_s: int, end_s: int) -> Iterator[Trip]:
    """A broken-down car at the stop line of each lane."""
    for lane in edge.getLanes():
        ends = f'from="{edge.getID()}" to="{edge.getID()}" departLane="{lane.getIndex()}"'
        stop = f'<stop lane="{lane.getID()}" endPos="-1" until="{end_s}"/>'
        yield start_s, f'{ends} departPos="stop" insertionChecks="none">{stop}'


def write_routes(path: Path, trips: Iterable[Trip]) -> None:
    rows = (
        f'<trip id="{number}" depart="{second:.1f}" {rest}</trip>'
        for number, (second, rest) in enumerate(sorted(trips))
    )
    path.write_text("\n".join(["<routes>", *rows, "</routes>"]))
