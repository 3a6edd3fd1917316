"""Live readings far from the feed's time, which wait for witnesses, and senders that stay so."""

from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Mask
from .columns import Readings, Records, distinct, grown
from .timing import NEVER_MS, Timing, believe, quorum
from .watermark import Watermark

MAX_HELD = 50_000  # so many are believed, being twice the quorum of 100,000 intersections
DAY_MS = 86_400_000


@dataclass
class Unconfirmed:
    held: Readings = field(default_factory=Readings)
    front_ms: int | None = None
    """The newest believed time."""
    archive_until: float = 0
    """Until when readings older than all that is kept need no witnesses, having just had some."""

    def sift(self, new: Readings, mark: Watermark, timing: Timing) -> tuple[Readings, Readings]:
        """Those that are now believed, and those that never will be."""
        if not len(readings := self.held + new):
            return readings, readings
        believed = self._near(readings, mark, timing) & ~self._archaic(readings, mark, timing)
        believed |= len(readings) - believed.sum() > MAX_HELD
        if believed.any():
            newest_ms = int(readings.times_ms[believed].max())
            self.front_ms = newest_ms if self.front_ms is None else max(self.front_ms, newest_ms)
        if believed.all():
            self.held = Readings()
            return readings, self.held
        expired = readings.records["arrival"] < mark.now - timing.jump_ms / 1000
        refuted = ~believed & (expired | self._taken_back(readings, believed, mark))
        self.held = readings.where(~believed & ~refuted)
        return readings.where(believed), readings.where(refuted)

    def _near(self, readings: Readings, mark: Watermark, timing: Timing) -> Mask:
        """Which lie beyond no jump, or beyond one that others or the arrival clock confirm."""
        times_ms, front_ms = readings.times_ms, self.front_ms
        if front_ms is not None and times_ms.max() <= front_ms + timing.jump_ms:
            return np.ones(len(readings), np.bool_)
        current = np.abs(times_ms - 1000 * readings.records["arrival"]) <= timing.jump_ms
        known_ms = int(times_ms[current].max(initial=NEVER_MS if front_ms is None else front_ms))
        beyond = times_ms > known_ms
        moments_ms, moments = np.unique(times_ms[beyond], return_inverse=True)
        senders = readings.records["sender"][beyond]
        if len(moments_ms):
            believed = believe(
                moments_ms,
                lambda start, stop: len(distinct(senders[(moments >= start) & (moments < stop)])),
                site=timing.site,
                front_ms=None if known_ms == NEVER_MS else known_ms,
                active=mark.active,
                final=mark.now >= readings.records["arrival"][-1] + timing.silence_s,
            )
            known_ms = int(moments_ms[believed].max(initial=known_ms))
        return times_ms <= known_ms

    def _archaic(self, readings: Readings, mark: Watermark, timing: Timing) -> Mask:
        """Which are older than all that is kept. From a few senders, that is a reset clock."""
        present_ms = mark.bulk_time_ms() if mark.closed is None else timing.end_ms(mark.closed)
        old = readings.times_ms < present_ms - timing.site.keep_days * DAY_MS
        if old.any():
            now = float(readings.records["arrival"][-1])
            needed = quorum(max(mark.active, min(len(mark.senders), 2)))
            if len(distinct(readings.records["sender"][old])) >= needed:
                self.archive_until = now + timing.jump_ms / 1000
            old &= now > self.archive_until
        return old

    def _taken_back(self, readings: Readings, believed: Mask, mark: Watermark) -> Mask:
        """Those whose sender has gone on without the jump, in a later delivery or record."""
        records, held = readings.records, len(self.held)
        key = records["sender"].astype(np.int64) << 20 | records["partition"]
        streams = np.unique(key, return_inverse=True)[1]
        went_on = believed & (readings.times_ms >= mark.reached_ms)
        went_on[:held] = False
        last_offset = np.full(len(records), -1)
        np.maximum.at(last_offset, streams[went_on], records["offset"][went_on])
        back: Mask = last_offset[streams] > records["offset"]
        back[:held] = last_offset[streams[:held]] >= 0
        back &= readings.times_ms > (self.front_ms or 0)
        return back


FAST_S = 60  # a clock that is further ahead of the arrival clock has lost its time server
RECOVERED = 0.9  # of a limit, so that a sender on its edge does not come and go

CLOCK = np.dtype(
    [
        ("time_ms", "<i8"),  # its newest since the last review
        ("arrival", "<f8"),
        ("astray_ms", "<i8"),  # where the site's time stood when it fell out of step
        ("offset_s", "<i8"),  # 0 unless it is faulty
    ]
)
UNHEARD_CLOCK = NEVER_MS, 0, NEVER_MS, 0


@dataclass
class ClockFaults:
    clocks: Records = field(default_factory=lambda: np.zeros(0, CLOCK))

    def hear(self, records: Records, senders: int) -> None:
        """Of every reading, even one that is rejected for its time."""
        self.clocks = grown(self.clocks, senders, UNHEARD_CLOCK)
        np.maximum.at(self.clocks["time_ms"], records["sender"], records["time_ms"])
        self.clocks["arrival"][records["sender"]] = records["arrival"]

    def review(self, mark: Watermark, timing: Timing) -> None:
        """Judge those heard since the last review. One stray delivery is no fault."""
        heard = np.flatnonzero(self.clocks["time_ms"] > NEVER_MS)
        if mark.closed is None or mark.reached_ms == NEVER_MS or not len(heard):
            return
        clocks, senders = self.clocks.take(heard), mark.senders.take(heard)
        # Partitions may be read unevenly, so only a closed tick shows that a sender is behind, and
        # only its own partition that it is ahead.
        site_ms = min(mark.reached_ms, timing.end_ms(mark.closed + 1) + timing.lateness_ms)
        peers_ms = np.maximum(mark.partitions["passed_ms"][senders["partition"]], site_ms)
        times_ms = clocks["time_ms"]
        offsets_ms = times_ms - np.where(
            times_ms < site_ms, site_ms, np.minimum(peers_ms, times_ms)
        )
        excess = np.abs(offsets_ms) / timing.behind_ms
        if not timing.site.simulated:
            early_ms = times_ms - (1000 * clocks["arrival"]).astype(np.int64)
            by_clock = (early_ms > -timing.behind_ms) & (offsets_ms >= 0)
            offsets_ms = np.where(by_clock, early_ms, offsets_ms)
            excess = np.where(by_clock, early_ms / max(1000 * FAST_S, timing.lateness_ms), excess)
        astray, since_ms = excess > 1, clocks["astray_ms"]
        since_ms[:] = np.where(astray, np.where(since_ms == NEVER_MS, site_ms, since_ms), NEVER_MS)
        steady = site_ms - since_ms >= np.maximum(1000 * timing.silence_s, senders["step_ms"])
        found = astray & steady & (clocks["offset_s"] == 0)
        clocks["offset_s"][found] = np.round(offsets_ms[found] / 1000)
        clocks["offset_s"][excess < RECOVERED], clocks["time_ms"] = 0, NEVER_MS
        self.clocks.put(heard, clocks)
