"""Running a job in a process of its own, so that no tick waits for it and its death costs none."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from pathlib import Path
from typing import Generic, TypeVar

from ..store import Store
from .apply import RefitRequest, RefitResult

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
            self._pool = ProcessPoolExecutor(1, context, initializer=_serve_parent)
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


def _serve_parent() -> None:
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
    from . import learning

    with Store.reading(folder) as store:
        return learning.learn(store, request)
