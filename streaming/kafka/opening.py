"""Finding the tick of a new site, from the first batches in the log."""

import sqlite3

from ..binning.cadence import MAX_UNDECIDED, Cadence, infer_cadence
from ..site import MIN_TICK_S, Site
from .batches import Batch
from .blocks import NO_ROOM, Block
from .directory import Directory


class Opening:
    """Only looks. Once the tick is known, the merge reads the same batches from the start."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._directory = Directory(sqlite3.connect(":memory:"))
        self._block = Block.unpack()
        self._topic_id: str | None = None
        self._unheard: set[int] = set()
        self._last_arrival = 0.0
        self._cadence: Cadence | None = None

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
                self._cadence = cadence
        cadence = self._cadence
        if len(self._block) > MAX_UNDECIDED:
            return cadence.tick_s if cadence else MIN_TICK_S
        if self._unheard or not cadence:
            return None
        quiet_s = max(0, appended - self._last_arrival)
        return cadence.tick_s if quiet_s >= cadence.patience_s(self._site.lateness_s) else None
