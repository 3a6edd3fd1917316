"""Iterated local search among partitions whose zones are all connected.

A move hands a block on a border to the zone across it, with whatever it would cut off. When no move
helps, a kick dissolves one zone and grows it anew elsewhere, or pushes a border; the moves resume,
and the better of the two partitions is kept.
"""

from typing import NamedTuple

import numba
import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints
from .blocks import Blocks


class Walker(NamedTuple):
    """A graph as compressed rows, and room to walk it."""

    starts: Ints
    neighbours: Ints
    seen: Ints  # (node + 1,) the number of the last walk that reached each; lastly, the count
    queue: Ints

    @classmethod
    def of(cls, adjacency: csr_array) -> "Walker":
        size = adjacency.shape[0]
        rows = adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int64)
        return cls(*rows, np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64))


@numba.njit(cache=True, nogil=True)
def holds_without(walker: Walker, labels: Ints, node: int, limit: int) -> bool:
    """Whether its neighbours in its zone reach each other without a node, in `limit` steps."""
    starts, neighbours, seen, queue = walker
    seen[-1] += 2
    wanted, reached, zone, missing = seen[-1] - 1, seen[-1], labels[node], -1
    for edge in range(starts[node], starts[node + 1]):
        if labels[neighbours[edge]] == zone:
            queue[0] = neighbours[edge]
            seen[queue[0]] = wanted
            missing += 1
    if missing <= 0:
        return True
    seen[node] = seen[queue[0]] = reached
    head, tail = 0, 1
    while head < min(tail, limit):
        for edge in range(starts[queue[head]], starts[queue[head] + 1]):
            other = neighbours[edge]
            if seen[other] != reached and labels[other] == zone:
                missing -= seen[other] == wanted
                if not missing:
                    return True
                seen[other], queue[tail] = reached, other
                tail += 1
        head += 1
    return False


@numba.njit(cache=True, nogil=True)
def leavers(walker: Walker, labels: Ints, mass: Floats, node: int) -> int:
    """Put the node in `walker.queue`, with all that it would cut off from its zone; count them."""
    starts, neighbours, seen, queue = walker
    if holds_without(walker, labels, node, len(labels)):
        queue[0] = node
        return 1
    zone, before, heaviest, kept = labels[node], seen[-1], 0.0, 0
    for start in range(starts[node], starts[node + 1]):
        queue[0] = neighbours[start]
        if labels[queue[0]] != zone or seen[queue[0]] > before:
            continue
        seen[-1] += 1
        seen[queue[0]] = seen[-1]
        head, tail, weight = 0, 1, 0.0
        while head < tail:
            weight += mass[queue[head]]
            for edge in range(starts[queue[head]], starts[queue[head] + 1]):
                other = neighbours[edge]
                if seen[other] <= before and labels[other] == zone and other != node:
                    seen[other], queue[tail] = seen[-1], other
                    tail += 1
            head += 1
        if weight > heaviest:
            heaviest, kept = weight, seen[-1]
    count = 0
    for other in range(len(labels)):
        if labels[other] == zone and seen[other] != kept:
            queue[count] = other
            count += 1
    return count


MOST_SWEEPS = 100
LEAST_GAIN = 1e-9  # of N·F; smaller differences are rounding
FORBIDDEN = 1e4  # per node missing from a zone, or unit of variance too much; a node costs under 3
SQUARED, STRUCTURE = 0, 1
SIZE, PAIRS, MEDOID = 0, 1, 2


class Goal(NamedTuple):
    """What is minimised. N times equation 1 has `medoids` = 1 − α and `structure` = α/N."""

    medoids: float = 0.0
    structure: float = 0.0
    scatter: float = 0.0
    """The weight of the variance within zones, summed over nodes."""
    switch: float = 0.0
    """The price of each node that is not in its home zone."""
    min_size: float = 1.0
    max_scatter: float = 1e30


class _Tables(NamedTuple):
    pairs: Floats  # (block, 2, block): SQUARED and STRUCTURE
    mass: Floats
    home: Ints


class _State(NamedTuple):
    labels: Ints
    sums: Floats  # (zone, 2, block): `pairs`, summed over each zone's blocks
    zones: Floats  # (zone, 3): SIZE, squared distances summed over PAIRS, and the MEDOID


class Search:
    def __init__(self, blocks: Blocks, home: Ints | None = None) -> None:
        self._adjacency = blocks.adjacency
        home = np.zeros(len(blocks), np.int64) if home is None else home.astype(np.int64)
        self._tables = _Tables(np.stack((blocks.squared, blocks.structure), 1), blocks.mass, home)

    def improve(self, labels: Ints, goal: Goal, kicks: int, seed: int) -> tuple[float, Ints]:
        """The best value of the goal that was found, and its labels. No zone is ever lost."""
        k, size = labels.max() + 1, len(labels)
        best, trial = (
            _State(labels.astype(np.int64), np.zeros((k, 2, size)), np.zeros((k, 3)))
            for _ in range(2)
        )
        draws = np.random.default_rng(seed).random((kicks if 1 < k < size else 0, 4))
        goal = Goal(*map(float, goal))
        return _search(self._tables, Walker.of(self._adjacency), goal, best, trial, draws), best[0]


@numba.njit(cache=True, nogil=True)
def _search(
    tables: _Tables, walker: Walker, goal: Goal, best: _State, trial: _State, draws: Floats
) -> float:
    for block, zone in enumerate(trial.labels):
        _count(tables, trial, block, zone, 1.0)
    least = _descend(tables, walker, goal, trial)
    _copy(trial, best)
    for draw in draws:
        _kick(tables, walker, trial, draw)
        value = _descend(tables, walker, goal, trial)
        if value < least - LEAST_GAIN:
            least = value
            _copy(trial, best)
        else:
            _copy(best, trial)
    return least


@numba.njit(cache=True, nogil=True)
def _copy(source: _State, target: _State) -> None:
    for block in range(len(source.labels)):
        target.labels[block] = source.labels[block]
    for old, new in (
        (source.sums.ravel(), target.sums.ravel()),
        (source.zones.ravel(), target.zones.ravel()),
    ):
        for at in range(len(old)):
            new[at] = old[at]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _count(tables: _Tables, state: _State, block: int, zone: int, sign: float) -> None:
    """Add a block to a zone's sums, or take it out."""
    pairs, sums, zones = tables.pairs, state.sums, state.zones
    zones[zone, SIZE] += sign * tables.mass[block]
    zones[zone, PAIRS] += 2 * sign * sums[zone, SQUARED, block] + pairs[block, SQUARED, block]
    for kind in range(2):
        for other in range(pairs.shape[2]):
            sums[zone, kind, other] += sign * pairs[block, kind, other]


@numba.njit(cache=True, nogil=True)
def _move(tables: _Tables, state: _State, blocks: Ints, count: int, zone: int) -> None:
    for at in range(count):
        _count(tables, state, blocks[at], state.labels[blocks[at]], -1.0)
        _count(tables, state, blocks[at], zone, 1.0)
        state.labels[blocks[at]] = zone


@numba.njit(cache=True, nogil=True, inline="always")
def _change(
    tables: _Tables, goal: Goal, state: _State, blocks: Ints, count: int, new: int, scatter: float
) -> tuple[float, float]:
    """What moving blocks of one zone adds to the goal, with medoids held, and to the scatter."""
    pairs, mass, home = tables
    labels, sums, zones = state
    old = labels[blocks[0]]
    old_medoid, new_medoid = int(zones[old, MEDOID]), int(zones[new, MEDOID])
    moved = change = 0.0
    old_pairs, new_pairs = zones[old, PAIRS], zones[new, PAIRS]
    for at in range(count):
        block = blocks[at]
        moved += mass[block]
        structure = sums[new, STRUCTURE, block] - sums[old, STRUCTURE, block]
        old_pairs -= 2 * sums[old, SQUARED, block]
        new_pairs += 2 * sums[new, SQUARED, block]
        for other in range(count):
            structure += pairs[block, STRUCTURE, blocks[other]]
            old_pairs += pairs[block, SQUARED, blocks[other]]
            new_pairs += pairs[block, SQUARED, blocks[other]]
        change += 2 * goal.structure * structure
        change += goal.medoids * pairs[new_medoid, SQUARED, block] / mass[new_medoid]
        change -= goal.medoids * pairs[old_medoid, SQUARED, block] / mass[old_medoid]
        change += goal.switch * mass[block] * (int(home[block] == old) - int(home[block] == new))
    old_size, new_size = zones[old, SIZE], zones[new, SIZE]
    if moved >= old_size:
        return np.inf, 0.0
    more = old_pairs / (old_size - moved) - zones[old, PAIRS] / old_size
    more = (more + new_pairs / (new_size + moved) - zones[new, PAIRS] / new_size) / 2
    broken = max(scatter + more, goal.max_scatter) - max(scatter, goal.max_scatter)
    broken += min(old_size, goal.min_size) - min(old_size - moved, goal.min_size)
    broken += min(new_size, goal.min_size) - min(new_size + moved, goal.min_size)
    return change + goal.scatter * more + FORBIDDEN * broken, more


@numba.njit(cache=True, nogil=True)
def _settle(tables: _Tables, goal: Goal, state: _State) -> tuple[float, float]:
    """Choose each zone's medoid. Returns the goal's value, and the scatter."""
    labels, sums, zones = state
    mass, value, scatter = tables.mass, 0.0, 0.0
    for zone in range(len(zones)):
        least = np.inf
        for block in range(len(labels)):
            if sums[zone, SQUARED, block] < least * mass[block]:
                least, zones[zone, MEDOID] = sums[zone, SQUARED, block] / mass[block], block
        value += goal.medoids * least + FORBIDDEN * max(0.0, goal.min_size - zones[zone, SIZE])
        scatter += zones[zone, PAIRS] / (2 * zones[zone, SIZE])
    for block, zone in enumerate(labels):
        value += goal.structure * sums[zone, STRUCTURE, block]
        value += goal.switch * mass[block] * (tables.home[block] != zone)
    excess = max(0.0, scatter - goal.max_scatter)
    return value + goal.scatter * scatter + FORBIDDEN * excess, scatter


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _descend(tables: _Tables, walker: Walker, goal: Goal, state: _State) -> float:
    starts, neighbours, _, queue = walker
    labels, tried = state.labels, np.full(len(state.zones), -1)
    value, scatter = _settle(tables, goal, state)
    for sweep in range(MOST_SWEEPS):
        for block in range(len(labels)):
            visit = sweep * len(labels) + block
            tried[labels[block]], best, least = visit, -1, -LEAST_GAIN
            for edge in range(starts[block], starts[block + 1]):
                zone = labels[neighbours[edge]]
                if tried[zone] != visit:
                    tried[zone], queue[0] = visit, block
                    change = _change(tables, goal, state, queue, 1, zone, scatter)[0]
                    if change < least:
                        best, least = zone, change
            if best >= 0:
                count = leavers(walker, labels, tables.mass, block)
                change, more = _change(tables, goal, state, queue, count, best, scatter)
                if change < -LEAST_GAIN:
                    _move(tables, state, queue, count, best)
                    scatter += more
        before = value
        value, scatter = _settle(tables, goal, state)
        if value > before - LEAST_GAIN:
            break
    return value


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _kick(tables: _Tables, walker: Walker, state: _State, draw: Floats) -> None:
    starts, neighbours, _, queue = walker
    labels, sums, zones = state
    mass, size = tables.mass, len(labels)
    first = int(draw[0] * len(neighbours))
    block = zone = 0
    for step in range(len(neighbours)):  # find a border of a random zone
        edge = (first + step) % len(neighbours)
        zone, block = labels[np.searchsorted(starts, edge, "right") - 1], neighbours[edge]
        if zone != labels[block] and zone == int(draw[1] * 2 * len(zones)) % len(zones):
            break
    if draw[1] < 0.5:
        count = 0
        for other in range(size):
            if labels[other] == zone:
                queue[count] = other
                count += 1
        _move(tables, state, queue, count, labels[block])
        block = int(draw[2] * size)
        while zones[labels[block], SIZE] <= mass[block]:
            block = (block + 1) % size
    # The zone grows by its most similar neighbour, each time.
    border = np.zeros(size, np.bool_)
    target = zones[zone, SIZE] + draw[3] ** 2 * mass.sum() / len(zones)
    while block >= 0 and zones[labels[block], SIZE] > mass[block]:
        count = leavers(walker, labels, mass, block)
        _move(tables, state, queue, count, zone)
        if zones[zone, SIZE] >= target:
            break
        for at in range(count):
            for edge in range(starts[queue[at]], starts[queue[at] + 1]):
                border[neighbours[edge]] = True
        block, least = -1, np.inf
        for other in range(size):
            if border[other] and labels[other] != zone:
                own = labels[other]
                far = sums[zone, SQUARED, other] / zones[zone, SIZE]
                far = (far - sums[own, SQUARED, other] / zones[own, SIZE]) / mass[other]
                if far < least:
                    block, least = other, far
