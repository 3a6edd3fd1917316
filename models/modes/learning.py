"""From one scope's history to its prototypes."""

import math
from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, Mask, mean_seen
from ..features import Trait
from ..measures import Measure
from ..rows import LEVEL, VALUE, Rows
from ..running import SETTLED_S, Present
from ..windows import Windows
from .discriminant import ROWS_PER_SAMPLE, fit_discriminant
from .hybrid import MAX_MODES, MAX_RARE, cluster
from .limits import APART_FLOOR, APART_RADII
from .patterns import LASTING_SHARE, Course, renumber
from .prototypes import Prototypes, trait_points
from .space import Space
from .tracking import fit_in_hindsight, hindsight_features
from .traits import split_by_traits

MAX_DYNAMIC_TICK_S = 60  # slower feeds have too few samples in a visit to show σ, δ or τ
OUTLYING = 0.05  # of the rows of a mode seen once lie beyond its usual distance; later, fewer
REACH_ONCE = 0.12  # of its length: how much further the next visit of a mode seen once may lie
REACH_MARGIN = 1.1


def learn_scope(
    present: Present,
    windows: Windows,
    columns: Ints,
    *,
    measure: Measure,
    tick_s: int,
    current: Ints | None = None,
) -> tuple[Prototypes, Ints]:
    """The modes of the approaches `columns`, which `present` holds, and each row's mode.

    `current` gives each row's family under the modes in force, or -1.
    """
    space = Space.fit(windows.features.level, windows.duration_s, measure)
    points = space.embed(windows.features.level).astype(float)
    course = Course(points, windows.duration_s, windows.after_gap, unit=float(space.shape_only))
    found = cluster(course, current=None if current is None else current[windows.middle])

    features = hindsight_features(present)
    size = _fill(_centres(windows.features.mu + windows.features.sigma, found.labels)).max(0)
    wanted = [Trait.LOAD] * space.shape_only
    wanted += [Trait.SIGMA, Trait.TAU, Trait.DELTA] * (tick_s <= MAX_DYNAMIC_TICK_S)
    modes, traits = split_by_traits(
        found.labels, windows, features, size, wanted, most=MAX_MODES + MAX_RARE
    )
    family = found.labels[np.unique(modes, return_index=True)[1]]
    described = _fill(trait_points(features, traits, size)) if traits else None
    rows, typical = present.rows, ~windows.of_rows(found.noise)

    def fit(labels: Ints, family: Ints) -> Prototypes:
        clean, families = _at_least_one(typical, labels), family[labels]
        settled = _at_least_one(clean & _settled(rows, labels), labels)
        moments = _fill(_centres(rows.moments[clean], labels[clean]))
        draft = Prototypes(
            columns=columns,
            space=space,
            family=family,
            shape=fit_discriminant(space.embed(rows.level[clean]), families[clean]),
            traits=traits,
            size=size,
            character=None
            if described is None
            else fit_discriminant(described[settled], labels[settled]),
            settled=_centres(space.embed(present.recent[settled, LEVEL]), families[settled]),
            reach=np.ones(family.max() + 1),
            level=moments[:, LEVEL],
            value=moments[:, VALUE],
        )
        visits = course.visits(found.labels)[0]
        return replace(draft, reach=_reach(draft, present, np.where(settled, families, -1), visits))

    # Windows put a change within minutes. Rows put it where it happened.
    labels = windows.of_rows(modes)
    path = fit_in_hindsight(fit(labels, family), present).astype(np.int64)
    kept = ~_passages(path, rows, family)
    if not kept.all():
        path = fit_in_hindsight(fit(labels, family), present, among=kept).astype(np.int64)
    labels, family = (
        (renumber(path), family[kept])
        if np.isin(np.flatnonzero(kept), path).all()
        else (labels, family)
    )
    return fit(labels, family), labels


def _passages(path: Ints, rows: Rows, family: Ints) -> Mask:
    """The modes that a trait split off, and that were only windows astride two others."""
    course = Course(
        path[:, None].astype(float), np.full(len(path), float(rows.span_s)), rows.after_gap
    )
    lasting = np.zeros(len(family))
    lasting[np.unique(path)] = course.visits(renumber(path))[1]
    best = np.array([lasting[family == f].max() for f in family])
    passages: Mask = (lasting < LASTING_SHARE) & (lasting < best)
    return passages


def _reach(draft: Prototypes, present: Present, families: Ints, visits: Floats) -> Floats:
    """As far as a family's own rows go, and further the less of it has been seen."""
    reach = []
    for f, (distances, size) in enumerate(
        zip(draft.distances(present).T, draft.norms, strict=True)
    ):
        own, sure = families == f, math.sqrt(max(visits[f], 1))
        usual = np.quantile(distances[own], 1 - OUTLYING / sure)
        # The centre holds some of its own rows' noise: so they seem near, and others far.
        noise = (
            draft.space.embed(present.rows.level[own]).var(0).sum() * ROWS_PER_SAMPLE / own.sum()
        )
        usual = math.sqrt((REACH_MARGIN * usual) ** 2 + 2 * noise)
        further = min(REACH_ONCE * size / sure, APART_RADII * usual)
        reach.append(max(math.hypot(usual, further), APART_FLOOR * size + 1e-3))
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


def _fill(values: Floats) -> Floats:
    return np.where(np.isnan(values), np.nan_to_num(mean_seen(values)), values)


def _centres(points: Floats, labels: Ints) -> Floats:
    return np.stack([mean_seen(points[labels == k]) for k in range(labels.max() + 1)])
