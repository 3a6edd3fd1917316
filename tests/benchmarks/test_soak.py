"""A small town's first 90 days. The benchmark `soak` does the same for a city."""

from benchmarks.soak import soak
from modewatch.simulators.planted_season import Season
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import Edits, Zonings


def test_every_bound_holds_through_late_senders_new_ids_and_changes_of_plan(tmp_path):
    days, checks = soak(Season(7, 2, tick_s=1800, seed=1), tmp_path, zones=2)
    assert [check for check in checks if not check.holds] == []
    assert max(day.modes for day in days) <= 10
    with Store.reading(tmp_path) as store:
        assert Zonings(store).latest_version() < 15  # a daily partition that moves nothing is none
        assert [logged.edit["action"] for logged in Edits(store).log()] == 2 * ["rename_detectors"]
