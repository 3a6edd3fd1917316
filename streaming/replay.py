"""A recorded feed through the pipeline, as if it were live."""

from collections.abc import Iterator

from .ahead import one_ahead
from .errors import StateError
from .feeds import Feed
from .jobs.lesson import Request
from .jobs.refits import MARK_S
from .outcomes import Outcomes
from .pipeline import Pipeline
from .ticks import Ticks


def replay(pipeline: Pipeline, feed: Feed, *, freeze: bool, ticks: int | None) -> Iterator[Ticks]:
    """Go on from the stored position, and yield each block of at most `ticks` once it is done.

    Commit only at a yield. Refits happen at fixed counts of ticks, so the events are the same
    however often the replay is stopped and resumed.
    """
    _note_feed(pipeline, feed)
    mark = max(1, MARK_S // pipeline.tick_s)
    for block, outcomes in one_ahead(feed.blocks(after=pipeline.tick, ticks=ticks)):
        rest = block
        pipeline.heed()
        while rest:
            if freeze or pipeline.progress.ticks % mark == 0:
                pipeline.trim()
                if request := pipeline.begin_refit(freeze=freeze):
                    _refit(pipeline, request)
            size = len(rest) if freeze else mark - pipeline.progress.ticks % mark
            pipeline.feed(rest[:size], Outcomes())
            rest = rest[size:]
        pipeline.feed(None, outcomes)
        yield block


def _note_feed(pipeline: Pipeline, feed: Feed) -> None:
    sql = pipeline.store.sql
    if sql.execute("INSERT OR IGNORE INTO feeds VALUES (?)", (feed.digest,)).rowcount == 0:
        return
    if pipeline.tick is not None and feed.last_tick <= pipeline.tick:
        raise StateError(
            f"{pipeline.store.folder}: its timeline is already past the end of this feed, and is "
            "never revised; add the feed to history with `modewatch learn`, or use a new --state"
        )
    pipeline.reject(feed.rejections)


def _refit(pipeline: Pipeline, request: Request) -> None:
    from .jobs.learning import learn  # a frozen replay must not wait for scikit-learn to load

    pipeline.write()
    if lesson := learn(pipeline.store, request):
        pipeline.adopt(lesson)
