"""The live service when readings come by HTTP."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ...streaming.binning.intake import Intake
from ...streaming.binning.tally import Binned
from ...streaming.errors import InputError
from .inlet import Receipt
from .live import Live

TEND_S = 0.25
MAX_JOURNAL_BYTES = 32 * 2**20  # bounds what a restart must read again, if no tick ever closes


class HttpService:
    """An `Inlet`. Requests and the clock take turns at the pipeline."""

    def __init__(self, live: Live) -> None:
        self._live, self._intake = live, Intake(live.pipeline, now=time.time())
        self._lock = threading.Lock()
        self._journal_bytes = 0
        self._unshown = False
        self._failure: Exception | None = None
        for binned in self._intake.recover():
            self._feed(binned)
        self._checkpoint()

    def not_ready(self) -> str | None:
        return f"stopping: {self._failure}" if self._failure else None

    def submit(self, body: bytes) -> Receipt:
        with self._turn():
            binned = self._intake.take(body, arrival := time.time())
            self._feed(binned)
            self._journal_bytes += len(body)
            if binned.ticks or self._journal_bytes > MAX_JOURNAL_BYTES:
                self._checkpoint()
            else:
                self._intake.journal(body, arrival)
                self._live.pipeline.store.commit()
                self._unshown = True
            waiting = self._intake.binner.undecided
        return Receipt(
            outcomes=binned.outcomes, waiting=waiting, rejections=list(binned.rejections)
        )

    def run(self, stop: threading.Event) -> None:
        """Close ticks by the clock and tend the jobs, until `stop` is set or storing fails."""
        while not stop.wait(TEND_S):
            with self._turn():
                if binned := self._intake.advance(time.time()):
                    self._feed(binned)
                if binned or self._live.tend():
                    self._checkpoint()
                elif self._unshown:
                    self._live.refresh()
                self._unshown = False

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """After a failure, memory is ahead of the store, so nothing more may be done."""
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                yield
            except InputError:
                raise
            except Exception as error:
                self._failure = error
                raise

    def _feed(self, binned: Binned) -> None:
        self._live.pipeline.settle(self._intake.binner.site)
        self._live.feed(binned.ticks, binned.outcomes)
        self._live.pipeline.reject(binned.rejections)

    def _checkpoint(self) -> None:
        self._intake.checkpoint()
        self._live.commit()
        self._journal_bytes = 0
