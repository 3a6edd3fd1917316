"""When two stretches of traffic are different modes, and not two visits to the same one.

A difference is measured as a share of the demand, so that one rule serves every measure and city.
With Δ the difference in level and u what more demand adds to the level, both in units of noise,

    distance² = (‖Δ‖² − (1 − LOAD²) · (Δ · û)²) / ‖u‖²

Visits are the evidence, not windows: the windows of one visit share its accidents.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from .validation import WindowSeries

APART = 0.155
"""How far chance can put one visit from the centre of its mode. Several visits average it out."""
MOST_VISITS = 4  # count towards that: a smaller difference than they show is none on the street
LOAD = 0.5  # what a change in load alone counts for: visits vary twice as much in it as in place
CLEAR_GAP = 5.0  # standard deviations between two sides; halving a continuum gives about 3


def by_chance(visits: Floats) -> Floats:
    """How far the mean of so many visits may lie from their mode's centre."""
    return APART / np.sqrt(np.clip(visits, 1e-6, MOST_VISITS))


def balance(squares: Floats, widths: Sequence[int]) -> Floats:
    """The factors (..., column) that give the `squares` of each measure the same mean.

    A precise measure that never changes must not drown one that does.
    """
    means = np.add.reduceat(squares, np.cumsum(widths) - widths, axis=-1) / widths + 1e-12
    least = means.min(-1, keepdims=True, where=means > 1e-9, initial=np.inf)
    return np.repeat(np.minimum(least / means, 1), widths, -1)


@dataclass(frozen=True)
class WindowLevels:
    """Windows to cluster."""

    series: WindowSeries
    """Levels, in units of each column's noise over a second."""
    response: Floats  # (column,)
    """The relative rise in the level for a relative rise in demand."""
    values: Floats  # (window, column), in the feed's unit
    widths: Sequence[int]
    """How many columns each measure has."""

    def apartness(self, labels: Ints) -> Floats:
        """(cluster, cluster). Two are apart if they differ much, or if they differ every time."""
        series, count = self.series, labels.max() + 1
        centres, time_s = series.centres(labels), np.bincount(labels, series.duration_s)
        # A queue that jams in one cluster is noisy there, and says less about it.
        noise = series.totals(labels, (series.points - centres[labels]) ** 2) + 1
        noise /= np.bincount(labels)[:, None]
        a, b = np.triu_indices(count, 1)
        weight, gap = 1 / (noise[a] + noise[b] + 1), centres[a] - centres[b]
        weight *= balance(weight * (series.mean * self.response) ** 2, self.widths)
        demand = (centres[a] + centres[b]) / 2 * self.response
        size = np.maximum((weight * demand**2).sum(1), 1e-9)
        load = (weight * gap * demand).sum(1) ** 2 / size
        blur = weight * (noise[a] / time_s[a, None] + noise[b] / time_s[b, None])
        squared = (weight * gap**2).sum(1) - (1 - LOAD**2) * load
        certain = squared - blur.sum(1) - 2 * np.sqrt(2 * (blur**2).sum(1))
        # Twice the traffic at night is no great difference.
        size = np.maximum(size, weight @ (series.mean * self.response) ** 2)
        chance = by_chance(series.visits(labels)[0])
        apart = np.zeros((count, count))
        apart[a, b] = np.sqrt(np.maximum(certain, 1e-9 * squared) / size)
        apart[a, b] /= np.hypot(chance[a], chance[b])
        for pair in np.flatnonzero((apart[a, b] < 1) & (certain > blur.sum(1))):
            if self._found_again(labels, a[pair], b[pair]):
                apart[a[pair], b[pair]] = 1
        return apart + apart.T

    def _found_again(self, labels: Ints, a: int, b: int) -> bool:
        """Whether the two take turns, and each visit shows the same large difference somewhere."""
        from scipy.special import chdtri

        series, starts = self.series, self.series.stays(labels)
        own = np.isin(labels[starts], (a, b))
        sides = (labels[starts][own] == b).astype(np.int64)
        if np.count_nonzero(np.diff(sides)) < 3:
            return False
        gap = np.subtract(*series.centres(labels)[[b, a]])
        values = series.at(self.values).centres(labels)[[a, b]]
        change = np.abs(values[1] - values[0]) / np.maximum(values.mean(0), 1e-9)
        if change @ gap**2 < 3 * APART * (gap @ gap):
            return False
        along, weight = series.points @ gap, series.duration_s * np.isin(labels, (a, b))
        offsets = along - (series.centres(labels) @ gap)[labels]
        stay_s = np.add.reduceat(series.duration_s, starts)
        of_visits = (np.add.reduceat(offsets * series.duration_s, starts) / stay_s)[own]
        # Few visits may be alike by luck, so take the largest spread that they leave likely.
        between = of_visits @ of_visits / chdtri(len(sides) - 2, 0.95)
        within = weight @ offsets**2 / weight.sum()
        return bool(gap @ gap >= CLEAR_GAP * np.sqrt(max(between, within)))
