"""A graph's distances as two full matrices."""

import numpy as np

from ..arrays import Floats, Ints
from .attributes import attribute_distances, rescale
from .blocks import Blocks, Coarse
from .graph import AttributedGraph
from .quality import best_medoids, objective, tvn
from .solver import srfgw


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

    def unconstrained(self, k: int, alpha: float, seed: int) -> Ints:
        return srfgw(self.structure, self.attributes, k, alpha, seed=seed).labels

    def tvn(self, labels: Ints) -> float:
        return tvn(labels, self.attributes, self.graph.lengths)

    def score(self, labels: Ints, alpha: float) -> tuple[float, Ints]:
        """Equation 1, and the medoids."""
        value = objective(labels, self.structure, self.attributes, alpha)
        return value, best_medoids(labels, self.attributes)
