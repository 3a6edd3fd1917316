"""`modewatch modes`."""

import statistics
from typing import TYPE_CHECKING

import typer

from ..terminal import duration, print_table
from .options import State

if TYPE_CHECKING:
    from ...models.modes.library import Library

app = typer.Typer(help="The modes that have been learned.", no_args_is_help=True)


@app.command("list")
def list_modes(state: State) -> None:
    """Each mode, with its share of the history and how long a visit usually lasts."""
    from ...streaming.store import Store
    from ...streaming.store.libraries import latest_library

    with Store.reading(state) as store:
        library = latest_library(store)
    if library is None:
        print("No modes yet: there is too little history.")
    else:
        print_modes(library)


def print_modes(library: "Library") -> None:
    from ...models.modes.library import by_id
    from ...models.modes.transitions import dwell_times
    from ...streaming.events import INTERSECTION, level_of

    rows = []
    for scope, area in library.areas.items():
        dwell_s = {id_: statistics.median(s) for id_, s in dwell_times(area.stays).items()}
        rows += [(level_of(scope), mode, dwell_s.get(mode.id)) for mode in by_id(area.modes)]
    rows += [(INTERSECTION, mode, None) for mode in library.local.modes]
    print_table(
        ("Level", "Mode", "Name", "Share", "Usual visit"),
        [(level, m.id, m.name, f"{m.share:.0%}", duration(s)) for level, m, s in rows],
    )
