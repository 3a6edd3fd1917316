"""The work of `modewatch partition`: read the inputs, find the zones, write one file."""

import itertools
from collections.abc import Callable
from pathlib import Path

from ...models.partition.roads import main_component
from ...models.partition.zones import ALPHAS, Settings, sweep
from ...streaming.calendar import SiteCalendar
from ...streaming.errors import InputError
from ...streaming.network import Network
from ...streaming.readers.networks.road_graph import RoadGraph
from ...streaming.readers.small_table import check_ids_meet, read_table
from ...streaming.refit.zones import Partitioned, PartitionInput
from ..maps import Layers, zones_geojson
from ..output import (
    check_out,
    note,
    note_placing,
    print_table,
    progress,
    share_progress,
    write,
    write_table,
)
from ..partition.page import zones_page
from ..partition.portraits import UsualDays
from ..partition.sweep import SweepRow, sweep_page
from .feed_options import FeedOptions, Setup, SiteOptions
from .partition import GraphOptions, ZoneOptions

SWEPT_KS = range(2, 10)


def write_zones(
    out: Path, site: SiteOptions, graph: GraphOptions, asked: ZoneOptions, reading: FeedOptions
) -> None:
    kind = _check_out(out, (".csv", ".geojson", ".html"), site, graph)
    network, given, days = _read(site, graph, reading, recent=bool(asked.previous))
    if kind != ".csv" and not any(node.position for node in network.nodes):
        raise InputError(f"{out}: a map needs positions; give --nodes, or write a .csv")
    _check_size(given, asked, asked.k or 1)
    previous = _read_previous(asked.previous, given) if asked.previous else {}
    settings = Settings(
        k=asked.k,
        alpha=asked.alpha,
        connected=bool(asked.connected),
        min_size=asked.min_size,
        solver=asked.solver,
    )
    with share_progress("Partitioning") as reached:
        zoning = given.partition(settings, previous=previous, progress=reached)

    unused = (str(n) for n in itertools.count(1) if str(n) not in set(previous.values()))
    ids = [zoning.carried.get(g) or next(unused) for g in range(max(zoning.groups.values()) + 1)]
    zones = {node: ids[group] for node, group in zoning.groups.items()}
    summary = _summary(zoning, asked)
    if kind == ".csv":
        write_table(out, ("node", "zone"), list(zones.items()))
    else:
        layers = Layers.of(network, zones, segments=graph.segments)
        if not layers.nodes and not layers.links:
            raise InputError(f"{out}: no link has two ends with positions; write a .csv")
        title = f"Zones of {(graph.trips or site.network or out).name}"
        if kind == ".html":
            write(out, zones_page(layers, network, zones, days(), title=title, lines=summary))
        else:
            write(out, zones_geojson(layers))
        note_placing(network, kind)
    print("\n".join(summary))
    for line in zoning.notes():
        note(line)


def write_sweep(
    out: Path, site: SiteOptions, graph: GraphOptions, asked: ZoneOptions, reading: FeedOptions
) -> None:
    kind = _check_out(out, (".html", ".csv"), site, graph)
    if not graph.feed and not graph.trips:
        raise InputError("--sweep weighs traffic against roads; give --feed or --trips")
    if asked.alpha is not None or asked.previous:
        raise InputError("--sweep tries every alpha afresh; leave out --alpha and --previous")
    _, given, _ = _read(site, graph, reading)
    most = _check_size(given, asked, asked.k or SWEPT_KS[0])
    ks = [asked.k] if asked.k else [k for k in SWEPT_KS if k <= most]
    sites, rows = given.measured.graph(), []
    with progress("Sweeping", 2 * len(ks) * len(ALPHAS)) as advance:
        for k, connected, found in sweep(sites[main_component(sites)], ks, asked.min_size):
            measures = (round(m, 6) for m in (found.tvn, found.connectivity, found.objective))
            rows.append(SweepRow(k, found.alpha, connected, found.k, *measures))
            advance(1)
    if kind == ".csv":
        write_table(out, SweepRow._fields, list(rows))
    else:
        write(out, sweep_page(rows, f"Sweep of {(graph.trips or site.network or out).name}"))
    print_table(SweepRow._fields, rows)


def _read(
    site: SiteOptions, graph: GraphOptions, reading: FeedOptions, *, recent: bool = False
) -> tuple[Network, PartitionInput, Callable[[], UsualDays | None]]:
    """The usual days are worked out only for a page."""
    if graph.trips:
        from ...streaming.readers.networks.trips import read_trips

        if graph.feed or graph.segments:
            raise InputError(
                "--trips brings its own graph and data; leave out --feed and --segments"
            )
        with progress("Reading"):
            stations = read_trips(
                graph.trips,
                nodes=site.nodes,
                min_trips=graph.min_trips,
                timezone=site.timezone or "UTC",
                date_order=reading.date_order,
            )
        places = RoadGraph.intersections(stations.network)
        calendar, left = SiteCalendar(site.timezone or "UTC", site.holidays), stations.departures
        return (
            stations.network,
            PartitionInput.of(places, *stations.attributes),
            lambda: UsualDays.of_departures(*left, list(places.index), calendar) if left else None,
        )

    with progress("Reading"):
        setup = Setup.of(None, site, reading)
        if (network := setup.network) is None:
            raise InputError("there is nothing to partition; give --network or --trips")
        places = RoadGraph.segments(network) if graph.segments else RoadGraph.intersections(network)
        if not graph.feed:
            return network, PartitionInput.of(places), lambda: None
        from ...streaming.queries.feed_check import feed_history

        feed = setup.read(graph.feed)
        measure, timezone = feed.site.measure, feed.site.timezone
        history = feed_history(feed, network)
        try:
            given = PartitionInput.of_history(
                places, feed.approaches, history, measure=measure, timezone=timezone, recent=recent
            )
        except InputError as error:
            raise InputError(f"{graph.feed[0]}: {error}") from error
    if feed.rejections:
        first = feed.rejections[0]
        note(f"Rejected rows: {feed.outcomes.rejected:,} (first {first.place}: {first.reason}).")
    ids = {place: id_ for id_, place in places.index.items()}
    owners = [ids.get(places.of(approach), "") for approach in feed.approaches]
    return network, given, lambda: UsualDays.of_history(history, owners, feed.site)


def _read_previous(path: Path, given: PartitionInput) -> dict[str, str]:
    table = read_table(path, ("node", "zone"), example="node,zone")
    known = given.places.index
    nodes = (node if node in known else node.removeprefix("'") for node in table.ids("node"))
    previous = dict(zip(nodes, table.ids("zone"), strict=True))
    check_ids_meet(path, previous, Path("the network"), known)
    return previous


def _check_out(out: Path, kinds: tuple[str, ...], site: SiteOptions, graph: GraphOptions) -> str:
    return check_out(out, kinds, (site.network, site.nodes, graph.trips, *(graph.feed or ())))


def _check_size(given: PartitionInput, asked: ZoneOptions, k: int) -> int:
    """Returns the most zones that fit."""
    size = len(main_component(given.measured.graph()))
    each = asked.min_size if asked.min_size and asked.connected else 1
    if k * each > size:
        raise InputError(
            f"-k {k}: the main network has {size:,} nodes to group, too few for {k} zones of at "
            f"least {each}; lower -k" + (" or --min-size" if each > 1 else "")
        )
    return size // each


def _summary(zoning: Partitioned, asked: ZoneOptions) -> list[str]:
    k = "" if asked.k else " (kept)" if asked.previous else " (chosen)"
    alpha = " (no feed)" if zoning.tvn is None else " (chosen)" if asked.alpha is None else ""
    tvn = "" if zoning.tvn is None else f"TVn {zoning.tvn:.3f}, "
    lines = [
        f"k = {zoning.k}{k}, alpha = {zoning.alpha:g}{alpha}, for {len(zoning.groups):,} nodes",
        f"{tvn}connectivity {zoning.connectivity:.1%}, objective {zoning.objective:.5f}",
    ]
    return lines + [f"{len(zoning.moved):,} nodes moved"] * bool(asked.previous)
