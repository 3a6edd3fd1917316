"""The log of batches in, closed ticks out. The result depends on that log alone."""

import logging
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict
from itertools import pairwise

import numpy as np
from pydantic_core import from_json, to_json

from ..binning.jumps import UNCONFIRMED, believe
from ..binning.rows import run_bounds
from ..binning.timing import Timing
from ..outcomes import Outcomes
from ..site import Site
from .batches import Batch, Span
from .blocks import Block, Mask, distinct
from .directory import Directory
from .horizon import Horizon, Progress
from .lanes import Lane
from .screen import Merged, Screen
from .waiting import Waiting

PROGRESS = -1  # its row among those of the partitions

log = logging.getLogger(__name__)


class Merge:
    """Writes nothing until `save`. Commit that together with the log's position."""

    def __init__(self, db: sqlite3.Connection, site: Site, tick_s: int) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_lanes (partition INTEGER PRIMARY KEY, state)")
        self._db, self._timing, self._tick_ms = db, Timing(site, tick_s), 1000 * tick_s
        self._directory, self._waiting = Directory(db), Waiting(db)
        saved = dict(db.execute("SELECT partition, state FROM kafka_lanes"))
        progress, arrivals = from_json(saved.pop(PROGRESS, b"[{}, []]"))
        # Saved by their last millisecond: --tick may still change until the first tick closes.
        self._arrivals: dict[int, float] = {ms // self._tick_ms: at for ms, at in arrivals}
        self.progress = Progress(**progress)
        self.lanes = {number: Lane(self._timing, packed) for number, packed in saved.items()}
        self._screen = Screen(self._timing, self._directory)

    @property
    def full(self) -> bool:
        """Whether to `save` now, for the sake of memory."""
        return self._waiting.full

    def save(self) -> None:
        self._directory.save()
        self._waiting.save()
        rows = [(number, lane.pack()) for number, lane in self.lanes.items()]
        arrivals = [(self._timing.end_ms(tick) - 1, at) for tick, at in self._arrivals.items()]
        rows.append((PROGRESS, to_json([asdict(self.progress), arrivals])))
        self._db.executemany("INSERT OR REPLACE INTO kafka_lanes VALUES (?, ?)", rows)

    def start_after(self, tick: int) -> None:
        """Treat the ticks that the engine got from elsewhere as closed."""
        if self._timing.end_ms(tick) > self.progress.closed_ms:
            self.progress.closed_ms = self._timing.end_ms(tick)
            self.progress.front_ms = tick * self._tick_ms

    def add(self, batch: Batch, *, appended: float) -> Iterator[Merged]:
        """Take the log's next record, which the broker appended at the given epoch seconds."""
        header, progress = batch.header, self.progress
        progress.now = max(progress.now, appended)
        if header.topic_id != progress.topic_id:  # made anew, so its offsets start over
            progress.topic_id = header.topic_id
            for lane in self.lanes.values():
                lane.marks.next_offset = None
        for number in range(len(self.lanes), header.partitions):
            self.lanes[number] = Lane(self._timing)
        if block := self._new_readings(batch):
            self._hear(block)
        for span in header.spans:
            lane = self.lanes[span.partition]
            if span.end >= (lane.marks.next_offset or 0):
                lane.marks.next_offset = span.end
                lane.report(progress.now, caught_up=span.caught_up)
        yield from self._close([self.lanes[number] for number in range(header.partitions)])
        if self._screen.result.outcomes != Outcomes():
            yield self._screen.hand_over()

    def _new_readings(self, batch: Batch) -> Block | None:
        """Those that no earlier batch has brought, and that can go into a tick."""
        header, screen = batch.header, self._screen
        seen = {span.partition: self._first_new_offset(span) for span in header.spans}
        unreadable = sum(at >= seen[s.partition] for s in header.spans for at in s.unreadable)
        screen.count(Outcomes(rejected=unreadable))
        screen.result.rejections += [why for p, at, why in header.rejections if at >= seen[p]]
        if not batch.shapes:
            return None
        new = batch.offsets >= np.repeat(list(seen.values()), [s.readings for s in header.spans])
        block = self._directory.block(batch).where(new)
        return screen.usable(block, ahead=batch.ahead[new], closed_ms=self.progress.closed_ms)

    def _first_new_offset(self, span: Span) -> int:
        seen = self.lanes[span.partition].marks.next_offset
        if seen is not None and span.start > seen:
            self.progress.skipped += span.start - seen
            log.warning(
                "partition %d: offsets %d to %d were gone before they were read; keep the topics "
                "for longer than an outage lasts", span.partition, seen, span.start - 1,
            )  # fmt: skip
        return span.start if seen is None else seen

    def _hear(self, block: Block) -> None:
        """Let each partition judge the times of its readings. Those that it believes then wait."""
        progress, partitions = self.progress, block.readings["partition"]
        times_ms = distinct(block.times_ms)
        progress.off_grid |= bool((times_ms % self._tick_ms).any())
        self._arrivals.update(dict.fromkeys((times_ms // self._tick_ms).tolist(), progress.now))
        kept = []
        for start, stop in pairwise(run_bounds(partitions).tolist()):
            lane, part = self.lanes[int(partitions[start])], block.between(start, stop)
            believed, refuted = lane.hear(part, progress.now, floor_ms=progress.front_ms)
            self._screen.reject(refuted, UNCONFIRMED)
            kept.append(believed)
        self._waiting.put(Block.join(kept))

    def _close(self, lanes: list[Lane]) -> Iterator[Merged]:
        if not self._arrivals:
            return
        progress = self.progress
        intervals = not (self._timing.site.measure.is_queue or progress.off_grid)
        horizon = Horizon(self._timing, intervals=intervals)
        reached_ms = horizon.reached_ms(lanes, progress, known=self._directory.intersections)
        through = horizon.closable(lanes, self._arrivals, reached_ms)
        if through is not None and self._timing.end_ms(through) > progress.closed_ms:
            yield from self._fold_through(through, reached_ms)
            progress.closed_ms = self._timing.end_ms(through)
        if (through := horizon.after_silence(lanes, self._arrivals)) is not None:
            yield from self._fold_through(through, reached_ms)
        if strays := horizon.strays(lanes, self._arrivals, reached_ms):
            self._drop(strays)

    def _fold_through(self, last: int, reached_ms: int | None) -> Iterator[Merged]:
        goal_ms, end_ms = self._timing.end_ms(last), None
        while end_ms != goal_ms:
            end_ms = -(-self._waiting.affordable_ms(goal_ms) // self._tick_ms) * self._tick_ms
            blocks = self._waiting.take_before(end_ms)
            for lane in self.lanes.values():
                if len(lane.doubted):
                    blocks.append(lane.give_up(lane.doubted.times_ms < end_ms))
            if blocks and len(block := Block.join(blocks)):
                due = block.times_ms < end_ms
                believed = self._believed(block, reached_ms)
                self._waiting.put(block.where(~due))
                self._screen.reject(block.where(due & ~believed), UNCONFIRMED)
                if len(block := block.where(due & believed)):
                    self._fold(block)
                    yield self._screen.hand_over()
        self._arrivals = {tick: at for tick, at in self._arrivals.items() if tick > last}

    def _believed(self, block: Block, reached_ms: int | None) -> Mask:
        """Judge jumps in time as for a file, now that every partition has had its say."""
        near = np.zeros(len(block), np.bool_)
        if reached_ms is not None:  # its witnesses may lie in ticks that are still open
            near = np.abs(block.times_ms - reached_ms) <= self._timing.reach_ms
        if near.all():
            return near
        times_ms, moments = np.unique(block.times_ms, return_inverse=True)
        senders, progress = block.readings["intersection"], self.progress
        believed = believe(
            times_ms,
            lambda start, stop: len(distinct(senders[(moments >= start) & (moments < stop)])),
            site=self._timing.site,
            front_ms=progress.front_ms,
            active=progress.active,
        )
        return near | believed[moments]

    def _fold(self, block: Block) -> None:
        progress, duplicates = self.progress, block.duplicates()
        self._screen.count(Outcomes(accepted=block.uncounted - duplicates, duplicate=duplicates))
        rows = block.rows(self._directory.approaches)
        if len(rows):
            self._screen.result.ticks = rows.without_repeats().fold(self._timing.tick_s) or None
        progress.front_ms, progress.moved = int(block.times_ms.max()), progress.now
        progress.closed_ms = self._timing.end_ms(progress.front_ms // self._tick_ms)
        recent = block.times_ms >= progress.front_ms - self._timing.reach_ms
        progress.active = len(distinct(block.readings["intersection"][recent]))

    def _drop(self, ticks: list[int]) -> None:
        for block in self._waiting.take_from(min(ticks) * self._tick_ms):
            stray = np.isin(block.times_ms // self._tick_ms, ticks)
            self._waiting.put(block.where(~stray))
            self._screen.reject(block.where(stray), UNCONFIRMED)
        for lane in self.lanes.values():
            stray = np.isin(lane.doubted.times_ms // self._tick_ms, ticks)
            self._screen.reject(lane.give_up(stray), UNCONFIRMED)
        for tick in ticks:
            del self._arrivals[tick]
