"""HDBSCAN (Campello, Moulavi and Sander, 2013), on SciPy's single linkage.

Two points are as far apart as their distance, or as either is from its own neighbours. As the
density λ = 1 / distance rises, a cluster sheds points until it splits in two. Its stability is

    Σ over its points of (λ at which the point left − λ at which the cluster was born)

and the clusters that are chosen have the most of it together. The `hdbscan` package takes longer to
import than a day of refits takes to run. A test holds the two to the same labels.
"""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist

from ..arrays import Floats, Ints

NOISE, ROOT = -1, 0


@dataclass
class _Cluster:
    parent: int
    born: float
    """The density at which its parent split."""
    stability: float = 0


def hdbscan(points: Floats, *, least: int, neighbours: int) -> Ints:
    """Each point's cluster of at `least` so many, or NOISE.

    No split counts that is narrower than the usual distance to the `neighbours` (Malzer and Baum).
    """
    core = KDTree(points).query(points, [neighbours + 1])[0][:, 0]  # the first is itself
    clusters, last = _condensed(linkage(_reachability(points, core), "single"), least)
    labels, chosen = np.full(len(clusters), NOISE), _chosen(clusters, float(np.median(core)))
    for number, cluster in enumerate(clusters[1:], 1):
        labels[number] = labels[cluster.parent]
        if labels[number] == NOISE and number in chosen:
            labels[number] = labels.max() + 1
    return labels.take(last)


def _reachability(points: Floats, core: Floats) -> Floats:
    """Of each pair, in the order of `pdist`."""
    distances: Floats = pdist(points)
    for point, later in enumerate(np.split(distances, np.arange(len(core) - 1, 1, -1).cumsum())):
        np.maximum(later, np.maximum(core[point], core[point + 1 :]), out=later)
    return distances


def _condensed(tree: Floats, least: int) -> tuple[list[_Cluster], list[int]]:
    """The clusters, each after its parent; and the last that each point is in."""
    count, clusters = len(tree) + 1, [_Cluster(ROOT, 0)]
    sizes, owner = [1] * count + tree[:, 3].tolist(), [ROOT] * (count + len(tree))
    for node, (left, right, distance, size) in reversed([*enumerate(tree.tolist(), count)]):
        own, density = clusters[owner[node]], 1 / max(distance, 1e-12)
        children = int(left), int(right)
        splits = all(sizes[child] >= least for child in children)
        for child in children:
            owner[child] = len(clusters) if splits else owner[node]
            if splits:
                clusters.append(_Cluster(owner[node], density))
            if size >= least and (splits or sizes[child] < least):
                own.stability += sizes[child] * (density - own.born)
    return clusters, owner[:count]


def _chosen(clusters: list[_Cluster], narrowest: float) -> set[int]:
    """Where one of them lies inside another, the outer counts."""
    below, chosen = [0.0] * len(clusters), set()
    for number in range(len(clusters) - 1, ROOT, -1):
        cluster, outer = clusters[number], number
        below[cluster.parent] += max(cluster.stability, below[number])
        if cluster.stability >= below[number]:
            while clusters[outer].born * narrowest > 1 and clusters[outer].parent != ROOT:
                outer = clusters[outer].parent
            chosen.add(outer)
    return chosen
