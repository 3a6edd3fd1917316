"""What is normal for each detector, and learning it from history.

Health is judged in intervals, which are the rows of history: a minute, or a tick if that is longer.
A detector is active in an interval if its value changes.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..features.moments import JITTER, VALUE, Rows
from ..measures import Measure
from ..reductions import mean_between, mean_seen, quantile_seen

CLOSEST, REFERENCES = 4, 16  # the closest may all be quiet, or dead, while the wider circle stirs
SAME = 0.001  # of a value: a smaller step is none, as in a loop that counts 3600, 3602, 3600


@dataclass(frozen=True)
class Baselines:
    """Arrays have one entry for each approach that was known when they were learned."""

    references: Ints  # (REFERENCES, approach)
    """The approaches that are most often active when this one is, the closest first."""
    zero_limit: Floats
    """How many intervals of its closest references' activity it may stay at zero through."""
    value_limit: Floats
    """How many intervals it may stay at any other value."""
    high: Floats
    """A value that it seldom passes."""
    ceiling: Floats
    """A value that neither it nor its neighbours come near."""
    leap: Floats
    """A step between two readings that is large for it and its neighbours."""
    wide_zero_limit: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """As `zero_limit`, for all its references."""

    @classmethod
    def none(cls) -> "Baselines":
        return cls(np.zeros((REFERENCES, 0), np.int64), *np.zeros((5, 0), np.float32))

    def only(self, columns: Ints, patience: int) -> "Baselines":
        """For some approaches by themselves. One whose reference is not among them has none."""
        width = max(self.references.shape[1], int(columns.max()) + 1)
        references, limits = self.table(width, patience)
        place = np.full(width, -1)
        place[columns] = own = np.arange(len(columns))
        among = place[references[:, columns]]
        return Baselines(np.ascontiguousarray(np.where(among < 0, own, among)), *limits[:, columns])

    def table(self, width: int, patience: int) -> tuple[Ints, Floats]:
        """The references, and the other arrays as rows. A newcomer has the benefit of the doubt."""
        limits = self.zero_limit, self.value_limit, self.high, self.ceiling, self.leap
        unknown = np.inf, patience, 0, np.inf, np.inf
        rows = [widen(limit, width, fill) for limit, fill in zip(limits, unknown, strict=True)]
        rows.append(widen(self.wide_zero_limit, width, np.inf))
        return widen(self.references, width, 0), np.stack(rows)


TOGETHER_S = 600  # activity is compared between detectors over this long
MARGINS = 1.25, 2.0  # times its longest run, which may have been a fault, and its second-longest
SURPRISE = 17.0  # in nats: how improbable a run must be, if intervals were independent
YOUNG_S = 8 * 3600  # a history this short has seen half of what traffic does
DEAD_S = 2 * 86400  # at zero while its references are active is a fault, however quiet a lane
HIGH_QUANTILE = 0.99
CEILING_OWN, CEILING_ALL = 4, 2  # times its own high, and the highest of its neighbours'
LEAST_CEILING = {Measure.QUEUE_M: 1000, Measure.QUEUE_VEH: 150}  # a jam dwarfs all usual queues


def learn_baselines(parts: Iterable[Rows], measure: Measure) -> Baselines:
    """`parts` are the same rows for one group of columns after another. A group are neighbours."""
    references: list[Ints] = []
    limits = []
    for rows in parts:
        value, step = rows.moments[:, VALUE], np.sqrt(rows.moments[:, JITTER])
        active = np.where(np.isnan(step), np.nan, step > SAME * value).astype(np.float32)
        chosen = _references(active, max(1, TOGETHER_S // rows.span_s))
        high, leap = (np.nan_to_num(quantile_seen(x, HIGH_QUANTILE)) for x in (value, step))
        ceiling = np.maximum(CEILING_OWN * high, CEILING_ALL * high.max())
        ceiling = np.maximum(ceiling, LEAST_CEILING.get(measure, 0))
        leap = np.maximum(leap, np.quantile(leap, 0.9))
        # A night alone says nothing of the day's heights.
        if len(rows) * rows.span_s < (YOUNG_S if measure.is_queue else 86400):
            ceiling, leap = np.full((2, len(high)), np.inf)
        close, wide = (
            _run_limits(active, value == 0, some, rows.span_s)
            for some in (chosen[:CLOSEST], chosen)
        )
        limits.append([*close, high, ceiling, leap, wide[0]])
        references.append(chosen + sum(part.shape[1] for part in references))
    return Baselines(np.hstack(references), *np.hstack(limits).astype(np.float32))


def _references(active: Floats, size: int) -> Ints:
    first = np.arange(0, len(active), size)
    means = mean_between(active, first, first + size)
    centred = np.nan_to_num(means - mean_seen(means))
    centred /= np.linalg.norm(centred, axis=0) + 1e-6
    # Among equals, as when all are always active, the more active make the better references.
    likeness = centred.T @ centred + 1e-3 * np.nan_to_num(mean_seen(active))
    likeness[:, ~(mean_seen(active) > 0)] = -2  # one that is never active can vouch for nothing
    np.fill_diagonal(likeness, -np.inf)
    others = np.argsort(-likeness, axis=1, kind="stable")
    others = others[:, : max(1, (mean_seen(active) > 0).sum() - 1)]
    return np.ascontiguousarray(others[:, np.arange(REFERENCES) % others.shape[1]].T)


def _run_limits(active: Floats, zero: Mask, references: Ints, span_s: int) -> Floats:
    seen = ~np.isnan(active)
    heard = np.nan_to_num(active)
    shares = np.zeros((active.shape[1],) * 2, np.float32)  # (reference, approach)
    np.add.at(shares, (references, np.arange(active.shape[1])), 1 / len(references))
    reference_activity = heard @ shares * seen
    longest, second = _longest_runs(active, zero, reference_activity**2)
    at_zero = np.maximum(MARGINS[0] * longest[0], MARGINS[1] * second[0])
    at_value = MARGINS[1] * second[1]
    rate = np.minimum(heard.sum(0) / (reference_activity.sum(0) + 1), 0.98)
    caution = 1 + YOUNG_S / np.maximum(seen.sum(0) * span_s, 1)
    by_chance = SURPRISE / np.maximum(-np.log1p(-rate), 1e-6)
    limit = np.minimum(np.maximum(at_zero, by_chance * caution), DEAD_S / span_s)
    return np.stack([limit, at_value])


@compiled("UniTuple(f4[:, ::1], 2)(f4[:, :], b1[:, :], f4[:, :])", cache=True)
def _longest_runs(active: Floats, zero: Mask, reference_activity: Floats) -> tuple[Floats, Floats]:
    """Each approach's two longest that ended in activity: at zero, and at another value."""
    longest = np.zeros((2, active.shape[1]), np.float32)
    second, run = longest.copy(), longest.copy()
    for t in range(len(active)):
        for a in range(active.shape[1]):
            if active[t, a] == 0:
                run[0 if zero[t, a] else 1, a] += reference_activity[t, a] if zero[t, a] else 1
                continue
            for kind in range(2):
                if active[t, a] == 1:
                    second[kind, a] = max(second[kind, a], min(run[kind, a], longest[kind, a]))
                    longest[kind, a] = max(longest[kind, a], run[kind, a])
                run[kind, a] = 0
    return longest, second
