"""`modewatch rank` and `compare`."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ...streaming.errors import InputError
from ..output import note, print_table, printable, progress, write_csv
from .options import State, grouped

if TYPE_CHECKING:
    from ...streaming.store import Store

SHOWN = 10  # rows of a ranking
SHOWN_APPROACHES = 40  # of a comparison

Zone = Annotated[str | None, typer.Option(metavar="ZONE", help="Its id or its name.")]
IntersectionIds = Annotated[
    list[str] | None,
    typer.Option("--intersection", metavar="ID", help="Several may have commas between them."),
]
Corridor = Annotated[
    str | None,
    typer.Option(metavar="STREET", help="A street's name, or the ids of its ends, as J1,J6."),
]


@dataclass(frozen=True)
class Question:
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as count.", show_default="the site's")
    ] = None
    zone: Zone = None
    intersection: IntersectionIds = None
    corridor: Corridor = None
    approach: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only approaches of this name.")
    ] = None
    hours: Annotated[str | None, typer.Option(metavar="H-H", help="Such as 7-9.")] = None
    working_days: Annotated[bool, typer.Option("--working-days", help="Leave out weekends.")] = (
        False
    )
    csv: Annotated[bool, typer.Option("--csv", help="Print every row, as CSV.")] = False
    json: Annotated[bool, typer.Option("--json", help="Print everything, as JSON.")] = False

    def __post_init__(self) -> None:
        if self.csv and self.json:
            raise InputError("give --csv or --json, not both")

    def arguments(self, store: "Store") -> dict[str, Any]:
        from ...streaming.places import find_places

        hours = re.fullmatch(r"(\d\d?)(?::00)? ?[-–] ?(\d\d?)(?::00)?", self.hours or "0-24")
        if not hours:
            raise InputError(f'--hours: write "{self.hours}" as two whole hours, such as 7-9')
        places = find_places(
            store,
            zone=self.zone,
            intersections=self.intersection or (),
            corridor=self.corridor,
            approaches=self.approach or (),
        )
        return {
            "measure": self.measure,
            "places": places,
            "hours": (int(hours[1]), int(hours[2])),
            "working_days": self.working_days,
        }


@grouped
def rank(
    state: State,
    question: Question,
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="DATE", help="Or a time.", show_default="4 weeks earlier"),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option("--to", metavar="DATE", help="It is included.", show_default="the latest"),
    ] = None,
    by: Annotated[Literal["approach", "hour"] | None, typer.Option(help="Only this table.")] = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Rows.", show_default=str(SHOWN))
    ] = None,
) -> None:
    """The worst approaches and hours of a period, and their trend."""
    from ...streaming.store import Store
    from ..views import rank as view
    from ..views.measures import NOUNS, amount
    from ..views.periods import typed_date

    first, last = (
        typed_date(t, name) if t else None for t, name in ((since, "--from"), (until, "--to"))
    )
    with Store.reading(state) as store, progress("Ranking"):
        found = view.rank(store, since=first, until=last, **question.arguments(store))
    top = top or (None if question.csv or question.json else SHOWN)
    found.approaches, found.hours = found.approaches[:top], found.hours[:top]
    if question.json:
        print(found.model_dump_json())
        return
    if question.csv:
        write_csv(*(found.hour_table() if by == "hour" else found.approach_table()))
    else:
        what = f"{NOUNS[found.measure].capitalize()} for {found.place}"
        print(printable(f"{what}, {found.period}, in {found.unit}. The worst come first."))
        trend = "Days", "Trend (95% interval)", ""
        if by != "hour":
            print()
            print_table(
                ("", "Approach", "Mean", "Worst hour", "Then", *trend),
                [
                    (
                        a.rank,
                        a.place,
                        amount(a.mean),
                        a.worst_hour,
                        amount(a.worst_hour_mean),
                        a.days,
                        a.change,
                        a.verdict,
                    )
                    for a in found.approaches
                ],
            )
        if by != "approach":
            print()
            print_table(
                ("", "Hour", "Mean", "Worst approach", "There", *trend),
                [
                    (
                        h.rank,
                        f"{h.day_type} {h.hour:02}:00",
                        amount(h.mean),
                        h.worst_place,
                        amount(h.worst_place_mean),
                        h.days,
                        h.change,
                        h.verdict,
                    )
                    for h in found.hours
                ],
            )
    _say(found.notes, question)


def _two_dates(help_: str) -> Any:
    return typer.Option(metavar="FIRST LAST", help=help_)


@grouped
def compare(
    state: State,
    question: Question,
    before: Annotated[tuple[str, str] | None, _two_dates("Such as 2026-03-02 2026-03-15.")] = None,
    after: Annotated[tuple[str, str] | None, _two_dates("Both days are included.")] = None,
    mark: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take the dates and the place from a mark.")
    ] = None,
    days: Annotated[int, typer.Option(metavar="N", help="On each side of the mark.")] = 14,
) -> None:
    """Before against after, like for like, and allowing for a change in demand."""
    from ...streaming.store import Store
    from ..views import compare as view
    from ..views.measures import amount
    from ..views.periods import typed_date

    early, late = (
        (typed_date(typed[0], name), typed_date(typed[1], name)) if typed else None
        for typed, name in ((before, "--before"), (after, "--after"))
    )
    with Store.reading(state) as store, progress("Comparing"):
        arguments = question.arguments(store)
        found = view.compare(store, before=early, after=late, mark=mark, days=days, **arguments)
    if question.json:
        print(found.model_dump_json())
        return
    if question.csv:
        write_csv(*found.table())
        _say([found.summary, *found.notes], question)
        return
    print(printable(found.summary))
    print(f"Before: {found.before}. After: {found.after}. Means are in {found.unit}.\n")
    shown = found.approaches
    if len(shown) > SHOWN_APPROACHES:
        shown = found.clearest(SHOWN_APPROACHES // 2)
        count = len(found.approaches)
        found.notes.append(f"These changed most clearly of {count:,} approaches; --csv has all.")
    rows: list[tuple[str, view.Difference]] = [
        ("Overall", found.overall),
        *((f"  {mode.name}", mode) for mode in found.modes),
        *((approach.place, approach) for approach in shown),
    ]
    print_table(
        ("", "Before", "After", "Expected", "Days", "Change (95% interval)", ""),
        [
            (
                name,
                amount(r.before),
                amount(r.after),
                amount(r.expected),
                f"{r.days_before} + {r.days_after}",
                r.change,
                r.verdict,
            )
            for name, r in rows
        ],
    )
    _say(found.notes, question)


def _say(notes: list[str], question: Question) -> None:
    if question.csv:
        for text in notes:
            note(text)
    elif notes:
        print("", *map(printable, notes), sep="\n")
