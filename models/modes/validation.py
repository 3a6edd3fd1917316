"""The paper's tests of a pattern, which decide whether a cluster of windows is a mode.

Length: a visit lasts. Continuity: no gap in the data interrupts it. Membership: its windows are of
one cluster. Stability: most of the cluster's time is spent in such visits, and what sets it apart
from the other clusters is more than its own visits would differ by chance.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ..arrays import Floats, Ints, Mask

VISIT_S = 900  # a shorter stay is a passage between modes
FULL_VISIT_S = 1800  # a shorter visit is weaker evidence: it may be the last one's queues draining
OPEN_VISIT_S = 480  # the stay that is still going on counts sooner
LASTING_SHARE = 0.7  # of a mode's time lies in visits
COMPONENTS = 10
SLOW = 0.4  # the least autocorrelation, from window to window, of a component that carries modes


@dataclass(frozen=True)
class WindowSeries:
    """Windows as points, in time order."""

    points: Floats  # (window, dimension)
    duration_s: Floats
    after_gap: Mask
    ongoing: bool = True
    """Whether the last window is the present."""
    unit: float = 0
    """Differences are judged relative to a point's length, taken to be at least this."""

    def __len__(self) -> int:
        return len(self.points)

    def only(self, which: Mask) -> "WindowSeries":
        skipped = np.diff(np.flatnonzero(which), prepend=-2) > 1
        after_gap = self.after_gap[which] | skipped
        ongoing = self.ongoing and bool(which[-1])
        return WindowSeries(self.points[which], self.duration_s[which], after_gap, ongoing)

    def slow(self) -> "WindowSeries":
        """The leading principal components that change slowly. The others are noise."""
        weight = np.sqrt(self.duration_s)[:, None]
        centred = self.points - np.average(self.points, axis=0, weights=self.duration_s)
        count = min(COMPONENTS, *centred.shape)
        scores = centred @ randomized_svd(centred * weight, count, random_state=0)[2].T
        weighted = scores * weight
        keep = (weighted[1:] * weighted[:-1]).sum(0) > SLOW * (weighted**2).sum(0) + 1e-9
        return WindowSeries(scores[:, keep], self.duration_s, self.after_gap, self.ongoing)

    def centres(self, labels: Ints) -> Floats:
        """The mean of each cluster, by time. Windows labelled -1 belong to none."""
        weights = (labels == np.arange(labels.max() + 1)[:, None]) * self.duration_s
        centres: Floats = weights @ self.points / weights.sum(1, keepdims=True)
        return centres

    def error(self, labels: Ints) -> float:
        return float(self.duration_s @ ((self.points - self.centres(labels)[labels]) ** 2).sum(1))

    def radii(self, labels: Ints) -> Floats:
        """How far each cluster's windows lie from its true centre, as a root mean square."""
        spread = ((self.points - self.centres(labels)[labels]) ** 2).sum(1)
        count = np.bincount(labels)
        mean = np.bincount(labels, spread * self.duration_s) / np.bincount(labels, self.duration_s)
        radii: Floats = np.sqrt(mean * count / np.maximum(count - 1, 1))
        return np.where(count > 1, radii, np.inf)  # one window may lie astride two modes

    def visits(self, labels: Ints) -> tuple[Floats, Floats]:
        """For each cluster, the number of its visits and the share of its time spent in them."""
        starts = np.flatnonzero((np.diff(labels, prepend=-1) != 0) | self.after_gap)
        stay_s = np.add.reduceat(self.duration_s, starts)
        is_visit = stay_s >= VISIT_S
        is_visit[-1] |= self.ongoing and stay_s[-1] >= OPEN_VISIT_S
        lasting_s = np.bincount(labels[starts], stay_s * is_visit)
        share: Floats = lasting_s / np.bincount(labels, self.duration_s)
        worth = np.clip((stay_s - FULL_VISIT_S / 3) / (FULL_VISIT_S * 2 / 3), 0, 1)
        worth[-1] = 1 if self.ongoing else worth[-1]
        return np.bincount(labels[starts], worth * is_visit).astype(float), share


Apartness = Callable[[Ints], Floats]
"""From labels to a (cluster, cluster) matrix, in which less than 1 means "the same mode"."""


def renumber(labels: Ints) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def squared_distances(a: Floats, b: Floats) -> Floats:
    distances: Floats = np.maximum((a**2).sum(1)[:, None] - 2 * a @ b.T + (b**2).sum(1), 0)
    return distances


def validate(labels: Ints, series: WindowSeries, apartness: Apartness) -> Ints:
    """Dissolve the clusters that do not last, and merge those that are not apart."""
    while (labels := renumber(labels)).max() > 0:
        lasting = series.visits(labels)[1]
        if lasting.min() < LASTING_SHARE:
            worst = labels == lasting.argmin()
            distances = squared_distances(series.points[worst], series.centres(labels))
            distances[:, lasting.argmin()] = np.inf
            labels[worst] = distances.argmin(1)
            continue
        apart = apartness(labels)
        np.fill_diagonal(apart, np.inf)
        if apart.min() >= 1:
            break
        keep, drop = np.unravel_index(apart.argmin(), apart.shape)
        labels[labels == drop] = keep
    return labels
