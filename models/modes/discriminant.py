"""Telling classes of points apart, when some of their dimensions may be missing."""

import math
from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, project

SHRINKAGE = 0.6  # at least, of a covariance towards equal noise in all directions
ROWS_PER_SAMPLE = 1.5  # neighbouring rows share a signal cycle
MAX_PULL = 0.5  # of a centre's way to the middle of all
MAX_RESIDUALS = 4000  # rows, from which a covariance is estimated


@dataclass(frozen=True)
class MaskedPoints:
    """Rows of points, some of whose dimensions are missing."""

    points: Floats  # (row, dimension), 0 where missing
    missing: Floats | None  # 1 where missing; None if nothing is

    @classmethod
    def of(cls, values: Floats) -> "MaskedPoints":
        missing = np.isnan(values)
        if not missing.any():
            return cls(values, None)
        return cls(np.where(missing, 0, values), missing.astype(np.float32))


@dataclass(frozen=True)
class Discriminant:
    """Classes with one shared covariance, which `axes` turns into the identity."""

    centres: Floats  # (class, dimension)
    axes: Floats  # (axis, dimension)

    def offsets(self, sight: MaskedPoints) -> Floats:
        """From each centre (row, class, axis), in the dimensions that are there."""
        here = project(sight.points, self.axes)[:, None]
        offsets: Floats = here - project(self.centres, self.axes)
        if sight.missing is not None:
            parts = (self.centres[:, None] * self.axes).reshape(-1, self.axes.shape[1])
            offsets += project(sight.missing, parts).reshape(offsets.shape)
        return offsets

    def contrast(self) -> Floats:
        return -log_likelihood(self.offsets(MaskedPoints(self.centres, None)))


def log_likelihood(offsets: Floats) -> Floats:
    fit: Floats = -0.5 * (offsets**2).sum(2)
    return fit


def fit_discriminant(points: Floats, labels: Ints) -> Discriminant:
    """Fisher's, so that what moves together inside a mode (a cycle, a jam) counts for less."""
    centres = np.stack([points[labels == k].mean(0) for k in range(labels.max() + 1)])
    if len(centres) == 1:
        return Discriminant(centres, np.zeros((0, points.shape[1]), np.float32))
    places, sizes, axes = np.linalg.svd(centres - centres.mean(0), full_matrices=False)
    span = axes[: len(centres) - 1].astype(float)
    stride = math.ceil(len(points) / MAX_RESIDUALS)
    residuals = (points[::stride] - centres[labels[::stride]]).astype(float)
    count, width = residuals.shape
    covariance = residuals.T @ residuals / count
    shrinkage = max(SHRINKAGE, width / (width + count))
    floor = (1e-2 * sizes[0]) ** 2 + 1e-12  # noiseless input must not give infinite evidence
    even = np.eye(width) * (shrinkage * covariance.trace() / width + 1e-12)
    directions = np.linalg.qr(np.linalg.solve((1 - shrinkage) * covariance + even, span.T))[0].T
    spread = directions @ covariance @ directions.T + floor * np.eye(len(span))
    whiten = np.linalg.solve(np.linalg.cholesky(spread), directions)
    # A centre of few rows is partly their noise, which later rows will not share (James–Stein).
    noise = ROWS_PER_SAMPLE * covariance.trace() / np.bincount(labels)
    excess = np.minimum(noise[:, None] / np.maximum(sizes**2, 1e-12), MAX_PULL)
    centres = centres - (places * sizes * excess) @ axes
    return Discriminant(centres.astype(np.float32), whiten.astype(np.float32))
