"""From a network and its history to zones, for the live job and `modewatch partition` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import Rows
from ...models.measures import Measure
from ...models.modes.naming import brief
from ...models.partition import Attribute
from ...models.partition.profiles import LATEST_S, WEEK_S, Profiles
from ...models.partition.roads import MeasuredGraph
from ...models.partition.zones import Progress, Settings, quietly
from ..errors import InputError
from ..network import Network
from ..readers.networks.road_graph import RoadGraph
from ..site import DAY_S, Site
from ..store.history import History
from ..ticks import Approach, ApproachIndex
from ..zoning import Zoning
from .sample import pooled_values

QUOTED_IDS = 5  # in a note


@dataclass(frozen=True, kw_only=True)
class Partitioned:
    groups: Mapping[str, int]
    """For every node of the network, from 0. The main network's groups come first."""
    carried: Mapping[int, str]
    """The previous zone that a group continues. The other groups are new."""
    moved: tuple[str, ...]
    """The nodes whose group does not continue their previous zone."""

    # Of the main network:
    k: int
    alpha: float
    objective: float
    tvn: float | None
    """None without a feed."""
    connectivity: float
    min_size: int
    undersized: int
    """How many zones the roads left smaller than `min_size`."""

    unmatched: tuple[str, ...]
    """In the feed but not in the network, and so in no group."""
    silent: tuple[str, ...]
    """In the feed, with too little data to count."""
    unmeasured: int
    """How many nodes, the silent included, follow their neighbours for want of data."""
    islands: tuple[str, ...]
    """With no road to a zone."""

    def notes(self) -> list[str]:
        """What the user should know about the input, a sentence each."""
        extra = len(set(self.groups.values())) - self.k
        counted = {
            "Zones for parts that are separate from the main network": extra,
            f"Zones that the roads leave with fewer than {self.min_size} nodes": self.undersized,
            "Nodes without data, which take the zone of the nearest with data": self.unmeasured,
        }
        listed = {
            "In the feed, but with too little data": self.silent,
            "In the feed but not in the network, and so in no zone": self.unmatched,
            "On islands, which join the nearest zone or, with no position, share one": self.islands,
        }
        return [f"{what}: {count:,}." for what, count in counted.items() if count] + [
            f"{what}: {len(ids):,} ({_some(ids)})." for what, ids in listed.items() if ids
        ]


@dataclass(frozen=True)
class PartitionInput:
    """Places, with what was measured at them."""

    places: RoadGraph
    measured: MeasuredGraph
    silent: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    unmatched: tuple[str, ...] = ()

    @classmethod
    def of(cls, places: RoadGraph, *attributes: Attribute) -> "PartitionInput":
        """Every place has these attributes. With none, the roads alone decide."""
        sites = np.arange(len(places))
        return cls(
            places, MeasuredGraph(places.roads, places.positions, sites, attributes, places.lengths)
        )

    @classmethod
    def of_history(
        cls,
        places: RoadGraph,
        approaches: Sequence[Approach],
        history: Rows,
        *,
        measure: Measure,
        timezone: str,
        recent: bool = False,
    ) -> "PartitionInput":
        """The columns of `history` follow `approaches`. To update zones, favour `recent` rows."""
        owners = np.array([places.of(approach) for approach in approaches], np.int64)
        lost = (a for a, owner in zip(approaches, owners, strict=True) if owner < 0)
        named = (a.intersection if places.approaches is None else "/".join(a) for a in lost)
        unmatched = tuple(sorted(set(named)))
        if unmatched and (owners < 0).all():
            raise InputError(
                f"nothing in the feed ({_some(unmatched)}) is in the network "
                f"({_some(list(places.index))}); spell the ids alike in both"
            )
        no_data = InputError("no detector in the network has data; give a feed with values")
        if not history.moments.size:
            raise no_data
        profiles = Profiles.of(history, measure=measure, timezone=timezone, recent=recent)
        usable = owners[profiles.usable]
        rows = np.flatnonzero(usable >= 0)
        if not len(rows):
            raise no_data
        sites, site_of_row = np.unique(usable[rows], return_inverse=True)
        attributes = profiles.attributes(rows, site_of_row)
        measured = MeasuredGraph(places.roads, places.positions, sites, attributes, places.lengths)
        return cls(places, measured, np.setdiff1d(owners[owners >= 0], sites), unmatched)

    def partition(
        self,
        settings: Settings,
        *,
        previous: Mapping[str, str] | None = None,
        progress: Progress = quietly,
    ) -> Partitioned:
        index, previous = self.places.index, previous or {}
        zone_ids = sorted(set(previous.values()))
        label_of = {zone: label for label, zone in enumerate(zone_ids)}
        before = np.full(len(self.places), -1)
        for name in sorted(previous.keys() & index.keys()):
            before[index[name]] = label_of[previous[name]]
        plan = self.measured.plan(settings, previous=before, silent=self.silent, progress=progress)

        def named(chosen: Ints) -> tuple[str, ...]:
            wanted = set(chosen.tolist())
            return tuple(name for name, place in index.items() if place in wanted)

        labels, main = plan.labels.tolist(), plan.main
        return Partitioned(
            groups={name: labels[place] for name, place in index.items()},
            carried={group: zone_ids[old] for group, old in enumerate(plan.carried) if old >= 0},
            moved=named(np.flatnonzero((before >= 0) & (plan.carried[plan.labels] != before))),
            k=main.k,
            alpha=main.alpha,
            objective=main.objective,
            tvn=main.tvn if self.measured.attributes else None,
            connectivity=main.connectivity,
            min_size=main.min_size,
            undersized=int((np.bincount(main.labels) < main.min_size).sum()),
            unmatched=self.unmatched,
            silent=named(self.silent),
            unmeasured=len(self.places) - len(self.measured.sites),
            islands=named(np.flatnonzero(plan.island)),
        )


def partition_history(
    network: Network,
    approaches: Sequence[Approach],
    history: Rows,
    *,
    measure: Measure,
    timezone: str,
    previous: Mapping[str, str] | None = None,
    k: int | None = None,
) -> Partitioned:
    """Zones of intersections. The same input always gives the same result.

    With `previous`, each intersection's zone id, the zones keep their number and move only where
    the traffic has really changed. A `k` other than theirs starts afresh, and ids carry over by
    overlap. Raises InputError if no intersection of the network has data.
    """
    places = RoadGraph.intersections(network)
    given = PartitionInput.of_history(
        places, approaches, history, measure=measure, timezone=timezone, recent=bool(previous)
    )
    return given.partition(Settings(k=k), previous=previous)


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:QUOTED_IDS]) + (", …" if len(ids) > QUOTED_IDS else "")


PART_CELLS = 130_000  # rows × approaches that are read at once, and stay in the cache


def rezone(
    history: History,
    starts: Ints,
    approach_index: ApproachIndex,
    network: Network,
    site: Site,
    previous: Zoning | None,
) -> Zoning:
    """From the rows with these starts. Raises InputError if no node of the network has data."""
    rows = _latest(history, starts, len(approach_index), WEEK_S + (LATEST_S if previous else 0))
    solve = partial(
        partition_history,
        network,
        approach_index.approaches,
        rows,
        measure=site.measure,
        timezone=site.timezone,
    )
    # Zones that were drawn before a whole day had been seen do not settle how many there are.
    k = site.zones or (solve().k if previous and previous.history_s < DAY_S else None)
    found = solve(previous=previous.zone_of if previous else None, k=k)

    numbers = count((previous.issued if previous else 0) + 1)
    ids = {g: found.carried.get(g) or f"Z{next(numbers)}" for g in sorted({*found.groups.values()})}
    zone_of = {node: ids[group] for node, group in found.groups.items()}
    landmarks = _landmarks(zone_of, network, set(approach_index.intersections))
    names = {zone: f"Around {landmarks[zone]}" for zone in sorted(landmarks, key=_number)}
    return Zoning(
        version=previous.version + 1 if previous else 1,
        zone_of=zone_of,
        names={zone: previous.names.get(zone, n) if previous else n for zone, n in names.items()},
        issued=next(numbers) - 1,
        made_until=int(starts[-1]) + history.span_s,
        history_s=min(len(rows) * rows.span_s, WEEK_S),
        tvn=found.tvn,
        notes=tuple(found.notes()),
    )


def _number(zone: str) -> int:
    return int(zone[1:])


def _latest(history: History, starts: Ints, width: int, length_s: int) -> Rows:
    """So much data, not time, so that an outage does not empty it."""
    starts, everyone = starts[-length_s // history.span_s :], np.arange(width)
    span_s, size = history.span_s, max(1, PART_CELLS // width)
    parts = (history.read(starts[at : at + size], everyone) for at in range(0, len(starts), size))
    return pooled_values(parts, span_s=span_s, history_s=len(starts) * span_s, width=width)


def _landmarks(zone_of: dict[str, str], network: Network, monitored: set[str]) -> dict[str, str]:
    """The name of each zone's most central intersection, a monitored one if there is any."""
    members: dict[str, list[tuple[str, tuple[float, float]]]] = {}
    for node in network.nodes:
        if node.id in zone_of:
            members.setdefault(zone_of[node.id], []).append((node.id, node.position or (0, 0)))
    landmarks = {}
    for zone, nodes in members.items():
        nodes = [node for node in nodes if node[0] in monitored] or nodes
        places = np.array([position for _, position in nodes])
        central = nodes[int(np.linalg.norm(places - places.mean(0), axis=1).argmin())][0]
        landmarks[zone] = brief(network.names.get(central, central))
    return landmarks
