"""Whole commands on made-up feeds, with zones, detector health and incidents on.

With every stage on, the feed also has counts and plans, and the site has expected values, a
timetable and attached plans. Times by the wall clock are medians of runs in turns with the peer's.
The long replay, also at a tenth, has a target of 2.5 times a bare Polars read. Those of a day run
once; all but the cold one have learned the day before, and their target is 3 times the frozen one.
The other commands run on the folder of that day, and their target is 3 times `--help`.
"""

import io
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.planted_season import grid
from modewatch.streaming.store import Store

from .data import COMMAND, cost, markdown
from .every_stage import add_columns, switch_on

ROUNDS, RELEASE = 3, "e0c6419"
STAGES = {False: "Queues alone", True: "Every one"}
SMALL_COMMANDS = {
    "The slowest listing": (
        *("modes list", "learning status", "zones list", "detectors changes", "site show"),
    ),
    "The slowest edit": ("modes rename M1 Peak", "modes attach M1 AM", "site set --name Town"),
    "The slowest export of events": (
        *("export timeline", "export transitions", "export events", "export faults"),
    ),
    "`export history`": ("export history",),
    "The slowest export in hindsight": ("export timeline --joined", "export windows"),
}


def seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


class City:
    """A folder with a past, the modes learned from it, and the next day's feed."""

    def __init__(self, parent: str, shape: tuple[int, int], hours: Sequence[int], every: bool):
        self.folder, roads = Path(tempfile.mkdtemp(dir=parent)), grid(*shape)
        self.size, self.every_stage, feeds = len(roads.nodes), every, []
        for day, count in enumerate(hours):
            plan, start = [([*PEAKS][hour % 3], 60) for hour in range(count)], MONDAY + 86400 * day
            planted = plant(PEAKS, plan, seed=1 + day, intersections=self.size, start=start)
            feeds.append(planted.write(self.folder / str(day)))
            if every:
                add_columns(feeds[-1])
        self.past, self.feed, self.rows = *feeds, planted.ticks.values.size
        lines = (f"{link.source},{link.target},300\n" for link in roads.links)
        (links := self.folder / "links.csv").write_text("".join(["from,to,length_m\n", *lines]))
        self.network = "--network", links, "--zones", 4 if self.size < 100 else 8
        self.learn()

    def learn(self) -> None:
        shutil.rmtree(learned := self.folder / "learned", ignore_errors=True)
        seconds(COMMAND, "learn", self.past, "--state", learned, *self.network)
        if self.every_stage:
            with Store.writing(learned) as store:
                switch_on(store)

    def replay(self, *, cold: bool = False) -> tuple[object, ...]:
        """The arguments, for a fresh state folder."""
        shutil.rmtree(state := self.folder / "state", ignore_errors=True)
        if not cold:
            shutil.copytree(self.folder / "learned", state)
        return "replay", self.feed, "--state", state, *self.network * cold


def long_replay(city: City) -> tuple[object, ...]:
    bare = sys.executable, "-c", f"import polars; polars.read_csv({str(city.feed)!r})"
    runs = [(seconds(COMMAND, *city.replay(), "--freeze"), seconds(*bare)) for _ in range(ROUNDS)]
    ours_s, bare_s = np.median(runs, axis=0)
    figures = f"{ours_s:.2f} s", f"{bare_s:.2f} s", f"{ours_s / bare_s:.1f}"
    return f"{city.rows:,}", STAGES[city.every_stage], *figures


def day_replays(city: City) -> tuple[object, ...]:
    """It leaves the frozen one's state folder."""
    others_s = [cost(*city.replay(cold=cold)).cpu_s for cold in (False, True)]
    frozen_s = cost(*city.replay(), "--freeze").cpu_s
    figures = (f"{own_s:.1f} s, or {own_s / frozen_s:.1f} times" for own_s in others_s)
    return city.size, STAGES[city.every_stage], f"{frozen_s:.1f} s", *figures


def against_release(city: City) -> str:
    def frozen_s() -> float:
        return float(np.median([cost(*city.replay(), "--freeze").cpu_s for _ in range(ROUNDS)]))

    archive = subprocess.check_output(("git", "archive", RELEASE), cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(city.folder / "modewatch", filter="data")
    ours_s = frozen_s()
    with patch.dict(os.environ, PYTHONPATH=str(city.folder)):
        city.learn()
        release_s = frozen_s()
    return f"The first frozen replay takes {ours_s:.2f} s, and {release_s:.2f} s at `{RELEASE}`.\n"


def small_commands(city: City) -> list[str]:
    state = "--state", city.folder / "state"
    lines = [(*words.split(), *state) for group in SMALL_COMMANDS.values() for words in group]
    runs = [[seconds(COMMAND, *line) for line in (["--help"], *lines)] for _ in range(ROUNDS)]
    help_s, *others_s = np.median(runs, axis=0)
    slowest_s = [max(others_s.pop(0) for _ in group) for group in SMALL_COMMANDS.values()]
    return [f"{help_s:.2f} s", *(f"{own_s / help_s:.1f} times" for own_s in slowest_s)]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sites = ((20, 10), False), ((20, 10), True), ((5, 4), True)
        rows = [long_replay(City(folder, shape, (6, 35), every)) for shape, every in sites]
        markdown(("Rows", "Stages", "Frozen `replay`", "Polars", "Ratio"), rows)
        sites = ((6, 6), False), ((6, 6), True), ((20, 18), True)
        plain, *cities = (City(folder, shape, (24, 24), every) for shape, every in sites)
        header = "Intersections", "Stages", "CPU time of a day, frozen", "Learning", "Cold"
        markdown(header, map(day_replays, (plain, *cities)))
        print(against_release(plain))
        rows = [*zip(("`--help`", *SMALL_COMMANDS), *map(small_commands, cities), strict=True)]
        markdown(("Command", *(f"{city.size} intersections" for city in cities)), rows)


if __name__ == "__main__":
    main()
