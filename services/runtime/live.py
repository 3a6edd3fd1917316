"""A pipeline on the wall clock: its jobs, its metrics, and noticing that the feed is silent."""

import logging
import time

from ...streaming.outcomes import Outcomes
from ...streaming.pipeline import Pipeline
from ...streaming.ticks import Ticks
from . import jobs
from .monitor import Monitor

MIN_SILENCE_S = 60

log = logging.getLogger(__name__)


class Live:
    """Whatever brings the readings calls `feed`, then `commit`, and `tend` about once a second.

    Not thread-safe, but `monitor` may be read from any thread.
    """

    def __init__(self, pipeline: Pipeline, *, freeze: bool) -> None:
        self.pipeline = pipeline
        self.monitor = Monitor(pipeline)
        self._freeze = freeze
        self._learning = jobs.Job(jobs.learn, pipeline.store.folder)
        self._tasks: tuple[str, ...] = ()  # that the running job does
        # After a restart the stored verdicts are as old as their data, not as the process.
        self._last_tick_at = min(time.time(), pipeline.time or 0)
        self.refresh()

    def __enter__(self) -> "Live":
        return self

    def __exit__(self, *_: object) -> None:
        self._learning.close()

    def feed(self, ticks: Ticks | None, outcomes: Outcomes) -> None:
        began = time.perf_counter()
        self.pipeline.feed(ticks, outcomes)
        if ticks:
            self.monitor.metrics.observe_step((time.perf_counter() - began) / len(ticks))
            self._last_tick_at = time.time()

    def commit(self) -> None:
        self.pipeline.trim()
        self.pipeline.commit()
        self.refresh()

    def refresh(self) -> None:
        self.monitor.refresh(stale=self._stale())

    def tend(self) -> bool:
        """Start and collect jobs, and notice edits and silence. Returns whether to commit."""
        if self.pipeline.heed() or self._stale() != self.monitor.status().stale:
            self.refresh()
        self.pipeline.prepare()
        if self._learning.done:
            return self._collect_lesson()
        if not self._learning.running and (
            request := self.pipeline.begin_refit(freeze=self._freeze)
        ):
            self._tasks = ("learn", "partition") if request.partition else ("learn",)
            self._learning.start(request)
            for task in self._tasks:
                self.monitor.metrics.job_started(task)
        return False

    def _collect_lesson(self) -> bool:
        try:
            lesson, ok = self._learning.take(), True
        except Exception as error:  # whatever it was, the modes and zones in force are still good
            log.error("the %s job failed, and will be tried again: %r", self._tasks[-1], error)
            lesson, ok = None, False
        for task in self._tasks:
            self.monitor.metrics.job_finished(task, ok=ok)
        if lesson:
            self.pipeline.adopt(lesson)
        return lesson is not None

    def _stale(self) -> bool:
        site = self.pipeline.site
        if self.pipeline.time is None:
            return False
        patience_s = max(MIN_SILENCE_S, 2 * (self.pipeline.tick_s + site.lateness_s))
        return time.time() - self._last_tick_at > patience_s
