"""Made-up feeds on a grid of roads, with zones, detector health and incidents on, by the wall
clock.

Commands include their start, and each figure is the median of seven runs, taken in turns with its
peer's. The long replay is frozen, with 200 intersections in 8 zones, and its ratio differs by about
a tenth from one run of the benchmark to the next. The replays of a day run once each; all but the
cold one have learned the day before. The steps are of 10,000 intersections in 20 zones, with 2% of
readings lost; halfway, every intersection changes its mode at once.
"""

import gc
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from modewatch.models.compiled import load_kernels
from modewatch.services.cli import GC_THRESHOLD
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.planted_season import grid
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.store import Store

from .data import COMMAND, cost, markdown

ROUNDS = 7
Row = tuple[str, str, str]


def seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def learn(
    folder: Path, plan: Sequence[tuple[str, int]], shape: tuple[int, int], zones: int
) -> float:
    roads = grid(*shape)
    feed = plant(PEAKS, plan, seed=1, intersections=len(roads.nodes)).write(folder / "past")
    lines = (f"{link.source},{link.target},300\n" for link in roads.links)
    (links := folder / "links.csv").write_text("".join(["from,to,length_m\n", *lines]))
    network = "--network", links, "--zones", zones
    return seconds(COMMAND, "learn", feed, "--state", folder / "learned", *network)


def hours(count: int) -> list[tuple[str, int]]:
    return [([*PEAKS][hour % 3], 60) for hour in range(count)]


def replay(folder: Path) -> list[Row]:
    learning_s, state = learn(folder, hours(24), (20, 10), zones=8), folder / "state"
    long = plant(PEAKS, hours(35), seed=2, intersections=200, start=MONDAY + 86400)
    feed, ours, bare = long.write(folder / "long"), [], []
    for _ in range(ROUNDS):
        shutil.rmtree(state, ignore_errors=True)
        shutil.copytree(folder / "learned", state)
        ours.append(seconds(COMMAND, "replay", feed, "--state", state, "--freeze"))
        bare.append(seconds(sys.executable, "-c", f"import polars; polars.read_csv({str(feed)!r})"))
    ours_s, bare_s = statistics.median(ours), statistics.median(bare)
    return [
        (
            f"`replay` of {long.ticks.values.size:,} rows",
            f"{ours_s:.2f} s, or {ours_s / bare_s:.1f} times the peer's",
            f"{bare_s:.2f} s, a bare Polars read",
        ),
        ("`learn` of a day of 200 intersections, with zones", f"{learning_s:.1f} s", ""),
    ]


def learning_replays(folder: Path) -> list[Row]:
    learn(folder, hours(24), (6, 6), zones=4)
    feed = plant(PEAKS, hours(24), seed=2, intersections=36, start=MONDAY + 86400).write(folder)
    frozen, default, cold = (folder / name for name in ("frozen", "default", "cold"))
    for state in frozen, default:
        shutil.copytree(folder / "learned", state)
    frozen_s = cost("replay", feed, "--state", frozen, "--freeze").cpu_s
    others = {
        "learning on": ("--state", default),
        "a cold start": ("--state", cold, "--network", folder / "links.csv", "--zones", 4),
    }
    rows = [("`replay` of a day of 36 intersections, frozen", f"{frozen_s:.1f} s of CPU", "")]
    for name, options in others.items():
        own_s = cost("replay", feed, *options).cpu_s
        rows += [(f"The same with {name}", f"{own_s:.1f} s, or {own_s / frozen_s:.1f} times", "")]
    return rows


def help_() -> Row:
    commands = (COMMAND, "--help"), (sys.executable, "-c", "import typer")
    ours_s, bare_s = np.median([[seconds(*c) for c in commands] for _ in range(ROUNDS)], axis=0)
    return "`--help`", f"{ours_s:.2f} s", f"{bare_s:.2f} s, importing Typer"


def small_commands(state: Path) -> list[Row]:
    commands = (
        "--help",
        "modes list",
        "learning status",
        "modes rename M1 Peak",
        "export timeline",
    )
    lines = [(COMMAND, *words.split(), *("--state", state) * (" " in words)) for words in commands]
    help_s, *others_s = np.median([[seconds(*c) for c in lines] for _ in range(ROUNDS)], axis=0)
    return [
        (f"`{words}`", f"{own_s:.2f} s, or {own_s / help_s:.1f} times `--help`", "")
        for words, own_s in zip(commands[1:], others_s, strict=True)
    ]


def steps(state: Path) -> list[Row]:
    """Runs in a process of its own, so that its memory is the engine's alone."""
    gc.set_threshold(GC_THRESHOLD)
    load_kernels()  # as a service does before it is ready
    plan = [("inbound", 15), ("across", 15)]
    ticks = plant(PEAKS, plan, seed=2, intersections=10_000, start=MONDAY + 86400).ticks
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
            pipeline.prepare()
    peak_mb = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
    first, *later = steps_ms
    median, most, longest = np.quantile(later, [0.5, 0.95, 1])
    return [
        ("One step", f"Median {median:.1f} ms, 95% {most:.1f} ms, in {peak_mb:.0f} MB", ""),
        (f"The longest of {len(later)} steps", f"{longest:.0f} ms", ""),
        ("The first step after a start", f"{first:.0f} ms", ""),
        ("A step with its commit", f"Median {np.median(np.add(steps_ms, commits_ms)):.0f} ms", ""),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        town, city, large = (Path(tempfile.mkdtemp(dir=folder)) for _ in range(3))
        rows = [help_(), *replay(city), *learning_replays(town), *small_commands(city / "learned")]
        learn(large, [(name, 30) for name in PEAKS], (100, 100), zones=20)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            rows += process.submit(steps, large / "learned").result()
    markdown(("What", "Modewatch", "Peer"), rows)


if __name__ == "__main__":
    main()
