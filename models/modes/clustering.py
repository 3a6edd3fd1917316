"""The paper's hybrid of HDBSCAN and k-means, with no number of modes to choose.

Both propose clusterings of the windows. Each proposal goes through the tests of a pattern, and the
survivor that explains the most for its number of modes wins. HDBSCAN then does what k-means cannot:
it adds rare, dense modes that k-means absorbed.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..arrays import Floats, Ints, Mask
from ..reductions import filled, mean_seen, quantile_seen
from .apartness import CLEAR_GAP, LOAD, WindowLevels
from .discriminant import noise_unit
from .filter import best_path
from .hdbscan import hdbscan
from .k_means import k_means
from .validation import LASTING_SHARE, VISIT_S, WindowSeries, renumber, squared_distances, validate

LEAST_EXPLAINED = 0.02
"""Of all the variation, a further mode must explain this much. A real day is a continuum, in which
any cut is found again."""
STAY_APART = 0.7  # of the distance that a new mode needs keeps two that are in force apart
SPARE = 3  # clusters beyond the best count so far: k-means spends some on load before it finds more
SCL, RARE_SCL = 0.04, 0.002  # the paper's least share of a cluster; and twenty minutes in a week
RARE_S = 4 * VISIT_S  # anything shorter is an episode, and no mode
MAX_RARE = 2  # a year has many odd days, and they must not crowd out the others


def cluster(
    levels: WindowSeries,
    responses: Sequence[Floats],
    values: Floats,
    *,
    most: int | None = None,
    current: Ints | None = None,
) -> Ints:
    """Each window's mode. See `WindowLevels` for the arrays; there is a response for each measure.

    `current` labels the windows by the modes in force, or -1. Those stay, unless others are better
    by what a mode is worth.
    """
    best = np.zeros(len(levels), np.int64)
    if len(levels) < 4:
        return best
    series = in_noise_units(levels, widths := [*map(len, responses)])
    space = _Space.of(WindowLevels(series, np.concatenate(responses), filled(values), widths))
    price, limit = LEAST_EXPLAINED * space.error(best), min(most or len(levels), len(levels) // 2)

    def cost(labels: Ints) -> float:
        return space.error(labels) + price * int(labels.max())

    if 1 <= (dense := _hdbscan(space.slow, SCL)).max() < limit:
        best = min(best, space.proposal(space.slow.centres(dense)), key=cost)
    count = 1
    while (count := count + 1) <= min(best.max() + 1 + SPARE, limit):
        best = min(best, space.proposal(count), key=cost)
    if current is not None and (current := _common(current, levels, limit)).max() > 0:
        kept = space.proposal(space.slow.centres(current), STAY_APART)
        best = kept if cost(kept) <= cost(best) + price else best
    return best if most else _with_rare_modes(best, space)


def in_noise_units(levels: WindowSeries, widths: Sequence[int]) -> WindowSeries:
    """By the steps from window to window, since the spread would hold the signal.

    The measures have these `widths`. One that shows changes clearly has large steps at those, so
    they are made equal in their median step. A missing column first gets its share of the load.
    """
    pair_s, parts = 1 / (1 / levels.duration_s[1:] + 1 / levels.duration_s[:-1]), []
    for points in np.split(levels.points.astype(float), np.cumsum(widths)[:-1], axis=1):
        steps = np.diff(points, axis=0) ** 2 * pair_s[:, None]
        usual, seen = np.nan_to_num(mean_seen(points)), ~np.isnan(points)
        least = usual * math.sqrt(levels.duration_s.min())
        unit = noise_unit(np.nan_to_num(mean_seen(steps)), least).astype(float)
        step = quantile_seen(mean_seen((steps / unit**2).T)[:, None], 0.5)[0]
        points, usual = np.nan_to_num(points) / unit, usual / unit
        load = points.sum(1) / np.maximum(seen @ usual, 1e-9)
        parts.append((np.where(seen, points, load[:, None] * usual), step if step > 1e-9 else 1))
    largest = max(step for _, step in parts)
    series = levels.at(np.hstack([points * math.sqrt(largest / step) for points, step in parts]))
    return _with_gaps_guessed(series, np.isnan(levels.points))


def _with_gaps_guessed(series: WindowSeries, missing: Mask) -> WindowSeries:
    """From how each column goes with the rest, or the time without a detector would seem a mode."""
    if not (gappy := missing.any(0)).any():
        return series
    points, weight = series.points.copy(), ~missing[:, gappy] * series.duration_s[:, None]
    known = series if gappy.mean() > 1 / 2 else series.at(points[:, ~gappy])
    scores = (known.points - known.mean) @ known.slow_axes().T
    scores = np.column_stack([scores, np.ones(len(scores))])
    products = np.einsum("wi,wj->wij", scores, scores)
    normal = np.tensordot(weight.T, products, 1) + np.eye(scores.shape[1])
    slopes = np.linalg.solve(normal, ((weight * points[:, gappy]).T @ scores)[..., None])[..., 0]
    points[:, gappy] = np.where(missing[:, gappy], scores @ slopes.T, points[:, gappy])
    return series.at(points)


@dataclass(frozen=True)
class _Space:
    """The load, and the slow components of the rest."""

    traffic: WindowLevels
    axes: Floats  # (axis, column)
    points: Floats  # (window, axis)
    slow: WindowSeries
    """The same points with the load counted down."""
    weight: Floats  # (window,)
    """Its duration; more while it is busy, and less on a ramp: modes are where traffic stays."""

    @classmethod
    def of(cls, traffic: WindowLevels) -> "_Space":
        series = traffic.series
        load = _unit_length(series.mean * traffic.response)
        rest = series.at(series.points - np.outer(series.points @ load, load))
        axes = np.vstack([load, rest.slow_axes()])
        points = series.points @ axes.T
        slow = series.at(points * np.r_[LOAD, np.ones(len(axes) - 1)])
        steps = (np.diff(slow.points, axis=0) ** 2).sum(1)
        moving = np.r_[steps[0], steps] + np.r_[steps, steps[-1]]
        demand = series.mean * traffic.response
        busy = (series.points - series.mean) @ demand / max(float(demand @ demand), 1e-12)
        weight = (
            series.duration_s
            * np.exp(np.minimum(busy, 1))
            / (1 + moving / (np.median(moving) or 1))
        )
        return cls(traffic, axes, points, slow, weight)

    def distances(self, labels: Ints) -> Floats:
        """Squared (window, cluster). More or less of a cluster's own traffic counts as load."""
        centres = self.traffic.series.centres(labels)
        loads = _unit_length(centres * self.traffic.response @ self.axes.T)
        centres = centres @ self.axes.T
        along = self.points @ loads.T - (centres * loads).sum(1)
        distances: Floats = squared_distances(self.points, centres) - (1 - LOAD**2) * along**2
        return distances

    def error(self, labels: Ints) -> float:
        return float(self.weight @ self.distances(labels)[np.arange(len(labels)), labels])

    def proposal(self, start: int | Floats, needed: float = 1) -> Ints:
        """k-means, in which short windows keep with their neighbours, and then the tests."""
        # More windows and more dimensions give k-means more ways to go wrong.
        tries = min(3 + len(self.points) // 100, max(len(self.axes), 3))
        labels, slow = k_means(self.slow.points, self.weight, start, tries=tries), self.slow
        for rounds in (3, 1):
            for _ in range(rounds):
                evidence = -0.5 * slow.duration_s[:, None] * self.distances(labels)
                labels = renumber(
                    best_path(evidence[:, None], slow.after_gap, span_s=VISIT_S)[:, 0]
                )
            labels = validate(labels, slow, lambda some: self.traffic.apartness(some) / needed)
        return labels


def _unit_length(vectors: Floats) -> Floats:
    unit: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return unit


def _common(labels: Ints, series: WindowSeries, most: int) -> Ints:
    """Numbered from 0, and -1 for a rare cluster: k-means would drag that into other traffic."""
    time_s = np.bincount(labels + 1, series.duration_s)[1:]
    kept = np.argsort(-time_s, kind="stable")[:most]
    matches = labels[:, None] == kept[time_s[kept] >= LEAST_EXPLAINED * series.duration_s.sum()]
    return np.where(matches.any(1), matches @ np.arange(matches.shape[1]), -1)


def _hdbscan(series: WindowSeries, scl: float) -> Ints:
    """With the paper's β = ½ and γ = 1."""
    size = max(3, math.ceil(len(series) * scl))
    return hdbscan(series.points, least=size, neighbours=math.ceil(size / 2))


def _with_rare_modes(labels: Ints, space: _Space) -> Ints:
    """Add HDBSCAN's small clusters that pass the tests, and that lie clear of all other traffic."""
    cap = labels.max() + 1 + MAX_RARE
    for rare in _rare_clusters(space.slow, labels):
        trial = renumber(np.where(rare, labels.max() + 1, labels))
        if (
            labels.max() < trial.max() < cap
            and _alone(space.slow, rare)
            and space.slow.visits(trial)[1].min() >= LASTING_SHARE
            and space.traffic.apartness(trial)[-1, :-1].min() >= 1
        ):
            labels = trial
    return labels


def _rare_clusters(slow: WindowSeries, labels: Ints) -> list[Mask]:
    """Longest first.

    Looking this closely, HDBSCAN cuts a mode into pieces, so those are joined again.
    """
    if (most_s := SCL * slow.duration_s.sum()) < RARE_S:
        return []
    dense = _hdbscan(slow, RARE_SCL)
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


def _alone(slow: WindowSeries, rare: Mask) -> bool:
    """Whether empty space surrounds a cluster. One hour of a smooth day is dense too, but is not.

    The space counts by how far all other traffic varies that way. The way in and out may lie in it.
    """
    offsets = slow.points[~rare] - slow.only(rare).mean
    spread = np.atleast_2d(np.cov(offsets.T, aweights=slow.duration_s[~rare]))
    near = (offsets @ np.linalg.pinv(spread) * offsets).sum(1) < CLEAR_GAP**2
    return bool(slow.duration_s[~rare][near].sum() <= slow.duration_s[rare].sum() / 2)
