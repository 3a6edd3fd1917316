"""How well the network's modes match SUMO's scenarios, beside the peers."""

import numpy as np

from modewatch.models.scoring import Scores
from modewatch.streaming.ticks import Ticks

from .bench import bench, modes_at
from .peers import peer_scores
from .runs import Run, networks, report

SHOWN = ("ari", "modes", "switches", "median_delay_min")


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


def peers(seeds: list[int], kind: str, only: str, *, trained: bool = False) -> None:
    found = [
        peer_scores(
            Run.of(n, kind).folder, Run.of(n, "paper").folder if trained else None, only=only
        )
        for n in seeds
    ]
    for name in found[0]:
        rows = [
            shown(scores[name]) | {"silhouette": scores[name]["silhouette"]} for scores in found
        ]
        report(f"  peer {name}", rows)


def main() -> None:
    seeds = list(networks(__doc__))
    report("paper, in hindsight", map(in_hindsight, seeds))
    peers(seeds, "paper", "batch/")
    report("then shuffled, live", map(live, seeds))
    peers(seeds, "shuffled", "online/", trained=True)
    report("shuffled, cold", (cold(n, "shuffled") for n in seeds))
    peers(seeds, "shuffled", "online/")
    report("daily, then the next day", map(next_day, seeds))
    report("steady, cold", (cold(n, "steady") for n in seeds))
    report("20% of readings lost", (live(n, lost=0.2) for n in seeds))
    report("10% of detectors silent", (live(n, silent=0.1) for n in seeds))
    for scenario in ("morning", "evening", "district", "mixed"):
        report(f"{scenario} withheld, frozen", (withheld(n, scenario) for n in seeds))


if __name__ == "__main__":
    main()
