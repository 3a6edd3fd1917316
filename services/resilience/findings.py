"""From a network, its hazards and its traffic to the communities, and what is known of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints, Mask
from ...models.features.moments import VALUE
from ...models.measures import Measure
from ...models.partition.graph import nearest_site
from ...models.resilience.centrality import Centrality, centrality
from ...models.resilience.closures import CriticalLink, critical_links, cut_off
from ...models.resilience.communities import find_communities
from ...models.resilience.features import Features
from ...models.resilience.methods import Method
from ...streaming.errors import StateError
from ...streaming.events import IncidentStarted
from ...streaming.network import Network
from ...streaming.readers.hazards import Hazard, Streets
from ...streaming.readers.networks.road_graph import RoadGraph
from ...streaming.refit.sample import sample_starts
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from ...streaming.store.history import History
from ..output import progress, share_progress

READ_CELLS = 2_000_000  # rows × approaches of history held at once


@dataclass(frozen=True)
class Observed:
    measure: Measure
    typical: Floats  # (node,) the mean of its approaches' means; NaN where nothing was measured
    incidents: Ints  # (node,)

    def features(self, roads: csr_array) -> Floats:
        """(node, 2). A node with no detector is taken to be like the nearest that has one."""
        measured = np.flatnonzero(~np.isnan(self.typical))
        values = np.sqrt(np.column_stack((self.typical, self.incidents))[measured])
        return np.vstack((values, values.mean(0)))[nearest_site(roads, measured)]


def observe(store: Store, places: RoadGraph) -> Observed | None:
    """None if the folder has no history yet."""
    site, approaches = store.site(), store.approaches()
    if not approaches or site.tick_s is None:
        return None
    owners = np.array([places.of(approach) for approach in approaches])
    if (owners < 0).all():
        raise StateError(
            f'{store.folder}: none of its intersections, such as "{approaches[0].intersection}", '
            "is in the network; give the network of this site, or leave out --state"
        )
    means = _means(History(store, site.tick_s), len(approaches))
    known = (owners >= 0) & ~np.isnan(means)
    if not known.any():
        return None
    counts = np.bincount(owners[known], minlength=len(places))
    typical = np.bincount(owners[known], means[known], len(places)) / np.where(
        counts, counts, np.nan
    )

    incidents = np.zeros(len(places), np.int64)
    for event in EventLog(store).of_types(IncidentStarted):
        if (place := places.of(event.detector)) >= 0:
            incidents[place] += 1
    return Observed(site.measure, typical, incidents)


def _means(history: History, width: int) -> Floats:
    """(approach,) over the same whole days that modes are learned from."""
    starts, step = sample_starts(history.starts(), history.span_s), max(1, READ_CELLS // width)
    total, count = np.zeros(width), np.zeros(width)
    for at in range(0, len(starts), step):
        values = history.read(starts[at : at + step], np.arange(width)).moments[:, VALUE]
        total += np.nansum(values, 0, dtype=float)
        count += (~np.isnan(values)).sum(0)
    return total / np.where(count, count, np.nan)


TOGETHER = "all together"


@dataclass(frozen=True)
class Closure:
    """A hazard, and what happens when every road in its area closes."""

    name: str
    distances_m: Floats  # (node,) NaN where there is no position
    left_open: csr_array
    cut_off: Mask  # (node,)

    @classmethod
    def of(cls, hazard: Hazard, streets: Streets, roads: csr_array) -> "Closure":
        distances_m = streets.distances_m(hazard.polygons)
        left_open = streets.left_open(hazard.polygons)
        return cls(hazard.name, distances_m, left_open, cut_off(roads, left_open, distances_m == 0))


@dataclass(frozen=True)
class Exposure:
    """All that is known of a network before it has communities."""

    places: RoadGraph
    closures: list[Closure]
    """One for each hazard and then, if there are several, one for all together."""
    centrality: Centrality
    observed: Observed | None
    features: Features

    @classmethod
    def of(
        cls,
        network: Network,
        places: RoadGraph,
        hazards: Sequence[Hazard],
        observed: Observed | None = None,
        *,
        seed: int = 0,
    ) -> "Exposure":
        roads, streets = places.roads, Streets.of(network, places)
        closures = [Closure.of(hazard, streets, roads) for hazard in hazards]
        distances_m = np.column_stack([closure.distances_m for closure in closures])
        if len(hazards) > 1:
            nearest_m = distances_m.min(1)
            left_open = streets.left_open(np.concatenate([hazard.polygons for hazard in hazards]))
            lost = cut_off(roads, left_open, nearest_m == 0)
            closures.append(Closure(TOGETHER, nearest_m, left_open, lost))

        # A node with no position is taken to be as exposed as the nearest that has one.
        placed = np.flatnonzero(~np.isnan(distances_m[:, 0]))
        known = np.vstack((distances_m[placed], distances_m[placed].mean(0)))
        central = centrality(roads, seed=seed)
        features = Features(
            np.column_stack((central.betweenness, central.closeness, central.degree)),
            known[nearest_site(roads, placed)],
            observed.features(roads) if observed else np.zeros((len(places), 0)),
        )
        return cls(places, closures, central, observed, features)


@dataclass(frozen=True)
class Findings:
    exposure: Exposure
    labels: Ints  # (node,) a community's number is its label plus 1
    critical: list[list[CriticalLink]]  # by label

    @classmethod
    def of(cls, exposure: Exposure, k: int, method: Method, seed: int) -> "Findings":
        roads, positions = exposure.places.roads, exposure.places.positions
        with share_progress("Training" if method is Method.PCE else "Searching") as reached:
            labels = find_communities(
                roads, positions, exposure.features, k, method=method, seed=seed, progress=reached
            )
        with progress("Finding critical links"):
            critical = critical_links(roads, exposure.closures[-1].left_open, labels, seed=seed)
        return cls(exposure, labels, critical)
