"""What a scope's modes look like, and how well the present fits each of them.

Modes whose traffic lies in the same places form a family. Every tick is scored against the
families by its own values, which is fast. Inside a family, σ, δ, τ or load decide.
A missing approach is left out of every comparison, never filled in.
"""

from dataclasses import dataclass

import numba
import numpy as np

from ..arrays import Floats, Ints, Mask, project
from ..features import Features, Trait
from ..rows import LEVEL
from ..running import Present
from .discriminant import Discriminant, Sight, log_likelihood
from .limits import APART_LOAD
from .space import Space, lengths

INDEPENDENT_S = 150  # ticks closer than this repeat each other's evidence
LEAD = 0.7  # queues lag demand, so a tick is moved on by this share of its recent movement
JAM_LEVEL = 0.85  # above an approach's heaviest mode: a longer queue is only more of the same
JAM_CAP = 0.3  # of a typical approach's level: the most that one approach's excess counts for


@dataclass(frozen=True)
class Prototypes:
    columns: Ints
    """The approaches that these modes were learned on, and that every `Present` here holds."""
    space: Space
    family: Ints  # (mode,)
    shape: Discriminant  # of families
    traits: tuple[Trait, ...]
    size: Floats  # (approach,) against which δ is judged
    character: Discriminant | None  # of modes, on the traits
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

    def evidence(self, present: Present, features: Features | None = None) -> Floats:
        """Log-likelihood (row, mode), up to a constant per row. `features` override its own."""
        quick = present.quick[:, LEVEL] / self.space.scale
        length = self._lengths(Sight.of(quick), self.shape.centres)  # a tick's own is too noisy
        led = (
            present.rows.level - LEAD * present.recent[:, LEVEL]
        ) / self.space.scale + LEAD * quick
        sight = Sight.of(led)
        # Missing approaches take away noise as well as signal, which the axes cannot know.
        evidence: Floats = (
            log_likelihood(self.shape.offsets(sight, length))[:, self.family] / sight.share
        )
        if self.character is not None:
            sight = Sight.of(trait_points(features or present.features(), self.traits, self.size))
            fit = log_likelihood(self.character.offsets(sight))
            for family in np.unique(self.family):
                siblings = fit[:, self.family == family]
                evidence[:, self.family == family] += siblings - siblings.max(1, keepdims=True)
        if self.members is not None:
            evidence = np.stack([evidence[:, own].max(1) for own in self.members], 1)
        return evidence * min(1, present.rows.span_s / INDEPENDENT_S)

    def contrast(self, span_s: int) -> Floats:
        """The evidence (mode, mode) for the first against the second, at the first's centre."""
        contrast: Floats = self.shape.contrast()[np.ix_(self.family, self.family)]
        if self.character is not None:
            contrast += self.character.contrast() * (self.family[:, None] == self.family)
        if (members := self.members) is not None:
            contrast = np.array([[contrast[a][:, b].min() for b in members] for a in members])
        contrast *= min(1, span_s / INDEPENDENT_S)
        return contrast

    def distances(self, present: Present) -> Floats:
        """To each family (row, family), as the root of (now − centre) · (earlier − centre).

        The two offsets have independent noise, so it cancels, and the distance falls as soon as
        the traffic is back. A jam in a few places is still the same mode, so the second is capped.
        """
        quick, earlier = (x / self.space.scale for x in (present.quick[:, LEVEL], present.earlier))
        if self.space.shape_only:
            top = self.level.max(0) + np.float32(JAM_LEVEL)
            eased = top / np.maximum(present.recent[:, LEVEL], top)
            quick, earlier = quick * eased, earlier * eased
        by_quick, by_earlier = (self._lengths(Sight.of(x), self.settled) for x in (quick, earlier))
        caps = JAM_CAP * self.norms / np.float32(np.sqrt(len(self.columns)))
        return _distances(quick, by_quick, earlier, by_earlier, self.settled, caps)

    def strangeness(self, present: Present) -> Floats:
        """How far the present lies from its nearest mode. Beyond 1, it fits none."""
        strange = (self.distances(present) / self.reach)[:, self.family]
        if self.space.shape_only:
            recent, everyone = Sight.of(present.recent[:, LEVEL]), np.ones_like(self.level[:1])
            usual = self.level.sum(1) - recent.hidden(self.level)
            seen = np.maximum(len(self.columns) - recent.hidden(everyone), 1)
            heavier = (project(recent.points, everyone) - usual) / seen
            strange = np.maximum(strange, np.abs(heavier) / APART_LOAD)
        if self.members is not None:
            strange = strange[:, self.members.any(0)]
        nearest: Floats = strange.min(1)
        return nearest

    @property
    def norms(self) -> Floats:
        """The length against which distances from each family are judged."""
        least = np.float32(self.space.shape_only)
        norms: Floats = np.maximum(np.linalg.norm(self.settled, axis=1), least)
        return norms

    def _lengths(self, sight: Sight, centres: Floats) -> Floats:
        """What to divide by (row, centre), if the missing approaches are as at that centre."""
        if not self.space.shape_only:
            return np.ones((len(sight.points), len(centres)), np.float32)
        weights = centres**2 / np.maximum((centres**2).sum(1, keepdims=True), 1e-12)
        return lengths(sight.points, np.maximum(1 - sight.hidden(weights), 1e-3))


def trait_points(features: Features, traits: tuple[Trait, ...], size: Floats) -> Floats:
    return np.hstack([features.trait(trait, size) for trait in traits])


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
