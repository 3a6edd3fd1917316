"""Running a replay: its pace, its commits, its progress bar and its page."""

import logging
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from ...streaming.events import NETWORK
from ...streaming.feeds import Feed
from ...streaming.pipeline import Pipeline
from ...streaming.replay import replay
from ..summary import print_outcomes, print_stays
from ..terminal import progress

if TYPE_CHECKING:
    from .monitor import Monitor

COMMIT_S = 1  # of work is the most that a kill costs
FRAME_S = 0.1  # at a set speed, a block of ticks takes about this long
LEARNING_BLOCK_TICKS = 30  # a block may hold refits, and must not keep Ctrl-C waiting

log = logging.getLogger(__name__)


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
    if speed:
        ticks = max(1, int(min(speed * FRAME_S / tick_s, ticks or len(feed))))
    first = feed.first_tick if resumed is None else max(feed.first_tick, resumed + 1)
    wait, done = _pacer(stop), first
    committed = began = time.monotonic()
    with progress("Replaying", feed.last_tick + 1 - first) as advance:
        for block in replay(pipeline, feed, freeze=freeze, ticks=ticks):
            advance(block.numbers[-1] + 1 - done)
            done = int(block.numbers[-1]) + 1
            if monitor:
                monitor.metrics.observe_step((time.monotonic() - began) / len(block))
                monitor.refresh()
            if time.monotonic() - committed >= min(COMMIT_S, tick_s / speed if speed else COMMIT_S):
                pipeline.commit()
                committed = time.monotonic()
            if wait(len(block) * tick_s / speed if speed else 0):  # gaps take no time
                break
            began = time.monotonic()
    if done > first:
        pipeline.commit()
        stays, timezone = pipeline.timelines[NETWORK], pipeline.site.timezone
        print_stays(stays, start=first * tick_s, end=done * tick_s, timezone=timezone)
    else:
        print("This feed has been replayed before, so nothing has changed.")
    skipped = 0 if resumed is None else feed.rows_through(resumed)
    print_outcomes(pipeline.progress.outcomes - before, feed.rejections, skipped)


def _pacer(stop: threading.Event) -> Callable[[float], bool]:
    """Waits until so much more time has passed, and says whether to stop."""
    due = time.monotonic()

    def wait(seconds: float) -> bool:
        nonlocal due
        due = max(due + seconds, time.monotonic() - COMMIT_S)  # no rush after a long refit
        return stop.wait(max(0, min(due - time.monotonic(), threading.TIMEOUT_MAX)))

    return wait
