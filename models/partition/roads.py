"""Zones for every node of a road graph, which may be in pieces and is only partly measured."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..arrays import Floats, Ints, Mask
from .attributes import Attribute, attribute_distances
from .graph import AttributedGraph, contracted, largest_pieces, nearest_site, tvn, within_zones
from .solver import in_order_of_appearance
from .zones import (
    MOST_EXACT,
    OnProgress,
    Settings,
    Zones,
    find_zones,
    matching,
    quietly,
    worth_a_change,
)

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
    progress: OnProgress = quietly,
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


@dataclass(frozen=True)
class Assignment:
    labels: Ints  # (road node,)
    carried: Ints  # (zone,) the previous label that each continues, or -1
    island: Mask  # (road node,) whether no road leads from it to a zone
    main: Zones


@dataclass(frozen=True)
class MeasuredGraph:
    roads: csr_array
    positions: Floats  # (road node, axis) NaN where unknown
    sites: Ints  # the measured nodes, increasing
    attributes: tuple[Attribute, ...] = ()  # of the sites
    lengths: Floats | None = None  # (road node,)

    def graph(self) -> AttributedGraph:
        """The graph of the sites. Two are neighbours if the roads nearest to each of them meet."""
        cell = nearest_site(self.roads, self.sites)
        return self._graph(self.roads, self.sites, self.attributes, cell)

    def favours(self, new: Assignment, old: Assignment) -> bool:
        """Whether this traffic pays for the change. All parts of the network count together.

        A large network is judged by a sample of its sites.
        """
        some = np.sort(np.random.default_rng(0).permutation(len(self.sites))[:MOST_EXACT])
        distances = attribute_distances([attribute[some] for attribute in self.attributes])
        before, after = old.labels[self.sites[some]], new.labels[self.sites[some]]
        moved = float(np.mean(old.carried[before] != new.carried[after]))
        return worth_a_change(tvn(before, distances), tvn(after, distances), moved=moved)

    def plan(
        self,
        settings: Settings,
        *,
        previous: Ints | None = None,
        silent: Ints | None = None,
        progress: OnProgress = quietly,
    ) -> Assignment:
        """An unmeasured node takes the zone of the nearest site by road.

        `previous` is each road node's label, or -1. An outage is no reason to move: a `silent`
        node, which should have been measured, stays in its zone. A zone with no site stays whole.
        Nor is a new detector a reason: an unmeasured node follows a site of its previous zone.
        """
        size = self.roads.shape[0]
        previous = np.full(size, -1) if previous is None else previous
        before = _spread(self.roads, previous)
        component = connected_components(self.roads, directed=False)[1]
        in_main = before[component == np.bincount(component[self.sites]).argmax()]
        roads, sites, attributes = self.roads, self.sites, self.attributes
        frozen = np.zeros(size, np.bool_)
        if in_main[0] >= 0 and settings.connected and settings.k in (None, len(np.unique(in_main))):
            settings = replace(settings, k=None)
            frozen = (before >= 0) & ~np.isin(before, before[sites])
            roads = within_zones(frozen.astype(np.int64), roads)
            inner = within_zones(before, roads)
            if silent is not None and len(silent):
                donor = nearest_site(inner, sites)
                sites = np.union1d(sites, silent[donor[silent] >= 0])
                attributes = tuple(attribute[donor[sites]] for attribute in attributes)
            cell = _spread(roads, nearest_site(inner, sites))
        else:
            cell = nearest_site(roads, sites)

        graph = self._graph(roads, sites, attributes, cell)
        found = cover(graph, settings, previous=previous[sites], progress=progress)
        labels = np.where(cell >= 0, found.labels[cell], -1)
        kept, labels_kept = np.unique(before[frozen], return_inverse=True)
        labels[frozen] = len(found.carried) + labels_kept
        carried = np.concatenate((found.carried, kept))

        labels = _spread(self.roads, labels)  # a road that only a frozen zone leads to
        island = labels < 0
        labels = with_islands(labels, component, self.positions)
        if (labels < 0).any():
            spare = np.setdiff1d(previous[labels < 0], np.append(carried, -1))
            labels[labels < 0] = len(carried)
            carried = np.append(carried, spare[0] if len(spare) else -1)
        return Assignment(labels, carried, island, found.main)

    def _graph(
        self, roads: csr_array, sites: Ints, attributes: tuple[Attribute, ...], cell: Ints
    ) -> AttributedGraph:
        """`cell` is each road node's site."""
        lengths = None if self.lengths is None else self.lengths[sites]
        adjacency = contracted(roads, cell)
        return AttributedGraph(self.roads, sites, adjacency, attributes, lengths)


def with_islands(labels: Ints, component: Ints, positions: Floats) -> Ints:
    """Each island joins, whole, the zone nearest to it. One with no position stays -1."""
    placed = ~np.isnan(positions).any(1)
    lost, zoned = np.flatnonzero(placed & (labels < 0)), np.flatnonzero(placed & (labels >= 0))
    if not len(lost) or not len(zoned):
        return labels
    distance, nearest = KDTree(positions[zoned]).query(positions[lost])
    order = np.argsort(-distance, kind="stable")  # the nearest is written last
    zone_of = np.full(component.max() + 1, -1)
    zone_of[component[lost[order]]] = labels[zoned[nearest[order]]]
    return np.where(labels < 0, zone_of[component], labels)


def _spread(roads: csr_array, labels: Ints) -> Ints:
    """Each -1 replaced by the nearest label, if a road leads to one."""
    known = np.flatnonzero(labels >= 0)
    if len(known) == len(labels):
        return labels
    return np.append(labels[known], -1)[nearest_site(roads, known)]
