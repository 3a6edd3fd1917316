"""Zones of four real cities beside Ward, SKATER, spectral clustering and Louvain.

    python -m benchmarks.partition_quality DATA [K]

Every method gets the main component, the same neighbours and the same distances. Equation 1 is
taken at the α that Modewatch chose. SKATER comes with the `peers` extra.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from modewatch.models.partition import connectivity, objective, tvn
from modewatch.models.partition.components import main_component
from modewatch.models.partition.exact import Exact
from modewatch.models.partition.zones import Settings, find_zones

from . import partition_peers as peers
from .partition_data import CITIES, Recording


def compare(name: str, recording: Recording, k: int) -> None:
    graph = recording.study().survey.graph()
    graph = graph[main_component(graph)]
    exact, adjacency, ours = Exact(graph), graph.adjacency, find_zones(graph, Settings(k=k))
    structure, attributes, floor = exact.structure, exact.attributes, ours.min_size
    methods = {
        "**Modewatch**": ours.labels,
        "Ward, same least size": peers.ward_with_floor(attributes, adjacency, k, floor),
        "SKATER, same least size": peers.skater(attributes, adjacency, k, floor),
        "**Modewatch**, `--min-size 1`": find_zones(graph, Settings(k=k, min_size=1)).labels,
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
            print(
                f"| {city} | {method} | {sizes.min()} | {tvn(labels, attributes):.3f} "
                f"| {connectivity(labels, adjacency):.0%} "
                f"| {objective(labels, structure, attributes, ours.alpha):.4f} |",
                flush=True,
            )
            city = ""


def tvn_on_raw_curves(recording: Recording, k: int) -> tuple[float, float]:
    """Ours with default settings and Ward's, on one approach a node in rows of five minutes."""
    study = recording.study()
    graph, zoning = study.survey.graph(), study.partition(Settings(k=k))
    main = main_component(graph)
    columns = np.argsort([study.places.of(approach) for approach in recording.approaches])[main]
    values = recording.raw[:, columns]
    curves = values.reshape(-1, 3, len(main)).mean(1, dtype=np.float64).T
    ours = np.array([zoning.groups[recording.approaches[c].intersection] for c in columns])
    distances = cdist(curves, curves)
    return tvn(ours, distances), tvn(peers.ward(curves, graph[main].adjacency, k), distances)


def main(data: str, k: str = "6") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recordings = {name: read(Path(data), Path(scratch)) for name, read in CITIES.items()}
    print("| City | Method | Smallest zone | TVn | Connectivity | Equation 1 |")
    print("|---|---|---|---|---|---|")
    for name, recording in recordings.items():
        compare(name, recording, int(k))
    ours, wards = tvn_on_raw_curves(recordings["Los Angeles"], int(k))
    print(f"\nTVn on Los Angeles' 15-minute curves: {ours:.3f}; Ward on those curves: {wards:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
