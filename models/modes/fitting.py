"""From rows that are labelled with their modes to the prototypes that track them."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints, Mask, mean_seen
from ..features import Trait
from ..rows import LEVEL, VALUE, Rows
from ..running import SETTLED_S, Present
from .discriminant import ROWS_PER_SAMPLE, fit_discriminant
from .limits import APART_FLOOR, APART_RADII
from .prototypes import Prototypes, trait_points
from .space import Space
from .tracking import hindsight_features

OUTLYING = 0.05  # of the rows of a mode seen once lie beyond its usual distance; later, fewer
REACH_MARGIN = 1.1  # times that distance
REACH_ONCE = 0.12  # of its length: how much further the next visit of a mode seen once may lie


@dataclass(frozen=True)
class Fitter:
    """What stays the same while the labels are refined. See `Prototypes` for most of it."""

    present: Present
    columns: Ints
    space: Space
    traits: tuple[Trait, ...]
    size: Floats
    typical: Mask  # (row,) not noise
    visits: Floats  # (family,)

    def fit(self, labels: Ints, family: Ints) -> Prototypes:
        """`labels` gives each row's mode, and `family` each mode's family."""
        rows, space, families = self.present.rows, self.space, family[labels]
        clean = _at_least_one(self.typical, labels)
        settled = _at_least_one(clean & _settled(rows, labels), labels)
        moments = filled(centres_of(rows.moments[clean], labels[clean]))
        character = None
        if self.traits:
            points = filled(trait_points(hindsight_features(self.present), self.traits, self.size))
            character = fit_discriminant(points[settled], labels[settled])
        draft = Prototypes(
            columns=self.columns,
            space=space,
            family=family,
            shape=fit_discriminant(space.embed(rows.level[clean]), families[clean]),
            traits=self.traits,
            size=self.size,
            character=character,
            settled=centres_of(space.embed(self.present.recent[settled, LEVEL]), families[settled]),
            reach=np.ones(len(self.visits)),
            level=moments[:, LEVEL],
            value=moments[:, VALUE],
        )
        return replace(draft, reach=self._reach(draft, np.where(settled, families, -1)))

    def _reach(self, draft: Prototypes, families: Ints) -> Floats:
        """As far as a family's own rows go, and further the less of it has been seen."""
        distances, reach = draft.distances(self.present), []
        for f, norm in enumerate(draft.norms):
            own, sure = families == f, math.sqrt(max(self.visits[f], 1))
            usual = REACH_MARGIN * np.quantile(distances[own, f], 1 - OUTLYING / sure)
            # The centre holds some of its own rows' noise: so they seem near, and others far.
            scatter = self.space.embed(self.present.rows.level[own]).var(0).sum()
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
