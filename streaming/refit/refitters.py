"""Two ways to refit during a run: between two ticks for a replay, and beside them live."""

import logging
import time
from collections.abc import Iterator
from typing import Protocol

from ..pipeline import Pipeline
from ..ticks import Ticks
from .apply import Fate
from .process import Job, learn
from .schedule import MARK_S

TEND_S = 0.25

log = logging.getLogger(__name__)


class Refitter(Protocol):
    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        """The same ticks, in the pieces between which it may change the library."""

    def tend(self) -> bool:
        """Do what is due between two polls. Returns whether there is something to commit."""


class RefitWatcher(Protocol):
    def job_started(self, job: str) -> None: ...

    def job_finished(self, job: str, *, ok: bool) -> None: ...

    def refit_ended(self, fate: Fate) -> None: ...


class InlineRefitter:
    """Refits at fixed counts of ticks, so that a replay is the same however often it is resumed."""

    def __init__(self, pipeline: Pipeline, *, freeze: bool) -> None:
        self._pipeline, self._freeze = pipeline, freeze

    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        pipeline = self._pipeline
        mark = max(1, MARK_S // pipeline.tick_s)
        while ticks:
            if self._freeze or pipeline.progress.ticks % mark == 0:
                self._refit_if_due()
            size = len(ticks) if self._freeze else mark - pipeline.progress.ticks % mark
            yield ticks[:size]
            ticks = ticks[size:]

    def tend(self) -> bool:
        return False

    def _refit_if_due(self) -> None:
        pipeline = self._pipeline
        pipeline.trim()
        if request := pipeline.begin_refit(freeze=self._freeze):
            from . import learning  # a frozen replay must not wait for scikit-learn to load

            pipeline.write()
            if result := learning.learn(pipeline.store, request):
                pipeline.adopt(result)


class BackgroundRefitter:
    """Refits in a process of its own, so that no tick waits for it."""

    def __init__(self, pipeline: Pipeline, watcher: RefitWatcher, *, freeze: bool) -> None:
        self._pipeline, self._watcher, self._freeze = pipeline, watcher, freeze
        self._job = Job(learn, pipeline.store.folder)
        self._tasks: tuple[str, ...] = ()  # that the running job does
        self._tended = 0.0

    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        yield ticks

    def tend(self) -> bool:
        if time.monotonic() - self._tended < TEND_S:
            return False
        self._tended, pipeline = time.monotonic(), self._pipeline
        pipeline.prepare()
        if self._job.done:
            return self._collect()
        if not self._job.running and (request := pipeline.begin_refit(freeze=self._freeze)):
            self._tasks = ("learn", "partition") if request.partition else ("learn",)
            self._job.start(request)
            for task in self._tasks:
                self._watcher.job_started(task)
        return pipeline.trim()

    def close(self) -> None:
        self._job.close()

    def _collect(self) -> bool:
        try:
            result, ok = self._job.take(), True
        except Exception as error:  # whatever it was, the modes and zones in force are still good
            log.error("the %s job failed, and will be tried again: %r", self._tasks[-1], error)
            result, ok = None, False
        for task in self._tasks:
            self._watcher.job_finished(task, ok=ok)
        if result:
            fate = self._pipeline.adopt(result)
            self._watcher.refit_ended(fate)
            # A young site refits every few minutes, and the events tell of each new library.
            level = logging.INFO if fate in (Fate.HELD, Fate.STALE) else logging.DEBUG
            log.log(level, "the refit for library %d is %s", result.library.version, fate)
        return result is not None
