"""From a network and its history to zones, for the live job and `modewatch partition` alike."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import VALUE, Rows
from ...models.measures import Measure
from ...models.modes.naming import brief
from ...models.partition import Attribute
from ...models.partition.profiles import LATEST_DAYS, WEEK_S, Profiles
from ...models.partition.roads import Assignment, MeasuredGraph
from ...models.partition.zones import OnProgress, Settings, quietly
from ..errors import InputError
from ..ids import listed
from ..network import Network
from ..readers.networks.road_graph import RoadGraph
from ..site import DAY_S, Site
from ..store.history import History
from ..ticks import Approach, ApproachIndex
from ..zoning import AROUND, Zoning, zone_number
from .sample import pooled_values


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
        named = {
            "In the feed, but with too little data": self.silent,
            "In the feed but not in the network, and so in no zone": self.unmatched,
            "On islands, which join the nearest zone or, with no position, share one": self.islands,
        }
        return [f"{what}: {count:,}." for what, count in counted.items() if count] + [
            f"{what}: {len(ids):,} ({listed(ids)})." for what, ids in named.items() if ids
        ]


@dataclass(frozen=True)
class PartitionInput:
    """Places, with what was measured at them."""

    places: RoadGraph
    measured: MeasuredGraph
    silent: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    unmatched: tuple[str, ...] = ()
    earlier: Callable[[], "PartitionInput"] | None = None
    """The week that must favour a change too. It is only worked out when there is a change."""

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
        earlier: Rows | None = None,
    ) -> "PartitionInput":
        """The columns of `history` follow `approaches`. To update zones, favour `recent` rows.

        A change must then pay in an `earlier` week as well, unless the traffic has clearly drifted.
        By default that is the week before last in `history`.
        """
        owners = np.array([places.of(approach) for approach in approaches], np.int64)
        lost = (a for a, owner in zip(approaches, owners, strict=True) if owner < 0)
        named = (a.intersection if places.approaches is None else "/".join(a) for a in lost)
        unmatched = tuple(sorted(set(named)))
        if unmatched and (owners < 0).all():
            raise InputError(
                f"nothing in the feed ({listed(unmatched)}) is in the network "
                f"({listed(list(places.index))}); spell the ids alike in both"
            )
        no_data = InputError("no detector in the network has data; give a feed with values")
        if not history.moments.size:
            raise no_data
        if recent and earlier is None:
            earlier = history[_earlier_week(len(history), history.span_s)]
        profiles = Profiles.of(
            history, measure=measure, timezone=timezone, recent=recent, earlier=earlier
        )
        usable = owners[profiles.usable]
        rows = np.flatnonzero(usable >= 0)
        if not len(rows):
            raise no_data
        sites, site_of_row = np.unique(usable[rows], return_inverse=True)
        attributes = profiles.attributes(rows, site_of_row)
        measured = MeasuredGraph(places.roads, places.positions, sites, attributes, places.lengths)
        given = cls(places, measured, np.setdiff1d(owners[owners >= 0], sites), unmatched)
        if not recent or not earlier or profiles.drifted(rows, site_of_row):
            return given
        read = partial(
            cls.of_history, places, approaches, earlier, measure=measure, timezone=timezone
        )
        return replace(given, earlier=read)

    def partition(
        self,
        settings: Settings,
        *,
        previous: Mapping[str, str] | None = None,
        progress: OnProgress = quietly,
    ) -> Partitioned:
        index, previous = self.places.index, previous or {}
        zone_ids = sorted(set(previous.values()))
        label_of = {zone: label for label, zone in enumerate(zone_ids)}
        before = np.full(len(self.places), -1)
        for name in sorted(previous.keys() & index.keys()):
            before[index[name]] = label_of[previous[name]]
        plan = self._lasting_plan(settings, before, progress)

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

    def _lasting_plan(self, settings: Settings, before: Ints, progress: OnProgress) -> Assignment:
        """One odd week moves nothing: whatever it gained would be moved back in the next."""
        solve = partial(self.measured.plan, previous=before, silent=self.silent)
        plan = solve(settings, progress=progress)
        if not self.earlier or not (plan.carried[plan.labels] != before)[before >= 0].any():
            return plan
        try:
            earlier = self.earlier().measured
        except InputError:  # no detector of the network had data then
            return plan
        kept = solve(replace(settings, follow_traffic=False))
        return plan if earlier.favours(plan, kept) else kept


def _earlier_week(rows: int, span_s: int) -> slice:
    """The week before last, so that no event of a week or less lies in it and in the latest.

    A shorter history gives its first week, and none at all unless that is over before the latest.
    """
    week = WEEK_S // span_s
    first = max(rows - 3 * week, 0)
    return slice(first, first + week) if rows >= 2 * week else slice(0)


def partition_history(
    network: Network,
    approaches: Sequence[Approach],
    history: Rows,
    *,
    measure: Measure,
    timezone: str,
    previous: Mapping[str, str] | None = None,
    k: int | None = None,
    earlier: Rows | None = None,
) -> Partitioned:
    """Zones of intersections. The same input always gives the same result.

    With `previous`, each intersection's zone id, the zones keep their number and move only where
    the traffic has really changed. A `k` other than theirs starts afresh, and ids carry over by
    overlap. Raises InputError if no intersection of the network has data.
    """
    places = RoadGraph.intersections(network)
    given = PartitionInput.of_history(
        places,
        approaches,
        history,
        measure=measure,
        timezone=timezone,
        recent=bool(previous),
        earlier=earlier,
    )
    return given.partition(Settings(k=k), previous=previous)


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
    width, length_s = len(approach_index), WEEK_S + (LATEST_DAYS * DAY_S if previous else 0)
    rows = _latest(history, starts, width, length_s)
    earlier = starts[_earlier_week(len(starts), history.span_s)]
    solve = partial(
        partition_history,
        network,
        approach_index.approaches,
        rows,
        measure=site.measure,
        timezone=site.timezone,
        earlier=_latest(history, earlier, width, WEEK_S) if previous else None,
    )
    # Zones that were drawn before a whole day had been seen do not settle how many there are.
    k = site.zones or (solve().k if previous and previous.history_s < DAY_S else None)
    found = solve(previous=previous.zone_of if previous else None, k=k)

    numbers = count((previous.issued if previous else 0) + 1)
    ids = {g: found.carried.get(g) or f"Z{next(numbers)}" for g in sorted({*found.groups.values()})}
    zone_of = {node: ids[group] for node, group in found.groups.items()}
    names = zone_names(zone_of, network, set(approach_index.intersections))
    kept = previous.names if previous else {}
    return Zoning(
        version=previous.version + 1 if previous else 1,
        zone_of=zone_of,
        names={z: kept.get(z, names[z]) for z in sorted(names, key=zone_number)},
        issued=next(numbers) - 1,
        made_until=int(starts[-1]) + history.span_s,
        history_s=min(len(rows) * rows.span_s, WEEK_S),
        tvn=found.tvn,
        notes=tuple(found.notes()),
    )


def _latest(history: History, starts: Ints, width: int, length_s: int) -> Rows:
    """So much data, not time, so that an outage does not empty it."""
    starts, everyone = starts[-length_s // history.span_s :], np.arange(width)
    span_s, size = history.span_s, max(1, PART_CELLS // width)
    read = partial(history.read, columns=everyone, moments=VALUE + 1)
    parts = (read(starts[at : at + size]) for at in range(0, len(starts), size))
    return pooled_values(parts, span_s=span_s, history_s=len(starts) * span_s, width=width)


def zone_names(zone_of: Mapping[str, str], network: Network, monitored: set[str]) -> dict[str, str]:
    """After each zone's most central intersection, a monitored and named one if there is any."""
    members: dict[str, list[tuple[str, tuple[float, float]]]] = {}
    for node in network.nodes:
        if node.id in zone_of:
            members.setdefault(zone_of[node.id], []).append((node.id, node.position or (0, 0)))
    names = {}
    for zone, nodes in members.items():
        nodes = [node for node in nodes if node[0] in monitored] or nodes
        nodes = [node for node in nodes if node[0] in network.names] or nodes
        places = np.array([position for _, position in nodes])
        central = nodes[int(np.linalg.norm(places - places.mean(0), axis=1).argmin())][0]
        names[zone] = f"{AROUND} {brief(network.names.get(central, central))}"
    return names
