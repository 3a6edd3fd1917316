from collections import Counter
from itertools import product

import numpy as np
import pytest

from modewatch.models.plans.review import DayTables, Reviewer, pooled
from modewatch.models.plans.timetable import Breakpoint, Timetable

MODES = "night", "peak", "day"


def table(*starts, friday=None):
    days = [starts] * 4 + [friday or starts]
    return Timetable.of(
        Breakpoint(day, int(3600 * h), plan) for day, own in enumerate(days) for h, plan in own
    )


def weeks(*tables):
    """In which the mode is the plan of each table in turn."""
    slots = list(product(range(7), range(0, 86400, 300)))
    modes = [[MODES.index(one.plan_on(*slot)) for slot in slots] for one in tables]
    return np.eye(len(MODES))[modes].reshape(len(tables), 7, 288, -1)


def proposed(current, seen, **attached):
    reviewer = Reviewer(current, MODES, attached, range(5))
    return reviewer.proposal(seen, reviewer.suits(seen))


TRUE = table((7, "peak"), (9, "day"), (22, "night"))
EARLY_FRIDAY = table(
    (7, "peak"), (9, "day"), (22, "night"), friday=[(7, "peak"), (9, "day"), (20, "night")]
)


@pytest.mark.parametrize("seed", range(5))
def test_a_days_table_is_as_good_as_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    right, cost = rng.random((7, 3)), 0.2 * rng.random(7)

    def score(plans):
        changes = np.flatnonzero(np.diff(plans)) + 1
        return right[range(7), plans].sum() - cost[changes].sum() if len(changes) <= 2 else -1

    best = max(map(score, product(range(3), repeat=7)))
    assert score(DayTables(right, cost, most=2).best()) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(12))
def test_no_day_gets_more_breakpoints_and_the_week_gets_no_worse(seed):
    rng = np.random.default_rng(seed)

    def any_table(size):
        times = rng.choice(7 * 8, size, replace=False).tolist()
        return Timetable.of(
            Breakpoint(t // 8, t % 8 * 10800, str(rng.choice(MODES))) for t in times
        )

    current = any_table(rng.integers(2, 30)) if seed % 2 else table((0, "night"), (9, "day"))
    reviewer, seen = Reviewer(current, MODES, {m: m for m in MODES}, range(5)), weeks(any_table(40))
    proposal = reviewer.proposal(seen, suits := reviewer.suits(seen))
    now, new = (Counter(one.weekday for one in t.changes) for t in (current, proposal))
    assert new <= now
    assert (
        reviewer.missed(seen, suits, proposal).sum() <= reviewer.missed(seen, suits, current).sum()
    )


def test_a_peak_that_the_table_mostly_misses_keeps_its_plan():
    assert proposed(table((8.25, "peak"), (10.5, "day"), (22, "night")), weeks(TRUE)) == TRUE


def test_a_peak_that_it_misses_wholly_is_found_by_its_attached_plan():
    current = table((10, "peak"), (12, "day"), (22, "night"))
    assert proposed(current, weeks(TRUE), peak="peak", day="day") == TRUE


def test_a_breakpoint_moves_back_over_midnight():
    current = Timetable.of(
        Breakpoint(day, 3600 * h, plan)
        for day in range(7)
        for h, plan in ((0, "night"), (7, "day"))
    )
    true = Timetable.of(b._replace(start_s=b.start_s or 22 * 3600) for b in current.breakpoints)
    assert proposed(current, weeks(true)) == true


def test_plans_that_the_modes_cannot_tell_apart_stay_and_keep_their_minute():
    current = table((7, "peak"), (9, "day"), (12.05, "noon"), (13, "day"), (22, "night"))
    assert proposed(current, weeks(TRUE)) == current


def test_hours_that_were_never_seen_stay_as_they_are():
    seen = weeks(TRUE)
    seen[:, :, 12 * 12 :] = 0
    current = table((6, "peak"), (9, "day"), (15, "peak"), (19, "night"))
    assert proposed(current, seen) == table((7, "peak"), (9, "day"), (15, "peak"), (19, "night"))


def test_friday_gets_its_own_table_only_if_it_differs_week_after_week():
    assert proposed(TRUE, weeks(EARLY_FRIDAY, EARLY_FRIDAY, TRUE, EARLY_FRIDAY)) == EARLY_FRIDAY
    assert proposed(TRUE, weeks(TRUE, EARLY_FRIDAY, TRUE)) == TRUE
    assert proposed(TRUE, weeks(EARLY_FRIDAY)) == TRUE


def test_a_years_weeks_are_pooled_and_give_the_same_table():
    seen = pooled(weeks(EARLY_FRIDAY).repeat(52, 0))
    assert (len(seen), seen.sum()) == (6, 52 * 7 * 288)
    assert proposed(TRUE, seen) == EARLY_FRIDAY


def test_a_week_is_scored_by_a_table_that_never_saw_it():
    early, late = (table((h, "peak"), (9, "day"), (22, "night")) for h in (6.5, 7.5))
    missed = Reviewer(TRUE, MODES, {}, range(5)).held_out(weeks(early, late))
    assert [one.sum((1, 2, 3)).tolist() for one in missed] == [[5 * 6] * 2, [5 * 12] * 2]
