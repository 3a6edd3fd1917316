"""What a scope's modes look like, and how well the present fits each of them.

Modes whose traffic lies in the same places form a family. Every tick is scored against the
families by its own values, which is fast. Inside a family, σ, δ, τ or load decide.
A missing approach is left out of every comparison, never filled in.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import LEVEL, Features, Trait
from ..features.smoothing import QUICK_S, SmoothedRows
from .discriminant import Discriminant, MaskedPoints, log_likelihood
from .kernels import departures, shape_evidence
from .space import APART_LOAD, NOISE_OVER_S, Space

INDEPENDENT_S = 150  # ticks closer than this repeat each other's evidence
LEAD = 0.7  # queues lag demand, so a tick is moved on by this share of its recent movement
JAM_LEVEL = 0.85  # above an approach's heaviest mode: a longer queue is only more of the same
JAM_CAP = 0.3  # of a typical approach's level: the most that one approach's excess counts for


@dataclass(frozen=True)
class Prototypes:
    columns: Ints
    """The approaches that these modes were learned on. A `Present` holds just these, or all."""
    space: Space
    family: Ints  # (mode,)
    shape: Discriminant  # of families
    traits: tuple[Trait, ...]
    size: Floats  # (approach,) against which δ is judged
    trait_discriminant: Discriminant | None  # of modes, on the traits
    settled: Floats  # (family, approach) where the running averages lie
    reach: Floats  # (family,) how far from there they still belong
    level: Floats  # (mode, approach) the typical level
    value: Floats  # (mode, approach) the typical value, in the feed's unit
    members: Mask | None = None  # (mode, learned mode)
    """Once an operator has merged or retired modes. All above but `value` go by learned mode."""

    def mode_level(self, mode: int) -> Floats:
        level = (
            self.level[mode : mode + 1] if self.members is None else self.level[self.members[mode]]
        )
        mean: Floats = level.mean(0)
        return mean

    def evidence(self, smoothed: SmoothedRows, features: Features | None = None) -> Floats:
        """Log-likelihood (row, mode), up to a constant per row. `features` override its own."""
        evidence = shape_evidence(
            smoothed.rows.moments,
            smoothed.quick,
            smoothed.recent,
            self._places(smoothed),
            *self._shape,
            LEAD,
            self.space.shape_only,
        )[:, self.family]
        if self.trait_discriminant is not None:
            features = features or smoothed.columns(self.columns).features()
            sight = MaskedPoints.of(trait_points(features, self.traits, self.size))
            fit = log_likelihood(self.trait_discriminant.offsets(sight))
            for family in np.unique(self.family):
                siblings = fit[:, self.family == family]
                evidence[:, self.family == family] += siblings - siblings.max(1, keepdims=True)
        if self.members is not None:
            evidence = np.stack([evidence[:, own].max(1) for own in self.members], 1)
        return evidence * min(1, smoothed.rows.span_s / INDEPENDENT_S)

    def contrast(self, span_s: int) -> Floats:
        """The evidence (mode, mode) for the first against the second, at the first's centre."""
        return self._contrast * min(1, span_s / INDEPENDENT_S)

    def distances(self, smoothed: SmoothedRows) -> Floats:
        """To where each family settles (row, family)."""
        return self._departures(smoothed)[0]

    def novelty(self, smoothed: SmoothedRows) -> Floats:
        """How far the present lies from its nearest mode. Beyond 1, it fits none."""
        distances, heavier = self._departures(smoothed)
        novel = np.maximum((distances / self.reach)[:, self.family], np.abs(heavier) / APART_LOAD)
        if self.members is not None:
            novel = novel[:, self.members.any(0)]
        nearest: Floats = novel.min(1)
        return nearest

    @property
    def norms(self) -> Floats:
        """The length against which distances from each family are judged."""
        least = np.float32(self.space.shape_only)
        norms: Floats = np.maximum(np.linalg.norm(self.settled, axis=1), least)
        return norms

    def _departures(self, smoothed: SmoothedRows) -> tuple[Floats, Floats]:
        averages = smoothed.quick, smoothed.recent, smoothed.earlier
        return departures(*averages, self._places(smoothed), *self._settled, self.space.shape_only)

    def _places(self, smoothed: SmoothedRows) -> Ints:
        width = smoothed.quick.shape[2]
        if width != len(self.columns) and width <= self.columns[-1]:
            raise ValueError("the present lacks some of these modes' approaches")
        return (np.arange(width) if width == len(self.columns) else self.columns).astype(np.uint32)

    @cached_property
    def _shape(self) -> tuple[Floats, Floats, Floats, Floats]:
        return *self._about(self.shape.centres), _plain(self.shape.axes)

    @cached_property
    def _settled(self) -> tuple[Floats, Floats, Floats, Floats, Floats, Floats]:
        caps, tops = JAM_CAP * self.norms / len(self.columns) ** 0.5, self.level.max(0) + JAM_LEVEL
        return *self._about(self.settled), _plain(caps), _plain(self.level), _plain(tops)

    def _about(self, centres: Floats) -> tuple[Floats, Floats, Floats]:
        weights = centres**2 / np.maximum((centres**2).sum(1, keepdims=True), 1e-12)
        return _plain(1 / self.space.scale), _plain(centres), _plain(weights)

    @cached_property
    def _contrast(self) -> Floats:
        contrast: Floats = self.shape.contrast()[np.ix_(self.family, self.family)]
        if self.trait_discriminant is not None:
            contrast += self.trait_discriminant.contrast() * (self.family[:, None] == self.family)
        if (members := self.members) is None:
            return contrast
        return np.array([[contrast[a][:, b].min() for b in members] for a in members])


def trait_points(features: Features, traits: tuple[Trait, ...], size: Floats) -> Floats:
    return np.hstack([features.trait(trait, size) for trait in traits])


def _plain(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def nowcast(prototypes: Prototypes, smoothed: SmoothedRows, stale: Mask) -> SmoothedRows:
    """Of the prototypes' columns. Where most are stale (row, approach), all stay as they are.

    An old value argues for the old mode, and leaving it out loses what only its district shows. So
    it keeps its own recent level, and moves as the modes say that it should when the others move as
    they do. That level lags by its delay as well as its memory, which makes about twice their
    movement.
    """
    own, stale = smoothed.columns(prototypes.columns), stale[:, prototypes.columns]
    moments, quick, recent = own.rows.moments.copy(), own.quick.copy(), own.recent.copy()
    scale = prototypes.space.scale
    levels, movements = prototypes.level / scale, (quick[:, LEVEL] - recent[:, LEVEL]) / scale
    noise = NOISE_OVER_S / QUICK_S * np.eye(len(levels))  # of a movement, in those units
    for row in np.flatnonzero(stale.any(1)):
        # A sender whose delay varies leaves gaps between its stand-ins.
        lately = ~np.isnan(movements[row])
        old = lately & (stale[row] | ~own.seen[row])
        fresh = lately & ~old
        if fresh.sum() > old.sum():
            known = levels[:, fresh]
            shifts = np.linalg.solve(known @ known.T + noise, known @ movements[row, fresh])
            moved = shifts @ levels[:, old] * scale[old]
            recent[row, LEVEL, old] += moved
            moments[row, LEVEL, old] = quick[row, LEVEL, old] = recent[row, LEVEL, old] + moved
    return SmoothedRows(replace(own.rows, moments=moments), quick, recent, own.earlier)
