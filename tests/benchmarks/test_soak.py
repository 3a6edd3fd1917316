"""A small town's first 90 days. The benchmark `soak` does the same for a city."""

from benchmarks.soak import soak
from modewatch.simulators.planted_season import Season, at
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import Zonings


def test_modes_and_store_stay_bounded_and_the_morning_peak_keeps_its_id(tmp_path):
    days = list(soak(Season(7, 2, tick_s=900, seed=1), tmp_path, zones=2))
    mornings = [day.morning for n, day in enumerate(days) if n >= 6 and at(n, 0).weekday() < 5]
    assert mornings[0] == mornings[-1] != days[-2].morning  # a Tuesday, a Monday and a Sunday
    assert mornings.count(mornings[0]) >= 0.9 * len(mornings)
    assert max(day.modes for day in days) <= 10
    assert all(day.store_mb <= day.bound_mb for day in days)
    with Store.reading(tmp_path) as store:
        assert Zonings(store).latest_version() < 15  # a daily partition that moves nothing is none
