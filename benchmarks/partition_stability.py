"""Do six zones stay put while traffic is as usual, and follow a district that changes?

The first columns give the share of intersections that move. For the others, a sixth of the network
is tripled from the third week on. They give its Jaccard overlap with the best zone, and how many
such districts reach 0.6. One day should move nothing. The constants were chosen on these cities,
but on other districts.
"""

import tempfile
from dataclasses import replace
from itertools import starmap
from pathlib import Path

import numpy as np

from modewatch.models.arrays import Ints
from modewatch.models.features.moments import VALUE, Rows
from modewatch.models.measures import Measure
from modewatch.models.partition.profiles import WEEK_S
from modewatch.models.partition.roads import main_component
from modewatch.models.partition.zones import Settings, matching
from modewatch.simulators.planted_cities import City
from modewatch.streaming.refit.zones import Partitioned, PartitionInput

from .data import DATA, markdown
from .partition_data import Recording, melbourne, muenster

K, FACTOR = 6, 3
JOB_DAYS = 21  # from the week before last
USUAL_DAYS, CHANGED_DAYS = 14, (1, 2, 9, 14)
DISTRICTS = range(100, 110)  # their seeds
FOLLOWED = 0.6  # the Jaccard overlap of the district with one zone


def made_up(nodes: int) -> Recording:
    city = City.make(nodes, K, seed=2)
    return Recording(city.network(), *city.history(1, days=28, noise=1), Measure.QUEUE_M, "UTC")


def job(recording: Recording, day: int) -> PartitionInput:
    """What the daily job reads at the end of a day, counted from 1."""
    return recording.partition_input(day - JOB_DAYS, JOB_DAYS, recent=True)


def in_force(zoning: Partitioned) -> dict[str, str]:
    return {node: zoning.carried.get(group, f"z{group}") for node, group in zoning.groups.items()}


def site_labels(given: PartitionInput, zones: dict[str, str]) -> Ints:
    labels = np.unique([zones[node] for node in given.places.index], return_inverse=True)[1]
    return labels[given.measured.sites]


def moved_shares(recording: Recording, week: int) -> tuple[float, float]:
    """Of the measured intersections, in the next week: with the previous zones, and afresh."""
    zones = in_force(recording.partition_input(7 * week, 7).partition(Settings(k=K)))
    after = job(recording, 7 * week + 14)
    moved = [after.places.index[node] for node in after.partition(Settings(), previous=zones).moved]
    fresh = in_force(recording.partition_input(7 * week + 7, 7).partition(Settings(k=K)))
    old, new = site_labels(after, zones), site_labels(after, fresh)
    return np.isin(after.measured.sites, moved).mean(), np.mean(matching(new, old)[new] != old)


def most_moved_in_a_day(recording: Recording, weeks: int) -> float:
    zones, shares = in_force(recording.partition_input(0, 7).partition(Settings(k=K))), []
    for day in range(8, 7 * weeks + 1):
        given = job(recording, day)
        before, zones = zones, in_force(given.partition(Settings(), previous=zones))
        moved = np.array([before[node] != zones[node] for node in given.places.index])
        shares.append(moved[given.measured.sites].mean())
    return max(shares)


def overlaps(recording: Recording, zones: dict[str, str], seed: int) -> list[float]:
    """The district's best overlap with a zone: in `zones`, and after each of the later runs."""
    first = recording.partition_input(0, 7)
    graph = first.measured.graph()
    centre = np.random.default_rng(seed).choice(main_component(graph), 1)
    district = graph.sites[np.argsort(graph.path_lengths(centre)[0])[: len(graph) // K]]
    history = recording.history
    changed = np.outer(
        history.start >= history.start[0] + USUAL_DAYS * 86_400,
        np.isin([first.places.of(approach) for approach in recording.approaches], district),
    )
    moments = history.moments.copy()
    moments[:, VALUE][changed] *= FACTOR
    recording = replace(recording, history=Rows(history.start, history.span_s, moments))

    def overlap(given: PartitionInput, zones: dict[str, str]) -> float:
        labels, inside = site_labels(given, zones), np.isin(given.measured.sites, district)
        shared = np.bincount(labels, inside)
        return float((shared / (np.bincount(labels) + inside.sum() - shared)).max())

    found = [overlap(first, zones)]
    for day in CHANGED_DAYS:
        given = job(recording, USUAL_DAYS + day)
        zones = in_force(given.partition(Settings(), previous=zones))
        found.append(overlap(given, zones))
    return found


def row(name: str, recording: Recording) -> list[str]:
    weeks = round(np.ptp(recording.history.start) / WEEK_S)
    moved = np.array([moved_shares(recording, week) for week in range(weeks - 1)]).T
    zones = in_force(recording.partition_input(0, 7).partition(Settings(k=K)))
    found = np.array([overlaps(recording, zones, seed) for seed in DISTRICTS]).T
    return [
        name,
        *(", ".join(f"{share:.1%}" for share in shares) for shares in moved),
        f"{most_moved_in_a_day(recording, weeks):.1%}",
        *(f"{day.mean():.2f} ({(day >= FOLLOWED).sum()} of {len(day)})" for day in found),
    ]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recordings = {f"Made up, {nodes:,}": made_up(nodes) for nodes in (200, 1000)}
        recordings["Melbourne"] = melbourne(DATA, Path(scratch))
        recordings["Muenster"] = muenster(DATA, Path(scratch))
    moves = "Moved, week on week", "Solved afresh", "Most in a daily run"
    follows = "Overlap before", *(f"Day {day}" for day in CHANGED_DAYS)
    markdown(("City", *moves, *follows), starmap(row, recordings.items()))


if __name__ == "__main__":
    main()
