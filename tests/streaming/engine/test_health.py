import numpy as np
import pytest

from modewatch.models.features.moments import VALUE, tick_rows
from modewatch.models.health.baselines import learn_baselines
from modewatch.models.measures import Measure
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, cycling, plant, usual
from modewatch.simulators.rig import bench
from modewatch.streaming.queries.episodes import repair_list
from modewatch.streaming.store.history import History

TUESDAY = MONDAY + 86400
BEGIN, END = 180, 900  # ticks: half an hour in, and two hours later


def night(rng, shape):
    quiet = usual(shape[1]) / 6 * (rng.random(shape) < 0.05)
    quiet[:, 2] = 0
    return quiet


REGIMES = {"day": cycling, "night": night}


def spoiled(spoil, regime="day"):
    """The health events of four hours that `spoil` has changed, after a clean day."""
    history = plant(REGIMES, [("night", 240), ("day", 360)], seed=1).ticks
    ticks = plant(REGIMES, [(regime, 240)], seed=2, start=TUESDAY).ticks
    spoil(ticks.values)
    with bench() as site:
        site.learn(history)
        stays = site.replay(ticks, freeze=True)
        events = [
            (e.type, e.scope, e.approach, e.fault, (e.time - TUESDAY) / 60)
            for e in site.events()
            if e.type.startswith("detector")
        ]
        stored = History(site.store, 10).read([TUESDAY + 8400], np.arange(24)).moments[0, VALUE]
        return (
            events,
            stays,
            dict(zip(site.store.approaches(), stored, strict=True)),
            repair_list(site.store),
        )


@pytest.mark.parametrize(
    ("fault", "values"),
    [
        ("missing", np.nan),
        ("stuck_at_zero", 0),
        ("stuck_at_value", 37),
        ("implausible", np.random.default_rng(0).uniform(3000, 3020, END - BEGIN)),
        ("erratic", np.random.default_rng(0).uniform(0, 900, END - BEGIN)),
    ],
)
def test_a_faulty_detector_is_reported_masked_and_taken_back(fault, values):
    def spoil(feed):
        feed[BEGIN:END, 0] = values

    (found, recovered), stays, stored, repairs = spoiled(spoil)
    assert found[:4] == ("detector_fault", "J0", "north", fault)
    assert recovered[:4] == ("detector_recovered", "J0", "north", fault)
    assert 30 < found[4] <= 90
    assert 150 < recovered[4] <= 170
    assert len(set(modes_at(stays, TUESDAY + 60 * np.r_[5, int(found[4]) + 5 : 240]))) == 1
    assert [approach for approach, value in stored.items() if np.isnan(value)] == [("J0", "north")]
    [(key, repair)] = repairs
    assert (key, repair.open) == (("J0", "north", fault), False)
    assert repair.duration_s == 60 * (recovered[4] - found[4])


def test_a_road_that_is_empty_all_night_is_healthy():
    assert spoiled(lambda feed: None, "night")[0] == []


def test_a_queue_that_fills_its_road_and_stands_is_healthy():
    def jam(feed):
        feed[BEGIN : BEGIN + 400, 0] = np.minimum(40 + 7.5 * np.arange(400), 280)

    assert spoiled(jam)[0] == []


def test_an_outage_of_the_whole_feed_is_no_detectors_fault():
    def outage(feed):
        feed[BEGIN:600] = np.nan

    assert spoiled(outage)[0] == []


def test_a_loop_that_counts_once_a_second_is_stuck_even_with_no_clean_past():
    hours = plant(
        {"": lambda r, s: r.poisson(300, s) * 1.0}, [("", 720)], seed=1, tick_s=3600
    ).ticks
    hours.values[:, 5] = np.resize([3600, 3602], len(hours))
    with bench(tick_s=3600, measure=Measure.COUNT) as site:
        site.replay(hours)
        [(key, repair)] = repair_list(site.store)
    assert (key, repair.open) == (("J1", "east", "stuck_at_value"), True)


def test_a_detector_that_is_never_active_is_nobodys_reference():
    rng = np.random.default_rng(0)
    values = (rng.poisson(20, (2000, 10)) * (np.arange(10) >= 4)).astype(np.float32)
    rows = tick_rows(
        300 * np.arange(2000), values, before=values[0], tick_s=300, measure=Measure.COUNT
    )
    assert learn_baselines([rows], Measure.COUNT).references.min() >= 4


def test_whole_speeds_that_often_repeat_are_stuck_only_when_they_stay():
    steady = {"": lambda rng, shape: np.round(rng.normal(48, 0.7, shape))}
    ticks = plant(steady, [("", 288)], seed=1, tick_s=300).ticks
    ticks.values[len(ticks) // 2 :, 5] = 37
    with bench(tick_s=300, measure=Measure.SPEED) as site:
        site.replay(ticks)
        assert [key for key, _ in repair_list(site.store)] == [("J1", "east", "stuck_at_value")]


def test_a_cabinet_that_is_cut_off_is_one_event_and_a_repair_for_each_detector():
    def spoil(feed):
        feed[BEGIN:END, :4] = np.nan
        feed[END:, 3] = np.nan

    events, _, _, repairs = spoiled(spoil)
    assert [event[:2] for event in events] == [
        ("detector_fault", "J0"),
        ("detector_recovered", "J0"),
    ]
    assert sorted(repair.open for _, repair in repairs) == [False, False, False, True]


def test_a_sender_that_keeps_dropping_out_must_stay_away_ever_longer():
    def spoil(feed):
        for begin in (60, 240, 420):
            feed[begin : begin + 120, 0] = np.nan
        feed[600:, 0] = np.nan

    faults = [event[4] for event in spoiled(spoil)[0] if event[0] == "detector_fault"]
    assert faults == pytest.approx([10 + 15, 100 + 8 * 15], abs=3)


def test_a_stray_reading_does_not_mend_a_dead_detector():
    def spoil(feed):
        feed[BEGIN:, 0] = 0
        feed[[600, 900], 0] = 7

    assert [event[::3] for event in spoiled(spoil)[0]] == [("detector_fault", "stuck_at_zero")]


@pytest.mark.parametrize("factor", [1, 3.28, 1 / 7.5], ids=["metres", "feet", "vehicles"])
def test_queues_that_change_their_unit_are_implausible(factor):
    ticks = plant(REGIMES, [("day", 900)], seed=3).ticks
    cars = np.random.default_rng(0).poisson(0.6, ticks.values.shape)
    ticks.values[:] = 7.5 * cars
    ticks.values[3000:, :8] *= factor
    with bench() as site:
        site.replay(ticks, freeze=True)
        found = {(e.scope, e.fault) for e in site.events() if e.type == "detector_fault"}
    assert found == ({("J0", "implausible"), ("J1", "implausible")} if factor != 1 else set())
