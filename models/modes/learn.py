"""From the history of the network or a zone to its modes, with their ids and names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask, mean_seen
from ..features.moments import LEVEL, VALUE, Rows, Trait
from ..features.smoothing import SETTLED_S, SmoothedRows
from ..features.windows import Windows
from ..measures import Measure
from .clustering import MAX_MODES, MAX_RARE, cluster
from .discriminant import ROWS_PER_SAMPLE, fit_discriminant
from .ids import Inheritance, Numbers, inherit, twins
from .library import AreaModes, Mode
from .naming import Calendar, name_modes
from .prototypes import Prototypes, trait_points
from .space import APART_FLOOR, APART_RADII, Space
from .tracker import backtest, fit_in_hindsight, hindsight, hindsight_features, stays_of
from .traits import split_by_traits
from .validation import LASTING_SHARE, WindowSeries, renumber

OUTLYING = 0.05  # of the rows of a mode seen once lie beyond its usual distance; later, fewer
REACH_MARGIN = 1.1  # times that distance
REACH_ONCE = 0.12  # of its length: how much further the next visit of a mode seen once may lie


@dataclass(frozen=True)
class Fitter:
    """What stays the same while the labels are refined. See `Prototypes` for most of it."""

    smoothed: SmoothedRows
    columns: Ints
    space: Space
    traits: tuple[Trait, ...]
    size: Floats
    typical: Mask  # (row,) not noise
    visits: Floats  # (family,)

    def fit(self, labels: Ints, family: Ints) -> Prototypes:
        """`labels` gives each row's mode, and `family` each mode's family."""
        rows, space, families = self.smoothed.rows, self.space, family[labels]
        clean = _at_least_one(self.typical, labels)
        settled = _at_least_one(clean & _settled(rows, labels), labels)
        moments = filled(centres_of(rows.moments[clean], labels[clean]))
        trait_discriminant = None
        if self.traits:
            points = filled(trait_points(hindsight_features(self.smoothed), self.traits, self.size))
            trait_discriminant = fit_discriminant(points[settled], labels[settled])
        draft = Prototypes(
            columns=self.columns,
            space=space,
            family=family,
            shape=fit_discriminant(space.embed(rows.level[clean]), families[clean]),
            traits=self.traits,
            size=self.size,
            trait_discriminant=trait_discriminant,
            settled=centres_of(
                space.embed(self.smoothed.recent[settled, LEVEL]), families[settled]
            ),
            reach=np.ones(len(self.visits)),
            level=moments[:, LEVEL],
            value=moments[:, VALUE],
        )
        return replace(draft, reach=self._reach(draft, np.where(settled, families, -1)))

    def _reach(self, draft: Prototypes, families: Ints) -> Floats:
        """As far as a family's own rows go, and further the less of it has been seen."""
        distances, reach = draft.distances(self.smoothed), []
        for f, norm in enumerate(draft.norms):
            own, sure = families == f, math.sqrt(max(self.visits[f], 1))
            usual = REACH_MARGIN * np.quantile(distances[own, f], 1 - OUTLYING / sure)
            # The centre holds some of its own rows' noise: so they seem near, and others far.
            scatter = self.space.embed(self.smoothed.rows.level[own]).var(0).sum()
            usual = math.sqrt(usual**2 + 2 * scatter * ROWS_PER_SAMPLE / own.sum())
            further = min(REACH_ONCE * norm / sure, APART_RADII * usual)
            reach.append(max(math.hypot(usual, further), APART_FLOOR * norm + 1e-3))
        return np.array(reach)


def _settled(rows: Rows, labels: Ints) -> Mask:
    """The rows at which the running averages have caught up with the latest change."""
    began = np.where((np.diff(labels, prepend=-1) != 0) | rows.after_gap, rows.start, rows.start[0])
    settled: Mask = rows.start + rows.span_s - np.maximum.accumulate(began) >= SETTLED_S
    return settled


def _at_least_one(chosen: Mask, labels: Ints) -> Mask:
    """`chosen`, and all the rows of any mode that would otherwise have none."""
    enough: Mask = chosen | (np.bincount(labels, chosen) == 0)[labels]
    return enough


def filled(values: Floats) -> Floats:
    """With each column's mean where it has NaN."""
    return np.where(np.isnan(values), np.nan_to_num(mean_seen(values)), values)


def centres_of(points: Floats, labels: Ints) -> Floats:
    return np.stack([mean_seen(points[labels == k]) for k in range(labels.max() + 1)])


MAX_DYNAMIC_TICK_S = 60  # slower feeds have too few samples in a visit to show σ, δ or τ


def learn_scope(
    smoothed: SmoothedRows,
    windows: Windows,
    columns: Ints,
    *,
    measure: Measure,
    tick_s: int,
    current: Ints | None = None,
) -> tuple[Prototypes, Ints]:
    """The modes of the approaches `columns`, which `smoothed` holds, and each row's mode.

    `current` gives each row's family under the modes in force, or -1.
    """
    space = Space.fit(windows.features.level, windows.duration_s, measure)
    points = space.embed(windows.features.level).astype(float)
    series = WindowSeries(
        points, windows.duration_s, windows.after_gap, unit=float(space.shape_only)
    )
    found = cluster(series, current=None if current is None else current[windows.middle])

    size = filled(centres_of(windows.features.mu + windows.features.sigma, found.labels)).max(0)
    wanted = [Trait.LOAD] * space.shape_only
    wanted += [Trait.SIGMA, Trait.TAU, Trait.DELTA] * (tick_s <= MAX_DYNAMIC_TICK_S)
    modes, traits = split_by_traits(
        found.labels, windows, hindsight_features(smoothed), size, wanted, most=MAX_MODES + MAX_RARE
    )
    family = found.labels[np.unique(modes, return_index=True)[1]]

    typical, visits = ~windows.of_rows(found.noise), series.visits(found.labels)[0]
    fitter = Fitter(smoothed, columns, space, traits, size, typical, visits)
    labels, family = _by_rows(fitter, windows.of_rows(modes), family)
    return fitter.fit(labels, family), labels


def _by_rows(fitter: Fitter, labels: Ints, family: Ints) -> tuple[Ints, Ints]:
    """Windows put a change within minutes. Rows put it where it happened."""
    draft, smoothed = fitter.fit(labels, family), fitter.smoothed
    path = fit_in_hindsight(draft, smoothed).astype(np.int64)
    kept = ~_passages(path, smoothed.rows, family)
    if not kept.all():
        path = fit_in_hindsight(draft, smoothed, among=kept).astype(np.int64)
    if not np.isin(
        np.flatnonzero(kept), path
    ).all():  # a whole family is too faint for rows to show
        return labels, family
    return renumber(path), family[kept]


def _passages(path: Ints, rows: Rows, family: Ints) -> Mask:
    """The modes that a trait split off, and that were only windows astride two others."""
    series = WindowSeries(
        np.zeros((len(path), 0)), np.full(len(path), 1.0 * rows.span_s), rows.after_gap
    )
    lasting = np.zeros(len(family))
    lasting[np.unique(path)] = series.visits(renumber(path))[1]
    best = np.array([lasting[family == f].max() for f in family])
    passages: Mask = (lasting < LASTING_SHARE) & (lasting < best)
    return passages


MAX_STAYS = 2000  # the latest, for the forecast


def refit_area(
    smoothed: SmoothedRows,
    windows: Windows,
    columns: Ints,
    *,
    previous: AreaModes | None,
    prefix: str,
    calendar: Calendar,
    places: Sequence[str],
    measure: Measure,
    tick_s: int,
    network: AreaModes | None = None,
) -> AreaModes:
    """`smoothed` holds the approaches `columns`. New ids are `prefix` and a number.

    A zone's new mode takes, if it can, the number of the `network`'s mode that it comes with.
    """
    rows, current = smoothed.rows, None
    if previous:
        before = hindsight(previous.prototypes, _as_learned(smoothed, columns, previous))
        current = np.where(before >= 0, previous.prototypes.family[np.maximum(before, 0)], -1)
    prototypes, labels = learn_scope(
        smoothed, windows, columns, measure=measure, tick_s=tick_s, current=current
    )
    inheritance = Inheritance([None] * len(prototypes.family), ())
    if previous:
        known = rows.start < previous.until
        inheritance = inherit(prototypes, labels, previous, np.where(known, before, -1))

    matches = inheritance.matches
    former = [mode.name if mode else None for mode in matches]
    names = name_modes(prototypes, labels, calendar, places=places, measure=measure, former=former)
    numbers = Numbers.after(previous)
    ids = [mode.id if mode else "" for mode in matches]
    for mode, number in twins(labels, rows.start, network.stays if network else ()):
        if not ids[mode] and numbers.take(number):
            ids[mode] = f"{prefix}{number}"
    for mode in np.argsort(np.unique(labels, return_index=True)[1]).tolist():  # as they appeared
        ids[mode] = ids[mode] or f"{prefix}{numbers.next()}"
    shares = (np.bincount(labels) / len(labels)).tolist()
    modes = tuple(Mode(*mode) for mode in zip(ids, names, shares, strict=True))
    stays = tuple(stays_of(labels, rows.start, rows.span_s, ids)[-MAX_STAYS:])
    backtested = tuple(backtest(prototypes, smoothed, ids)[-MAX_STAYS:])
    return AreaModes(
        modes, prototypes, stays, inheritance.dormant, numbers.issued, numbers.skipped, backtested
    )


def _as_learned(smoothed: SmoothedRows, columns: Ints, area: AreaModes) -> SmoothedRows:
    """The columns that the area's modes were learned on, with NaN for those that are not here."""
    wanted = area.prototypes.columns
    if np.array_equal(columns, wanted):
        return smoothed
    rows = smoothed.rows
    moments = np.full((*rows.moments.shape[:2], len(wanted)), np.nan, np.float32)
    _, here, there = np.intersect1d(columns, wanted, return_indices=True)
    moments[..., there] = rows.moments[..., here]
    return SmoothedRows.of(Rows(rows.start, rows.span_s, moments))
