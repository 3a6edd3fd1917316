"""A large graph coarsened into blocks, and the moves that bring a partition back to its nodes."""

from collections.abc import Callable
from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array, triu

from ..arrays import Floats, Ints
from .blocks import Blocks
from .embedding import Embedding
from .graph import contracted, membership, paired
from .search import Walker, holds_without


@dataclass(frozen=True)
class Coarse:
    blocks: Blocks
    block_of: Ints  # (node,)
    refine: Callable[[Ints, float, int, float], Ints]
    """The nodes' labels from the blocks', given α, the least size and the price of a switch."""


MOST_SWEEPS = 30  # later ones move a node in ten thousand
LONGEST_WALK = 200  # blocks searched for a way round one that leaves; with none, it stays
LEAST_GAIN = 1e-6  # per node


@dataclass(frozen=True)
class Level:
    block_of: Ints  # (node,)
    adjacency: csr_array  # (block, block)
    structure: Embedding  # of D

    def improve(
        self, labels: Ints, cost: Floats, alpha: float, delta: float, min_size: int | None
    ) -> Ints:
        """Move blocks while equation 1 falls. `cost` is (node, zone): all but the structure's part.

        With a `min_size`, zones stay connected and do not shrink below it.
        """
        own = np.empty(self.adjacency.shape[0], np.int64)
        own[self.block_of] = labels
        rows, weight = self.structure, 2 * alpha / len(labels)
        _sweep(
            Walker.of(self.adjacency),
            own,
            membership(self.block_of) @ cost,
            (rows.mass, rows.offset, rows.points),
            (2 * delta * weight, delta**2 * weight),
            min_size or 0,
        )
        return own[self.block_of]


def coarsen(
    finest: Level, squared: Embedding, blocks: int, home: Ints | None
) -> tuple[list[Level], Embedding]:
    """Levels from the finest down to about `blocks`, and `squared` for the last of them.

    Similar neighbours merge, but never across a border of `home`.
    """
    levels, rng = [finest], np.random.default_rng(0)
    level = finest
    while (size := len(squared.mass)) > blocks:
        edges = triu(level.adjacency, format="coo")
        allowed = rng.permutation(edges.nnz)  # ties must not line up into one long block
        if home is not None:
            zone = np.empty(size, np.int64)
            zone[level.block_of] = home
            allowed = allowed[zone[edges.row[allowed]] == zone[edges.col[allowed]]]
        first, second = edges.row[allowed], edges.col[allowed]
        cost = squared.merging_cost(first, second) + level.structure.merging_cost(first, second)
        order = np.argsort(cost, kind="stable")
        parent = paired(size, first[order], second[order], min(size // 3 + 1, size - blocks))
        members = membership(parent)
        squared = squared.summed(members)
        level = Level(
            parent[level.block_of],
            contracted(level.adjacency, parent),
            level.structure.summed(members),
        )
        if 2 * len(squared.mass) <= len(levels[-1].structure.mass) or len(squared.mass) <= blocks:
            levels.append(level)
    return levels, squared


@numba.njit(cache=True, nogil=True, fastmath=True)
def _sweep(
    walker: Walker,
    labels: Ints,
    cost: Floats,
    structure: tuple[Floats, Floats, Floats],
    weights: tuple[float, float],
    min_size: int,
) -> None:
    (mass, offset, points), (per_distance, per_pair), k = structure, weights, cost.shape[1]
    sizes, offsets, sums = np.zeros(k), np.zeros(k), np.zeros((k, points.shape[1]))
    touched = np.full(k, -1)

    def count(block: int, zone: int, sign: float) -> None:
        sizes[zone] += sign * mass[block]
        offsets[zone] += sign * offset[block]
        for axis in range(points.shape[1]):
            sums[zone, axis] += sign * points[block, axis]

    for block in range(len(labels)):
        count(block, labels[block], 1.0)
    for sweep in range(MOST_SWEEPS):
        moves = 0
        for block in range(len(labels)):
            own, visit, inside = labels[block], sweep * len(labels) + block, min_size > 0
            touched[own] = visit
            for edge in range(walker.starts[block], walker.starts[block + 1]):
                touched[labels[walker.neighbours[edge]]] = visit
                inside &= labels[walker.neighbours[edge]] == own
            if inside or sizes[own] - mass[block] < max(min_size, 1):
                continue
            count(block, own, -1.0)
            best, least = own, 1e30
            for zone in range(k):
                if touched[zone] == visit or not min_size:
                    apart = sizes[zone] * offset[block] + mass[block] * offsets[zone]
                    for axis in range(points.shape[1]):
                        apart -= 2 * points[block, axis] * sums[zone, axis]
                    there = cost[block, zone] + per_distance * apart
                    there -= mass[block] * (per_pair * sizes[zone] + LEAST_GAIN * (zone == own))
                    if there < least:
                        best, least = zone, there
            if best != own and min_size and not holds_without(walker, labels, block, LONGEST_WALK):
                best = own
            count(block, best, 1.0)
            labels[block] = best
            moves += best != own
        if not moves:
            break
