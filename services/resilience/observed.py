"""The traffic that a state folder has seen at each node."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints
from ...models.measures import Measure
from ...models.partition.graph import nearest_site
from ...models.rows import VALUE
from ...streaming.errors import StateError
from ...streaming.network.places import Places
from ...streaming.refit.sampling import sample_starts
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from ...streaming.store.history import History
from ...streaming.ticks import Approach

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


def observe(store: Store, places: Places) -> Observed | None:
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
    for _, event in EventLog(store).of_types("incident_started"):
        place = places.of(Approach(event.details["intersection"], event.details["approach"]))
        if place >= 0:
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
