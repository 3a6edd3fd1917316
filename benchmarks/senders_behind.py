"""Live ARI by HTTP, with frozen modes, when the western quarter of each grid is behind the rest.

Late is a share of all readings. Alarms are the incidents and faults on all grids together.
"""

import json
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from modewatch.simulators.rig import bench
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.runner.loop import Runner
from modewatch.streaming.runner.refitters import InlineRefitter
from modewatch.streaming.sources.http import HttpSource

from .data import markdown
from .runs import Run, networks

Delay = Callable[[int, int], float]
"""In seconds, of the nth slow intersection's reading of a time."""

DELAYS: dict[str, Delay] = {
    "None": lambda n, time: 0,
    "45 s": lambda n, time: 45,
    "2 minutes": lambda n, time: 120,
    "5 minutes": lambda n, time: 300,
    "45 s to 5 minutes, each its own": lambda n, time: 45 + 97 * n % 256,
    "45 s to 2 minutes, reading by reading": lambda n, time: 45 + hash((n, time)) % 76,
    "A batch every 5 minutes": lambda n, time: -time % 300,
}


def bodies(run: Run, delay: Delay) -> dict[int, list[str]]:
    """The readings by their arrival, to the next five seconds."""
    ticks, columns = run.ticks(), defaultdict(list)
    for column, approach in enumerate(ticks.approaches):
        columns[approach.intersection].append(column)
    slow, arriving = sorted(columns)[: -(-len(columns) // 4)], defaultdict(list)
    for time, values in zip((10 * ticks.numbers).tolist(), ticks.values.tolist(), strict=True):
        for name, own in columns.items():
            queues = {ticks.approaches[column].name: values[column] for column in own}
            reading = {
                "time": f"{np.datetime64(time, 's')}Z",
                "intersection": name,
                "queues": queues,
            }
            arrival = time + (delay(slow.index(name), time) if name in slow else 0)
            arriving[int(arrival + -arrival % 5)].append(json.dumps(reading))
    return arriving


def live(network: int, delay: Delay) -> tuple[float, float, int]:
    run, now = Run.of(network, "shuffled"), 0
    arriving = bodies(run, delay)
    with bench() as site:
        site.learn(Run.of(network, "paper").feed)
        pipeline = Pipeline(site.store)
        source = HttpSource(pipeline, clock=lambda: now)
        runner = Runner(pipeline, source, InlineRefitter(pipeline, freeze=True))
        for now in range(min(arriving), run.times()[-1] + 45, 5):
            source.submit(f"[{','.join(arriving[now])}]".encode())
            runner.turn()
        runner.commit()
        alarms = [e for e in site.events() if e.type in ("incident_started", "detector_fault")]
    counts = pipeline.progress.outcomes
    ari = run.score(pipeline.timelines["network"])["ari"] or 0
    return ari, counts.late / (counts.late + counts.accepted), len(alarms)


def main() -> None:
    rows, punctual = [], None
    for name, delay in DELAYS.items():
        ari, late, alarms = np.array([live(network, delay) for network in networks()]).T
        punctual = ari if punctual is None else punctual
        figures = f"{ari.mean():.3f}", f"{(punctual - ari).max():.3f}", f"{late.mean():.0%}"
        rows.append((name, *figures, f"{alarms.sum():.0f}"))
    markdown(("Their delay", "ARI", "Largest fall on one grid", "Late", "Alarms"), rows)


if __name__ == "__main__":
    main()
