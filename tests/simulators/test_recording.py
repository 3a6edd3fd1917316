import csv
import datetime as dt
import itertools
import random
import sys

import pytest
from sumolib.net import readNet

from modewatch.simulators import demo, recording
from modewatch.simulators.demand import Flow, draw_trips
from modewatch.simulators.schedules import build_schedule
from modewatch.streaming.errors import InputError

SHORT = {
    "network_seed": 20,
    "seed": 1,
    "schedule": [("night", 5), ("morning", 10)],
    "date": dt.date(2026, 3, 3),
    "size": 5,
}


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def run(sumo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    recording.record(folder, **SHORT)
    return folder


def test_every_approach_reports_every_ten_seconds_and_queues_follow_demand(run):
    feed = rows(run / "queues.csv")
    assert len({row["intersection"] for row in feed}) == 25
    assert len(feed) == 90 * len({row["approach"] for row in feed})
    first_third = sum(float(row["queue_m"]) for row in feed[: len(feed) // 3])
    last_third = sum(float(row["queue_m"]) for row in feed[-len(feed) // 3 :])
    assert last_third > 5 * first_third > 0
    assert (run / "truth.csv").read_text().splitlines()[1:] == [
        "2026-03-03T00:00:00Z,2026-03-03T00:05:00Z,night",
        "2026-03-03T00:05:00Z,2026-03-03T00:15:00Z,morning",
    ]


def test_equal_arguments_give_equal_files(run, tmp_path):
    recording.record(tmp_path, **SHORT)
    for name in ("city.net.xml", "queues.csv"):
        assert (tmp_path / name).read_bytes() == (run / name).read_bytes()


def test_an_incident_holds_a_queue_on_the_approach_that_it_names(run, tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "INCIDENT_START_S", 400)
    recording.record(tmp_path, **SHORT, incident=True)
    [incident] = rows(tmp_path / "incident.csv")

    def shortest_late_queue_m(folder):
        feed = [r for r in rows(folder / "queues.csv") if r["approach"] == incident["approach"]]
        return min(float(row["queue_m"]) for row in feed[-12:])

    assert shortest_late_queue_m(tmp_path) > 30 > shortest_late_queue_m(run)


@pytest.mark.parametrize(
    ("change", "remedy"),
    [
        ({"schedule": "weekly"}, "choose from paper"),
        ({"size": 2}, "5 or more"),
        ({"incident": True}, "lengthen it"),
    ],
)
def test_a_run_that_cannot_work_is_refused_before_anything_is_written(tmp_path, change, remedy):
    with pytest.raises(InputError, match=remedy):
        recording.record(tmp_path / "run", **SHORT | change)
    assert not (tmp_path / "run").exists()


def test_without_sumo_the_error_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sumo", None)
    with pytest.raises(InputError, match=r"pip install '\.\[sumo\]'"):
        recording.record(tmp_path, **SHORT)


@pytest.mark.parametrize("seed", range(5))
def test_a_shuffled_schedule_visits_each_scenario_three_times_never_in_a_row(seed):
    segments = build_schedule("shuffled", random.Random(seed))
    expected = sorted(3 * ["morning", "evening", "district", "mixed"])
    assert sorted(segment.scenario for segment in segments) == expected
    for a, b in itertools.pairwise(segments):
        assert a.scenario != b.scenario
        assert a.end_s == b.start_s


def test_across_a_ramp_the_old_demand_fades_as_the_new_one_rises():
    a, b = readNet(str(demo.NETWORK)).getEdges()[:2]
    demand = {"old": [Flow(a, b, 6000)], "new": [Flow(b, a, 6000)]}
    rng = random.Random(0)
    segments = build_schedule([("old", 0), ("ramp", 60), ("new", 0)], rng)
    trips = list(draw_trips(segments, demand, rng))
    for origin, centroid_s in ((a, 1200), (b, 2400)):  # of a falling and a rising triangle
        seconds = [second for second, xml in trips if f'from="{origin.getID()}"' in xml]
        assert sum(seconds) / len(seconds) == pytest.approx(centroid_s, abs=75)
