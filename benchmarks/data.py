"""What benchmarks share: public data, the command and its cost, and how a table is printed."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")
DATA = Path(os.environ.get("BENCH_DATA") or Path(__file__).parents[2] / "shared" / "data")
COMMAND = Path(sys.executable).with_name("modewatch")


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"| {' | '.join(map(str, header))} |\n{'|---' * len(header)}|")
    above: object = None
    for first, *rest in rows:  # a label stands once for the rows that share it
        print(f"| {' | '.join(map(str, ('' if first == above else first, *rest)))} |")
        above = first
    print()


class Cost(NamedTuple):
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.cpu_s:.1f} s, {self.peak_mb:,.0f} MB"


def cost(*arguments: object) -> Cost:
    """Of one whole command."""
    process = subprocess.Popen([COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def apart(work: Callable[..., T], *arguments: object) -> T:
    """In a fresh process, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()
