"""Two ways to refit during a run: between two ticks for a replay, and in a process beside them."""

import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from ..pipeline import Pipeline
from ..refit.apply import Fate, RefitRequest, RefitResult
from ..refit.thresholds import MARK_S
from ..store import Store
from ..ticks import Ticks
from .refit_due import RefitSchedule

T = TypeVar("T")


class Job(Generic[T]):
    """One kind of work on the state folder. The process stays between runs, as loading is slow."""

    def __init__(self, work: Callable[[Path, RefitRequest], T], folder: Path) -> None:
        self._work, self._folder = work, folder
        self._pool: ProcessPoolExecutor | None = None
        self._future: Future[T] | None = None

    @property
    def running(self) -> bool:
        """From `start` until the result has been taken."""
        return self._future is not None

    @property
    def done(self) -> bool:
        return self._future is not None and self._future.done()

    def start(self, request: RefitRequest) -> None:
        if self._pool is None:
            context = multiprocessing.get_context("spawn")
            self._pool = ProcessPoolExecutor(1, context, initializer=serve_parent)
        try:
            self._future = self._pool.submit(self._work, self._folder, request)
        except BrokenExecutor:  # the idle process was killed
            self.close()
            self.start(request)

    def take(self) -> T:
        """The result of a run that is done, or its exception."""
        future, self._future = self._future, None
        if future is None:
            raise RuntimeError("the job has not been started")
        return future.result()

    def close(self) -> None:
        if self._pool:
            for process in self._pool._processes.values():  # public only from Python 3.14
                process.kill()
            self._pool.shutdown()
        self._pool = None


def serve_parent() -> None:
    """Yield the processor to the engine, leave Ctrl-C to it, and never outlive it."""

    def follow() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=follow, daemon=True).start()
    if hasattr(os, "nice"):
        os.nice(10)


def learn(folder: Path, request: RefitRequest) -> RefitResult | None:
    from ..refit import job

    with Store.reading(folder) as store:
        return job.learn(store, request)


POLL_JOBS_S = 0.25

log = logging.getLogger(__name__)


class Refitter(Protocol):
    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        """The same ticks, in the pieces between which it may change the library."""

    def poll_jobs(self) -> bool:
        """Do what is due between two polls. Returns whether there is something to commit."""


class RefitWatcher(Protocol):
    def job_started(self, job: str) -> None: ...

    def job_finished(self, job: str, *, ok: bool) -> None: ...

    def refit_ended(self, fate: Fate) -> None: ...


class InlineRefitter:
    """Refits at fixed counts of ticks, so that a replay is the same however often it is resumed."""

    def __init__(self, pipeline: Pipeline, *, freeze: bool) -> None:
        self._pipeline, self._schedule, self._freeze = pipeline, RefitSchedule(pipeline), freeze

    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        pipeline = self._pipeline
        mark = max(1, MARK_S // pipeline.tick_s)
        while ticks:
            if self._freeze or pipeline.progress.ticks % mark == 0:
                self._refit_if_due()
            size = len(ticks) if self._freeze else mark - pipeline.progress.ticks % mark
            yield ticks[:size]
            ticks = ticks[size:]

    def poll_jobs(self) -> bool:
        return False

    def _refit_if_due(self) -> None:
        pipeline = self._pipeline
        pipeline.trim()
        if request := self._schedule.begin(freeze=self._freeze):
            from ..refit import job

            pipeline.write()
            if result := job.learn(pipeline.store, request):
                self._schedule.adopt(result)


class BackgroundRefitter:
    """Refits in a process of its own, so that no tick waits for it."""

    def __init__(self, pipeline: Pipeline, watcher: RefitWatcher, *, freeze: bool) -> None:
        self._pipeline, self._watcher, self._freeze = pipeline, watcher, freeze
        self._schedule = RefitSchedule(pipeline)
        self._job = Job(learn, pipeline.store.folder)
        self._tasks: tuple[str, ...] = ()  # that the running job does
        self._polled = 0.0

    def cut(self, ticks: Ticks) -> Iterator[Ticks]:
        yield ticks

    def poll_jobs(self) -> bool:
        if time.monotonic() - self._polled < POLL_JOBS_S:
            return False
        self._polled, pipeline = time.monotonic(), self._pipeline
        pipeline.prepare()
        if self._job.done:
            return self._collect()
        if not self._job.running and (request := self._schedule.begin(freeze=self._freeze)):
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
            fate = self._schedule.adopt(result)
            self._watcher.refit_ended(fate)
            # A young site refits every few minutes, and the events tell of each new library.
            level = logging.INFO if fate in (Fate.HELD, Fate.STALE) else logging.DEBUG
            log.log(level, "the refit for library %d is %s", result.library.version, fate)
        return result is not None
