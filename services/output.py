"""What a command puts out: results on standard output, progress on standard error, and files."""

import csv
import io
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO

from ..streaming.errors import InputError
from ..streaming.limits import Outcomes, Rejection

if TYPE_CHECKING:
    from ..streaming.network import Network

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]*$)")


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[[float], None]]:
    """A bar, or a pulse if there is no total, that vanishes when done. Yields `advance`."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def share_progress(description: str) -> Iterator[Callable[[float], None]]:
    """A bar that is told what share of the work is done."""
    with progress(description, 1) as advance:
        done = 0.0

        def reached(share: float) -> None:
            nonlocal done
            advance(share - done)
            done = share

        yield reached


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """An event that Ctrl-C and SIGTERM set, so that work can end at a clean point."""
    stop, numbers = threading.Event(), (signal.SIGINT, signal.SIGTERM)
    handlers = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)


def printable(text: str) -> str:
    """Without the characters that would command a terminal."""
    return _CONTROL.sub("\N{REPLACEMENT CHARACTER}", text)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.cells import cell_len

    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (n - cell_len(cell)) for cell, n in zip(line, widths, strict=True))
        print("  ".join(cells).rstrip())


def write_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], file: TextIO | None = None
) -> None:
    """To standard output by default. Text that a spreadsheet would run gets a leading quote."""
    writer = csv.writer(file or sys.stdout, lineterminator="\n")
    writer.writerow(header)
    writer.writerows(map(_cell, row) for row in rows)


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat()
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours // 24} d {hours % 24} h"
    return f"{hours} h {minutes:02} min" if hours else f"{minutes} min"


def check_out(out: Path, kinds: Sequence[str], inputs: Iterable[Path | None]) -> str:
    """Before the work, not after it. Returns the kind of file."""
    if out.suffix.lower() not in kinds:
        raise InputError(
            f"{out}: this kind of file is unknown; end the name in {' or '.join(kinds)}"
        )
    if not out.parent.is_dir():
        raise InputError(f"{out}: there is no folder {out.parent}; make it first")
    for source in inputs:
        if source and source.exists() and out.exists() and out.samefile(source):
            raise InputError(f"{out}: this is also an input; give --out another name")
    return out.suffix.lower()


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def note_placing(network: "Network", kind: str) -> None:
    """What a map of this kind could not put in its true place."""
    if unplaced := sum(node.position is None for node in network.nodes):
        note(f"Nodes without a position, which the map leaves out: {unplaced:,}.")
    if kind == ".geojson" and not network.geographic:
        note("The network has no place on Earth, so the map puts it beside 0° N 0° E.")


def write_table(out: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    write_csv(header, rows, text)
    write(out, text.getvalue())


def write(out: Path, text: str) -> None:
    with writing(out) as file:
        file.write(text.encode())


@contextmanager
def writing(out: Path) -> Iterator[BinaryIO]:
    try:
        with out.open("wb") as file:
            yield file
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; give --out another place") from error


SHOWN_REJECTIONS = 3


def counted(outcomes: Outcomes) -> str:
    return ", ".join(f"{count:,} {outcome}" for outcome, count in asdict(outcomes).items())


def print_outcomes(outcomes: Outcomes, rejections: Sequence[Rejection], skipped: int = 0) -> None:
    also = f", {skipped:,} skipped as replayed before" * bool(skipped)
    print(f"Readings: {counted(outcomes)}{also}.")
    if outcomes.rejected:
        for rejection in rejections[:SHOWN_REJECTIONS]:
            print(printable(f"  {rejection.place}: {rejection.reason}"))
        if outcomes.rejected > SHOWN_REJECTIONS:
            print("  `modewatch check --all` or `modewatch export rejections` lists more.")
