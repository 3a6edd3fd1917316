"""From a network and its hazards to the communities, and what is at stake in each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints, Mask
from ...models.partition.graph import nearest_site
from ...models.resilience.centrality import Centrality, centrality
from ...models.resilience.closures import CriticalLink, critical_links, cut_off
from ...models.resilience.communities import find_communities
from ...models.resilience.features import Features
from ...models.resilience.methods import Method
from ...streaming.hazards.reach import Streets
from ...streaming.hazards.reader import Hazard
from ...streaming.network import Network
from ...streaming.network.places import Places
from ..terminal import progress, share_progress
from .observed import Observed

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

    places: Places
    closures: list[Closure]
    """One for each hazard and then, if there are several, one for all together."""
    centrality: Centrality
    observed: Observed | None
    features: Features

    @classmethod
    def of(
        cls,
        network: Network,
        places: Places,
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
