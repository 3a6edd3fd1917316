from itertools import accumulate

import pytest

from modewatch.models.modes.transitions import Forecaster, Stay, dwell_times, transition_counts


def timeline(*visits):
    starts = [0, *accumulate(60 * minutes for _, minutes in visits)]
    return [Stay(a, b, mode) for a, b, (mode, _) in zip(starts, starts[1:], visits, strict=False)]


def test_nothing_is_counted_across_a_gap():
    stays = timeline(("A", 5), ("B", 10), ("A", 20), ("no_data", 90), ("B", 40), ("A", 7))
    assert transition_counts(stays) == {("A", "B"): 1, ("B", "A"): 2}
    assert dwell_times(stays) == {"B": [600]}


def test_the_forecast_knows_how_long_a_mode_lasts_and_what_follows_it():
    stays = timeline(*[("A", 120), ("B", 30), ("C", 120)] * 20)
    forecaster = Forecaster(stays, ["A", "B", "C"], horizon_s=3600)

    def ahead(mode, elapsed_min):
        return [
            forecaster.likeliest(mode, elapsed_s=60 * elapsed_min, ahead_s=s)[0]
            for s in (900, 3600)
        ]

    assert ahead("A", 10) == ["A", "A"]
    assert ahead("B", 5) == ["B", "C"]
    assert ahead("B", 28) == ["C", "C"]
    assert forecaster.likeliest("A", elapsed_s=0, ahead_s=900)[1] > 0.95


def test_a_new_mode_is_not_expected_to_last_for_ever():
    forecaster = Forecaster(timeline(("A", 60), ("B", 60), ("C", 20)), [*"ABC"], horizon_s=3600)
    soon, later = (forecaster.likeliest("C", elapsed_s=1200, ahead_s=s) for s in (900, 3600))
    assert soon[0] == "C"
    assert later[1] < soon[1] < 0.9


def test_the_only_mode_is_expected_to_go_on():
    forecaster = Forecaster(timeline(("A", 60)), ["A"], horizon_s=3600)
    assert forecaster.likeliest("A", elapsed_s=9e6, ahead_s=3600) == ("A", pytest.approx(1))
