"""How far a live feed has come in event time, by the word of the bulk of its senders."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints, Mask
from ..limits import MAX_AHEAD_S
from .cadence import usual_cadence_s
from .columns import Records, distinct, grown, join_records
from .measurements import run_bounds
from .timing import BEHIND_S, NEVER_MS, SILENCE_S, Timing, quorum

OUTAGE_S = 10  # a source reports about every second, so a pause this long was its own
# A review goes over all senders. For each thousand, it waits so long or for so many readings.
REVIEW_S, REVIEW_READINGS = 0.005, 50

SENDER = np.dtype(
    [
        ("time_ms", "<i8"),  # of its last delivery, unless that only looked back
        ("arrival", "<f8"),
        ("step_ms", "<i8"),  # its cadence: the shorter of its last two steps
        ("last_step_ms", "<i8"),
        ("pace_ms", "<i8"),  # where the feed's pace stood
        ("partition", "<i4"),
    ]
)
OPEN_TICK = np.dtype(
    [
        ("number", "<i8"),
        ("heard", "<f8"),  # when the bulk reached it, or its last reading came while there
        ("samples", "<i8"),
        ("accepted", "<i8"),  # readings that will be counted when it closes
        ("duplicate", "<i8"),
    ]
)
PARTITION = np.dtype([("passed_ms", "<i8"), ("lead_s", "<f8"), ("gaining_until", "<f8")])


def unheard_sender(tick_s: int) -> tuple[int, ...]:
    return NEVER_MS, 0, 1000 * tick_s, -NEVER_MS, 0, 0


@dataclass
class Watermark:
    """Times without a unit are epoch seconds on the clock by which readings arrive."""

    closed: int | None = None
    """This tick and all before it are closed."""
    reached_ms: int = NEVER_MS
    """By the bulk of the senders, at the last review."""
    active: int = 0
    """How many had a say in that."""
    senders: Records = field(default_factory=lambda: np.zeros(0, SENDER))
    open: Records = field(default_factory=lambda: np.zeros(0, OPEN_TICK))
    """The ticks that have readings, in order. No other tick is ever the last closed one, so a
    recording that pauses can go on where it was."""
    partitions: Records = field(default_factory=lambda: np.zeros(0, PARTITION))
    pace_ms: int = 0
    """How much event time the senders have worked through, however fast, without their jumps."""
    off_grid: bool = False
    """Some reading fell inside a tick, so none can stand for a whole one."""
    now: float = 0
    last_arrival: float = 0
    resumed: float = 0
    """When the feed, or its source, came back. The other senders get time to do so too."""
    unreviewed: int = 0
    """How many readings have come since the last review."""

    def hear(self, records: Records, timing: Timing, senders: int) -> None:
        """Take note of every reading, late or not, unless it is too old to be about the present."""
        self.senders = grown(self.senders, senders, unheard_sender(timing.tick_s))
        self.unreviewed += len(records)
        if self.closed is not None:
            oldest_ms = timing.end_ms(self.closed) - max(1000 * MAX_AHEAD_S, timing.jump_ms)
            records = records.compress(records["time_ms"] >= oldest_ms)
        if not len(records):
            return
        if 0 < self.last_arrival < records["arrival"][0] - timing.silence_s:
            self.resumed = float(records["arrival"][0])
        self.last_arrival = float(records["arrival"][-1])
        records = records.take(np.lexsort((records["time_ms"], records["sender"])))
        times_ms, bounds = records["time_ms"], run_bounds(records["sender"])
        firsts, latest = bounds[:-1], records.take(bounds[1:] - 1)
        known = self.senders.take(latest["sender"])
        new = known["time_ms"] == NEVER_MS
        before_ms = np.concatenate(([0], times_ms[:-1]))
        before_ms[firsts] = np.where(new, times_ms[firsts], known["time_ms"])
        steps = np.add.reduceat(times_ms > before_ms, firsts, dtype=np.int64)
        moved_ms = np.maximum(latest["time_ms"] - before_ms[firsts], 0)
        step_ms = moved_ms // np.maximum(steps, 1)
        np.copyto(known["step_ms"], np.minimum(step_ms, known["last_step_ms"]), where=step_ms > 0)
        np.copyto(known["last_step_ms"], step_ms, where=step_ms > 0)
        worked_ms = np.minimum(moved_ms, steps * np.minimum(known["step_ms"], timing.jump_ms))
        pace_ms = np.where(new, self.pace_ms, known["pace_ms"]) + worked_ms
        known["pace_ms"] = np.maximum(pace_ms, self.pace_ms)
        current = ~self._looks_back(latest, known, timing)
        for name in ("time_ms", "arrival", "partition"):
            np.copyto(known[name], latest[name], where=current)
        self.senders.put(latest["sender"], known)
        self.pace_ms = int(known["pace_ms"].max())

    def open_ticks(self, records: Records, timing: Timing) -> Ints:
        """Note believed readings that have come in time. Returns the place of each one's tick."""
        numbers, within_ms = np.divmod(records["time_ms"], timing.tick_ms)
        self.off_grid |= bool(within_ms.any())
        heard = distinct(numbers)
        if len(new := np.setdiff1d(heard, self.open["number"], assume_unique=True)):
            ticks = np.zeros(len(new), OPEN_TICK)
            ticks["number"], ticks["heard"] = new, self.last_arrival
            ticks = join_records([self.open, ticks])
            self.open = ticks.take(ticks["number"].argsort(kind="stable"))
        current = heard[heard >= self.reached_ms // timing.tick_ms]
        self.open["heard"][self.open["number"].searchsorted(current)] = self.last_arrival
        places = self.open["number"].searchsorted(numbers)
        np.add.at(self.open["samples"], places, records["size"].astype(np.int64))
        return places

    def bulk_time_ms(self) -> int:
        """What the senders' clocks show, even if that is still to come."""
        times_ms = self.senders["time_ms"]
        return _median(times_ms) if len(times_ms := times_ms[times_ms > NEVER_MS]) else NEVER_MS

    def cadence_s(self) -> int | None:
        """How often most senders report, once most have done so twice in a row alike."""
        heard = self.senders.compress(self.senders["time_ms"] > NEVER_MS)
        steps_ms = heard["step_ms"][heard["last_step_ms"] < 1.5 * heard["step_ms"]]
        return usual_cadence_s(_median(steps_ms) / 1000) if 2 * len(steps_ms) > len(heard) else None

    def review_due(self, now: float) -> bool:
        """So that a large site's cost does not grow with its workers, or with small requests."""
        thousands = len(self.senders) // 1000
        waited = abs(now - self.now) >= REVIEW_S * thousands
        return waited or self.unreviewed >= REVIEW_READINGS * thousands

    def review(self, read_until: Sequence[float], timing: Timing) -> None:
        """`read_until` says, for each partition, by when it has brought all that had arrived."""
        now = min(read_until)
        if self.now and now > self.now + OUTAGE_S:
            self.resumed = now
        self.now, self.unreviewed = now, 0
        senders, places_ms = self._places(timing)
        before_ms, self.active = self.reached_ms, len(senders)
        self.reached_ms = self._agreed_ms(places_ms, timing)
        ends = [before_ms // timing.tick_ms, self.reached_ms // timing.tick_ms]
        heard = self.open["heard"][slice(*self.open["number"].searchsorted(ends, "right"))]
        np.maximum(heard, now, out=heard)
        self.partitions = grown(self.partitions, len(read_until), (NEVER_MS, np.inf, 0))
        partitions = np.ascontiguousarray(senders["partition"])
        for number, partition in enumerate(self.partitions[: len(read_until)]):
            own_ms = places_ms.compress(partitions == number)
            everyone = len(own_ms) == len(places_ms)
            partition["passed_ms"] = (
                self.reached_ms if everyone else self._agreed_ms(own_ms, timing)
            )
        self._watch_backlogs(np.array(read_until), timing)

    def closable(self, read_until: Sequence[float], timing: Timing) -> int:
        """How many of the open ticks may close: each partition has passed them, or is quiet."""
        numbers, site = self.open["number"], timing.site
        through = self.reached_ms // timing.tick_ms
        if not site.simulated:
            through = min(through, timing.last_closed_at(int(1000 * self.now)))
        begun = self.open[: numbers.searchsorted(through, "right")]
        if not len(begun):
            return 0
        intervals = not (site.measure.is_queue or self.off_grid)
        quiet_from = begun["heard"] + self._patience_s(begun["number"], timing)
        for until, partition in zip(read_until, self.partitions, strict=False):
            passed_ms = min(int(partition["passed_ms"]), self.reached_ms)
            last = timing.last_closed_at(passed_ms, intervals=intervals)
            if until >= max(self.resumed + SILENCE_S, partition["gaining_until"]):
                last = int(begun["number"][quiet_from <= until].max(initial=last))
            through = min(through, last)
        return int(numbers.searchsorted(through, "right"))

    def close(self, count: int) -> Records:
        ticks, self.open = self.open[:count], self.open[count:]
        self.closed = int(ticks["number"][-1])
        return ticks

    def _looks_back(self, latest: Records, known: Records, timing: Timing) -> Mask:
        """Which deliveries are repeats or backlogs, beside their senders' newer and sound times.

        A time that leapt, or that its sender does not keep up, gives way.
        """
        lead_ms = known["time_ms"] - 1000 * known["arrival"]
        punctual = (-timing.behind_ms <= lead_ms) & (lead_ms <= timing.lateness_ms)
        steady = (known["last_step_ms"] <= 2 * known["step_ms"]) & (lead_ms < 0)
        recent = latest["arrival"] - known["arrival"] <= timing.silence_s
        back: Mask = (latest["time_ms"] < known["time_ms"]) & (punctual | steady) & recent
        return back

    def _places(self, timing: Timing) -> tuple[Records, Ints]:
        """The senders that have a say, and how far each has come.

        One that is overdue moves on with the clock, as far behind as it was. So it holds nobody up,
        and finds its place when it returns. It loses its say once the others have long gone on.
        """
        senders = self.senders
        overdue = self.now - np.maximum(senders["arrival"], self.resumed) > timing.silence_s
        gone = overdue & (self.pace_ms - senders["pace_ms"] > timing.jump_ms)
        if (gone := gone | (senders["time_ms"] == NEVER_MS)).any():
            senders, overdue = senders.compress(~gone), overdue[~gone]
        times_ms, arrivals_ms = senders["time_ms"], (1000 * senders["arrival"]).astype(np.int64)
        if not timing.site.simulated:
            times_ms = np.minimum(times_ms, arrivals_ms)
        age_ms = int(1000 * self.now) - arrivals_ms
        unhurried_ms = np.minimum(age_ms, senders["step_ms"] - timing.tick_ms)  # a slow detector
        return senders, times_ms + np.maximum(np.where(overdue, age_ms, unhurried_ms), 0)

    def _agreed_ms(self, places_ms: Ints, timing: Timing) -> int:
        """What a quorum has reached, of the senders that are not far from the middle one."""
        if not len(places_ms):
            return NEVER_MS
        places_ms = np.sort(places_ms)
        middle_ms = places_ms[len(places_ms) // 2]
        if timing.site.simulated or middle_ms < 1000 * (self.now - BEHIND_S):
            middle_ms = places_ms[(len(places_ms) - 1) // 2]  # no clock says which half is right
        else:
            places_ms = places_ms[places_ms >= middle_ms - timing.behind_ms]
        count = int(places_ms.searchsorted(middle_ms + timing.lateness_ms, "right"))
        return int(places_ms[count - quorum(count)])

    def _patience_s(self, numbers: Ints, timing: Timing) -> NDArray[np.int64] | int:
        """After a tick's last reading. A count is whole once its senders' next one is due later."""
        if timing.site.measure.is_queue:
            return timing.silence_s
        step_ms = _median(self.senders["step_ms"][self.senders["time_ms"] > NEVER_MS])
        whole = numbers * timing.tick_ms + timing.tick_ms / 2 < self.reached_ms + step_ms
        if step_ms < timing.tick_ms / 2:
            whole = (numbers + 1) * timing.tick_ms <= self.reached_ms + step_ms
        return np.where(whole, timing.site.lateness_s, timing.silence_s)

    def _watch_backlogs(self, read_until: NDArray[np.float64], timing: Timing) -> None:
        """A partition that gains on the clock is not quiet: its sender is working off a backlog."""
        partitions = self.partitions[: len(read_until)]
        lead_s = partitions["passed_ms"] / 1000 - read_until
        heard = partitions["passed_ms"] > NEVER_MS
        gaining = heard & (lead_s > partitions["lead_s"] + timing.silence_s)
        np.copyto(
            partitions["lead_s"], lead_s, where=gaining | heard & (lead_s < partitions["lead_s"])
        )
        if self.closed is not None:  # a backlog that is late anyway is not waited for
            gaining &= partitions["passed_ms"] >= timing.end_ms(self.closed)
        partitions["gaining_until"][gaining] = read_until[gaining] + SILENCE_S


def _median(numbers: Ints) -> int:
    middle = (len(numbers) - 1) // 2
    return int(np.partition(numbers, middle)[middle])
