"""`modewatch plans`."""

import typer

from .timetable import review, timetable
from .trial import trial

app = typer.Typer(help="Signal plans: the timetable, and a trial in SUMO.", no_args_is_help=True)
app.command()(timetable)
app.command()(review)
app.command()(trial)
