"""Records what a version announces on the demo town, a grid and Melbourne, as files to compare.

Run it before a change that should alter no announcement, again after it, and `diff -r` the two
folders. Each site learns its past and replays the rest, and the grid is also replayed cold.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from modewatch.simulators.demo import town

from .data import COMMAND, DATA
from .runs import Run

MELBOURNE = DATA / "feeds" / "boroondara-scats-2006" / "plain"
EXPORTS = ("events", "timeline --hindsight", "faults", "windows")

Commands = Sequence[Sequence[object]]


def sites() -> Iterator[tuple[str, Commands]]:
    yield "town", [("learn", town.PAST, "--network", town.NETWORK), ("replay", town.TODAY)]
    past, today = Run.of(12, "paper").feed, Run.of(12, "shuffled").feed
    yield "grid", [("learn", past), ("replay", today)]
    yield "grid-cold", [("replay", today)]
    if MELBOURNE.exists():
        counts, cut = MELBOURNE / "counts.csv.gz", "2006-10-15"
        roads = "--network", MELBOURNE / "links.csv", "--nodes", MELBOURNE / "nodes.csv"
        learn = "learn", counts, "--until", cut, "--timezone", "Australia/Melbourne", *roads
        yield "melbourne", [learn, ("replay", counts, "--since", cut)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.recorded_events", description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--command", default=COMMAND, help="another version's `modewatch`")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for site, commands in sites():
        with tempfile.TemporaryDirectory() as state:

            def run(*words: object, state: str = state) -> bytes:
                line = [*map(str, (arguments.command, *words)), "--state", state]
                return subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout

            for command in commands:
                run(*command)
            for export in EXPORTS:
                name = f"{site}-{export.split()[0]}.txt"
                (arguments.folder / name).write_bytes(run("export", *export.split()))


if __name__ == "__main__":
    main()
