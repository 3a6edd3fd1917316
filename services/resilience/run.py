"""Read the inputs, find the communities, and write them."""

from contextlib import nullcontext
from pathlib import Path

import numpy as np
from scipy.sparse.csgraph import connected_components

from ...models.arrays import Ints
from ...models.resilience.features import join_count_ratio, modularity, separation
from ...models.resilience.methods import DEFAULT_K, Method
from ...streaming.errors import InputError
from ...streaming.network import Network, by_controller
from ...streaming.readers.hazards import Hazard, read_hazards
from ...streaming.readers.networks import read_network
from ...streaming.readers.networks.road_graph import RoadGraph
from ...streaming.store import Store
from ...streaming.store.checkpoints import Communities
from ..maps import Layers
from ..output import check_out, note, note_placing, print_table, progress, write, write_table
from . import Inputs
from .findings import Exposure, Findings, Observed, observe
from .maps import communities_geojson, communities_page
from .profiles import profiles, tables

MOVED_M = 200  # two maps of one city put an intersection closer together than this


def write_communities(
    out: Path, inputs: Inputs, *, k: int | None, method: Method, seed: int
) -> None:
    kind = check_out(
        out, (".csv", ".geojson", ".html"), (inputs.network, inputs.nodes, *inputs.hazard)
    )
    with progress("Reading"):
        network, places, observed = _read(inputs)
        hazards = read_hazards(inputs.hazard, network)
    component = connected_components(places.roads, directed=False)[1]
    main = np.flatnonzero(component == np.bincount(component).argmax())
    k = k or min(DEFAULT_K, len(main))
    if k > len(main):
        raise InputError(f"-k {k}: the main network has only {len(main):,} nodes; lower -k")
    with progress("Measuring exposure and centrality"):
        exposure = Exposure.of(network, places, hazards, observed, seed=seed)
    findings = Findings.of(exposure, k, method, seed)

    numbers = dict(zip(places.index, (findings.labels + 1).tolist(), strict=True))
    communities = profiles(findings, network)
    lines = _summary(findings, main)
    measure = observed.measure if observed else None
    if kind == ".csv":
        write_table(out, ("node", "community"), numbers.items())
    else:
        layers = Layers.of(network, {node: str(number) for node, number in numbers.items()})
        if kind == ".geojson":
            write(out, communities_geojson(layers, findings, communities))
        else:
            title = f"Resilience communities of {(inputs.network or inputs.state or out).name}"
            shown = tables(communities, measure, marked=True)
            text = communities_page(
                layers, findings, communities, hazards, title=title, lines=lines, tables=shown
            )
            write(out, text)
        note_placing(network, kind)
    if inputs.state:
        with Store.editing(inputs.state) as store:
            store.save(Communities(numbers, tuple(c.summary for c in communities)))

    print("\n".join(lines))
    for table in tables(communities, measure):
        print(f"\n{table.title}")
        print_table(table.header, table.rows)
    _notes(findings, hazards, main)
    if inputs.state and not observed:
        note(f"{inputs.state} has no history yet, so traffic played no part.")


def _read(inputs: Inputs) -> tuple[Network, RoadGraph, Observed | None]:
    with Store.reading(inputs.state) if inputs.state else nullcontext() as store:
        network = _network(inputs, store)
        places = RoadGraph.intersections(network)
        if store and inputs.network:
            _check_same_city(inputs.network, network, places, store)
        return network, places, observe(store, places) if store else None


def _network(inputs: Inputs, store: Store | None) -> Network:
    """A file is read as the folder would read it, so that the ids of both meet."""
    network = store.network() if store else None
    if inputs.network:
        joined = by_controller(network)
        network = read_network(inputs.network, nodes=inputs.nodes, by_controller=joined)
        if store and (former := store.former_ids()):
            network = network.renamed(former)
    if network is None:
        raise InputError("there is no road network; give --network, or a --state that has one")
    if not any(node.position for node in network.nodes):
        raise InputError(
            f"{inputs.network or inputs.state}: no node has a position, so none has a distance "
            "to a hazard; give --network with --nodes, a CSV of id,lat,lon"
        )
    return network


def _check_same_city(path: Path, network: Network, places: RoadGraph, store: Store) -> None:
    """Numbers make ids in every city, so some ids in common prove nothing."""
    own, monitored = store.network(), {approach.intersection for approach in store.approaches()}
    known = RoadGraph.intersections(own) if own and own.nodes else None
    ids = sorted(monitored.intersection(known.index) or known.index if known else monitored)
    common, fault = [id_ for id_ in ids if id_ in places.index], None
    if 2 * len(common) < len(ids):
        absent = next(id_ for id_ in ids if id_ not in places.index)
        fault = f'it lacks most of the site\'s intersections, such as "{absent}"'
    elif own and known:
        pair = np.array([g.positions[[g.index[id_] for id_ in common]] for g in (places, known)])
        pair = pair[:, ~np.isnan(pair).any((0, 2))]
        if pair.size and not (network.geographic and own.geographic):  # only shapes can be compared
            pair = np.linalg.norm(pair - pair.mean(1, keepdims=True), axis=2, keepdims=True)
        if pair.size and (off_m := np.median(np.linalg.norm(pair[0] - pair[1], axis=1))) > MOVED_M:
            fault = f"intersections of the same id lie {off_m / 1000:,.1f} km apart"
    if fault:
        raise InputError(
            f"{path} is not the network of {store.folder}: {fault}; give this site's network, "
            "or leave out --state"
        )


def _summary(findings: Findings, main: Ints) -> list[str]:
    exposure, labels = findings.exposure, findings.labels[main]
    roads, central = exposure.places.roads[main][:, main], exposure.centrality
    lines = [
        f"k = {labels.max() + 1}, for {len(findings.labels):,} nodes",
        f"modularity {modularity(labels, roads):.3f}, "
        f"join count ratio {join_count_ratio(labels, roads):.3f}, "
        f"risk separation {separation(labels, exposure.features[main].risk):.3f}",
    ]
    if central.sources < len(findings.labels):
        lines.append(
            f"centralities sampled from {central.sources:,} nodes; standard error "
            f"{central.betweenness_error:.1%} for betweenness, "
            f"{central.closeness_error:.1%} for closeness"
        )
    return lines


def _notes(findings: Findings, hazards: list[Hazard], main: Ints) -> None:
    labels, closures = findings.labels, findings.exposure.closures
    k = labels[main].max() + 1
    counted = {
        "Communities for parts that are separate from the main network": labels.max() + 1 - k,
        "Nodes on islands, which join the nearest community": (labels < k).sum() - len(main),
        "Nodes without a position, which take the exposure of the nearest by road": np.isnan(
            closures[0].distances_m
        ).sum(),
    } | {f"Points and lines in {h.name}, which are left out": h.left_out for h in hazards}
    for what, count in counted.items():
        if count:
            note(f"{what}: {count:,}.")
    for closure in closures[: len(hazards)]:
        if not np.nanmax(closure.distances_m):
            note(f"Every node is inside {closure.name}; does it hold zones of no hazard too?")
