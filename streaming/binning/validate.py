"""Rejecting the readings that cannot be true, and keeping count of what becomes of each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, repeat

import numpy as np

from ...models.arrays import Mask
from ..limits import (
    AHEAD,
    OUT_OF_RANGE,
    SITE_FULL,
    TIME_RANGE_MS,
    Outcomes,
    highest_plausible,
    why_implausible,
)
from .columns import MEASURES, NO_ROOM, ColumnIndex, Readings, Refusal


@dataclass
class Validator:
    index: ColumnIndex
    outcomes: Outcomes = field(default_factory=Outcomes)
    """Since they were last handed over."""
    _refusals: list[Iterator[Refusal]] = field(default_factory=list)

    def possible(self, readings: Readings, *, ahead: Mask) -> Readings:
        """Without those that there is no room for, and those with a time that no clock may show."""
        times_ms, keep = readings.times_ms, np.ones(len(readings), np.bool_)
        for refused, reason in (
            (readings.records["sender"] == NO_ROOM, SITE_FULL),
            ((times_ms < TIME_RANGE_MS[0]) | (times_ms > TIME_RANGE_MS[1]), OUT_OF_RANGE),
            (ahead, AHEAD),
        ):
            if refused.any():
                self.reject(readings.where(keep & refused), repeat(reason))
                keep &= ~refused
        return readings.where(keep)

    def plausible(self, readings: Readings, tick_s: int) -> Readings:
        """Rejects a reading with an impossible value, but keeps its sound approaches."""
        measures, values = self.index.measure[readings.samples["column"]], readings.samples["value"]
        wild = values > np.take([highest_plausible(m, tick_s) for m in MEASURES], measures)
        if not wild.any():
            return readings
        owners, firsts = np.unique(readings.owners[wild], return_index=True)
        pairs = zip(values[wild][firsts], measures[wild][firsts], strict=True)
        kept = Readings(readings.records.copy(), readings.samples.copy())
        kept.records["counted"][owners], kept.samples["value"][wild] = True, np.nan
        reasons = (why_implausible(value, MEASURES[measure], tick_s) for value, measure in pairs)
        self.reject(readings.where(kept.records["counted"]), reasons)
        return kept

    def reject(self, readings: Readings, reasons: Iterable[str]) -> None:
        if readings.uncounted:
            self.outcomes += Outcomes(rejected=readings.uncounted)
            uncounted = readings.where(~readings.records["counted"])
            self._refusals.append(self.index.refusals(uncounted, reasons))

    def note(self, outcomes: Outcomes, refusals: Iterable[Refusal]) -> None:
        """What became of controllers' events, before they were readings."""
        self.outcomes += outcomes
        self._refusals.append(iter(refusals))

    def hand_over(self) -> tuple[Outcomes, Iterator[Refusal]]:
        """The refusals are written out only as they are asked for."""
        result = self.outcomes, chain(*self._refusals)
        self.outcomes, self._refusals = Outcomes(), []
        return result
