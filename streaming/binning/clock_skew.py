"""Telling a real gap from a wrong clock. Files and live input share this rule."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ..site import Site
from .rows import Integers
from .timing import jump_ms, quorum

LONE_READINGS = 3  # in a row, by which a lone intersection confirms; a glitch is one or two
LONE_STEP_MS = 7_200_000  # readings this close are in a row, even if a slow detector lost one
OPENING_TIMES = 1000  # distinct times after a feed's opening that show who should have been in it
SURE_OPENING_MS = 86_400_000  # two clocks that agree for a day are right, whoever joins later

UNCONFIRMED = "too few other readings confirm this jump in time; check the intersection's clock"


def believe(
    times_ms: Integers,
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
