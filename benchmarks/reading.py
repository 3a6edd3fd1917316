"""How reading a feed grows with its length, beside a bare Polars read of the same file.

python -m benchmarks.reading [--rows 10000000] [--repeats 3]
"""

import argparse
import datetime as dt
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from modewatch.simulators import demo

READERS = {
    "Polars": "import sys, polars; polars.read_csv(sys.argv[1])",
    "Modewatch": """
import pathlib, sys
from modewatch.streaming.feeds import read_feed
from modewatch.streaming.site import Site
feed = read_feed([pathlib.Path(sys.argv[1])], site=Site())
assert feed.digest and sum(len(ticks) for ticks, _ in feed.blocks()) == len(feed)
""",
}
# A child's own high-water mark: the one in its resource usage starts from its parent's.
PEAK = "\nprint(next(s for s in open('/proc/self/status') if s.startswith('VmHWM')).split()[1])"


def write_feed(path: Path, rows: int) -> None:
    """The demo recording, over and over, in time order."""
    run = pl.read_csv(demo.FEED, try_parse_dates=True)
    length = run["time"][-1] - run["time"][0] + dt.timedelta(seconds=10)
    with path.open("wb") as file:
        for lap, done in enumerate(range(0, rows, len(run))):
            later = run.head(rows - done).with_columns(pl.col("time") + lap * length)
            later.write_csv(file, include_header=not lap, datetime_format="%Y-%m-%dT%H:%M:%SZ")


def measure(code: str, path: Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of a new process."""
    start, before = time.perf_counter(), os.times()
    peak_kb = int(subprocess.check_output([sys.executable, "-c", code + PEAK, path]))
    after = os.times()
    return time.perf_counter() - start, sum(after[2:4]) - sum(before[2:4]), peak_kb / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000, help="of the longer feed")
    parser.add_argument("--repeats", type=int, default=3, help="of which the best counts")
    options = parser.parse_args()
    print("| Rows | Reader | Wall, s | CPU, s | Peak memory, MB |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "feed.csv")
        for rows in (options.rows // 10, options.rows):
            write_feed(path, rows)
            runs = [[measure(c, path) for c in READERS.values()] for _ in range(options.repeats)]
            for name, results in zip(READERS, zip(*runs, strict=True), strict=True):
                wall_s, cpu_s, peak_mb = map(min, zip(*results, strict=True))
                print(f"| {rows:,} | {name} | {wall_s:.2f} | {cpu_s:.2f} | {peak_mb:.0f} |")


if __name__ == "__main__":
    main()
