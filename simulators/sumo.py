"""Running SUMO's programs, and a run as a feed. Needs the `sumo` extra."""

import csv
import datetime as dt
import io
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, TextIO, cast

import numpy as np

from ..streaming.binning.measurements import Measurements
from ..streaming.errors import InputError
from ..streaming.readers.feeds.sumo import stream_queues
from ..streaming.readers.files import open_bytes
from ..streaming.readers.networks import read_network
from ..streaming.readers.tables.sumo_xml import elements


def program_path(program: str) -> Path:
    try:
        import sumo
    except ImportError as error:
        raise InputError(
            "simulating needs SUMO, which is not installed; "
            "run `pip install '.[sumo]'` in Modewatch's folder"
        ) from error
    return Path(sumo.SUMO_HOME, "bin", program)


@contextmanager
def started(
    program: str, arguments: Sequence[object], output: int | BinaryIO
) -> Iterator[tuple["subprocess.Popen[bytes]", Callable[[], None]]]:
    """`sumo` or `netconvert`, which is stopped if the block leaves early.

    With it comes a function that waits for its end, and raises its complaint if it failed.
    """
    command = [program_path(program), "--xml-validation=never", "--no-warnings", *arguments]
    with (
        tempfile.TemporaryFile() as errors,
        subprocess.Popen([*map(str, command)], stdout=output, stderr=errors) as process,
    ):

        def wait() -> None:
            if process.wait():
                errors.seek(0)
                said = " ".join(errors.read(1000).decode(errors="replace").split())
                said = said.removeprefix("Error: ").removesuffix(" Quitting (on error).")
                raise InputError(f"{program} failed: {said or f'status {process.returncode}'}")

        try:
            yield process, wait
        finally:
            process.kill()


@contextmanager
def running(program: str, *arguments: object) -> Iterator[io.BufferedReader]:
    """A program's output. If it fails, its own complaint is raised, in place of any about that."""
    with started(program, arguments, subprocess.PIPE) as (process, wait):
        output = cast(io.BufferedReader, process.stdout)
        try:
            yield output
        except InputError:
            if not output.peek(1):
                wait()
            raise
        if not output.peek(1):
            wait()


def run_program(program: str, *arguments: object) -> None:
    with running(program, *arguments) as output:
        output.read()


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
        self,
        *,
        date: dt.date,
        timezone: str,
        minutes: int | None = None,
        by_controller: bool = False,
    ) -> Generator[Measurements, None, None]:
        """Each signalised approach's longest queue, a step at a time. Close it to stop SUMO."""
        network, end_ms = read_network(self.network, by_controller=by_controller), None
        with running("sumo", *self.arguments, *_OUTPUT) as output:
            for rows in stream_queues(self.network, output, network, date=date, timezone=timezone):
                for run, time_ms in enumerate(rows.times_ms):
                    end_ms = time_ms + 60_000 * minutes if minutes and end_ms is None else end_ms
                    if end_ms is not None and time_ms >= end_ms:
                        return
                    yield rows.runs(run, run + 1)


def written(steps: Iterable[Measurements], file: TextIO) -> Iterator[Measurements]:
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
