"""The `modewatch` command."""

import gc
import io
import logging
import os
import sys
from typing import Annotated, Any

import typer

from ...streaming.errors import InputError, StorageError
from ..output import printable
from . import (
    demo,
    detectors,
    export,
    feeds,
    learning,
    live,
    marks,
    modes,
    partition,
    plans,
    rank_and_compare,
    resilience,
    simulate,
    site,
    zones,
)
from .options import read_config

GC_THRESHOLD = 100_000  # new objects between two collections: little of our garbage has cycles
IMPORTED_OBJECTS = 500_000  # before the first, since imports make about so many and no garbage

app = typer.Typer(
    help="Finds a city's recurring traffic modes, and says which one it is in now.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(demo.demo)
app.command()(feeds.check)
app.command()(feeds.convert)
app.command()(feeds.learn)
app.command()(feeds.replay)
app.command()(live.serve)
app.command()(live.worker)
app.command()(live.publish)
app.command()(simulate.simulate)
app.command()(simulate.evaluate)
app.command()(partition.partition)
app.command()(resilience.resilience)
app.command()(rank_and_compare.rank)
app.command()(rank_and_compare.compare)
app.command()(export.report)
app.command()(export.backup)
app.add_typer(modes.app, name="modes")
app.add_typer(zones.app, name="zones")
app.add_typer(learning.app, name="learning")
app.add_typer(detectors.app, name="detectors")
app.add_typer(plans.app, name="plans")
app.add_typer(marks.app, name="marks")
app.add_typer(site.app, name="site")
app.add_typer(export.app, name="export")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("modewatch"))
        raise typer.Exit


@app.callback()
def _configure(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    context.default_map = _defaults(context.command, read_config())


def _defaults(command: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """The same settings for every command, however deep."""
    if commands := getattr(command, "commands", None):
        return {name: _defaults(child, settings) for name, child in commands.items()}
    return settings


def _after_imports(*_: object) -> None:
    if gc.get_threshold()[0] == IMPORTED_OBJECTS:
        gc.set_threshold(GC_THRESHOLD)


def main() -> None:
    gc.set_threshold(IMPORTED_OBJECTS)
    gc.callbacks.append(_after_imports)
    # Our matrices are small, and the idle threads of OpenBLAS and OpenMP spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # it would search every package for one
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", level=logging.WARNING)
    logging.getLogger("urllib3").setLevel(logging.ERROR)  # it tells of every retry
    logging.getLogger("modewatch").setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except (InputError, StorageError) as error:
        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        gc.freeze()  # or the interpreter spends 0.2 s collecting what it is about to drop
