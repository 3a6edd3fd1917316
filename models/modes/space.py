"""The space in which stretches of traffic are compared, and how far apart two modes must lie."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats
from ..measures import Measure

APART_ONCE = 0.28
"""Of their length, for two modes seen once each. Visits of one scenario differ by up to this."""
APART_RADII = 2.0
"""Or this many of their own radii: traffic that repeats itself closely needs less distance."""
APART_FLOOR = 0.06
"""Of their length, however often they were seen: less makes no difference on the street."""
APART_LOAD = 0.7
"""In the mean log queue, for queues that lie in the same places: a doubling everywhere."""


NOISE_OVER_S = 180  # an approach's unit is its noise over about two signal cycles
NOISE_FLOOR = 0.2  # of the median variance, so that a nearly constant approach cannot dominate
EMPTY = 0.8  # queues below this much of their noise have no shape, and lie near the origin


@dataclass(frozen=True)
class Space:
    """Each approach in units of its own short-term noise. Its spread would hold the signal."""

    scale: Floats  # (approach,)
    usual: Floats  # (approach,) the mean level, scaled
    shape_only: bool
    """Whether points have unit length, which keeps where the queues are and drops their load.

    Load varies from one visit of a queue mode to the next. Counts and speeds keep their length, or
    a day would collapse into night and day.
    """

    @classmethod
    def fit(cls, level: Floats, duration_s: Floats, measure: Measure) -> "Space":
        """From the levels (window, approach) of windows in time order."""
        seen = ~np.isnan(level)
        usual = duration_s @ np.where(seen, level, 0) / np.maximum(duration_s @ seen, 1)
        pair_s = 1 / (1 / duration_s[1:] + 1 / duration_s[:-1])
        over_s = max(NOISE_OVER_S, duration_s.min())
        steps = np.diff(level, axis=0) ** 2 * (pair_s / over_s)[:, None]
        noise = np.nansum(steps, 0) / np.maximum((~np.isnan(steps)).sum(0), 1)
        typical = np.median(noise[noise > 0]) if noise.any() else 0
        scale = np.sqrt(noise + NOISE_FLOOR * typical + 1e-4)
        return cls(scale.astype(np.float32), (usual / scale).astype(np.float32), measure.is_queue)

    def embed(self, level: Floats) -> Floats:
        """A point per row. A missing approach gets its usual share of that row's load."""
        seen = ~np.isnan(level)
        points: Floats = np.where(seen, level / self.scale, 0)
        if not seen.all():
            load = points.sum(1) / np.maximum(seen @ self.usual, 1e-9)
            points = np.where(seen, points, load[:, None] * self.usual)
        if self.shape_only:
            squared = np.einsum("ij,ij->i", points, points)[:, None]
            points /= np.sqrt(squared + EMPTY**2 * points.shape[1])
        return points
