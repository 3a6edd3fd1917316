"""The paper's tests of a pattern, which decide whether a cluster of windows is a mode.

Length: a visit lasts. Continuity: no gap in the data interrupts it. Membership: its windows are of
one cluster. Stability: most of the cluster's time is spent in such visits, and what sets it apart
from the other clusters is more than its own visits would differ by chance.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..reductions import principal_axes

VISIT_S = 900  # a shorter stay is a passage between modes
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

    def __len__(self) -> int:
        return len(self.points)

    @property
    def mean(self) -> Floats:
        mean: Floats = self.duration_s @ self.points / self.duration_s.sum()
        return mean

    def at(self, points: Floats) -> "WindowSeries":
        return replace(self, points=points)

    def only(self, which: Mask) -> "WindowSeries":
        skipped = np.diff(np.flatnonzero(which), prepend=-2) > 1
        after_gap = self.after_gap[which] | skipped
        ongoing = self.ongoing and bool(which[-1])
        return WindowSeries(self.points[which], self.duration_s[which], after_gap, ongoing)

    def slow_axes(self) -> Floats:
        """The leading principal components that change slowly. The others are noise."""
        weighted = (self.points - self.mean) * np.sqrt(self.duration_s)[:, None]
        axes = principal_axes(weighted, COMPONENTS)
        scores = weighted @ axes.T
        slow: Floats = axes[(scores[1:] * scores[:-1]).sum(0) > SLOW * (scores**2).sum(0) + 1e-9]
        return slow

    def totals(self, labels: Ints, values: Floats) -> Floats:
        """Each cluster's sum of `values` (window, ...) over time. The label -1 is in none."""
        totals: Floats = (labels == np.arange(labels.max() + 1)[:, None]) * self.duration_s @ values
        return totals

    def centres(self, labels: Ints) -> Floats:
        time_s = np.bincount(labels + 1, self.duration_s)[1:]
        return self.totals(labels, self.points) / time_s[:, None]

    def error(self, labels: Ints) -> float:
        return float(self.duration_s @ ((self.points - self.centres(labels)[labels]) ** 2).sum(1))

    def stays(self, labels: Ints) -> Ints:
        """The first window of each."""
        begins = self.after_gap.copy()
        begins[0] = True
        begins[1:] |= labels[1:] != labels[:-1]
        return begins.nonzero()[0]

    def visits(self, labels: Ints) -> tuple[Floats, Floats]:
        """For each cluster, the number of its visits and the share of its time spent in them.

        A visit counts in full at twice the least length. A shorter one counts less, and not at all
        if it lies on the way between its neighbours, as when the last one's queues drain. The stay
        that is still going on is taken to be half over.
        """
        starts = self.stays(labels)
        stay_s = np.add.reduceat(self.duration_s, starts)
        length = stay_s / VISIT_S
        length[-1] *= 1 + self.ongoing
        moves = np.diff(self.centres(labels)[labels[starts]], axis=0)
        length[1:-1] *= (length[1:-1] >= 2) | ((moves[:-1] * moves[1:]).sum(1) <= 0)
        lasting_s = np.bincount(labels[starts], stay_s * (length >= 1))
        share: Floats = lasting_s / np.bincount(labels, self.duration_s)
        worth = np.minimum(length**2 / 4, 1)
        return np.bincount(labels[starts], worth * (length >= 1)).astype(float), share


Apartness = Callable[[Ints], Floats]
"""From labels to a (cluster, cluster) matrix, in which less than 1 means "the same mode"."""


def renumber(labels: Ints) -> Ints:
    """From 0, with no number left out. None may be negative."""
    return (np.cumsum(np.bincount(labels) > 0) - 1).take(labels)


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
