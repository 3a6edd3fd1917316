"""A community for every node, by either method."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints
from ..partition.roads import SMALLEST_APART, with_islands
from ..partition.zones import OnProgress, default_min_size, quietly
from .features import Features
from .methods import Method
from .search import search


def find_communities(
    roads: csr_array,
    positions: Floats,
    features: Features,
    k: int,
    *,
    method: Method = Method.SEARCH,
    seed: int = 0,
    progress: OnProgress = quietly,
) -> Ints:
    """The largest component has the labels 0 to k − 1, the nearest to the hazards first.

    Other components get further communities, of about the same size. One too small for that is an
    island, and joins the nearest community. Islands with no position share the last label.
    """
    component = connected_components(roads, directed=False)[1]
    sizes = np.bincount(component)
    least = max(default_min_size(sizes.max(), k), SMALLEST_APART)
    labels = np.full(len(component), -1)
    for rank, part in enumerate(np.argsort(-sizes, kind="stable")):
        if rank and sizes[part] < least:
            break
        nodes = np.flatnonzero(component == part)
        own, count = features[nodes], max(1, round(k * len(nodes) / sizes.max()))
        found = split(
            roads[nodes][:, nodes], own, count, method, seed, quietly if rank else progress
        )
        distance_m = np.bincount(found, own.distances_m.mean(1)) / np.bincount(found)
        labels[nodes] = labels.max() + 1 + np.argsort(np.argsort(distance_m, kind="stable"))[found]
    labels = with_islands(labels, component, positions)
    return np.where(labels < 0, labels.max() + 1, labels)


def split(
    roads: csr_array,
    features: Features,
    k: int,
    method: Method,
    seed: int = 0,
    progress: OnProgress = quietly,
) -> Ints:
    """A connected graph into exactly k connected communities."""
    if k == 1:
        return np.zeros(roads.shape[0], np.int64)
    if method is Method.SEARCH:
        return search(roads, features.points, k, seed=seed, progress=progress)
    from .pce import embed

    embedding = embed(roads, features.table, features.risk, seed=seed, progress=progress)
    return ward(embedding.points, k, roads)


def ward(points: Floats, k: int, roads: csr_array | None) -> Ints:
    """Ward's clustering, in which only neighbours on the `roads` merge."""
    from sklearn.cluster import AgglomerativeClustering

    labels: Ints = AgglomerativeClustering(k, connectivity=roads).fit_predict(points)
    return labels
