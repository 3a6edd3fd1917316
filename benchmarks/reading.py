"""Reading a plain feed into ticks in a fresh process, beside Polars: the better of two runs."""

import datetime as dt
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

from modewatch.simulators import demo

from .data import markdown

ROWS = (2_000_000, 20_000_000)
READERS = {
    "Polars": "import sys, polars; polars.read_csv(sys.argv[1])",
    "Modewatch": """
import pathlib, sys
from modewatch.streaming.readers.feeds import read_feed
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


def measure(code: str, path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes of a new process."""
    before = os.times()
    peak_kb = int(subprocess.check_output([sys.executable, "-c", code + PEAK, path]))
    return sum(os.times()[2:4]) - sum(before[2:4]), peak_kb / 1000


def main() -> None:
    table = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "feed.csv")
        for rows in ROWS:
            write_feed(path, rows)
            for name, code in READERS.items():
                cpu_s, peak_mb = min(measure(code, path) for _ in range(2))
                table.append((f"{rows:,}", name, f"{cpu_s:.1f} s", f"{peak_mb:,.0f} MB"))
    markdown(("Rows", "Reader", "CPU time", "Peak memory"), table)


if __name__ == "__main__":
    main()
