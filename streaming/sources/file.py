"""A recorded feed, handed over as if it were live."""

import threading
import time
from collections.abc import Iterator

from ...models.measures import BESIDE
from ..background import one_ahead
from ..errors import StateError
from ..pipeline import Pipeline
from ..readers.feeds import Feed
from ..refit.backfill import add_other_measures
from ..ticks import Late
from .as_known import as_known
from .source import Delivery

COMMIT_S = 1  # of work is the most that a kill costs
FRAME_S = 0.1  # at a set speed, a block of ticks takes about this long


class FileSource:
    """Goes on from the folder's latest tick. The feed is sorted already, so nothing is late."""

    takes_any_tick = False

    def __init__(
        self,
        pipeline: Pipeline,
        feed: Feed,
        *,
        ticks: int | None = None,
        speed: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        """At most `ticks` to a block, and at `speed` times real time until `stop` is set."""
        self._tick_s, self._speed, self._stop = pipeline.tick_s, speed, stop or threading.Event()
        followed = feed.measure == pipeline.site.measure
        new = [part for part in feed.parts if pipeline.store.note_feed(part.digest)]
        if (
            feed in new
            and followed
            and pipeline.tick is not None
            and feed.last_tick <= pipeline.tick
        ):
            raise StateError(
                f"{pipeline.store.folder}: its timeline is already past the end of this feed, and "
                "is never revised; add the feed to history with `modewatch learn`, or use a new "
                "--state"
            )
        add_other_measures(pipeline.store, new)
        for part in new:
            pipeline.reject(part.rejections)
            if part.measure not in (pipeline.site.measure, *BESIDE):
                pipeline.feed(None, part.own_outcomes)
        if speed:
            ticks = max(1, int(min(speed * FRAME_S / self._tick_s, ticks or len(feed))))
        blocks = as_known(feed, after=pipeline.tick, ticks=ticks)
        self._blocks = one_ahead(blocks) if followed else iter(())
        self._due, self._played_s = time.monotonic(), 0
        played = not followed or (pipeline.tick is not None and feed.last_tick <= pipeline.tick)
        self.has_news, self.finished = bool(new) or not played, False

    def reopen(self) -> None:
        """Its ticks name their approaches, and the pipeline knows former ids."""

    def poll(self) -> Iterator[Delivery]:
        if self._speed and self._waited_in_vain(self._played_s / self._speed):
            return
        if block := next(self._blocks, None):
            self._played_s = len(block[0]) * self._tick_s  # so gaps take no time
            yield Delivery(*block)
        self.finished = block is None

    def patience_s(self, commit_s: float) -> float:
        return min(COMMIT_S, self._tick_s / self._speed) if self._speed else COMMIT_S

    def late(self) -> tuple[Late, ...]:
        return ()

    def save(self) -> None:
        """Its place is the engine's latest tick."""

    def acknowledge(self) -> None:
        """A file waits for no answer."""

    def _waited_in_vain(self, seconds: float) -> bool:
        self._due = max(self._due + seconds, time.monotonic() - COMMIT_S)  # no rush after a refit
        return self._stop.wait(max(0, min(self._due - time.monotonic(), threading.TIMEOUT_MAX)))
