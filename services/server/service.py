"""The live service: a runner on the wall clock, and what shows it."""

import logging
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager

from ...models.compiled import load_kernels
from ...streaming.ids import ALIKE
from ...streaming.pipeline import Pipeline
from ...streaming.runner.loop import Observer, Runner
from ...streaming.runner.refitters import BackgroundRefitter
from ...streaming.sources.http import HttpSource
from ...streaming.sources.kafka.config import Cluster
from ...streaming.sources.kafka.consumer import KafkaSource
from ...streaming.sources.kafka.worker import Worker
from ...streaming.ticks import Ticks
from ..output import duration, printable
from ..views.scene import DetectorNews
from .api import Elsewhere, ReadingSink
from .status import StatusBuilder

MIN_SILENCE_S = 60
COUNTS_S = 0.25  # how often the status is made anew for its counts of readings alone

log = logging.getLogger(__name__)


class LiveView(Observer):
    """Keeps `status_builder`, which any thread may read, up to date. It notices a silent feed."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self.status_builder = pipeline, StatusBuilder(pipeline)
        # After a restart the stored verdicts are as old as their data, not as the process.
        self._last_tick_at = min(time.time(), pipeline.time or 0)
        self._astray: set[str] = set()
        self._news = DetectorNews()
        self.turned(changed=True)

    def stepped(self, ticks: Ticks, seconds: float) -> None:
        self.status_builder.metrics.observe_step(seconds / len(ticks))
        self._last_tick_at = time.time()
        offsets_s = {approach.intersection: s for approach, s in ticks.clock_offsets_s.items()}
        if new := sorted(offsets_s.keys() - self._astray):
            offset_s, more = offsets_s[new[0]], f" (as are {len(new) - 1} more)" * (len(new) > 1)
            how = f"{duration(abs(offset_s))} {'ahead' if offset_s > 0 else 'behind'}{more}"
            log.warning("%s is %s; check its clock and its link", printable(new[0]), how)
        self._astray = set(offsets_s)

    def committed(self, seconds: float) -> None:
        self.status_builder.metrics.observe_commit(seconds)

    def turned(self, *, changed: bool) -> None:
        status, stale = self.status_builder.status(), self.silent()
        counted = status.readings != self._pipeline.progress.outcomes
        if changed or stale != status.stale or (counted and time.monotonic() >= self._show_at):
            self.status_builder.refresh(stale=stale)
            self._show_at: float = time.monotonic() + COUNTS_S
            self._tell_of_detectors(self.status_builder.status().detectors)

    def _tell_of_detectors(self, news: DetectorNews) -> None:
        was, self._news = self._news, news
        if news.alike and news.alike != was.alike:
            log.warning("%s", printable(ALIKE.format(*news.alike)))
        if news.replaced and not was.replaced:
            counts = f"{news.appeared:,} detectors have appeared and {news.vanished:,} vanished"
            log.warning("%s; `modewatch detectors changes` gives the likely renames", counts)

    def silent(self) -> bool:
        if self._pipeline.time is None:
            return False
        patience_s = 2 * (self._pipeline.tick_s + self._pipeline.site.lateness_s)
        return time.time() - self._last_tick_at > max(MIN_SILENCE_S, patience_s)


class Service:
    """Readings come from `cluster`, or else by HTTP."""

    def __init__(
        self, pipeline: Pipeline, cluster: Cluster | None, *, freeze: bool, free_measure: bool
    ) -> None:
        load_kernels()
        view, self._cluster = LiveView(pipeline), cluster
        self.status_builder = view.status_builder
        self._source: HttpSource | KafkaSource
        if cluster:
            self._source = kafka = KafkaSource(pipeline, cluster, free_measure=free_measure)
            advice = f"this service reads from Kafka; send readings to the topic {cluster.readings}"
            self.sink: ReadingSink = Elsewhere(advice, kafka.not_ready)
            self.status_builder.metrics.watch_kafka(kafka)
        else:
            self.sink = self._source = HttpSource(pipeline, free_measure=free_measure)
        self._refitter = BackgroundRefitter(pipeline, self.status_builder.metrics, freeze=freeze)
        self._runner = Runner(pipeline, self._source, self._refitter, view)
        self._runner.commit()  # what was acknowledged before a crash
        view.turned(changed=True)

    def run(self, stop: threading.Event, *, worker: bool) -> None:
        """Until `stop` is set. With `worker`, it works for Kafka's group of workers too."""
        with closing(self._refitter), closing(self._source), ExitStack() as stack:
            if worker and self._cluster and isinstance(self._source, KafkaSource):
                beside = Worker(self._cluster, beside=self._source.connection)
                stack.enter_context(_working(beside, stop))
            self._runner.run(stop)


@contextmanager
def _working(worker: Worker, stop: threading.Event) -> Iterator[None]:
    """If either the worker or the caller fails, both end."""
    with ThreadPoolExecutor(1, "worker") as threads:
        working = threads.submit(worker.run, stop)
        working.add_done_callback(lambda _: stop.set())
        try:
            yield
        finally:
            stop.set()
    working.result()
