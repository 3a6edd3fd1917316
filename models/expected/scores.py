"""How far each intersection is from what is expected of it, in spreads."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..reductions import quantile_seen
from .model import PULL, QUORUM, Comparison, by_intersection

MEDIAN_OF_NORMAL = 0.675  # of the size of a normal deviate


class Scores(NamedTuple):
    """Signed. The last column of each is the whole site."""

    approaches: Floats  # (row, approach); 0 where nothing is known
    intersections: Floats  # (row, intersection), of all its approaches together

    @classmethod
    def of(cls, compared: Comparison, owner: Ints, emphasis: float) -> "Scores":
        """On a day like no other, when every approach strays more, each must stray further."""
        residual = compared.observed - compared.expected
        deviates = residual / compared.spread
        unrest = np.ones((len(residual), 1), np.float32)
        if owner.max() + 1 >= QUORUM:
            typical = quantile_seen(np.abs(deviates[:, :-1]).T, 0.5)[:, None]
            unrest = np.fmax(typical / MEDIAN_OF_NORMAL, 1)
        places = np.r_[owner, owner.max() + 1]
        # Weighed by level, as a change in proportion shows: a lane that is never used says nothing.
        weight = np.where(np.isnan(deviates), 0, compared.expected / compared.spread)
        size = np.sqrt(by_intersection(weight**2, places))
        approaches = np.nan_to_num(deviates)
        approaches[:, :-1] /= unrest
        bounded = np.c_[np.clip(approaches[:, :-1], -2 * PULL, 2 * PULL), approaches[:, -1]]
        together = by_intersection(weight * bounded, places) / np.maximum(size, 1e-6)
        together[:, :-1] *= emphasis
        return cls(approaches, together)

    def held(self, before: "Scores") -> "Scores":
        """The lesser of two reviews, or 0 if they differ in sign. One odd review is no anomaly."""
        return Scores(
            *(
                np.clip(now, np.minimum(then, 0), np.maximum(then, 0))
                for now, then in zip(self, before, strict=True)
            )
        )

    def furthest(self, owner: Ints) -> Floats:
        """(row, intersection): its own size, or that of its furthest approach."""
        sizes = np.abs(self.intersections)
        np.maximum.at(sizes.T, owner, np.abs(self.approaches[:, :-1]).T)
        return sizes
