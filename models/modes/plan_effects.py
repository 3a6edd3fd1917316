"""What signal plans add to queues, so that modes can be found in what demand alone would make.

    level[row, approach] = demand[stretch, approach] + effect[plan, approach] + noise

is fitted by least squares on stretches of history in which the demand is known to be the same: the
minutes around a change of plan, and the visits to a mode. Tracking needs no correction: it learns
to overlook whatever varies within a mode, and is shown each mode under every plan.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..features.moments import Rows
from ..features.smoothing import RECENT_S
from ..reductions import filled
from ..timeline import Stay
from .validation import VISIT_S

TRANSITION_S = 120  # controllers take about a cycle or two to get into step with a new plan
MOVING = 0.15  # of the step at a change of plan: a larger drift just beside it is one of demand
DAILY = 3  # days on which plans change at one time are no coincidence
CLEARLY = 3  # standard errors


class PlanHistory(NamedTuple):
    plans: Ints  # (row, approach), numbered from 0
    reported: tuple[str, ...] = ()
    """Their names. Without any, they are the timetable's, and timed to meet changes of demand."""
    announced: Sequence[Stay] = ()
    """The area's modes. Under a new plan, they are truer than the old modes' hindsight."""


class _Change(NamedTuple):
    """Rows on both sides of a change of plan."""

    before: Ints
    just_before: Ints
    after: Ints


@dataclass(frozen=True)
class PlanEffects:
    rows: Rows
    levels: Floats  # (row, approach)
    history: PlanHistory

    def fit(self, modes: Ints | None) -> Floats:
        """The effect (row, approach) of the plan in force. `modes` has each row's, or -1."""
        levels, plans = self._levels, self.history.plans
        effects, alike = np.zeros_like(levels), dict[bytes, list[int]]()
        for column, own in enumerate(plans.T):
            alike.setdefault(own.tobytes(), []).append(column)
        for columns in alike.values():
            own = plans[:, columns[0]]
            stretches = [*self._across_changes, *(() if modes is None else _visits(modes, own))]
            effects[:, columns] = _least_squares(levels[:, columns], own, stretches)
        return effects

    @cached_property
    def _levels(self) -> Floats:
        return filled(self.levels)

    @cached_property
    def _stints(self) -> list[Ints]:
        """The rows from one change of plan, or gap, to the next. Controllers change one by one."""
        plans, size = self.history.plans, self._count(TRANSITION_S)
        moved = np.r_[0, (plans[1:] != plans[:-1]).sum(1)].astype(np.int64)
        lately = np.convolve(moved, np.ones(size, np.int64))[: len(moved)] - moved
        firsts = np.flatnonzero(((moved > 0) & (lately == 0)) | self.rows.after_gap)
        return np.split(np.arange(len(plans)), firsts[1:])

    @cached_property
    def _across_changes(self) -> list[Ints]:
        """Those at which the demand held still. If it only ever moves with the plan, none did."""
        if not self.history.reported:
            return []
        near, wide = [*self._changes(VISIT_S, TRANSITION_S)], self._changes(4 * VISIT_S, VISIT_S)
        drifts = map(self._drift, chain(near, wide))
        if not any(share > MOVING and z > CLEARLY for share, z in drifts) and not self._moves():
            return []
        near = [change for change in near if not self._daily(change, near)]
        return [np.concatenate(change) for change in near if self._drift(change)[0] <= MOVING]

    def _daily(self, change: _Change, every: Sequence[_Change]) -> bool:
        """Whether it comes at this time day after day: then it was timed to meet the demand."""
        apart_s = (
            self.rows.start[[other.after[0] for other in every]] - self.rows.start[change.after[0]]
        )
        return bool(((apart_s + TRANSITION_S) % 86400 <= 2 * TRANSITION_S).sum() >= DAILY)

    def _changes(self, side_s: int, last_s: int) -> Iterator[_Change]:
        side, last, few = map(self._count, (side_s, last_s, TRANSITION_S))
        for earlier, later in pairwise(self._stints):
            change = _Change(earlier[-side:-last], earlier[-last:], later[few:side])
            if min(len(change.before), len(change.after)) > 1 and not self.rows.after_gap[later[0]]:
                yield change

    def _drift(self, change: _Change) -> tuple[float, float]:
        """How far traffic went the step's way just before it, or later: as a share, and in errors.

        The rows' noise cancels in each product. Going on later counts half, since a plan's own
        queues take time to build.
        """
        halves = *np.array_split(change.before, 2), *np.array_split(change.after, 2)
        first, second, third, fourth = (self._levels[rows].mean(0) for rows in halves)
        step, last = (third + fourth) / 2 - first, self._levels[change.just_before].mean(0)
        terms = np.stack([(last - second) * step, (fourth - third) * step / 2])
        drift = terms.sum(1)
        errors = drift / (np.linalg.norm(terms, axis=1) + 1e-9)
        return float(drift.max() / (step @ step + 1e-9)), float(errors[drift.argmax()])

    def _moves(self) -> bool:
        """Whether traffic also changes under one plan: lastingly, and not by far less."""
        levels, lag = self._levels, self._count(RECENT_S)
        means = np.concatenate([np.tile(levels[s].mean(0), (len(s), 1)) for s in self._stints])
        rest = levels - means
        return bool((rest[lag:] * rest[:-lag]).mean() > MOVING * means.var(0).mean())

    def _count(self, seconds: int) -> int:
        return max(1, seconds // self.rows.span_s)


def _visits(modes: Ints, plans: Ints) -> Iterator[Ints]:
    """For each mode, its rows under the main plan of their visit. The rest may be on a ramp."""
    main = np.zeros(len(modes), bool)
    for visit in np.split(np.arange(len(modes)), np.flatnonzero(np.diff(modes)) + 1):
        under: Mask = plans[visit] == np.bincount(plans[visit]).argmax()
        main[visit] = under & (under.mean() > 2 / 3)
    return (np.flatnonzero(main & (modes == mode)) for mode in range(modes.max() + 1))


def _least_squares(levels: Floats, plans: Ints, stretches: Sequence[Ints]) -> Floats:
    """A plan that no stretch compares with another has no effect."""
    running = (plans[:, None] == np.unique(plans)).astype(np.float32)
    normal, sums = np.eye(running.shape[1]) / 2, np.zeros((running.shape[1], levels.shape[1]))
    for stretch in filter(len, stretches):
        design = running[stretch] - running[stretch].mean(0)
        normal += design.T @ design
        sums += design.T @ levels[stretch]
    effects: Floats = running @ np.linalg.solve(normal, sums)
    return effects
