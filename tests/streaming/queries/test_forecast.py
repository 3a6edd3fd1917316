from dataclasses import replace
from datetime import date

import pytest

from modewatch.models.timeline import Stay, between
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.queries.forecast import ForecastCache, brier, forecast_record, trials
from tests.streaming.weeks import FIRST, SITE, at, ids_of, learned, town

TUESDAY, SUNDAY, EASTER_MONDAY = date(2026, 3, 24), date(2026, 4, 12), date(2026, 4, 6)


@pytest.fixture(scope="module")
def area():
    with learned() as site:
        return site.library.areas["network"]


def ahead(area, regime, day, since, now):
    ids = ids_of(area)
    stay = Stay(at(day, since), None, ids[regime])
    made = ForecastCache().forecast(SITE, "network", area, [stay], at(day, now))
    assert [sum(p.chances.values()) for p in made] == pytest.approx([1, 1, 1])
    return [next(name for name in ids if ids[name] == p.mode) for p in made]


def test_the_forecast_knows_the_clock_and_the_type_of_day(area):
    assert ahead(area, "night", TUESDAY, -2.75, 6.5) == ["night", "night", "morning"]
    assert ahead(area, "night", SUNDAY, -2.75, 6.5) == ["night"] * 3
    assert ahead(area, "night", EASTER_MONDAY, -2.75, 6.5) == ["night"] * 3


def test_a_peak_at_night_is_not_expected_to_vanish_at_once(area):
    assert ahead(area, "morning", TUESDAY, 2, 2.25)[0] == "morning"


def test_an_hour_of_history_gives_a_modest_forecast(area):
    a, b = area.ids[:2]
    stays = Stay(0, 1800, a), Stay(1800, 3600, b)
    young = replace(area, stays=stays, backtested=stays)
    soon, _, later = ForecastCache().forecast(SITE, "network", young, [Stay(1800, None, b)], 3600)
    assert soon.mode == b
    assert later.chances[b] < soon.chances[b] < 0.95


def test_there_is_no_forecast_without_a_mode(area):
    assert not ForecastCache().forecast(SITE, "network", area, [Stay(0, None, "unknown")], 900)
    assert not ForecastCache().forecast(SITE, "network", None, [], 900)


def test_the_brier_score_runs_from_0_to_2():
    assert [brier({"A": 1}, "A"), brier({"A": 1}, "unknown")] == [0, 2]
    assert brier({"A": 0.75, "B": 0.25}, "B") == 0.75**2 + 0.75**2


def test_the_record_holds_what_was_shown_then_and_knows_no_future():
    with learned(7) as site:
        start, shown, forecasts = at(date(2026, 3, 9)), {}, ForecastCache()
        pipeline, ticks = Pipeline(site.store), town(date(2026, 3, 9), 2)
        for i in range(len(ticks)):
            pipeline.feed(ticks[i : i + 1], pipeline.progress.outcomes)
            area, stays = pipeline.in_force.library.areas["network"], pipeline.timelines["network"]
            for made in forecasts.forecast(SITE, "network", area, stays, pipeline.time):
                shown[pipeline.time, made.horizon_s] = made
        pipeline.commit()
        announced = between(stays, 0, pipeline.time + 1)
        again = list(trials(site.store, announced, start, pipeline.time))
    assert len(again) > 500
    assert all(t.prediction == shown[t.time, t.prediction.horizon_s] for t in again)


def test_days_that_the_library_had_already_seen_are_not_scored():
    with learned(7) as site:
        stays = between(site.replay(town(FIRST, 2), freeze=True), 0, at(date(2026, 3, 4)))
        assert len(stays) > 8
        assert forecast_record(site.store, stays, at(FIRST), at(date(2026, 3, 4))) == []
