"""Six zones in four real cities, beside Ward, SKATER, spectral clustering and Louvain.

Every method gets the same neighbours and distances. "Variance alone" is a long search for the least
TVn. Melbourne and Muenster give four weeks, and Bologna one simulated hour.
"""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from modewatch.models.arrays import Ints
from modewatch.models.partition import Attribute, connectivity, objective, tvn
from modewatch.models.partition.distances import Exact
from modewatch.models.partition.roads import main_component
from modewatch.models.partition.search import Goal, Search
from modewatch.models.partition.zones import Settings, find_zones

from . import partition_peers as peers
from .data import DATA, markdown
from .partition_data import CITIES, Recording

K = 6
LONG_RUNS, LONG_KICKS = 20, 2000


def least_variance(exact: Exact, k: int, min_size: int) -> Ints:
    blocks, goal = exact.coarse(k, None).blocks, Goal(scatter=1, min_size=min_size)
    runs = (
        Search(blocks).improve(blocks.ward(k, leaning=run / LONG_RUNS)[k], goal, LONG_KICKS, run)
        for run in range(LONG_RUNS)
    )
    return min(runs, key=lambda found: found[0])[1]


def compare(name: str, recording: Recording, k: int) -> Iterator[tuple[object, ...]]:
    graph = recording.partition_input().measured.graph()
    graph = graph[main_component(graph)]
    exact, adjacency, ours = Exact(graph), graph.adjacency, find_zones(graph, Settings(k=k))
    structure, attributes, floor = exact.structure, exact.attributes, ours.min_size
    methods = {
        "**Modewatch**": ours.labels,
        "Variance alone, same least size": least_variance(exact, k, floor),
        "Ward, same least size": peers.ward_with_floor(attributes, adjacency, k, floor),
        "SKATER, same least size": peers.skater(attributes, adjacency, k, floor),
        "**Modewatch**, `--min-size 1`": find_zones(graph, Settings(k=k, min_size=1)).labels,
        "**Modewatch**, `--no-connected`": find_zones(graph, Settings(k=k, connected=False)).labels,
        "Ward": peers.ward(peers.as_points(attributes), adjacency, k),
        "SKATER": peers.skater(attributes, adjacency, k, 1),
        "Spectral": peers.spectral(structure, attributes, k),
        "Louvain": peers.louvain(structure, attributes, adjacency, k),
    }
    city = f"{name}: {len(graph)} nodes, α = {ours.alpha}, least size {floor}"
    for method, labels in methods.items():
        if labels is not None:
            sizes = np.bincount(labels)
            method += "" if len(sizes) == k else f" ({len(sizes)} zones)"
            yield (
                city,
                method,
                sizes.min(),
                f"{tvn(labels, attributes):.3f}",
                f"{connectivity(labels, adjacency):.0%}",
                f"{objective(labels, structure, attributes, ours.alpha):.4f}",
            )
            city = ""


def tvn_on_raw_curves(
    recording: Recording, k: int, *, shape_only: bool = False
) -> tuple[float, float]:
    """Ours with default settings and Ward's, on one approach a node in rows of five minutes."""
    given = recording.partition_input()
    if shape_only:
        own, *others = given.measured.attributes
        shapes = Attribute.curves(own.series, band=own.band, shape_only=True, weight=own.weight)
        given = replace(given, measured=replace(given.measured, attributes=(shapes, *others)))
    graph, zoning = given.measured.graph(), given.partition(Settings(k=k))
    main = main_component(graph)
    columns = np.argsort([given.places.of(approach) for approach in recording.approaches])[main]
    values = recording.raw[:, columns]
    curves = values.reshape(-1, 3, len(main)).mean(1, dtype=np.float64).T
    ours = np.array([zoning.groups[recording.approaches[c].intersection] for c in columns])
    distances = cdist(curves, curves)
    return tvn(ours, distances), tvn(peers.ward(curves, graph[main].adjacency, k), distances)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recordings = {name: read(DATA, Path(scratch)) for name, read in CITIES.items()}
    markdown(
        ("City", "Method", "Smallest zone", "TVn", "Connectivity", "Equation 1"),
        (row for name, recording in recordings.items() for row in compare(name, recording, K)),
    )
    ours, wards = tvn_on_raw_curves(recordings["Los Angeles"], K)
    scaled = tvn_on_raw_curves(recordings["Los Angeles"], K, shape_only=True)[0]
    print(
        f"On Los Angeles' raw 15-minute curves of the whole week, the default zones have a TVn of "
        f"{ours:.3f}. Ward, run on those very curves, has {wards:.3f}. Zones from curves that are "
        f"scaled to [0, 1], as in the paper, have {scaled:.3f}."
    )


if __name__ == "__main__":
    main()
