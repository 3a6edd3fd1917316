"""`modewatch partition`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from ...streaming.errors import InputError
from .feed_options import FeedOptions, SiteOptions
from .options import grouped

MOST_ZONES = 500  # the search holds tables of 4k × 4k numbers


def _a_number(value: float | None) -> float | None:
    if value is not None and not 0 <= value <= 1:
        raise typer.BadParameter("it must be from 0 to 1")
    return value


@dataclass(frozen=True)
class GraphOptions:
    feed: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FEED", help="Readings; may be repeated. Without, roads alone decide."
        ),
    ] = None
    segments: Annotated[
        bool, typer.Option("--segments", help="Group road segments, not intersections.")
    ] = False
    trips: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Group the stations of these trips, not a network."),
    ] = None
    min_trips: Annotated[int, typer.Option(min=1, help="Trips that join two stations.")] = 200


@dataclass(frozen=True)
class ZoneOptions:
    k: Annotated[
        int | None,
        typer.Option(
            "-k", min=1, max=MOST_ZONES, help="Zones in the main network.", show_default="chosen"
        ),
    ] = None
    alpha: Annotated[
        float | None,
        typer.Option(
            callback=_a_number,
            help="From 0, where only traffic counts, to 1, where only roads do.",
            show_default="chosen",
        ),
    ] = None
    connected: Annotated[
        bool | None,
        typer.Option(help="Keep each zone in one piece.", show_default="yes, unless --solver pot"),
    ] = None
    solver: Annotated[
        Literal["tuned", "pot"],
        typer.Option(help="pot runs the paper's algorithm on POT, and is much slower."),
    ] = "tuned"
    min_size: Annotated[
        int | None,
        typer.Option(
            min=1, help="Measured nodes in a connected zone.", show_default="a fifth of the mean"
        ),
    ] = None
    previous: Annotated[
        Path | None,
        typer.Option(metavar="CSV", help="Keep these zones, except where traffic really changed."),
    ] = None


@grouped
def partition(
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv, .geojson or .html.")],
    site: SiteOptions,
    graph: GraphOptions,
    asked: ZoneOptions,
    reading: FeedOptions,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Compare every k and alpha, in a .html or .csv.")
    ] = False,
) -> None:
    """Split a network into zones of similar traffic."""
    from .partition_run import write_sweep, write_zones

    if asked.solver == "pot" and (asked.connected or asked.previous or sweep):
        raise InputError(
            "--solver pot solves the paper's own problem, whose zones may have several pieces; "
            "leave out --connected, --previous and --sweep"
        )
    connected = asked.solver != "pot" and asked.connected is not False
    asked = replace(asked, k=asked.k or site.zones, connected=connected)
    (write_sweep if sweep else write_zones)(out, site, graph, asked, reading)
