"""At 05:00 something changes on a mature site, which is told only where the row says so.

A grid has learned one day seven times over, with noise, and replays a second. Melbourne has learned
three weeks, and replays five days. "Same id" compares the mode with that of the unchanged site. The
last three columns are shares of the approaches, three hours on.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date
from functools import cache

import numpy as np
from sklearn.metrics import adjusted_rand_score

from modewatch.models.timeline import modes_at
from modewatch.simulators.rig import Bench, bench
from modewatch.streaming.changes.change import carry_out
from modewatch.streaming.changes.turnover import Turnover
from modewatch.streaming.edits import RenameDetectors
from modewatch.streaming.ticks import Approach, Ticks

from .cities import City
from .data import DATA, markdown
from .runs import Run, networks


def same(_: int, approach: Approach) -> Approach:
    return approach


def lower(_: int, approach: Approach) -> Approach:
    return Approach(approach.intersection, approach.name.lower())


def numbered(column: int, approach: Approach) -> Approach:
    return Approach(approach.intersection, f"D{column * 7919 % 1000}")


def opaque(column: int, approach: Approach) -> Approach:
    return Approach(approach.intersection[::-1].encode().hex(), numbered(column, approach).name)


@dataclass(frozen=True)
class Change:
    new_id: Callable[[int, Approach], Approach] = same
    told: bool = False
    part: int = 1
    """The site had one in so many of the intersections."""
    grows: bool = True


CHANGES = {
    "None": Change(grows=False),
    "All ids new, with `detectors rename`": Change(opaque, told=True),
    "Approaches in lower case": Change(lower),
    "Approaches numbered": Change(numbered),
    "All ids new": Change(opaque),
    "Twice the intersections": Change(part=2),
    "Four times the intersections": Change(part=4),
}


@dataclass(frozen=True, eq=False)
class Case:
    bench: Callable[[], AbstractContextManager[Bench]]
    tick_s: int
    past: Ticks
    today: Ticks
    truth: np.ndarray | None = None


def cases() -> Iterator[tuple[str, Case]]:
    for seed in networks():
        day, run = Run.of(seed, "daily").ticks(), Run.of(seed, "daily2")
        numbers = np.concatenate([day.numbers - back * len(day) for back in range(6, -1, -1)])
        values = np.tile(day.values, (7, 1))
        values *= np.random.default_rng(0).lognormal(0, 0.1, values.shape).astype(np.float32)
        week = Ticks(numbers, day.approaches, values)
        yield "Grids", Case(bench, 10, week, run.ticks(), run.labels())
    if DATA.exists():
        city, days = City.melbourne(), [date(2006, 10, day) for day in (1, 23, 28)]
        yield "Melbourne", Case(city.bench, 900, city.between(*days[:2]), city.between(*days[1:]))


def only(ticks: Ticks, columns: np.ndarray) -> Ticks:
    approaches = tuple(ticks.approaches[column] for column in columns)
    return Ticks(ticks.numbers, approaches, ticks.values[:, columns])


@cache
def follow(case: Case, change: Change) -> tuple[np.ndarray, list[float]]:
    """The live modes, and the shares of approaches that are offered rightly, wrongly, and used."""
    ids, today = sorted({a.intersection for a in case.past.approaches}), case.today
    old = np.flatnonzero(
        [a.intersection in ids[: len(ids) // change.part] for a in today.approaches]
    )
    true = {a: change.new_id(column, a) for column, a in enumerate(today.approaches)}
    later = replace(today, approaches=(*true.values(),)) if change.grows else only(today, old)
    at, soon = 5 * 3600 // case.tick_s, 8 * 3600 // case.tick_s
    with case.bench() as site:
        site.learn(only(case.past, old))
        site.replay(only(today, old)[:at])
        if change.told:
            fields = "intersection", "approach", "new_intersection", "new_approach"
            rows = [dict(zip(fields, a + b, strict=True)) for a, b in true.items()]
            RenameDetectors.model_validate({"renames": rows}).apply(site.store)
            carry_out(site.store)
        site.replay(later[at:soon])
        known, pairs = site.store.approaches(), Turnover.of(site.store).renames.items()
        right = [true.get(known[a]) == known[b] for a, b in pairs]
        used = {known[column] for column in site.library.areas["network"].prototypes.columns}
        stays = site.replay(later[soon:])
    counts = sum(right), len(right) - sum(right), len(used & {*later.approaches})
    return modes_at(stays, today.numbers[at:] * case.tick_s), [n / len(true) for n in counts]


def main() -> None:
    results: dict[tuple[str, str], list[tuple[float, ...]]] = {}
    for place, case in cases():
        for name, change in CHANGES.items():
            modes, shares = follow(case, change)
            usual, ari = follow(case, Change(part=change.part, grows=False))[0], np.nan
            if case.truth is not None:
                truth = case.truth[-len(modes) :]
                ari = adjusted_rand_score(truth[truth != "ramp"], modes[truth != "ramp"])
            silent_min = np.isin(modes, ("no_data", "unknown")).sum() * case.tick_s / 60
            row = ari, silent_min, np.mean(modes == usual), *shares
            results.setdefault((place, name), []).append(row)
    rows = []
    for key, own in results.items():
        ari, silent_min, *shares = np.mean(own, 0)
        scores = "–" if np.isnan(ari) else f"{ari:.3f}", f"{silent_min:.0f}"
        rows.append((*key, *scores, *(f"{share:.0%}" for share in shares)))
    header = "Site", "Change", "ARI", "Minutes with no mode", "Same id"
    markdown((*header, "Renames offered", "Offered wrongly", "In the modes"), rows)


if __name__ == "__main__":
    main()
