"""Do zones stay put on another week of the same traffic, and follow a district that changes?

    python -m benchmarks.partition_stability [DATA]

The changed district is a compact part of the network, as large as a mean zone, around a random
intersection. From the second week on, its values are tripled. The job runs daily on the last seven
days, so its first run sees one changed day.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from modewatch.models.arrays import Ints
from modewatch.models.measures import Measure
from modewatch.models.partition.components import main_component
from modewatch.models.partition.connected import matching
from modewatch.models.partition.zones import Settings
from modewatch.models.rows import VALUE, Rows
from modewatch.streaming.zoning import Study, Zoning

from .partition_cities import City
from .partition_data import Recording, melbourne, muenster

K, FACTOR, DISTRICTS = 6, 3, 5
FOLLOWED = 0.6  # the Jaccard overlap of the district with one zone


def made_up(nodes: int) -> Recording:
    city = City.make(nodes, K, seed=2)
    return Recording(city.network(), *city.history(1, days=14, noise=1), Measure.QUEUE_M, "UTC")


def in_force(zoning: Zoning) -> dict[str, str]:
    return {node: zoning.carried.get(group, f"z{group}") for node, group in zoning.groups.items()}


def site_labels(study: Study, zones: dict[str, str]) -> Ints:
    labels = np.unique([zones[node] for node in study.places.index], return_inverse=True)[1]
    return labels[study.survey.sites]


def moved_shares(recording: Recording, week: int) -> tuple[float, float]:
    """Of the measured intersections, in the next week: with the previous zones, and afresh."""
    zones = in_force(recording.study(7 * week, 7).partition(Settings(k=K)))
    after = recording.study(7 * week + 7, 7, recent=True)
    moved = [after.places.index[node] for node in after.partition(Settings(), previous=zones).moved]
    fresh = in_force(recording.study(7 * week + 7, 7).partition(Settings(k=K)))
    old, new = site_labels(after, zones), site_labels(after, fresh)
    return np.isin(after.survey.sites, moved).mean(), np.mean(matching(new, old)[new] != old)


def most_moved_in_a_day(recording: Recording) -> float:
    """Over a week of daily runs, in which every weekday is once the newest."""
    zones, shares = in_force(recording.study(0, 7).partition(Settings(k=K))), []
    for day in range(1, 8):
        study = recording.study(day, 7, recent=True)
        before, zones = zones, in_force(study.partition(Settings(), previous=zones))
        moved = np.array([before[node] != zones[node] for node in study.places.index])
        shares.append(moved[study.survey.sites].mean())
    return max(shares)


def overlaps(recording: Recording, seed: int) -> list[float]:
    """The district's best overlap with a zone: before, in two daily runs, and a week after."""
    first = recording.study(0, 7)
    graph = first.survey.graph()
    centre = np.random.default_rng(seed).choice(main_component(graph), 1)
    district = graph.sites[np.argsort(graph.path_lengths(centre)[0])[: len(graph) // K]]
    history = recording.history
    changed = np.outer(
        history.start >= history.start[0] + 7 * 86_400,
        np.isin([first.places.of(approach) for approach in recording.approaches], district),
    )
    moments = history.moments.copy()
    moments[:, VALUE][changed] *= FACTOR
    recording = replace(recording, history=Rows(history.start, history.span_s, moments))

    def overlap(study: Study, zones: dict[str, str]) -> float:
        labels, inside = site_labels(study, zones), np.isin(study.survey.sites, district)
        shared = np.bincount(labels, inside)
        return float((shared / (np.bincount(labels) + inside.sum() - shared)).max())

    start = zones = in_force(first.partition(Settings(k=K)))
    found = [overlap(first, zones)]
    for day in (1, 2, 7):
        study = recording.study(day, 7, recent=True)
        zones = in_force(study.partition(Settings(), previous=zones if day < 7 else start))
        found.append(overlap(study, zones))
    return found


def main(data: Path | None = None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recordings = {f"Made up, {nodes:,}": made_up(nodes) for nodes in (200, 2000)}
        if data:
            recordings["Melbourne"] = melbourne(data, Path(scratch))
            recordings["Muenster"] = muenster(data, Path(scratch))
    print("| City | Moved, week on week | Solved afresh | Most in a daily run ", end="")
    print("| Overlap before | Day 1 | Day 2 | Day 7 |" + "\n|" + "---|" * 8)
    for name, recording in recordings.items():
        weeks = round(np.ptp(recording.history.start) / 604_800)
        moved = np.array([moved_shares(recording, week) for week in range(weeks - 1)]).T
        shares = [", ".join(f"{share:.1%}" for share in row) for row in moved]
        shares.append(f"{most_moved_in_a_day(recording):.1%}")
        found = np.array([overlaps(recording, seed) for seed in range(DISTRICTS)]).T
        cells = [f"{row.mean():.2f} ({(row >= FOLLOWED).sum()} of {DISTRICTS})" for row in found]
        print(f"| {name} | {' | '.join(shares + cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
