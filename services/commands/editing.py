"""What the commands that edit have in common."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...streaming.errors import BusyError, InputError
from ..terminal import print_table, printable, progress

if TYPE_CHECKING:
    from ..views.controls import Difference

Old = Annotated[int | None, typer.Argument(show_default="the one before NEW")]
New = Annotated[int | None, typer.Argument(show_default="the latest")]


def edit(state: Path, action: str, **fields: object) -> None:
    """Make an edit, as the API would, and any refit that it calls for."""
    from getpass import getuser

    from pydantic import TypeAdapter, ValidationError

    from ...streaming.edits import AnyEdit, make_edit
    from ...streaming.store import Store

    try:
        wanted: AnyEdit = TypeAdapter(AnyEdit).validate_python({"action": action, **fields})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{first['loc'][-1]}: {first['msg']}") from None
    user = "somebody"
    with suppress(KeyError, OSError):  # a container's user may have no name
        user = getuser()
    print(printable(make_edit(state, wanted, by=f"{user} (command line)").summary))
    with suppress(BusyError), Store.writing(state) as store:  # a running engine refits by itself
        from ...streaming.refit.offline import refit_as_decided

        with progress("Learning"):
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
    if moves := [(move.node, move.zone_before, move.zone_after) for move in difference.moves]:
        print(f"Nodes in another zone: {len(moves):,}.")
        print_table(("Node", "From", "To"), moves)
    if not any(dict(difference).values()):
        print("No difference to speak of.")
