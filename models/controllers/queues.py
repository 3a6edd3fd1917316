"""A movement's queue, from the vehicles that pass its advance loops and its stop line.

As a radar would see it, the queue reaches back to the last vehicle that stands. So those still on
their way do not count, and it is over once the wave of starting vehicles has reached its tail.

While the advance loops are free, it is their input less the stop line's output. Once the queue
covers them, it is taken to grow at the recent rate, until its discharge has passed them (after Liu,
Wu, Ma and Hu, 2009). An idle stop line shows that nobody waits, which clears any miscount.
"""

from ..arrays import Ints
from .layout import ARRIVALS, DEPARTURES, HEADS
from .state import RING, Record, Records, compiled
from .words import GREEN, RED

SPACING_M, GAP_M = 7.5, 1.6  # of standing vehicles; the first has no gap before it
SPEED_M_S, BRAKING_S = 11, 3  # on the way to the queue
WAVE_M_S = 6  # at which starting spreads back through it
SATURATION = 0.5  # vehicles a second that leave a lane's queue in green
STANDING_S, COVERED_S = 2, 4  # on a loop at the stop line, and on an advance loop
IDLE_S = 4  # a longer gap is no part of a discharge
SAME_VEHICLE_S = 0.6  # a loop that switches on again so soon has counted one vehicle twice
RATE_S = 300  # the rate of arrivals is a mean over about so long
LONGEST = 3  # times the advance loops' distance: no queue is guessed to be longer
FADE = 0.995  # per vehicle, of the counts that show how many turn off
# A lane's part of the waiting vehicles goes by its use, and by how long it has stood or so:
MOVING_S, EMPTY_S = 25, 3


@compiled
def _staying(movement: Record) -> float:
    """The vehicles at the stop line for each at the advance loops. Some turn off in between."""
    ratio = (movement.left + movement.inside + 10) / (movement.came + 10)
    return float(min(ratio, 1.5)) if movement.left else 1.0


@compiled
def arrive(movement: Record, time: float) -> None:
    movement.beyond = max(movement.beyond - 1, 0)
    movement.rate += 1 / RATE_S
    movement.arrived_at[int(movement.arrivals) % RING] = time
    movement.came, movement.left = FADE * movement.came + 1, FADE * movement.left
    movement.arrivals = (movement.arrivals + 1) % RING
    movement.inside += _staying(movement)


@compiled
def depart(movement: Record, time: float) -> None:
    movement.inside, movement.departed_at = max(movement.inside - 1, 0), time
    movement.left += 1


@compiled
def _on_their_way(movement: Record, since: float) -> int:
    count = 0
    while count < RING and movement.arrived_at[int(movement.arrivals - 1 - count) % RING] > since:
        count += 1
    return count


@compiled
def _stands(loop: Record, time: float, least_s: float) -> bool:
    return bool(loop.on and time - loop.switched_at >= least_s)


@compiled
def look_for_heads(movement: Record, loops: Records, roles: Ints, distance_m: float) -> None:
    """As a green begins. Loops that count at the stop bar often lie just past the line."""
    there = movement.time - distance_m / SPEED_M_S - BRAKING_S - IDLE_S
    since = max(movement.signal_at, movement.departed_at)
    if _on_their_way(movement, since) > _on_their_way(movement, there):
        unseen = True
        for n in range(len(loops)):
            unseen &= not (roles[n] & HEADS and _stands(loops[n], movement.time, STANDING_S))
        movement.unseen += (unseen - movement.unseen) / 8


@compiled
def _heads(loops: Records, roles: Ints, time: float) -> tuple[int, int, int, float]:
    """The stop line's lanes, those with a vehicle on their loop, those where it stands, and the
    part of the vehicles behind them that is in the longest queue.
    """
    lanes = occupied = heads = 0
    weights = heaviest = 1e-9
    for n in range(len(loops)):
        loop: Record = loops[n]
        if roles[n] & HEADS:
            lanes, occupied = lanes + 1, occupied + int(loop.on)
            lasted_s = time - loop.switched_at
            if _stands(loop, time, STANDING_S):
                weight = (loop.share + 1) * (lasted_s + EMPTY_S)
                heads, heaviest = heads + 1, max(heaviest, weight)
            else:
                weight = (loop.share + 1) * (MOVING_S if lasted_s < IDLE_S else EMPTY_S)
            weights += weight
    return lanes, occupied, heads, heaviest / weights


@compiled
def _beyond(movement: Record, loops: Records, roles: Ints, time: float) -> tuple[int, int]:
    """Follow the queue behind the advance loops. Returns their number, and how many it covers."""
    advance = covered = 0
    for n in range(len(loops)):
        if roles[n] & ARRIVALS:
            advance, covered = advance + 1, covered + _stands(loops[n], time, COVERED_S)
    step_s, blind = time - movement.time, covered / advance
    movement.rate *= max(1 - step_s / RATE_S * (1 - blind), 0)
    movement.beyond += movement.rate * step_s * blind
    if not covered and not _on_their_way(movement, time - IDLE_S):
        movement.beyond = 0
    return advance, covered


@compiled
def follow(movement: Record, loops: Records, roles: Ints, distance_m: float, time: float) -> None:
    """Work `tail_m` out for a later time. No loop and no signal has changed since the last."""
    lanes, occupied, heads, longest = _heads(loops, roles, time)
    advance, covered = _beyond(movement, loops, roles, time)
    green, counted, unseen = movement.signal == GREEN, False, movement.unseen > 0.5
    for role in roles:
        counted |= role & DEPARTURES > 0
    lanes, staying = lanes or advance, _staying(movement)
    if green and not counted:
        movement.inside = max(movement.inside - SATURATION * lanes * (time - movement.time), 0)
    idle = green and counted and time - movement.signal_at > IDLE_S if unseen else not occupied
    if idle and time - movement.departed_at > IDLE_S:
        coming = _on_their_way(movement, time - distance_m / SPEED_M_S - BRAKING_S - IDLE_S)
        movement.inside = min(movement.inside, coming * staying)
    movement.inside = min(max(movement.inside, heads), lanes * (distance_m / SPACING_M + 1))
    travel_s = max(distance_m - movement.tail_m, 0) / SPEED_M_S + BRAKING_S
    waiting = max(movement.inside - staying * _on_their_way(movement, time - travel_s), heads)
    if unseen and not heads:
        heads, longest = min(round(waiting), lanes) * (movement.signal == RED), 1 / lanes
    tail_m, released_at = 0.0, time
    if covered:
        tail_m = min(
            distance_m + SPACING_M * (0.5 + movement.beyond / covered), LONGEST * distance_m
        )
        released_at -= 0 if heads else distance_m / WAVE_M_S
    elif heads:
        vehicles = 1 + round(max(waiting - heads, 0) * longest)
        tail_m = min(SPACING_M * vehicles - GAP_M, distance_m + SPACING_M)
    started_m = SPACING_M + WAVE_M_S * (time - movement.released_at)
    if tail_m >= movement.tail_m or started_m > movement.tail_m:
        movement.tail_m, movement.released_at = tail_m, released_at
