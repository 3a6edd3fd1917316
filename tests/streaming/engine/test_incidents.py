import csv
import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modewatch.models.measures import Measure
from modewatch.simulators.planted_feeds import EQUAL_MEANS, MONDAY, cycling, plant
from modewatch.simulators.rig import bench
from modewatch.streaming.decisions import Mute
from modewatch.streaming.engine.preprocess import Preprocessor
from modewatch.streaming.engine.step import Engine, EngineState, Output
from modewatch.streaming.engine.topology import Topologies
from modewatch.streaming.network import Link, Network
from modewatch.streaming.site import Site
from modewatch.streaming.store.codec import decode, encode
from modewatch.streaming.store.history import CalmHistory
from modewatch.streaming.ticks import Approach, ApproachIndex, Ticks
from tests.manual import commands, shell

BEGIN, END = 240, 420  # ticks: a blockage from minute 40 to minute 70
ROAD = Network((), tuple(Link(f"L{i}", f"J{i}", f"J{i + 1}", 200) for i in range(11)))
NAMES = {  # of the approach from J(i − 1) to Ji
    "ends": lambda i: f"J{i - 1}-J{i}",
    "links": lambda i: f"L{i - 1}",
    "sides": lambda i: "west",
}


def road(names="ends", *, intersections=12, minutes=100):
    """Signals in a row, whose queues clear in every cycle. Column 4i leads along the road to Ji."""
    ticks = plant({"": cycling}, [("", minutes)], seed=1, intersections=intersections).ticks
    approaches = tuple(
        Approach(f"J{i}", name)
        for i in range(intersections)
        for name in (NAMES[names](i), "north", "south", "east")
    )
    return Ticks(ticks.numbers, approaches, ticks.values)


def block(ticks, at, begin=BEGIN, end=END, *, cars_a_tick=1.0):
    """Cars join the queue until it fills 195 m of road."""
    cars = np.floor(cars_a_tick * np.arange(end - begin)) + 1
    ticks.values[begin:end, 4 * at] = np.minimum(7.5 * cars, 195)
    return ticks


def spilling(ticks, at, begin=BEGIN):
    ticks.values[begin:END, 4 * at + 4] = 0
    for hops in range(3):
        block(ticks, at - hops, begin + 26 * hops, END + 6 * hops)
    return ticks


def events(
    ticks, cuts=(), *, network=None, measure=Measure.QUEUE_M, tick_s=10, mutes=(), today=None
):
    state = EngineState(Preprocessor.start(measure, tick_s))
    approach_index = ApproachIndex(today=today) if today else ApproachIndex()
    output = Output()
    if mutes:
        approach_index = ApproachIndex(ticks.approaches)
    for start, stop in zip([0, *cuts], [*cuts, len(ticks)], strict=True):
        topologies = Topologies(approach_index, network)
        Engine(state, approach_index, None, Site(), mutes, topologies).step(
            ticks[start:stop], output
        )
        state = decode(EngineState, encode(state))
    return [event for event in output.events if event.type != "mode_changed"]


def told(ticks, **options):
    return [(event.type, event.scope) for event in events(ticks, **options)]


def minutes(time):
    return (time - MONDAY) / 60


ONE = [("incident_started", "J5"), ("incident_ended", "J5")]
LAYOUTS = [("ends", None), ("links", ROAD), ("sides", ROAD), ("sides", None)]


@pytest.mark.parametrize(("names", "network"), LAYOUTS)
def test_a_blockage_and_its_spillback_are_one_incident_at_its_head(names, network):
    started, ended = events(spilling(road(names), 5), network=network)
    assert [(started.type, started.scope), (ended.type, ended.scope)] == ONE
    for event in (started, ended):
        assert (event.intersection, event.approach) == ("J5", NAMES[names](5))
        assert minutes(event.began_at) == pytest.approx(40, abs=1.5)
    assert 42 < minutes(started.time) <= 46
    assert 70 < minutes(ended.time) <= 76
    assert 130 < started.value <= 195


@pytest.mark.parametrize(("names", "network"), LAYOUTS)
def test_a_head_that_fills_at_once_is_found_by_its_spillback(names, network):
    ticks = block(block(road(names), 5, cars_a_tick=5), 4, BEGIN + 6)
    ticks.values[100:104, 20] = 100, 195, 195, 0  # it has been as long before
    assert told(ticks, network=network) == ONE


def test_a_queue_that_climbs_past_its_record_and_stands_needs_no_spillback():
    assert told(block(road(), 5, cars_a_tick=5)) == ONE


def test_a_detector_ahead_that_was_always_stuck_delays_nothing():
    ticks = block(road(), 5)
    ticks.values[:, 24] = 150
    (started,) = (event for event in events(ticks) if event.type == "incident_started")
    assert (started.scope, minutes(started.time) <= 46) == ("J5", True)


@pytest.mark.parametrize(
    ("names", "network", "later"),
    [*((*layout, 60) for layout in LAYOUTS[:3]), *((*layout, 0) for layout in LAYOUTS)],
)
def test_two_blockages_far_apart_are_two_incidents(names, network, later):
    found = told(spilling(spilling(road(names), 3), 10, BEGIN + later), network=network)
    assert sorted(scope for type_, scope in found if type_ == "incident_started") == ["J10", "J3"]
    assert len(found) == 4


def test_the_same_approach_can_be_blocked_again():
    assert told(block(block(road(minutes=120), 5), 5, END + 50, END + 170)) == ONE + ONE


def test_vehicles_are_read_like_metres_and_occupancy_and_speed_are_not_read():
    ticks = spilling(road(), 5)
    ticks.values[:] = np.round(ticks.values / 7.5)
    assert told(ticks, measure=Measure.QUEUE_VEH) == ONE
    for measure in (Measure.OCCUPANCY, Measure.SPEED):
        assert not any("incident" in type_ for type_, _ in told(ticks, measure=measure))


def sensed(kind, ticks):
    """The ticks, and their length. Queues are short, as on real streets, until they are blocked."""
    rng, numbers, values = np.random.default_rng(0), ticks.numbers, ticks.values
    if kind == "noisy":
        values = values * rng.lognormal(0, 0.2, values.shape) * (rng.random(values.shape) > 0.05)
    elif kind == "short":
        values = np.round(values.clip(0, 60) / 7.5) * 7.5
    elif kind == "minute":
        numbers, values = numbers[::6] // 6, values.reshape(-1, 6, values.shape[1]).mean(1)
    else:  # the longest of every two minutes
        numbers, values = numbers[::12] // 6 + 1, values.reshape(-1, 12, values.shape[1]).max(1)
    tick_s = 10 if len(numbers) == len(ticks) else 60
    return Ticks(numbers, ticks.approaches, values.astype(np.float32)), tick_s


def quiet_road():
    ticks = road()
    ticks.values[:] = np.floor(ticks.values / 25) * 7.5
    return ticks


SENSORS = {"noisy": 6, "short": 6, "minute": 10, "cycle_max": 10}


@pytest.mark.parametrize(("kind", "within_min"), SENSORS.items())
def test_a_blockage_is_placed_through_a_real_sensor(kind, within_min):
    ticks, tick_s = sensed(kind, spilling(quiet_road(), 5))
    found = events(ticks, range(7, len(ticks), 19), tick_s=tick_s)
    started, ended = (event for event in found if "incident" in event.type)
    assert [(started.type, started.scope), (ended.type, ended.scope)] == ONE
    assert 42 < minutes(started.time) <= 40 + within_min
    assert 70 < minutes(ended.time) <= 82


@pytest.mark.parametrize("kind", SENSORS)
@pytest.mark.parametrize("value", [0, 37, 60])
def test_a_real_sensor_that_sticks_raises_no_incident(kind, value):
    ticks, tick_s = sensed(kind, quiet_road())
    ticks.values[len(ticks) // 2 :, 20] = value
    assert not any("incident" in type_ for type_, _ in told(ticks, tick_s=tick_s))


def test_readings_five_minutes_apart_are_not_read():
    assert not any("incident" in type_ for type_, _ in told(block(road(), 5), tick_s=300))


def counts(*stopped, flow=10):
    """Vehicles a minute. Along the road, these stop from so many minutes after minute 40 to 70."""
    values = np.random.default_rng(0).poisson(flow, (100, 48)).astype(np.float32)
    for at, later in stopped:
        values[40 + later : 70, 4 * at] = 0
    return Ticks(MONDAY // 60 + np.arange(100), road().approaches, values)


COUNTS = {"measure": Measure.COUNT, "tick_s": 60}


@pytest.mark.parametrize("starved_after", [0, 1])
def test_counts_place_a_blockage_between_what_it_starves_and_what_backs_up(starved_after):
    ticks = counts((5, 0), (6, starved_after), (7, 2), (4, 4))
    started, ended = events(ticks, range(3, 100, 7), **COUNTS)
    assert [started, ended] == events(ticks, **COUNTS)
    assert [(started.type, started.scope), (ended.type, ended.scope)] == ONE
    assert minutes(started.began_at) == pytest.approx(40, abs=1)
    assert (minutes(started.time) <= 50, 70 < minutes(ended.time) <= 75) == (True, True)


def test_a_count_that_stops_alone_is_a_dead_loop():
    assert not any("incident" in type_ for type_, _ in told(counts((5, 0)), **COUNTS))


def test_counts_that_stop_as_the_whole_site_changes_raise_nothing():
    ticks = counts((5, 0), (6, 0))
    ticks.values[40:70, 1::2] *= 4
    assert told(ticks, **COUNTS) == []


def test_a_flow_that_stops_in_a_known_mode_is_no_incident():
    def day(number, *stopped):
        ticks = counts(*stopped)
        ticks.values[40:70, 1::8] += 4 * bool(stopped)
        return Ticks(ticks.numbers + 100 * number, ticks.approaches, ticks.values)

    closed = (5, 0), (6, 0)
    assert ONE[0] in told(day(0, *closed), **COUNTS)
    with bench(**COUNTS) as site:
        for number in range(6):
            site.learn(day(number, *closed))
        site.replay(day(6, *closed), freeze=True)
        assert not any("incident" in event.type for event in site.events())


def test_occupancy_shows_which_of_two_stopped_approaches_holds_the_queue():
    ticks = counts((5, 0), (6, 0))
    occupancy = np.where(ticks.values == 0, 0, 12).astype(np.float32)
    occupancy[40:70, 24] = 100
    others = {"occupancy": Ticks(ticks.numbers, ticks.approaches[::-1], occupancy[:, ::-1])}
    assert told(ticks, **COUNTS)[0] == ("incident_started", "J5")
    assert told(replace(ticks, others=others), **COUNTS)[0] == ("incident_started", "J6")

    def today(approach):
        return approach._replace(intersection=approach.intersection.removeprefix("old "))

    former = tuple(a._replace(intersection=f"old {a.intersection}") for a in ticks.approaches)
    renamed = replace(ticks, others={"occupancy": Ticks(ticks.numbers, former, occupancy)})
    assert told(renamed, today=today, **COUNTS)[0] == ("incident_started", "J6")


@pytest.mark.parametrize("value", ["37", "its maximum", "its last", "a full road"])
@pytest.mark.parametrize("phase", range(0, 9, 2))
def test_a_stuck_detector_is_a_fault_and_no_incident(value, phase):
    ticks = road(intersections=6)
    own = ticks.values[:, 20]
    last = max(own[BEGIN + phase - 1], 20)
    stuck = {"37": 37, "its maximum": own.max(), "its last": last, "a full road": 195}
    own[BEGIN + phase : END] = stuck[value]
    assert told(ticks) == [("detector_fault", "J5"), ("detector_recovered", "J5")]


@pytest.mark.parametrize(
    "values",
    [
        [0] * 180,
        [37] * 27,
        [6, 6, 140, 6, 6],
        [37] * 15 + [140] + [37] * 20,
        [37] * 15 + [45] + [37] * 20,
        [20] + [np.nan] * 30 + [30] + [np.nan] * 30 + [40, 50, 60],
        np.random.default_rng(0).normal(150, 4, 180),
    ],
    ids=["zero", "brief", "spike", "stuck, spike", "stuck, blip", "gaps", "noisy"],
)
def test_what_only_looks_like_a_standing_queue_raises_nothing(values):
    ticks = road(intersections=6)
    ticks.values[BEGIN : BEGIN + len(values), 20] = values
    assert not any("incident" in type_ for type_, _ in told(ticks))


def test_a_feed_that_freezes_or_stops_raises_nothing():
    ticks = road()
    for start in range(100, 500, 67):
        ticks.values[start : start + 30] = ticks.values[start - 1]
    assert told(ticks) == []
    ticks = road()
    assert (
        told(Ticks(ticks.numbers + 45 * (np.arange(600) // 100), ticks.approaches, ticks.values))
        == []
    )


def test_lost_readings_hide_no_blockage():
    ticks = spilling(road(), 5)
    ticks.values[np.random.default_rng(0).random(ticks.values.shape) < 0.1] = np.nan
    assert told(ticks) == ONE


def test_a_saturated_queue_that_grows_but_moves_in_every_green_is_no_incident():
    ticks, tick = road(), np.arange(END - BEGIN)
    ticks.values[BEGIN:END, 20] = 40 + 1.5 * tick + np.resize([0, 20, 40, 60, 80, 60, 40, 20], 180)
    assert told(ticks) == []


def test_a_whole_site_that_stops_clearing_has_changed_its_mode():
    plan = [("a", 40), ("b", 40)] * 3
    assert told(plant(EQUAL_MEANS["cycle"], plan, seed=1).ticks) == []


def test_a_muted_detector_raises_nothing():
    ticks = block(road(), 5)
    mutes = [Mute(*ticks.approaches[20], until=MONDAY + 86400)]
    assert not any("incident" in type_ for type_, _ in told(ticks, mutes=mutes))


def test_muting_the_head_neither_ends_its_incident_nor_opens_one_behind_it():
    ticks = spilling(road(), 5)
    index, output = ApproachIndex(ticks.approaches), Output()
    engine = Engine(EngineState(Preprocessor.start(Measure.QUEUE_M, 10)), index, None)
    engine.step(ticks[: BEGIN + 40], output)
    engine.mutes = [Mute(*ticks.approaches[20], until=MONDAY + 86400)]
    engine.step(ticks[BEGIN + 40 :], output)
    started, ended = (event for event in output.events if event.type != "mode_changed")
    assert started.time <= MONDAY + 10 * (BEGIN + 40)
    assert [started, ended] == events(ticks)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(cuts=st.sets(st.integers(1, 599), max_size=25))
def test_any_chunking_with_restarts_gives_the_same_incidents(cuts):
    ticks = spilling(spilling(road(), 3), 10)
    ticks.values[:300, 24:28] = np.nan  # an intersection between the two joins late
    whole = events(ticks)
    assert sum(event.type == "incident_started" for event in whole) == 2
    assert events(ticks, sorted(cuts)) == whole


@pytest.mark.parametrize("how", ["learn", "replay"])
def test_an_incident_is_not_learned_as_a_mode(how):
    ticks = spilling(road(intersections=7, minutes=150), 5)
    with bench() as site:
        if how == "replay":
            site.replay(ticks, freeze=True)
        library = site.learn(ticks if how == "learn" else road(intersections=7, minutes=150)[840:])
        head = site.store.approaches().index(ticks.approaches[20])
    network = library.areas["network"]
    assert len(network.modes) == 1
    usual = road(intersections=7, minutes=150).values[:, 20].mean()
    assert network.prototypes.value[0, head] == pytest.approx(usual, rel=0.05)
    assert 90 * 60 <= library.history_s <= 120 * 60


def test_a_large_network_with_an_incident_always_open_still_learns_from_the_rest():
    ticks = road(intersections=300, minutes=100)
    for number, begin in enumerate(range(60, 600, 90)):
        block(ticks, 10 + 20 * number, begin, min(begin + 120, 600))
    with bench() as site:
        assert site.learn(ticks).history_s == 100 * 60
        columns = [site.store.approaches().index(ticks.approaches[4 * i]) for i in (30, 40)]
        rows = CalmHistory(site.store, 10).read([MONDAY + 1800], np.array(columns))
    assert np.isnan(rows.level[0]).tolist() == [True, False]


def test_a_blockage_in_sumo_is_placed_within_six_minutes(sumo, tmp_path):
    lines = shell(commands("incidents.md", "simulate"), tmp_path).splitlines()
    started, ended = (json.loads(line) for line in lines if line.startswith("{"))
    with (tmp_path / "run" / "incident.csv").open() as file:
        (truth,) = csv.DictReader(file)

    def delay_min(time, since):
        return (datetime.fromisoformat(time) - datetime.fromisoformat(since)).total_seconds() / 60

    assert (started["type"], ended["type"]) == ("incident_started", "incident_ended")
    assert [started[key] == truth[key] for key in ("intersection", "approach")] == [True, True]
    assert 0 < delay_min(started["time"], truth["start"]) <= 6
    assert abs(delay_min(started["began_at"], truth["start"])) <= 2
    assert 0 < delay_min(ended["time"], truth["end"]) <= 10
