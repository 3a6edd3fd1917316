"""Which ticks may close, given where every partition stands."""

import math
from collections.abc import Collection

import numpy as np

from ..jumps import jump_ms
from ..site import Site
from ..watermark import SILENCE_S
from .lanes import Lane, quorum_time


class Horizon:
    """A tick closes when each partition has passed it, or has stayed quiet about it long enough.

    `arrivals` gives, for each open tick, when its last reading came. No clock is read here: a
    partition without a worker never counts as quiet, and holds every tick open.
    """

    def __init__(self, site: Site, tick_s: int, *, intervals: bool) -> None:
        self._site = site
        self._tick_ms = 1000 * tick_s
        self._silence_s = max(SILENCE_S, tick_s + site.lateness_s)
        if not intervals:
            self._patience_s, self._lateness_ms = self._silence_s, 1000 * site.lateness_s
        else:  # a reading stands for its whole interval, so no later one is to be awaited
            self._patience_s = max(SILENCE_S, site.lateness_s)
            self._lateness_ms = site.lateness_s // tick_s * self._tick_ms

    def reached_ms(self, lanes: Collection[Lane]) -> int | None:
        """The time that a quorum of the whole network has reached."""
        times_ms, heard_at = (
            np.concatenate([lane.heard[name] for lane in lanes]) for name in ("time_ms", "at")
        )
        if not len(times_ms):
            return None
        latest = heard_at.max()
        times_ms = times_ms[heard_at >= latest - 2 * self._silence_s]
        if len(times_ms) > 1:
            return quorum_time(times_ms)
        return next(lane.marks.passed_ms for lane in lanes if latest in lane.heard["at"])

    def closable(
        self, lanes: Collection[Lane], arrivals: dict[int, float], reached_ms: int | None
    ) -> int | None:
        if reached_ms is None or not arrivals:
            return None
        ticks, arrived = np.array(list(arrivals)), np.array(list(arrivals.values()))
        through = reached_ms // self._tick_ms
        begun = ticks <= through  # one fast clock must not get a tick closed on the others
        for lane in lanes:
            limits = ticks[begun & (arrived + self._patience_s <= lane.marks.settled)].tolist()
            if lane.marks.passed_ms is not None:
                limits.append((lane.marks.passed_ms - self._lateness_ms) // self._tick_ms - 1)
            if not limits:
                return None
            through = min(through, max(limits))
        return through

    def after_silence(self, lanes: Collection[Lane], arrivals: dict[int, float]) -> int | None:
        """The newest open tick that is not in the future, if the whole feed has fallen silent."""
        settled = min(lane.marks.settled for lane in lanes)
        if not arrivals or settled < max(arrivals.values()) + self._silence_s:
            return None
        limit_ms = math.inf if self._site.simulated else 1000 * settled
        return max((tick for tick in arrivals if tick * self._tick_ms <= limit_ms), default=None)

    def strays(
        self, lanes: Collection[Lane], arrivals: dict[int, float], reached_ms: int | None
    ) -> list[int]:
        """The open ticks far ahead of the network, for which no witnesses have come."""
        if reached_ms is None:
            return []
        near = (reached_ms + jump_ms(self._site)) // self._tick_ms
        # By then the intersections that stayed away have left the quorum.
        before = min(lane.marks.settled for lane in lanes) - 3 * self._silence_s
        return [tick for tick, arrived in arrivals.items() if tick > near and arrived <= before]
