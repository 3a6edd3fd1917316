"""The waits that follow from a site's tick and lateness. Readings by HTTP and Kafka share them."""

from collections.abc import Iterable

from ..site import Site
from .jumps import LONE_READINGS, jump_ms

SILENCE_S = 30  # the least wait before a feed counts as silent: longer than a sender's retries


class Timing:
    def __init__(self, site: Site, tick_s: int) -> None:
        self.site, self.tick_s, self.tick_ms = site, tick_s, 1000 * tick_s
        self.reach_ms = jump_ms(site)
        """A longer step in time needs witnesses."""
        self.silence_s = max(SILENCE_S, tick_s + site.lateness_s)
        """After so long without a reading, the open ticks wait for no more."""
        self.forget_s = 2 * self.silence_s
        """After so long without a reading, an intersection leaves the quorum."""

    def end_ms(self, tick: int) -> int:
        return (tick + 1) * self.tick_ms

    def time_that_closes(self, tick: int, *, intervals: bool) -> int:
        """With `intervals`, a reading stands for its whole tick, so whole ticks are compared."""
        lateness_ms = 1000 * self.site.lateness_s
        return self.end_ms(tick) + lateness_ms - (lateness_ms % self.tick_ms if intervals else 0)

    def last_closed_at(self, time_ms: int, *, intervals: bool) -> int:
        return (time_ms - self.time_that_closes(0, intervals=intervals)) // self.tick_ms

    def lone_limit_ms(self, recent_ms: Iterable[int]) -> int:
        """How far an intersection without witnesses can have come, by its own last readings."""
        return min(recent_ms) + (LONE_READINGS - 1) * self.tick_ms
