"""The one loop, for files, HTTP and Kafka alike: poll, step, commit, acknowledge."""

import threading
import time

from ..pipeline import Pipeline
from ..sources.source import Delivery, Source
from ..ticks import Ticks
from .refitters import Refitter


class Observer:
    """Whatever shows a run. It is called from the runner's thread, and may read the pipeline."""

    def silent(self) -> bool:
        """Whether live readings have stopped."""
        return False

    def stepped(self, ticks: Ticks, seconds: float) -> None:
        """The engine has taken these ticks."""

    def committed(self, seconds: float) -> None:
        """All so far is stored."""

    def turned(self, *, changed: bool) -> None:
        """After each turn of the loop. `changed` says that there was a commit or an edit."""


class Runner:
    """The source's place, the engine, events and history are stored in one transaction.

    Nothing is written between two commits, so an operator's edit never waits for a source.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        source: Source,
        refitter: Refitter,
        observer: Observer | None = None,
    ) -> None:
        self._pipeline, self._source, self._refitter = pipeline, source, refitter
        self._observer = observer or Observer()
        self._committed, self._commit_s = time.monotonic(), 0.0
        self._changes = pipeline.progress.changes

    def run(self, stop: threading.Event | None = None) -> None:
        """Until the source ends or `stop` is set. A failure commits nothing."""
        while not (self._source.finished or (stop and stop.is_set())):
            self.turn()
        self._pipeline.call_for_checkpoint()
        self.commit()
        self._observer.turned(changed=True)
        self._source.acknowledge()
        if self._pipeline.change_site():
            self._observer.turned(changed=True)

    def turn(self) -> None:
        edited = False
        for delivery in self._source.poll():
            edited |= bool(delivery.ticks) and self._pipeline.reload_edits()
            self._feed(delivery)
        due = time.monotonic() - self._committed >= self._source.patience_s(self._commit_s)
        if due := (self._observer.silent() and self._pipeline.withdraw_advice()) or due:
            self.commit()
        self._observer.turned(changed=self._pipeline.reload_edits() or edited or due)
        self._source.acknowledge()
        if self._refitter.poll_jobs() | self._change_site():
            self.commit()
            self._observer.turned(changed=True)

    def commit(self) -> None:
        began, pipeline = time.monotonic(), self._pipeline
        pipeline.write()
        for late in self._source.late():
            pipeline.backfill(late)
        self._source.save()
        pipeline.commit()
        self._committed = time.monotonic()
        self._commit_s = self._committed - began
        self._observer.committed(self._commit_s)

    def _change_site(self) -> bool:
        """An operator's change, or the ids that the pipeline has forgotten."""
        pipeline, change = self._pipeline, self._pipeline.waiting_change
        wanted = bool(change and (self._source.takes_any_tick or not change.of_tick))
        if not wanted and self._changes == pipeline.progress.changes:
            return False
        self.commit()
        if wanted:
            pipeline.change_site()
        self._source.reopen()
        self._changes = pipeline.progress.changes
        return True

    def _feed(self, delivery: Delivery) -> None:
        if ticks := delivery.ticks:
            began = time.perf_counter()
            for part in self._refitter.cut(ticks):
                self._pipeline.feed(part)
            self._observer.stepped(ticks, time.perf_counter() - began)
        self._pipeline.feed(None, delivery.outcomes)
        self._pipeline.reject(delivery.rejections)
