"""`modewatch learning`."""

from datetime import datetime
from typing import Annotated

import typer

from ..output import print_table
from .editing import edit, print_difference
from .options import TIME_FORMATS, State

app = typer.Typer(help="What is learned from, and what comes into force.", no_args_is_help=True)

Start = Annotated[
    datetime,
    typer.Argument(formats=TIME_FORMATS, metavar="START", help="Such as 2026-03-02T07:30."),
]
End = Annotated[datetime, typer.Argument(formats=TIME_FORMATS, metavar="END", help="Exclusive.")]


@app.command()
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


@app.command()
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


@app.command()
def exclude(start: Start, end: End, state: State) -> None:
    """Never learn from a period, such as a festival or roadworks."""
    edit(state, "exclude", start=start, end=end)


@app.command()
def include(start: Start, end: End, state: State) -> None:
    """Learn from a period that was excluded."""
    edit(state, "include", start=start, end=end)


@app.command()
def hold(state: State) -> None:
    """Let each new library and zoning wait for approval."""
    edit(state, "hold")


@app.command()
def release(state: State) -> None:
    """Let new libraries and zonings come into force by themselves."""
    edit(state, "release")


@app.command()
def approve(proposal: int, state: State) -> None:
    """Put the waiting proposal into force."""
    edit(state, "approve", proposal=proposal)


@app.command()
def reject(proposal: int, state: State) -> None:
    """Drop the waiting proposal."""
    edit(state, "reject", proposal=proposal)
