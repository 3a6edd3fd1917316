"""A graph's distances: as two full matrices, or for a large one from a few landmarks."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..arrays import Floats, Ints
from .attributes import Attribute, attribute_distances, rescale, shares
from .blocks import Blocks
from .embedding import Embedding
from .graph import AttributedGraph, best_medoids, membership, objective, tvn, variance_left
from .multilevel import Coarse, Level, coarsen
from .solver import Solver, in_order_of_appearance, srfgw


class Exact:
    def __init__(self, graph: AttributedGraph) -> None:
        """Without attributes, the structure stands in for them."""
        self.graph = graph
        self.structure: Floats = rescale(graph.path_lengths(np.arange(len(graph))))
        self.attributes = (
            attribute_distances(graph.attributes) if graph.attributes else self.structure
        )

    def coarse(self, k: int, home: Ints | None) -> Coarse:
        structure = self.structure.astype(np.float64)
        delta, nodes = structure.mean(), np.arange(len(structure))
        squared = np.square(self.attributes, dtype=np.float64)
        pairs = delta * (structure + structure.T) - delta**2
        blocks = Blocks(np.ones(len(nodes)), squared, pairs, self.graph.adjacency)
        return Coarse(blocks, nodes, lambda labels, *_: labels)

    def unconstrained(self, k: int, alpha: float, seed: int, solver: Solver) -> Ints:
        return srfgw(self.structure, self.attributes, k, alpha, seed=seed, solver=solver).labels

    def tvn(self, labels: Ints) -> float:
        return tvn(labels, self.attributes, self.graph.lengths)

    def score(self, labels: Ints, alpha: float) -> tuple[float, Ints]:
        """Equation 1, and the medoids."""
        value = objective(labels, self.structure, self.attributes, alpha)
        return value, best_medoids(labels, self.attributes)


LANDMARK_PAIRS = 2_000_000  # landmarks × nodes, within the bounds below
ROAD_LANDMARKS, ATTRIBUTE_LANDMARKS = (128, 256), (64, 256)
BLOCKS = 400  # of the coarsest level, on which zones are searched for
SAMPLE, SAMPLE_RESTARTS = 1500, 10  # the same, for zones that need not be connected
NOMINEES = 16  # per zone: nodes that the embedding proposes as medoid, to be compared exactly
ROUNDS = 2  # of choosing medoids and moving nodes


class Sketch:
    def __init__(self, graph: AttributedGraph) -> None:
        """Without attributes, the structure stands in for them."""
        self.graph, size = graph, len(graph)
        self._drawn = np.random.default_rng(0).permutation(size)
        landmarks = self._drawn[: np.clip(LANDMARK_PAIRS // size, *ROAD_LANDMARKS)]
        values = _scaled(graph.path_lengths, landmarks)[0]
        self.structure = Embedding.fit(values, landmarks)
        self._largest: list[float] = []
        self._variance = float(values.var(dtype=np.float64))
        whole = self.structure.summed(membership(np.zeros(size, np.int64)))
        self.delta = float(whole.pairs().sum()) / size**2
        if graph.attributes:
            landmarks = self._drawn[: np.clip(LANDMARK_PAIRS // size, *ATTRIBUTE_LANDMARKS)]
            values = np.zeros((len(landmarks), size), np.float32)
            for attribute, share in zip(graph.attributes, shares(graph.attributes), strict=True):
                scaled, largest = _scaled(partial(_to_all, attribute), landmarks)
                values += share * scaled
                self._largest.append(largest)
        self.squared = Embedding.fit(np.square(values), landmarks)

    def coarse(self, k: int, home: Ints | None) -> Coarse:
        levels, squared = coarsen(self._finest, self.squared, max(BLOCKS, 4 * k), home)
        mass, last = squared.mass, levels[-1]
        pairs = 2 * self.delta * last.structure.pairs() - self.delta**2 * np.outer(mass, mass)

        def refine(labels: Ints, alpha: float, min_size: int, switch: float) -> Ints:
            labels = labels[last.block_of]
            price = 0 if home is None else switch * (home[:, None] != np.arange(labels.max() + 1))
            for lap in range(ROUNDS):
                cost = (1 - alpha) * self._to_medoids(labels)[0] + price
                for level in reversed(levels[:1] if lap else levels):
                    labels = level.improve(labels, cost, alpha, self.delta, min_size)
            return labels

        return Coarse(Blocks(mass, squared.pairs(), pairs, last.adjacency), last.block_of, refine)

    def unconstrained(self, k: int, alpha: float, seed: int, solver: Solver) -> Ints:
        sample = self._drawn[-SAMPLE:]
        structure = self.structure[sample].pairs().clip(0, 1)
        attributes = np.sqrt(self.squared[sample].pairs().clip(0, 1))
        found = srfgw(structure, attributes, k, alpha, SAMPLE_RESTARTS, seed, solver=solver)
        zones = self.structure[sample].summed(membership(found.labels))
        cost = 2 * self.delta * self.structure.against(zones) - self.delta**2 * zones.mass
        cost *= 2 * alpha / len(sample)
        cost += (1 - alpha) * self.squared.against(self.squared[sample[found.medoids]])
        labels = in_order_of_appearance(cost.argmin(1))[0]
        for _ in range(ROUNDS):
            cost = (1 - alpha) * self._to_medoids(labels)[0]
            labels = self._finest.improve(labels, cost, alpha, self.delta, None)
        return labels

    def tvn(self, labels: Ints) -> float:
        zones = self.squared.summed(membership(labels, self.graph.lengths))
        sums = zones.against(zones)
        weights = self.squared.mass if self.graph.lengths is None else self.graph.lengths
        return variance_left(
            sums - np.diag(membership(labels, weights**2) @ self.squared.own), zones.mass
        )

    def score(self, labels: Ints, alpha: float) -> tuple[float, Ints]:
        """Equation 1, whose structural part is an estimate, and the medoids."""
        zones, size = self.structure.summed(membership(labels)), len(labels)
        within = 2 * self.delta * np.trace(zones.pairs()) - self.delta**2 * zones.mass @ zones.mass
        cost, medoids = self._to_medoids(labels)
        attributes = cost[np.arange(size), labels].mean()
        return float(
            (1 - alpha) * attributes + alpha * (self._variance + within / size**2)
        ), medoids

    @property
    def _finest(self) -> Level:
        return Level(np.arange(len(self.graph)), self.graph.adjacency, self.structure)

    def _to_medoids(self, labels: Ints) -> tuple[Floats, Ints]:
        """Each node's exact squared distance to each zone's medoid, and the medoids."""
        estimates = self.squared.summed(membership(labels)).against(self.squared)
        medoids = estimates.argmin(1)
        if not self.graph.attributes:
            return self.squared.against(self.squared[medoids]), medoids
        for zone, estimate in enumerate(estimates):
            nominees = np.argpartition(estimate, NOMINEES)[:NOMINEES]
            members = np.flatnonzero(labels == zone)
            medoids[zone] = nominees[self._squared(nominees, members).sum(1).argmin()]
        return self._squared(medoids, slice(None)).T.astype(np.float64), medoids

    def _squared(self, rows: Ints, columns: Ints | slice) -> Floats:
        attributes = self.graph.attributes
        parts = zip(attributes, shares(attributes), self._largest, strict=True)
        scaled = (w * rescale(a[rows].distances_to(a[columns]), top) for a, w, top in parts)
        return np.square(sum(scaled))


def _to_all(attribute: Attribute, nodes: Ints) -> Floats:
    return attribute[nodes].distances_to(attribute)


def _scaled(distances: Callable[[Ints], Floats], landmarks: Ints) -> tuple[Floats, float]:
    """The rescaled distances from landmarks, and the largest of all before rescaling.

    That one nearly always starts at a node that is farthest from some landmark.
    """
    values = distances(landmarks)
    remote, votes = np.unique(values.argmax(1), return_counts=True)
    remote = remote[np.argsort(-votes, kind="stable")[:8]]
    largest = float(max(values.max(), distances(remote).max()))
    return rescale(values, largest), largest
