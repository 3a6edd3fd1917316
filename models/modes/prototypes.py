"""What a scope's modes look like, and how well the present fits each of them.

Every tick is scored by its own levels, which is fast. Modes with the same levels form a family, in
which σ, δ or τ decide. A missing column is left out of every comparison, never filled in.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints, Mask
from ..features.moments import LEVEL, Features, Trait
from ..features.smoothing import QUICK_S, RECENT_S, SmoothedRows
from ..measures import HISTORY_ROW_S, RULES
from .apartness import APART, balance
from .discriminant import Discriminant
from .kernels import departures, level_evidence

LEAD = 0.3  # queues lag demand, so a tick is moved on by this share of its recent movement
JAM = 0.5  # of a typical column's level: the most that one column's departure counts for


@dataclass(frozen=True)
class Prototypes:
    """Arrays by column have the approaches of the site's measure, and then those of the others."""

    columns: Ints
    """The approaches that these modes were learned on. `SmoothedRows` hold just these, or all."""
    noise: Floats  # (column,) of a row's level
    response: Floats  # (column,) the relative rise in the level for a relative rise in demand
    row_s: int
    """How long it takes to gather the evidence of one row."""
    by_level: Discriminant
    family: Ints  # (mode,)
    traits: tuple[Trait, ...]
    size: Floats  # (approach,) against which δ is judged
    by_traits: Discriminant | None
    reach: Floats  # (mode,) how far from its centre traffic still belongs, as a share of demand
    level: Floats  # (mode, column) the typical level
    value: Floats  # (mode, approach) the typical value, in the feed's unit
    others: dict[str, Ints] = field(default_factory=dict)
    """The approaches of each other measure. With any, `SmoothedRows` hold just our columns."""
    by_own_level: Discriminant | None = None
    """With other measures: by the site's own alone, for when they are absent."""
    members: Mask | None = None  # (mode, learned mode)
    """Once an operator has merged or retired modes. All above but `value` go by learned mode."""

    @property
    def keys(self) -> Ints:
        return column_keys(self.columns, self.others)

    @cached_property
    def other_places(self) -> dict[str, slice]:
        """Where each other measure lies in the arrays by column."""
        ends = np.cumsum([*map(len, (self.columns, *self.others.values()))]).tolist()
        return {name: slice(*part) for name, part in zip(self.others, pairwise(ends), strict=True)}

    def typical(self, measure: str, mode: int) -> Floats:
        """Of another measure's approaches, in the feed's unit."""
        return RULES[measure].value_of(self.mode_level(mode)[self.other_places[measure]])

    def lacks_others(self, smoothed: SmoothedRows) -> Mask:
        """The rows in which most of some other measure is missing."""
        lacking = np.zeros(len(smoothed.rows), bool)
        for part in self.other_places.values():
            lacking |= smoothed.seen[:, part].mean(1) < 1 / 2
        return lacking

    @cached_property
    def without_others(self) -> "Prototypes":
        own, by_level = slice(len(self.columns)), self.by_own_level or self.by_level
        noise, response, level = self.noise[own], self.response[own], self.level[:, own]
        return replace(
            self, noise=noise, response=response, level=level, by_level=by_level, others={}
        )

    def gather(self, smoothed: SmoothedRows, others: Mapping[str, SmoothedRows]) -> SmoothedRows:
        """The present of every approach and measure, as these modes take it."""
        if not self.others:
            return smoothed
        parts = (others[measure].columns(columns) for measure, columns in self.others.items())
        return SmoothedRows.beside(smoothed.columns(self.columns), *parts)

    def mode_level(self, mode: int) -> Floats:
        level = (
            self.level[mode : mode + 1] if self.members is None else self.level[self.members[mode]]
        )
        mean: Floats = level.mean(0)
        return mean

    def places(self, smoothed: SmoothedRows) -> Ints:
        """Where our columns are in these rows."""
        width = smoothed.quick.shape[2]
        if width != len(self.noise) and (self.others or width <= self.columns[-1]):
            raise ValueError("the present lacks some of these modes' columns")
        return (np.arange(width) if width == len(self.noise) else self.columns).astype(np.uint32)

    def approaches(self, smoothed: SmoothedRows) -> Ints:
        """Where those of the site's measure are."""
        return self.places(smoothed)[: len(self.columns)].astype(np.int64)

    def evidence(
        self, smoothed: SmoothedRows, features: Features | None = None, lead: float | None = None
    ) -> Floats:
        """Log-likelihood (row, mode), up to a constant per row. `features` override its own."""
        averages = smoothed.rows.moments, smoothed.quick, smoothed.recent
        leads = self._leads if lead is None else np.full_like(self._leads, lead)
        plain, led = level_evidence(*averages, self.places(smoothed), *self._by_level, leads)
        # After a sudden step the lead would overshoot. So it takes traffic towards a mode only by
        # its share of the way that the traffic has gone there, beyond the nearest mode and noise.
        nearest = np.arange(len(plain)), plain.argmax(1)
        plain, led = plain - plain[nearest][:, None], led - led[nearest][:, None]
        way = self._level_contrast[nearest[1]]
        gone = np.maximum(plain + way, 0) + np.sqrt(2 * way)
        evidence: Floats = np.minimum(led, plain + leads[-1] * gone)
        if self.by_traits is not None:
            features = features or smoothed.columns(self.approaches(smoothed)).features()
            fit = self.by_traits.log_likelihood(trait_points(features, self.traits, self.size))
            for family in np.unique(self.family):
                siblings = self.family == family
                shared = evidence[:, siblings].max(1) - fit[:, siblings].max(1)
                evidence[:, siblings] = fit[:, siblings] + shared[:, None]
        if self.members is not None:
            evidence = np.stack([evidence[:, own].max(1) for own in self.members], 1)
        return evidence * min(1, smoothed.rows.span_s / self.row_s)

    def contrast(self, span_s: int) -> Floats:
        """The evidence (mode, mode) for the first against the second, at the first's centre."""
        return self._contrast * min(1, span_s / self.row_s)

    def distances(self, smoothed: SmoothedRows) -> Floats:
        """To each learned mode (row, mode), as a share of demand."""
        places = self.places(smoothed)
        squared = departures(smoothed.quick, smoothed.earlier, places, *self._centres)
        return np.sqrt(np.maximum(squared, 0)) / self.demand

    def novelty(self, smoothed: SmoothedRows) -> Floats:
        """How far the present lies from its nearest mode. Beyond 1, it fits none."""
        novel = self.distances(smoothed) / self.reach
        nearest: Floats = (novel if self.members is None else novel[:, self.members.any(0)]).min(1)
        return nearest

    @cached_property
    def unit(self) -> Floats:
        """Of each column in a distance: its noise, with the measures balanced."""
        widths = [*map(len, (self.columns, *self.others.values()))]
        squares = (self.level.mean(0) * self.response / self.noise) ** 2
        return self.noise / np.sqrt(balance(squares, widths))

    @cached_property
    def demand(self) -> Floats:
        """Each mode's, in that unit, and at least the average."""
        lengths = np.linalg.norm(self.level * self.response / self.unit, axis=1)
        demand: Floats = np.maximum(lengths, max(lengths.mean(), 1e-6)).astype(np.float32)
        return demand

    @cached_property
    def _leads(self) -> Floats:
        """Another measure is a row's mean, held until the next, so it is up to 1½ rows old."""
        further = np.arange(len(self.noise)) >= len(self.columns)
        return _plain(LEAD + further * 1.5 * min(self.row_s, HISTORY_ROW_S) / RECENT_S)

    @cached_property
    def _by_level(self) -> tuple[Floats, Floats, Floats]:
        """A visit's load varies, which makes a mode a little longer that way."""
        centres, axes = self.by_level.centres, self.by_level.axes
        loads = APART / 2 * (centres * self.response).astype(float) @ axes.T
        loads /= np.sqrt(1 + (loads**2).sum(1, keepdims=True))
        return _plain(centres), _plain(axes), _plain(loads)

    @cached_property
    def _level_contrast(self) -> Floats:
        still = _plain(np.stack([self.by_level.centres] * (LEVEL + 1), 1))
        places: NDArray[Any] = np.arange(len(self.noise), dtype=np.uint32)
        fit = level_evidence(still, still, still, places, *self._by_level, self._leads)[0]
        contrast: Floats = np.maximum(-fit, 0)
        return contrast

    @cached_property
    def _contrast(self) -> Floats:
        contrast = np.minimum(self._level_contrast, self._level_contrast.T)
        if self.by_traits is not None:
            by_traits = -self.by_traits.log_likelihood(self.by_traits.centres)
            contrast = np.where(self.family[:, None] == self.family, by_traits, contrast)
        if (members := self.members) is None:
            return contrast
        return np.array([[contrast[a][:, b].min() for b in members] for a in members])

    @cached_property
    def _centres(self) -> tuple[Floats, Floats, Floats, Floats]:
        centres = self.level / self.unit
        loads = centres * self.response
        loads /= np.maximum(np.linalg.norm(loads, axis=1, keepdims=True), 1e-9)
        caps = JAM * self.demand / len(self.noise) ** 0.5
        return _plain(1 / self.unit), _plain(centres), _plain(loads), _plain(caps)


def column_keys(columns: Ints, others: Mapping[str, Ints]) -> Ints:
    """A number for each column, which no column of another measure has."""
    ranks = {measure: rank << 32 for rank, measure in enumerate(RULES, 1)}
    return np.concatenate([columns, *(own + ranks[measure] for measure, own in others.items())])


def split_keys(keys: Ints) -> tuple[Ints, dict[str, Ints]]:
    """The inverse of `column_keys`."""
    ranks, columns = np.divmod(keys, 1 << 32)
    others = dict.fromkeys(ranks[ranks > 0].tolist())
    return columns[ranks == 0], {[*RULES][rank - 1]: columns[ranks == rank] for rank in others}


def trait_points(features: Features, traits: tuple[Trait, ...], size: Floats) -> Floats:
    return np.hstack([features.trait(trait, size) for trait in traits])


def _plain(array: Floats) -> Floats:
    return np.ascontiguousarray(array, np.float32)


def nowcast(prototypes: Prototypes, smoothed: SmoothedRows, stale: Mask) -> SmoothedRows:
    """Of the prototypes' columns. Where most are `stale` (row, column), all stay as they are.

    An old value argues for the old mode, and leaving it out loses what only its district shows. So
    it keeps its own recent level, and moves as the modes say that it should when the others move as
    they do. That level lags by its delay as well as its memory, which makes about twice their
    movement.
    """
    places = prototypes.places(smoothed).astype(np.int64)
    own, stale = smoothed.columns(places), stale[:, places]
    moments, quick, recent = own.rows.moments.copy(), own.quick.copy(), own.recent.copy()
    scale = prototypes.noise
    levels, movements = prototypes.level / scale, (quick[:, LEVEL] - recent[:, LEVEL]) / scale
    noise = prototypes.row_s / QUICK_S * np.eye(len(levels))  # of a movement, in those units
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
