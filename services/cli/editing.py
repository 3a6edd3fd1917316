"""What the commands that edit have in common."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...streaming.errors import BusyError, InputError
from ..output import print_table, printable, progress

if TYPE_CHECKING:
    from ..views.controls import Difference


Old = Annotated[int | None, typer.Argument(show_default="the one before NEW")]
New = Annotated[int | None, typer.Argument(show_default="the latest")]
NewName = Annotated[str | None, typer.Argument(show_default=False)]
Undo = Annotated[bool, typer.Option("--undo", help="Go back to the name that Modewatch gives it.")]


def new_name(name: str | None, undo: bool) -> str | None:
    if (name is None) != undo:
        raise InputError("give either a name or --undo")
    return name


def edit(state: Path, action: str, **fields: object) -> None:
    """Make an edit, as the API would, and any refit that it calls for."""
    print(printable(apply_edit(state, action, fields, by=author())))
    refit_if_stopped(state)


def apply_edit(state: Path, action: str, fields: dict[str, object], *, by: str) -> str:
    """Returns its summary."""
    from pydantic import ValidationError

    from ...streaming.edits import edit_of, make_edit

    try:
        wanted = edit_of(action).model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{('action', *first['loc'])[-1]}: {first['msg']}") from None
    return make_edit(state, wanted, by=by).summary


def author(through: str = "command line") -> str:
    from getpass import getuser

    user = "somebody"
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getuser()
    return f"{user} ({through})"


def refit_if_stopped(state: Path) -> None:
    """A running engine refits by itself."""
    from ...streaming.runner.as_decided import refit_as_decided
    from ...streaming.store import Store

    with suppress(BusyError), Store.writing(state, checked=False) as store, progress("Learning"):
        refit_as_decided(store)


def print_difference(difference: "Difference") -> None:
    def mode(name: str | None, share: float | None) -> str:
        return "-" if share is None else f"{name} ({share:.0%})"

    if difference.modes:
        rows = [
            (
                d.mode,
                d.change,
                mode(d.name_before, d.share_before),
                mode(d.name_after, d.share_after),
            )
            for d in difference.modes
        ]
        print_table(("Mode", "Change", "Before", "After"), rows)
    for word, zones in (("New", difference.new_zones), ("Ended", difference.ended_zones)):
        if zones:
            print(f"{word} zones: {', '.join(zones)}.")
    if moves := [(m.node, m.zone_before or "-", m.zone_after or "-") for m in difference.moves]:
        print(f"Nodes in another zone: {len(moves):,}.")
        print_table(("Node", "From", "To"), moves)
    for zone in difference.renamed_zones:
        print(printable(f'{zone.zone} is called "{zone.name_after}", not "{zone.name_before}".'))
    for id_, plan in difference.ended_plans.items():
        print(printable(f'The plan "{plan}" of {id_} is no longer advised.'))
    if not any(dict(difference).values()):
        print("No difference to speak of.")
