"""`modewatch report`."""

from pathlib import Path
from typing import Annotated

import typer

from .options import State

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
    from ..outputs import check_out, write
    from ..report.page import render
    from ..report.period import Period
    from ..terminal import printable, progress

    check_out(out, (".html", ".htm"), ())
    with Store.reading(state) as store, progress("Reporting"):
        period = Period.of(store, since, until)
        page = render(store, period)
    write(out, page)
    print(printable(f"Wrote {out}: {period.title}."))
