"""Learning expected values, their spreads and the threshold of an anomaly from recent weeks.

Each day is compared with the other days alone, so that the spreads are those of a new day.
"""

from dataclasses import replace

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import VALUE, Rows
from ..forecast.time_of_day import CalendarIndex, DayType
from ..reductions import principal_axes, quantile_seen
from .model import QUARTER_S, QUORUM, Expected, TimeSlots, paced, site_pace, standardised, with_site
from .scores import MEDIAN_OF_NORMAL, Scores

LEAST_DAYS = 3
MOST_PATTERNS = 8
SPREAD_QUANTILE, OF_NORMAL = 0.8, 1.28  # of the sizes of residuals, and of a normal deviate
LEAST_SPREAD = 0.02  # of the level: however steady an approach, a change by a tenth is no news
LEAST_THRESHOLD = 4.0


def learn_expected(
    rows: Rows, at: CalendarIndex, owner: Ints, alarms_a_day: float
) -> Expected | None:
    """None until there are three days. `at` is where the rows lie in the calendar."""
    days = len(rows) * rows.span_s / 86400
    if days < LEAST_DAYS:
        return None
    observed, cells = np.sqrt(rows.moments[:, VALUE]), TimeSlots.of(at, rows.span_s)
    table, usual = _usual(observed, at.day, cells, -(-86400 // max(rows.span_s, QUARTER_S)))
    pace = site_pace(observed, usual, owner)
    variation = _spread(observed, today := paced(usual, pace), cells.hour)
    strays = standardised(observed - today, variation[cells.hour])
    patterns = _patterns(strays, min(MOST_PATTERNS, (int(owner.max()) + 1) // QUORUM))
    model = Expected(rows.span_s, owner, table, variation, patterns, variation, LEAST_THRESHOLD, 1)
    compared = with_site(observed, model.expect(usual, pace, strays, cells), usual, pace, variation)
    spread = _spread(compared.observed, compared.expected, cells.hour)
    scores = Scores.of(compared._replace(spread=spread[cells.hour]), owner, 1)
    held = Scores(*(part[1:] for part in scores)).held(Scores(*(part[:-1] for part in scores)))
    alone = held._replace(intersections=0 * held.intersections).furthest(owner)
    threshold, whole = (
        _threshold(sizes, at.day[1:], alarms_a_day * days / 2)
        for sizes in (alone, np.abs(held.intersections))
    )
    # Scores of intersections are bounded, so many can equal their threshold. Those must not pass.
    return replace(model, spread=spread, threshold=threshold, emphasis=threshold / (whole + 0.01))


def _usual(observed: Floats, day: Ints, cells: TimeSlots, slots: int) -> tuple[Floats, Floats]:
    """The median (day type, slot, approach), and for each row that of the other days."""
    table = np.full((len(DayType), slots, observed.shape[1]), np.nan, np.float32)
    others = np.full_like(observed, np.nan)
    for day_type in DayType:
        own = like = cells.day_type == day_type
        if day_type != DayType.WORKDAY and len(np.unique(day[own])) < LEAST_DAYS:
            like = cells.day_type != DayType.WORKDAY
        days, rank = np.unique(day[like], return_inverse=True)
        if len(days) < 2:
            continue
        ordered = np.full((len(days), *table.shape[1:]), np.nan, np.float32)
        ordered[rank, cells.slot[like]] = observed[like]
        ordered.sort(axis=0)  # NaN sorts last
        count, slot = (~np.isnan(ordered)).sum(0), cells.slot[own]
        table[day_type] = (_nth(ordered, (count - 1) // 2) + _nth(ordered, count // 2)) / 2
        table[day_type][count < 2] = np.nan
        middle = []
        for n in ((count - 2) // 2, (count - 1) // 2):
            below, above = _nth(ordered, n)[slot], _nth(ordered, n + 1)[slot]
            middle.append(np.where(below < observed[own], below, above))
        others[own] = np.where(count[slot] < 2, np.nan, (middle[0] + middle[1]) / 2)
    return table, others


def _nth(ordered: Floats, n: Ints) -> Floats:
    nth: Floats = np.take_along_axis(ordered, np.clip(n, 0, len(ordered) - 1)[None], 0)[0]
    return nth


def _spread(observed: Floats, expected: Floats, hour: Ints) -> Floats:
    """(hour, column). An hour has few rows, so its neighbours and the whole day have a say."""
    sizes = np.abs(observed - expected)
    overall = quantile_seen(sizes, SPREAD_QUANTILE) / OF_NORMAL
    # A lane that is nearly always empty strays as the others do, once it is used.
    overall = np.fmax(overall, np.nan_to_num(quantile_seen(overall[:, None], 0.25)))
    spread = np.empty((48, sizes.shape[1]), np.float32)
    for own in range(48):
        near: Mask = (hour // 24 == own // 24) & ((hour - own + 1) % 24 <= 2)
        near |= not near.any()
        local = quantile_seen(sizes[near], SPREAD_QUANTILE) / OF_NORMAL
        # A loop that went wild on a few days must not be excused for it.
        local = np.minimum(local, 2 * quantile_seen(sizes[near], 0.5) / MEDIAN_OF_NORMAL)
        least = LEAST_SPREAD * quantile_seen(expected[near], 0.5)
        spread[own] = np.fmax(np.hypot(np.fmax(local, overall / 1.5), least), 1e-3)
    return spread


def _patterns(strays: Floats, most: int) -> Floats:
    axes = principal_axes(strays, most) if most else strays[:0]
    return axes.astype(np.float32, "C")


def _threshold(furthest: Floats, day: Ints, alarms: float) -> float:
    """The lowest that would have raised no more. What goes on from the day before is no alarm."""
    daily = np.maximum.reduceat(furthest, np.flatnonzero(np.diff(day, prepend=-1)))
    before = np.minimum(np.r_[np.zeros_like(daily[:1]), daily[:-1]], daily)
    tried = np.sort(daily, axis=None)
    raised = np.sort(before, axis=None).searchsorted(tried) - tried.searchsorted(tried)
    return float(tried[raised > alarms].max(initial=LEAST_THRESHOLD))
