"""Running a replay: its progress bar, its page and its summary."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...streaming.events import NETWORK
from ...streaming.feeds import Feed
from ...streaming.pipeline import Pipeline
from ...streaming.refit.refitters import InlineRefitter
from ...streaming.runner import Observer, Runner
from ...streaming.sources.file import FileSource
from ...streaming.ticks import Ticks
from ..summary import print_outcomes, print_stays
from ..terminal import progress

if TYPE_CHECKING:
    from .monitor import Monitor

LEARNING_BLOCK_TICKS = 30  # a block may hold refits, and must not keep Ctrl-C waiting

log = logging.getLogger(__name__)


@dataclass
class _Shown(Observer):
    done: int
    """The tick after the last."""
    advance: Callable[[float], None]
    monitor: "Monitor | None"

    def stepped(self, ticks: Ticks, seconds: float) -> None:
        self.advance(ticks.numbers[-1] + 1 - self.done)
        self.done = int(ticks.numbers[-1]) + 1
        if self.monitor:
            self.monitor.metrics.observe_step(seconds / len(ticks))

    def turned(self, *, changed: bool) -> None:
        if self.monitor:
            self.monitor.refresh()


def play(
    pipeline: Pipeline,
    feed: Feed,
    *,
    freeze: bool,
    speed: float | None,
    stop: threading.Event,
    monitor: "Monitor | None" = None,
) -> None:
    """Replay until the feed ends or `stop` is set, then print the summary."""
    if freeze and pipeline.library is None:
        log.warning("there are no modes to freeze, so every verdict will be `learning`")
    tick_s, resumed, before = pipeline.tick_s, pipeline.tick, pipeline.progress.outcomes
    ticks = None if freeze else LEARNING_BLOCK_TICKS
    source = FileSource(pipeline, feed, ticks=ticks, speed=speed, stop=stop)
    first = feed.first_tick if resumed is None else max(feed.first_tick, resumed + 1)
    with progress("Replaying", feed.last_tick + 1 - first) as advance:
        shown = _Shown(first, advance, monitor)
        if source.has_news:
            Runner(pipeline, source, InlineRefitter(pipeline, freeze=freeze), shown).run(stop)
    followed = feed.measure == pipeline.site.measure
    if shown.done > first:
        stays, timezone = pipeline.timelines[NETWORK], pipeline.site.timezone
        print_stays(stays, start=first * tick_s, end=shown.done * tick_s, timezone=timezone)
    elif not source.has_news:
        print("This feed has been replayed before, so nothing has changed.")
    elif not stop.is_set():
        print(
            f"It has no new {pipeline.site.measure} for the modes. Its other measures are stored."
        )
    skipped = 0 if resumed is None or not followed else feed.rows_through(resumed)
    print_outcomes(pipeline.progress.outcomes - before, feed.rejections, skipped)
