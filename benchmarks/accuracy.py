"""How well the network's modes match SUMO's scenarios. A replay keeps learning unless it is frozen.

`paper` has 9 true switches, and `shuffled` 11. Each peer has the settings that give it its best ARI
here. Silhouettes are in each method's own space, and do not compare.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from modewatch.models.evaluation import Scores
from modewatch.models.timeline import modes_at
from modewatch.simulators.rig import bench
from modewatch.streaming.ticks import Ticks

from .data import markdown
from .peers import peer_scores
from .runs import Run, means, networks

SHOWN = {"ari": ".3f", "modes": ".1f", "switches": ".1f", "median_delay_min": ".1f"}
PEERS = {
    "paper_hdbscan": "The paper's HDBSCAN",
    "paper_kmeans": "The paper's k-means, told K",
    "hmm": "HMM, told K",
    "kmeans4": "river's KMeans, told K",
    "streamkmeans4": "river's STREAMKMeans, told K",
    "dbstream": "river's DBSTREAM",
    "denstream": "river's DenStream",
}


def shown(scores: Scores) -> Scores:
    return {key: scores[key] for key in SHOWN}


def in_hindsight(network: int) -> Scores:
    paper = Run.of(network, "paper")
    with bench() as site:
        modes = site.learn(paper.feed).areas["network"].modes
        return shown(paper.score(site.hindsight())) | {"modes": len(modes)}


def live(network: int, *, lost: float = 0, silent: float = 0) -> Scores:
    shuffled, rng = Run.of(network, "shuffled"), np.random.default_rng(network)
    ticks = shuffled.ticks()
    width = len(ticks.approaches)
    ticks.values[rng.random(ticks.values.shape) < lost] = np.nan
    ticks.values[:, rng.choice(width, round(silent * width), replace=False)] = np.nan
    with bench() as site:
        site.learn(Run.of(network, "paper").feed)
        return shown(shuffled.score(site.replay(ticks)))


def cold(network: int, kind: str) -> Scores:
    run = Run.of(network, kind)
    with bench() as site:
        stays = site.replay(run.feed)
    return shown(run.score(stays)) | {"first_mode_min": (stays[1].start - run.truth[0].start) / 60}


def next_day(network: int) -> Scores:
    second = Run.of(network, "daily2")
    with bench() as site:
        site.learn(Run.of(network, "daily").feed)
        stays, local = site.replay(second.feed), site.timelines("intersection")
    ticks, times, labels = second.ticks(), second.times(), second.labels()

    def usual(timeline: list, label: str) -> str:
        ids, counts = np.unique(modes_at(timeline, times[labels == label]), return_counts=True)
        return str(ids[counts.argmax()])

    peak = ticks.values[labels == "morning"].mean(0)
    owners = np.array([approach.intersection for approach in ticks.approaches])
    busy = sorted(local, key=lambda name: -peak[owners == name].sum())[: len(local) // 4]
    return shown(second.score(stays)) | {
        "apart": len({usual(stays, name) for name in ("night", "morning", "midday", "evening")}),
        "busy_differ": np.mean(
            [usual(local[i], "morning") != usual(local[i], "night") for i in busy]
        ),
        "local_switches_per_h": np.mean([len(timeline) - 1 for timeline in local.values()]) / 24,
    }


def withheld(network: int, scenario: str) -> Scores:
    paper, shuffled = Run.of(network, "paper"), Run.of(network, "shuffled")
    ticks, kept = paper.ticks(), paper.labels() != scenario
    with bench() as site:
        site.learn(Ticks(ticks.numbers[kept], ticks.approaches, ticks.values[kept]))
        unknown = modes_at(site.replay(shuffled.feed, freeze=True), shuffled.times()) == "unknown"
    new = shuffled.labels() == scenario
    return {"withheld_unknown": unknown[new].mean(), "known_unknown": unknown[~new].mean()}


def row(case: str, scores: dict[str, float], method: str = "**Modewatch**") -> list[str]:
    shown = SHOWN | {"silhouette": ".2f"}
    figures = ((scores.get(key, np.nan), style) for key, style in shown.items())
    return [case, method, *("" if np.isnan(x) else format(x, style) for x, style in figures)]


def peers(
    seeds: Sequence[int], kind: str, only: str, *, trained: bool = False
) -> Iterator[list[str]]:
    found = [
        peer_scores(
            Run.of(n, kind).folder, Run.of(n, "paper").folder if trained else None, only=only
        )
        for n in seeds
    ]
    scores = {name.removeprefix(only): means(each[name] for each in found) for name in found[0]}
    for peer, title in PEERS.items():
        if variants := [name for name in scores if name.startswith(peer)]:
            best = max(variants, key=lambda name: scores[name]["ari"])
            window = best.removeprefix(peer).replace("_", ", ").replace("min", " min windows")
            yield row("", scores[best], title + window)


def main() -> None:
    seeds = networks()
    day, first = means(map(next_day, seeds)), means(cold(n, "shuffled") for n in seeds)
    steady = means(cold(n, "steady") for n in seeds)
    markdown(
        ("Case", "Method", "ARI", "Modes", "Switches", "Delay, min", "Silhouette"),
        [
            row("`paper`, in hindsight", means(map(in_hindsight, seeds))),
            *peers(seeds, "paper", "batch/"),
            row("Then `shuffled`, live", means(map(live, seeds))),
            *peers(seeds, "shuffled", "online/", trained=True),
            row("The same, 20% of readings lost", means(live(n, lost=0.2) for n in seeds)),
            row("The same, 10% of detectors silent", means(live(n, silent=0.1) for n in seeds)),
            row("`shuffled`, cold", first),
            *peers(seeds, "shuffled", "online/"),
            row("`daily`, then the next day", day),
            row("`steady`, cold", {key: steady[key] for key in ("modes", "switches")}),
        ],
    )
    print(
        f"From a cold start, the first mode comes at {first['first_mode_min']:.1f} minutes. On the "
        f"next day, night, midday and the two peaks are {day['apart']:.1f} different modes.\n"
        f"Of the busiest quarter of intersections, {day['busy_differ']:.0%} have another mode in "
        f"the morning peak than at night; intersections switch {day['local_switches_per_h']:.2f} "
        "times an hour.\n"
    )
    markdown(
        ("Withheld from learning, then frozen", "Its time `unknown`", "The others' time `unknown`"),
        [
            (f"`{name}`", *(f"{x:.1%}" for x in means(withheld(n, name) for n in seeds).values()))
            for name in ("morning", "evening", "district", "mixed")
        ],
    )


if __name__ == "__main__":
    main()
