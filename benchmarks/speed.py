"""The engine's speed: a long replay beside a bare read, one step of a large city, and learning."""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from modewatch.streaming.outcomes import Outcomes

from .planted import MONDAY, PEAKS, plant
from .real_feeds import COMMAND

ROUNDS = 5


def seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def hours(count: int) -> list[tuple[str, int]]:
    return [([*PEAKS][hour % 3], 60) for hour in range(count)]


def replay(folder: Path) -> None:
    day = plant(PEAKS, hours(24), seed=1, intersections=200).write(folder / "day")
    long = plant(PEAKS, hours(35), seed=2, intersections=200, start=MONDAY + 86400)
    feed, learned, state = long.write(folder / "long"), folder / "learned", folder / "state"
    learning_s = seconds(COMMAND, "learn", day, "--state", learned)
    print(f"learning a day of 200 intersections: {learning_s:.1f} s")
    ours, bare = [], []
    for _ in range(ROUNDS):
        shutil.rmtree(state, ignore_errors=True)
        shutil.copytree(learned, state)
        ours.append(seconds(COMMAND, "replay", feed, "--state", state, "--freeze"))
        bare.append(seconds(sys.executable, "-c", f"import polars; polars.read_csv({str(feed)!r})"))
    ours_s, bare_s = statistics.median(ours), statistics.median(bare)
    print(
        f"replaying {long.ticks.values.size:,} rows: {ours_s:.2f} s; "
        f"a bare Polars read: {bare_s:.2f} s; {ours_s / bare_s:.2f} times"
    )


def step(state: Path) -> None:
    """Runs in a process of its own, so that its memory is the engine's alone."""
    from modewatch.streaming.pipeline import Pipeline
    from modewatch.streaming.store import Store

    ticks = plant(
        PEAKS, [("inbound", 15), ("across", 15)], seed=2, intersections=10_000, start=MONDAY + 86400
    ).ticks
    ticks.values[np.random.default_rng(0).random(ticks.values.shape) < 0.02] = np.nan
    steps_ms, commits_ms = [], []
    with Store.writing(state) as store:
        pipeline = Pipeline(store)
        for tick in range(len(ticks)):
            began = time.perf_counter()
            pipeline.feed(ticks[tick : tick + 1], Outcomes())
            stepped = time.perf_counter()
            pipeline.commit()
            steps_ms.append(1000 * (stepped - began))
            commits_ms.append(1000 * (time.perf_counter() - stepped))
    peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    print(
        f"one step of 10,000 intersections: median {statistics.median(steps_ms):.1f} ms, "
        f"95% {np.quantile(steps_ms, 0.95):.1f} ms, longest {max(steps_ms):.1f} ms; "
        f"its commit {statistics.median(commits_ms):.1f} ms; peak memory {peak_mb:.0f} MB"
    )


def main() -> None:
    if len(sys.argv) > 1:
        return step(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        replay(folder)
        city = plant(PEAKS, [(name, 30) for name in PEAKS], seed=1, intersections=10_000)
        seconds(COMMAND, "learn", city.write(folder / "city"), "--state", folder / "large")
        subprocess.run([sys.executable, "-m", "benchmarks.speed", folder / "large"], check=True)
    return None


if __name__ == "__main__":
    main()
