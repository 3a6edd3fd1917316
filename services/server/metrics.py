"""What Prometheus scrapes. The number of series grows with modes, never with detectors."""

import time
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from ...models.health.faults import FAULTS
from ...streaming.refit.apply import Fate
from ..views.scene import Status, StatusSource, Verdict, Window

if TYPE_CHECKING:
    from ...streaming.sources.kafka.consumer import KafkaSource

# From a small town's step to the shortest tick, with an edge at the 50 ms that a city may take.
STEP_BUCKETS_S = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10)


class Metrics:
    """One service's metrics, in a registry of their own. Safe to use from any thread."""

    def __init__(self, source: StatusSource) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_StatusCollector(source))
        self._step_s = Histogram(
            "modewatch_step_duration_seconds",
            "Time that the engine took over one tick.",
            buckets=STEP_BUCKETS_S,
            registry=self.registry,
        )
        self._commit_s = Histogram(
            "modewatch_commit_duration_seconds",
            "Time that it took to store the ticks and readings since the commit before.",
            buckets=STEP_BUCKETS_S,
            registry=self.registry,
        )
        # The label is `task` because Prometheus keeps `job` for the target that it scrapes.
        self._job_failures = Counter(
            "modewatch_job_failures_total",
            "Background jobs that failed.",
            ["task"],
            registry=self.registry,
        )
        self._job_success = Gauge(
            "modewatch_job_last_success_timestamp_seconds",
            "When a background job last succeeded, by the wall clock.",
            ["task"],
            registry=self.registry,
        )
        # Jobs run when the data calls for them, so the age of the last success says little.
        self._job_due = Gauge(
            "modewatch_job_due_timestamp_seconds",
            "Since when a background job has been running or failing; absent once it succeeds.",
            ["task"],
            registry=self.registry,
        )
        self._due: dict[str, float] = {}
        self._refits = Counter(
            "modewatch_refits_total",
            "Refits that ended, by what became of their result.",
            ["result"],
            registry=self.registry,
        )
        for fate in Fate:
            self._refits.labels(fate)

    def refit_ended(self, fate: Fate) -> None:
        self._refits.labels(fate).inc()

    def watch_kafka(self, source: "KafkaSource") -> None:
        self.registry.register(_KafkaCollector(source))

    def observe_step(self, seconds: float) -> None:
        self._step_s.observe(seconds)

    def observe_commit(self, seconds: float) -> None:
        self._commit_s.observe(seconds)

    def job_started(self, job: str) -> None:
        self._job_due.labels(job).set(self._due.setdefault(job, time.time()))

    def job_finished(self, job: str, *, ok: bool) -> None:
        self.job_started(job)
        failures = self._job_failures.labels(job)  # starts at 0, so increase() sees a first failure
        if ok:
            self._job_success.labels(job).set_to_current_time()
            self._job_due.remove(job)
            del self._due[job]
        else:
            failures.inc()


class _StatusCollector(Collector):
    """Builds its series afresh for each scrape, so that a mode that has ended leaves none."""

    def __init__(self, source: StatusSource) -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        status = self._source.status()
        yield from _verdicts([status.network, *status.zones])
        yield from _episodes(status)
        yield from _library(status)
        yield from _feed(status)
        yield from _window(status.window) if status.window else ()


class _KafkaCollector(Collector):
    def __init__(self, source: "KafkaSource") -> None:
        self._source = source

    def collect(self) -> Iterator[Metric]:
        lag = self._source.lag
        yield GaugeMetricFamily(
            "modewatch_kafka_up",
            "1 while Kafka answers.",
            value=not self._source.connection.trouble,
        )
        yield GaugeMetricFamily(
            "modewatch_kafka_lag_records",
            "Records in the readings topic that the service has not merged yet.",
            value=lag.records,
        )
        yield GaugeMetricFamily(
            "modewatch_kafka_caught_up_timestamp_seconds",
            "When every partition was last read to its end, by the broker's clock.",
            value=lag.caught_up,
        )
        yield GaugeMetricFamily(
            "modewatch_kafka_unattended_partitions",
            "Partitions on which no worker reports. No tick closes while there is one.",
            value=lag.unattended,
        )
        yield CounterMetricFamily(
            "modewatch_kafka_skipped_offsets_total",
            "Offsets of the readings topic that were gone before they were read.",
            value=lag.skipped,
        )


def _verdicts(verdicts: list[Verdict]) -> Iterator[Metric]:
    scope_labels = ["level", "scope"]
    mode = GaugeMetricFamily(
        "modewatch_mode",
        "Always 1. The label gives the scope's mode: an id, learning, unknown or no_data.",
        labels=[*scope_labels, "mode"],
    )
    since = GaugeMetricFamily(
        "modewatch_mode_start_timestamp_seconds",
        "When the scope's current mode began, in event time.",
        labels=scope_labels,
    )
    confidence = GaugeMetricFamily(
        "modewatch_mode_confidence_ratio",
        "Chance that hindsight will agree with the scope's mode; absent while it has none.",
        labels=scope_labels,
    )
    coverage = GaugeMetricFamily(
        "modewatch_coverage_ratio",
        "Share of the scope's approaches that report.",
        labels=scope_labels,
    )
    for verdict in verdicts:
        scope = [verdict.level, verdict.scope]
        mode.add_metric([*scope, verdict.mode], 1)
        coverage.add_metric(scope, verdict.coverage)
        if verdict.since is not None:
            since.add_metric(scope, verdict.since.timestamp())
        if verdict.confidence is not None:
            confidence.add_metric(scope, verdict.confidence)
    yield from (mode, since, confidence, coverage)


def _episodes(status: Status) -> Iterator[Metric]:
    """Counts only. The page and the API say where."""
    yield GaugeMetricFamily(
        "modewatch_incidents", "Blockages that are open.", value=len(status.incidents)
    )
    yield GaugeMetricFamily(
        "modewatch_anomalies",
        "Places that are far from what is expected of them.",
        value=len(status.anomalies),
    )
    unusual = GaugeMetricFamily(
        "modewatch_unusual",
        "1 while the scope's mode is unusual: for the time, or after the mode before it.",
        labels=["level", "scope", "reason"],
    )
    episodes = {(episode.level, episode.scope, episode.reason) for episode in status.unusual}
    for verdict in (status.network, *status.zones):
        for reason in ("time", "transition"):
            labels = verdict.level, verdict.scope, reason
            unusual.add_metric(labels, labels in episodes)
    faults = GaugeMetricFamily(
        "modewatch_detector_faults", "Faulty detectors that are not muted.", labels=["fault"]
    )
    for fault in filter(None, FAULTS):
        faults.add_metric([fault], status.fault_counts.get(fault, 0))
    yield from (unusual, faults)
    yield GaugeMetricFamily(
        "modewatch_detectors_replaced",
        "Detectors that have vanished within a week while as many appeared, as after a renaming.",
        value=status.detectors.replaced,
    )


def _library(status: Status) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "modewatch_library_version",
        "Version of the library of modes in force; 0 before the first.",
        value=status.library,
    )
    names = InfoMetricFamily("modewatch_mode_name", "The name of each mode in the library.")
    for mode in status.modes:
        names.add_metric([], {"level": mode.level, "mode": mode.id, "name": mode.name})
    transitions = CounterMetricFamily(
        "modewatch_transitions_total",
        "Changes from one mode to another.",
        labels=["level", "scope", "from_mode", "to_mode"],
    )
    by_scope = {status.network.scope: status.transitions} | status.zone_transitions
    for verdict in (status.network, *status.zones):
        for change in by_scope.get(verdict.scope, []):
            labels = [verdict.level, verdict.scope, change.source, change.target]
            transitions.add_metric(labels, change.count)
    intersections = GaugeMetricFamily(
        "modewatch_intersections", "Intersections in each mode.", labels=["mode"]
    )
    for mode_id, count in status.intersections.items():
        intersections.add_metric([mode_id], count)
    yield from (names, transitions, intersections)


def _feed(status: Status) -> Iterator[Metric]:
    readings = CounterMetricFamily(
        "modewatch_readings_total", "Readings, by what became of them.", labels=["outcome"]
    )
    for outcome, count in asdict(status.readings).items():
        readings.add_metric([outcome], count)
    yield readings
    yield GaugeMetricFamily(
        "modewatch_last_reading_timestamp_seconds",
        "End of the latest tick of readings, in event time; 0 before the first.",
        value=status.time.timestamp() if status.time else 0,
    )
    yield GaugeMetricFamily(
        "modewatch_feed_silent",
        "1 while readings have stopped, or have yet to start.",
        value=status.stale or status.time is None,
    )
    if status.tick_s:
        yield GaugeMetricFamily(
            "modewatch_tick_length_seconds",
            "The site's tick; absent until the first readings have set it.",
            value=status.tick_s,
        )


def _window(window: Window) -> Iterator[Metric]:
    yield GaugeMetricFamily(
        "modewatch_window_length_seconds",
        "How long the network's open window has lasted. It is short while traffic changes.",
        value=window.length_s,
    )
    features = GaugeMetricFamily(
        "modewatch_window_feature",
        "The open window's mu, sigma, delta (per second) and tau, as means over approaches.",
        labels=["feature"],
    )
    for name, value in window.model_dump(exclude={"start", "length_s"}, exclude_none=True).items():
        features.add_metric([name], value / 60 if name == "delta" else value)
    yield features
