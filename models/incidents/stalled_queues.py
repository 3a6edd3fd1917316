"""How long each approach's queue has gone without discharging.

A hold is a stretch in which a queue does not fall. An ordinary one lasts for a red light. A blocked
approach holds for far longer, and so does a stuck detector. The difference is that a real queue
shows life: vehicles still join it after the light should have turned green.
"""

import math

import numba
import numpy as np

from ..arrays import Floats, Mask, widen

# Lengths are in vehicles.
LONGEST = 150  # more is a wrong reading
ONE = 1.1  # with its gap, and some to spare
FULL = 10  # a shorter queue cannot reach the intersection behind it
LEAP = 8  # so many do not join a queue between two readings
EMPTY = 0.25  # of its top: a queue that falls this far has cleared
ENDED = 0.5  # and one that falls this far has discharged
# A standing queue closes up, and drivers change lanes. A deeper dip takes time off the hold.
FREE_DIP, DIP_S = 0.15, 600

USUAL_S, USUAL_FADE = 75, 0.98  # an approach's longest recent hold at first, and its fade per hold
TIMES_USUAL, LIMIT_S = 3, (190, 290)  # a hold is overdue after this, within these bounds
LEAST_TIMES_USUAL = 2  # but never before this
ORDINARY_S, ORDINARY = 90, 1.2  # at least, and times the usual: growth until then proves nothing
RECORD = 1.25  # times its longest queue so far: no detector sticks just as it climbs past that
NOISES = 1.5  # times its largest fall: less growth than this is noise
STILL_S, FROZEN_S = 150, 360  # a value that stands this long may be stuck, and is taken to be
# Only a queue that clears can stop doing so: so often, in about so much time with a queue.
CLEARINGS, CLEARINGS_S = 3.5, 900
MANY = 8  # queues never all stand still at once
WATCH_S = 60  # shorter holds need no thought
LOAD_S = 180  # an approach's load is its mean queue over about two cycles

TINY = np.float32(1e-3)  # what fades stops here, or it would decay into slow denormals

QUIET, OVERDUE, BLOCKED = range(3)
"""An overdue queue is blocked once it has shown life."""

# The rows of the memory. Those from FINDING on change only while a hold is watched.
LAST, CREST, TOP, RISE, HELD_S, UNCLEARED_S, HOLDS, LOAD, _CLEARINGS, _PEAK, _NOW = range(11)
FINDING, STOOD_S, _FIRST, _MARK, _BEFORE, _FLAT_S, _NOISE, _ALIVE_S, _LONGEST_S = range(11, 20)
_USUAL_S, _USUAL_AT = range(20, 22)


def widened(memory: Floats | None, width: int) -> Floats:
    """The memory, (row, approach), with room for newcomers."""
    known = 0 if memory is None else memory.shape[1]
    memory = widen(np.zeros((_USUAL_AT + 1, 0), np.float32) if memory is None else memory, width, 0)
    new = memory[:, known:]
    new[LAST], new[UNCLEARED_S], new[_USUAL_S] = np.nan, np.inf, USUAL_S
    return memory


def dismiss(memory: Floats, approaches: Mask) -> None:
    """Forget their holds. They are watched again once they have been seen to clear."""
    memory[FINDING:_USUAL_S, approaches] = memory[_CLEARINGS, approaches] = 0


@numba.njit("f8(f8)", cache=True)
def patience(tick_s: float) -> float:
    """How many times longer than with a 10 s tick a hold must last: a slow feed misses dips."""
    return math.sqrt(max(tick_s / 10, 1))


@numba.njit(inline="always")
def _repeats(values: Floats, last: Floats) -> bool:
    """Whether many queues are all just as they were: the feed has frozen, and not the traffic."""
    queues = 0
    for a in range(len(values)):
        if abs(values[a] - last[a]) > 0:
            return False
        queues += values[a] == last[a] and values[a] > 0
    return queues >= MANY


@numba.njit(inline="always")
def _read(
    values: Floats, reporting: Mask, memory: Floats, gain: Floats, vehicle: float, tick_s: float
) -> None:
    """One tick. The loops are small and have no branches, so that they are vectorised.

    None stores a value only if it changed: on AMD processors, that would take twice as long.
    """
    f = np.float32
    zero, one, tick, half, most = f(0), f(1), f(tick_s), f(vehicle / 2), f(LONGEST * vehicle)
    last, crest, top, rise = memory[LAST], memory[CREST], memory[TOP], memory[RISE]
    held_s, uncleared_s, holds = memory[HELD_S], memory[UNCLEARED_S], memory[HOLDS]
    load, peak, weight = memory[LOAD], memory[_PEAK], f(tick_s / LOAD_S)
    clearings, fade, now = memory[_CLEARINGS], f(1 - tick_s / CLEARINGS_S), memory[_NOW]
    for a in range(len(values)):
        value, before = values[a], last[a]
        now[a], gain[a] = (value, tick) if value <= most else (before, zero)
    for a in range(len(values)):
        value, before, high = now[a], last[a], crest[a]
        free = high - _larger(f(FREE_DIP) * high, f(ONE * vehicle))
        gain[a] -= f(DIP_S) * _larger(_smaller(before, free) - value, zero) / (high + half)
        crest[a] = _larger(value, high if (value < before) | (gain[a] == zero) else zero)
    for a in range(len(values)):
        before = held_s[a]
        ended = (values[a] < _larger(f(ENDED) * top[a], half)) | (not reporting[a])
        after = _larger(before + gain[a], zero)
        held_s[a] = after = zero if ended else after
        holds[a] += one if (before > zero) & (after == zero) else zero
    for a in range(len(values)):
        value, since_s = values[a], uncleared_s[a] + tick
        cleared = value < f(EMPTY) * top[a]
        count = _larger(clearings[a] * (fade if value > half else one), TINY)
        clearings[a] = count + (one if cleared else zero)
        uncleared_s[a] = zero if cleared | (value < half) else since_s
    for a in range(len(values)):
        load[a] = _larger(load[a] + weight * (now[a] - load[a]), TINY)
        peak[a] = _larger(_larger(zero if held_s[a] > zero else top[a], peak[a]), TINY)
    for a in range(len(values)):
        # A queue is measured to its farthest standing vehicle, so one high reading is not believed.
        high = top[a]
        twice = _larger(_smaller(last[a], values[a] if values[a] <= most else zero), high)
        rose = one if twice > high + half else zero
        rise[a] = rose * (twice - high) + (one - rose) * rise[a]
        top[a] = twice if held_s[a] > zero else zero
    for a in range(len(values)):
        last[a] = now[a]


@numba.njit(inline="always")
def _larger(first: np.float32, second: np.float32) -> np.float32:
    """The second if either is NaN. Unlike `max`, it is one instruction."""
    return first if first > second else second


@numba.njit(inline="always")
def _smaller(first: np.float32, second: np.float32) -> np.float32:
    return first if first < second else second


@numba.njit(inline="always")
def _choose(memory: Floats, chosen: Mask) -> int:
    """Mark and count the holds to watch, and those that were watched until now."""
    held_s, clearings, longest_s = memory[HELD_S], memory[_CLEARINGS], memory[_LONGEST_S]
    f = np.float32
    for a in range(len(chosen)):
        cycling = clearings[a] >= f(CLEARINGS)
        chosen[a] = (cycling & (held_s[a] >= f(WATCH_S))) | (longest_s[a] > f(0))
    return int(chosen.view(np.uint8).sum())


@numba.njit(inline="always")
def _watch(state: Floats, vehicle: float, tick_s: float) -> int:
    """The finding on one approach that has held for a while."""
    held_s, top, usual_s = state[HELD_S], state[TOP], state[_USUAL_S]
    if not state[_LONGEST_S]:
        usual_s = state[_USUAL_S] = usual_s * USUAL_FADE ** (state[HOLDS] - state[_USUAL_AT])
        state[_FIRST] = state[_MARK] = top
        state[_BEFORE], state[_USUAL_AT] = state[LAST], state[HOLDS]
    state[_LONGEST_S] = max(state[_LONGEST_S], held_s)
    stood_s, flat_s, fall = state[STOOD_S], state[_FLAT_S], state[_BEFORE] - state[LAST]
    grew, built = top > state[_MARK] + vehicle / 2, state[RISE] < LEAP * vehicle
    state[_MARK], state[STOOD_S] = (top, 0.0) if grew else (state[_MARK], stood_s + tick_s)
    state[_FLAT_S] = flat_s + tick_s if abs(fall) < vehicle / 10 else 0
    state[_BEFORE], state[_NOISE] = state[LAST], max(state[_NOISE], fall)
    if not state[_ALIVE_S]:
        ordinary_s = max(ORDINARY_S * patience(tick_s), ORDINARY * usual_s)
        if stood_s >= FROZEN_S:
            if grew:  # a stuck detector has come back
                state[HELD_S] = 0
            return QUIET
        joined = grew and held_s >= ordinary_s and top - state[_FIRST] > NOISES * state[_NOISE]
        left = flat_s >= STILL_S and vehicle / 2 < fall < ONE * vehicle
        record = top - state[RISE] > max(RECORD * state[_PEAK], FULL * vehicle)
        if built and (joined or left or record):
            # After a standstill, this may be a detector that has come back during a red light.
            state[_ALIVE_S] = held_s + (ordinary_s if stood_s >= STILL_S / 2 else 0)
    least_s, most_s = LIMIT_S[0] * patience(tick_s), LIMIT_S[1] * patience(tick_s)
    limit_s = max(min(max(TIMES_USUAL * usual_s, least_s), most_s), LEAST_TIMES_USUAL * usual_s)
    if held_s < limit_s:
        return QUIET
    return BLOCKED if 0 < state[_ALIVE_S] <= held_s else OVERDUE if built else QUIET


@numba.njit(inline="always")
def _release(state: Floats, tick_s: float) -> None:
    """A watched hold has ended. Unless it was out of the ordinary, it says what is usual."""
    if state[_LONGEST_S] < LIMIT_S[1] * patience(tick_s):
        state[_USUAL_S] = max(state[_USUAL_S], state[_LONGEST_S])
    state[FINDING:_USUAL_S] = 0


@numba.njit(
    "i8(f4[:, ::1], b1[:, ::1], b1[::1], f4[:, ::1], f8, f8, b1)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def advance(
    values: Floats,
    reporting: Mask,
    reviews: Mask,
    memory: Floats,
    vehicle: float,
    tick_s: float,
    always: bool,
) -> int:
    """Take ticks, (tick, approach), up to the first of `reviews` with a blockage, or with `always`
    the first of all. Returns that tick's index, or the number of ticks if there was none.
    """
    gain, chosen = np.empty(values.shape[1], np.float32), np.empty(values.shape[1], np.bool_)
    for t in range(len(values)):
        if _repeats(values[t], memory[LAST]):
            gain[:] = 0
        else:
            _read(values[t], reporting[t], memory, gain, vehicle, tick_s)
        found = always
        for a in range(len(chosen) if _choose(memory, chosen) else 0):
            if chosen[a]:
                if memory[HELD_S, a] < WATCH_S:
                    _release(memory[:, a], tick_s)
                elif gain[a] != 0:  # else there was no reading
                    memory[FINDING, a] = _watch(memory[:, a], vehicle, tick_s)
                found |= memory[FINDING, a] == BLOCKED
        if found and reviews[t]:
            return t
    return len(values)
