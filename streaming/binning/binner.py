"""Live readings in; closed ticks and late readings out. The binner reads no clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints, Mask
from ...models.measures import UNCLEARED
from ..limits import FAST, Outcomes
from ..site import Site
from ..store import Store
from ..store.measured import MeasuredHistory
from ..store.readings import ReadingStore
from ..ticks import Approach, Column, Late, Ticks
from .batch import Batch
from .buffer import Buffer, keys_of
from .columns import (
    MEASURES,
    NO_ROOM,
    SAMPLE,
    ColumnIndex,
    Readings,
    Records,
    bit_of,
    distinct,
    grown,
    join_records,
    sample_rows,
)
from .first_readings import FirstReadings
from .late import StaleRows, StandIns
from .timing import NEVER_MS, UNCONFIRMED, Timing
from .validate import Validator
from .watermark import Watermark
from .wrong_clocks import ClockFaults, Unconfirmed

BLOCK_SAMPLES = 1_000_000  # close at once, unless one tick has more


@dataclass
class BinnerState:
    """All that the binner remembers, beside the buffer and the columns."""

    opening: FirstReadings = field(default_factory=FirstReadings)
    watermark: Watermark = field(default_factory=Watermark)
    unconfirmed: Unconfirmed = field(default_factory=Unconfirmed)
    clocks: ClockFaults = field(default_factory=ClockFaults)
    stand_ins: StandIns = field(default_factory=StandIns)
    stale: StaleRows = field(default_factory=StaleRows)
    newest_ms: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """Of each column's believed samples."""
    others: Records = field(default_factory=lambda: np.zeros(0, SAMPLE))
    """Of the other measures: those that came after their tick had closed, for the next."""


class Binner:
    """Call `add` with each batch, and `advance` after some and at least once a second."""

    def __init__(
        self, store: Store, *, after: int | None, free_measure: bool, count_early: bool
    ) -> None:
        """Ticks up to `after` came from elsewhere.

        With `free_measure`, the first readings choose the site's. With `count_early`, a reading is
        counted when it is believed, and else when its tick closes.
        """
        self.site, self._store, self._stored = store.site(), store, ReadingStore(store)
        self._state = state = store.load(BinnerState) or BinnerState()
        self._mark, self._buffer = state.watermark, Buffer(self._stored)
        self.index = ColumnIndex(self._stored.columns(), self.site.measure, store.former_ids())
        self._saved_columns = len(self.index.columns)
        for measure in store.measures():  # they count towards the site's limit
            self.index.add(Column(*approach, measure) for approach in store.approaches(measure))
        self.validator, self._withdrawn = Validator(self.index), np.zeros(0, SAMPLE)
        self._free_measure, self._count_early = free_measure and not store.measures(), count_early
        self._timing: Timing | None = None
        if self.site.tick_s and not (self._free_measure or len(state.opening.waiting)):
            self._timing = Timing(self.site, self.site.tick_s)
        if after is not None and (self._mark.closed is None or after > self._mark.closed):
            self._start_after(after, Timing(self.site, self.site.tick_s or 0))

    @property
    def undecided(self) -> int:
        """How many readings are not counted yet, since they wait for the tick or for witnesses."""
        return self._state.opening.waiting.uncounted + self._state.unconfirmed.held.uncounted

    @property
    def full(self) -> bool:
        """Whether to `save` now, for the sake of memory."""
        return self._buffer.full

    @property
    def cadence_s(self) -> int | None:
        return self._mark.cadence_s()

    @property
    def has_late(self) -> bool:
        return bool(self._state.stale.fresh)

    def add(
        self, batch: Batch, *, arrival: float, partitions: NDArray[np.integer], new: Mask
    ) -> None:
        """Take the `new` readings of a batch, which came at `arrival` in epoch seconds."""
        readings = self.index.number(batch, arrival, partitions).where(new)
        known = self._following(readings.records) & (readings.records["sender"] != NO_ROOM)
        self._state.clocks.hear(readings.records.compress(known), len(self.index.senders))
        ahead = batch.ahead[new] & (not self.site.simulated)
        readings = self.validator.possible(readings, ahead=ahead)
        if self._timing:
            self._admit(readings, self._timing)
        else:
            self._state.opening.waiting += readings

    def withdraw(self, batch: Batch) -> None:
        """Take earlier readings back. Call it before adding those that replace them."""
        if self._timing and (size := len(batch.shapes)):
            samples = self.index.number(batch, 0, np.zeros(size, np.int32)).samples
            self._buffer.withdraw(samples := samples.compress(samples["column"] != NO_ROOM))
            closed = self._mark.closed
            passed = samples["time_ms"] < (
                NEVER_MS if closed is None else self._timing.end_ms(closed)
            )
            passed |= ~self.index.of(self.site.measure)[samples["column"]]
            self._state.stale.mark(samples.compress(passed), self._timing)
            self._withdrawn = join_records([self._withdrawn, samples])

    def advance(self, read_until: Sequence[float]) -> Iterator[Ticks]:
        """Close what may close. Each partition has brought all that arrived by its `read_until`."""
        state, mark = self._state, self._mark
        timing = self._timing or self._settle(min(read_until))
        if not (timing and mark.review_due(min(read_until))):
            return
        mark.review(read_until, timing)
        if len(state.unconfirmed.held):
            self._admit(Readings(), timing)
        if not (count := mark.closable(read_until, timing)):
            state.clocks.review(mark, timing)
            return
        if mark.closed is not None:
            state.stand_ins.schedule(state.newest_ms, mark.closed, timing)
        closing = mark.close(count)
        state.clocks.review(mark, timing)
        counts = closing["accepted"].sum(), closing["duplicate"].sum()
        self.validator.outcomes += Outcomes(*map(int, counts))
        cells = np.maximum(closing["samples"], len(self.index.columns))
        cuts = np.flatnonzero(np.diff(cells.cumsum() // BLOCK_SAMPLES)) + 1
        for numbers in np.split(closing["number"], cuts):
            if ticks := self._fold(numbers, timing):
                ticks, stand_ins = state.stand_ins.fill(ticks, self.index, timing)
                state.stale.mark(stand_ins, timing)
                yield replace(ticks, clock_offsets_s=self._clock_offsets_s())

    def late(self) -> Iterator[Late]:
        """What history has yet to get. Take it after the engine's own rows are written."""
        if len(self._withdrawn):
            self._erase_withdrawn()
        if self._timing:
            yield from self._state.stale.take(self._buffer, self.index, self._mark, self._timing)

    def save(self) -> None:
        """Into the open transaction."""
        self._stored.add_columns(self.index.columns[self._saved_columns :], self._saved_columns)
        self._saved_columns = len(self.index.columns)
        if timing := self._timing:
            open_ms = timing.tick_ms * self._mark.open["number"][:1]
            first_ms = int(open_ms.min(initial=-NEVER_MS))
            self._buffer.save(
                open_from_ms=first_ms, row_ms=timing.row_ms, columns=self._saved_columns
            )
        self._store.save(self._state)

    def _erase_withdrawn(self) -> None:
        """History only ever gains readings, so a cell that loses one has to begin again."""
        gone = self._withdrawn.compress(~self._buffer.holds(self._withdrawn))
        self._withdrawn, measures = gone[:0], self.index.measure[gone["column"]]
        for code in distinct(measures):
            own = gone.compress(measures == code)
            approaches = [Approach(*self.index.columns[column][:2]) for column in own["column"]]
            MeasuredHistory.of(self._store, MEASURES[code]).erase(
                own["time_ms"] // 1000, approaches
            )

    def _settle(self, now: float) -> Timing | None:
        opening = self._state.opening
        site: Site | None = opening.settled(self.site, self.index, now, free=self._free_measure)
        if site and site.tick_s:
            self.site, self._timing = site, Timing(site, site.tick_s)
            self.index.follow(site.measure)
            self._state.opening = FirstReadings()
            self._admit(opening.waiting, self._timing)
        return self._timing

    def _start_after(self, tick: int, timing: Timing) -> None:
        """Open readings that a replay has overtaken are late."""
        mark = self._mark
        if count := int(mark.open["number"].searchsorted(tick, "right")):
            passed = mark.close(count)
            self.validator.outcomes += Outcomes(
                late=int(sum(passed["accepted"] + passed["duplicate"]))
            )
            self._state.stale.mark(self._samples_of(passed["number"], timing)[0], timing)
        mark.closed = tick
        self._state.unconfirmed.front_ms = max(
            self._state.unconfirmed.front_ms or NEVER_MS, tick * timing.tick_ms
        )

    def _following(self, records: Records) -> Mask:
        """Which readings have the site's own measure. Only those move time."""
        following: Mask = records["measures"] & bit_of(self.site.measure) > 0
        return following

    def _admit(self, readings: Readings, timing: Timing) -> None:
        mark, records = self._mark, readings.records
        mark.hear(records.compress(self._following(records)), timing, len(self.index.senders))
        fast = readings.times_ms > 1000 * records["arrival"] + timing.jump_ms
        if fast.any() and not self.site.simulated:  # unless it is our own clock that is slow
            fast &= readings.times_ms > mark.bulk_time_ms() + timing.jump_ms
            self.validator.reject(readings.where(fast), repeat(FAST))
            readings = readings.where(~fast)
        readings = self.validator.plausible(readings, timing.tick_s)
        believed, refuted = self._state.unconfirmed.sift(readings, mark, timing)
        self.validator.reject(refuted, repeat(UNCONFIRMED))
        if len(believed):
            self._keep(believed, timing)

    def _keep(self, readings: Readings, timing: Timing) -> None:
        state, mark, samples = self._state, self._mark, readings.samples
        closed_ms = NEVER_MS if mark.closed is None else timing.end_ms(mark.closed)
        state.newest_ms = grown(state.newest_ms, len(self.index.columns), NEVER_MS)
        newest = samples["time_ms"] > state.newest_ms[samples["column"]]
        followed = self.index.of(self.site.measure)[samples["column"]]
        late = samples["time_ms"] < closed_ms
        self._count(readings, newest, closed_ms, timing)
        if (waited := late & newest & ~followed).any():
            self._take_live(samples.compress(waited), closed_ms, timing)
        np.maximum.at(state.newest_ms, samples["column"], samples["time_ms"])
        self._buffer.put(samples)
        if (passing := late | ~followed).any():
            state.stale.mark(samples.compress(passing), timing)
        if mark.closed is not None and (useful := late & followed & newest).any():
            state.stand_ins.offer(samples.compress(useful), mark.closed, timing)

    def _take_live(self, samples: Records, closed_ms: int, timing: Timing) -> None:
        """A count is stamped with its interval's start, so it may be a row further behind."""
        waiting = join_records([self._state.others, samples])
        current = waiting["time_ms"] + timing.row_ms + timing.behind_ms >= closed_ms
        newest_ms = np.full(len(self.index.columns), NEVER_MS)
        np.maximum.at(newest_ms, waiting["column"], waiting["time_ms"])
        last_row = waiting["time_ms"] + timing.row_ms > newest_ms[waiting["column"]]
        self._state.others = waiting.compress(current & last_row)

    def _count(self, readings: Readings, newest: Mask, closed_ms: int, timing: Timing) -> None:
        """Each reading once: as late, as accepted, or as naming only what others have given."""
        records, samples = readings.records, readings.samples
        late, uncounted = readings.times_ms < closed_ms, ~records["counted"]
        keys, novel = keys_of(samples), np.ones(len(samples), np.bool_)
        if len(distinct(keys)) < len(keys):
            novel[:] = False
            novel[np.unique(keys, return_index=True)[1]] = True
        if (unsure := novel & ~newest & (samples["time_ms"] >= closed_ms)).any():
            novel[unsure] = ~self._buffer.holds(samples.compress(unsure))
        accepted = np.zeros(len(records), np.bool_)
        accepted[readings.owners[novel]] = True
        counts = {
            "accepted": uncounted & ~late & accepted,
            "duplicate": uncounted & ~late & ~accepted,
        }
        if (ticking := self._following(records) & ~late).any():
            places = self._mark.open_ticks(records.compress(ticking), timing)
            for name, which in () if self._count_early else counts.items():
                np.add.at(self._mark.open[name], places[which[ticking]], 1)
                which &= ~ticking
        counts["late"] = uncounted & late
        self.validator.outcomes += Outcomes(**{k: int(v.sum()) for k, v in counts.items()})

    def _samples_of(self, numbers: Ints, timing: Timing) -> tuple[Records, Records]:
        """In a run of open ticks: those of the site's measure, and the others."""
        start_ms, stop_ms = numbers[:1] * timing.tick_ms, (numbers[-1:] + 1) * timing.tick_ms
        samples = self._buffer.within(start_ms, stop_ms)
        inside = (samples["time_ms"] >= start_ms) & (samples["time_ms"] < stop_ms)
        followed = self.index.of(self.site.measure)[samples["column"]]
        return samples.compress(inside & followed), samples.compress(inside & ~followed)

    def _fold(self, numbers: Ints, timing: Timing) -> Ticks | None:
        samples, others = self._samples_of(numbers, timing)
        if not (ticks := self._ticks_of(samples, self.site.measure, timing)):
            return None
        waited, self._state.others = self._state.others, self._state.others[:0].copy()
        # Each second of its own time becomes a millisecond of the tick, so that they stay apart.
        waited["time_ms"] = (
            ticks.numbers[0] * timing.tick_ms + waited["time_ms"] // 1000 % timing.tick_ms
        )
        others = join_records([waited, others])
        measures, found = self.index.measure[others["column"]], {}
        for code in distinct(measures[measures >= 0]):
            if (name := MEASURES[code]) != UNCLEARED:
                found[name] = self._ticks_of(others.compress(measures == code), name, timing)
        return replace(ticks, others={name: own for name, own in found.items() if own})

    def _ticks_of(self, samples: Records, measure: str, timing: Timing) -> Ticks | None:
        if not len(samples):
            return None
        rows = sample_rows(samples, self.index.place, self.index.approaches(measure))
        return rows.fold(timing.tick_s, measure)

    def _clock_offsets_s(self) -> dict[Approach, int]:
        offsets_s, index = self._state.clocks.clocks["offset_s"], self.index
        if not offsets_s.any():
            return {}
        offsets_s = grown(offsets_s.copy(), len(index.senders), 0)[index.sender]
        faulty = (offsets_s != 0) & index.of(self.site.measure)
        return {Approach(*index.columns[c][:2]): int(offsets_s[c]) for c in np.flatnonzero(faulty)}
