"""Weighted k-means, seeded by greedy k-means++.

A refit clusters a few dozen windows some fifty times. scikit-learn needs a millisecond to set up
each of those, which is a hundred times the work. A test holds the two to the same error.
"""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..compiled import compiled
from .validation import renumber

MOST_ROUNDS = 100


def k_means(points: Floats, weight: Floats, start: int | Floats, *, tries: int) -> Ints:
    """From a number of clusters, the best of some `tries`; or from their first centres."""
    points, weight = np.ascontiguousarray(points, float), np.ascontiguousarray(weight, float)
    if isinstance(start, int):
        draws = np.random.default_rng(0).random((tries, start, 2 + int(math.log(start))))
        starts = [points[_seeds(points, weight, own)] for own in draws]
    else:
        starts = [start.astype(float, "C")]
    found = (_lloyd(points, weight, centres) for centres in starts)
    return renumber(min(found, key=lambda fit: fit[1])[0])


@compiled(inline="always")
def _squared(points: Floats, i: int, others: Floats, j: int) -> float:
    total = 0.0
    for d in range(points.shape[1]):
        total += (points[i, d] - others[j, d]) ** 2
    return total


@compiled("i8[::1](f8[:, ::1], f8[::1], f8[:, ::1])", cache=True, nogil=True)
def _seeds(points: Floats, weight: Floats, draws: Floats) -> Ints:
    """Each is the best of a few points, which `draws` (seed, few) pick by their error so far."""
    seeds, errors = np.zeros(len(draws), np.int64), np.full(len(points), np.inf)
    for k in range(len(draws)):
        chances, least = np.cumsum(errors if k else weight), np.inf
        for draw in draws[k, : draws.shape[1] if k else 1]:
            seed, error = min(np.searchsorted(chances, draw * chances[-1]), len(points) - 1), 0.0
            for i in range(len(points)):
                error += min(errors[i], weight[i] * _squared(points, i, points, seed))
            if error < least:
                seeds[k], least = seed, error
        for i in range(len(points)):
            errors[i] = min(errors[i], weight[i] * _squared(points, i, points, seeds[k]))
    return seeds


@compiled("Tuple((i8[::1], f8))(f8[:, ::1], f8[::1], f8[:, ::1])", cache=True, nogil=True)
def _lloyd(points: Floats, weight: Floats, centres: Floats) -> tuple[Ints, float]:
    """The labels and their error. It moves the `centres`; one that has no point stays."""
    labels, error = np.full(len(points), -1), 0.0
    for _ in range(MOST_ROUNDS):
        totals, sizes, error, moved = np.zeros(centres.shape), np.zeros(len(centres)), 0.0, False
        for i in range(len(points)):
            own, least = 0, np.inf
            for k in range(len(centres)):
                distance = _squared(points, i, centres, k)
                if distance < least:
                    own, least = k, distance
            moved, labels[i] = moved or labels[i] != own, own
            error, sizes[own] = error + weight[i] * least, sizes[own] + weight[i]
            for d in range(points.shape[1]):
                totals[own, d] += weight[i] * points[i, d]
        if not moved:
            break
        for k in range(len(centres)):
            for d in range(points.shape[1] if sizes[k] else 0):
                centres[k, d] = totals[k, d] / sizes[k]
    return labels, error
