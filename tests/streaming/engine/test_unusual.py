"""Loud about a peak at night, and quiet about holidays, clock changes and an early peak."""

from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from modewatch.models.measures import Measure
from modewatch.models.timeline import Stay
from modewatch.simulators.rig import bench
from modewatch.streaming.engine.preprocess import Preprocessor
from modewatch.streaming.engine.step import Engine, EngineState, Output
from modewatch.streaming.engine.unusual import Size
from modewatch.streaming.store.codec import decode, encode
from modewatch.streaming.ticks import Approach, ApproachIndex
from tests.streaming.weeks import FIRST, SITE, at, ids_of, learned, town

TUESDAY = date(2026, 3, 24)
NIGHT_PEAK = ("morning", at(TUESDAY, 2), at(TUESDAY, 4))


@pytest.fixture(scope="module")
def known():
    with learned() as site:
        return site.library, site.store.approaches()


def unusual(known, ticks, *, site=SITE, cuts=(), later=None):
    """`later` is the library from the first cut on. The engine restarts at every cut."""
    (library, approaches), output = known, Output()
    state = EngineState(Preprocessor.start(SITE.measure, 900))
    for start, stop in pairwise([0, *cuts, len(ticks)]):
        Engine(state, ApproachIndex(approaches), library, site).step(ticks[start:stop], output)
        state, library = decode(EngineState, encode(state)), later or library
    return [event for event in output.events if event.type.startswith("unusual")]


def with_history(known, stays):
    area = replace(known[0].areas["network"], stays=tuple(stays), backtested=tuple(stays))
    return replace(known[0], areas={"network": area}), known[1]


def test_a_morning_peak_at_two_is_one_episode(known):
    started, ended = unusual(known, town(TUESDAY, 1, NIGHT_PEAK))
    ids, details = ids_of(known[0].areas["network"]), started.details
    assert (started.type, ended.type) == ("unusual_started", "unusual_ended")
    assert (details["reason"], details["probability"]) == ("time", 0)
    assert (details["mode"], details["usual"]) == (ids["morning"], ids["night"])
    assert at(TUESDAY, 2) < started.time <= at(TUESDAY, 2.5)
    assert at(TUESDAY, 4) < ended.time <= at(TUESDAY, 4.5)


def test_a_weekday_peak_on_a_sunday_is_unusual(known):
    sunday = date(2026, 4, 12)
    assert len(unusual(known, town(sunday, 1, ("morning", at(sunday, 7), at(sunday, 9))))) == 2


def test_a_clock_change_easter_and_an_early_peak_are_normal(known):
    early = "morning", at(TUESDAY, 6.5), at(TUESDAY, 7)
    assert unusual(known, town(TUESDAY, 16, early)) == []


@pytest.mark.parametrize(
    ("day", "holidays", "normal"),
    [
        (date(2026, 4, 6), "none", False),
        (date(2026, 6, 4), None, True),
        (date(2026, 6, 4), "DE-HH", False),
    ],
)
def test_a_quiet_weekday_is_normal_only_where_it_may_be_a_holiday(known, day, holidays, normal):
    assert (unusual(known, town(day, 1), site=replace(SITE, holidays=holidays)) == []) == normal


def test_a_holiday_on_which_people_work_is_normal_too(known):
    day = date(2026, 4, 6)
    working = ("day", at(day, 7), at(day, 21)), ("morning", at(day, 7), at(day, 9))
    assert unusual(known, town(day, 1, *working)) == []


def test_nothing_is_unusual_until_three_working_days_have_been_seen(known):
    def after(days):
        stays = known[0].areas["network"].stays
        stays = [stay for stay in stays if stay.start < at(FIRST + timedelta(days))]
        stays[-1] = stays[-1]._replace(end=at(FIRST + timedelta(days)))
        return unusual(with_history(known, stays), town(TUESDAY, 1, NIGHT_PEAK))

    assert (len(after(2)), len(after(3))) == (0, 2)


def test_traffic_that_does_not_go_by_the_clock_is_never_at_the_wrong_time(known):
    ids, rng = known[0].areas["network"].ids, np.random.default_rng(0)
    bounds = pairwise(range(at(FIRST), at(FIRST + timedelta(4)) + 1, 4 * 3600))
    random = with_history(known, [Stay(a, b, str(rng.choice(ids))) for a, b in bounds])
    assert unusual(random, town(TUESDAY, 3, NIGHT_PEAK)) == []


def test_an_improbable_transition_is_news_for_half_an_hour(known):
    """Both modes are normal at about nine, but the night never follows the morning peak."""
    ticks = town(
        TUESDAY,
        1,
        ("morning", at(TUESDAY, 6), at(TUESDAY, 7)),
        ("night", at(TUESDAY, 7), at(TUESDAY, 8)),
    )
    started, ended = unusual(known, ticks)
    ids, details = ids_of(known[0].areas["network"]), started.details
    assert details["reason"] == "transition"
    assert (details["previous"], details["mode"]) == (ids["morning"], ids["night"])
    assert ended.time - details["began_at"] == 1800


def test_an_episode_ends_with_the_data_or_with_its_zone(known):
    ticks = town(TUESDAY, 1, NIGHT_PEAK)
    gap = np.r_[:12, 60:96]
    broken = replace(ticks, numbers=ticks.numbers[gap], values=ticks.values[gap])
    assert [e.time < at(TUESDAY, 6) for e in unusual(known, broken)] == [True, True]

    library, approaches = known
    zoned = replace(library, version=9, areas=library.areas | {"Z1": library.areas["network"]})
    events = unusual((zoned, approaches), ticks, cuts=[12], later=library)
    assert [(e.type, e.level, e.time) for e in events if e.scope == "Z1"][1:] == [
        ("unusual_ended", "zone", at(TUESDAY, 3))
    ]


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.sets(st.integers(1, 30), min_size=1, max_size=5))
def test_episodes_depend_on_neither_chunks_nor_restarts(known, cuts):
    ticks = town(TUESDAY, 1, NIGHT_PEAK)
    assert unusual(known, ticks, cuts=sorted(cuts)) == unusual(known, ticks) != []


def replayed_after_two_weeks(ticks):
    with bench(tick_s=900, measure=Measure.COUNT) as site:
        site.store.save(SITE)
        site.learn(town(FIRST, 14))
        site.replay(ticks, freeze=True)
        return [event for event in site.events() if event.type == "unusual_started"]


def test_an_episode_says_how_large_it_is_and_where_among_those_that_report():
    calm, ticks = town(TUESDAY, 1), town(TUESDAY, 1, NIGHT_PEAK)
    ticks.values[:, :4] = np.nan
    (started,) = replayed_after_two_weeks(ticks)
    row = np.searchsorted(900 * (ticks.numbers + 1), started.time)
    assert started.observed == pytest.approx(np.nanmean(ticks.values[row]), rel=0.05)
    assert started.expected == pytest.approx(calm.values[row, 4:].mean(), rel=0.25)
    off = np.nan_to_num(abs(ticks.values[row] - calm.values[row])).reshape(-1, 4).sum(1)
    assert off[int(started.intersection[1:])] > 0.9 * off.max()


def test_a_mode_is_no_news_where_the_traffic_is_nearly_as_usual():
    index = ApproachIndex([Approach("A", "n"), Approach("B", "n"), Approach("C", "n")])

    def large(*observed):
        return Size.of(np.array(observed), np.full(3, 100.0), np.arange(3), index).large

    assert [large(110, 95, 108), large(110, np.nan, 95)] == [False, False]
    assert [large(120, 120, 120), large(40, 160, 100)] == [True, True]
