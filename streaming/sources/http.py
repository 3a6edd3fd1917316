"""Readings from request bodies, which are stored before they are acknowledged."""

import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress

from pydantic import BaseModel

from ..errors import InputError, StoppingError
from ..limits import MAX_REJECTIONS, Outcomes, Rejection
from ..pipeline import Pipeline
from .live import LiveSource
from .source import Delivery

POLL_S = 0.1
MAX_JOURNAL_BYTES = 32 * 2**20  # bounds what a restart must read again, if no tick ever closes


class Receipt(BaseModel):
    """What became of the readings in one request."""

    outcomes: Outcomes
    waiting: int = 0
    """Stored readings that a later receipt will count, once their times can be believed."""
    rejections: list[Rejection]


class HttpSource(LiveSource):
    """A log of one partition. Requests that come together are made safe by one write.

    `submit` and `not_ready` may be called from any thread.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        free_measure: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        super().__init__(pipeline, free_measure=free_measure, count_early=True)
        self._clock = clock
        self._requests: queue.SimpleQueue[tuple[bytes, Future[Receipt]]] = queue.SimpleQueue()
        self._receipts: dict[Future[Receipt], Receipt] = {}  # yet to be given
        self._unsafe: list[tuple[float, bytes]] = []
        self._journal_bytes = 0
        self._open, self._door = True, threading.Lock()

    def not_ready(self) -> str | None:
        return None if self._open else "stopping"

    def submit(self, body: bytes) -> "Future[Receipt]":
        """The receipt comes once the readings are stored.

        In its place comes InputError if the body as a whole is unreadable, or StoppingError.
        """
        answer: Future[Receipt] = Future()
        answer.set_running_or_notify_cancel()  # a sender that hangs up does not take it back
        with self._door:
            self._requests.put((body, answer))
            if not self._open:
                self._turn_away()
        return answer

    def poll(self) -> Iterator[Delivery]:
        requests = []
        with suppress(queue.Empty):
            requests.append(self._requests.get(timeout=POLL_S))
            requests += [self._requests.get() for _ in range(self._requests.qsize())]
        self._receipts = {
            answer: Receipt(outcomes=Outcomes(), rejections=[]) for _, answer in requests
        }
        last = None
        for body, answer in requests:
            try:
                delivery = self._add_body(body, arrival := self._clock())
            except InputError as error:
                del self._receipts[answer]
                answer.set_exception(error)
                continue
            self._unsafe.append((arrival, body))
            self._journal_bytes += len(body)
            yield self._note(last := self._receipts[answer], delivery)
        self._urgent |= self._journal_bytes > MAX_JOURNAL_BYTES
        # Requests that came meanwhile are not read yet, so the time must not run past them.
        now = self._unsafe[0][0] if self._unsafe and not self._requests.empty() else self._clock()
        for delivery in self._advance([now]):
            yield self._note(last, delivery) if last else delivery

    def save(self) -> None:
        super().save()
        self._unsafe, self._journal_bytes = [], 0

    def acknowledge(self) -> None:
        if self._unsafe:
            self._journal.add(self._unsafe)
            self._store.commit()
        receipts, self._receipts, self._unsafe = self._receipts, {}, []
        for answer, receipt in receipts.items():
            answer.set_result(receipt)

    def close(self) -> None:
        with self._door:
            self._open = False
            self._turn_away()

    def _note(self, receipt: Receipt, delivery: Delivery) -> Delivery:
        receipt.outcomes += delivery.outcomes
        receipt.rejections = [*receipt.rejections, *delivery.rejections][:MAX_REJECTIONS]
        receipt.waiting = self._binner.undecided
        return delivery

    def _turn_away(self) -> None:
        waiting = [self._requests.get()[1] for _ in range(self._requests.qsize())]
        for answer in (*self._receipts, *waiting):
            answer.set_exception(StoppingError("the service is stopping; send the readings again"))
        self._receipts = {}
