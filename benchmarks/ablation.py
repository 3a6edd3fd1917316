"""What each part of the method adds: the same runs with one part taken out at a time."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score, silhouette_score

from modewatch.models.measures import Measure
from modewatch.models.modes import filtering, hybrid, learning, prototypes
from modewatch.models.rows import Rows
from modewatch.models.scoring import Scores
from modewatch.models.windows import Windows, describe
from modewatch.streaming import hindsight
from modewatch.streaming import learning as job

from .bench import bench, modes_at
from .planted import EQUAL_MEANS, MONDAY, plant, week_with_rare_mode
from .runs import Run, networks, report

NEAR_S, STEADY_S = 300, 900  # from a true switch


def fixed_windows(minutes: int, rows: Rows) -> Windows:
    size = max(1, 60 * minutes // rows.span_s)
    return describe(rows, np.unique([*range(size, len(rows), size), len(rows)]))


VARIANTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "as shipped": nullcontext,
    "fixed 3 min windows": lambda: patch.object(job, "adaptive_windows", partial(fixed_windows, 3)),
    "fixed 20 min windows": lambda: patch.object(
        job, "adaptive_windows", partial(fixed_windows, 20)
    ),
    "no σ, δ or τ": lambda: patch.object(learning, "MAX_DYNAMIC_TICK_S", 0),
    "no HDBSCAN": lambda: patch.object(hybrid, "_hdbscan", lambda c, _: np.full(len(c), -1)),
    "no lead": lambda: patch.object(prototypes, "LEAD", 0),
    "no hysteresis": lambda: patch.object(filtering, "HYSTERESIS", 0),
}


def simulated(network: int) -> Scores:
    paper, shuffled = Run.of(network, "paper"), Run.of(network, "shuffled")
    with bench() as site, bench() as daily:
        area = site.learn(paper.feed).areas["network"]
        (rows, _, _), *_ = hindsight.network_windows(site.store, site.library)
        windows, before = job.adaptive_windows(rows), site.hindsight()
        live = shuffled.score(site.replay(shuffled.feed, freeze=True))
        daily.learn(Run.of(network, "daily").feed)
        next_day = Run.of(network, "daily2")
        day = next_day.score(daily.replay(next_day.feed, freeze=True))
    points = area.prototypes.space.embed(windows.features.level)
    start, end = rows.start[windows.first], rows.end[windows.stop - 1]
    switches = np.array([stay.start for stay in paper.truth[1:]])
    away_s = np.abs((start + end)[:, None] / 2 - switches).min(1)
    return {
        "hindsight_ari": paper.score(before)["ari"],
        "modes": len(area.modes),
        "silhouette": silhouette_score(points, modes_at(before, (start + end) // 2)),
        "windows": len(windows),
        "near_min": windows.duration_s[away_s <= NEAR_S].mean() / 60
        if (away_s <= NEAR_S).any()
        else None,
        "steady_min": windows.duration_s[away_s >= STEADY_S].mean() / 60,
        "live_ari": live["ari"],
        "switches": live["switches"],
        "delay_min": live["median_delay_min"],
        "day_ari": day["ari"],
        "day_switches": day["switches"],
    }


def planted(seed: int) -> Scores:
    scores, plan = {}, [(name, 90) for name in "ababab"]
    for feature, regimes in EQUAL_MEANS.items():
        live = plant(regimes, plan, seed=seed + 100, start=MONDAY + 86400)
        with bench() as site:
            site.learn(plant(regimes, plan, seed=seed).ticks)
            said = modes_at(site.replay(live.ticks, freeze=True), 10 * live.ticks.numbers)
        scores[f"{feature}_ari"] = adjusted_rand_score(live.labels, said)
    live = week_with_rare_mode(seed + 100, MONDAY + 7 * 86400)
    with bench(tick_s=300, measure=Measure.COUNT) as site:
        site.learn(week_with_rare_mode(seed).ticks)
        said = modes_at(site.replay(live.ticks, freeze=True), 300 * live.ticks.numbers)
    match, modes = live.labels == "match", set(said) - {"unknown", "no_data"}
    overlaps = [(match & (said == id_)).sum() / (match | (said == id_)).sum() for id_ in modes]
    return scores | {"rare_overlap": max(overlaps)}


def main() -> None:
    seeds = networks(__doc__)
    for name, variant in VARIANTS.items():
        with variant():
            report(name, (simulated(seed) | planted(seed) for seed in seeds))


if __name__ == "__main__":
    main()
