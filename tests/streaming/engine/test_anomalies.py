from dataclasses import fields, replace
from datetime import date
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.cities import City
from benchmarks.data import DATA
from modewatch.models.expected.anomalies import Finding
from modewatch.models.measures import Measure
from modewatch.simulators.planted_feeds import MONDAY, write_feed
from modewatch.simulators.rig import bench
from modewatch.streaming.decisions import Mute
from modewatch.streaming.engine.anomalies import ExpectedValues
from modewatch.streaming.engine.step import Engine, EngineState, Output
from modewatch.streaming.engine.topology import Topologies
from modewatch.streaming.events import AnomalyEvent, Event
from modewatch.streaming.network import Link, Network
from modewatch.streaming.site import Site
from modewatch.streaming.store.codec import decode, encode
from modewatch.streaming.ticks import Approach, ApproachIndex, Ticks

DAY, NOON, LEARNED = 96, 48, 14  # ticks, ticks and days
START = MONDAY + LEARNED * 86400
WAYS = ("north", "east", "south", "west")
ROAD = Network((), tuple(Link(f"L{i}", f"J{i}", f"J{i + 1}", 200) for i in range(11)))


def counts(first_day, days, intersections=12):
    """Quarter-hourly counts with two peaks, on days that are busier or quieter as a whole."""
    rng, width = np.random.default_rng(first_day), 4 * intersections
    ticks = np.arange(first_day * DAY, (first_day + days) * DAY)
    hour, worked = ticks % DAY / 4, ticks // DAY % 7 < 5
    peaks = [np.exp(-(((hour - at) / 1.5) ** 2)) * worked for at in (8, 17)]
    base = 0.03 + 0.6 * np.exp(-(((hour - 13) / 5) ** 4))
    shape = base[:, None] + np.where(np.arange(width) % 2, peaks[0][:, None], peaks[1][:, None])
    mean = shape * np.random.default_rng(0).uniform(100, 300, width)
    values = rng.poisson(mean * rng.normal(1, 0.04, days).repeat(DAY)[:, None])
    approaches = tuple(Approach(f"J{i}", way) for i in range(intersections) for way in WAYS)
    return Ticks(MONDAY // 900 + ticks, approaches, values.astype(np.float32))


@cache
def learned(intersections, days=LEARNED):
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.learn(counts(LEARNED - days, days, intersections))
        return site.store.approaches(), site.store.load(ExpectedValues)


def anomalies(ticks, cuts=(), *, network=None, mutes=(), days=LEARNED):
    approaches, expected = learned(len(ticks.approaches) // 4, days)
    site, index, output = (
        Site(measure=Measure.COUNT, tick_s=900),
        ApproachIndex(approaches),
        Output(),
    )
    state = EngineState.start(site)
    for start, stop in zip([0, *cuts], [*cuts, len(ticks)], strict=True):
        engine = Engine(state, index, None, site, mutes, Topologies(index, network))
        replace(engine, expected=expected).step(ticks[start:stop], output)
        state = decode(EngineState, encode(state))
    return [event for event in output.events if isinstance(event, AnomalyEvent)]


def scaled(ticks, rows, columns, factor):
    ticks.values[rows, columns] = np.round(ticks.values[rows, columns] * factor)
    return ticks


def tick(event):
    return (event.time - START) // 900


def test_an_ordinary_week_is_quiet():
    assert anomalies(counts(LEARNED, 7)) == []


@pytest.mark.parametrize("intersections", [1, 12])
@pytest.mark.parametrize("factor", [0.2, 2])
def test_an_intersection_is_named_with_observed_against_expected(factor, intersections):
    ticks = scaled(counts(LEARNED, 1, intersections), slice(NOON, NOON + 12), slice(4), factor)
    started, ended = anomalies(ticks)
    assert (started.type, started.intersection, started.approach) == ("anomaly_started", "J0", None)
    assert (tick(started), started.began_at) == (NOON + 2, START + 12 * 3600)
    assert started.observed == ticks.values[NOON + 1, :4].sum()
    assert started.observed / started.expected == pytest.approx(factor, rel=0.2)
    assert (ended.type, tick(ended)) == ("anomaly_ended", NOON + 14)


def test_one_approach_is_named():
    started, _ = anomalies(scaled(counts(LEARNED, 1), slice(NOON, NOON + 12), 21, 0.2))
    assert (started.intersection, started.approach, started.measure) == ("J5", "east", "count")


def test_one_odd_tick_is_no_anomaly():
    assert anomalies(scaled(counts(LEARNED, 1), NOON, slice(4), 3)) == []


def test_neighbours_are_one_anomaly_at_the_first_to_depart():
    ticks = scaled(counts(LEARNED, 1), slice(NOON, NOON + 12), slice(20, 24), 0.4)
    scaled(ticks, slice(NOON + 1, NOON + 16), slice(24, 32), 0.2)
    scaled(ticks, slice(NOON + 1, NOON + 8), slice(4), 0.2)
    told = [(e.type, e.intersection, tick(e) - NOON) for e in anomalies(ticks, network=ROAD)]
    assert told == [
        ("anomaly_started", "J5", 2),
        ("anomaly_started", "J0", 3),
        ("anomaly_ended", "J0", 10),
        ("anomaly_ended", "J5", 18),
    ]


def test_a_shift_of_the_whole_site_is_one_event():
    started, _ = anomalies(scaled(counts(LEARNED, 1), slice(28, 70), slice(None), 0.5))
    assert (started.level, started.intersection, started.approach) == ("network", None, None)
    assert started.observed / started.expected == pytest.approx(0.5, rel=0.2)


def test_a_third_of_a_town_that_changes_its_unit_is_one_anomaly():
    ticks = scaled(counts(LEARNED, 3, 18), slice(NOON, None), slice(24), 3.28)
    started, _ = anomalies(ticks)
    assert (started.intersection, tick(started)) == (None, NOON + 2)
    assert started.observed > 2 * started.expected


def test_a_lasting_shift_is_told_once_and_its_end_not_at_all():
    started, ended = anomalies(scaled(counts(LEARNED, 7), slice(NOON, 5 * DAY + NOON), 21, 0.2))
    assert ended.time - started.began_at == 86400


def test_an_anomaly_ends_when_its_approach_is_muted():
    ticks = scaled(counts(LEARNED, 1), slice(NOON, None), 21, 0.2)
    assert anomalies(ticks, mutes=[Mute("J5", "east", until=START + 86400)]) == []
    ticks.values[NOON + 6 :, 21] = np.nan
    _, ended = anomalies(ticks)
    assert tick(ended) <= NOON + 14


def test_missing_and_new_detectors_are_no_anomaly():
    ticks = counts(LEARNED, 1)
    ticks.values[NOON:, ::3] = np.nan
    renamed = (*ticks.approaches[:-4], *(Approach("New", way) for way in WAYS))
    assert anomalies(replace(ticks, approaches=renamed)) == []


def test_a_measure_beside_the_sites_own_is_watched_too(tmp_path):
    def feed(name, ticks, slowed=slice(0)):
        noise = np.random.default_rng(len(ticks)).normal(50, 3, ticks.values.shape)
        speeds = scaled(replace(ticks, values=noise.astype(np.float32)), slowed, 21, 0.3)
        for measure, part in ((Measure.COUNT, ticks), (Measure.SPEED, speeds)):
            write_feed(tmp_path / f"{name}-{measure}.csv", part, 900, measure)
        return sorted(tmp_path.glob(f"{name}-*"))

    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.learn(feed("past", counts(0, LEARNED)))
        site.replay(feed("today", counts(LEARNED, 1), slice(NOON, NOON + 4)))
        started, ended = (event for event in site.events() if isinstance(event, AnomalyEvent))
    assert (started.intersection, started.approach, started.measure) == ("J5", "east", "speed")
    assert (tick(started), tick(ended)) == (NOON + 2, NOON + 6)


def test_nothing_is_expected_before_three_days():
    assert learned(12, 2)[1].by_measure == {}


@settings(max_examples=10, deadline=None, derandomize=True)
@given(cuts=st.sets(st.integers(1, 3 * DAY - 1), max_size=20))
def test_any_chunking_with_restarts_gives_the_same_anomalies(cuts):
    ticks = scaled(counts(LEARNED, 3), slice(NOON, None), 21, 0.2)
    scaled(ticks, slice(2 * DAY + NOON, 2 * DAY + 60), slice(4), 2)
    whole = anomalies(ticks)
    assert len(whole) == 4
    assert anomalies(ticks, sorted(cuts)) == whole


@pytest.mark.skipif(not DATA.exists(), reason="needs the public data")
def test_melbournes_busiest_intersection_is_named_when_it_falls_to_a_tenth():
    city = City.melbourne()
    ticks = city.between(date(2006, 10, 16), date(2006, 10, 23))
    index = ApproachIndex(ticks.approaches)
    busiest = np.bincount(index.owner, np.nansum(ticks.values, 0)).argmax()
    scaled(ticks, slice(28, 76), index.owner == busiest, 0.1)
    with city.bench() as site:
        site.learn(city.between(date(2006, 10, 2), date(2006, 10, 16)))
        site.replay(ticks)
        started = [event for event in site.events() if event.type == "anomaly_started"]
    named = [
        e.time // 900 - ticks.numbers[28]
        for e in started
        if e.scope == index.intersections[busiest]
    ]
    assert named[0] <= 3
    assert len(started) <= 1 + 14


def test_a_centre_that_can_take_more_alarms_is_watched_more_closely():
    def threshold(anomalies_a_day):
        ticks = counts(0, LEARNED)
        for day in range(LEARNED):
            scaled(ticks, slice(day * DAY + NOON, day * DAY + NOON + 8), 3 * day, 2 + day / 4)
        with bench(tick_s=900, measure=Measure.COUNT) as site:
            site.store.save(replace(site.store.site(), anomalies_a_day=anomalies_a_day))
            site.learn(ticks)
            return site.store.load(ExpectedValues).by_measure["count"].threshold

    assert threshold(0.5) > 1.5 * threshold(5)


def test_a_finding_has_the_fields_of_its_events_in_their_order():
    assert Finding._fields == tuple(f.name for f in fields(AnomalyEvent)[len(fields(Event)) :])
