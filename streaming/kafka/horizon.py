"""Which ticks may close, given where every partition stands."""

import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from ..binning.jumps import quorum
from ..binning.rows import Integers
from ..binning.timing import SILENCE_S, Timing
from ..limits import TIME_RANGE_MS
from .lanes import Lane


@dataclass
class Progress:
    topic_id: str | None = None
    now: float = 0
    """The latest time stamp in the log, in epoch seconds."""
    closed_ms: int = TIME_RANGE_MS[0]
    """The end of the last closed tick."""
    front_ms: int | None = None
    """The newest time that went into a tick."""
    moved: float = 0
    """When it did."""
    active: int = 0
    """The intersections heard shortly before that time."""
    off_grid: bool = False
    """Some reading fell inside a tick, so none can stand for a whole one."""
    skipped: int = 0
    """Offsets that were gone from Kafka before they were read."""


class Horizon:
    """A tick closes when each partition has passed it, or has stayed quiet about it long enough.

    `arrivals` gives, for each open tick, when its last reading came. No clock is read here: a
    partition without a worker never counts as quiet, and holds every tick open.
    """

    def __init__(self, timing: Timing, *, intervals: bool) -> None:
        """With `intervals`, a reading stands for its whole tick, so no later one is awaited."""
        self._timing, self._intervals = timing, intervals
        self._patience_s = max(SILENCE_S, timing.site.lateness_s) if intervals else timing.silence_s

    def reached_ms(self, lanes: Collection[Lane], progress: Progress, *, known: int) -> int | None:
        """The time that a quorum of the network has reached. It has had `known` intersections."""
        times_ms, heard_at = (
            np.concatenate([lane.heard[name] for lane in lanes]) for name in ("time_ms", "at")
        )
        if not len(times_ms):
            return None
        reach_ms, front_ms, latest = self._timing.reach_ms, progress.front_ms, heard_at.max()
        active_ms = times_ms[heard_at >= latest - self._timing.forget_s]
        by_active = self._agreed_ms(active_ms, front_ms)
        if len(active_ms) == 1:
            by_active = next(lane.marks.passed_ms for lane in lanes if latest in lane.heard["at"])
        if by_active is not None:  # the few that go on in an outage may be those with a wrong clock
            jumped = front_ms is not None and by_active > front_ms + reach_ms
            lately = progress.now - progress.moved < reach_ms / 1000
            if jumped and lately and len(active_ms) < quorum(progress.active):
                by_active = front_ms
            elif len(active_ms) < quorum(known) and not self._timing.site.simulated:
                by_active = min(by_active, int(1000 * (progress.now - self._patience_s)))
        # In a backlog, the partitions that were read long ago are still witnesses.
        by_all = self._agreed_ms(times_ms, front_ms) if len(active_ms) < len(times_ms) else None
        return max((ms for ms in (by_active, by_all) if ms is not None), default=None)

    def _agreed_ms(self, times_ms: Integers, front_ms: int | None) -> int | None:
        """The quorum's time. Clocks that jump far, each to a time of its own, confirm nothing."""
        times_ms, reach_ms = np.sort(times_ms), self._timing.reach_ms
        apart = np.concatenate(([True], np.diff(times_ms) > reach_ms, [True]))
        alone = apart[:-1] & apart[1:]
        if front_ms is not None:
            alone &= times_ms > front_ms + reach_ms
        sound_ms, needed = times_ms[~alone], quorum(len(times_ms))
        return int(sound_ms[-needed]) if len(sound_ms) >= needed else front_ms

    def closable(
        self, lanes: Collection[Lane], arrivals: dict[int, float], reached_ms: int | None
    ) -> int | None:
        if reached_ms is None or not arrivals:
            return None
        ticks, arrived = np.array(list(arrivals)), np.array(list(arrivals.values()))
        timing = self._timing
        through = reached_ms // timing.tick_ms
        begun = ticks <= through  # one fast clock must not get a tick closed on the others
        for lane in lanes:
            limits = ticks[begun & (arrived + self._patience_s <= lane.marks.settled)].tolist()
            if (passed_ms := lane.marks.passed_ms) is not None:
                limits.append(timing.last_closed_at(passed_ms, intervals=self._intervals))
            if not limits:
                return None
            through = min(through, max(limits))
        return through

    def after_silence(self, lanes: Collection[Lane], arrivals: dict[int, float]) -> int | None:
        """The newest open tick that is not in the future, if the whole feed has fallen silent."""
        settled = min(lane.marks.settled for lane in lanes)
        if not arrivals or settled < max(arrivals.values()) + self._timing.silence_s:
            return None
        limit_ms = math.inf if self._timing.site.simulated else 1000 * settled
        return max((t for t in arrivals if t * self._timing.tick_ms <= limit_ms), default=None)

    def strays(
        self, lanes: Collection[Lane], arrivals: dict[int, float], reached_ms: int | None
    ) -> list[int]:
        """The open ticks far ahead of the network, for which no witnesses have come."""
        if reached_ms is None:
            return []
        near = (reached_ms + self._timing.reach_ms) // self._timing.tick_ms
        # By then the intersections that stayed away have left the quorum.
        before = min(lane.marks.settled for lane in lanes) - 3 * self._timing.silence_s
        return [tick for tick, arrived in arrivals.items() if tick > near and arrived <= before]
