"""Windows on a plane, so that the eye can judge how well the modes lie apart."""

import warnings

import numpy as np

from ..arrays import Floats

MIN_UMAP_POINTS = 20  # it builds a graph of each point's 15 nearest


def pca(points: Floats) -> tuple[Floats, Floats]:
    """The points on their first two principal axes, and the share of variance along each."""
    centred = (points - points.mean(0)).astype(float)
    variance, axes = np.linalg.eigh(centred.T @ centred)
    total, variance, axes = variance.sum(), variance[::-1][:2], axes[:, ::-1][:, :2]
    axes = axes * np.where(axes.sum(0) < 0, -1, 1)  # so that a refit does not mirror the map
    missing = 2 - len(variance)
    explained = np.maximum(variance, 0) / max(total, 1e-12)
    return np.pad(centred @ axes, ((0, 0), (0, missing))), np.pad(explained, (0, missing))


def umap(points: Floats) -> Floats:
    """Needs the `umap` extra, and at least `MIN_UMAP_POINTS`."""
    with warnings.catch_warnings(action="ignore"):  # of TensorFlow, and that a seed needs one core
        from umap import UMAP

        return np.asarray(UMAP(random_state=0).fit_transform(points), float)
