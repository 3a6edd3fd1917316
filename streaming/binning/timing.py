"""The waits and limits that follow from a site's tick and lateness."""

import math

from ...models.rows import history_span_s
from ..site import Site

SILENCE_S = 30  # the least wait before a feed counts as silent: longer than a sender's retries
BEHIND_S = 300  # a value that is older says little about the traffic now
JUMP_S = 600  # a shorter silence is an ordinary hiccup, and needs no witnesses
JUMP_TICKS = 12  # the same for slow feeds, which often lose a few intervals in a row
WITNESS_SHARE = 0.25  # of the active intersections: more than share one faulty time server
NEVER_MS = -(2**60)


def jump_ms(site: Site) -> int:
    """The longest step in time that is believed without witnesses."""
    return 1000 * max(JUMP_S, JUMP_TICKS * (site.tick_s or 0), 2 * site.lateness_s)


def quorum(active: int) -> int:
    """How many of the active intersections it takes to vouch for a time."""
    return 1 if active <= 1 else max(2, math.ceil(WITNESS_SHARE * active))


class Timing:
    def __init__(self, site: Site, tick_s: int) -> None:
        self.site, self.tick_s, self.tick_ms = site, tick_s, 1000 * tick_s
        self.row_ms = 1000 * history_span_s(tick_s)
        self.lateness_ms = 1000 * site.lateness_s
        self.jump_ms = jump_ms(site)
        self.silence_s = max(SILENCE_S, tick_s + site.lateness_s)
        """After so long without a reading, nothing waits for a sender."""
        self.behind_ms = 1000 * BEHIND_S + self.tick_ms + self.lateness_ms
        """How far a sender may be from the others, and still count live."""

    def end_ms(self, tick: int) -> int:
        return (tick + 1) * self.tick_ms

    def last_closed_at(self, time_ms: int, *, intervals: bool = False) -> int:
        """With `intervals`, a reading stands for its whole tick, so whole ticks are compared."""
        wait_ms = self.lateness_ms - (self.lateness_ms % self.tick_ms if intervals else 0)
        return (time_ms - wait_ms) // self.tick_ms - 1
