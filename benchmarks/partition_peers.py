"""Other ways to split a graph into k zones, on the same distances as Modewatch."""

import warnings

import networkx as nx
import numpy as np
from scipy.sparse import csr_array, triu
from sklearn.cluster import AgglomerativeClustering, SpectralClustering

from modewatch.models.arrays import Floats, Ints
from modewatch.models.partition import tvn


def as_points(distances: Floats) -> Floats:
    """Points whose squared distances are these plus a constant, which Ward cannot see."""
    squared = np.square(distances, dtype=np.float64)
    centred = squared - squared.mean(0) - squared.mean(1, keepdims=True) + squared.mean()
    scales, axes = np.linalg.eigh(-centred / 2)
    return axes * np.sqrt(scales - scales[0])


def ward(points: Floats, adjacency: csr_array, k: int) -> Ints:
    return AgglomerativeClustering(k, connectivity=adjacency).fit_predict(points)


def ward_with_floor(attributes: Floats, adjacency: csr_array, k: int, min_size: int) -> Ints | None:
    """Ward's first cut with k zones of that size. Smaller ones join their best neighbour."""
    points = as_points(attributes)
    cuts = (ward(points, adjacency, more) for more in range(k, len(points)))
    labels = next((cut for cut in cuts if (np.bincount(cut) >= min_size).sum() == k), None)
    if labels is None:
        return None
    large, edges = np.bincount(labels) >= min_size, adjacency.tocoo()
    while not large[labels].all():
        pairs = sorted(set(zip(labels[edges.row], labels[edges.col], strict=True)))
        merged = (np.where(labels == a, b, labels) for a, b in pairs if large[b] > large[a])
        labels = min(merged, key=lambda option: tvn(option, attributes))
    return np.unique(labels, return_inverse=True)[1]


def skater(attributes: Floats, adjacency: csr_array, k: int, min_size: int) -> Ints:
    import pandas
    from libpysal.weights import W
    from sklearn.metrics.pairwise import euclidean_distances
    from spopt.region import Skater

    frame = pandas.DataFrame(as_points(attributes))
    spread = {"dissimilarity": lambda a, b=None: euclidean_distances(a, b, squared=True)}
    model = Skater(
        frame,
        W.from_sparse(adjacency),
        list(frame.columns),
        n_clusters=k,
        floor=min_size,
        spanning_forest_kwds=spread,
    )
    with warnings.catch_warnings(action="ignore"):
        model.solve()
    return np.unique(model.labels_, return_inverse=True)[1]


def _similarity(structure: Floats, attributes: Floats) -> Floats:
    """The paper's Gaussian kernel on the combined distance, at α = 0.5."""
    combined = (structure + structure.T).astype(np.float64) / 4 + attributes / 2
    return np.exp(-((combined / np.median(combined)) ** 2) / 2)


def spectral(structure: Floats, attributes: Floats, k: int) -> Ints:
    model = SpectralClustering(k, affinity="precomputed", n_init=100, random_state=0)
    return model.fit_predict(_similarity(structure, attributes))


def louvain(structure: Floats, attributes: Floats, adjacency: csr_array, k: int) -> Ints:
    """Of the runs with k communities, over resolutions and seeds, the one with the least TVn."""
    edges, weights = triu(adjacency, format="coo"), _similarity(structure, attributes)
    graph = nx.Graph()
    graph.add_weighted_edges_from(
        (a, b, weights[a, b]) for a, b in zip(edges.row.tolist(), edges.col.tolist(), strict=True)
    )
    runs = []
    for seed, resolution in enumerate(np.geomspace(0.02, 4, 100)):
        labels = np.empty(len(weights), np.int64)
        communities = nx.community.louvain_communities(graph, resolution=resolution, seed=seed)
        for label, members in enumerate(communities):
            labels[list(members)] = label
        runs.append(labels)
    return min(runs, key=lambda labels: (abs(labels.max() + 1 - k), tvn(labels, attributes)))
