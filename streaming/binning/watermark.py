"""How far a live feed has come in event time, by the word of enough of its intersections."""

from collections import deque
from typing import Any

from .jumps import LONE_READINGS, quorum
from .timing import Timing


class Watermark:
    """Decides which ticks are closed. One fast clock cannot close a tick on the others."""

    def __init__(self, timing: Timing) -> None:
        self.front_ms: int | None = None
        """The newest believed time."""
        self.closed: int | None = None
        """This tick and all before it are closed."""
        self.reached_ms: int | None = None
        """The time that a quorum had reached at the last review."""
        self._timing, self._tick_ms = timing, timing.tick_ms
        self._intervals = not timing.site.measure.is_queue  # until a reading falls inside a tick
        # Per intersection: its newest time, and the front and the arrival when it was last heard.
        self._heard: dict[str, tuple[int, int, float]] = {}
        self._recent_ms: deque[int] = deque(maxlen=LONE_READINGS)
        # A review visits every intersection, so it waits until `_wanted` more of them have passed
        # `_goal_ms`, or the front enters another tick.
        self._goal_ms = 0
        self._wanted = 0

    def hear(self, intersection: str, time_ms: int, arrival: float) -> None:
        """Take note of a believed reading."""
        if self._intervals and time_ms % self._tick_ms:
            self._intervals = False
        front_ms = self.front_ms
        if front_ms is None or time_ms > front_ms:
            if front_ms is None or time_ms // self._tick_ms > front_ms // self._tick_ms:
                self._wanted = 0
            self.front_ms = front_ms = time_ms
        before = self._heard.get(intersection)
        if before is None or time_ms > before[0]:
            if time_ms >= self._goal_ms and (before is None or before[0] < self._goal_ms):
                self._wanted -= 1
            self._heard[intersection] = (time_ms, front_ms, arrival)
        else:
            self._heard[intersection] = (before[0], front_ms, arrival)
        self._recent_ms.append(time_ms)
        if self._wanted <= 0:
            self._review(arrival)

    def active(self, *, heard_since: float = -float("inf")) -> int:
        """How many intersections reported shortly before the front."""
        since_ms = (self.front_ms or 0) - self._timing.reach_ms
        return sum(t >= since_ms and at >= heard_since for t, _, at in self._heard.values())

    def _review(self, arrival: float) -> None:
        """Find the time that a quorum has reached, and close the ticks a lateness behind it."""
        since_ms = (self.front_ms or 0) - self._timing.reach_ms
        self._heard = {name: seen for name, seen in self._heard.items() if seen[1] >= since_ms}
        since = arrival - self._timing.forget_s
        times = sorted((t for t, _, at in self._heard.values() if at >= since), reverse=True)
        if not times:
            return
        needed = quorum(len(times))
        reached_ms = times[needed - 1]
        if needed == 1:
            reached_ms = min(reached_ms, self._timing.lone_limit_ms(self._recent_ms))
        self.reached_ms = reached_ms
        timing, intervals = self._timing, self._intervals
        through = self.close_through(timing.last_closed_at(reached_ms, intervals=intervals))
        self._goal_ms = timing.time_that_closes(through + 1, intervals=intervals)
        self._wanted = 0 if needed == 1 else needed - sum(t >= self._goal_ms for t in times)

    def close_through(self, tick: int) -> int:
        self.closed = tick if self.closed is None else max(self.closed, tick)
        return self.closed

    def state(self) -> list[Any]:
        marks = [self.front_ms, self.closed, self.reached_ms, self._goal_ms, self._wanted]
        return [marks, self._intervals, self._heard, list(self._recent_ms)]

    def load(self, state: list[Any]) -> None:
        marks, self._intervals, heard, recent_ms = state
        self.front_ms, self.closed, self.reached_ms, self._goal_ms, self._wanted = marks
        self._heard = {name: tuple(seen) for name, seen in heard.items()}
        self._recent_ms.extend(recent_ms)
