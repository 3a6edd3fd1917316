"""Planted modes, through `learn` and `replay` with the defaults."""

import os

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.measures import Measure
from modewatch.models.modes import clustering, learn
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import (
    EQUAL_MEANS,
    MONDAY,
    PEAKS,
    around,
    heavy,
    plant,
    usual,
    week_with_rare_mode,
)
from modewatch.simulators.rig import bench
from modewatch.streaming.edits.modes import AttachPlan
from modewatch.streaming.events import LibraryChanged
from modewatch.streaming.refit import learner
from modewatch.streaming.refit.sample import sample_starts
from modewatch.streaming.store.versions import library_in_force_if_any
from modewatch.streaming.ticks import Approach, Ticks

DAY_S = 86400
SEEDS = int(os.environ.get("MODEWATCH_SEEDS", 6))


def day(regimes, names, *, on=0, minutes=90, **options):
    plan = [(name, minutes) for name in names]
    return plant(regimes, plan, seed=7 + on, start=MONDAY + on * DAY_S, **options)


def said(stays, planted):
    return modes_at(stays, planted.ticks.numbers * planted.tick_s)


def commonest(modes):
    ids, counts = np.unique(modes, return_counts=True)
    return ids[counts.argmax()]


@pytest.mark.parametrize("feature", list(EQUAL_MEANS))
def test_regimes_with_equal_means_are_told_apart(feature):
    history, live = (day(EQUAL_MEANS[feature], "ababab", on=on) for on in (0, 1))
    means = [history.ticks.values[history.labels == name].mean() for name in "ab"]
    assert means[0] == pytest.approx(means[1], rel=0.05)
    with bench() as site:
        assert len(site.learn(history.ticks).areas["network"].modes) == 2
        assert adjusted_rand_score(history.labels, said(site.hindsight(), history)) > 0.9
        stays = site.replay(live.ticks, freeze=True)
    assert adjusted_rand_score(live.labels, said(stays, live)) > 0.7


@pytest.mark.parametrize("with_hdbscan", [True, False])
def test_a_mode_of_two_hours_a_week_is_found_only_with_hdbscan(with_hdbscan, monkeypatch):
    if not with_hdbscan:
        monkeypatch.setattr(clustering, "_hdbscan", lambda series, _: np.full(len(series), -1))
    live = week_with_rare_mode(12, MONDAY + 7 * DAY_S)
    with bench(tick_s=300, measure=Measure.COUNT) as site:
        site.learn(week_with_rare_mode(11).ticks)
        modes = said(site.replay(live.ticks, freeze=True), live)
    match = live.labels == "match"
    its = commonest(modes[match])
    found = (
        its != "unknown" and (match & (modes == its)).sum() > 0.8 * (match | (modes == its)).sum()
    )
    assert found == with_hdbscan


def test_a_withheld_regime_is_unknown_until_it_is_learned():
    history = day(PEAKS, ["inbound", "outbound"] * 2, minutes=60)
    live = day(PEAKS, ["inbound", "across", "outbound"], on=1, minutes=60)
    with bench() as frozen, bench() as learning:
        for site in (frozen, learning):
            site.learn(history.ticks)
        unknown = said(frozen.replay(live.ticks, freeze=True), live) == "unknown"
        modes = said(learning.replay(live.ticks), live)
    assert unknown[live.labels == "across"].mean() > 0.8
    assert unknown[live.labels != "across"].mean() < 0.03
    assert [commonest(modes[live.labels == name]) for name in PEAKS] == ["M1", "M2", "M3"]


def test_a_cold_start_learns_and_keeps_its_ids():
    feed = day(PEAKS, ["inbound", "outbound", "across", "outbound", "inbound"], minutes=35)
    with bench() as site:
        stays = site.replay(feed.ticks)
    assert stays[0].mode == "learning"
    assert stays[1].start - MONDAY <= 20 * 60
    last_of_each_visit = said(stays, feed)[209::210]
    assert list(last_of_each_visit) == ["M1", "M2", "M3", "M2", "M1"]


def test_a_mode_that_left_the_history_gets_its_id_back():
    with bench() as site:
        site.learn(day(PEAKS, ["inbound", "outbound"]).ticks)
        site.store.sql.execute("DELETE FROM history")
        away = site.learn(day(PEAKS, ["across", "inbound"], on=1).ticks)
        returned = day(PEAKS, ["outbound"], on=2)
        site.learn(returned.ticks)
        assert sorted(away.areas["network"].ids) == ["M1", "M3"]
        assert commonest(said(site.hindsight(), returned)) == "M2"


def test_the_same_queues_far_longer_are_another_mode():
    regimes = {"night": around(lambda n: usual(n) / 6), "day": around(usual)}
    with bench() as site:
        modes = site.learn(day(regimes, [*regimes] * 2).ticks).areas["network"].modes
    assert {m.id: m.name for m in modes} == {"M1": "Light traffic", "M2": "Heavy everywhere"}


def test_a_mode_is_named_for_its_place_or_else_for_its_hours():
    def jam(width):
        return heavy()(width) * np.where(np.arange(width) // 4 == 3, 8, 1)

    regimes = {"calm": around(heavy("north")), "jam": around(jam)}
    with bench() as site, bench(tick_s=300, measure=Measure.COUNT) as counted:
        placed = site.learn(day(regimes, [*regimes] * 2).ticks).areas["network"].modes
        timed = counted.learn(week_with_rare_mode(1).ticks).areas["network"].modes
    assert {mode.id: mode.name for mode in placed}["M2"] == "Heavy around J3"
    assert {"Morning peak", "Evening peak", "Overnight"} <= {m.name.split(",")[0] for m in timed}
    assert len({mode.name for mode in timed}) == len(timed)


def test_an_intersections_peak_and_night_are_different_modes():
    regimes = {"night": around(lambda n: usual(n) / 30, 1), "peak": around(usual)}
    history, live = (day(regimes, [*regimes] * 2, on=on) for on in (0, 1))
    with bench() as site:
        site.learn(history.ticks)
        site.replay(live.ticks, freeze=True)
        timelines = site.timelines("intersection")
    assert len(timelines) == 6
    for stays in timelines.values():
        night, peak = (commonest(said(stays, live)[live.labels == name]) for name in regimes)
        assert night != peak
        assert len(stays) <= 7


def test_slow_drift_leaves_the_number_of_modes_bounded():
    def drifting(rng, shape):
        return rng.poisson(np.exp(4 + rng.normal(0, 0.01, shape).cumsum(0))).astype(float)

    feed = day({"": drifting}, [""], minutes=90 * 1440, tick_s=900, intersections=2)
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        assert 1 < len(site.learn(feed.ticks).areas["network"].modes) <= 10


def test_the_sample_of_a_long_history_is_bounded_and_has_every_weekday():
    starts = np.arange(0, 400 * DAY_S, 60)
    days = np.unique(sample_starts(starts, 60) // DAY_S)
    assert len(days) == 15
    assert days[0] < 50
    assert set(range(393, 400)) <= set(days)
    assert np.bincount(days % 7).min() >= 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_ragged_feed_is_learned_and_replayed(seed):
    rng = np.random.default_rng(seed)
    tick_s, measure = int(rng.choice([10, 45, 60, 300, 3600])), rng.choice([*Measure])
    count, width = rng.integers(40, 200), rng.integers(1, 10)
    values = rng.gamma(rng.choice([0.05, 1, 50]), 1, (count, width)) * rng.choice(
        [0, 1], width, p=[0.2, 0.8]
    )
    values = np.minimum(values * rng.uniform(0, 3, (4, width)).repeat(50, 0)[:count], 99).round(
        rng.integers(2)
    )
    lost = rng.random(values.shape) < rng.choice([0, 0.3, 0.7])
    lost |= np.arange(count)[:, None] < rng.choice([0, 0, count // 2, count - 2], width)
    lost[:, 0] = False
    steps = rng.choice([1, 2, 30, 5000], count, p=[0.94, 0.03, 0.02, 0.01])
    approaches = tuple(Approach(f"J{a // 2}", f"{a}") for a in range(width))
    ticks = Ticks(MONDAY // tick_s + steps.cumsum(), approaches, np.where(lost, np.nan, values))
    with bench(tick_s=tick_s, measure=Measure(measure)) as site:
        stays = site.replay(ticks)
        assert [stay.end for stay in stays] == [stay.start for stay in stays[1:]] + [None]
        if library_in_force_if_any(site.store):
            ids = site.learn(ticks).areas["network"].ids
            assert {stay.mode for stay in site.hindsight()} <= {*ids, "unknown", "no_data"}


@pytest.mark.parametrize("seed", range(4))
def test_short_visits_of_very_regular_traffic_add_no_mode_between_two(seed):
    minutes = np.random.default_rng(seed).integers(17, 40, 9).tolist()
    feed = plant(PEAKS, list(zip([*PEAKS] * 3, minutes, strict=True)), seed=seed, intersections=3)
    with bench() as site:
        assert len(site.learn(feed.ticks).areas["network"].modes) == 3


@pytest.mark.parametrize("planned", [True, False])
def test_modes_that_a_refit_would_join_stay_apart_if_they_have_plans(planned, monkeypatch):
    history, live = (day(PEAKS, ["inbound", "outbound"] * 2, on=on, minutes=40) for on in (0, 1))
    with bench() as site:
        for mode in site.learn(history.ticks).areas["network"].ids * planned:
            AttachPlan(mode=mode, plan=f"Plan {mode}").apply(site.store)
        monkeypatch.setattr(learn, "cluster", lambda levels, *_, **__: np.zeros(len(levels), int))
        site.learn(history.ticks)
        modes = said(site.replay(live.ticks, freeze=True), live)
    usual_modes = [commonest(modes[live.labels == name]) for name in ("inbound", "outbound")]
    assert (usual_modes == ["M1", "M2"]) == planned


def test_a_large_areas_modes_rest_on_the_same_approaches_when_one_goes():
    history = day(PEAKS, ["inbound", "outbound"], minutes=30, intersections=2000, tick_s=60)
    with bench(tick_s=60) as site:
        before = site.learn(history.ticks).areas["network"]
        site.store.sql.execute("DELETE FROM history")
        site.store.sql.execute("DELETE FROM measured")
        history.ticks.values[:, ::997] = np.nan
        after = site.learn(history.ticks).areas["network"]
    assert np.isin(before.prototypes.columns, after.prototypes.columns).mean() > 0.99
    assert after.ids == before.ids


def test_a_young_site_refits_at_once_for_new_traffic_and_seldom_for_known():
    feed = plant(PEAKS, [("inbound", 240), ("outbound", 30)], seed=3)
    with bench() as site:
        site.replay(feed.ticks)
        minutes = [(e.time - MONDAY) / 60 for e in site.events() if isinstance(e, LibraryChanged)]
    assert 1 <= sum(120 < minute <= 240 for minute in minutes) <= 4
    assert sum(minute > 240 for minute in minutes) >= 4


def test_modes_keep_their_ids_on_a_wholly_new_sample_of_approaches(monkeypatch):
    history = day(PEAKS, ["inbound", "outbound"], minutes=30)
    with bench() as site:
        monkeypatch.setattr(learner, "lasting_sample", lambda numbers, _: numbers[:24])
        before = site.learn(history.ticks).areas["network"]
        monkeypatch.setattr(learner, "lasting_sample", lambda numbers, _: numbers[24:])
        after = site.learn(history.ticks).areas["network"]
    assert sorted(after.ids) == sorted(before.ids) == ["M1", "M2"]
