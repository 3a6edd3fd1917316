"""Finding the senders that are steadily far behind the others, or ahead."""

from dataclasses import dataclass, field

import numpy as np

from .readings import Records, grown
from .timing import NEVER_MS, Timing
from .watermark import Watermark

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


@dataclass
class ClockFaults:
    clocks: Records = field(default_factory=lambda: np.zeros(0, CLOCK))

    def hear(self, records: Records, senders: int) -> None:
        """Of every reading, even one that is rejected for its time."""
        self.clocks = grown(self.clocks, senders, (NEVER_MS, 0, NEVER_MS, 0))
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
