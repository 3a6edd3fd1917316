"""Finding the tick of a new site, from the first batches in the log."""

import sqlite3

from ..cadence import infer_cadence
from ..site import MIN_TICK_S, Site
from .batches import Batch
from .blocks import NO_ROOM, Block, Directory

MAX_READINGS = 500_000  # a minute of 100,000 intersections


class Opening:
    """Only looks. Once the tick is known, the merge reads the same batches from the start."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._directory = Directory(sqlite3.connect(":memory:"))
        self._block = Block.unpack()
        self._topic_id: str | None = None
        self._unheard: set[int] = set()
        self._last_arrival = 0.0
        self._steps: tuple[int, int | None] | None = None

    def add(self, batch: Batch, *, appended: float) -> int | None:
        """The tick in seconds, if it is now known."""
        header = batch.header
        if header.topic_id != self._topic_id:
            self._topic_id, self._unheard = header.topic_id, set(range(header.partitions))
        self._unheard -= {s.partition for s in header.spans if s.readings or s.caught_up}
        if batch.shapes:
            block = self._directory.block(batch)
            block = block.where(block.readings["intersection"] != NO_ROOM)
            self._block, self._last_arrival = Block.join([self._block, block]), appended
            rows = self._block.rows(self._directory.approaches)
            if len(rows) and (cadence := infer_cadence(rows)):
                self._steps = cadence.tick_s, cadence.margin_ms
        if len(self._block) > MAX_READINGS:
            return self._steps[0] if self._steps else MIN_TICK_S
        if self._unheard or not self._steps:
            return None
        (tick_s, margin_ms), lateness_s = self._steps, self._site.lateness_s
        if margin_ms is not None and margin_ms > 1000 * lateness_s:
            return tick_s
        patience_s = lateness_s + (2 * tick_s if margin_ms is None else 0)
        return tick_s if appended - self._last_arrival >= patience_s else None
