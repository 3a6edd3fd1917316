"""From a network and its history to zones, for the live job and `modewatch partition` alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Ints
from ...models.measures import Measure
from ...models.partition import Attribute
from ...models.partition.profiles import Profiles
from ...models.partition.survey import Survey
from ...models.partition.zones import Progress, Settings, quietly
from ...models.rows import Rows
from ..errors import InputError
from ..network import Network
from ..network.places import Places
from ..ticks import Approach

QUOTED_IDS = 5  # in a note


@dataclass(frozen=True, kw_only=True)
class Zoning:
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
class Study:
    """Places, with what was measured at them."""

    places: Places
    survey: Survey
    silent: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    unmatched: tuple[str, ...] = ()

    @classmethod
    def of(cls, places: Places, *attributes: Attribute) -> "Study":
        """Every place has these attributes. With none, the roads alone decide."""
        sites = np.arange(len(places))
        return cls(
            places, Survey(places.roads, places.positions, sites, attributes, places.lengths)
        )

    @classmethod
    def of_history(
        cls,
        places: Places,
        approaches: Sequence[Approach],
        history: Rows,
        *,
        measure: Measure,
        timezone: str,
        recent: bool = False,
    ) -> "Study":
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
        measured = owners[profiles.usable]
        rows = np.flatnonzero(measured >= 0)
        if not len(rows):
            raise no_data
        sites, site_of_row = np.unique(measured[rows], return_inverse=True)
        attributes = profiles.attributes(rows, site_of_row)
        survey = Survey(places.roads, places.positions, sites, attributes, places.lengths)
        return cls(places, survey, np.setdiff1d(owners[owners >= 0], sites), unmatched)

    def partition(
        self,
        settings: Settings,
        *,
        previous: Mapping[str, str] | None = None,
        progress: Progress = quietly,
    ) -> Zoning:
        index, previous = self.places.index, previous or {}
        zone_ids = sorted(set(previous.values()))
        label_of = {zone: label for label, zone in enumerate(zone_ids)}
        before = np.full(len(self.places), -1)
        for name in sorted(previous.keys() & index.keys()):
            before[index[name]] = label_of[previous[name]]
        plan = self.survey.plan(settings, previous=before, silent=self.silent, progress=progress)

        def named(chosen: Ints) -> tuple[str, ...]:
            wanted = set(chosen.tolist())
            return tuple(name for name, place in index.items() if place in wanted)

        labels, main = plan.labels.tolist(), plan.main
        return Zoning(
            groups={name: labels[place] for name, place in index.items()},
            carried={group: zone_ids[old] for group, old in enumerate(plan.carried) if old >= 0},
            moved=named(np.flatnonzero((before >= 0) & (plan.carried[plan.labels] != before))),
            k=main.k,
            alpha=main.alpha,
            objective=main.objective,
            tvn=main.tvn if self.survey.attributes else None,
            connectivity=main.connectivity,
            min_size=main.min_size,
            undersized=int((np.bincount(main.labels) < main.min_size).sum()),
            unmatched=self.unmatched,
            silent=named(self.silent),
            unmeasured=len(self.places) - len(self.survey.sites),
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
) -> Zoning:
    """Zones of intersections. The same input always gives the same result.

    With `previous`, each intersection's zone id, the zones keep their number and move only where
    the traffic has really changed. A `k` other than theirs starts afresh, and ids carry over by
    overlap. Raises InputError if no intersection of the network has data.
    """
    places = Places.intersections(network)
    study = Study.of_history(
        places, approaches, history, measure=measure, timezone=timezone, recent=bool(previous)
    )
    return study.partition(Settings(k=k), previous=previous)


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:QUOTED_IDS]) + (", …" if len(ids) > QUOTED_IDS else "")
