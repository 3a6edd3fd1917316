"""Detectors' habits, from their history."""

from collections.abc import Iterable

import numba
import numpy as np

from ..arrays import Floats, Ints, Mask, mean_between, mean_seen, quantile_seen
from ..measures import Measure
from ..rows import JITTER, VALUE, Rows
from .habits import SAME, WITNESSES, Habits

TOGETHER_S = 600  # activity is compared between detectors over this long
MARGINS = 1.25, 2.0  # times its longest spell, which may have been a fault, and its second-longest
SURPRISE = 17.0  # in nats: how improbable a spell at zero must be, if beats were independent
YOUNG_S = 8 * 3600  # a history this short has seen half of what traffic does
DEAD_S = 2 * 86400  # of its witnesses' activity: however quiet a lane, this long at zero is a fault
HIGH_QUANTILE = 0.99
CEILING_OWN, CEILING_ALL = 4, 2  # times its own high, and the highest of its neighbours'
LEAST_CEILING = {Measure.QUEUE_M: 1000, Measure.QUEUE_VEH: 150}  # a jam dwarfs all usual queues


def learn_habits(parts: Iterable[Rows], measure: Measure) -> Habits:
    """`parts` are the same rows for one group of columns after another. A group are neighbours."""
    witnesses: list[Ints] = []
    limits = []
    for rows in parts:
        value, step = rows.moments[:, VALUE], np.sqrt(rows.moments[:, JITTER])
        active = np.where(np.isnan(step), np.nan, step > SAME * value).astype(np.float32)
        chosen = _witnesses(active, max(1, TOGETHER_S // rows.span_s))
        high, leap = (np.nan_to_num(quantile_seen(x, HIGH_QUANTILE)) for x in (value, step))
        ceiling = np.maximum(CEILING_OWN * high, CEILING_ALL * high.max())
        ceiling = np.maximum(ceiling, LEAST_CEILING.get(measure, 0))
        leap = np.maximum(leap, np.quantile(leap, 0.9))
        # A night alone says nothing of the day's heights.
        if len(rows) * rows.span_s < (YOUNG_S if measure.is_queue else 86400):
            ceiling, leap = np.full((2, len(high)), np.inf)
        limits.append(
            [*_spell_limits(active, value == 0, chosen, rows.span_s), high, ceiling, leap]
        )
        witnesses.append(chosen + sum(part.shape[1] for part in witnesses))
    return Habits(np.hstack(witnesses), *np.hstack(limits).astype(np.float32))


def _witnesses(active: Floats, size: int) -> Ints:
    first = np.arange(0, len(active), size)
    means = mean_between(active, first, first + size)
    centred = np.nan_to_num(means - mean_seen(means))
    centred /= np.linalg.norm(centred, axis=0) + 1e-6
    # Among equals, as when all are always active, the more active make the better witnesses.
    likeness = centred.T @ centred + 1e-3 * np.nan_to_num(mean_seen(active))
    likeness[:, ~(mean_seen(active) > 0)] = -2  # one that is never active can vouch for nothing
    np.fill_diagonal(likeness, -np.inf)
    others = np.argsort(-likeness, axis=1, kind="stable")[:, : max(1, active.shape[1] - 1)]
    return np.ascontiguousarray(others[:, np.arange(WITNESSES) % others.shape[1]].T)


def _spell_limits(active: Floats, zero: Mask, witnesses: Ints, span_s: int) -> Floats:
    seen = ~np.isnan(active)
    heard = np.nan_to_num(active)
    testimony = sum(heard[:, witness] for witness in witnesses) / np.float32(WITNESSES) * seen
    longest, second = _longest_spells(active, zero, testimony**2)
    at_zero, at_value = (
        np.maximum(MARGINS[0] * longest[0], MARGINS[1] * second[0]),
        MARGINS[1] * second[1],
    )
    rate = np.minimum(heard.sum(0) / (testimony.sum(0) + 1), 0.98)
    caution = 1 + YOUNG_S / np.maximum(seen.sum(0) * span_s, 1)
    by_chance = SURPRISE / np.maximum(-np.log1p(-rate), 1e-6)
    limit = np.minimum(np.maximum(at_zero, by_chance * caution), DEAD_S / span_s)
    return np.stack([limit, at_value])


@numba.njit("UniTuple(f4[:, ::1], 2)(f4[:, :], b1[:, :], f4[:, :])", cache=True)
def _longest_spells(active: Floats, zero: Mask, testimony: Floats) -> tuple[Floats, Floats]:
    """Each approach's two longest that ended in activity: at zero, and at another value."""
    longest = np.zeros((2, active.shape[1]), np.float32)
    second, spell = longest.copy(), longest.copy()
    for t in range(len(active)):
        for a in range(active.shape[1]):
            if active[t, a] == 0:
                spell[0 if zero[t, a] else 1, a] += testimony[t, a] if zero[t, a] else 1
                continue
            for kind in range(2):
                if active[t, a] == 1:
                    second[kind, a] = max(second[kind, a], min(spell[kind, a], longest[kind, a]))
                    longest[kind, a] = max(longest[kind, a], spell[kind, a])
                spell[kind, a] = 0
    return longest, second
