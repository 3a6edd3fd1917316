"""Running a replay: its progress bar, its page and its summary."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from ...models.time_zones import time_zone
from ...models.timeline import Stay
from ...streaming.events import NETWORK
from ...streaming.pipeline import Pipeline
from ...streaming.readers.feeds import Feed
from ...streaming.runner.loop import Observer, Runner
from ...streaming.runner.refitters import InlineRefitter
from ...streaming.sources.file import FileSource
from ...streaming.ticks import Ticks
from ..output import duration, print_outcomes, print_table, progress

if TYPE_CHECKING:
    from ..server.status import StatusBuilder


def print_stays(stays: Sequence[Stay], *, start: int, end: int, timezone: str) -> None:
    """The time in each mode between `start` and `end`."""
    first, last = (datetime.fromtimestamp(time, time_zone(timezone)) for time in (start, end))
    print(
        f"Replayed {duration(end - start)}, {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M %Z}.\n"
    )
    stays = [stay for stay in stays if stay.end is None or stay.end > start]
    visits, names = Counter(stay.mode for stay in stays), {stay.mode: stay.name for stay in stays}
    time_s: Counter[str] = Counter()
    for stay in stays:
        time_s[stay.mode] += (end if stay.end is None else stay.end) - max(stay.start, start)
    rows = [
        (mode, names[mode], duration(seconds), f"{seconds / (end - start):.0%}", visits[mode])
        for mode, seconds in time_s.most_common()
    ]
    print_table(("Mode", "Name", "Time", "Share", "Visits"), rows)
    print()


LEARNING_BLOCK_TICKS = 30  # a block may hold refits, and must not keep Ctrl-C waiting

log = logging.getLogger(__name__)


@dataclass
class _Shown(Observer):
    done: int
    """The tick after the last."""
    advance: Callable[[float], None]
    status_builder: "StatusBuilder | None"

    def stepped(self, ticks: Ticks, seconds: float) -> None:
        self.advance(ticks.numbers[-1] + 1 - self.done)
        self.done = int(ticks.numbers[-1]) + 1
        if self.status_builder:
            self.status_builder.metrics.observe_step(seconds / len(ticks))

    def turned(self, *, changed: bool) -> None:
        if self.status_builder:
            self.status_builder.refresh()


def play(
    pipeline: Pipeline,
    feed: Feed,
    *,
    freeze: bool,
    speed: float | None,
    stop: threading.Event,
    status_builder: "StatusBuilder | None" = None,
) -> None:
    """Replay until the feed ends or `stop` is set, then print the summary."""
    if freeze and pipeline.in_force.library is None:
        log.warning("there are no modes to freeze, so every verdict will be `learning`")
    tick_s, resumed, before = pipeline.tick_s, pipeline.tick, pipeline.progress.outcomes
    ticks = None if freeze else LEARNING_BLOCK_TICKS
    source = FileSource(pipeline, feed, ticks=ticks, speed=speed, stop=stop)
    first = feed.first_tick if resumed is None else max(feed.first_tick, resumed + 1)
    with progress("Replaying", feed.last_tick + 1 - first) as advance:
        shown = _Shown(first, advance, status_builder)
        if source.has_news:
            Runner(pipeline, source, InlineRefitter(pipeline, freeze=freeze), shown).run(stop)
    followed = feed.measure == pipeline.site.measure
    if shown.done > first:
        stays = pipeline.in_force.names.stays(pipeline.timelines[NETWORK])
        timezone = pipeline.site.timezone
        print_stays(stays, start=first * tick_s, end=shown.done * tick_s, timezone=timezone)
    elif not source.has_news:
        print("This feed has been replayed before, so nothing has changed.")
    elif not stop.is_set():
        print(
            f"It has no new {pipeline.site.measure} for the modes. Its other measures are stored."
        )
    skipped = 0 if resumed is None or not followed else feed.rows_through(resumed)
    print_outcomes(pipeline.progress.outcomes - before, feed.rejections, skipped)
