"""What each part of the method adds: the same runs, frozen, with one part taken out at a time.

σ, δ and τ are planted pairs of regimes with equal means and 90-minute visits, scored live by ARI.
"Rare" is how well one mode overlaps a planted two hours in a week of counts.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn.metrics import adjusted_rand_score, silhouette_score

from modewatch.models.evaluation import Scores
from modewatch.models.features.moments import Rows
from modewatch.models.features.windows import Windows, describe
from modewatch.models.measures import Measure
from modewatch.models.modes import clustering, prototypes
from modewatch.models.modes import filter as filtering
from modewatch.models.modes import learn as learning
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import EQUAL_MEANS, MONDAY, plant, week_with_rare_mode
from modewatch.simulators.rig import bench
from modewatch.streaming.queries import hindsight
from modewatch.streaming.store.history import History

from .data import markdown
from .runs import Run, means, networks

NEAR_S, STEADY_S = 300, 900  # from a true switch
COLUMNS = {
    "hindsight_ari": ("Hindsight ARI", ".3f"),
    "silhouette": ("Silhouette", ".2f"),
    "live_ari": ("Live ARI", ".3f"),
    "switches": ("Switches", ".1f"),
    "delay_min": ("Delay, min", ".1f"),
    "day_switches": ("Next day's switches", ".1f"),
    "steady_modes": ("Steady's modes", ".1f"),
    "σ_ari": ("σ", ".2f"),
    "δ_ari": ("δ", ".2f"),
    "τ_ari": ("τ", ".2f"),
    "rare_overlap": ("Rare", ".2f"),
}


def fixed_windows(minutes: int) -> AbstractContextManager[object]:
    def cut(_: History, rows: Rows) -> Windows:
        size = max(1, 60 * minutes // rows.span_s)
        return describe(rows, np.unique([*range(size, len(rows), size), len(rows)]))

    return patch.object(History, "windows", cut)


VARIANTS: dict[str, Callable[[], AbstractContextManager[object]]] = {
    "As shipped": nullcontext,
    "Fixed 3 min windows": partial(fixed_windows, 3),
    "Fixed 20 min windows": partial(fixed_windows, 20),
    "No σ, δ or τ": lambda: patch.object(learning, "HISTORY_ROW_S", 0),
    "No HDBSCAN": lambda: patch.object(clustering, "_hdbscan", lambda c, _: np.full(len(c), -1)),
    "No tests of a pattern": lambda: patch.object(
        clustering, "validate", lambda labels, *_: labels
    ),
    "No lead": lambda: patch.object(prototypes, "LEAD", 0),
    "No hysteresis": lambda: patch.object(filtering, "HYSTERESIS", 0),
}


def simulated(network: int) -> Scores:
    paper, shuffled = Run.of(network, "paper"), Run.of(network, "shuffled")
    with bench() as site, bench() as daily, bench() as steady:
        one = steady.learn(Run.of(network, "steady").feed).areas["network"]
        area = site.learn(paper.feed).areas["network"]
        (rows, windows, _), *_ = hindsight.network_windows(site.store, site.library)
        before = site.hindsight()
        live = shuffled.score(site.replay(shuffled.feed, freeze=True))
        daily.learn(Run.of(network, "daily").feed)
        next_day = Run.of(network, "daily2")
        day = next_day.score(daily.replay(next_day.feed, freeze=True))
    points = np.nan_to_num(windows.features.level) / area.prototypes.noise
    start, end = rows.start[windows.first], rows.end[windows.stop - 1]
    switches = np.array([stay.start for stay in paper.truth[1:]])
    away_s = np.abs((start + end)[:, None] / 2 - switches).min(1)
    return {
        "hindsight_ari": paper.score(before)["ari"],
        "silhouette": silhouette_score(points, modes_at(before, (start + end) // 2)),
        "near_min": windows.duration_s[away_s <= NEAR_S].mean() / 60
        if (away_s <= NEAR_S).any()
        else None,
        "steady_min": windows.duration_s[away_s >= STEADY_S].mean() / 60,
        "live_ari": live["ari"],
        "switches": live["switches"],
        "delay_min": live["median_delay_min"],
        "day_switches": day["switches"],
        "steady_modes": len(one.modes),
    }


def planted(seed: int) -> Scores:
    scores, plan = {}, [(name, 90) for name in "ababab"]
    for feature in "σδτ":
        regimes = EQUAL_MEANS[feature]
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
    found = {}
    for name, variant in VARIANTS.items():
        with variant():
            found[name] = means(simulated(seed) | planted(seed) for seed in networks())
    markdown(
        ("Variant", *(title for title, _ in COLUMNS.values())),
        [
            (name, *(format(scores[key], style) for key, (_, style) in COLUMNS.items()))
            for name, scores in found.items()
        ],
    )
    shipped = found["As shipped"]
    print(
        f"Adaptive windows last {shipped['near_min']:.1f} minutes within five minutes of a true "
        f"switch, and {shipped['steady_min']:.1f} in steady traffic."
    )


if __name__ == "__main__":
    main()
