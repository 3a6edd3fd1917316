"""The tuned solver: single-node moves on equation 1, between updates of the medoids.

With hard labels c, medoids b, δ = mean(D) and the target structure δ(1 − I), equation 1 is

    F = const + (1 − α)/N · Σᵢ d(i, b[cᵢ])² + α/N² · Σ_{cᵢ = cⱼ} (2δ·Dᵢⱼ − δ²)

Given S = D · onehot(c) and the zone sizes n, node i in zone l costs

    (1 − α)·d(i, bₗ)² + 2α/N · (2δ·Sᵢₗ − δ²·nₗ)

Testing a node is therefore O(k), and only moving it is O(N). That leaves the solver waiting for
memory, so it reads both matrices in 16-bit fixed point.

A restart gathers the nodes into about a hundred random blocks of near neighbours, tries many
starts on that small problem, and continues from the best of them node by node.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from ..arrays import Floats, Ints
from ..reductions import in_parallel

Fixed = NDArray[np.uint16]
ONE = 65_535  # a distance of 1, in fixed point
STEP = np.float32(1 / ONE)

BLOCKS, BLOCKS_PER_ZONE = 96, 8  # whichever gives more
STARTS = 12  # per restart; on blocks they cost as much together as one does on 1,500 nodes
SEED_TRIALS = 2  # candidates for each seed, as in greedy k-means++
MOST_SWEEPS = 500  # never reached: a guard against rounding that makes two moves undo each other
LEAST_GAIN = 1e-7  # about the rounding of a node's cost in float32


def best_of_restarts(
    structure: Fixed,
    attributes: Fixed,
    delta: float,
    k: int,
    alpha: float,
    restarts: int,
    seed: int,
) -> tuple[Ints, Ints]:
    """The labels and medoids of the best run. `structure` is symmetric."""
    size = len(structure)

    def run(restart: int) -> tuple[float, Ints, Ints]:
        rng = np.random.default_rng((seed, restart))
        centres = rng.permutation(size)[: max(BLOCKS, BLOCKS_PER_ZONE * k)]
        block_of = _nearest(structure, attributes, 1 - alpha, 4 * alpha * delta / k, centres)
        mass, ones = np.bincount(block_of).astype(np.float32), np.ones(size, np.float32)
        sums = _sums(structure, attributes, ones, block_of, len(mass))
        roads, unlike = _means(sums, block_of, mass)
        zone_of = _best_start(
            roads, unlike, mass, delta, alpha, rng.random((STARTS, k, SEED_TRIALS))
        )
        sums = (zone_of == np.arange(k)[:, None]).astype(np.float32) @ sums
        labels, medoids = zone_of[block_of], np.zeros(k, np.int64)
        value = _descend(structure, attributes, ones, delta, alpha, sums, labels, medoids)
        return value, labels, medoids

    _, labels, medoids = min(in_parallel(run, range(restarts)), key=lambda found: found[0])
    return labels, medoids


@numba.njit(cache=True, nogil=True, fastmath=True)
def _nearest(
    structure: Fixed, attributes: Fixed, by_attribute: float, by_structure: float, centres: Ints
) -> Ints:
    """Each node's nearest centre. A centre keeps itself, even beside an identical one."""
    labels, nearest = np.zeros(len(structure), np.int64), np.full(len(structure), np.float32(1e9))
    weights = np.float32(by_attribute) * STEP * STEP, np.float32(by_structure) * STEP
    for label, centre in enumerate(centres):
        for i in range(len(labels)):
            cost = weights[0] * np.float32(attributes[centre, i]) ** 2
            cost += weights[1] * np.float32(structure[centre, i])
            labels[i] = label if cost < nearest[i] else labels[i]
            nearest[i] = min(cost, nearest[i])
    for label, centre in enumerate(centres):
        labels[centre] = label
    return labels


@numba.njit(cache=True, nogil=True, fastmath=True, inline="always")
def _add(sums: Floats, zone: int, mass: float, structure: Fixed, attributes: Fixed, i: int) -> None:
    scale = np.float32(mass) * STEP
    for j in range(structure.shape[1]):
        sums[0, zone, j] += scale * np.float32(structure[i, j])
    for j in range(structure.shape[1]):
        sums[1, zone, j] += scale * STEP * np.float32(attributes[i, j]) ** 2


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sums(structure: Fixed, attributes: Fixed, mass: Floats, labels: Ints, k: int) -> Floats:
    """(2, zone, node): D, and d², summed over each zone."""
    sums = np.zeros((2, k, len(labels)), np.float32)
    for i in range(len(labels)):
        _add(sums, labels[i], mass[i], structure, attributes, i)
    return sums


@numba.njit(cache=True, nogil=True, fastmath=True)
def _means(sums: Floats, block_of: Ints, mass: Floats) -> tuple[Fixed, Fixed]:
    """Between blocks: the mean of D, and the root of the mean of d²."""
    size = len(mass)
    roads, unlike = np.empty((size, size), np.uint16), np.empty((size, size), np.uint16)
    for a in range(size):
        totals = np.zeros((size, 2), np.float32)
        for j in range(len(block_of)):
            totals[np.uint64(block_of[j]), 0] += sums[0, a, j]
            totals[np.uint64(block_of[j]), 1] += sums[1, a, j]
        for b in range(size):
            roads[a, b] = ONE * min(totals[b, 0] / (mass[a] * mass[b]), 1) + 0.5
            unlike[a, b] = ONE * min(np.sqrt(totals[b, 1] / (mass[a] * mass[b])), 1) + 0.5
    return roads, unlike


@numba.njit(cache=True, nogil=True, fastmath=True)
def _best_start(
    structure: Fixed, attributes: Fixed, mass: Floats, delta: float, alpha: float, draws: Floats
) -> Ints:
    k, least, best = draws.shape[1], 1e30, np.zeros(len(mass), np.int64)
    for start in range(len(draws)):
        # Every third start looks at the structure alone, as the paper's starts all do.
        leaning = 1.0 if start % 3 == 2 and alpha > 0 else alpha
        weights = 1 - leaning, 4 * leaning * delta / k
        seeds = _seeds(structure, attributes, mass, weights[0], weights[1], draws[start])
        labels = _nearest(structure, attributes, weights[0], weights[1], seeds)
        sums = _sums(structure, attributes, mass, labels, k)
        value = _descend(structure, attributes, mass, delta, alpha, sums, labels, seeds)
        if value < least:
            least, best = value, labels
    return best


@numba.njit(cache=True, nogil=True, fastmath=True)
def _seeds(
    structure: Fixed,
    attributes: Fixed,
    mass: Floats,
    by_attribute: float,
    by_structure: float,
    draws: Floats,
) -> Ints:
    """Nodes that are drawn far from each other."""
    size = len(mass)
    seeds, nearest = np.zeros(len(draws), np.int64), np.full(size, 10.0)

    def between(seed: int, i: int) -> float:
        attribute, road = STEP * attributes[seed, i], STEP * structure[seed, i]
        return float(by_attribute * attribute**2 + by_structure * road)

    for zone in range(len(draws)):
        odds, least = 0.0, 1e30
        for i in range(size):
            odds += mass[i] * nearest[i] ** 2
        for draw in draws[zone, : SEED_TRIALS if zone else 1]:
            trial, left, total = -1, draw * odds, 0.0
            while left >= 0 and trial < size - 1:
                trial += 1
                left -= mass[trial] * nearest[trial] ** 2
            for i in range(size):
                total += mass[i] * min(nearest[i], between(trial, i))
            if total < least:
                seeds[zone], least = trial, total
        for i in range(size):
            nearest[i] = min(nearest[i], between(seeds[zone], i))
        nearest[seeds[zone]] = 0
    return seeds


@numba.njit(cache=True, nogil=True, fastmath=True)
def _descend(
    structure: Fixed,
    attributes: Fixed,
    mass: Floats,
    delta: float,
    alpha: float,
    sums: Floats,
    labels: Ints,
    medoids: Ints,
) -> float:
    """Improve `labels` and `medoids` in place. Returns N·F without its constant."""
    size, k = len(labels), len(medoids)
    sizes, cost, nodes = np.zeros(k), np.zeros((size, k), np.float32), 0.0
    for i in range(size):
        sizes[labels[i]] += mass[i]
        nodes += mass[i]
    per_sum, per_node = 4 * alpha * delta / nodes, 2 * alpha * delta**2 / nodes
    for sweep in range(MOST_SWEEPS):
        for zone in range(k):
            medoid, least = medoids[zone], sums[1, zone, medoids[zone]]
            for j in range(size if sizes[zone] else 0):
                if sums[1, zone, j] < least:
                    medoid, least = j, sums[1, zone, j]
            if medoid != medoids[zone] or sweep == 0:
                medoids[zone] = medoid
                for i in range(size):
                    cost[i, zone] = (1 - alpha) * (STEP * attributes[i, medoid]) ** 2
        moves = 0
        for i in range(size):
            own = best = labels[i]
            here = cost[i, own] + per_sum * (sums[0, own, i] - mass[i] * STEP * structure[i, i])
            here -= per_node * (sizes[own] - mass[i]) + LEAST_GAIN
            for zone in range(k):
                there = cost[i, zone] + per_sum * sums[0, zone, i] - per_node * sizes[zone]
                if there < here and zone != own:
                    best, here = zone, there
            if best != own:
                _add(sums, own, -mass[i], structure, attributes, i)
                _add(sums, best, mass[i], structure, attributes, i)
                sizes[own] -= mass[i]
                sizes[best] += mass[i]
                labels[i] = best
                moves += 1
        if not moves:
            break
    total = 0.0
    for i in range(size):
        own = labels[i]
        total += mass[i] * (cost[i, own] + (per_sum * sums[0, own, i] - per_node * sizes[own]) / 2)
    return total
