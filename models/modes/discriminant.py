"""Telling classes of rows apart, by what their noise leaves standing."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints
from ..reductions import filled, mean_by, project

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
    """(class, ..., column)"""
    return with_guesses(mean_by(points, labels))


def with_guesses(means: Floats) -> Floats:
    """What a class never saw is guessed by its load, on the columns that all saw.

    What can be negative has no load.
    """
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
    centres = with_guesses(means := mean_by(points, labels)).astype(float)
    # A guessed centre may be as far off as the classes differ elsewhere.
    guessed = np.bincount(labels) / len(labels) @ np.isnan(means)
    doubt = guessed * GUESS_ROWS * (centres[:, guessed == guessed.min()].var(0).mean())
    residuals = _run_sums(points, centres.astype(np.float32), labels, run)
    seen = np.maximum(1 - np.count_nonzero(np.isnan(points), axis=0) / len(points), 1 / len(points))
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


def _run_sums(points: Floats, centres: Floats, labels: Ints, run: int) -> Floats:
    """Of the residuals, scaled so that independent rows would keep their variance."""
    run, stride = min(run, math.ceil(len(points) / 2)), math.ceil(len(points) / MAX_RESIDUALS)
    sums = np.zeros(((len(points) - run) // stride + 1, points.shape[1]), np.float32)
    for first in range(run):
        rows = slice(first, first + stride * len(sums), stride)
        residuals = points[rows] - centres[labels[rows]]
        np.add(sums, residuals, out=sums, where=~np.isnan(residuals))
    scaled: Floats = sums.astype(float) / math.sqrt(run)
    return scaled


def _without_own_noise(centres: Floats, rows: Ints, noise: float) -> Floats:
    """A centre of few rows is partly their noise, which later rows will not share (James–Stein).

    It counts twice, since those rows were also chosen for looking alike.
    """
    places, sizes, axes = np.linalg.svd(centres - centres.mean(0), full_matrices=False)
    excess = np.minimum(2 * noise / rows[:, None] / np.maximum(sizes**2, 1e-12), 0.5)
    drawn_in: Floats = centres - (places * sizes * excess) @ axes
    return drawn_in
