"""The same cases on two real cities' streets and trips, with actuated signals and short queues.

Figures are means over three held-out pairs of runs. The ceiling is a tracker trained on the true
labels, and the slow HMM is the best peer known. Counts come once a minute.
"""

from modewatch.models.evaluation import Scores
from modewatch.simulators.rig import bench

from .accuracy import row, shown
from .data import markdown
from .runs import Run, means
from .street_peers import ceiling, slow_hmm
from .street_runs import CITIES, HELD_OUT, street_run

QUEUES, BOTH = ("queues.csv",), ("queues.csv", "counts.csv")


def pairs(city: str) -> list[tuple[Run, Run]]:
    return [(street_run(city, "paper", n), street_run(city, "shuffled", n + 1)) for n in HELD_OUT]


def learned(paper: Run, shuffled: Run, files: tuple[str, ...]) -> tuple[Scores, Scores]:
    with bench() as site:
        modes = site.learn([paper.folder / name for name in files]).areas["network"].modes
        past = shown(paper.score(site.hindsight())) | {"modes": len(modes)}
        return past, shown(shuffled.score(site.replay([shuffled.folder / n for n in files])))


def cold(run: Run) -> Scores:
    with bench() as site:
        return shown(run.score(site.replay(run.feed)))


def main() -> None:
    for city in CITIES:
        runs, rows = pairs(city), []
        for files, case in ((QUEUES, ""), (BOTH, ", with counts")):
            past, live = zip(*(learned(*pair, files) for pair in runs), strict=True)
            rows += [
                row(f"`paper`, in hindsight{case}", means(past)),
                row(f"Then `shuffled`, live{case}", means(live)),
                row("", means(ceiling(*pair, files) for pair in runs), "Ceiling"),
            ]
            if files == QUEUES:
                rows.append(row("", means(slow_hmm(*pair) for pair in runs), "Slow HMM, told K"))
        rows.append(row("`shuffled`, cold", means(cold(run) for _, run in runs)))
        steady = means(cold(street_run(city, "steady", n)) for n in HELD_OUT)
        rows.append(row("`steady`, cold", {key: steady[key] for key in ("modes", "switches")}))
        header = city, "Method", "ARI", "Modes", "Switches", "Delay, min"
        markdown(header, [cells[: len(header)] for cells in rows])


if __name__ == "__main__":
    main()
