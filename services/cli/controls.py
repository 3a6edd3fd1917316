"""`modewatch learning`, and what all commands that edit have in common."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...streaming.errors import BusyError, InputError
from ..output import print_table, printable, progress
from .options import TIME_FORMATS, State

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
    from ...streaming.refit.thresholds import refit_as_decided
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


learning_app = typer.Typer(
    help="What is learned from, and what comes into force.", no_args_is_help=True
)

Start = Annotated[
    datetime,
    typer.Argument(formats=TIME_FORMATS, metavar="START", help="Such as 2026-03-02T07:30."),
]
End = Annotated[datetime, typer.Argument(formats=TIME_FORMATS, metavar="END", help="Exclusive.")]


@learning_app.command()
def status(state: State) -> None:
    """The decisions in force, and what waits for approval."""
    from ...streaming.store import Store
    from ..views.controls import controls

    with Store.reading(state) as store:
        now = controls(store)
    if kept := now.libraries:
        print(f"Library {kept[-1]} is in force. Versions {kept[0]} to {kept[-1]} are kept.")
    for mode, into in now.merged.items():
        print(f"{mode} is merged into {into}.")
    for mode in now.retired:
        print(f"{mode} is retired.")
    for period in now.excluded:
        print(f"{period.start:%Y-%m-%d %H:%M} to {period.end:%Y-%m-%d %H:%M} is excluded.")
    fate = "are held for approval" if now.hold else "come into force by themselves"
    print(f"New libraries and zonings {fate}.")
    if now.waiting:
        print(f"\nProposal {now.waiting.proposal} is waiting:")
        print_difference(now.waiting.difference)


@learning_app.command()
def versions(state: State) -> None:
    """The libraries and zonings that are kept, with how far the readings had come for each."""
    from ...streaming.store import Store
    from ..views.controls import controls

    with Store.reading(state) as store:
        now = controls(store)
    kinds = ("library", now.libraries, now.library_times), ("zoning", now.zonings, now.zoning_times)
    rows = [
        (kind, version, f"{times[version]:%Y-%m-%d %H:%M}" if version in times else "-")
        for kind, kept, times in kinds
        for version in kept
    ]
    print_table(("Kind", "Version", "Made"), rows)


@learning_app.command()
def exclude(start: Start, end: End, state: State) -> None:
    """Never learn from a period, such as a festival or roadworks."""
    edit(state, "exclude", start=start, end=end)


@learning_app.command()
def include(start: Start, end: End, state: State) -> None:
    """Learn from a period that was excluded."""
    edit(state, "include", start=start, end=end)


@learning_app.command()
def hold(state: State) -> None:
    """Let each new library and zoning wait for approval."""
    edit(state, "hold")


@learning_app.command()
def release(state: State) -> None:
    """Let new libraries and zonings come into force by themselves."""
    edit(state, "release")


@learning_app.command()
def approve(proposal: int, state: State) -> None:
    """Put the waiting proposal into force."""
    edit(state, "approve", proposal=proposal)


@learning_app.command()
def reject(proposal: int, state: State) -> None:
    """Drop the waiting proposal."""
    edit(state, "reject", proposal=proposal)
