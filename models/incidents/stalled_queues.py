"""How long each approach's queue has gone without discharging, and whether that is a blockage.

A hold is a stretch in which a queue does not fall. An ordinary one lasts for a red light. Where the
feed shows every green, a far longer hold is a blockage. Noise, slow readings and a short range hide
the greens of a saturated road, so there a hold must also be a surge: far above the approach's usual
queue, while the rest of the site is as usual.

A stuck detector holds too. A real queue shows life: it climbs to where it seldom is, or vehicles
still join it after the light should have turned green.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Mask
from ..compiled import compiled

# Lengths are in vehicles.
LONGEST = 150  # more is a wrong reading
FULL = 10  # a shorter queue cannot reach the intersection behind it
LEAP = 8  # so many do not join a queue in ten seconds

SHARP_S = 30  # readings further apart miss whole green lights
RED_S = 120  # about the longest red light
WATCH_S = 60  # shorter holds need no thought
LOAD_S, USUAL_S = 180, 2700  # an approach's load and its usual queue are means over so long
KNOWN_S, CLEARINGS = 720, 3  # only a queue that has cleared so lately, and so often, can stop
EXCESS = 1.5  # times its usual queue: a load beyond that is congestion
FEW = 50  # approaches: on a smaller site, a blockage's own spillback would pass for congestion

# A standing queue closes up, and drivers change lanes. A deeper dip takes time off the hold.
FREE_DIP, DIP_S, SLOW_DIP_S = 0.12, 900, 8000
NOISES = 2  # times the noise, a dip is free as well
NOISY = 0.08  # from here on, small greens are lost in it

LIMIT_S = 190, 290  # a hold is overdue after three times the longest of late, within these bounds
NOISY_LIMIT_S, SLOW_LIMIT_S = 230, 480  # such feeds cannot tell a shorter one from a bad cycle
ORDINARY = 3  # times its usual queue
SURGE_S, SURGE_FADE_S = 40, 900  # a surge counts in full after so long, on an empty site
CONGESTION = 110  # the weight of the other approaches' excess against a surge
RARE = 5  # times its usual queue, or past its record: no detector sticks just as it gets there
FROZEN_S = 360  # a value that stands this long is taken to be stuck

QUIET, OVERDUE, BLOCKED = range(3)
"""An overdue queue is blocked if the feed can show that, and it has shown life."""

_FIELDS = (
    "last",
    "waited_s",  # since that reading
    "steady_s",  # for how long the readings before it had been the same
    "interval_s",  # between readings
    "heard_s",  # in all
    "noise",  # the median of its small falls, as a share
    "load",
    "usual",
    "record",  # its longest queue before this hold
    "longest_s",  # of its ordinary holds of late
    "discharges",
    "uncleared_s",
    "clearings",  # of late
    "disturbed",  # by an incident, so that it learns nothing
    # Of the present hold:
    "held_s",
    "finding",
    "top",
    "start",  # its usual queue when the hold began
    "mark",  # its top when it last grew
    "rise",  # by how much
    "stood_s",  # since then
    "alive_s",  # from when in the hold it counts as alive; 0 if it does not
    "surge",  # 1 once it has surged for long enough
)
HOLD = np.dtype([(name, np.float32) for name in _FIELDS])
Holds = NDArray[np.void]  # (approach,) of HOLD
Hold = Any  # one of them, inside compiled code
inner = compiled(error_model="numpy")


def widened(memory: Floats | None, width: int) -> Floats:
    """The memory, (approach, field), with room for newcomers."""
    if memory is not None and len(memory) >= width:
        return memory
    wider = np.zeros((width, len(_FIELDS)), np.float32)
    new = as_holds(wider)
    new["last"], new["uncleared_s"], new["longest_s"] = np.nan, np.inf, WATCH_S
    if memory is not None:
        wider[: len(memory)] = memory
    return wider


def as_holds(memory: Floats) -> Holds:
    return memory.view(HOLD)[:, 0]


def dismiss(holds: Holds, approaches: Mask) -> None:
    """They are watched again once they have been seen to clear."""
    holds["finding"][approaches] = holds["clearings"][approaches] = 0
    holds["uncleared_s"][approaches] = np.inf


@compiled("f8(f8)", cache=True)
def patience(interval_s: float) -> float:
    """How many times longer than with 10 s readings a hold must last: a slow feed misses dips."""
    return math.sqrt(min(max(interval_s, 10), SHARP_S) / 10)


@inner
def _frozen(values: Floats, holds: Holds, vehicle: float) -> bool:
    """Whether many queues are all just as they were: the feed has frozen, and not the traffic."""
    queues = 0
    for a in range(len(values)):
        value = np.float32(values[a] / vehicle)
        if abs(value - holds[a]["last"]) > 0:
            return False
        queues += bool(0 < value == holds[a]["last"])
    return queues >= LEAP


@inner
def _restart(hold: Hold, queue: float) -> None:
    """A hold has ended. Unless it was out of the ordinary, it says how long they last here."""
    if not hold.disturbed:
        hold.record = max(hold.record, hold.top)
        if queue < hold.top / 4 and 0 < hold.held_s < LIMIT_S[1] * patience(hold.interval_s):
            hold.longest_s = max(0.98 * hold.longest_s, hold.held_s)
    hold.discharges += hold.held_s > 0 or hold.interval_s > SHARP_S
    hold.held_s = hold.finding = hold.stood_s = hold.alive_s = hold.surge = 0
    hold.top = hold.mark = hold.rise = queue
    hold.start = hold.usual


@inner
def _extend(hold: Hold, queue: float, noise: float, others: float) -> None:
    """Take a reading that continues a hold. `others` is the site's excess, in vehicles.

    surge' = (queue − ordinary) / (queue + CONGESTION × others) / SURGE_S − surge / SURGE_FADE_S
    """
    step_s = hold.waited_s
    hold.held_s += step_s
    hold.stood_s += step_s
    left = hold.steady_s >= SHARP_S and 0.5 < hold.last - queue < 1.1  # and no jitter or blip
    # A queue is measured to its farthest standing vehicle, so one high reading is not believed.
    hold.top = max(hold.top, queue if hold.interval_s > SHARP_S else min(queue, hold.last))
    if hold.top > hold.mark + max(0.5, hold.mark * (FREE_DIP / 2 + noise)):
        _grow(hold)
    elif hold.stood_s > RED_S and left and not hold.alive_s and noise < NOISY:
        hold.alive_s = hold.held_s + WATCH_S  # one driver has given up
    weight = max(queue - _ordinary(hold), 0) / (queue + CONGESTION * others)
    hold.surge += step_s * (weight / (SURGE_S + hold.interval_s / 2) - hold.surge / SURGE_FADE_S)


@inner
def _ordinary(hold: Hold) -> float:
    return float(ORDINARY * hold.start + 0.25)


@inner
def _grow(hold: Hold) -> None:
    """Whether this growth is a sign of life. A detector that sticks gets there in one step."""
    before, slow = hold.mark, hold.interval_s > SHARP_S
    hold.rise, hold.mark = (hold.top - before) * 10 / max(hold.interval_s, 10), hold.top
    if not hold.alive_s and hold.rise < LEAP:
        red_s = max(0.75 * RED_S * patience(hold.interval_s), 1.2 * hold.longest_s)
        rare = max(min(RARE * hold.start, 1.25 * hold.record), FULL / 2)
        if hold.stood_s >= FROZEN_S:  # a stuck detector has come back
            hold.held_s = hold.surge = 0
        elif before >= (_ordinary(hold) if slow else rare) or hold.held_s >= red_s:
            # After a standstill, this may be a detector that has come back during a red light.
            hold.alive_s = hold.held_s + red_s * (hold.stood_s >= RED_S / 2 + hold.interval_s)
    hold.stood_s = 0


@inner
def _finding(hold: Hold, sharp: bool) -> int:
    least_s = most_s = float(SLOW_LIMIT_S if hold.interval_s > SHARP_S else NOISY_LIMIT_S)
    if sharp:
        least_s = max(LIMIT_S[0] * patience(hold.interval_s), 2 * hold.longest_s)
        most_s = max(least_s, min(3 * hold.longest_s, LIMIT_S[1] * patience(hold.interval_s)))
    surged = hold.surge >= 1 and hold.top >= FULL / 3
    overdue = hold.held_s >= most_s and (hold.clearings >= CLEARINGS or hold.finding > QUIET)
    if not (overdue or (surged and hold.uncleared_s >= least_s)):
        return QUIET
    if hold.uncleared_s > hold.held_s + KNOWN_S or hold.heard_s < hold.held_s + KNOWN_S:
        return QUIET
    if (sharp or surged) and 0 < hold.alive_s <= hold.held_s:
        return BLOCKED
    return OVERDUE if hold.rise < LEAP else QUIET


@inner
def _read(hold: Hold, queue: float, noise: float, excess: int, heard: int) -> None:
    slow = hold.interval_s > SHARP_S
    sharp = noise < NOISY and not slow
    least = 0.5 if sharp else _ordinary(hold)  # with greens hidden, a short queue never clears
    free = max(hold.top * (FREE_DIP + NOISES * noise), 0 if slow else 1.1)
    lost_s = (hold.top - free - queue) / (hold.top + 0.5) * (SLOW_DIP_S if slow else DIP_S)
    if queue == 0 and noise >= NOISY and hold.last > 0 and hold.held_s > 0:
        pass  # a camera has lost the queue, unless the next reading agrees
    elif queue < max(least, hold.top / 4):
        hold.clearings += hold.last >= 0.5
        _restart(hold, queue)
        hold.uncleared_s = 0
    elif lost_s <= 0:
        _extend(hold, queue, noise, math.sqrt((excess - _excess(hold)) / 16 / heard))
    elif lost_s >= hold.held_s or queue < 0.45 * hold.top:
        _restart(hold, queue)
    else:
        hold.surge *= 1 - lost_s / hold.held_s
        hold.held_s -= lost_s
    if queue >= least:
        hold.uncleared_s += hold.waited_s
        hold.clearings = max(hold.clearings * (1 - hold.waited_s / KNOWN_S), 1e-3)
    hold.finding = _finding(hold, sharp) if hold.held_s >= RED_S else QUIET


@inner
def _learn(hold: Hold, queue: float) -> None:
    step_s = hold.waited_s
    hold.heard_s = min(hold.heard_s + step_s, 86400)
    # The means stop short of zero, or they would decay into slow denormals.
    hold.load += (queue + 1e-3 - hold.load) * min(step_s / LOAD_S, 1)
    if not hold.disturbed:
        hold.usual += (queue + 1e-3 - hold.usual) * step_s / min(hold.heard_s, USUAL_S)
    hold.steady_s = (hold.steady_s + step_s) * (abs(queue - hold.last) < 0.1)
    hold.last, hold.waited_s = queue, 0


@inner
def _excess(hold: Hold) -> int:
    """Squared, in sixteenths: whole numbers add up alike in any order."""
    return int(16 * max(hold.load - EXCESS * hold.usual, 0) ** 2) * (not hold.disturbed)


@inner
def _tick(
    values: Floats, reporting: Mask, holds: Holds, noise: float, vehicle: float, tick_s: float
) -> float:
    """Returns the site's noise: like each approach's, a running median of the small falls."""
    excess = heard = falls = deeper = 0
    for a in range(len(holds)):
        excess += _excess(holds[a])
        heard += holds[a]["heard_s"] > 0
    for a in range(len(holds)):
        hold: Hold = holds[a]
        queue = float(np.float32(values[a] / vehicle))
        hold.waited_s += tick_s
        if not queue <= LONGEST:
            if not reporting[a]:
                _restart(hold, 0)
                hold.waited_s = 0
            continue
        # A lost reading must not make the feed slow.
        hold.interval_s = min(hold.waited_s, 1.2 * hold.interval_s or np.inf)
        fast = hold.interval_s <= SHARP_S
        if fast and hold.last / 2 < queue <= hold.last and hold.uncleared_s < RED_S:
            fall = 1 - queue / hold.last
            hold.noise = max(hold.noise + (0.002 if fall > hold.noise else -0.002), 0)
            falls, deeper = falls + 1, deeper + (fall > noise)
        if fast and queue == hold.last == hold.held_s == 0:
            hold.uncleared_s = 0
        else:
            _read(hold, queue, max(noise, hold.noise) * fast, excess, max(heard, FEW))
        _learn(hold, queue)
    return max(noise + 0.005 * (2 * deeper - falls) / (falls + 10), 0)


@compiled(
    lambda numba: numba.int64(
        numba.float32[:, ::1],
        numba.boolean[:, ::1],
        numba.boolean[::1],
        numba.from_dtype(HOLD)[:],
        numba.float32[::1],
        numba.float64,
        numba.float64,
        numba.boolean,
    ),
    cache=True,
    nogil=True,
    error_model="numpy",
)
def advance(
    values: Floats,
    reporting: Mask,
    reviews: Mask,
    holds: Holds,
    site_noise: Floats,
    vehicle: float,
    tick_s: float,
    always: bool,
) -> int:
    """Take ticks, (tick, approach), up to the first of `reviews` with a blockage, or with `always`
    the first of all. Returns that tick's index, or the number of ticks if there was none.
    """
    for t in range(len(values)):
        if not _frozen(values[t], holds, vehicle):
            site_noise[0] = _tick(values[t], reporting[t], holds, site_noise[0], vehicle, tick_s)
        found = always
        for a in range(len(holds) if reviews[t] else 0):
            found |= holds[a]["finding"] == BLOCKED
        if found and reviews[t]:
            return t
    return len(values)
