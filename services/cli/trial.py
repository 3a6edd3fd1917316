"""`modewatch plans trial`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from ..output import check_out, print_table, progress, write
from .options import State, SumoDate


def trial(
    config: Annotated[Path, typer.Argument(metavar="SUMOCFG", help="With the plans as programs.")],
    state: State,
    seeds: Annotated[int, typer.Option(min=1, max=100, help="Runs of each kind.")] = 3,
    date: SumoDate = None,
    timetable: Annotated[
        bool, typer.Option("--timetable", help="Compare with the folder's timetable instead.")
    ] = False,
    lost: Annotated[
        int, typer.Option(min=0, max=100, metavar="PERCENT", help="Of the detectors are silent.")
    ] = 0,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="A picture of both days.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Run a SUMO scenario as configured, and again with plans switched by mode."""
    from ...simulators.trial import run_trial
    from ..report.trial import BY_MODE, finding, trial_page

    if out:
        check_out(out, [".html"], [config])
    with progress("Simulating", 2 * seeds) as advance:
        result = run_trial(
            config,
            state,
            seeds=seeds,
            date=date.date() if date else None,
            timetable=timetable,
            lost=lost / 100,
            advance=advance,
        )
    summary, baseline = result.to_json(), "By timetable" if timetable else "As configured"
    if as_json:
        print(json.dumps(summary))
    else:
        rows = [
            (
                name,
                f"{side['delay_s']:.1f} s",
                "{:.1f} to {:.1f} s".format(*(end(side["delay_by_seed_s"]) for end in (min, max))),
                f"{side['switches']:g}",
                f"{side['trips']:,}",
            )
            for name, side in ((baseline, summary["baseline"]), (BY_MODE, summary["modes"]))
        ]
        print_table(("Plans", "Delay", "Over the seeds", "Switches", "Trips"), rows)
        print(finding(result))
    if out:
        write(out, trial_page(result, baseline))
