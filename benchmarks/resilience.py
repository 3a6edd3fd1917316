"""Four communities, as means over five seeds, with the worst in brackets. Higher is better.

Cambridge has FEMA's floodplains, and Manhattan a made-up surge and fire. The join count ratio is
the share of edges within a community, η² the share of variance between communities, and cosine the
likeness of features within one. CPU times leave out the features.

Louvain is tuned to give four groups. The autoencoders and Region2Vec are this project's own,
untuned and without flows. All embeddings end in connected Ward. PCE was tuned on Cambridge among
others, and the search on both cities, so neither table is held out.
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import shapely
from scipy.sparse import csr_array

from modewatch.models.arrays import Ints
from modewatch.models.partition.graph import AttributedGraph, connectivity
from modewatch.models.partition.roads import main_component
from modewatch.models.resilience import features as quality
from modewatch.models.resilience import pce
from modewatch.models.resilience.communities import split, ward
from modewatch.models.resilience.features import Features
from modewatch.models.resilience.methods import Method
from modewatch.models.resilience.search import search
from modewatch.services.resilience.findings import Exposure
from modewatch.streaming.network import Network
from modewatch.streaming.readers.hazards import Hazard, read_hazards
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.readers.networks.road_graph import RoadGraph

from . import resilience_rivals as rivals
from .data import DATA, markdown

K, SEEDS = 4, 5
Finder = Callable[[csr_array, Features, int, int], Ints]


def pce_with(*, connected: bool = True, **changes: float) -> Finder:
    def find(roads: csr_array, features: Features, k: int, seed: int) -> Ints:
        settings = replace(pce.Settings(), **changes)
        points = pce.embed(roads, features.table, features.risk, settings, seed=seed).points
        return ward(points, k, roads if connected else None)

    return find


def search_with(likeness: float) -> Finder:
    return lambda roads, features, k, seed: search(
        roads, features.points, k, seed=seed, likeness=likeness
    )


def ours(method: Method, roads: csr_array, features: Features, k: int, seed: int) -> Ints:
    return split(roads, features, k, method, seed)


METHODS: dict[str, Finder] = {
    "**Search** (default)": partial(ours, Method.SEARCH),
    "PCE": partial(ours, Method.PCE),
    "Averaging and Ward": rivals.averaging,
    "srFGW": rivals.srfgw,
    "Graph autoencoder": rivals.autoencoder,
    "Spatial autoencoder": rivals.spatial_autoencoder,
    "Region2Vec": rivals.region2vec,
    "k-means": rivals.k_means,
    "Louvain": rivals.louvain,
    "Louvain, k left free": lambda roads, features, _, seed: rivals.louvain(
        roads, features, None, seed
    ),
}
ABLATIONS: dict[str, Finder] = {
    "PCE without paths": pce_with(path_nodes=0),
    "PCE without contrast": pce_with(contrast=0),
    "PCE without either": pce_with(path_nodes=0, contrast=0),
    "PCE, Ward unconstrained": pce_with(connected=False),
    "Search, λ = 0": search_with(0),
    "Search, λ = 1": search_with(1),
}


def cambridge() -> tuple[Network, list[Hazard]]:
    folder = DATA / "networks/cambridge-ma"
    network = read_network(folder / "network.graphml.gz")
    return network, read_hazards(sorted(folder.glob("flood_*.geojson")), network)


def manhattan() -> tuple[Network, list[Hazard]]:
    """Made up: a surge along the East River, and a fire inland."""
    surge = shapely.LineString([(-73.9735, 40.729), (-73.9735, 40.738), (-73.9675, 40.747)])
    areas = {"surge": surge.buffer(0.002), "fire": shapely.Point(-73.982, 40.744).buffer(0.0015)}
    network = read_network(DATA / "networks/manhattan-east-osmnx/network.graphml.gz")
    return network, [Hazard(name, np.array([area])) for name, area in areas.items()]


def main_network(network: Network, hazards: list[Hazard]) -> tuple[csr_array, Features]:
    places = RoadGraph.intersections(network)
    nodes = main_component(AttributedGraph.of(places.roads))
    return places.roads[nodes][:, nodes], Exposure.of(network, places, hazards).features[nodes]


def rows(roads: csr_array, features: Features, methods: dict[str, Finder]) -> Iterator[list[str]]:
    for name, find in methods.items():
        runs = []
        for seed in range(SEEDS):
            start_s = time.process_time()
            labels = find(roads, features, K, seed).astype(np.int64)
            runs.append((
                time.process_time() - start_s,
                labels.max() + 1,
                connectivity(labels, roads),
                quality.cosine_similarity(labels, features.table),
                quality.separation(labels, features.distances_m),
                quality.separation(labels, features.risk),
                quality.join_count_ratio(labels, roads),
                quality.modularity(labels, roads),
            ))  # fmt: skip
        cpu_s, groups, whole, cosine, distance, *rest = np.array(runs).T
        yield [
            name if (groups == K).all() else f"{name} ({groups.mean():.0f} groups)",
            *(f"{x.mean():.3f} ({x.min():.3f})" for x in rest[::-1]),
            *(f"{x.mean():.3f}" for x in (distance, cosine)),
            *(f"{whole.mean():.0%}", f"{np.median(cpu_s):.1f} s"),
        ]


def main() -> None:
    measures = "Modularity", "Join count ratio", "Risk η²", "Distance η²", "Cosine", "Connected"
    for city, methods in (cambridge, METHODS | ABLATIONS), (manhattan, METHODS):
        roads, features = main_network(*city())
        title = f"{city.__name__.title()}, {roads.shape[0]:,} nodes"
        markdown((title, *measures, "CPU"), rows(roads, features, methods))


if __name__ == "__main__":
    main()
