"""A site learns a week, which is one simulated day over again with noise of a tenth. At 05:00 of a
second simulated day, something changes, and the replay goes on learning as usual. The ARI is of the
live timeline from then on. An id is kept if the mode that the unchanged site shows in a scenario is
also the one shown most after the change. Nobody tells Modewatch of a change unless the row says so.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from sklearn.metrics import adjusted_rand_score

from modewatch.models.timeline import modes_at
from modewatch.simulators.rig import bench
from modewatch.streaming.changes.change import carry_out
from modewatch.streaming.changes.turnover import Turnover
from modewatch.streaming.edits import RenameDetectors
from modewatch.streaming.ticks import Approach, Ticks

from .data import markdown
from .runs import Run, networks

DAY_TICKS, CHANGE_TICKS = 8640, 5 * 360

NewIds = Callable[[int, Approach], Approach]


def same(_: int, approach: Approach) -> Approach:
    return approach


def lower(_: int, approach: Approach) -> Approach:
    return Approach(approach.intersection, approach.name.lower())


def numbered(column: int, approach: Approach) -> Approach:
    return Approach(approach.intersection, f"D{column * 7919 % 1000}")


def opaque(column: int, _: Approach) -> Approach:
    return Approach(f"X{(column // 4 + 1) * 7919}", f"D{column * 7919 % 1000}")


CHANGES: dict[str, tuple[NewIds, bool, int]] = {
    "None": (same, False, 1),
    "All ids new, with `detectors rename`": (opaque, True, 1),
    "Approaches in lower case": (lower, False, 1),
    "Approaches numbered": (numbered, False, 1),
    "All ids new": (opaque, False, 1),
    "Twice the intersections": (same, False, 2),
    "Four times the intersections": (same, False, 4),
}
"""The ids afterwards, whether the site is told, and how many times it grows."""


def only(ticks: Ticks, columns: np.ndarray) -> Ticks:
    approaches = tuple(ticks.approaches[column] for column in columns)
    return Ticks(ticks.numbers, approaches, ticks.values[:, columns])


def week_of(day: Ticks) -> Ticks:
    numbers = np.concatenate([day.numbers - back * DAY_TICKS for back in range(6, -1, -1)])
    values = np.tile(day.values, (7, 1))
    values *= np.random.default_rng(0).lognormal(0, 0.1, values.shape).astype(np.float32)
    return Ticks(numbers, day.approaches, values)


def follow(
    past: Ticks, today: Ticks, run: Run, change: str
) -> tuple[np.ndarray, float, float, float]:
    """The live modes, and the shares of approaches: offered rightly, wrongly, and in the modes."""
    new_id, told, growth = CHANGES[change]
    ids = sorted({approach.intersection for approach in past.approaches})
    old = np.flatnonzero([a.intersection in ids[: len(ids) // growth] for a in past.approaches])
    renamed = tuple(new_id(*pair) for pair in enumerate(today.approaches))
    true = dict(zip(today.approaches, renamed, strict=True))
    later, soon = replace(today, approaches=renamed)[CHANGE_TICKS:], 3 * 360
    with bench() as site:
        site.learn(only(past, old))
        site.replay(only(today, old)[:CHANGE_TICKS])
        if told:
            fields = "intersection", "approach", "new_intersection", "new_approach"
            rows = [dict(zip(fields, a + b, strict=True)) for a, b in true.items()]
            RenameDetectors.model_validate({"renames": rows}).apply(site.store)
            carry_out(site.store)
        site.replay(later[:soon])
        found, known = Turnover.of(site.store), site.store.approaches()
        right = [true[known[a]] == known[b] for a, b in found.successors.items()]
        used = {known[column] for column in site.library.areas["network"].prototypes.columns}
        stays = site.replay(later[soon:])
    offered = sum(right) / len(true) if right else np.nan
    wrong = (len(right) - sum(right)) / len(true) if right else np.nan
    shares = offered, wrong, len(used & {*renamed}) / len(renamed)
    return modes_at(stays, run.times())[CHANGE_TICKS:], *shares


def main() -> None:
    results: dict[str, list[tuple[float, ...]]] = {change: [] for change in CHANGES}
    for seed in networks():
        past, run = week_of(Run.of(seed, "daily").ticks()), Run.of(seed, "daily2")
        today, truth, usual = run.ticks(), run.labels()[CHANGE_TICKS:], []
        for change, own in results.items():
            modes, *shares = follow(past, today, run, change)
            shown = [
                max({*modes[truth == label]}, key=[*modes[truth == label]].count)
                for label in np.unique(truth)
            ]
            usual = usual or shown
            kept = np.mean([a == b for a, b in zip(usual, shown, strict=True)])
            silent = np.isin(modes, ("no_data", "unknown")).sum() / 6
            own.append((adjusted_rand_score(truth, modes), silent, kept, *shares))
    rows = []
    for change, own in results.items():
        ari, silent, *shares = np.mean(own, 0)
        texts = ("–" if np.isnan(share) else f"{share:.0%}" for share in shares)
        rows.append((change, f"{ari:.3f}", f"{silent:.0f}", *texts))
    header = "Change", "ARI", "Minutes without a mode", "Ids kept", "Renames offered", "Wrongly"
    markdown((*header, "In the modes after 3 h"), rows)


if __name__ == "__main__":
    main()
