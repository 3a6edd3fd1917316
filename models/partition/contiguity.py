"""Compiled walks that tell whether a zone stays connected when a node leaves it."""

from typing import NamedTuple

import numba
import numpy as np
from scipy.sparse import csr_array

from ..arrays import Floats, Ints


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
