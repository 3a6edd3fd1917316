"""The default method: a direct search for connected communities that maximise

    Q + λ·η²

where Q is modularity, and η² the share of the features' variance that lies between communities.
Neighbours merge into ever larger blocks. Then, from the largest blocks back down to single nodes,
blocks on a border move to the community next door.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy.sparse import csr_array, triu

from ..arrays import Floats, Ints
from ..partition.graph import membership, paired
from ..partition.search import Walker, holds_without
from ..partition.zones import OnProgress, quietly

LIKENESS = 0.25  # λ; docs/benchmarks.md shows what it trades
FEWEST_STARTS, MOST_STARTS = 4, 32
STARTED_NODES = 800_000  # starts × nodes, between those bounds
CYCLES = 2  # of merging and moving, for each start before the worse half is dropped
SWEEPS = 30  # over the blocks of a level, while the temperature falls to 0
HEAT = 0.4  # the first temperature, in edges between two typical neighbouring blocks
LONGEST_WALK = 300  # blocks searched for a way round one that leaves; with none, it stays


@dataclass(frozen=True)
class _Level:
    """A graph of connected blocks."""

    edges: csr_array  # (block, block) the share of all edges that joins two
    sums: Floats  # (block, 2 + axis) its nodes, its share of the degrees, and its points' sum

    def merged(self, parent: Ints) -> "_Level":
        old = self.edges.tocoo()
        first, second = parent[old.row], parent[old.col]
        apart, size = first != second, parent.max() + 1
        edges = csr_array((old.data[apart], (first[apart], second[apart])), shape=(size, size))
        return _Level(edges, membership(parent) @ self.sums)

    def value(self, labels: Ints) -> float:
        top = self.merged(labels)
        return float(1 - top.edges.sum() / 2 + sum(_worth(sums) for sums in top.sums))


def search(
    roads: csr_array,
    points: Floats,
    k: int,
    *,
    seed: int = 0,
    likeness: float = LIKENESS,
    progress: OnProgress = quietly,
) -> Ints:
    """Exactly k communities of a connected graph. `points` are centred; their squares sum to 1."""
    edges = csr_array((np.full(roads.nnz, 2 / roads.nnz), roads.indices, roads.indptr), roads.shape)
    degrees = np.diff(roads.indptr) / roads.nnz
    nodes = _Level(edges, np.column_stack((np.ones(len(points)), degrees, likeness**0.5 * points)))
    rng = np.random.default_rng(seed)

    def improved(labels: Ints | None) -> tuple[float, Ints]:
        found = [] if labels is None else [(nodes.value(labels), labels)]
        for _ in range(CYCLES):
            labels = _cycle(nodes, k, labels, rng)
            found.append((nodes.value(labels), labels))
            labels = max(found, key=lambda pair: pair[0])[1]
        return max(found, key=lambda pair: pair[0])

    starts = max(FEWEST_STARTS, min(MOST_STARTS, STARTED_NODES // len(points), len(points) // 8))
    field: list[Ints | None] = [None] * starts
    done = 0
    while True:
        ranked = []
        for labels in field:
            ranked.append(improved(labels))
            done += 1
            progress(done / (2 * starts - 1))
        ranked.sort(key=lambda pair: -pair[0])
        if len(ranked) == 1:
            return ranked[0][1]
        field = [labels for _, labels in ranked[: len(ranked) // 2]]


def _cycle(level: _Level, k: int, labels: Ints | None, rng: np.random.Generator) -> Ints:
    """Merge down to k blocks, never across a border of `labels`, and refine on the way back."""
    if len(level.sums) == k:
        return np.arange(k)
    parent = _pairing(level, k, labels, rng)
    if labels is not None:
        above = np.empty(parent.max() + 1, np.int64)
        above[parent] = labels
        labels = above
    labels = _cycle(level.merged(parent), k, labels, rng)[parent]
    heat = HEAT * float(level.edges.data.mean())
    _anneal(Walker.of(level.edges), level.edges.data, level.sums, labels, heat, rng)
    return labels


def _pairing(level: _Level, k: int, labels: Ints | None, rng: np.random.Generator) -> Ints:
    """Each block's parent. Pairs merge whose edges are most, for what their merging costs."""
    size, edges = len(level.sums), triu(level.edges, format="coo")
    within = slice(None) if labels is None else labels[edges.row] == labels[edges.col]
    first, second = edges.row[within], edges.col[within]
    one, other = level.sums[first], level.sums[second]
    gap = np.square(one[:, 2:] / one[:, :1] - other[:, 2:] / other[:, :1]).sum(1)
    cost = 2 * one[:, 1] * other[:, 1] + gap / (1 / one[:, 0] + 1 / other[:, 0])
    order = np.argsort(cost / edges.data[within] * rng.uniform(1, 2, len(cost)))
    return paired(size, first[order], second[order], min(size // 2, (size - k + 1) // 2))


@numba.njit(cache=True, nogil=True, inline="always")
def _worth(sums: Floats) -> float:
    """What a community adds to the objective, but for its edges."""
    between = 0.0
    for axis in range(2, len(sums)):
        between += sums[axis] ** 2
    return float(between / sums[0] - sums[1] ** 2)


@numba.njit(cache=True, nogil=True)
def _anneal(
    walker: Walker, edges: Floats, sums: Floats, labels: Ints, heat: float, rng: np.random.Generator
) -> None:
    starts, neighbours = walker.starts, walker.neighbours
    totals = np.zeros((labels.max() + 1, sums.shape[1]))
    for at in range(len(labels)):
        totals[labels[at]] += sums[at]
    left, joined = np.empty(sums.shape[1]), np.empty(sums.shape[1])
    awake = np.ones(len(labels), np.bool_)  # all that may be on a border
    for sweep in range(SWEEPS):
        temperature = heat * max(1 - 1.2 * sweep / SWEEPS, 0)
        for block in np.flatnonzero(awake):
            own, rival, rivals = labels[block], -1, 0
            for edge in range(starts[block], starts[block + 1]):
                if labels[neighbours[edge]] != own:
                    rivals += 1
                    if rng.random() * rivals < 1:
                        rival = labels[neighbours[edge]]
            awake[block] = rivals > 0
            if not rivals or totals[own, 0] == sums[block, 0]:
                continue
            for axis in range(len(left)):
                left[axis] = totals[own, axis] - sums[block, axis]
                joined[axis] = totals[rival, axis] + sums[block, axis]
            gain = _worth(left) + _worth(joined) - _worth(totals[own]) - _worth(totals[rival])
            for edge in range(starts[block], starts[block + 1]):
                label = labels[neighbours[edge]]
                gain += edges[edge] * (int(label == rival) - int(label == own))
            if gain > temperature * np.log(1 - rng.random()) and holds_without(
                walker, labels, int(block), LONGEST_WALK
            ):
                totals[own], totals[rival], labels[block] = left, joined, rival
                for edge in range(starts[block], starts[block + 1]):
                    awake[neighbours[edge]] = True
