"""The simulated runs that benchmarks share. Each is made once, and kept in build/runs."""

import datetime as dt
import fcntl
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from modewatch.models.evaluation import Scores
from modewatch.models.timeline import Stay, modes_at
from modewatch.simulators.city import CYCLES_S
from modewatch.simulators.recording import record
from modewatch.simulators.truth import read_truth, score_timeline
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import Ticks

FOLDER = Path(__file__).parents[1] / "build" / "runs"
HELD_OUT = (12, 14, 15)  # the defaults were chosen on others; 11 and 13 lock up
LONG_CYCLES_S = (120, 140, 150, 160, 180)
LOCAL_PLAN = "midday:70,local:60,midday:60,local:70,midday:40"

# Each kind's schedule, the last digit of its seed, and its day of March 2026.
KINDS = {
    "paper": ("paper", 1, 2),
    "shuffled": ("shuffled", 2, 3),
    "daily": ("daily", 3, 2),
    "daily2": ("daily", 4, 3),
    "paper_long": ("paper", 1, 2),
    "shuffled_long": ("shuffled", 2, 3),
    "steady": ("steady", 5, 2),
    "local": (LOCAL_PLAN, 7, 2),
    "local2": (LOCAL_PLAN, 8, 3),
}


@dataclass(frozen=True)
class Run:
    folder: Path

    @classmethod
    def kept(cls, folder: Path, make: Callable[[Path], object]) -> "Run":
        """Whichever benchmark first asks for it makes it, and any other waits."""
        folder.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "truth.csv").exists():
                make(folder)
        return cls(folder)

    @classmethod
    def of(cls, network: int, kind: str) -> "Run":
        schedule, digit, day = KINDS[kind]
        make = partial(
            record,
            network_seed=network,
            seed=10 * network + digit,
            schedule=schedule,
            date=dt.date(2026, 3, day),
            cycles_s=LONG_CYCLES_S if kind.endswith("_long") else CYCLES_S,
        )
        return cls.kept(FOLDER / f"n{network}" / kind, make)

    @property
    def feed(self) -> Path:
        return self.folder / "queues.csv"

    @property
    def truth(self) -> list[Stay]:
        return read_truth(self.folder / "truth.csv", "UTC")

    def ticks(self) -> Ticks:
        blocks = [ticks for ticks, _ in read_feed([self.feed], site=Site()).blocks()]
        values = np.concatenate([block.values for block in blocks])
        return Ticks(np.concatenate([b.numbers for b in blocks]), blocks[0].approaches, values)

    def times(self) -> NDArray[np.int64]:
        return np.arange(self.truth[0].start, self.truth[-1].end or 0, 10)

    def labels(self) -> NDArray[np.str_]:
        return modes_at(self.truth, self.times())

    def score(self, stays: list[Stay]) -> Scores:
        return score_timeline(stays, self.truth) or {}


def networks() -> Sequence[int]:
    """The seeds in BENCH_NETWORKS, such as "1 2 3", or else those that were held out."""
    return [*map(int, os.environ.get("BENCH_NETWORKS", "").split())] or HELD_OUT


def means(results: Iterable[Scores]) -> dict[str, float]:
    """Of each score, over the results that have it."""
    rows = list(results)
    values = {key: [row[key] for row in rows if row[key] is not None] for key in rows[0]}
    return {key: float(np.mean(seen)) if seen else np.nan for key, seen in values.items()}
