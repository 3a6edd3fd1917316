"""Each simulated network is replayed cold, with its roads and the default settings.

In a blocked run, one of the five busiest approaches is blocked for 30 minutes. It is placed if the
first alarm from then on names its intersection, and the delay runs from the breakdown to that
alarm. Any other alarm in the run is a spare. The clean runs are the `paper`, `shuffled` and
`steady` schedules and two whole days. In a stuck run, the 20 busiest detectors of the `shuffled`
run stick one after another: at zero, at 37 m, at their last value, or at their maximum.

The peer raises an alarm when a queue has stayed above 100 m for three minutes, and then keeps quiet
about that approach for half an hour.
"""

import csv
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from modewatch.models.measures import Measure
from modewatch.streaming.engine.preprocess import Preprocessor
from modewatch.streaming.engine.topology import Topologies
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.ticks import ApproachIndex, Ticks

from .data import markdown
from .runs import Run, networks

TICK_S = 10
PEER_M, PEER_TICKS, PEER_QUIET_TICKS = 100, 18, 180
CLEAN = ("paper", "shuffled", "steady", "daily", "daily2")
BLOCKED = ("evening", "morning", "night")


class Alarm(NamedTuple):
    time: int
    intersection: str


Detector = Callable[[Run, Ticks], list[Alarm]]


def modewatch(run: Run, ticks: Ticks) -> list[Alarm]:
    """The part of the engine that finds incidents. It needs no library."""
    approach_index, preprocessor = ApproachIndex(), Preprocessor.start(Measure.QUEUE_M, TICK_S)
    topologies = Topologies(approach_index, read_network(run.folder / "city.net.xml"))
    return [
        Alarm(news.time, approach_index.approaches[news.approach].intersection)
        for block in preprocessor.blocks(approach_index.align(ticks))
        for news in preprocessor.rows(block, topologies).incidents.news
        if news.started
    ]


def threshold(_: Run, ticks: Ticks) -> list[Alarm]:
    above = sliding_window_view(ticks.values > PEER_M, PEER_TICKS, axis=0).all(2)
    alarms, quiet_until = [], np.zeros(len(ticks.approaches))
    for tick, column in np.argwhere(above):
        if tick >= quiet_until[column]:
            time = int(ticks.numbers[tick] + PEER_TICKS) * TICK_S
            alarms.append(Alarm(time, ticks.approaches[column].intersection))
        quiet_until[column] = tick + PEER_QUIET_TICKS
    return alarms


DETECTORS: dict[str, Detector] = {"Modewatch": modewatch, "Queue threshold": threshold}


def blocked(network: int, kind: str) -> list[str]:
    run = Run.of(network, f"blocked_{kind}")
    with (run.folder / "incident.csv").open(encoding="utf-8") as file:
        (truth,) = csv.DictReader(file)
    start, ticks, cells = datetime.fromisoformat(truth["start"]).timestamp(), run.ticks(), []
    for detector in DETECTORS.values():
        alarms = detector(run, ticks)
        first = next((alarm for alarm in alarms if alarm.time > start), None)
        if first and first.intersection == truth["intersection"]:
            cells += [f"{(first.time - start) / 60:.1f} min", str(len(alarms) - 1)]
        else:
            cells += ["misplaced" if first else "missed", str(len(alarms))]
    return cells


def clean(network: int) -> list[object]:
    runs = [(run := Run.of(network, kind), run.ticks()) for kind in CLEAN]
    hours = sum(len(ticks) for _, ticks in runs) * TICK_S / 3600
    counts = [sum(len(detector(*run)) for run in runs) for detector in DETECTORS.values()]
    return [f"{hours:.0f} h clean", *counts]


def stuck(network: int) -> list[object]:
    run, rng = Run.of(network, "shuffled"), np.random.default_rng(network)
    ticks = run.ticks()
    values = ticks.values.copy()
    for number, column in enumerate(np.argsort(-values.mean(0))[:20]):
        own, onset = values[:, column], rng.integers(360, len(values) - 360)
        own[onset:] = (0, 37, own[onset - 1], own.max())[number % 4]
    spoiled = Ticks(ticks.numbers, ticks.approaches, values)
    return ["20 stuck detectors", *(len(detector(run, spoiled)) for detector in DETECTORS.values())]


def main() -> None:
    seeds = networks()
    markdown(
        ["Network", "Blocked in", "Modewatch", "Spares", "Queue threshold", "Spares"],
        ([n, kind, *blocked(n, kind)] for kind in BLOCKED for n in seeds),
    )
    markdown(
        ["Network", "False alarms in", *DETECTORS],
        ([n, *row(n)] for row in (clean, stuck) for n in seeds),
    )


if __name__ == "__main__":
    main()
