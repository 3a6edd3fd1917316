"""Splitting a mode by σ, δ, τ or load, where one of them shows what μ's shape cannot.

In most traffic these follow μ and add only noise. So each counts only inside a cluster that it
clearly divides: by a difference that matters, with empty space between the sides, in visits that
last, and while μ stays about the same.
"""

from functools import partial
from itertools import combinations

import numpy as np

from ..arrays import Floats, Ints, mean_between
from ..features.moments import Features, Trait
from ..features.windows import Windows
from .clustering import k_means
from .space import APART_LOAD
from .validation import WindowSeries, validate

MAX_PARTS = 4
MIN_WINDOWS, MIN_PART_S = 4, 2400  # on each side; less cannot show that the gap is empty
APART_TRAIT = 0.25  # root mean square over approaches: σ by 28%, or τ from 0 to 0.25
CLEAR_GAP = 5.0  # in standard deviations; halving a continuum gives about 3
BEYOND_MU = 1.5  # times the difference in μ


def split_by_traits(
    labels: Ints,
    windows: Windows,
    by_row: Features,
    size: Floats,
    traits: list[Trait],
    *,
    most: int,
) -> tuple[Ints, tuple[Trait, ...]]:
    """Finer labels, and the traits by which to tell them apart.

    A window's own σ, δ and τ depend on its length, so each is taken as the mean over its rows.
    """
    labels, used = labels.copy(), []
    mu = _series(np.log(windows.features.mu + 1), windows)
    for trait in traits:
        series = _series(
            mean_between(by_row.trait(trait, size), windows.first, windows.stop), windows
        )
        for mode in range(labels.max() + 1):
            inside, room = labels == mode, min(MAX_PARTS, most - labels.max())
            parts = _split(series.only(inside), mu.only(inside), trait, int(room))
            labels[inside] = np.where(parts > 0, labels.max() + parts, mode)
            used += [trait] * bool(parts.any())
    if Trait.SIGMA in used or Trait.TAU in used:  # over a short time, these two blend with δ
        used += [Trait.SIGMA, Trait.TAU, Trait.DELTA]
    return labels, tuple(trait for trait in traits if trait in used)


def _series(values: Floats, windows: Windows) -> WindowSeries:
    """Scaled so that a distance is a root mean square over approaches."""
    seen = ~np.isnan(values)
    usual = np.where(seen, values, 0).sum(0) / np.maximum(seen.sum(0), 1)
    points = np.where(seen, values, usual).astype(float) / np.sqrt(values.shape[1])
    return WindowSeries(points, windows.duration_s, windows.after_gap)


def _split(series: WindowSeries, mu: WindowSeries, trait: Trait, room: int) -> Ints:
    whole = np.zeros(len(series), np.int64)
    most = min(room, len(series) // MIN_WINDOWS)
    if most < 2 or (slow := series.slow()).points.shape[1] == 0:
        return whole
    apartness = partial(_apartness, series, mu, trait)
    # Parts with clear space between them are found at the first try.
    found = [validate(k_means(slow, k, tries=1), slow, apartness) for k in range(2, most + 1)]
    return min([whole, *found], key=slow.error)


def _apartness(series: WindowSeries, mu: WindowSeries, trait: Trait, labels: Ints) -> Floats:
    apart = np.zeros((labels.max() + 1,) * 2)
    parts = [series.only(labels == part) for part in range(len(apart))]
    for a, b in combinations(range(len(apart)), 2):
        sides = parts[a], parts[b]
        if all(len(side) >= MIN_WINDOWS and side.duration_s.sum() >= MIN_PART_S for side in sides):
            effect, deviation = _contrast(*sides)
            if trait is Trait.LOAD:  # a jam in a few places is still the same mode: take the median
                rise = np.median(np.subtract(*(_centre(side) for side in sides)))
                needed = APART_LOAD * effect / max(abs(rise) * series.points.shape[1] ** 0.5, 1e-9)
            else:
                in_mu = _contrast(mu.only(labels == a), mu.only(labels == b))[0]
                needed = max(APART_TRAIT, BEYOND_MU * in_mu)
            apart[a, b] = apart[b, a] = effect / max(needed, CLEAR_GAP * deviation)
    return apart


def _contrast(a: WindowSeries, b: WindowSeries) -> tuple[float, float]:
    """The distance between two sides, and how far their windows scatter towards each other.

    Each window is measured along the axis that the other windows give. Among hundreds of
    approaches, any two sets of windows are cleanly apart along an axis fitted to them.
    """
    centres = _centre(a), _centre(b)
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


def _centre(side: WindowSeries) -> Floats:
    return np.asarray(side.duration_s @ side.points / side.duration_s.sum())


def _quantile(values: Floats, weights: Floats, share: float) -> float:
    order = np.argsort(values)  # np.quantile takes ten times as long, and this runs very often
    below = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(below, share * below[-1])]])
