"""What a scope's modes look like, and how well the present fits each of them.

Modes whose traffic lies in the same places form a family. Every tick is scored against the
families by its own values, which is fast. Inside a family, running σ, δ, τ or load decide.
A missing approach is left out of every comparison, never filled in.
"""

from dataclasses import dataclass

import numba
import numpy as np

from ..arrays import Floats, Ints, project
from ..features import Features, Trait
from ..running import Present
from .limits import APART_LOAD
from .space import Space, lengths

INDEPENDENT_S = 120  # ticks closer than this repeat each other's evidence
LEAD = 0.5  # queues lag demand, so a tick is moved on by this share of its recent movement
JAM_CAP = 0.3  # of a typical approach's level: the most that one approach's excess counts for


@dataclass(frozen=True)
class Sight:
    """Rows of points, some of whose dimensions are missing."""

    points: Floats  # (row, dimension), 0 where missing
    missing: Floats | None  # 1 where missing; None if nothing is

    @classmethod
    def of(cls, values: Floats) -> "Sight":
        missing = np.isnan(values)
        if not missing.any():
            return cls(values, None)
        return cls(np.where(missing, 0, values), missing.astype(np.float32))

    def hidden(self, weights: Floats) -> Floats:
        """The sum of each row of `weights` over the missing dimensions (row, weights' row)."""
        if self.missing is None:
            return np.zeros((len(self.points), len(weights)), np.float32)
        return project(self.missing, weights)


@dataclass(frozen=True)
class Discriminant:
    """Classes with one shared covariance, which `axes` turns into the identity."""

    centres: Floats  # (class, dimension)
    axes: Floats  # (axis, dimension)

    def offsets(self, sight: Sight, length: Floats | None = None) -> Floats:
        """From each centre (row, class, axis), once points are divided by `length` (row, class)."""
        here = project(sight.points, self.axes)[:, None]
        here = here if length is None else here / length[..., None]
        offsets: Floats = here - project(self.centres, self.axes)
        if sight.missing is not None:
            parts = (self.centres[:, None] * self.axes).reshape(-1, self.axes.shape[1])
            offsets += sight.hidden(parts).reshape(offsets.shape)
        return offsets


@dataclass(frozen=True)
class Prototypes:
    columns: Ints
    """The approaches that these modes were learned on, and that every `Present` here holds."""
    space: Space
    family: Ints  # (mode,)
    shape: Discriminant  # of families
    traits: tuple[Trait, ...]
    character: Discriminant | None  # of modes, on the traits
    settled: Floats  # (family, approach) where the running averages lie
    reach: Floats  # (family,) how far from there they still belong
    level: Floats  # (mode, approach) the typical level
    value: Floats  # (mode, approach) the typical value, in the feed's unit

    def evidence(self, present: Present, features: Features) -> Floats:
        """Log-likelihood (row, mode), up to a constant per row."""
        shape, scale = self.shape, self.space.scale
        quick, recent = Sight.of(present.quick / scale), Sight.of(present.recent.level / scale)
        length = self._lengths(quick, shape.centres)  # one tick's own would be too noisy
        moved = shape.offsets(quick, length) - shape.offsets(
            recent, self._lengths(recent, shape.centres)
        )
        offsets = shape.offsets(Sight.of(present.rows.level / scale), length) + LEAD * moved
        evidence = _log_likelihood(offsets)[:, self.family]
        if self.character is not None:
            sight = Sight.of(trait_points(features, self.traits))
            fit = _log_likelihood(self.character.offsets(sight))
            for family in np.unique(self.family):
                siblings = fit[:, self.family == family]
                evidence[:, self.family == family] += siblings - siblings.max(1, keepdims=True)
        return evidence * min(1, present.rows.span_s / INDEPENDENT_S)

    def distances(self, present: Present) -> Floats:
        """To each family (row, family), as the root of (now − centre) · (earlier − centre).

        The two offsets have independent noise, so it cancels, and the distance falls as soon as
        the traffic is back. A jam in a few places is still the same mode, so the second is capped.
        """
        quick, earlier = present.quick / self.space.scale, present.earlier / self.space.scale
        by_quick, by_earlier = (self._lengths(Sight.of(x), self.settled) for x in (quick, earlier))
        caps = JAM_CAP * self.sizes / np.float32(np.sqrt(len(self.columns)))
        return _distances(quick, by_quick, earlier, by_earlier, self.settled, caps)

    def strangeness(self, present: Present) -> Floats:
        """How far the present lies from its nearest mode. Beyond 1, it fits none."""
        strange = (self.distances(present) / self.reach)[:, self.family]
        if self.space.shape_only:
            recent, everyone = Sight.of(present.recent.level), np.ones_like(self.level[:1])
            usual = self.level.sum(1) - recent.hidden(self.level)
            seen = np.maximum(len(self.columns) - recent.hidden(everyone), 1)
            heavier = (project(recent.points, everyone) - usual) / seen
            strange = np.maximum(strange, np.abs(heavier) / APART_LOAD)
        nearest: Floats = strange.min(1)
        return nearest

    @property
    def sizes(self) -> Floats:
        """The length against which distances from each family are judged."""
        least = np.float32(self.space.shape_only)
        sizes: Floats = np.maximum(np.linalg.norm(self.settled, axis=1), least)
        return sizes

    def _lengths(self, sight: Sight, centres: Floats) -> Floats:
        """What to divide by (row, centre), if the missing approaches are as at that centre."""
        if not self.space.shape_only:
            return np.ones((len(sight.points), len(centres)), np.float32)
        weights = centres**2 / np.maximum((centres**2).sum(1, keepdims=True), 1e-12)
        return lengths(sight.points, np.maximum(1 - sight.hidden(weights), 1e-3))


def trait_points(features: Features, traits: tuple[Trait, ...]) -> Floats:
    return np.hstack([features.trait(trait) for trait in traits])


def _log_likelihood(offsets: Floats) -> Floats:
    fit: Floats = -0.5 * (offsets**2).sum(2)
    return fit


@numba.njit(
    "f4[:, ::1](f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[::1])",
    cache=True,
    nogil=True,
    fastmath={"reassoc"},
    error_model="numpy",
)
def _distances(
    now: Floats, by_now: Floats, earlier: Floats, by_earlier: Floats, centres: Floats, caps: Floats
) -> Floats:
    zero, one, width = np.float32(0), np.float32(1), now.shape[1]
    distances = np.empty((len(now), len(centres)), np.float32)
    for t in range(len(now)):
        for k in range(len(centres)):
            u, v, cap = one / by_now[t, k], one / by_earlier[t, k], caps[k]
            total, seen = zero, zero
            for a in range(width):
                before = earlier[t, a] * v - centres[k, a]
                before = cap if before > cap else -cap if before < -cap else before
                product = (now[t, a] * u - centres[k, a]) * before
                total += zero if np.isnan(product) else product
                seen += zero if np.isnan(product) else one
            distances[t, k] = np.sqrt(max(total, zero) * width / max(seen, one))
    return distances
