"""Zones for a graph in several components, and how they continue the previous ones."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..arrays import Ints
from .connected import matching
from .graph import AttributedGraph, nearest_site
from .quality import largest_pieces
from .solver import in_order_of_appearance
from .zones import Progress, Settings, Zones, find_zones, quietly

SMALLEST_APART = 3  # nodes; a smaller component is an island, however small the zones are


@dataclass(frozen=True)
class Cover:
    labels: Ints  # (node,) the main component's zones come first; -1 on an island
    carried: Ints  # (zone,) the previous label that each continues, or -1
    main: Zones


def main_component(graph: AttributedGraph) -> Ints:
    component = connected_components(graph.adjacency, directed=False)[1]
    return np.flatnonzero(component == np.bincount(component).argmax())


def cover(
    graph: AttributedGraph,
    settings: Settings,
    *,
    previous: Ints | None = None,
    progress: Progress = quietly,
) -> Cover:
    """`settings.k` counts zones in the largest component. Others get more, of about the same size.

    A component too small to be a zone is an island. `previous` is -1 for a node that had no zone.
    """
    component = connected_components(graph.adjacency, directed=False)[1]
    sizes = np.bincount(component)
    members = np.split(np.argsort(component, kind="stable"), np.cumsum(sizes)[:-1])
    previous = np.full(len(graph), -1) if previous is None else previous
    cores = largest_pieces(previous, graph.adjacency)
    labels, carried = np.full(len(graph), -1), list[int]()
    main, mean_size = None, 0.0
    for nodes in sorted(members, key=len, reverse=True):
        held = np.unique(cores[nodes][cores[nodes] >= 0])
        if main is None:
            kept = settings.connected and settings.k in (None, len(held))
            asked = replace(settings, k=settings.k or len(held) or None)
        elif len(held) or len(nodes) >= max(main.min_size, SMALLEST_APART):
            k = max(1, round(len(nodes) / mean_size))
            asked = replace(settings, k=k, alpha=main.alpha)
        else:
            continue
        home = _home(graph[nodes], cores[nodes]) if kept and len(held) else None
        if main is None:
            main = find_zones(graph[nodes], asked, home=home, progress=progress)
            found, mean_size = main.labels, len(nodes) / main.k
        elif (asked.k if home is None else len(held)) == 1:
            found = np.zeros(len(nodes), np.int64)
        else:
            found = find_zones(graph[nodes], asked, home=home).labels
        if home is None:
            found = in_order_of_appearance(found)[0]
        labels[nodes] = found + len(carried)
        carried += _carried(found, previous[nodes], held).tolist()
    assert main is not None
    return Cover(labels, np.array(carried), main)


def _home(graph: AttributedGraph, cores: Ints) -> Ints:
    """The previous zones, connected again: a new or cut-off node takes the nearest one."""
    known = np.flatnonzero(cores >= 0)
    home: Ints = np.unique(cores[known], return_inverse=True)[1]
    return home[nearest_site(graph.adjacency, known)]


def _carried(labels: Ints, previous: Ints, held: Ints) -> Ints:
    """A zone continues a previous one only if they share nodes."""
    carried, known = np.full(labels.max() + 1, -1), np.isin(previous, held)
    if known.any():
        labels, before = labels[known], np.searchsorted(held, previous[known])
        shared = matching(labels, before)[labels] == before
        carried[labels[shared]] = held[before[shared]]
    return carried
