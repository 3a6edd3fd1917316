"""`modewatch simulate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from ...streaming.errors import InputError
from .kafka_options import KafkaOptions
from .options import Speed, SumoDate, grouped, setting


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
    from ...streaming.feeds.sumo import DEFAULT_DATE
    from ...streaming.feeds.times import check_timezone
    from ..simulation import run_simulation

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
    run_simulation(generated, config, seed=seed, out=out, target=target, speed=speed)
