"""What a scope's modes look like, and how well the present fits each of them.

Modes whose traffic lies in the same places form a family. Every tick is scored against the
families by its own values, which is fast. Inside a family, running σ, δ, τ or load decide.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, project
from ..features import Features, Trait
from ..running import Present
from .limits import APART_LOAD
from .space import Space, lengths

INDEPENDENT_S = 60  # ticks closer than this repeat each other's evidence


@dataclass(frozen=True)
class Discriminant:
    """Classes with one shared covariance, which `axes` turns into the identity."""

    centres: Floats  # (class, dimension)
    axes: Floats  # (axis, dimension)

    def fit_of(self, points: Floats, missing: Floats, length: Floats | None = None) -> Floats:
        """Log-likelihood (row, class), from the dimensions that are not missing.

        `points` is zero where `missing` is one, and is divided by `length` (row, class).
        """
        here = project(points, self.axes)[:, None]
        offsets = here / (1 if length is None else length[..., None])
        offsets = offsets - project(self.centres, self.axes)
        if (gaps := missing.any(1)).any():
            parts = (self.centres[:, None] * self.axes).reshape(-1, points.shape[1])
            offsets[gaps] += project(missing[gaps], parts).reshape(-1, *offsets.shape[1:])
        fit: Floats = -0.5 * (offsets**2).sum(2)
        return fit


@dataclass(frozen=True)
class Prototypes:
    columns: Ints
    """The approaches that these modes were learned on."""
    space: Space
    family: Ints  # (mode,)
    shape: Discriminant  # of families
    traits: tuple[Trait, ...]
    character: Discriminant | None  # of modes, on the traits
    settled: Floats  # (family, approach) where the running average lies
    reach: Floats  # (family,) how far from there it still belongs
    level: Floats  # (mode, approach) the typical level
    value: Floats  # (mode, approach) the typical value, in the feed's unit

    def evidence(self, present: Present) -> Floats:
        """Log-likelihood (row, mode), up to a constant per row. `present` has our columns."""
        points, missing = _split_missing(present.rows.level / self.space.scale)
        length = None
        if self.space.shape_only:
            quick = np.where(missing > 0, 0, present.quick / self.space.scale)
            length = lengths(quick, _shares(missing, self.shape.centres))
        evidence = self.shape.fit_of(points, missing, length)[:, self.family]
        if self.character is not None:
            fit = self.character.fit_of(*_split_missing(trait_points(present.recent, self.traits)))
            for family in np.unique(self.family):
                siblings = fit[:, self.family == family]
                evidence[:, self.family == family] += siblings - siblings.max(1, keepdims=True)
        return evidence * min(1, present.rows.span_s / INDEPENDENT_S)

    def distances(self, recent: Features) -> Floats:
        """From the running average to each family (row, family), as if nothing were missing."""
        points, missing = _split_missing(recent.level / self.space.scale)
        shares = _shares(missing, self.settled)
        length = lengths(points, shares) if self.space.shape_only else np.ones_like(shares)
        squared = (
            (points**2).sum(1, keepdims=True, dtype=float) / length**2
            - 2 * project(points, self.settled) / length
            + shares * (self.settled**2).sum(1)
        )
        seen = np.maximum(1 - missing.mean(1, keepdims=True), 1e-3)
        distances: Floats = np.sqrt(np.maximum(squared, 0) / seen)
        return distances

    def strangeness(self, recent: Features) -> Floats:
        """How far the present lies from its nearest mode. Beyond 1, it fits none."""
        strange = (self.distances(recent) / self.reach)[:, self.family]
        if self.space.shape_only:
            level, missing = _split_missing(recent.level)
            heavier = level.sum(1, keepdims=True) - project(1 - missing, self.level)
            seen = np.maximum((1 - missing).sum(1, keepdims=True), 1)
            strange = np.maximum(strange, np.abs(heavier) / seen / APART_LOAD)
        nearest: Floats = strange.min(1)
        return nearest


def trait_points(features: Features, traits: tuple[Trait, ...]) -> Floats:
    return np.hstack([features.trait(trait) for trait in traits])


def _split_missing(values: Floats) -> tuple[Floats, Floats]:
    missing = np.isnan(values)
    return np.where(missing, 0, values) if missing.any() else values, missing.astype(np.float32)


def _shares(missing: Floats, centres: Floats) -> Floats:
    """How much of each centre's squared length (row, centre) lies in the approaches that report."""
    weights = centres**2 / np.maximum((centres**2).sum(1, keepdims=True), 1e-12)
    shares: Floats = np.maximum(1 - project(missing, weights), 1e-3)
    return shares
