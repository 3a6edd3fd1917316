"""`modewatch plans`."""

import typer

app = typer.Typer(help="Signal plans: the timetable, and a trial in SUMO.", no_args_is_help=True)
