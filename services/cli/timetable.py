"""`modewatch plans timetable` and `plans review`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ...streaming.errors import InputError
from ..output import check_out, note, print_table, printable, progress, write_table
from .editing import edit
from .options import Encoding, State

if TYPE_CHECKING:
    from ..views.plan_review import Review

COLUMNS = "days", "start", "plan"


def timetable(
    state: State,
    table: Annotated[
        Path | None,
        typer.Argument(
            metavar="[CSV]",
            help="Or a workbook, with the columns days, start and plan.",
            show_default=False,
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="Write it to a file.")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Forget the timetable.")] = False,
    encoding: Encoding = None,
) -> None:
    """Import the centre's time-of-day table, or show the one that is stored."""
    from ...streaming.edits.timetable import plan_starts, stored_timetable
    from ...streaming.store import Store

    if remove:
        if table or out:
            raise InputError("give --remove without a file")
        edit(state, "remove_timetable")
        return
    if out:
        check_out(out, (".csv",), [table])
    if table:
        from ...streaming.readers.timetables import read_timetable

        read, notes = read_timetable(table, encoding=encoding)
        edit(state, "set_timetable", breakpoints=plan_starts(read, str(table)))
        for text in notes:
            note(text)
    with Store.reading(state) as store:
        rows = stored_timetable(store).rows()
    _print_rows(rows)
    if out:
        write_table(out, COLUMNS, rows)


def review(
    state: State,
    since: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="DATE", help="Or a time.", show_default="31 days before --to"
        ),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option("--to", metavar="DATE", help="It is included.", show_default="the latest"),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="CSV", help="Write the proposed table to a file.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False,
) -> None:
    """Where the timetable disagrees with the traffic, and a table that would fit better."""
    from ...streaming.store import Store
    from ..report.period import Period
    from ..views import plan_review

    if out:
        check_out(out, (".csv",), ())
    with Store.reading(state) as store, progress("Reviewing"):
        period = Period.of(store, since, until)
        found = plan_review.review(store, period.start, period.end)
    if out:
        write_table(out, COLUMNS, found.proposed.cells)
    if json:
        print(found.model_dump_json())
        return
    print(f"{period.title}: {found.days_judged} day{'s' * (found.days_judged > 1)} judged.")
    _print_review(found)
    for text in found.notes:
        note(text)


def _print_review(found: "Review") -> None:
    print(f"{found.finding}\n")
    print_table(
        ("Mode", "Name", "Plan on working days", "On days off", ""),
        [
            (
                m.mode,
                m.name,
                *(", ".join(plans) or "-" for plans in (m.working_days, m.days_off)),
                "(attached)" * m.attached,
            )
            for m in found.modes
        ],
    )
    if found.disagreements:
        print("\nOn most days:")
        print_table(
            ("Days", "From", "To", "Runs", "Traffic", "Its plan", "Hours a week"),
            [
                (d.days, d.start, d.end, d.plan, d.name, d.better, f"{d.hours_off:.1f}")
                for d in found.disagreements
            ],
        )
    print(f"\n{printable(found.advice)}")
    if found.improves:
        print()
        _print_rows(found.proposed.cells)


def _print_rows(rows: Iterable[Sequence[str]]) -> None:
    print_table([column.capitalize() for column in COLUMNS], rows)
