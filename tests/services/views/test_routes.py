"""The routes that the page reads, against a day whose values and modes are known."""

from datetime import datetime

import httpx
import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.services.views.history import present
from modewatch.streaming.edits import make_edit
from modewatch.streaming.edits.modes import AttachPlan, DetachPlan, Merge, RenameMode
from modewatch.streaming.store.checkpoints import Communities
from modewatch.streaming.store.measured import trim_history
from modewatch.streaming.ticks import Ticks
from tests.services.town import PAST, TODAY, at, found, opened


@pytest.fixture
def get(town):
    with town.served() as url, httpx.Client(base_url=f"{url}/api/v1", trust_env=False) as client:

        def get(path, status=200, **parameters):
            response = client.get(path, params=parameters)
            assert response.status_code == status, response.text
            return response.json()

        yield get


def by_approach(get, values):
    shown = get("map")
    ids = [(shown["intersections"][way["place"]]["id"], way["name"]) for way in shown["approaches"]]
    return dict(zip(ids, values, strict=True))


def planted(ticks, row):
    return pytest.approx(dict(zip(ticks.approaches, ticks.values[row], strict=True)), abs=0.15)


def hour_of(time):
    moment = datetime.fromisoformat(time)
    return moment.hour + moment.minute / 60


def test_the_map_lays_each_approach_on_its_street(get):
    shown = get("map")
    place = next(n for n, place in enumerate(shown["intersections"]) if place["id"] == "J4")
    west = next(w for w in shown["approaches"] if (w["place"], w["name"]) == (place, "west"))
    assert west["label"] == "High St from the west"
    assert west["path"] == [0, 150, -300, 150]
    assert len(shown["roads"]) == 7
    assert [area["id"] for area in shown["areas"]] == ["Z1", "Z2"]


def test_communities_appear_once_they_are_stored(get, town):
    assert get("map")["communities"] == []
    town.store.save(Communities({f"J{n}": 1 + n // 3 for n in range(6)}, ("Low", "High")))
    town.show()
    found = {c["summary"]: np.sign(c["centre"][1]) for c in get("map")["communities"]}
    assert found == {"Low": -1, "High": 1}


def test_the_present_has_the_latest_values_and_none_once_the_feed_is_silent(get, town):
    assert by_approach(get, get("moment")["values"]) == planted(TODAY, 7 * 60 - 1)
    town.show(stale=True)
    assert set(get("moment")["values"]) == {None}


def test_a_detector_that_is_not_heard_is_missing_and_not_zero(get, town):
    values = TODAY.values.copy()
    values[7 * 60 :, 0] = np.nan
    town.run_until(at(7, 10), Ticks(TODAY.numbers, TODAY.approaches, values))
    for moment in (get("moment"), get("moment", at="2026-03-04T07:09")):
        missing = [key for key, v in by_approach(get, moment["values"]).items() if v is None]
        assert missing == [TODAY.approaches[0]]


def test_a_past_moment_has_its_own_values_modes_and_incidents(get, town):
    town.block(at(3), at(3, 30))
    during = get("moment", at="2026-03-04T03:10")
    assert by_approach(get, during["values"]) == planted(TODAY, 3 * 60 + 9)
    assert (during["scene"]["network"]["mode"], during["watched"]) == ("M1", True)
    assert [incident["intersection"] for incident in during["scene"]["incidents"]] == ["J4"]
    for time in ("02:59", "03:30"):
        assert get("moment", at=f"2026-03-04T{time}")["scene"]["incidents"] == []
    drivers = get("moment", at="2026-03-04T06:30")["scene"]["changes"]["network"]["drivers"]
    assert drivers == get("status")["changes"]["network"]["drivers"] != []


def test_learned_history_can_be_visited_and_says_that_nobody_watched_it(get):
    moment = get("moment", at="2026-03-03T17:00")
    assert by_approach(get, moment["values"]) == planted(PAST, 41 * 60 - 1)
    assert (moment["scene"]["network"]["mode"], moment["watched"]) == ("M3", False)


def test_thinned_history_gives_the_mean_of_its_longer_row(get, town, monkeypatch):
    monkeypatch.setattr("modewatch.streaming.store.measured.FINE_DAYS", 1)
    trim_history(town.store)
    town.show()
    mean = dict(zip(PAST.approaches, PAST.values[480:495].mean(0), strict=True))
    values = get("moment", at="2026-03-02T08:05")["values"]
    assert by_approach(get, values) == pytest.approx(mean, abs=0.15)
    assert get("intersection", id="J0", date="2026-03-02")["step_s"] == 900


def test_a_day_is_local_and_stands_beside_the_usual_one(get):
    day = get("day")
    assert (day["start"], day["end"]) == ("2026-03-04T00:00:00+05:30", "2026-03-05T00:00:00+05:30")
    told = [(stay["mode"], stay["source"]) for stay in day["stays"]]
    assert told == [("M1", "hindsight"), ("M1", "announced"), ("M2", "announced")]
    assert hour_of(day["stays"][2]["start"]) == pytest.approx(6, abs=0.15)
    assert [stay["mode"] for stay in day["usual"]["stays"]] == ["M1", "M2", "M1", "M3", "M1"]


def test_a_day_follows_renames_and_merges(get, town):
    make_edit(town.folder, RenameMode(mode="M2", name="Rush"), by="test")
    make_edit(town.folder, Merge(mode="M3", into="M2"), by="test")
    town.show()
    stays = get("day", date="2026-03-03")["stays"]
    assert [stay["name"] for stay in stays if stay["mode"] != "M1"] == ["Rush", "Rush"]


def test_an_advisory_ends_at_its_expiry(get, town):
    make_edit(town.folder, AttachPlan(mode="M1", plan="Off peak", valid_s=1800), by="test")
    town.run_until(at(10, 20))
    assert get("status")["changes"]["network"]["advisory"]["plan"] == "Off peak"
    town.run_until(at(10, 45))
    assert get("status")["changes"]["network"]["advisory"] is None


def test_advice_follows_the_plan_in_force_for_as_long_as_the_mode(get, town):
    def advised(edit):
        make_edit(town.folder, edit, by="test")
        town.show()
        advisory = get("status")["changes"]["network"]["advisory"]
        return advisory and advisory["plan"]

    town.run_until(at(12))  # the mode began two hours ago
    assert advised(AttachPlan(mode="M1", plan="Of peak")) == "Of peak"
    assert advised(AttachPlan(mode="M1", plan="Off peak")) == "Off peak"
    assert advised(DetachPlan(mode="M1")) is None


def test_an_intersections_day_has_five_minute_means(get):
    day = get("intersection", id="J0")
    north = next(series["values"] for series in day["series"] if series["approach"] == "north")
    assert north[:84] == pytest.approx(TODAY.values[:420, 0].reshape(-1, 5).mean(1), abs=0.15)
    assert north[84:] == [None] * 204
    assert day["stays"][-1]["mode"].startswith("L")


def test_events_come_latest_first_a_page_at_a_time(get, town):
    town.block(at(7))
    every = get("events")
    first = get("events", limit=2)
    assert first[0]["type"] == "incident_started"
    assert first + get("events", before=first[-1]["sequence"]) == every
    assert [e["mode"] for e in get("events", topic="modes", scope="network")] == ["M2", "M1"]
    assert {e["level"] for e in get("events", topic="intersections")} == {"intersection"}


def test_a_status_lists_a_bounded_number_of_faults_and_counts_them_all(get, town, monkeypatch):
    monkeypatch.setattr("modewatch.services.views.open_episodes.MAX_FAULTS", 2)
    for id_ in ("J0", "J1", "J2"):
        details = {"intersection": id_, "approach": "west", "fault": "erratic"}
        town.announce("detector_fault", at(7), "intersection", id_, **details)
    status = get("status")
    assert [fault["intersection"] for fault in status["faults"]] == ["J1", "J2"]
    assert status["fault_counts"] == {"erratic": 3}


def test_what_is_not_there_is_not_found(get):
    get("moment", 404, at="2026-03-04T07:01")
    get("moment", 404, at="0001-01-01T00:00:00+14:00")
    get("day", 404, date="9999-12-31")
    get("intersection", 404, id="J9")
    for path in ("day", "cards", "windows"):
        get(path, 404, scope="Z9")
    assert get("day", date="1970-01-01")["stays"] == []
    assert get("moment", at="1970-01-01T00:00")["scene"]["network"]["mode"] == "no_data"


@pytest.mark.parametrize(("measure", "heaviest"), [("count", "north"), ("speed", "east")])
def test_a_high_count_and_a_low_speed_are_heavy(tmp_path, measure, heaviest):
    with opened(found(tmp_path, network=None, measure=Measure(measure))) as town:
        town.run_until(at(7))  # values are high from the north, and low where they were high before
        snapshot = town.status_builder.snapshot()
    loads = np.array(present(snapshot).loads)
    own = np.array([approach.name == heaviest for approach in snapshot.approaches])
    other = {"north": "east", "east": "north"}[heaviest]
    others = np.array([approach.name == other for approach in snapshot.approaches])
    assert loads[own].mean() > 0.5 > loads[others].mean()
