"""From one scope's history to its modes."""

import numpy as np

from ..arrays import Ints, Mask
from ..features import Trait
from ..measures import Measure
from ..rows import Rows
from ..running import Present
from ..windows import Windows
from .fitting import Fitter, centres_of, filled
from .hybrid import MAX_MODES, MAX_RARE, cluster
from .patterns import LASTING_SHARE, Course, renumber
from .prototypes import Prototypes
from .space import Space
from .tracking import fit_in_hindsight, hindsight_features
from .traits import split_by_traits

MAX_DYNAMIC_TICK_S = 60  # slower feeds have too few samples in a visit to show σ, δ or τ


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

    size = filled(centres_of(windows.features.mu + windows.features.sigma, found.labels)).max(0)
    wanted = [Trait.LOAD] * space.shape_only
    wanted += [Trait.SIGMA, Trait.TAU, Trait.DELTA] * (tick_s <= MAX_DYNAMIC_TICK_S)
    modes, traits = split_by_traits(
        found.labels, windows, hindsight_features(present), size, wanted, most=MAX_MODES + MAX_RARE
    )
    family = found.labels[np.unique(modes, return_index=True)[1]]

    typical, visits = ~windows.of_rows(found.noise), course.visits(found.labels)[0]
    fitter = Fitter(present, columns, space, traits, size, typical, visits)
    labels, family = _by_rows(fitter, windows.of_rows(modes), family)
    return fitter.fit(labels, family), labels


def _by_rows(fitter: Fitter, labels: Ints, family: Ints) -> tuple[Ints, Ints]:
    """Windows put a change within minutes. Rows put it where it happened."""
    draft, present = fitter.fit(labels, family), fitter.present
    path = fit_in_hindsight(draft, present).astype(np.int64)
    kept = ~_passages(path, present.rows, family)
    if not kept.all():
        path = fit_in_hindsight(draft, present, among=kept).astype(np.int64)
    if not np.isin(
        np.flatnonzero(kept), path
    ).all():  # a whole family is too faint for rows to show
        return labels, family
    return renumber(path), family[kept]


def _passages(path: Ints, rows: Rows, family: Ints) -> Mask:
    """The modes that a trait split off, and that were only windows astride two others."""
    course = Course(np.zeros((len(path), 0)), np.full(len(path), 1.0 * rows.span_s), rows.after_gap)
    lasting = np.zeros(len(family))
    lasting[np.unique(path)] = course.visits(renumber(path))[1]
    best = np.array([lasting[family == f].max() for f in family])
    passages: Mask = (lasting < LASTING_SHARE) & (lasting < best)
    return passages
