"""Live readings whose times are far from the feed's, and which wait for witnesses."""

from dataclasses import dataclass, field

import numpy as np

from .clock_skew import believe
from .readings import Mask, Readings, distinct
from .timing import NEVER_MS, Timing, quorum
from .watermark import Watermark

MAX_HELD = 50_000  # so many are believed, being twice the quorum of 100,000 intersections
DAY_MS = 86_400_000


@dataclass
class Doubts:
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
        """Those held before whose sender has since gone on without the jump."""
        records = readings.records
        held, streams = (
            len(self.held),
            records["sender"].astype(np.int64) << 20 | records["partition"],
        )
        went_on = believed & (readings.times_ms >= mark.reached_ms)
        went_on[:held] = False
        back = np.isin(streams, streams[went_on]) & (readings.times_ms > (self.front_ms or 0))
        back[held:] = False
        return back
