"""Where benchmarks find public data and the command, and how they print a table."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

DATA = Path(os.environ.get("BENCH_DATA") or Path(__file__).parents[2] / "shared" / "data")
COMMAND = Path(sys.executable).with_name("modewatch")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()
