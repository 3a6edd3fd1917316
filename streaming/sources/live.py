"""What live sources share: the binner, when to commit it, and recovery after a crash."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Mask
from ..binning.batch import Batch, BatchBuilder, Log
from ..binning.binner import Binner
from ..binning.columns import Refusal
from ..binning.live_log import LiveLog
from ..binning.renaming import forget_live
from ..binning.timing import LONE_READINGS
from ..changes.change import SiteChange
from ..limits import MAX_REJECTIONS, QUOTED_CHARS, Outcomes, Rejection
from ..pipeline import Pipeline
from ..readers.mapping import FeedMapping
from ..readings import parse_body
from ..site import DAY_S
from ..store.checkpoints import LastLive
from ..store.readings import Journal
from ..store.versions import Edits
from ..ticks import Late
from .source import Delivery

BACKFILL_SHARE = 0.1  # of the time may go to commits that only late readings call for

log = logging.getLogger(__name__)


class LiveSource:
    """A `Source`, once a subclass brings the readings."""

    finished, takes_any_tick = False, True
    idle_commit_s = float("inf")
    """How long it may be between commits while no tick closes."""

    def __init__(self, pipeline: Pipeline, *, free_measure: bool, count_early: bool) -> None:
        self._pipeline, self._store = pipeline, pipeline.store
        self._open_binner = partial(Binner, free_measure=free_measure, count_early=count_early)
        self._open_store()
        self._faster_since: int | None = None  # the count of ticks
        self._journal, self._urgent = Journal(self._store), True
        for arrival, body in self._journal.bodies():
            delivery = self._add_body(body, arrival)
            pipeline.feed(None, delivery.outcomes)
            pipeline.reject(delivery.rejections)

    def reopen(self) -> None:
        forget_live(self._store)
        self._open_store()
        self._urgent = True

    def patience_s(self, commit_s: float) -> float:
        if self._urgent or self._binner.full:
            return 0
        return min(
            self.idle_commit_s, commit_s / BACKFILL_SHARE if self._binner.has_late else np.inf
        )

    def late(self) -> Iterator[Late]:
        return self._binner.late()

    def save(self) -> None:
        self._binner.save()
        self._controllers.save()
        self._journal.clear()
        self._urgent = False
        self._review_tick()
        if not self._binner.site.simulated:
            self._store.save(LastLive(time.time()))

    def _open_store(self) -> None:
        self._binner = self._open_binner(self._store, after=self._pipeline.tick)
        mapping = self._store.load(FeedMapping) or FeedMapping()
        self._controllers = LiveLog(self._store, mapping.channels or (), mapping.times_in)

    def _review_tick(self) -> None:
        """A few slow senders may have been the first. A young site's tick then follows the rest."""
        site, cadence_s = self._binner.site, self._binner.cadence_s
        if not (site.tick_inferred and site.tick_s and cadence_s and 2 * cadence_s <= site.tick_s):
            self._faster_since = None
            return
        self._faster_since = self._faster_since or self._pipeline.progress.ticks
        if self._pipeline.progress.ticks - self._faster_since != LONE_READINGS:
            return
        self._faster_since -= 1  # so that it is said once
        why = f"most senders report every {cadence_s} s, not every {site.tick_s} s"
        if self._pipeline.progress.ticks * site.tick_s > DAY_S or self._store.has(SiteChange):
            log.warning("%s; `modewatch site set --tick %d` would follow them", why, cadence_s)
            return
        summary = f"Set the tick to {cadence_s} s, since {why}."
        SiteChange(summary, (site, replace(site, tick_s=cadence_s))).queue(self._store)
        said = json.dumps({"action": "set_site", "tick_s": cadence_s})
        Edits(self._store).add(said, by="Modewatch", summary=summary)

    def _add_body(self, body: bytes, arrival: float) -> Delivery:
        """Raises InputError, having taken nothing, if the body as a whole is unreadable."""
        builder, unreadable, rejections = BatchBuilder(), 0, list[Rejection]()
        for readings, events, refused in parse_body(body):
            builder.add(readings, 0, int(1000 * arrival))
            builder.add_events(events, 0)
            unreadable += len(refused)
            rejections += refused[: MAX_REJECTIONS - len(rejections)]
        batch = builder.batch()
        self._add_all(batch, arrival, np.zeros(len(builder), np.int32))
        if batch.log:
            size = builder.events
            self._add_log(batch.log, arrival, np.zeros(size, np.int32), np.ones(size, np.bool_))
        outcomes, refusals = self._binner.validator.hand_over()
        rejections += map(_by_sender, islice(refusals, MAX_REJECTIONS - len(rejections)))
        return Delivery(None, outcomes + Outcomes(rejected=unreadable), rejections)

    def _add_all(self, batch: Batch, arrival: float, partitions: NDArray[np.integer]) -> None:
        if size := len(batch.shapes):
            new = np.ones(size, np.bool_)
            self._binner.add(batch, arrival=arrival, partitions=partitions, new=new)

    def _add_log(
        self, log: Log, arrival: float, partitions: NDArray[np.integer], new: Mask
    ) -> None:
        """The estimator stands before the binner."""
        found = self._controllers.take(
            log, self._binner.site, arrival=arrival, partitions=partitions, new=new
        )
        self._binner.validator.note(found.outcomes, found.refusals)
        if found.withdrawn:
            self._binner.withdraw(found.withdrawn)
        self._add_all(found.batch, arrival, found.partitions)

    def _advance(self, read_until: Sequence[float]) -> Iterator[Delivery]:
        """The ticks that close, and lastly what was decided meanwhile."""
        for ticks in self._binner.advance(read_until):
            self._settle()
            self._urgent = True
            yield Delivery(ticks)
        self._settle()
        outcomes, refusals = self._binner.validator.hand_over()
        yield Delivery(None, outcomes, self._rejections(refusals))

    def _rejections(self, refusals: Iterator[Refusal]) -> list[Rejection]:
        return [*map(_by_sender, islice(refusals, MAX_REJECTIONS))]

    def _settle(self) -> None:
        if (site := self._binner.site) != self._pipeline.site:
            log.info("the modes will follow %s, in ticks of %d s", site.measure, site.tick_s)
            self._pipeline.settle(site)
            self._urgent = True


def _by_sender(refusal: Refusal) -> Rejection:
    place = f"{refusal.intersection or 'a reading'} at {refusal.time}"
    return Rejection(place, refusal.reason, refusal.text.decode()[:QUOTED_CHARS])
