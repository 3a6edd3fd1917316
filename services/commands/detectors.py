"""`modewatch detectors`."""

from datetime import datetime
from typing import Annotated

import typer

from ..terminal import print_table
from .editing import edit
from .options import TIME_FORMATS, State

app = typer.Typer(help="Mute detectors that are known to be wrong.", no_args_is_help=True)

Approach = Annotated[str | None, typer.Argument(show_default="all of the intersection's")]


@app.command()
def mute(
    intersection: str,
    until: Annotated[
        datetime, typer.Option(formats=TIME_FORMATS, metavar="TIME", help="Such as 2026-03-02.")
    ],
    state: State,
    approach: Approach = None,
) -> None:
    """Ignore a detector's readings, and raise no alarm about it."""
    edit(state, "mute", intersection=intersection, approach=approach, until=until)


@app.command()
def unmute(intersection: str, state: State, approach: Approach = None) -> None:
    """Use a muted detector again."""
    edit(state, "unmute", intersection=intersection, approach=approach)


@app.command()
def muted(state: State) -> None:
    """The detectors that are muted."""
    from ...streaming.store import Store
    from ..views.controls import controls

    with Store.reading(state) as store:
        rows = [
            (m.intersection, m.approach, f"{m.until:%Y-%m-%d %H:%M}") for m in controls(store).muted
        ]
    print_table(("Intersection", "Approach", "Until"), rows)
