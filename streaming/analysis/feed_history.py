"""A feed under the engine's watch for faulty detectors, for commands that store nothing."""

from collections.abc import Iterator

import numpy as np

from ...models.arrays import Floats
from ...models.health.learning import learn_habits
from ...models.rows import Rows, history_span_s
from ..feeds import Feed
from ..network import Network
from ..refit.pooling import pooled_values
from ..refit.schedule import enough_history
from ..roster import Roster
from ..tracking.layouts import Layouts
from ..tracking.recorder import Recorded, Recorder

BLOCK_S, BLOCK_TICKS = 3600, 24  # whichever is longer: habits change only between blocks
GROWTH = 2  # habits are learned again from this many times as much history
MOST_HABIT_S, MOST_HABIT_CELLS = 14 * 86400, 4_000_000  # of history; then they stay as they are
NEIGHBOURS = 1000  # approaches, among which each finds its witnesses


def watched(feed: Feed, network: Network | None = None) -> Iterator[Recorded]:
    """Block by block. As in a replay, a detector is judged by the habits that it showed before."""
    tick_s, width = feed.site.tick_s or 1, len(feed.approaches)
    recorder = Recorder.start(feed.site.measure, tick_s)
    layouts, span_s = Layouts(Roster(feed.approaches), lambda: network), recorder.pool.span_s
    groups = np.array_split(np.arange(width), -(-width // NEIGHBOURS))
    most_rows = min(MOST_HABIT_S // span_s, MOST_HABIT_CELLS // width)
    history: dict[int, Floats] = {}
    habits, learned_rows = None, 0
    for ticks, _ in feed.blocks(ticks=max(BLOCK_TICKS, BLOCK_S // tick_s)):
        for block in recorder.blocks(ticks):
            recorded = recorder.rows(block, layouts, habits)
            yield recorded
            if len(history) < most_rows:
                pooled = recorder.pool.add(recorded.rows)
                history.update(zip(pooled.start.tolist(), pooled.moments, strict=True))
        due = len(history) >= min(GROWTH * learned_rows, most_rows) and len(history) > learned_rows
        if due and enough_history(len(history), span_s):
            rows = Rows(np.array(list(history)), span_s, np.array(list(history.values())))
            habits = learn_habits(map(rows.columns, groups), feed.site.measure)
            learned_rows = len(rows)


def feed_history(feed: Feed, network: Network) -> Rows:
    """The values from which zones are made. The columns follow the feed's approaches."""
    tick_s = feed.site.tick_s or 1
    return pooled_values(
        (recorded.rows for recorded in watched(feed, network)),
        span_s=history_span_s(tick_s),
        history_s=len(feed) * tick_s,
        width=len(feed.approaches),
    )
