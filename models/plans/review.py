"""How a timetable fits the modes, and the best one with no more breakpoints.

A table is right while the plan that it runs suits the mode. Each day's table is found exactly, by
dynamic programming over the slots of the day, and the days are then joined around the week.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats, Ints, Mask, shares
from ..forecast.time_of_day import SLOT_S, SLOTS
from .timetable import Breakpoint, Timetable

WEEK = range(7)
TRANSITION_S = 450  # a new breakpoint must gain as much: it upsets some five cycles
OWN_DAY_S = 900  # what a day must gain to get a table of its own
OWN_MODE = 0.2  # of a plan's time: a mode that holds less is not what the plan is for
FOLDS = 6  # more weeks are pooled into so many, since the work grows with their square
_TIE = 1e-6  # of a slot: between equals, the centre's own plan stays


def pooled(seen: Floats) -> Floats:
    """With every sixth week added together, so that each pool spans the seasons."""
    return np.array([seen[first::FOLDS].sum(0) for first in range(min(FOLDS, len(seen)))])


@dataclass(frozen=True)
class Reviewer:
    """Its methods take `seen` (week, weekday, slot, mode): how often that was the mode."""

    timetable: Timetable
    modes: Sequence[str]
    attached: Mapping[str, str]
    """The plan of some modes, or of none."""
    working: Sequence[int]
    """The weekdays that are worked, in their order."""

    @cached_property
    def plans(self) -> list[str]:
        return [*dict.fromkeys([*self.timetable.plans, *self.attached.values()])]

    @cached_property
    def current(self) -> Ints:
        return self.running(self.timetable)

    def running(self, timetable: Timetable) -> Ints:
        """The plan (weekday, slot)."""
        starts = [day * SLOTS * SLOT_S + second for day, second, _ in timetable.breakpoints]
        plans = np.array([self.plans.index(one.plan) for one in timetable.breakpoints])
        found = np.searchsorted(starts, np.arange(7 * SLOTS) * SLOT_S, "right") - 1
        return plans[found].reshape(7, SLOTS)

    def suits(self, seen: Floats) -> Mask:
        """Whether (weekday, mode, plan) a plan is for a mode: as attached, or else as it is used.

        Days off are read apart from working days, since they have their own plans for like traffic.
        """
        met = np.einsum("dsm,dsp->dmp", shares(seen.sum(0)), np.eye(len(self.plans))[self.current])
        working = np.isin(WEEK, self.working)
        return np.array([self._paired(met[working == works].sum(0)) for works in working])

    def _paired(self, met: Floats) -> Mask:
        """From the time (mode, plan) that each has met the other.

        They are first paired off, so that a peak keeps its plan even where the table mostly misses
        it. Those that are left go with what they most often meet.
        """
        suits = np.array([[self.attached.get(m) == p for p in self.plans] for m in self.modes])
        free, of_plan = np.isin(self.modes, [*self.attached], invert=True), shares(met.T).T
        likeness = shares(met) * of_plan * (of_plan >= OWN_MODE) * np.outer(free, ~suits.any(0))
        pairs = linear_sum_assignment(np.sqrt(likeness), maximize=True)
        suits[pairs] |= likeness[pairs] > 0
        modes, plans = np.flatnonzero(~suits.any(1)), np.flatnonzero(~suits.any(0) & met.any(0))
        suits[modes, met[modes].argmax(1)] = met[modes].any(1)
        usual = met[:, plans].argmax(0)
        suits[usual, plans] = free[usual]
        return suits

    def missed(self, seen: Floats, suits: Mask, timetable: Timetable) -> Floats:
        """As `seen`, but only where the plan did not suit. A mode without a plan misses none."""
        wrong = ~suits & suits.any(2, keepdims=True)
        missed: Floats = seen * wrong[np.c_[:7], :, self.running(timetable)]
        return missed

    def held_out(self, seen: Floats) -> tuple[Floats, Floats]:
        """`missed` of the centre's table and of the proposal, each week by the others alone."""
        current, proposed = np.zeros((2, *seen.shape))
        for week in range(len(seen)):
            suits = self.suits(others := np.delete(seen, week, 0))
            current[week] = self.missed(seen[week], suits, self.timetable)
            proposed[week] = self.missed(seen[week], suits, self.proposal(others, suits))
        return current, proposed

    def proposal(self, seen: Floats, suits: Mask) -> Timetable:
        """No day has more breakpoints than it has now."""
        blocks = self.blocks(seen, suits)
        days = [self._day_tables(seen, suits, block) for block in blocks]
        joins = [self._joins(tables, block) for tables, block in zip(days, blocks, strict=True)]
        lasts = _best_ring([scores.max(1) for scores, _ in joins])
        starts = []
        for n, (block, tables, (scores, changes)) in enumerate(
            zip(blocks, days, joins, strict=True)
        ):
            before, last = lasts[n - 1], lasts[n]
            first = int(scores[before, :, last].argmax())
            for slot, plan in tables.table(first, changes[before, first, last], last):
                starts += [self._start(day, slot, self.plans[plan]) for day in block]
        return Timetable.of(starts)

    def blocks(self, seen: Floats, suits: Mask) -> list[list[int]]:
        """The runs of days that share a table: they do so now, and are worked alike.

        The last working day, or a day of the weekend, gets its own if its traffic stands apart.
        """
        blocks = []
        for run in self._runs:
            days, works = list(run), run[0] in self.working
            doubtful = [day for day in days if day == self.working[-1] or not works]
            if len(days) > 1 and any(self._stands_apart(seen, suits, d, days) for d in doubtful):
                blocks.append(days[:-1])
                del days[:-1]
            blocks.append(days)
        return blocks

    @cached_property
    def _runs(self) -> list[list[int]]:
        runs = groupby(WEEK, lambda day: (self.timetable.day(day), day in self.working))
        return [list(days) for _, days in runs]

    def _stands_apart(self, seen: Floats, suits: Mask, day: int, block: list[int]) -> bool:
        """Whether a day is better foretold by that day of other weeks than by all their block."""
        gains = []
        for week in np.flatnonzero(seen[:, day].any((1, 2))).tolist():
            others, right = np.delete(seen, week, 0), shares(seen[week, day]) @ suits[day]
            if others[:, day].any():
                own, shared = (
                    self._day_tables(others, suits, days).best() for days in ([day], block)
                )
                gains.append(
                    SLOT_S * (right[range(SLOTS), own] - right[range(SLOTS), shared]).sum()
                )
        most = 2 * sum(gain >= OWN_DAY_S for gain in gains) > len(gains)
        return bool(most and np.mean(gains) >= OWN_DAY_S)

    def _day_tables(self, seen: Floats, suits: Mask, block: list[int]) -> "DayTables":
        """A slot that was never seen stays as it is.

        A day on its own has few samples, so it leans to the breakpoints of the days that it left.
        """
        current, counts = self.current[block[-1]], seen[:, block].sum((0, 1))
        kept = np.eye(len(self.plans))[current]
        right = np.where(counts.any(1, keepdims=True), shares(counts) @ suits[block[0]], kept)
        run = next(run for run in self._runs if block[0] in run)
        known = self._day_tables(seen, suits, run).best() if len(block) == 1 < len(run) else current
        free = (current != np.roll(current, 1)) | (known != np.roll(known, 1))
        cost = np.where(free, 0, TRANSITION_S / SLOT_S)
        return DayTables(right + _TIE * kept, cost, most=min(self._allowed[block]))

    @cached_property
    def _allowed(self) -> Ints:
        return np.bincount([one.weekday for one in self.timetable.changes], minlength=7)

    def _joins(self, tables: "DayTables", block: list[int]) -> tuple[Floats, Ints]:
        """The block's score, and a day's changes after midnight, by (plan before, first, last)."""
        before, first, last = np.indices((len(self.plans),) * 3)
        changes = np.minimum(self._allowed[block[0]] - (before != first), tables.most)
        if len(block) > 1:
            changes = np.minimum(changes, self._allowed[block[1]] - (last != first))
        midnights = (before != first) + (len(block) - 1) * (last != first)
        scores = len(block) * tables.scores[first, changes, last] - midnights * tables.cost[0]
        return np.where(changes < 0, -np.inf, scores), changes

    def _start(self, day: int, slot: int, plan: str) -> Breakpoint:
        """One that stays keeps its own minute."""
        same = (
            one
            for one in self.timetable.breakpoints
            if (one.weekday, -(-one.start_s // SLOT_S), one.plan) == (day, slot, plan)
        )
        return next(same, Breakpoint(day, slot * SLOT_S, plan))


class DayTables:
    """The best table for each first plan, most changes, and last plan.

    With `right` (slot, plan), it maximises

        Σ right[t, plan(t)] − Σ cost[t] · [plan(t) ≠ plan(t−1)]
    """

    def __init__(self, right: Floats, cost: Floats, *, most: int) -> None:
        self.cost, self.most, size = cost, most, right.shape[1]
        self._best = best = np.empty((len(right), size, most + 1, size))
        best[0] = np.where(np.eye(size), right[0], -np.inf)[:, None]
        for slot in range(1, len(right)):
            best[slot] = best[slot - 1]
            changed = best[slot - 1, :, :-1].max(2, keepdims=True) - cost[slot]
            np.maximum(best[slot, :, 1:], changed, out=best[slot, :, 1:])
            best[slot] += right[slot]
        self.scores: Floats = best[-1]  # (first, changes, last)

    def table(self, first: int, changes: int, last: int) -> list[tuple[int, int]]:
        """The slot in which each plan starts, and the plan."""
        starts, plan = [], last
        for slot in range(len(self._best) - 1, 0, -1):
            before = self._best[slot - 1, first]
            if changes and before[changes - 1].max() - self.cost[slot] > before[changes, plan]:
                starts.append((slot, plan))
                changes, plan = changes - 1, int(before[changes - 1].argmax())
        return [(0, plan), *reversed(starts)]

    def best(self) -> Ints:
        """The plan in each slot, whatever the days beside it run."""
        first, last = divmod(int(self.scores[:, -1].argmax()), len(self.scores))
        slots, plans = zip(*self.table(first, self.most, last), strict=True)
        return np.repeat(plans, np.diff([*slots, len(self._best)]))


def _best_ring(scores: Sequence[Floats]) -> list[int]:
    """Each block's last plan. A block's scores are by (the last plan before it, its own)."""
    totals = [scores[0]]
    for block in scores[1:]:
        totals.append((totals[-1][:, :, None] + block).max(1))
    lasts = [start := int(totals[-1].diagonal().argmax())]
    for total, block in zip(totals[-2::-1], scores[:0:-1], strict=True):
        lasts.append(int((total[start] + block[:, lasts[-1]]).argmax()))
    return lasts[::-1]
