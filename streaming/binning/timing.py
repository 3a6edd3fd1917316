"""The waits that follow from a site's tick, and telling a real gap from a wrong clock."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints
from ...models.measures import history_span_s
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


LONE_READINGS = 3  # in a row, by which a lone intersection confirms; a glitch is one or two
LONE_STEP_MS = 7_200_000  # readings this close are in a row, even if a slow detector lost one
OPENING_TIMES = 1000  # distinct times after a feed's opening that show who should have been in it
SURE_OPENING_MS = 86_400_000  # two clocks that agree for a day are right, whoever joins later

UNCONFIRMED = "too few other readings confirm this jump in time; check the intersection's clock"


def believe(
    times_ms: Ints,
    witnesses: Callable[[int, int], int],
    *,
    site: Site,
    front_ms: int | None = None,
    active: int = 0,
    final: bool = True,
) -> NDArray[np.bool_]:
    """Which of some distinct, increasing times to believe.

    Jumps cut the times into stretches, and each stretch is believed or not as a whole.
    `witnesses(start, stop)` counts the intersections heard at `times_ms[start:stop]`.
    `front_ms` is the newest time believed so far, and `active` the intersections heard just
    before it. A feed's opening has no such past, so it is judged by what follows it.
    `final` says that no more times are to come.
    """
    reach = jump_ms(site)
    cuts = [0, *(np.flatnonzero(np.diff(times_ms) > reach) + 1).tolist(), len(times_ms)]
    if final and front_ms is None and len(cuts) == 2:
        return np.ones(len(times_ms), np.bool_)  # there is no jump to doubt
    believed = np.zeros(len(times_ms), np.bool_)
    doubted = 0  # where the latest row of unconfirmed readings starts
    for start, stop in pairwise(cuts):
        if times_ms[start] - times_ms[max(start - 1, 0)] > max(reach, LONE_STEP_MS):
            doubted = start
        heard = witnesses(start, stop)
        if front_ms is None:
            lasting = heard > 1 and times_ms[stop - 1] - times_ms[start] >= SURE_OPENING_MS
            active = heard if lasting else witnesses(0, min(stop + OPENING_TIMES, len(times_ms)))
            # One of two may simply have started first, where a reset clock is days or years off.
            soon = np.diff(times_ms[stop - 1 : stop + 1]).sum() < SURE_OPENING_MS
            active = heard if active == 2 and soon else active
        follows_on = front_ms is not None and times_ms[start] - front_ms <= reach
        if follows_on or heard >= max(2, quorum(active)):
            believed[start:stop] = True
        elif active <= 1 and stop - doubted >= LONE_READINGS:
            believed[doubted:stop] = True
        else:
            continue
        front_ms, doubted = int(times_ms[stop - 1]), stop
        recent = max(start, int(np.searchsorted(times_ms, front_ms - reach)))
        active = max(witnesses(recent, stop), active if follows_on else 0)
    return believed
