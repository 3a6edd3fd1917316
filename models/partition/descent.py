"""The tuned solver: single-node moves on equation 1, between updates of the medoids.

With hard labels c, medoids b, δ = mean(D) and the target structure δ(1 − I), equation 1 is

    F = const + (1 − α)/N · Σᵢ d(i, b[cᵢ])² + α/N² · Σ_{cᵢ = cⱼ} (2δ·Dᵢⱼ − δ²)

Given S = D · onehot(c) and the zone sizes n, node i costs (1 − α)·d(i, bₗ)² + 2α/N · (2δ·Sᵢₗ − δ²·nₗ)
in zone l. Testing a node is therefore O(k), and only moving it is O(N).
"""

import numba
import numpy as np

from ..arrays import Floats, Ints
from .threads import in_parallel

MOST_SWEEPS = 500  # never reached: a guard against rounding that makes two moves undo each other
LEAST_GAIN = 1e-7  # about the rounding of a node's cost in float32
SEED_TRIALS = 3  # candidates for each seed, as in greedy k-means++


def best_of_restarts(
    structure: Floats, squared: Floats, delta: float, k: int, alpha: float, restarts: int, seed: int
) -> tuple[Ints, Ints]:
    """The labels and medoids of the best run. Both matrices are float32, the first symmetric."""
    draws = np.random.default_rng(seed).random((restarts, k, SEED_TRIALS))

    def run(restart: int) -> tuple[float, Ints, Ints]:
        # Every other start looks at the structure alone, as the paper's starts all do.
        leaning = 1.0 if restart % 2 and alpha > 0 else alpha
        labels = _seed(structure, squared, 1 - leaning, 4 * leaning * delta / k, draws[restart])
        medoids = np.zeros(k, np.int64)
        return _descend(structure, squared, delta, alpha, labels, medoids), labels, medoids

    _, labels, medoids = min(in_parallel(run, range(restarts)), key=lambda found: found[0])
    return labels, medoids


@numba.njit(cache=True, nogil=True, fastmath=True)
def _seed(
    structure: Floats, squared: Floats, by_attribute: float, by_structure: float, draws: Floats
) -> Ints:
    """Each node's nearest of k seeds, which are drawn far from each other."""
    n = len(structure)
    labels, nearest = np.zeros(n, np.int64), np.full(n, 1e9)
    for zone in range(len(draws)):
        mass = 0.0
        for i in range(n):
            mass += nearest[i] ** 2
        seed, least = 0, 1e30
        for draw in draws[zone, : SEED_TRIALS if zone else 1]:
            trial, left = 0, draw * mass - nearest[0] ** 2
            while left > 0 and trial < n - 1:
                trial += 1
                left -= nearest[trial] ** 2
            total = 0.0
            for i in range(n):
                cost = by_attribute * squared[trial, i] + by_structure * structure[trial, i]
                total += min(nearest[i], cost)
            if total < least:
                seed, least = trial, total
        for i in range(n):
            cost = by_attribute * squared[seed, i] + by_structure * structure[seed, i]
            if cost < nearest[i]:
                labels[i], nearest[i] = zone, cost
    return labels


@numba.njit(cache=True, nogil=True, fastmath=True)
def _add(total: Floats, row: Floats) -> None:
    for j in range(len(row)):
        total[j] += row[j]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _shift(source: Floats, target: Floats, row: Floats) -> None:
    for j in range(len(row)):
        source[j] -= row[j]
        target[j] += row[j]


@numba.njit(cache=True, nogil=True, fastmath=True)
def _descend(
    structure: Floats, squared: Floats, delta: float, alpha: float, labels: Ints, medoids: Ints
) -> float:
    """Improve `labels` and `medoids` in place. Returns F without its constant."""
    n, k = len(labels), len(medoids)
    sums, as_medoid = np.zeros((k, n), np.float32), np.zeros((k, n), np.float32)
    sizes, cost = np.zeros(k), np.zeros((n, k), np.float32)
    for i in range(n):
        _add(sums[labels[i]], structure[i])
        _add(as_medoid[labels[i]], squared[i])
        sizes[labels[i]] += 1
    per_sum, per_node = 4 * alpha * delta / n, 2 * alpha * delta**2 / n
    for sweep in range(MOST_SWEEPS):
        for zone in range(k):
            medoid = medoids[zone]
            for j in range(n if sizes[zone] else 0):
                if as_medoid[zone, j] < as_medoid[zone, medoid]:
                    medoid = j
            if medoid != medoids[zone] or sweep == 0:
                medoids[zone] = medoid
                for i in range(n):
                    cost[i, zone] = (1 - alpha) * squared[i, medoid]
        moves = 0
        for i in range(n):
            own = best = labels[i]
            least = cost[i, own] + per_sum * (sums[own, i] - structure[i, i])
            least -= per_node * (sizes[own] - 1) + LEAST_GAIN
            for zone in range(k):
                there = cost[i, zone] + per_sum * sums[zone, i] - per_node * sizes[zone]
                if there < least and zone != own:
                    best, least = zone, there
            if best != own:
                _shift(sums[own], sums[best], structure[i])
                _shift(as_medoid[own], as_medoid[best], squared[i])
                sizes[own] -= 1
                sizes[best] += 1
                labels[i] = best
                moves += 1
        if not moves:
            break
    total = 0.0
    for i in range(n):
        own = labels[i]
        total += cost[i, own] + (per_sum * sums[own, i] - per_node * sizes[own]) / 2
    return total / n
