"""Telling classes of rows apart, by what their noise leaves standing."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..reductions import filled, mean_seen, project

NOISE_FLOOR = 0.2  # of the median variance, so that a nearly constant column cannot dominate
GUESS_ROWS = 10  # the error of a guessed centre does not average out over so many
MAX_RESIDUALS = 4000  # rows, from which a covariance is estimated; more only cost time


@dataclass(frozen=True)
class Discriminant:
    """Classes with one shared noise, which `axes` turns into the identity."""

    centres: Floats  # (class, column)
    axes: Floats  # (axis, column)

    def log_likelihood(self, points: Floats) -> Floats:
        """(row, class), from the columns that are not NaN."""
        missing = np.isnan(points)
        offsets = project(np.where(missing, 0, points), self.axes)[:, None]
        offsets = offsets - project(self.centres, self.axes)
        if missing.any():
            parts = (self.centres[:, None] * self.axes).reshape(-1, self.axes.shape[1])
            offsets += project(missing.astype(np.float32), parts).reshape(offsets.shape)
        fit: Floats = -0.5 * (offsets**2).sum(2)
        return fit


def noise_unit(variance: Floats, level: Floats) -> Floats:
    """Each column's standard deviation. Noiseless input must not give endless evidence."""
    typical = np.median(variance[variance > 0]) if variance.any() else 0
    unit: Floats = np.sqrt(variance + NOISE_FLOOR * typical + 1e-4 * np.mean(level**2) + 1e-8)
    return unit


def centres_of(points: Floats, labels: Ints) -> Floats:
    """(class, ..., column). Where a class never saw a column, that goes as the others do."""
    return _guessed(_means(points, labels))


def _means(points: Floats, labels: Ints) -> Floats:
    return np.stack([mean_seen(points[labels == k]) for k in range(labels.max() + 1)])


def _guessed(means: Floats) -> Floats:
    """By each class's load, on the columns that all saw. What can be negative has no load."""
    whole = ~np.isnan(means).any(tuple(range(means.ndim - 1)))
    if whole.all() or not whole.any() or (means < 0).any():
        return filled(means)
    known = means[..., whole] + np.float32(1e-3)
    load = np.median(known / known.mean(0), axis=-1, keepdims=True)
    return np.where(np.isnan(means), load * filled(means / load), means)


def fit_discriminant(points: Floats, labels: Ints, *, run: int) -> tuple[Discriminant, Floats]:
    """Fisher's, on rows in time order, and each column's noise.

    The noise is what a row adds to the sum of a `run` of rows. So a signal cycle, of whatever
    length, counts for little, since it cancels; and a slow swing counts in full.
    """
    centres = _guessed(means := _means(points, labels)).astype(float)
    # A guessed centre may be as far off as the classes differ elsewhere.
    guessed = np.bincount(labels) / len(labels) @ np.isnan(means)
    doubt = guessed * GUESS_ROWS * (centres[:, guessed == guessed.min()].var(0).mean())
    residuals = _run_sums(np.nan_to_num(points - centres[labels].astype(np.float32)), run)
    seen = np.maximum((~np.isnan(points)).mean(0), 1 / len(points))
    unit = noise_unit(residuals.var(0) / seen, centres)
    unit = np.sqrt(unit**2 + doubt)
    residuals /= unit * np.sqrt(seen)
    width, samples = len(unit), len(points) / run
    covariance = residuals.T @ residuals / len(residuals) + np.diag(doubt / unit**2)
    shrinkage = max(width / (width + samples), NOISE_FLOOR)
    shrunk = (1 - shrinkage) * covariance + shrinkage * np.eye(width)
    directions = np.linalg.qr(np.linalg.solve(shrunk, (centres / unit).T))[0].T
    # Few rows leave some direction quiet by chance, and noiseless ones leave all.
    spread = directions @ covariance @ directions.T
    spread += np.eye(len(spread)) * max(len(spread) / samples, 1e-2)
    axes = np.linalg.solve(np.linalg.cholesky(spread), directions) / unit
    centres = _without_own_noise(centres / unit, np.bincount(labels), covariance.trace()) * unit
    return Discriminant(centres.astype(np.float32), axes.astype(np.float32)), unit


def _run_sums(residuals: Floats, run: int) -> Floats:
    """Scaled so that independent rows would keep their variance."""
    run = min(run, math.ceil(len(residuals) / 2))
    totals = np.cumsum(np.pad(residuals, ((1, 0), (0, 0))), axis=0)
    stride = math.ceil(len(residuals) / MAX_RESIDUALS)
    sums: Floats = (totals[run::stride] - totals[:-run:stride]).astype(float) / math.sqrt(run)
    return sums


def _without_own_noise(centres: Floats, rows: Ints, noise: float) -> Floats:
    """A centre of few rows is partly their noise, which later rows will not share (James–Stein).

    It counts twice, since those rows were also chosen for looking alike.
    """
    places, sizes, axes = np.linalg.svd(centres - centres.mean(0), full_matrices=False)
    excess = np.minimum(2 * noise / rows[:, None] / np.maximum(sizes**2, 1e-12), 0.5)
    drawn_in: Floats = centres - (places * sizes * excess) @ axes
    return drawn_in
