"""The log of batches in, closed ticks out. The result depends on that log alone."""

import logging
import sqlite3
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

import numpy as np
from pydantic_core import from_json, to_json

from ..jumps import UNCONFIRMED, believe, jump_ms
from ..limits import MAX_SITE_APPROACHES, TIME_RANGE_MS, highest_plausible, why_implausible
from ..outcomes import Outcomes, Rejection
from ..site import Site
from ..ticks import Ticks
from .batches import Batch, Span
from .blocks import NO_ROOM, Block, Directory, Mask
from .horizon import Horizon, Progress
from .lanes import Lane
from .letters import Letter
from .waiting import Waiting

OUT_OF_RANGE = "the time is not between 1900 and 2200; check the intersection's clock"
AHEAD = (
    "the time is over an hour ahead of its arrival; check the intersection's clock and offset, "
    "or mark the site as simulated"
)
SITE_FULL = f"a site may have {MAX_SITE_APPROACHES:,} approaches; give each a lasting id"
PROGRESS = -1  # its row among those of the partitions

log = logging.getLogger(__name__)


@dataclass
class Merged:
    ticks: Ticks | None = None
    outcomes: Outcomes = field(default_factory=Outcomes)
    rejections: list[Rejection] = field(default_factory=list)
    letters: list[Letter] = field(default_factory=list)
    """Of the readings rejected here. Workers post those that they could not read."""


class Merge:
    """Writes through `db` and never commits: call `save`, then commit with the log's position."""

    def __init__(self, db: sqlite3.Connection, site: Site, tick_s: int) -> None:
        db.execute("CREATE TABLE IF NOT EXISTS kafka_lanes (partition INTEGER PRIMARY KEY, state)")
        self._db, self._site, self._tick_s, self._tick_ms = db, site, tick_s, 1000 * tick_s
        self._directory, self._waiting = Directory(db), Waiting(db)
        saved = dict(db.execute("SELECT partition, state FROM kafka_lanes"))
        progress, arrivals = from_json(saved.pop(PROGRESS, b"[{}, []]"))
        # Saved by their last millisecond: --tick may still change until the first tick closes.
        self._arrivals: dict[int, float] = {ms // self._tick_ms: at for ms, at in arrivals}
        self.progress = Progress(**progress)
        self.lanes = {number: Lane(site, tick_s, packed) for number, packed in saved.items()}
        self._result = Merged()

    def save(self) -> None:
        rows = [(number, lane.pack()) for number, lane in self.lanes.items()]
        arrivals = [(self._end_ms(tick) - 1, at) for tick, at in self._arrivals.items()]
        rows.append((PROGRESS, to_json([asdict(self.progress), arrivals])))
        self._db.executemany("INSERT OR REPLACE INTO kafka_lanes VALUES (?, ?)", rows)

    def start_after(self, tick: int) -> None:
        """Treat the ticks that the engine got from elsewhere as closed."""
        if self._end_ms(tick) > self.progress.closed_ms:
            self.progress.closed_ms = self._end_ms(tick)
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
            self.lanes[number] = Lane(self._site, self._tick_s)
        self._result.rejections += [
            rejection
            for partition, offset, rejection in header.rejections
            if offset >= (self.lanes[partition].marks.next_offset or 0)
        ]
        block, start = self._directory.block(batch), 0
        believed = []
        for span in header.spans:
            stop = start + span.readings
            believed += self._take(span, block.between(start, stop), batch.ahead[start:stop])
            start = stop
        if believed:
            self._waiting.put(Block.join(believed))
        lanes = [self.lanes[number] for number in range(header.partitions)]
        yield from self._close(lanes)
        if self._result.outcomes != Outcomes():
            yield self._hand_over()

    def _take(self, span: Span, block: Block, ahead: Mask) -> list[Block]:
        """The span's readings that are new and believed."""
        lane, now = self.lanes[span.partition], self.progress.now
        seen = span.start if lane.marks.next_offset is None else lane.marks.next_offset
        if span.end < seen:
            return []
        if span.start > seen + 1:  # one offset may be a transaction's marker
            self.progress.skipped += span.start - seen
            log.warning(
                "partition %d: offsets %d to %d were gone before they were read; keep the topics "
                "for longer than an outage lasts", span.partition, seen, span.start - 1,
            )  # fmt: skip
        lane.marks.next_offset = span.end
        self._count(Outcomes(rejected=sum(offset >= seen for offset in span.unreadable)))
        believed = []
        if len(block):
            new = block.readings["offset"] >= seen
            block = self._timely(self._plausible(self._admissible(block.where(new), ahead[new])))
        if len(block):
            self.progress.off_grid |= bool((block.times_ms % self._tick_ms).any())
            ticks = np.unique(block.times_ms // self._tick_ms).tolist()
            self._arrivals.update(dict.fromkeys(ticks, now))
            block, refuted = lane.hear(block, now, floor_ms=self.progress.front_ms)
            self._reject(refuted, UNCONFIRMED)
            believed.append(block)
        lane.report(now, caught_up=span.caught_up)
        return believed

    def _admissible(self, block: Block, ahead: Mask) -> Block:
        keep = np.ones(len(block), np.bool_)
        for refused, reason in (
            (block.readings["intersection"] == NO_ROOM, SITE_FULL),
            (
                (block.times_ms < TIME_RANGE_MS[0]) | (block.times_ms > TIME_RANGE_MS[1]),
                OUT_OF_RANGE,
            ),
            (ahead & (not self._site.simulated), AHEAD),
        ):
            if refused.any():
                self._reject(block.where(keep & refused), reason)
                keep &= ~refused
        return block.where(keep)

    def _plausible(self, block: Block) -> Block:
        """Reject readings with an impossible value, but keep their sound approaches."""
        measure = self._site.measure
        wild = block.values > highest_plausible(measure, self._tick_s)
        if not wild.any():
            return block
        owners, firsts = np.unique(block.owners[wild], return_index=True)
        readings = block.readings.copy()
        readings["counted"][owners] = True
        reasons = [why_implausible(v, measure, self._tick_s) for v in block.values[wild][firsts]]
        self._post(block.where(readings["counted"]), reasons)
        return Block(readings, block.columns, np.where(wild, np.float32("nan"), block.values))

    def _timely(self, block: Block) -> Block:
        late = block.times_ms < self.progress.closed_ms
        self._count(Outcomes(late=int(np.count_nonzero(late & ~block.readings["counted"]))))
        return block.where(~late)

    def _close(self, lanes: list[Lane]) -> Iterator[Merged]:
        if not self._arrivals:
            return
        progress = self.progress
        intervals = not (self._site.measure.is_queue or progress.off_grid)
        horizon = Horizon(self._site, self._tick_s, intervals=intervals)
        reached_ms = horizon.reached_ms(lanes, progress, known=self._directory.intersections)
        through = horizon.closable(lanes, self._arrivals, reached_ms)
        if through is not None and self._end_ms(through) > progress.closed_ms:
            yield from self._fold_through(through, reached_ms)
            progress.closed_ms = self._end_ms(through)
        if (through := horizon.after_silence(lanes, self._arrivals)) is not None:
            yield from self._fold_through(through, reached_ms)
        if strays := horizon.strays(lanes, self._arrivals, reached_ms):
            self._drop(strays)

    def _fold_through(self, last: int, reached_ms: int | None) -> Iterator[Merged]:
        goal_ms, end_ms = self._end_ms(last), None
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
                self._reject(block.where(due & ~believed), UNCONFIRMED)
                if len(block := block.where(due & believed)):
                    self._fold(block)
                    yield self._hand_over()
        self._arrivals = {tick: at for tick, at in self._arrivals.items() if tick > last}

    def _believed(self, block: Block, reached_ms: int | None) -> Mask:
        """Judge jumps in time as for a file, now that every partition has had its say."""
        times_ms, moments = np.unique(block.times_ms, return_inverse=True)
        senders, progress = block.readings["intersection"], self.progress
        believed = believe(
            times_ms,
            lambda start, stop: len(np.unique(senders[(moments >= start) & (moments < stop)])),
            site=self._site,
            front_ms=progress.front_ms,
            active=progress.active,
        )
        if reached_ms is not None:  # its witnesses may lie in ticks that are still open
            believed |= np.abs(times_ms - reached_ms) <= jump_ms(self._site)
        return believed[moments]

    def _fold(self, block: Block) -> None:
        progress, duplicates = self.progress, block.duplicates()
        self._count(Outcomes(accepted=block.uncounted - duplicates, duplicate=duplicates))
        rows = block.rows(self._directory.approaches)
        if len(rows):
            self._result.ticks = rows.without_repeats().fold(self._tick_s) or None
        progress.front_ms, progress.moved = int(block.times_ms.max()), progress.now
        progress.closed_ms = self._end_ms(progress.front_ms // self._tick_ms)
        recent = block.times_ms >= progress.front_ms - jump_ms(self._site)
        progress.active = len(np.unique(block.readings["intersection"][recent]))

    def _drop(self, ticks: list[int]) -> None:
        for block in self._waiting.take_from(min(ticks) * self._tick_ms):
            stray = np.isin(block.times_ms // self._tick_ms, ticks)
            self._waiting.put(block.where(~stray))
            self._reject(block.where(stray), UNCONFIRMED)
        for lane in self.lanes.values():
            stray = np.isin(lane.doubted.times_ms // self._tick_ms, ticks)
            self._reject(lane.give_up(stray), UNCONFIRMED)
        for tick in ticks:
            del self._arrivals[tick]

    def _reject(self, block: Block, reason: str) -> None:
        if block.uncounted:
            self._post(block.where(~block.readings["counted"]), [reason] * block.uncounted)

    def _post(self, block: Block, reasons: list[str]) -> None:
        letters = self._directory.letters(block, reasons)
        self._count(Outcomes(rejected=len(letters)))
        self._result.letters += letters
        self._result.rejections += [letter.rejection() for letter in letters]

    def _end_ms(self, tick: int) -> int:
        return (tick + 1) * self._tick_ms

    def _count(self, outcomes: Outcomes) -> None:
        self._result.outcomes += outcomes

    def _hand_over(self) -> Merged:
        result, self._result = self._result, Merged()
        return result
