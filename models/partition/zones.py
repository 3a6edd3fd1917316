"""From a connected attributed graph to its zones, whatever its size."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..arrays import Ints
from .connected import (
    ALPHAS,
    MOST_CHOSEN,
    choose_k,
    default_min_size,
    fresh_zones,
    switch_price,
    updated_zones,
)
from .exact import Exact
from .graph import AttributedGraph
from .quality import connectivity
from .sketch import Sketch

MOST_EXACT = 600  # nodes; above, no N×N matrix is built

Progress = Callable[[float], None]
"""Told about what share of the work is done."""


def quietly(share: float) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What is None is chosen."""

    k: int | None = None
    alpha: float | None = None
    connected: bool = True
    min_size: int | None = None
    """Of connected zones, in nodes."""
    seed: int = 0


@dataclass(frozen=True)
class Zones:
    labels: Ints  # (node,) from 0; no zone is empty
    medoids: Ints  # (zone,)
    alpha: float
    min_size: int
    objective: float
    tvn: float
    connectivity: float

    @property
    def k(self) -> int:
        return len(self.medoids)


def find_zones(
    graph: AttributedGraph,
    settings: Settings = Settings(),
    *,
    home: Ints | None = None,
    progress: Progress = quietly,
) -> Zones:
    """Partition a connected graph. One without attributes is split by its structure, at α = 1.

    `home` holds the labels of connected zones that are in force. They are then kept, with their
    number and numbering, except where the attributes have really changed.
    """
    progress(0.05)
    return _solve(_distances(graph), settings, home, progress)


def sweep(
    graph: AttributedGraph, ks: Sequence[int], min_size: int | None = None
) -> Iterator[tuple[int, bool, Zones]]:
    """Each k, whether zones are held connected, and the zones at each α."""
    distances = _distances(graph)
    for k, connected, alpha in product(ks, (False, True), ALPHAS):
        asked = Settings(k=k, alpha=alpha, connected=connected, min_size=min_size)
        yield k, connected, _solve(distances, asked, None, quietly)


def _distances(graph: AttributedGraph) -> Exact | Sketch:
    return Exact(graph) if len(graph) <= MOST_EXACT else Sketch(graph)


def _solve(
    distances: Exact | Sketch, settings: Settings, home: Ints | None, progress: Progress
) -> Zones:
    graph, seed = distances.graph, settings.seed
    alpha = settings.alpha if graph.attributes else 1.0
    k = settings.k if home is None else int(home.max()) + 1
    if settings.connected or k is None:
        progress(0.5)
        coarse = distances.coarse(k or MOST_CHOSEN, home)
    k = min(k or choose_k(coarse.blocks, settings.min_size, seed), len(graph))
    min_size = min(settings.min_size or default_min_size(len(graph), k), len(graph) // k)

    progress(0.6)
    if not settings.connected:
        (labels, alpha), min_size = _unconstrained(distances, k, alpha, seed), 1
    elif home is None:
        labels, alpha = fresh_zones(coarse.blocks, k, alpha, min_size, seed)
        labels = coarse.refine(labels, alpha, min_size, 0.0)
    else:
        min_size = min(min_size, int(np.bincount(home).min()))
        before = np.empty(len(coarse.blocks), np.int64)
        before[coarse.block_of] = home
        after, alpha = updated_zones(coarse.blocks, before, alpha, min_size, seed)
        price = switch_price(coarse.blocks, alpha)
        labels = home if after is before else coarse.refine(after, alpha, min_size, price)

    progress(0.9)
    objective, medoids = distances.score(labels, alpha)
    whole = connectivity(labels, graph.adjacency, graph.lengths)
    return Zones(labels, medoids, alpha, min_size, objective, distances.tvn(labels), whole)


def _unconstrained(
    distances: Exact | Sketch, k: int, alpha: float | None, seed: int
) -> tuple[Ints, float]:
    """Left open, α is the paper's choice: connectivity and TVn count equally over their range."""
    alphas = ALPHAS[::-1] if alpha is None else (alpha,)
    found = [distances.unconstrained(k, alpha, seed) for alpha in alphas]
    adjacency, lengths = distances.graph.adjacency, distances.graph.lengths
    merits = np.array([(connectivity(c, adjacency, lengths), -distances.tvn(c)) for c in found])
    best = (merits / np.maximum(np.ptp(merits, axis=0), 1e-9)).sum(1).argmax()
    return found[best], alphas[best]
