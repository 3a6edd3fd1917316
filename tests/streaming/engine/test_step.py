"""Causal and repeatable, and honest about what it cannot see."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modewatch.models.health.baselines import Baselines
from modewatch.models.measures import Measure
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import EQUAL_MEANS, MONDAY, PEAKS, around, plant
from modewatch.simulators.rig import bench
from modewatch.streaming.engine.preprocess import Preprocessor
from modewatch.streaming.engine.step import Engine, EngineState, Output
from modewatch.streaming.store.codec import decode, encode
from modewatch.streaming.ticks import Approach, ApproachIndex, Ticks

TUESDAY = MONDAY + 86400
REGIMES = PEAKS | EQUAL_MEANS["σ"]


def visits(*names, minutes=45, seed=2, **options):
    return plant(REGIMES, [(n, minutes) for n in names], seed=seed, start=TUESDAY, **options)


@pytest.fixture(scope="module")
def learned():
    history = plant(REGIMES, [(name, 60) for name in [*REGIMES] * 2], seed=1)
    with bench() as site:
        return site.learn(history.ticks), site.store.approaches(), site.store.load(Baselines)


@pytest.fixture(scope="module")
def rough():
    """With lost readings, a gap, a stuck detector, and an intersection that joins late."""
    ticks = visits("inbound", "a", "b", "across", minutes=25, intersections=7).ticks
    values = ticks.values.copy()
    values[np.random.default_rng(0).random(values.shape) < 0.1] = np.nan
    values[:200, -4:], values[300:480, 3] = np.nan, 37
    return Ticks(ticks.numbers + 700 * (np.arange(len(ticks)) > 520), ticks.approaches, values)


def run(learned, ticks, cuts=(), *, restart=False, shuffle=None):
    library, approaches, baselines = learned
    state = EngineState(Preprocessor.start(Measure.QUEUE_M, 10))
    approach_index = ApproachIndex(approaches)
    output = Output()
    for start, stop in zip([0, *cuts], [*cuts, len(ticks)], strict=True):
        part = ticks[start:stop]
        if shuffle:
            order = shuffle.sample(range(len(part.approaches)), len(part.approaches))
            part = Ticks(
                part.numbers, tuple(part.approaches[i] for i in order), part.values[:, order]
            )
        Engine(state, approach_index, library, baselines=baselines).step(part, output)
        if restart:
            state = decode(EngineState, encode(state))
            approach_index = ApproachIndex(deepcopy(approach_index.approaches))
    return output.events


def network_changes(events):
    changes = [e for e in events if e.type == "mode_changed" and e.level == "network"]
    return [(event.time, event.mode) for event in changes]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(
    cuts=st.sets(st.integers(1, 599), max_size=40),
    restart=st.booleans(),
    shuffle=st.none() | st.randoms(use_true_random=True),
)
def test_any_chunking_gives_the_same_events(learned, rough, cuts, restart, shuffle):
    whole = run(learned, rough)
    assert {"mode_changed", "detector_fault", "detector_recovered"} <= {e.type for e in whole}
    assert run(learned, rough, sorted(cuts), restart=restart, shuffle=shuffle) == whole


def test_tick_by_tick_gives_the_same_events_with_distinct_ids(learned, rough):
    whole = run(learned, rough)
    assert run(learned, rough, range(1, len(rough))) == whole
    assert len({event.id for event in whole}) == len(whole)


@pytest.mark.parametrize("cut", [197, 400])
def test_cutting_a_feed_short_changes_nothing_before_the_cut_even_while_learning(cut):
    ticks = visits("inbound", "outbound", "inbound", minutes=30).ticks
    with bench() as short, bench() as whole:
        short.replay(ticks[:cut])
        whole.replay(ticks)
        end = 10 * (ticks.numbers[cut - 1] + 1)
        assert short.events() == [event for event in whole.events() if event.time <= end]
        assert short.library.version > 1


def test_a_gap_of_a_day_is_no_data_and_no_empty_road(learned):
    ticks = visits("inbound", "outbound").ticks
    numbers = ticks.numbers + 26 * 360 * (np.arange(len(ticks)) >= 270)
    changes = network_changes(run(learned, Ticks(numbers, ticks.approaches, ticks.values)))
    (_, first), (silent_at, gap), (back_at, second) = changes
    assert (gap, first[0], second[0]) == ("no_data", "M", "M")
    assert 0 < silent_at - 10 * numbers[269] <= 90
    assert 0 < back_at - 10 * numbers[270] <= 120


def test_too_few_detectors_are_no_data(learned):
    ticks = visits("inbound").ticks
    ticks.values[100:200, 4:] = np.nan
    modes = [mode for _, mode in network_changes(run(learned, ticks))]
    assert modes == [modes[0], "no_data", modes[0]]


def test_one_wild_sample_changes_no_mode(learned):
    ticks = visits("inbound").ticks
    calm = run(learned, ticks)
    ticks.values[150, 1] = 140
    assert [e.id for e in run(learned, ticks)] == [e.id for e in calm]


def test_approaches_may_come_and_go():
    approaches = Approach("A", "N"), Approach("A", "S"), Approach("B", "E")
    values = np.array([[1, 2, np.nan], [3, np.nan, np.nan], [4, np.nan, 5]], np.float32)
    ticks = Ticks(np.arange(3), approaches, values)
    said = [(e.time, e.scope, e.mode) for e in run((None, [], None), ticks)]
    assert said == [(10, "network", "learning"), (10, "A", "learning"), (30, "B", "learning")]


def test_nearly_identical_nights_are_one_mode_and_never_unknown():
    def night(rng, shape):
        return 6.0 * (rng.random(shape) < 0.002)

    with bench() as site:
        site.learn(plant({"night": night}, [("night", 600)], seed=1).ticks)
        stays = site.replay(plant({"night": night}, [("night", 60)], seed=2, start=TUESDAY).ticks)
    assert [stay.mode for stay in stays] == ["M1"]


@pytest.mark.parametrize("value", [0, 12])
@pytest.mark.parametrize("measure", list(Measure))
def test_one_constant_detector_is_enough_to_run_on(measure, value):
    flat = plant({"": around(lambda n: np.full(n, value), 0)}, [("", 40)], seed=0).ticks
    ticks = Ticks(flat.numbers, flat.approaches[:1], flat.values[:, :1])
    with bench(measure=measure) as site:
        stays = site.replay(ticks)
    assert list(modes_at(stays, 10 * ticks.numbers[[30, -1]])) == ["learning", "M1"]


def test_values_that_stand_in_for_senders_behind_hold_no_change_back(learned):
    ticks = visits("inbound", "outbound", "across", minutes=30).ticks
    values, readings = ticks.values.copy(), np.ones(ticks.values.shape, np.uint8)
    values[28:, :8], readings[28:, :8] = ticks.values[:-28, :8], 0
    behind = replace(ticks, values=values, readings=readings)
    punctual, moved_on, as_they_are = (
        network_changes(run(learned, some))
        for some in (ticks, behind, replace(behind, readings=None))
    )
    assert [mode for _, mode in moved_on] == [mode for _, mode in punctual]
    assert moved_on[-1][0] + moved_on[-2][0] < as_they_are[-1][0] + as_they_are[-2][0]
    assert network_changes(run(learned, behind, range(1, len(ticks), 7))) == moved_on
