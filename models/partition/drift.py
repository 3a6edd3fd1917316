"""How much each node's traffic has just changed, as an attribute for updating zones.

Intersections differ so much in their usual level that a district hardly stands out in its curves,
even at three times its traffic. Against its own week before, it does.
"""

import math

import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints
from ..rows import VALUE, Rows
from .attributes import Attribute

WEEK_S = 604_800
LATEST_S = 2 * 86_400  # are compared with the same hours of the week before
FEWEST_S = 12 * 3600  # of those: a shorter jam is an event, and no new habit
USUAL_DRIFT = math.log(1.4)  # beyond the network's own: weather and holidays do less
USUAL_SPREADS = 4.5  # times the nodes' median drift, if that is more: three standard deviations
FULL_DRIFT, FULL_WEIGHT = 0.5, 0.5  # from so far past the usual, it weighs as much as the curves


def drift(history: Rows) -> Floats:
    """Each approach's mean log ratio to a week before. NaN where too little can be compared."""
    latest = np.flatnonzero(history.start > history.start[-1] - LATEST_S)
    _, now, then = np.intersect1d(
        history.start[latest] - WEEK_S, history.start, return_indices=True
    )
    values = history.moments[:, VALUE]
    ratios = np.log((values[latest[now]] + 1) / (values[then] + 1))
    compared = np.count_nonzero(~np.isnan(ratios), axis=0)
    total: Floats = np.nansum(ratios, 0)
    return total / np.where(compared * history.span_s >= FEWEST_S, compared, np.nan)


def drift_attribute(drifts: Floats, owners: Ints) -> tuple[Attribute, ...]:
    """Nothing while no node drifts more than is usual. Node `owners[i]` has `drifts[i]`."""
    known = ~np.isnan(drifts)
    if not known.any():
        return ()
    nodes = np.unique(owners[known])
    own = np.asarray(ndimage.median(drifts[known], owners[known], nodes))
    own -= np.median(own)
    usual = max(USUAL_DRIFT, USUAL_SPREADS * float(np.median(np.abs(own))))
    excess = np.zeros(owners.max() + 1)
    excess[nodes] = own - own.clip(-usual, usual)
    weight = FULL_WEIGHT * min(1, np.abs(excess).max() / FULL_DRIFT)
    return (Attribute.scalars(excess, weight=weight),) if weight else ()
