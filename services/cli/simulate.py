"""`modewatch simulate` and `modewatch evaluate`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from ...streaming.errors import InputError, StateError
from ..output import print_table
from .export import InHindsight
from .options import Intersections, KafkaOptions, Speed, State, SumoDate, grouped, setting


@dataclass(frozen=True)
class CityOptions:
    schedule: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="paper, shuffled, daily, steady, or minutes as in night:30,ramp:20,morning:60.",
            show_default="paper",
        ),
    ] = None
    days: Annotated[int | None, typer.Option(min=1, max=31, help="Whole days of `daily`.")] = None
    network_seed: Annotated[
        int | None, typer.Option(min=0, help="Picks the city.", show_default="1")
    ] = None
    size: Annotated[
        int | None, typer.Option(max=40, help="Signals along a side.", show_default="6")
    ] = None
    incident: Annotated[
        bool, typer.Option("--incident", help="Block a busy approach from 03:15 to 03:45.")
    ] = False


@grouped
def simulate(
    brokers: KafkaOptions,
    city: CityOptions,
    config: Annotated[
        Path | None, typer.Argument(metavar="[SUMOCFG]", help="Without it, a city is generated.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="PATH", help="A folder, or a .csv or .csv.gz file.")
    ] = None,
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A service.")] = None,
    speed: Speed = None,
    minutes: Annotated[int | None, typer.Option(min=1, help="Stop after so many.")] = None,
    seed: Annotated[
        int | None, typer.Option(min=0, max=2**31 - 1, help="Picks the traffic.")
    ] = None,
    date: SumoDate = None,
    timezone: Annotated[str, setting("timezone", "In which that day starts.")] = "UTC",
    intersections: Intersections = None,
) -> None:
    """Run SUMO, and write or send the queues at its signals, flat out unless --speed.

    A generated city's network and truth are written beside its feed.
    """
    target = url or brokers.cluster()
    if not out and not target:
        raise InputError("the queues have nowhere to go; give --out PATH, --url or --kafka")
    if config and city != CityOptions():
        raise InputError(f"{config}: it brings its own city; leave it out, or the options for one")
    if city.days and city.schedule not in (None, "daily"):
        raise InputError("--days repeats the daily schedule; leave out --schedule")
    from ...simulators.recording import City
    from ...streaming.calendar import check_timezone
    from ...streaming.readers.feeds.sumo import DEFAULT_DATE
    from .simulate_run import run_simulation

    check_timezone(timezone)
    generated = City(
        network_seed=1 if city.network_seed is None else city.network_seed,
        seed=1 if seed is None else seed,
        schedule=city.schedule or ("daily" if city.days else "paper"),
        date=date.date() if date else DEFAULT_DATE,
        timezone=timezone,
        size=City.size if city.size is None else city.size,
        days=city.days or 1,
        minutes=minutes,
        incident=city.incident,
    )
    joined = intersections == "controllers"
    run_simulation(
        generated, config, seed=seed, out=out, target=target, speed=speed, by_controller=joined
    )


_MEANINGS = {
    "ari": "adjusted Rand index: 1 is full agreement, 0 is chance",
    "v_measure": "the same by shared information",
    "accuracy": "share of the time in the right mode",
    "modes": "that the network was in",
    "noise": "share of the time without a mode",
    "switches": "from one mode to another",
    "true_switches": "from one label to another",
    "missed_switches": "never followed by ten minutes in the right mode",
    "median_delay_min": "from a true switch to the right mode",
}


def evaluate(
    truth: Annotated[Path, typer.Argument(help="start,end,label, as `simulate` writes it.")],
    state: State,
    hindsight: InHindsight = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Score the network's timeline against the truth."""
    from ...simulators.truth import read_truth, score_timeline
    from ...streaming.events import NETWORK
    from ...streaming.store import Store
    from ..views.tables import timelines_of

    with Store.reading(state) as store:
        stays = read_truth(truth, store.site().timezone)
        timeline = timelines_of(store, hindsight=hindsight)[NETWORK].get(NETWORK, [])
    if not (scores := score_timeline(timeline, stays)):
        raise StateError(
            f"{state}: its timeline has no mode in the time that {truth} covers; "
            "replay that run first, or add --hindsight after `learn`"
        )
    if as_json:
        print(json.dumps(scores))
    else:
        rows = [(k, "-" if v is None else v, _MEANINGS[k]) for k, v in scores.items()]
        print_table(("Score", "Value", "Meaning"), rows)
