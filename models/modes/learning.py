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
from .filtering import best_path
from .hybrid import MAX_MODES, MAX_RARE, cluster
from .limits import APART_FLOOR, APART_RADII
from .patterns import Course
from .prototypes import Discriminant, Prototypes, trait_points
from .space import Space
from .traits import split_by_traits

MAX_DYNAMIC_TICK_S = 60  # slower feeds have too few samples in a visit to show σ, δ or τ
USUAL_QUANTILE = 0.95  # of a mode's own distances from its centre: its reach starts here
REACH_ONCE = 0.13  # of its length: how much further the next visit of a mode seen once may lie
REACH_MARGIN = 1.1
SHRINKAGE = 0.3  # at least, of a covariance towards equal noise in all directions
MAX_RESIDUALS = 4000  # rows, from which a covariance is estimated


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
    rows = present.rows
    space = Space.fit(windows.features.level, windows.duration_s, measure)
    points = space.embed(windows.features.level).astype(float)
    course = Course(points, windows.duration_s, windows.after_gap, unit=float(space.shape_only))
    found = cluster(course, current=None if current is None else current[windows.middle])
    wanted = [Trait.LOAD] * space.shape_only
    wanted += [Trait.SIGMA, Trait.TAU, Trait.DELTA] * (tick_s <= MAX_DYNAMIC_TICK_S)
    modes, traits = split_by_traits(found.labels, windows, wanted, most=MAX_MODES + MAX_RARE)
    family = found.labels[np.unique(modes, return_index=True)[1]]

    clean = ~windows.of_rows(found.noise)
    labels = windows.of_rows(modes)
    visits = course.visits(found.labels)[0]
    prototypes = _fit(present, columns, space, labels, clean, family, traits, visits)
    # Windows put a change within minutes. Rows put it where it happened.
    evidence = prototypes.evidence(present, present.recent)
    path = best_path(evidence[:, None], rows.after_gap, span_s=rows.span_s)
    if not traits and len(np.unique(path)) == len(family):
        labels = path[:, 0].astype(np.int64)
        prototypes = _fit(present, columns, space, labels, clean, family, traits, visits)
    return prototypes, labels


def _fit(
    present: Present,
    columns: Ints,
    space: Space,
    labels: Ints,
    clean: Mask,
    family: Ints,
    traits: tuple[Trait, ...],
    visits: Floats,
) -> Prototypes:
    rows, families = present.rows, family[labels]
    clean = _at_least_one(clean, labels)
    settled = _at_least_one(clean & _settled(rows, labels), labels)
    character = None
    if traits:
        described = _fill(trait_points(present.recent, traits)[settled])
        character = _discriminant(described, labels[settled])
    moments = np.stack([mean_seen(rows.moments[clean & (labels == k)]) for k in range(len(family))])
    moments = _fill(moments)
    draft = Prototypes(
        columns=columns,
        space=space,
        family=family,
        shape=_discriminant(space.embed(rows.level[clean]), families[clean]),
        traits=traits,
        character=character,
        settled=_centres(space.embed(present.recent.level[settled]), families[settled]),
        reach=np.ones(len(visits)),
        level=moments[:, LEVEL],
        value=moments[:, VALUE],
    )
    distances = draft.distances(present)
    usual = np.array(
        [
            np.quantile(d[settled & (families == f)], USUAL_QUANTILE)
            for f, d in enumerate(distances.T)
        ]
    )
    length = draft.sizes
    further = np.minimum(REACH_ONCE * length / np.sqrt(np.maximum(visits, 1)), APART_RADII * usual)
    reach = np.maximum(np.hypot(REACH_MARGIN * usual, further), APART_FLOOR * length + 1e-3)
    return replace(draft, reach=reach)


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


def _discriminant(points: Floats, labels: Ints) -> Discriminant:
    """Fisher's, so that what moves together inside a mode (a cycle, a jam) counts for less."""
    centres = _centres(points, labels)
    if len(centres) == 1:
        return Discriminant(centres, np.zeros((0, points.shape[1]), np.float32))
    _, sizes, axes = np.linalg.svd(centres - centres.mean(0), full_matrices=False)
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
    return Discriminant(centres, whiten.astype(np.float32))
