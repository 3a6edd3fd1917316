"""Following a controller's events, in the Indiana enumerations, and closing its ticks."""

import numpy as np

from ..arrays import Ints
from . import queues
from .layout import ARRIVALS, CLEARS, COUNTS, DEPARTURES, HEADS, OCCUPIES, Wiring
from .state import Record, Records, Table, compiled
from .words import FAULTS, GREEN, OFF, ON, PATTERN, RED, RESTORED, YELLOW

CHATTER_S = 2  # two "on" events so close together are one stretch; further apart, an "off" was lost
DOUBT_S = 60  # a loop that is on for so long, with no red to explain it, may have lost its "off"
# A green has not cleared its queue if the stop bar is so full in it, and early in the red after it.
FULL, EARLY_RED_S = 0.8, 5

# The columns of a closed tick, which has a row for each movement.
START, WHICH, QUEUE_M, COUNT, OCCUPANCY, UNCLEARED, PLAN, DOUBTED, REFUTED, _WIDTH = range(10)

State = tuple[Records, Records, Records]
"""The controllers, the movements and the loops."""
Ticking = tuple[int, int]
"""The seconds of a tick, and for which a controller may log nothing before it counts as silent."""


@compiled
def _pass_time(movement: Record, loops: Records, roles: Ints, distance_m: int, time: float) -> None:
    step_s, present = time - movement.time, False
    if step_s <= 0:
        return
    for n in range(len(loops)):
        loop: Record = loops[n]
        loop.on_s += step_s * loop.on
        loop.known_s += step_s * loop.known
        loop.free_s += step_s * loop.on * (movement.signal != RED)
        present |= bool(loop.on and roles[n] & CLEARS)
    if movement.signal == GREEN:
        movement.green_s += step_s
        movement.green_on_s += step_s * present
    elif movement.signal == RED and movement.green_s:
        left_s = movement.signal_at + EARLY_RED_S - movement.time
        movement.red_on_s += min(step_s, left_s) * present
        if step_s > left_s:
            full = movement.green_on_s >= FULL * movement.green_s - 1e-3
            movement.uncleared += full and movement.red_on_s >= FULL * EARLY_RED_S - 1e-3
            movement.cycles, movement.green_s = movement.cycles + 1, 0
    if distance_m:
        queues.follow(movement, loops, roles, distance_m, time)
    movement.time = time


@compiled
def _signal(movement: Record, loops: Records, roles: Ints, distance_m: int, code: int) -> None:
    if code == GREEN:
        movement.green_s = movement.green_on_s = movement.red_on_s = 0
        queues.look_for_heads(movement, loops, roles, distance_m)
    movement.signal, movement.signal_at = code, movement.time


@compiled
def _switch(movement: Record, loop: Record, role: int, code: int) -> None:
    time = movement.time
    lasted_s = time - loop.switched_at
    if code >= RESTORED:
        loop.faulty = code != RESTORED
        loop.failed = max(loop.failed, loop.faulty)
        loop.refuted = max(loop.refuted, loop.faulty and loop.free_s >= DOUBT_S)
        return
    if code == ON and loop.on and lasted_s > CHATTER_S:
        lost_s = min(lasted_s, loop.on_s)
        loop.on_s, loop.known_s = loop.on_s - lost_s, loop.known_s - lost_s
        loop.refuted = max(loop.refuted, loop.free_s >= DOUBT_S)
    movement.count += code == ON and role & COUNTS > 0
    if code == ON and time - loop.entered_at >= queues.SAME_VEHICLE_S:
        loop.entered_at = time
        loop.share = 0.99 * loop.share + 1
        if role & ARRIVALS:
            queues.arrive(movement, time)
    if code == OFF and time - loop.left_at >= queues.SAME_VEHICLE_S:
        loop.left_at = time
        if role & DEPARTURES:
            queues.depart(movement, time)
    loop.known, loop.on, loop.switched_at, loop.free_s = 1, code == ON, time, 0


@compiled
def _close(movement: Record, loops: Records, roles: Ints, distance_m: int, row: Table) -> None:
    """Write the open tick's values, and begin the next."""
    on_s = known_s = 0.0
    doing = failed = 0
    row[DOUBTED] = row[REFUTED] = 0
    for n in range(len(loops)):
        loop: Record = loops[n]
        doing, failed = doing | roles[n], failed | roles[n] * int(loop.failed)
        if roles[n] & OCCUPIES and not loop.failed:
            on_s, known_s = on_s + loop.on_s, known_s + loop.known_s
            row[DOUBTED] = max(row[DOUBTED], loop.free_s >= DOUBT_S)
        row[REFUTED] = max(row[REFUTED], loop.refuted * (roles[n] & OCCUPIES > 0))
        loop.on_s = loop.known_s = loop.refuted = 0
        loop.failed = loop.faulty
    estimated = distance_m and not failed & (ARRIVALS | DEPARTURES | HEADS)
    row[QUEUE_M] = movement.queue_m if estimated else np.nan
    row[COUNT] = np.nan if failed & COUNTS else movement.count
    row[OCCUPANCY] = 100 * on_s / known_s if known_s > 1e-3 else np.nan
    row[UNCLEARED] = movement.uncleared if movement.cycles and doing & ~failed & CLEARS else np.nan
    movement.count = movement.cycles = movement.uncleared = 0
    movement.queue_m = movement.tail_m


@compiled
def _reach(state: State, wiring: Wiring, m: int, time: float) -> tuple[Records, Ints]:
    """Work a movement out up to a time. Returns its loops and their roles."""
    _, movements, loops = state
    own = slice(wiring.first_loop[m], wiring.first_loop[m + 1])
    movement: Record = movements[m]
    movement.time = movement.time or time
    _pass_time(movement, loops[own], wiring.roles[own], wiring.distance_m[m], time)
    return loops[own], wiring.roles[own]


@compiled
def _close_ticks(
    state: State,
    wiring: Wiring,
    device: int,
    until: float,
    ticking: Ticking,
    rows: Table,
    done: int,
) -> tuple[Table, int]:
    """Those that end by `until`. Returns the rows, and how many of them are written."""
    tick_s, quiet_s = ticking
    controller: Record = state[0][device]
    own = wiring.by_device[wiring.first_movement[device] : wiring.first_movement[device + 1]]
    while 0 < controller.tick_end <= until:
        if done + len(own) >= len(rows):
            rows = np.concatenate((rows, np.empty((len(rows) + len(own), _WIDTH))))
        heard = controller.tick_end - tick_s <= controller.heard_at
        logging = heard or until // tick_s * tick_s - controller.heard_at <= quiet_s
        end = controller.tick_end if logging else until // tick_s * tick_s
        for m in own:
            loops, roles = _reach(state, wiring, m, end)
            row = rows[done]
            _close(state[1][m], loops, roles, wiring.distance_m[m], row)
            row[START], row[WHICH], row[PLAN] = end - tick_s, m, controller.plan
            done += logging
        controller.tick_end = end + tick_s
    return rows, done


@compiled
def follow(state: State, wiring: Wiring, log: Ints, until_ms: Ints, ticking: Ticking) -> Table:
    """Take events, and close each controller's ticks up to its `until_ms`.

    `log` has the device, time and word of each event, and is sorted by them.
    """
    rows, done, pulse = np.empty((log.shape[1] + 1, _WIDTH)), 0, False
    for e in range(log.shape[1]):
        device, time, parameter, code = log[0, e], log[1, e] / 1000, log[2, e] >> 8, log[2, e] & 255
        controller: Record = state[0][device]
        controller.tick_end = controller.tick_end or (time // ticking[0] + 1) * ticking[0]
        if controller.tick_end <= time:
            rows, done = _close_ticks(state, wiring, device, time, ticking, rows, done)
        controller.heard_at = time
        if code == PATTERN:
            controller.plan = parameter + 1
        elif code in (GREEN, YELLOW, RED):
            for place in range(wiring.first_movement[device], wiring.first_movement[device + 1]):
                m = wiring.by_device[place]
                if wiring.phase[m] == parameter > 0:
                    loops, roles = _reach(state, wiring, m, time)
                    _signal(state[1][m], loops, roles, wiring.distance_m[m], code)
        elif OFF <= code <= FAULTS[-1] and not pulse:
            after = min(e + 1, log.shape[1] - 1)
            pulse = code == OFF and log[2, after] == log[2, e] + 1
            pulse = pulse and log[0, after] == device and log[1, after] == log[1, e]
            _detect(state, wiring, device << 16 | parameter, time, code, pulse)
        else:
            pulse = False
    for device in range(len(until_ms)):
        until = until_ms[device] / 1000
        rows, done = _close_ticks(state, wiring, device, until, ticking, rows, done)
    return rows[:done]


@compiled
def _detect(state: State, wiring: Wiring, key: int, time: float, code: int, both: bool) -> None:
    """`both` an "on" and an "off" at one time leave a loop as it was, whichever is logged first."""
    place = np.searchsorted(wiring.keys, key)
    while place < len(wiring.keys) and wiring.keys[place] == key:
        n, place = wiring.by_key[place], place + 1
        _reach(state, wiring, wiring.movement[n], time)
        movement, loop = state[1][wiring.movement[n]], state[2][n]
        if both:
            _switch(movement, loop, wiring.roles[n], OFF if loop["on"] else ON)
            code = OFF if loop["on"] else ON
        _switch(movement, loop, wiring.roles[n], code)
