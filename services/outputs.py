"""The file that a command's --out names, and the notes that go with it."""

import io
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..streaming.errors import InputError
from ..streaming.network import Network
from .terminal import printable, write_csv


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


def note_placing(network: Network, kind: str) -> None:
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
    try:
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}; give --out another place") from error
