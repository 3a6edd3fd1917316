"""Each community in a planner's terms, as records, tables and one line."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import NamedTuple

import numpy as np
from scipy.sparse import triu

from ...models.arrays import Floats
from ...models.measures import Measure
from ...streaming.network import Link, Network
from ..maps import MapTable
from .findings import Findings

_TYPICAL = {
    Measure.QUEUE_M: "Typical queue (m)",
    Measure.QUEUE_VEH: "Typical queue (vehicles)",
    Measure.COUNT: "Typical count",
    Measure.OCCUPANCY: "Typical occupancy (%)",
    Measure.SPEED: "Typical speed (km/h)",
}


class Stake(NamedTuple):
    """What one hazard means to a community."""

    hazard: str
    inside: int
    median_distance_m: int | None
    closed_roads: int
    cut_off: int


class Lifeline(NamedTuple):
    """A critical link."""

    link: Link
    name: str
    trips: float
    detour_m: int | None
    strands: int
    closes: bool


class Traffic(NamedTuple):
    monitored: int
    typical: float | None
    incidents: int


@dataclass(frozen=True)
class Profile:
    number: int
    nodes: int
    stakes: list[Stake]
    """The last is that of all hazards together."""
    lifelines: list[Lifeline]
    traffic: Traffic | None

    @property
    def marks(self) -> list[str]:
        """What the map calls each lifeline."""
        return [f"{self.number}{letter}" for letter in ascii_lowercase[: len(self.lifelines)]]

    @property
    def summary(self) -> str:
        stake = self.stakes[-1]
        return (
            f"{self.nodes:,} nodes: {stake.inside:,} in a hazard area, "
            f"{stake.cut_off:,} more cut off if it closes"
        )


def profiles(findings: Findings, network: Network) -> list[Profile]:
    exposure, labels = findings.exposure, findings.labels
    ids, edges = list(exposure.places.index), triu(exposure.places.roads, format="coo")
    shut = [triu(edges.astype(bool) > c.left_open.astype(bool)).coords for c in exposure.closures]
    shortest_last = sorted(network.links, key=lambda x: (x.length_m or 0, x.id), reverse=True)
    links = {frozenset((link.source, link.target)): link for link in shortest_last}

    def profile(label: int) -> Profile:
        own, traffic, lifelines = labels == label, None, []
        stakes = [
            Stake(
                closure.name,
                int((closure.distances_m[own] == 0).sum()),
                _median(closure.distances_m[own]),
                int((own[first] | own[second]).sum()),
                int(closure.cut_off[own].sum()),
            )
            for closure, (first, second) in zip(exposure.closures, shut, strict=True)
        ]
        for first, second, trips, detour_m, strands, closes in findings.critical[label]:
            link = links[frozenset((ids[first], ids[second]))]
            name = " to ".join(network.names.get(end, end) for end in (link.source, link.target))
            detour = None if math.isinf(detour_m) else round(detour_m)
            lifelines.append(Lifeline(link, name, round(trips, 4), detour, strands, closes))
        if seen := exposure.observed:
            values = seen.typical[own & ~np.isnan(seen.typical)]
            typical = round(float(values.mean()), 1) if len(values) else None
            traffic = Traffic(len(values), typical, int(seen.incidents[own].sum()))
        return Profile(label + 1, int(own.sum()), stakes, lifelines, traffic)

    return [profile(label) for label in range(len(findings.critical))]


def tables(
    communities: Sequence[Profile], measure: Measure | None, *, marked: bool = False
) -> list[MapTable]:
    """`marked` gives critical links by their marks on the map."""
    exposure = MapTable(
        "Exposure, and what is cut off when the hazard area closes",
        ("Community", "Nodes", "Hazard", "Inside", "Median distance", "Roads closed", "Cut off"),
        [
            (
                str(c.number),
                f"{c.nodes:,}",
                stake.hazard,
                f"{stake.inside:,} ({stake.inside / c.nodes:.0%})",
                "-" if stake.median_distance_m is None else f"{stake.median_distance_m:,} m",
                f"{stake.closed_roads:,}",
                f"{stake.cut_off:,}",
            )
            for c in communities
            for stake in c.stakes
        ],
    )
    critical = MapTable(
        "Critical links",
        ("Mark" if marked else "Community", "Trips", "In hazard", "Without it", "Link", "Between"),
        [
            (
                mark if marked else str(c.number),
                f"{line.trips:.0%}",
                "yes" if line.closes else "no",
                f"{line.strands:,} cut off" if line.strands else f"{line.detour_m:,} m more",
                line.link.id,
                line.name,
            )
            for c in communities
            for mark, line in zip(c.marks, c.lifelines, strict=True)
        ],
    )
    if measure is None:
        return [exposure, critical]
    rows = [
        (str(c.number), *("-" if value is None else f"{value:,}" for value in c.traffic or ()))
        for c in communities
    ]
    header = "Community", "Monitored", _TYPICAL[measure], "Incidents"
    return [exposure, critical, MapTable("Observed traffic", header, rows)]


def _median(values: Floats) -> int | None:
    known = values[~np.isnan(values)]
    return round(float(np.median(known))) if len(known) else None
