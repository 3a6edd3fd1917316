"""Modes under changing signal plans, the plan in force, and advice that is safe to follow."""

from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.modes.library import WHOLE_MODE_S, Plan
from modewatch.models.plans.advice import Adviser, Situation
from modewatch.models.plans.timetable import Breakpoint, Timetable
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.simulators.rig import bench
from modewatch.streaming.edits import AttachPlan, DetachPlan
from modewatch.streaming.events import ModeChanged, PlanAdvised
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.refit.job import learn
from modewatch.streaming.runner.loop import Observer, Runner
from modewatch.streaming.runner.refitters import InlineRefitter

TICK_S = 60
VISITS = [(name, 90) for name in 2 * [*PEAKS]]


def feed(path, visits, plans, *, seed=1, effect=3):
    """`plans` has each minute's. Plan B starves every third approach of green."""
    planted = plant(PEAKS, visits, seed=seed, tick_s=TICK_S, start=MONDAY + 86400 * (seed - 1))
    ticks, plans = planted.ticks, np.array(plans)
    ticks.values[plans == "B", ::3] *= effect
    write_feed(path, ticks, TICK_S)
    table = pl.read_csv(path)
    table.with_columns(plan=plans.repeat(len(ticks.approaches))).write_csv(path)
    return planted


def agreement(stays, planted):
    return adjusted_rand_score(planted.labels, modes_at(stays, planted.ticks.numbers * TICK_S))


def test_a_change_of_plan_invents_no_mode(tmp_path):
    plans = np.resize(np.repeat([*"ABBA"], 45), 540)
    plans = np.roll(plans, 5)
    planted = feed(path := tmp_path / "a.csv", VISITS, plans)
    pl.read_csv(path).drop("plan").write_csv(unnamed := tmp_path / "b.csv")
    with bench(tick_s=TICK_S) as told, bench(tick_s=TICK_S) as blind:
        assert len(blind.learn(unnamed).areas["network"].modes) > 3
        assert len(told.learn(path).areas["network"].modes) == 3
        assert agreement(told.hindsight(), planted) > 0.95
        today = feed(path, VISITS, np.roll(plans, 70), seed=2)
        assert agreement(told.replay(path), today) > 0.85
        assert len(told.library.areas["network"].modes) == 3


def test_plans_that_change_just_as_the_demand_does_take_no_mode_away(tmp_path):
    planted = feed(path := tmp_path / "a.csv", VISITS, np.repeat([*"ABCABC"], 90))
    with bench(tick_s=TICK_S) as site:
        site.learn(path)
        assert agreement(site.hindsight(), planted) > 0.95


def test_plans_that_change_at_the_same_times_every_day_leave_the_modes_as_they_are(tmp_path):
    day = [("inbound", 240), ("across", 480), ("outbound", 240), ("across", 480)]
    plans = np.tile(np.repeat([*"ACD"], [240, 480, 720]), 4)
    planted = feed(path := tmp_path / "a.csv", 4 * day, plans)
    with bench(tick_s=TICK_S) as site:
        site.learn(path)
        assert agreement(site.hindsight(), planted) > 0.95


@pytest.fixture
def site():
    with bench(tick_s=TICK_S) as site:
        site.learn(plant(PEAKS, VISITS, seed=1, tick_s=TICK_S).ticks)
        for mode, plan in ("M1", "In"), ("M2", "Out"):
            AttachPlan(mode=mode, plan=plan).apply(site.store)
        site.store.save(Timetable((Breakpoint(0, 0, "Base"),)))
        yield site


def today(*visits):
    return plant(PEAKS, visits, seed=2, tick_s=TICK_S, start=MONDAY + 86400).ticks


def advised(site):
    events = [e for e in site.events() if isinstance(e, PlanAdvised)]
    return [e.plan for e in events], [(e.time - MONDAY - 86400) // 60 for e in events]


def test_a_plan_is_held_for_ten_minutes_and_a_mode_without_one_gets_the_timetables(site):
    site.replay(
        today(("inbound", 30), ("outbound", 6), ("inbound", 30), ("across", 30)), freeze=True
    )
    plans, minutes = advised(site)
    assert plans == ["Base", "In", "Out", "In", "Base"]
    assert minutes[3] - minutes[2] == 10
    changes = [e for e in site.events() if isinstance(e, ModeChanged) and e.level == "network"]
    assert [e.advisory and e.advisory["plan"] for e in changes] == ["In", "Out", None, None]


def test_advice_falls_back_while_most_detectors_are_silent(site):
    ticks = today(("inbound", 90))
    ticks.values[30:60, :14] = np.nan
    assert [stay.mode for stay in site.replay(ticks, freeze=True)] == ["M1"]
    plans, minutes = advised(site)
    assert plans == ["Base", "In", "Base", "In"]
    assert 30 <= minutes[2] <= 36 and 60 <= minutes[3] <= 63


def test_a_plan_is_attached_as_the_timetable_spells_it(site):
    AttachPlan(mode="M1", plan="BASE").apply(site.store)
    site.replay(today(("inbound", 30)), freeze=True)
    assert set(advised(site)[0]) == {"Base"}


def test_the_timetable_is_advised_once_the_last_plan_is_detached(site):
    ticks = today(("inbound", 60))
    site.replay(ticks[:30], freeze=True)
    for mode in "M1", "M2":
        DetachPlan(mode=mode).apply(site.store)
    site.replay(ticks[30:], freeze=True)
    assert advised(site)[0] == ["Base", "In", "Base"]


def test_advice_is_withdrawn_once_when_the_feed_falls_silent_and_returns_with_it(site):
    class Silence(Observer):
        def silent(self):
            return True

    ticks = today(("inbound", 60))
    site.replay(ticks[:30], freeze=True)
    pipeline = Pipeline(site.store)
    source = Mock(poll=list, late=list, patience_s=lambda _: 60)
    runner = Runner(pipeline, source, InlineRefitter(pipeline, freeze=True), Silence())
    runner.turn()
    runner.turn()
    assert advised(site)[0] == ["Base", "In", None]
    site.replay(ticks[30:], freeze=True)
    assert advised(site)[0] == ["Base", "In", None, "In"]


def test_the_running_plan_is_the_one_most_named_and_else_the_timetables(site, tmp_path):
    def running():
        site.store.commit()
        return Pipeline(site.store).status().plans["network"].running

    site.replay(today(("inbound", 10)), freeze=True)
    assert running() == ("Base", None)
    feed(path := tmp_path / "a.csv", [("inbound", 20)], np.repeat([*"CA"], 10), seed=3)
    late = pl.when(intersection="J0").then(pl.lit("C")).otherwise("plan")
    pl.read_csv(path).with_columns(plan=late).write_csv(path)
    site.replay(path, freeze=True)
    assert running() == ("A", 5 / 6)


def test_a_doubt_ends_the_advice_only_if_it_lasts_and_never_starts_any():
    adviser, plans = Adviser(), {m: Plan(f"for {m}", WHOLE_MODE_S) for m in ("M1", "M2")}

    def advice(minute, mode, confidence):
        return adviser.advise(Situation(60 * minute, mode, 0, confidence, 1, "Base"), plans)[::2]

    assert advice(0, "M1", 0.7) == ("Base", "low_confidence")
    assert advice(1, "M1", 0.9) == advice(20, "M1", 0.6) == ("for M1", "mode")
    assert advice(22, None, 0) == advice(24, "M2", 0.5) == ("for M1", "mode")
    assert advice(26, "M2", 0.5) == ("Base", "low_confidence")
    assert advice(27, "M2", 0.9) == ("Base", "held")
    assert advice(36, "M2", 0.9) == ("for M2", "mode")


@pytest.mark.parametrize(("attached", "effect"), [(True, 6), (False, 6), (False, 3)])
def test_a_new_plan_is_gauged_at_first_and_invents_no_mode(attached, effect, site, tmp_path):
    if attached:
        AttachPlan(mode="M1", plan="B").apply(site.store)
    visits = [(name, 60) for name in ("inbound", "across", "outbound", "inbound", "across")]
    plans = np.repeat([*"ABABA"], [15, 50, 120, 60, 55])
    planted = feed(path := tmp_path / "a.csv", visits, plans, seed=2, effect=effect)
    stays = site.replay(path, freeze=True)
    assert [stay.mode for stay in stays if stay.mode != "unknown"] == ["M1", "M3", "M2", "M1", "M3"]
    assert agreement(stays, planted) > 0.85
    learn(site.store).apply(site.store)
    area = site.library.areas["network"]
    assert (sorted(area.ids), area.known_plans) == (["M1", "M2", "M3"], ("A", "B"))


@pytest.mark.parametrize("effect", [1, 6])
def test_a_new_plan_that_starts_as_the_demand_changes_hides_no_change(effect, site, tmp_path):
    visits = [(name, 60) for name in ("inbound", "across", "outbound")]
    plans = np.repeat([*"ABA"], 60)
    planted = feed(path := tmp_path / "a.csv", visits, plans, seed=2, effect=effect)
    stays = site.replay(path, freeze=True)
    assert [stay.mode for stay in stays] == ["M1", "M3", "M2"]
    assert agreement(stays, planted) > (0.9 if effect == 1 else 0.75)


@pytest.mark.parametrize("seed", range(5))
def test_leaving_out_the_ticks_in_which_nothing_can_change_gives_the_same_advice(seed):
    rng, plans = np.random.default_rng(seed), {"M1": Plan("A", 86400), "M2": Plan("B", 900)}
    every, some, end = Adviser(), Adviser(), 0
    for _ in range(60):
        times = range(end + 10, (end := end + 10 * int(rng.integers(1, 150))) + 1, 10)
        choices = ["M1", "M2", "M3", None], [0.3, 0.6, 0.9], [0.2, 1, 1, 1], ["A", "T", None]
        mode, *rest = (one[rng.integers(len(one))] for one in choices)
        now = Situation(times[0], mode, times[0], *rest)
        given, advice = dict(some.follow(now, times, plans)), None
        for time in times:
            advice = given.get(time, advice)
            assert advice == every.advise(now._replace(time=time), plans)
        assert some == every
