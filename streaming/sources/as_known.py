"""A recorded feed's measures together, each reading no sooner than it would have come live."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...models.measures import PLAN, RULES, UNCLEARED
from ..binning.cadence import infer_cadence
from ..limits import Outcomes
from ..readers.feeds import Feed
from ..ticks import Ticks


def as_known(
    feed: Feed, *, after: int | None = None, ticks: int | None = None
) -> Iterator[tuple[Ticks, Outcomes]]:
    """`Feed.blocks`, with the other measures in them."""
    others = {
        part.measure: _OtherFeed(part, after) for part in feed.others if part.measure != UNCLEARED
    }
    for block, outcomes in feed.blocks(after=after, ticks=ticks):
        known = {name: part.through(int(block.numbers[-1])) for name, part in others.items()}
        yield replace(block, others={name: own for name, own in known.items() if own}), outcomes


class _OtherFeed:
    """A count is stamped with its interval's start, but known at its end."""

    def __init__(self, feed: Feed, after: int | None) -> None:
        lasts = feed.measure != PLAN and RULES[feed.measure].fold != "last"
        cadence = lasts and infer_cadence(next(feed.rows))
        self._lag = max(0, cadence.tick_s // (feed.site.tick_s or 1) - 1) if cadence else 0
        self._blocks = feed.blocks(after=None if after is None else after - self._lag)
        self._rest: Ticks | None = None

    def through(self, tick: int) -> Ticks | None:
        parts = []
        while rest := self._rest or next(self._blocks, (None,))[0]:
            cut = int(rest.numbers.searchsorted(tick - self._lag, "right"))
            parts.append(rest[:cut])
            self._rest = rest[cut:]
            if self._rest:
                break
        if not parts:
            return None
        columns = ((part.numbers + self._lag, part.values, part.behind()) for part in parts)
        numbers, values, readings = map(np.concatenate, zip(*columns, strict=True))
        return Ticks(numbers, parts[0].approaches, values, readings)
