"""A whole feed as the rows of history from which zones are made."""

import math

import numpy as np

from ..models.arrays import Floats
from ..models.rows import MOMENTS, Pool, Rows, history_span_s
from .feeds import Feed
from .incidents import Layouts
from .recorder import Recorder
from .roster import Roster
from .ticks import Approach

MOST_CELLS = 25_000_000  # rows × approaches: 400 MB
SPANS_S = (300, 900, 3600)  # tried in turn when the store's own span gives more cells


def feed_history(feed: Feed) -> tuple[tuple[Approach, ...], Rows]:
    """The approaches, and rows whose columns follow them."""
    tick_s, approaches = feed.site.tick_s or 1, feed.approaches
    span_s = history_span_s(tick_s)
    for longer_s in SPANS_S:
        if len(feed) * tick_s * len(approaches) > MOST_CELLS * span_s:
            span_s = tick_s * math.ceil(longer_s / tick_s)
    recorder, pool = Recorder.start(feed.site.measure, tick_s), Pool(span_s)
    layouts = Layouts(Roster(approaches))
    rows: dict[int, Floats] = {}
    for ticks, _ in feed.blocks():
        for block in recorder.blocks(ticks.numbers, ticks.values):
            pooled = pool.add(recorder.rows(*block, layouts).rows)
            rows.update(zip(pooled.start.tolist(), pooled.moments, strict=True))  # the last grows
    moments = np.reshape(list(rows.values()), (len(rows), MOMENTS, len(approaches)))
    return approaches, Rows(np.array(list(rows)), span_s, moments)
