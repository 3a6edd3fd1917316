"""Splitting a mode by σ, δ or τ, where one of them shows what μ cannot.

In most traffic these follow μ and add only noise. So each counts only inside a cluster that it
clearly divides: by a difference that matters, with empty space between the sides, in visits that
last, and while μ stays about the same.
"""

from collections.abc import Mapping
from functools import partial
from itertools import combinations

import numpy as np

from ..arrays import Floats, Ints
from ..features.moments import Trait
from ..reductions import filled
from .apartness import APART, CLEAR_GAP
from .k_means import k_means
from .validation import WindowSeries, validate

MIN_WINDOWS, MIN_PART_S = 4, 2400  # on each side; less cannot show that the gap is empty
TRAIT_MARGIN = 1.5  # times what chance gives: σ by 26%, or τ from 0 to 0.23


def split_by_traits(
    labels: Ints, mu: WindowSeries, by_window: Mapping[Trait, Floats]
) -> tuple[Ints, tuple[Trait, ...]]:
    """Finer labels for the windows, and the traits by which to tell them apart."""
    labels, used = labels.copy(), []
    mu = mu.at(_points(np.log(mu.points + 1)))
    for trait, values in by_window.items():
        series = mu.at(_points(values))
        for mode in range(labels.max() + 1):
            inside = labels == mode
            parts = _split(series.only(inside), mu.only(inside))
            labels[inside] = np.where(parts > 0, labels.max() + parts, mode)
            used += [trait] * bool(parts.any())
    if Trait.SIGMA in used or Trait.TAU in used:  # over a short time, these two blend with δ
        used += Trait
    return labels, tuple(trait for trait in by_window if trait in used)


def _points(values: Floats) -> Floats:
    """Scaled so that a distance is a root mean square over approaches."""
    points: Floats = filled(values).astype(float) / np.sqrt(values.shape[1])
    return points


def _split(series: WindowSeries, mu: WindowSeries) -> Ints:
    whole = np.zeros(len(series), np.int64)
    most = min(3, len(series) // MIN_WINDOWS)  # such as rising, level and falling
    if most < 2 or series.duration_s.sum() < 2 * MIN_PART_S or not len(axes := series.slow_axes()):
        return whole
    slow, apartness = series.at(series.points @ axes.T), partial(_apartness, series, mu)
    # Parts with clear space between them are found at the first try.
    proposals = (k_means(slow.points, slow.duration_s, k, tries=1) for k in range(2, most + 1))
    return min([whole, *(validate(p, slow, apartness) for p in proposals)], key=slow.error)


def _apartness(series: WindowSeries, mu: WindowSeries, labels: Ints) -> Floats:
    apart = np.zeros((labels.max() + 1,) * 2)
    parts = [series.only(labels == part) for part in range(len(apart))]
    for a, b in combinations(range(len(apart)), 2):
        sides = parts[a], parts[b]
        if all(len(side) >= MIN_WINDOWS and side.duration_s.sum() >= MIN_PART_S for side in sides):
            effect, deviation = _contrast(*sides)
            in_mu = _contrast(mu.only(labels == a), mu.only(labels == b))[0]
            needed = max(TRAIT_MARGIN * APART, CLEAR_GAP * deviation)
            apart[a, b] = apart[b, a] = effect / needed * (in_mu < APART)
    return apart


def _contrast(a: WindowSeries, b: WindowSeries) -> tuple[float, float]:
    """The distance between two sides, and how far their windows scatter towards each other.

    Each window is measured along the axis that the other windows give. Among hundreds of
    approaches, any two sets of windows are cleanly apart along an axis fitted to them.
    """
    centres = a.mean, b.mean
    along, weights = [], []
    for side, own, other in (a, *centres), (b, *centres[::-1]):
        share, offsets = side.duration_s / side.duration_s.sum(), side.points - other
        lengths = np.einsum("ij,ij->i", offsets, offsets)
        along.append((offsets @ (own - other) - share * lengths) / (1 - share))
        weights.append(side.duration_s)
    middles = [_quantile(x, w, 0.5) for x, w in zip(along, weights, strict=True)]
    effect = np.sqrt(max(sum(middles) / 2, 1e-12))
    inward = np.concatenate([m - x for x, m in zip(along, middles, strict=True)])
    scatter = _quantile(inward, np.concatenate(weights), 0.75) / 0.674  # as a normal σ
    return effect, scatter / effect


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)  # np.quantile takes ten times as long, and this runs very often
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, share * below[-1])]])
