"""The paper's hybrid of HDBSCAN and k-means, with no number of modes to choose.

Both propose clusterings of the windows. Each proposal goes through the tests of a pattern, and the
survivor with the least squared error wins. HDBSCAN then does what k-means cannot: it adds rare,
dense modes that k-means absorbed, and marks the noise that must stay out of the prototypes.
"""

import math
import warnings
from dataclasses import dataclass
from functools import partial

import hdbscan
import numpy as np
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.neighbors import NearestNeighbors

from ..arrays import Floats, Ints, Mask
from .space import APART_FLOOR, APART_ONCE, APART_RADII
from .validation import LASTING_SHARE, WindowSeries, renumber, squared_distances, validate

MAX_MODES = 8  # real days are a continuum, and operators keep about this many plans
MAX_RARE = 2  # beyond the cap
SCL, BETA, GAMMA = 0.04, 0.5, 1.0  # the paper's scl, β and γ
RARE_SCL = 0.002  # twenty minutes in a week
RARE_SHARE = 0.05  # anything larger, k-means finds by itself
RARE_S = 3600  # anything shorter is an episode, not a mode
RARE_RADII, RARE_DEVIATIONS = 3.0, 6.0  # either way, so much empty space surrounds a rare mode
PASSAGE_WINDOWS = 4  # may lie in that space, on the way in and out
OVERLAP_RADII = 0.7  # nearer clusters are one cloud cut in two, whose flicker passes for visits
NOISE_RADII = 1.5  # sparse windows count as noise only this far out, in their mode's radius
LOYALTY = 0.85  # the modes in force stay unless a proposal cuts their error to this share


@dataclass(frozen=True)
class Clustering:
    labels: Ints  # (window,)
    noise: Mask


def cluster(
    series: WindowSeries, *, most: int = MAX_MODES, current: Ints | None = None
) -> Clustering:
    """Find the modes among windows. `current` labels them by the modes in force, or -1."""
    labels = np.zeros(len(series), np.int64)
    if len(series) < 4 or (slow := series.slow()).points.shape[1] == 0:
        return Clustering(labels, labels > 0)
    tested = partial(validate, series=slow, apartness=partial(_apartness, series, slow))
    dense = _hdbscan(slow, SCL)
    proposals = [k_means(slow, k) for k in range(2, min(most, len(series) // 2) + 1)]
    if 1 <= dense.max() < most:
        proposals.append(k_means(slow, slow.centres(dense)))
    labels = min([labels, *map(tested, proposals)], key=slow.error)
    if current is not None and current.max() > 0:
        kept = _common(slow, current, most)
        kept = tested(k_means(slow, slow.centres(kept)))
        labels = kept if LOYALTY * slow.error(kept) <= slow.error(labels) else labels
    if most == MAX_MODES:
        labels = _with_rare_modes(labels, series, slow)
    spread = ((slow.points - slow.centres(labels)[labels]) ** 2).sum(1)
    radius = np.bincount(labels, spread) / np.bincount(labels)
    return Clustering(labels, (dense < 0) & (spread > NOISE_RADII**2 * radius[labels] + 1e-9))


def k_means(series: WindowSeries, start: int | Floats, *, tries: int = 4) -> Ints:
    """From a number of clusters, or from their first centres."""
    if isinstance(start, int):
        model = KMeans(start, n_init=tries, random_state=0)
    else:
        model = KMeans(len(start), init=start, n_init=1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # equal points
        return renumber(model.fit_predict(series.points, sample_weight=series.duration_s))


def _hdbscan(series: WindowSeries, scl: float) -> Ints:
    size = max(3, math.ceil(len(series) * scl))
    neighbours = math.ceil(size * BETA)
    reach = NearestNeighbors(n_neighbors=neighbours).fit(series.points).kneighbors()[0][:, -1]
    epsilon = GAMMA * float(np.median(reach))
    model = hdbscan.HDBSCAN(size, neighbours, cluster_selection_epsilon=epsilon, core_dist_n_jobs=1)
    return np.asarray(model.fit_predict(series.points), np.int64)


def _common(series: WindowSeries, labels: Ints, most: int) -> Ints:
    """The `most` longest-lived clusters, numbered from 0; -1 for the rest."""
    time_s = np.bincount(labels[labels >= 0], series.duration_s[labels >= 0])
    kept = np.argsort(-time_s, kind="stable")[: min(most, np.count_nonzero(time_s))]
    matches = labels[:, None] == kept
    return np.where(matches.any(1), matches.argmax(1), -1)


def _gaps(series: WindowSeries, slow: WindowSeries, labels: Ints) -> tuple[Floats, Floats]:
    """Distances between clusters less what noise explains, and their lengths."""
    pair_s = 1 / (1 / slow.duration_s[1:] + 1 / slow.duration_s[:-1])
    noise = np.median((np.diff(slow.points, axis=0) ** 2).sum(1) * pair_s)
    time_s, centres = np.bincount(labels, slow.duration_s), slow.centres(labels)
    squared = squared_distances(centres, centres) - noise * np.add.outer(1 / time_s, 1 / time_s)
    length = np.maximum(np.linalg.norm(series.centres(labels), axis=1), series.unit)
    return np.sqrt(np.maximum(squared, 0)), length


def _apartness(series: WindowSeries, slow: WindowSeries, labels: Ints) -> Floats:
    """Visits are the evidence, not windows: the windows of one visit share its accidents."""
    (gap, length), radius = _gaps(series, slow, labels), series.radii(labels)
    length = np.maximum.outer(length, length)
    visits = slow.visits(labels)[0]
    by_chance = APART_ONCE * length / np.sqrt(np.maximum(np.minimum.outer(visits, visits), 1e-6))
    needed = np.minimum(by_chance, APART_RADII * np.maximum.outer(radius, radius))
    needed = np.maximum(needed, OVERLAP_RADII * np.minimum.outer(radius, radius))
    apart: Floats = gap / np.maximum(needed, APART_FLOOR * length + 1e-9)
    return apart


def _with_rare_modes(labels: Ints, series: WindowSeries, slow: WindowSeries) -> Ints:
    """Add HDBSCAN's small clusters that last, and that lie clear of every mode."""
    cap = labels.max() + 1 + MAX_RARE
    for rare in _rare_clusters(slow, labels):
        trial = renumber(np.where(rare, labels.max() + 1, labels))
        if not labels.max() < trial.max() < cap or series.visits(trial)[1].min() < LASTING_SHARE:
            continue
        gap, length = _gaps(series, slow, trial)
        nearest = gap[-1, :-1].argmin()
        if gap[-1, nearest] >= APART_FLOOR * length[-1] and _alone(
            slow, rare, slow.radii(trial)[nearest]
        ):
            labels = trial
    return labels


def _rare_clusters(slow: WindowSeries, labels: Ints) -> list[Mask]:
    """Longest first. Looking this closely, HDBSCAN cuts a mode into pieces, so join those again."""
    dense, most_s = _hdbscan(slow, RARE_SCL), RARE_SHARE * slow.duration_s.sum()
    small = np.flatnonzero(np.bincount(dense + 1, slow.duration_s)[1:] <= most_s)
    if not len(small):
        return []
    centres = slow.centres(dense)[small]
    to_modes = squared_distances(centres, slow.centres(labels)).min(1)
    together = squared_distances(centres, centres) < np.minimum.outer(to_modes, to_modes)
    count, group = connected_components(together)
    clusters = [np.isin(dense, small[group == g]) for g in range(count)]
    clusters.sort(key=lambda inside: -slow.duration_s[inside].sum())
    return [inside for inside in clusters if RARE_S <= slow.duration_s[inside].sum() <= most_s]


def _alone(slow: WindowSeries, rare: Mask, radius: float) -> bool:
    """Whether empty space surrounds a cluster. One hour of a smooth day is dense too, but is not.

    The space counts by the nearest mode's radius, or by how far all other traffic varies that way.
    """
    offsets = slow.points[~rare] - np.average(slow.points[rare], 0, slow.duration_s[rare])
    spread = np.atleast_2d(np.cov(offsets.T, aweights=slow.duration_s[~rare]))
    unusual = (offsets @ np.linalg.pinv(spread) * offsets).sum(1) / RARE_DEVIATIONS**2
    far = (offsets**2).sum(1) / max(RARE_RADII * radius, 1e-9) ** 2
    return bool((np.maximum(unusual, far) < 1).sum() <= PASSAGE_WINDOWS)
