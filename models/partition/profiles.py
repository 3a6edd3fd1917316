"""From history to attributes: each approach's typical week or day, and how it has just changed."""

import math
from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage

from ..arrays import Floats, Ints, Mask
from ..features.moments import VALUE, Rows
from ..measures import RULES, Measure
from ..time_zones import local_s
from .attributes import Attribute

DAY_S, WEEK_S = 86_400, 604_800
LATEST_DAYS = 2  # must each differ from the week before: one odd day is an event, and no new habit
FEWEST_S = 12 * 3600  # of a day, for it to be compared with the same day of the week before
USUAL_DRIFT = math.log(1.4)  # beyond the network's own: weather and holidays do less
USUAL_SPREADS = 4.5  # times the nodes' median drift, if that is more: three standard deviations
FULL_DRIFT, FULL_WEIGHT = 0.5, 0.5  # from so far past the usual, it weighs as much as the curves
DRIFT_DAYS = 0.2
"""The share of the nodes that drift, times the days: a tenth for two days, or fewer for a week.

On any day, a few nodes have roadworks, a holiday of their own or a failing controller.
"""


def drift(history: Rows, before: Rows, *, days: int) -> Floats:
    """(approach, latest day): the mean log ratio to the same hours of the week in `before`.

    It is NaN where too little can be compared. Intersections differ so much in their usual level
    that a district hardly stands out in its curves, even at three times its traffic. Against its
    own past, it does.
    """
    drifts = np.empty((history.moments.shape[2], days))
    for day in range(days):
        rows = np.flatnonzero((history.start[-1] - history.start) // DAY_S == day)
        _, now, then = np.intersect1d(
            history.start[rows] % WEEK_S, before.start % WEEK_S, return_indices=True
        )
        ratios = np.log((history.moments[rows[now], VALUE] + 1) / (before.moments[then, VALUE] + 1))
        compared = np.count_nonzero(~np.isnan(ratios), axis=0)
        enough = compared * history.span_s >= FEWEST_S
        drifts[:, day] = np.nansum(ratios, 0) / np.where(enough, compared, np.nan)
    return drifts


def drift_attribute(drifts: Floats, owners: Ints) -> Attribute:
    """It has no weight unless enough nodes drift more than is usual, on every day that is known.

    `drifts` is (approach, day), and approach i belongs to node `owners[i]`.
    """
    daily = np.array([_excess(day, owners) for day in drifts.T])
    agreed = np.fmin.reduce(daily).clip(min=0) + np.fmax.reduce(daily).clip(max=0)
    excess = np.where(np.isnan(daily).mean(0) < 0.5, agreed, 0)
    reached = float(np.quantile(np.abs(excess), 1 - DRIFT_DAYS / len(daily), method="lower"))
    return Attribute.scalars(excess, weight=FULL_WEIGHT * min(1, reached / FULL_DRIFT))


def _excess(drifts: Floats, owners: Ints) -> Floats:
    """How far each node's drift goes beyond the usual. NaN where it is unknown."""
    excess, known = np.full(owners.max() + 1, np.nan), ~np.isnan(drifts)
    if known.any():
        nodes = np.unique(owners[known])
        own = np.asarray(ndimage.median(drifts[known], owners[known], nodes))
        own -= np.median(own)
        usual = max(USUAL_DRIFT, USUAL_SPREADS * float(np.median(np.abs(own))))
        excess[nodes] = own - own.clip(-usual, usual)
    return excess


STEP_S = 900  # of a curve, as in the paper
FEWEST_STEPS = 12  # a history too short for these gets finer steps
MOST_POINTS = 20_000_000  # in all curves together; more get coarser steps, then a day for a week
SHIFT_S = 1800  # how far apart two peaks may be and still be the same peak
LEAST_COVERAGE = 0.2  # of a curve's steps; with fewer, filled gaps would decide the zone
HALF_LIFE_S = 3 * DAY_S  # so that the last two days of a week have nearly half of its weight
BINS = 24
HISTOGRAM_WEIGHT = 0.5
PART_CELLS = 130_000  # tallied at once, so that they stay in the cache
RANGE_SAMPLE = 200_000  # values from which the histograms' range is taken


@dataclass(frozen=True)
class Profiles:
    usable: Mask  # (approach,) whether it has enough data; the rest have no row below
    curves: Floats  # (usable approach, step) as levels
    histograms: Floats  # (usable approach, BINS)
    drifts: tuple[Floats, ...]  # (usable approach, latest day) over two days, and over a week
    step_s: int

    @classmethod
    def of(
        cls,
        history: Rows,
        *,
        measure: Measure,
        timezone: str,
        recent: bool = False,
        earlier: Rows | None = None,
    ) -> "Profiles":
        """`recent` takes the latest week, and shows a district's change in it within days.

        Against an `earlier` week, it shows that of a few nodes too, once that has lasted a week.
        """
        drifts = []
        if recent:
            age_s = history.start[-1] - history.start
            before = history[(age_s >= WEEK_S) & (age_s < WEEK_S + LATEST_DAYS * DAY_S)]
            drifts.append(drift(history, before, days=LATEST_DAYS))
            drifts += [drift(history, earlier, days=WEEK_S // DAY_S)] if earlier else []
            history = history[-WEEK_S // history.span_s :]
        values = history.moments[:, VALUE]
        step_s, period_s = _resolution(history)
        steps = local_s(history.start, timezone) // step_s
        # Counted from the first row, so that a history across Sunday midnight stays in one piece.
        slots, slot_of_row = np.unique(
            (steps - steps[0]) % (period_s // step_s), return_inverse=True
        )
        sums, counts = np.zeros((2, len(slots), values.shape[1]), np.float32)
        histograms = np.zeros((values.shape[1], BINS), np.float32)
        low, high = _range(values, measure)
        age_s = np.minimum(history.start[-1] - history.start, 4 * WEEK_S)
        weights = 0.5 ** (age_s / HALF_LIFE_S) if recent else np.ones(len(history))
        size = max(1, PART_CELLS // values.shape[1])
        for part in (slice(at, at + size) for at in range(0, len(values), size)):
            levels = np.ascontiguousarray(RULES[measure].level_of(values[part]))
            _tally(levels, slot_of_row[part], weights[part], low, high, sums, counts, histograms)
        covered = np.count_nonzero(counts, axis=0)
        typical = np.median(covered[covered > 0]) if covered.any() else 1
        usable = covered >= LEAST_COVERAGE * typical
        with np.errstate(invalid="ignore"):
            curves = np.divide(sums, counts, out=sums)[:, usable]
        heard = ~np.isnan(curves).all(1)
        curves = _filled(curves[heard], slots[heard] * step_s % DAY_S)
        if recent and curves.size:
            weight = (np.bincount(slot_of_row, weights) / np.bincount(slot_of_row))[heard, None]
            network = curves.mean(1, keepdims=True)
            curves = network + (curves - network) * np.sqrt(weight, dtype=np.float32)
        kept = tuple(days[usable] for days in drifts)
        return cls(usable, np.ascontiguousarray(curves.T), histograms[usable], kept, step_s)

    def drifted(self, rows: Ints, owners: Ints) -> tuple[Attribute, ...]:
        """The weightiest drift, if any counts. The arguments are those of `attributes`."""
        found = (drift_attribute(days[rows], owners) for days in self.drifts)
        return tuple(sorted((a for a in found if a.weight), key=lambda a: a.weight)[-1:])

    def attributes(self, rows: Ints, owners: Ints) -> tuple[Attribute, ...]:
        """The attributes of nodes, where node `owners[i]` has the direction in `rows[i]`."""
        band = min(SHIFT_S // self.step_s, self.curves.shape[1] // FEWEST_STEPS)
        return (
            Attribute.curves(
                self.curves[rows], owners=owners, band=band, weight=1 - HISTOGRAM_WEIGHT
            ),
            Attribute.histograms(self.histograms[rows], owners=owners, weight=HISTOGRAM_WEIGHT),
            *self.drifted(rows, owners),
        )


def _resolution(history: Rows) -> tuple[int, int]:
    """The step and the period of the curves, in seconds."""
    span_s, width = history.span_s, history.moments.shape[2]
    recorded_s = len(history) * span_s
    short_s = next((s for s in (STEP_S, 300, 120) if recorded_s >= FEWEST_STEPS * s), 60)
    for step_s, period_s in ((short_s, WEEK_S), (1800, WEEK_S), (3600, WEEK_S), (1800, DAY_S)):
        if width * min(recorded_s, period_s) <= MOST_POINTS * max(step_s, span_s):
            return min(max(step_s, span_s), DAY_S), period_s
    return min(max(3600, span_s), DAY_S), DAY_S


def _range(values: Floats, measure: Measure) -> tuple[float, float]:
    """Where nearly all levels lie. One wild value must not squeeze the others into one bin."""
    rows = np.random.default_rng(0).permutation(len(values))
    sample = values[rows[: max(FEWEST_STEPS, RANGE_SAMPLE // values.shape[1])]]
    levels = RULES[measure].level_of(sample[~np.isnan(sample)])
    low, high = np.quantile(levels, (0.001, 0.999)) if len(levels) else (0, 1)
    return float(low), float(high if high > low else low + 1)


@numba.njit(cache=True, nogil=True)
def _tally(
    levels: Floats,
    slots: Ints,
    weights: Floats,
    low: float,
    high: float,
    sums: Floats,
    counts: Floats,
    histograms: Floats,
) -> None:
    per_level = (BINS - 1) / (high - low)
    for row in range(len(levels)):
        slot, weight = slots[row], weights[row]
        for approach, level in enumerate(levels[row]):
            if not np.isnan(level):
                sums[slot, approach] += weight * level
                counts[slot, approach] += weight
                # Shared between two bins, so that the distance does not jump at a bin's edge.
                place = min(max((level - low) * per_level, 0.0), BINS - 1.0)
                below = min(int(place), BINS - 2)
                histograms[approach, below] += weight * (below + 1 - place)
                histograms[approach, below + 1] += weight * (place - below)


def _filled(curves: Floats, time_of_day: Ints) -> Floats:
    """(step, approach) without gaps. Missing is never zero: it is what the others suggest.

    That is the network's level at that step, plus the approach's usual difference from it at that
    time of day or, if it never reported then, at any time.
    """
    gappy = np.flatnonzero(np.isnan(curves).any(0))
    if len(gappy):
        network = np.nanmean(curves - np.nanmean(curves, 0), 1, keepdims=True)
        own = curves[:, gappy] - network
        always = np.nanmean(own, 0)
        for time in np.unique(time_of_day):
            days = own[time_of_day == time]
            seen = (~np.isnan(days)).sum(0)
            usual = np.where(seen, np.nansum(days, 0) / np.maximum(seen, 1), always)
            own[time_of_day == time] = np.where(np.isnan(days), usual, days)
        curves[:, gappy] = own + network
    return curves
