"""`modewatch export`, `report` and `backup`."""

import json
import math
import sys
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from ...models.time_zones import time_zone
from ...streaming.errors import InputError
from ..output import check_out, printable, progress, write, write_csv
from .options import TIME_FORMATS, State

app = typer.Typer(help="Print what a state folder holds, even while it is in use.")

InHindsight = Annotated[
    bool, typer.Option("--hindsight", help="Label the stored history with the current modes.")
]
Joined = Annotated[
    bool,
    typer.Option("--joined", help="As the page shows it: announced, and else in hindsight."),
]


@app.command()
def timeline(state: State, hindsight: InHindsight = False, joined: Joined = False) -> None:
    """Every scope's modes over time, as CSV."""
    from ...streaming.store import Store
    from ..views.tables import timeline_table, timelines_of

    with Store.reading(state) as store:
        levels = timelines_of(store, hindsight=hindsight, joined=joined)
        timezone = store.site().timezone
    write_csv(*timeline_table(levels, timezone, sources=joined))


@app.command()
def transitions(state: State, hindsight: InHindsight = False) -> None:
    """How often each mode followed another, and how long the first one lasts, as CSV."""
    from ...streaming.store import Store
    from ..views.tables import timelines_of, transition_table

    with Store.reading(state) as store:
        levels = timelines_of(store, hindsight=hindsight)
    write_csv(*transition_table(levels))


@app.command()
def events(state: State) -> None:
    """Everything that was announced, as JSON Lines."""
    from ...streaming.store import Store
    from ...streaming.store.events import EventLog

    with Store.reading(state, frozen=False) as store:
        zone = time_zone(store.site().timezone)
        for _, event in EventLog(store).events():
            print(json.dumps(event.to_json(zone)))


def _moment(option: str, help_: str) -> Any:
    return typer.Option(option, formats=TIME_FORMATS, metavar="TIME", help=help_)


@app.command()
def history(
    state: State,
    start: Annotated[datetime | None, _moment("--from", "Such as 2026-03-02T07:30.")] = None,
    end: Annotated[datetime | None, _moment("--to", "Exclusive.")] = None,
) -> None:
    """The stored values, as a plain feed: a row for each approach and stored interval."""
    from ...models.timeline import EARLIEST, LATEST
    from ...streaming.store import Store
    from ..views.plain_feed import write_history

    with Store.reading(state, frozen=False) as store:
        zone = time_zone(store.site().timezone)
        first, stop = (
            math.ceil(time.replace(tzinfo=time.tzinfo or zone).timestamp()) if time else otherwise
            for time, otherwise in ((start, EARLIEST), (end, LATEST))
        )
        if first >= stop:
            raise InputError("--to must be later than --from")
        write_history(store, sys.stdout.buffer, start=first, end=stop)


@app.command()
def windows(
    state: State,
    approaches: Annotated[
        bool, typer.Option("--approaches", help="A row for each approach, not their mean.")
    ] = False,
) -> None:
    """The network's adaptive windows, with μ, σ, δ (per minute) and τ, as CSV."""
    from ...streaming.store import Store
    from ..views.window_table import window_table

    with Store.reading(state, frozen=False) as store:
        write_csv(*window_table(store, by_approach=approaches))


@app.command()
def zones(state: State) -> None:
    """Each node's zone in the latest zoning, as CSV."""
    from ...streaming.store import Store
    from ...streaming.store.versions import Zonings

    with Store.reading(state) as store:
        zoning = Zonings(store).get()
    write_csv(("node", "zone"), zoning.zone_of.items())


@app.command()
def faults(state: State) -> None:
    """The repair list, as CSV: each detector's faults, the open and the longest first."""
    from ...streaming.store import Store
    from ..views.tables import fault_table

    with Store.reading(state) as store:
        header, rows = fault_table(store)
    write_csv(header, ([*row[:3], "yes" if row[3] else "no", *row[4:]] for row in rows))


@app.command()
def rejections(state: State) -> None:
    """The latest rejected readings, each with the reason, as CSV."""
    from ...streaming.store import Store
    from ...streaming.store.events import EventLog

    with Store.reading(state) as store:
        rows = [(r.place, r.reason, r.text) for r in EventLog(store).rejections()]
    write_csv(("place", "reason", "text"), rows)


@app.command()
def edits(state: State) -> None:
    """Every edit that an operator has made, as CSV."""
    from ...streaming.store import Store
    from ...streaming.store.versions import Edits

    with Store.reading(state) as store:
        log, zone = Edits(store).log(), time_zone(store.site().timezone)
    write_csv(
        ("time", "by", "action", "summary"),
        [
            (datetime.fromtimestamp(e.time, zone), e.by, e.edit["action"], e.summary)
            for e in log[::-1]
        ],
    )


_SINCE = "A local date or time, such as 2026-03-02T06:00."
_UNTIL = "A date, which is included, or a time."


def report(
    state: State,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The .html file to write.")],
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help=_SINCE, show_default="31 days before --to"),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option("--to", metavar="TIME", help=_UNTIL, show_default="the end of the history"),
    ] = None,
) -> None:
    """Write one self-contained HTML file about a shift or a month."""
    from ...streaming.store import Store
    from ..report.page import render
    from ..report.period import Period

    check_out(out, (".html", ".htm"), ())
    with Store.reading(state) as store, progress("Reporting"):
        period = Period.of(store, since, until)
        page = render(store, period)
    write(out, page)
    print(printable(f"Wrote {out}: {period.title}."))


def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The copy to write, or to replace.")],
    state: State,
) -> None:
    """Copy a state folder into one file, even while it is in use."""
    from ...streaming.store.backup import back_up

    with progress("Copying"):
        back_up(state, file)
    print(printable(f"Wrote {file}: {file.stat().st_size / 1e6:,.1f} MB."))
