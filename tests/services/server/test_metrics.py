import subprocess

import pytest
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from modewatch.services.server.metrics import Metrics
from modewatch.services.views.scene import Incident, Unusual
from tests.services.stub_source import StubSource, mode, verdict

NETWORK = {"level": "network", "scope": "network"}
AWKWARD_NAME = 'a "b"} 1\n\\ <img src=x> Süd'


@pytest.fixture
def source():
    return StubSource()


@pytest.fixture
def metrics(source):
    return Metrics(source)


def series(metrics, name):
    """The labels and value of each series, as a scraper reads them."""
    families = text_string_to_metric_families(generate_latest(metrics.registry).decode())
    return [(s.labels, s.value) for family in families for s in family.samples if s.name == name]


def test_a_scope_has_one_mode_series_at_a_time(metrics, source):
    assert series(metrics, "modewatch_mode") == [(NETWORK | {"mode": "M2"}, 1)]
    source.change(network=verdict("no_data"))
    assert series(metrics, "modewatch_mode") == [(NETWORK | {"mode": "no_data"}, 1)]
    assert series(metrics, "modewatch_mode_confidence_ratio") == []


def test_a_rename_changes_the_info_metric_alone_and_retired_modes_leave_it(metrics, source):
    before = series(metrics, "modewatch_mode")
    source.change(network=verdict("M2", AWKWARD_NAME), modes=[mode("M2", AWKWARD_NAME)])
    assert series(metrics, "modewatch_mode") == before
    assert series(metrics, "modewatch_mode_name_info") == [
        ({"level": "network", "mode": "M2", "name": AWKWARD_NAME}, 1)
    ]


@pytest.mark.parametrize(
    ("name", "labels", "value"),
    [
        ("mode_start_timestamp_seconds", NETWORK, 1772442900),  # 2026-03-02 09:15 UTC
        ("last_reading_timestamp_seconds", {}, 1772445600),
        ("mode_confidence_ratio", NETWORK, 0.97),
        ("coverage_ratio", NETWORK, 0.9),
        ("readings_total", {"outcome": "late"}, 2),
        ("transitions_total", NETWORK | {"from_mode": "M1", "to_mode": "M2"}, 3),
        ("intersections", {"mode": "L2"}, 4),
        ("library_version", {}, 3),
        ("tick_length_seconds", {}, 10),
        ("window_length_seconds", {}, 480),
        ("window_feature", {"feature": "delta"}, 0.005),
    ],
)
def test_the_status_is_exported_in_base_units(metrics, name, labels, value):
    assert (labels, value) in series(metrics, f"modewatch_{name}")


def test_a_feed_that_never_started_looks_old_not_absent(metrics, source):
    source.change(time=None, network=verdict("learning", since=None))
    assert series(metrics, "modewatch_last_reading_timestamp_seconds") == [({}, 0)]


def test_steps_are_counted_in_buckets(metrics):
    metrics.observe_step(0.02)
    metrics.observe_step(0.2)
    assert ({"le": "0.05"}, 1) in series(metrics, "modewatch_step_duration_seconds_bucket")
    assert series(metrics, "modewatch_step_duration_seconds_count") == [({}, 2)]
    metrics.observe_commit(0.5)
    assert series(metrics, "modewatch_commit_duration_seconds_sum") == [({}, 0.5)]


def test_a_failed_job_is_counted_and_keeps_its_last_success(metrics):
    metrics.job_finished("learn", ok=True)
    success = series(metrics, "modewatch_job_last_success_timestamp_seconds")
    assert success[0][1] > 0
    assert series(metrics, "modewatch_job_failures_total") == [({"task": "learn"}, 0)]
    metrics.job_finished("learn", ok=False)
    assert series(metrics, "modewatch_job_failures_total") == [({"task": "learn"}, 1)]
    assert series(metrics, "modewatch_job_last_success_timestamp_seconds") == success


def test_promtool_finds_nothing_to_mend(metrics, source, program):
    source.change(modes=[mode("M2", AWKWARD_NAME)])
    metrics.observe_step(0.02)
    metrics.job_finished("learn", ok=True)
    command = [program("promtool"), "check", "metrics"]
    check = subprocess.run(command, input=generate_latest(metrics.registry), capture_output=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, b"")


def test_each_zone_is_exported_like_the_network(metrics, source):
    zone = {"level": "zone", "scope": "Z1"}
    source.change(zones=[verdict("M1", coverage=0.5, **zone)])
    assert (zone | {"mode": "M1"}, 1) in series(metrics, "modewatch_mode")
    assert (zone, 0.5) in series(metrics, "modewatch_coverage_ratio")
    source.change(zones=[])
    assert len(series(metrics, "modewatch_mode")) == 1


def test_a_job_stays_due_from_its_first_start_until_it_succeeds(metrics):
    metrics.job_started("learn")
    (due,) = series(metrics, "modewatch_job_due_timestamp_seconds")
    metrics.job_finished("learn", ok=False)
    metrics.job_started("learn")
    assert series(metrics, "modewatch_job_due_timestamp_seconds") == [due]
    metrics.job_finished("learn", ok=True)
    assert series(metrics, "modewatch_job_due_timestamp_seconds") == []


@pytest.mark.parametrize(("change", "silent"), [({}, 0), ({"stale": True}, 1), ({"time": None}, 1)])
def test_a_feed_is_silent_once_it_stops_and_before_it_starts(metrics, source, change, silent):
    source.change(**change)
    assert series(metrics, "modewatch_feed_silent") == [({}, silent)]


def test_notices_are_counted_from_zero_and_never_name_a_detector(metrics, source):
    def raised(name):
        return [(labels, value) for labels, value in series(metrics, f"modewatch_{name}") if value]

    source.change(incidents=[], unusual=[], fault_counts={})
    calm = generate_latest(metrics.registry).count(b"\n")
    assert series(metrics, "modewatch_incidents") == [({}, 0)]
    assert raised("unusual") == raised("detector_faults") == []

    now = source.status().time
    blocked = [
        Incident(intersection=f"J{i}", approach="north", since=now, began_at=now, value=90)
        for i in range(300)
    ]
    odd = Unusual(mode="M2", name="Peak", since=now, reason="time", **NETWORK)
    source.change(incidents=blocked, unusual=[odd], fault_counts={"missing": 4000})
    assert raised("incidents") == [({}, 300)]
    assert raised("unusual") == [(NETWORK | {"reason": "time"}, 1)]
    assert raised("detector_faults") == [({"fault": "missing"}, 4000)]
    assert generate_latest(metrics.registry).count(b"\n") == calm


@pytest.mark.parametrize("name", ["<img src=x onerror=alert(1)>", "=1+1", 'a"} 1\nup{b="\\'])
def test_a_name_stays_text(metrics, source, name):
    zone = {"level": "zone", "scope": "Z1"}
    odd = Unusual(mode="M2", name=name, since=source.status().time, reason="time", **zone)
    zones = [verdict("M2", name, **zone)]
    source.change(modes=[mode("M2", name)], zones=zones, zone_names={"Z1": name}, unusual=[odd])
    assert [labels["name"] for labels, _ in series(metrics, "modewatch_mode_name_info")] == [name]
    assert (zone | {"reason": "time"}, 1) in series(metrics, "modewatch_unusual")
    assert series(metrics, "up") == []
