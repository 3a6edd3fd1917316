"""A SUMO run as a feed: its queues while they happen, and a plain file of them."""

import csv
import datetime as dt
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np

from ..streaming.binning.rows import Rows
from ..streaming.errors import InputError
from ..streaming.feeds.sumo import stream_queues
from ..streaming.feeds.tables.sumo_xml import elements
from ..streaming.files import open_bytes
from ..streaming.network import read_network
from .programs import running

PERIOD_S = 10  # between readings: several in every signal cycle

# Whatever a configuration says, standard output must carry the queues and nothing else.
_OUTPUT = (
    "--queue-output=stdout", f"--queue-output.period={PERIOD_S}", "--queue-output.skip-empty=false",
    "--queue-output.aggregation=-1",
    "--verbose=false", "--no-step-log", "--duration-log.statistics=false", "--print-options=false",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    network: Path
    arguments: Sequence[object]

    @classmethod
    def configured(cls, config: Path, *, seed: int | None) -> "Run":
        """The run that a .sumocfg describes."""
        with open_bytes(config) as file:
            networks = [
                attributes.get("value") or attributes.get("v")
                for block in elements(config, file)
                for tag, attributes, _ in block
                if tag in ("net-file", "net", "n")
            ]
        if not networks or not networks[0]:
            raise InputError(f"{config}: it names no <net-file>; give a .sumocfg that SUMO runs")
        seeded = () if seed is None else ("--seed", seed)
        return cls(config.parent / networks[0], ("-c", config.absolute(), *seeded))

    def steps(
        self, *, date: dt.date, timezone: str, minutes: int | None = None
    ) -> Generator[Rows, None, None]:
        """Each signalised approach's longest queue, a step at a time. Close it to stop SUMO."""
        network, end_ms = read_network(self.network), None
        with running("sumo", *self.arguments, *_OUTPUT) as output:
            for rows in stream_queues(self.network, output, network, date=date, timezone=timezone):
                for run, time_ms in enumerate(rows.times_ms):
                    end_ms = time_ms + 60_000 * minutes if minutes and end_ms is None else end_ms
                    if end_ms is not None and time_ms >= end_ms:
                        return
                    yield rows.runs(run, run + 1)


def written(steps: Iterable[Rows], file: TextIO) -> Iterator[Rows]:
    """Pass the steps on, once each is in the file as a plain feed."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("time", "intersection", "approach", "queue_m"))
    for step in steps:
        time = iso_time(int(step.times_ms[0]))
        writer.writerows(
            (time, *approach, f"{round(queue_m, 2):.1f}")
            for approach, queue_m in zip(step.approaches, step.values.tolist(), strict=True)
        )
        yield step


def iso_time(time_ms: int) -> str:
    return f"{np.datetime64(time_ms // 1000, 's')}Z"
