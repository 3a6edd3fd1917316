"""A limit on how fast requests may come, so that one sender in a loop cannot starve the engine."""

import time

MAX_PER_S = 1000  # 10,000 intersections that each send for themselves, every 10 s
MAX_BURST = 10_000  # and all on the same second


class RateLimit:
    """A token bucket. Use it from one thread."""

    def __init__(self) -> None:
        self._tokens, self._time = float(MAX_BURST), time.monotonic()

    def allows(self) -> bool:
        before, self._time = self._time, time.monotonic()
        self._tokens = min(self._tokens + MAX_PER_S * (self._time - before), MAX_BURST)
        allowed = self._tokens >= 1
        self._tokens -= allowed
        return allowed
