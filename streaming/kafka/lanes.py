"""How far one partition has come, in event time and by the broker's clock."""

from collections import defaultdict
from dataclasses import asdict, dataclass, field

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json, to_json

from ..binning.jumps import LONE_READINGS, quorum
from ..binning.rows import Integers, run_bounds
from ..binning.timing import SILENCE_S, Timing
from .batches import join, split
from .blocks import Block, join_records

OUTAGE_S = 10  # workers report every second, so a pause this long was theirs or the broker's
MAX_DOUBTED = 50_000  # twice the quorum of 100,000 intersections

HEARD = np.dtype([("intersection", "<i4"), ("time_ms", "<i8"), ("at", "<f8")])


def _quorum_time(times_ms: Integers) -> int:
    """The time that enough intersections have reached, given the latest of each."""
    rank = len(times_ms) - quorum(len(times_ms))
    return int(np.partition(times_ms, rank)[rank])


@dataclass
class Marks:
    """Names without a unit are epoch seconds on the broker's clock."""

    next_offset: int | None = None
    reported: float = 0
    caught_up: float = 0
    settled: float = 0
    """All that the senders had to say by this time has been read."""
    unsettled_until: float = 0
    lead_s: float | None = None
    """Of event time over the broker's clock. It grows while a sender works off a backlog."""
    front_ms: int | None = None
    """The newest believed time."""
    passed_ms: int | None = None
    """The believed time that a quorum has reached."""
    recent_ms: list[int] = field(default_factory=list)
    doubted_at_ms: list[int | None] = field(default_factory=list)
    """Where the front stood when each doubted reading came."""


class Lane:
    def __init__(self, timing: Timing, packed: bytes | None = None) -> None:
        marks, heard, doubted = split(packed) if packed else (b"{}", b"", b"")
        self.marks = Marks(**from_json(marks))
        self.heard: NDArray[np.void] = np.frombuffer(heard, HEARD)
        """The latest reading of each intersection that still reports."""
        self.doubted = Block.unpack(doubted)
        """Readings beyond a jump in time, which the partition has yet to follow or refute."""
        self._timing = timing
        self._slack_s = timing.tick_s + timing.site.lateness_s
        self._refute_ms = 1000 * (timing.tick_s + 2 * timing.site.lateness_s)

    def pack(self) -> bytes:
        return join([to_json(asdict(self.marks)), self.heard.tobytes(), self.doubted.pack()])

    def report(self, now: float, *, caught_up: bool) -> None:
        """Silence counts only while a worker is caught up, and has been there to hear it."""
        marks = self.marks
        if now - marks.reported > OUTAGE_S:
            marks.unsettled_until = now + SILENCE_S
        marks.reported = now
        if caught_up:
            marks.caught_up = now
            if now >= marks.unsettled_until:
                marks.settled = now

    def hear(self, block: Block, now: float, *, floor_ms: int | None) -> tuple[Block, Block]:
        """Returns the readings that are now believed, and those that are refuted.

        `floor_ms` is a time that the whole network is known to have reached.
        """
        marks = self.marks
        if floor_ms is not None:
            marks.front_ms = floor_ms if marks.front_ms is None else max(marks.front_ms, floor_ms)
        believed, refuted = self._sift(block)
        self._note(block, now)
        if marks.front_ms is not None:
            marks.passed_ms = min(marks.front_ms, _quorum_time(self.heard["time_ms"]))
            if len(self.heard) == 1:
                marks.passed_ms = min(marks.passed_ms, self._timing.lone_limit_ms(marks.recent_ms))
            self._watch_pace(marks.passed_ms / 1000 - now, now)
        return believed, refuted

    def give_up(self, taken: NDArray[np.bool_]) -> Block:
        """Remove some of the doubted readings, for the whole network to judge."""
        block, self.doubted = self.doubted.where(taken), self.doubted.where(~taken)
        fronts = zip(self.marks.doubted_at_ms, taken.tolist(), strict=True)
        self.marks.doubted_at_ms = [front_ms for front_ms, gone in fronts if not gone]
        return block

    def _note(self, block: Block, now: float) -> None:
        fresh = np.zeros(len(block), HEARD)
        fresh["intersection"], fresh["time_ms"] = block.readings["intersection"], block.times_ms
        fresh["at"] = now
        kept = self.heard.compress(self.heard["at"] >= self.marks.settled - self._timing.forget_s)
        heard = join_records([kept, fresh])
        order = heard["intersection"].argsort(kind="stable")
        lasts = run_bounds(heard["intersection"][order])[1:] - 1  # not the newest: a glitch heals
        self.heard = heard.take(order[lasts])
        recent_ms = self.marks.recent_ms + block.times_ms[-LONE_READINGS:].tolist()
        self.marks.recent_ms = recent_ms[-LONE_READINGS:]

    def _watch_pace(self, lead_s: float, now: float) -> None:
        marks = self.marks
        if marks.lead_s is None or lead_s < marks.lead_s:
            marks.lead_s = lead_s
        elif lead_s > marks.lead_s + self._slack_s:
            marks.lead_s, marks.unsettled_until = lead_s, now + SILENCE_S

    def _sift(self, block: Block) -> tuple[Block, Block]:
        marks = self.marks
        if marks.front_ms is not None and not len(self.doubted):
            fronts_ms = np.maximum.accumulate(np.concatenate(([marks.front_ms], block.times_ms)))
            if np.diff(fronts_ms).max() <= self._timing.reach_ms:
                marks.front_ms = int(fronts_ms[-1])
                return block, self.doubted
        block = Block.join([self.doubted, block])
        doubted, refuted = self._follow(block)
        self.doubted = block.where(doubted)
        return block.where(~doubted & ~refuted), block.where(refuted)

    def _follow(self, block: Block) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
        """Go through a block with a jump in it, whose first readings are the doubted ones."""
        marks, reach_ms, tick_ms = self.marks, self._timing.reach_ms, self._timing.tick_ms
        times_ms, senders = block.times_ms.tolist(), block.readings["intersection"].tolist()
        active = set(self.heard["intersection"].tolist())
        doubts = dict(enumerate(marks.doubted_at_ms))
        witnesses: dict[int, set[int]] = defaultdict(set)
        for index in doubts:
            witnesses[times_ms[index] // reach_ms].add(senders[index])
        refuted = np.zeros(len(block), np.bool_)
        front_ms = marks.front_ms
        for index in range(len(doubts), len(block)):
            time_ms = times_ms[index]
            if front_ms is None or time_ms > front_ms + reach_ms:
                doubts[index] = front_ms
                heard = witnesses[time_ms // reach_ms]
                heard.add(senders[index])
                lone = len(active) <= 1 and all(
                    before in doubts and senders[before] == senders[index]
                    for before in range(index + 1 - LONE_READINGS, index)
                )
                if len(heard) < max(2, quorum(len(active))) and not lone:
                    continue
                front_ms = time_ms
                doubts = {i: front_ms for i in doubts if times_ms[i] > front_ms + reach_ms}
                witnesses.clear()
                continue
            active.add(senders[index])
            new_tick = time_ms // tick_ms > front_ms // tick_ms
            front_ms = max(front_ms, time_ms)
            if new_tick:
                for doubt, at_ms in list(doubts.items()):
                    if times_ms[doubt] <= front_ms + reach_ms:
                        del doubts[doubt]
                    elif at_ms is None:
                        doubts[doubt] = front_ms
                    elif front_ms - at_ms > self._refute_ms:  # time went on without the jump
                        refuted[doubt] = True
                        witnesses[times_ms[doubt] // reach_ms].discard(senders[doubt])
                        del doubts[doubt]
        for doubt in list(doubts)[:-MAX_DOUBTED]:
            refuted[doubt] = True
            del doubts[doubt]
        marks.front_ms, marks.doubted_at_ms = front_ms, list(doubts.values())
        doubted = np.zeros(len(block), np.bool_)
        doubted[list(doubts)] = True
        return doubted, refuted
