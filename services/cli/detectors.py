"""`modewatch detectors`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from ...streaming.errors import InputError
from ..output import check_out, print_table, write_table
from .editing import edit
from .options import TIME_FORMATS, Encoding, State

app = typer.Typer(help="Mute, rename and retire detectors.", no_args_is_help=True)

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
    """The detectors that are muted or retired."""
    from ...streaming.store import Store
    from ..views.controls import controls

    with Store.reading(state) as store:
        now = controls(store)
    rows = [(m.intersection, m.approach, f"{m.until:%Y-%m-%d %H:%M}") for m in now.muted]
    rows += [(one.intersection, one.approach, "retired") for one in now.retired_detectors]
    print_table(("Intersection", "Approach", "Until"), rows)


@app.command()
def rename(
    state: State,
    ids: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[INTERSECTION [APPROACH] NEW_INTERSECTION [NEW_APPROACH]]", show_default=False
        ),
    ] = None,
    file: Annotated[
        Path | None,
        typer.Option(
            metavar="CSV",
            help="With the columns intersection,approach,new_intersection,new_approach.",
        ),
    ] = None,
    encoding: Encoding = None,
) -> None:
    """Give detectors new ids. Their history and their modes carry over."""
    from ...streaming.edits.detectors import NewId, read_new_ids

    fields = [*NewId.model_fields]
    if file and not ids:
        renames = read_new_ids(file, encoding=encoding)
    elif ids and not file and len(ids) in (2, 4):
        renames = [dict(zip(fields[:: 4 // len(ids)], ids, strict=True))]
    else:
        raise InputError(
            "name one detector, as in `J3 n J3 north`, or one intersection, as in `J3 4711`; "
            "or else give --file"
        )
    edit(state, "rename_detectors", renames=renames)


@app.command()
def changes(
    state: State,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the likely renames, for `rename`.")
    ] = None,
) -> None:
    """The detectors that have appeared or vanished in the last week, and the likely renames."""
    from ...streaming.store import Store
    from ..views.site import LikelyRename, detector_changes

    with Store.reading(state) as store:
        found = detector_changes(store)
    renames = [tuple(one.model_dump().values()) for one in found.renames]
    rows = renames + [(one.intersection, one.approach, "(vanished)", "") for one in found.vanished]
    rows += [("(appeared)", "", one.intersection, one.approach) for one in found.appeared]
    if rows:
        print_table(("Intersection", "Approach", "Now likely", ""), rows)
    else:
        print("No detector has appeared or vanished in the last week of readings.")
    if out:
        check_out(out, (".csv",), [])
        write_table(out, [*LikelyRename.model_fields], renames)
        print(f"Check {out}, and give it to `modewatch detectors rename --file`.")


@app.command()
def retire(intersection: str, state: State, approach: Approach = None) -> None:
    """Drop a detector for good. Its history is kept."""
    edit(state, "retire_detector", intersection=intersection, approach=approach)


@app.command()
def restore(intersection: str, state: State, approach: Approach = None) -> None:
    """Take back a retirement, or free a former id for another detector."""
    edit(state, "restore_detector", intersection=intersection, approach=approach)
