"""Sorting out the readings that can go into no tick, and counting what became of each."""

from dataclasses import dataclass, field

import numpy as np

from ..binning.timing import Timing
from ..limits import (
    AHEAD,
    OUT_OF_RANGE,
    SITE_FULL,
    TIME_RANGE_MS,
    highest_plausible,
    why_implausible,
)
from ..outcomes import Outcomes, Rejection
from ..ticks import Ticks
from .blocks import NO_ROOM, Block, Mask
from .directory import Directory
from .letters import Letter


@dataclass
class Merged:
    ticks: Ticks | None = None
    outcomes: Outcomes = field(default_factory=Outcomes)
    rejections: list[Rejection] = field(default_factory=list)
    letters: list[Letter] = field(default_factory=list)
    """Of the readings rejected here. Workers post those that they could not read."""


class Screen:
    def __init__(self, timing: Timing, directory: Directory) -> None:
        self.result = Merged()
        """Since it was last handed over."""
        self._site, self._tick_s, self._directory = timing.site, timing.tick_s, directory

    def usable(self, block: Block, *, ahead: Mask, closed_ms: int) -> Block:
        block = self._plausible(self._admissible(block, ahead))
        late = block.times_ms < closed_ms
        self.count(Outcomes(late=int(np.count_nonzero(late & ~block.readings["counted"]))))
        return block.where(~late)

    def reject(self, block: Block, reason: str) -> None:
        if len(block) and block.uncounted:
            self._post(block.where(~block.readings["counted"]), [reason] * block.uncounted)

    def count(self, outcomes: Outcomes) -> None:
        self.result.outcomes += outcomes

    def hand_over(self) -> Merged:
        result, self.result = self.result, Merged()
        return result

    def _admissible(self, block: Block, ahead: Mask) -> Block:
        keep, (earliest_ms, latest_ms) = np.ones(len(block), np.bool_), TIME_RANGE_MS
        for refused, reason in (
            (block.readings["intersection"] == NO_ROOM, SITE_FULL),
            ((block.times_ms < earliest_ms) | (block.times_ms > latest_ms), OUT_OF_RANGE),
            (ahead & (not self._site.simulated), AHEAD),
        ):
            if refused.any():
                self.reject(block.where(keep & refused), reason)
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

    def _post(self, block: Block, reasons: list[str]) -> None:
        letters = self._directory.letters(block, reasons)
        self.count(Outcomes(rejected=len(letters)))
        self.result.letters += letters
        self.result.rejections += [letter.rejection() for letter in letters]
