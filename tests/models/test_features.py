import numpy as np
import pytest
from scipy.signal import lfilter

from modewatch.models.features.moments import VALUE, Downsampler, tick_rows
from modewatch.models.features.presence import Presence
from modewatch.models.features.windows import Cutter, describe, windows_of
from modewatch.models.measures import Measure

NAN = np.nan


def minutes(values, start=0):
    values = np.asarray(values, np.float32)
    times = start + 10 * np.arange(len(values))
    rows = tick_rows(times, values, before=values[0], tick_s=10, measure=Measure.QUEUE_M)
    return Downsampler(60).add(rows)


def adaptive_windows(rows):
    return windows_of(rows, Cutter.start(60).cut(rows, int(rows.end[-1])))


def held(*column):
    values = np.array(column, np.float32)[:, None]
    return Presence(10).update(np.arange(len(values)), values)


def test_a_windows_features_are_those_of_its_ticks():
    rng = np.random.default_rng(0)
    swings = 50 + lfilter([1], [1, -0.7], rng.normal(0, 4, 7200))
    rising = 20 + 0.01 * np.arange(7200) + rng.normal(size=7200)
    rows = minutes(np.column_stack([swings, rising]))
    found = describe(rows, np.array([len(rows)])).features
    assert found.mu[0] == pytest.approx([swings.mean(), rising.mean()], rel=1e-4)
    assert found.sigma[0] == pytest.approx([swings.std(), rising.std()], rel=1e-2)
    assert found.tau[0, 0] == pytest.approx(np.corrcoef(swings[1:], swings[:-1])[0, 1], abs=0.01)
    assert found.delta[0] == pytest.approx([0, 0.001], abs=2e-5)


def test_a_missing_value_is_left_out_and_never_counts_as_zero():
    rows = minutes([[30, NAN], [NAN, NAN], [60, NAN], [30, NAN], [NAN, NAN], [NAN, NAN]])
    np.testing.assert_array_equal(rows.moments[0, VALUE], [40, NAN])


def test_a_slower_detector_holds_its_value_for_its_own_interval_only():
    values, _ = held(1, NAN, NAN, 2, NAN, NAN, 3, NAN, NAN, NAN, NAN)
    np.testing.assert_array_equal(values[3:, 0], [2, 2, 2, 3, 3, 3, NAN, NAN])


def test_a_lost_reading_is_not_filled_in_and_does_not_end_the_reporting():
    values, reporting = held(1, 2, 3, NAN, 5, *[NAN] * 8)
    np.testing.assert_array_equal(values[:6, 0], [1, 2, 3, NAN, 5, NAN])
    assert reporting[:11].all()
    assert not reporting[11:].any()


@pytest.mark.parametrize("seed", range(3))
def test_windows_near_a_change_are_at_most_half_as_long_as_in_steady_traffic(seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(5, 60, (6, 40)).repeat(540, axis=0)
    rows = minutes(rng.gamma(2, means / 2))
    windows = adaptive_windows(rows)
    length_s, since_min = windows.of_rows(windows.duration_s), np.arange(len(rows)) % 90
    assert windows.first[0] == 0
    assert (windows.first[1:] == windows.stop[:-1]).all()
    assert length_s[90:][since_min[90:] < 8].mean() <= length_s[since_min > 30].mean() / 2


def test_no_window_spans_a_gap():
    values = np.random.default_rng(0).gamma(2, 10, (1200, 4))
    rows = minutes(values)[np.r_[0:93, 130:200]]
    assert 93 in adaptive_windows(rows).stop
