"""`modewatch modes`."""

from typing import TYPE_CHECKING, Annotated

import typer

from ..output import duration, print_table, printable
from .editing import New, NewName, Old, Undo, edit, new_name, print_difference
from .options import State, Version

if TYPE_CHECKING:
    from ...models.modes.library import Library

app = typer.Typer(help="The modes that have been learned.", no_args_is_help=True)


@app.command("list")
def list_modes(state: State) -> None:
    """Each mode, with its share of the history and how long a visit usually lasts."""
    from ...streaming.store import Store
    from ...streaming.store.versions import library_in_force_if_any

    with Store.reading(state) as store:
        library = library_in_force_if_any(store)
    if library is None:
        print("No modes yet: there is too little history.")
    else:
        print_modes(library)


@app.command()
def rename(mode: str, state: State, name: NewName = None, undo: Undo = False) -> None:
    """Give a mode a name. It keeps it for as long as it keeps its id."""
    edit(state, "rename", mode=mode, name=new_name(name, undo))


@app.command()
def merge(mode: str, into: str, state: State) -> None:
    """Announce MODE as INTO from now on, and show its past as INTO too."""
    edit(state, "merge", mode=mode, into=into)


@app.command()
def retire(mode: str, state: State) -> None:
    """Never announce a mode again."""
    edit(state, "retire", mode=mode)


@app.command()
def restore(mode: str, state: State) -> None:
    """Take back a mode's merge or retirement."""
    edit(state, "restore", mode=mode)


@app.command()
def diff(state: State, old: Old = None, new: New = None) -> None:
    """How the modes of one library differ from another's."""
    from ...streaming.store import Store
    from ...streaming.store.versions import learned_library
    from ..views.controls import difference, in_force

    with Store.reading(state) as store:
        after = learned_library(store, new)
        before = learned_library(store, after.version - 1 if old is None else old)
        zoning = in_force(store)[1]
        print(f"From library {before.version} to {after.version}:")
        print_difference(difference(store, (before, zoning), (after, zoning)))


@app.command()
def rollback(state: State, version: Version = None) -> None:
    """Go back to a library, by default the one before, and hold new ones for approval."""
    edit(state, "rollback_modes", version=version)


@app.command()
def attach(
    mode: str,
    plan: str,
    state: State,
    minutes: Annotated[
        int,
        typer.Option(
            min=1,
            max=1440,
            help="From the mode's start until the advice expires.",
            show_default="as long as the mode lasts",
        ),
    ] = 1440,
) -> None:
    """Advise a signal plan while a mode lasts."""
    edit(state, "attach_plan", mode=mode, plan=plan, valid_s=60 * minutes)


@app.command()
def detach(mode: str, state: State) -> None:
    """Advise no signal plan for a mode."""
    edit(state, "detach_plan", mode=mode)


def print_modes(library: "Library") -> None:
    from ...models.modes.library import by_id
    from ..views.tables import mode_table

    plans = {m.id: m.plan.name for area in library.areas.values() for m in area.modes if m.plan}
    print_table(
        ("Level", "Mode", "Name", "Share", "Usual visit", "Plan" if plans else ""),
        [
            (level, mode, name, f"{share:.0%}", duration(dwell_s), plans.get(mode, ""))
            for level, _, mode, name, share, dwell_s in mode_table(library).rows
        ],
    )
    for mode in (mode for area in library.areas.values() for mode in by_id(area.modes)):
        if mode.offer:
            offer = f'{mode.id} would be better called "{mode.offer}"; `modes rename` can do that.'
            print(printable(offer))
