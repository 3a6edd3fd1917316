"""How soon stuck detectors are found in SUMO's queues, and what they cost the modes.

A tenth of the detectors, drawn from the busier half, stick for good after 2, 5 or 8 hours of a
frozen `shuffled` replay.
"""

import numpy as np

from modewatch.models.evaluation import Scores
from modewatch.simulators.rig import bench
from modewatch.streaming.ticks import Approach, Ticks

from .data import markdown
from .runs import Run, means, networks

ONSETS_H = (2, 5, 8)


def replayed(history: Run, run: Run, ticks: Ticks) -> tuple[float, dict[Approach, int]]:
    """The ARI, and when each detector was last found faulty."""
    with bench() as site:
        site.learn(history.feed)
        ari = run.score(site.replay(ticks, freeze=True))["ari"]
        faults = [event for event in site.events() if event.type == "detector_fault"]
    return ari, {Approach(e.scope, e.details["approach"]): e.time for e in faults}


def clean(network: int, first: str, second: str) -> Scores:
    run = Run.of(network, second)
    ticks = run.ticks()
    return {"flagged": len(replayed(Run.of(network, first), run, ticks)[1]) / len(ticks.approaches)}


def stuck(network: int, value: float) -> Scores:
    paper, run = Run.of(network, "paper"), Run.of(network, "shuffled")
    ticks, rng = run.ticks(), np.random.default_rng(network)
    width, (clean_ari, _) = len(ticks.approaches), replayed(paper, run, ticks)
    busier = np.argsort(-ticks.values.mean(0))[: width // 2]
    delays_min, drops = [], []
    for onset in (360 * hour for hour in ONSETS_H):
        values, chosen = ticks.values.copy(), rng.choice(busier, width // 10, replace=False)
        values[onset:, chosen] = value
        ari, found = replayed(paper, run, Ticks(ticks.numbers, ticks.approaches, values))
        times = np.array([found.get(ticks.approaches[column], np.inf) for column in chosen])
        delays_min += list((times - 10 * ticks.numbers[onset]) / 60)
        drops.append(clean_ari - ari)
    return {
        "within_an_hour": np.mean(np.array(delays_min) <= 60),
        "median_delay_min": np.median(delays_min),
        "ari_drop": np.mean(drops),
    }


def main() -> None:
    rows = []
    for value in (0, 37):
        found, delay_min, drop = means(stuck(n, value) for n in networks()).values()
        rows.append((f"{value} m", f"{found:.0%}", f"{delay_min:.0f} min", f"{drop:.3f}"))
    markdown(("Stuck at", "Found within an hour", "Median delay", "ARI falls by"), rows)
    run, day = (
        means(clean(n, *pair) for n in networks())["flagged"]
        for pair in (("paper", "shuffled"), ("daily", "daily2"))
    )
    print(f"A clean run flags {run:.2%} of detectors, and a clean day {day:.2%}.")


if __name__ == "__main__":
    main()
