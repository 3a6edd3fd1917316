"""`modewatch marks`."""

from datetime import datetime
from typing import Annotated

import typer

from ..output import print_table
from .editing import edit
from .options import TIME_FORMATS, State
from .rank_and_compare import Corridor, IntersectionIds, Zone

app = typer.Typer(help="Mark a change, such as a retiming, to compare it.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    time: Annotated[
        datetime,
        typer.Argument(formats=TIME_FORMATS, metavar="TIME", help="Such as 2026-03-02T10:00."),
    ],
    state: State,
    zone: Zone = None,
    intersection: IntersectionIds = None,
    corridor: Corridor = None,
) -> None:
    """Mark when and where something was changed. Without a place, it is the whole site."""
    place = {"zone": zone, "intersections": intersection or [], "corridor": corridor}
    edit(state, "mark", name=name, time=time, **place)


@app.command("list")
def list_(state: State) -> None:
    """The marks, the earliest first."""
    from ...streaming.store import Store
    from ..views.controls import controls

    with Store.reading(state) as store:
        rows = [(m.name, f"{m.time:%Y-%m-%d %H:%M}", m.place) for m in controls(store).marks]
    print_table(("Mark", "Time", "Place"), rows)


@app.command()
def remove(name: str, state: State) -> None:
    """Take a mark back."""
    edit(state, "unmark", name=name)
