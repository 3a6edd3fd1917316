"""`shuffled` after `paper`, with the grids' queues as real sensors would send them."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from modewatch.models.evaluation import Scores
from modewatch.simulators.rig import bench
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.site import Site

from .accuracy import row, shown
from .data import markdown
from .runs import Run, means, networks

SENSORS = {
    "noisy": "Readings off by 20%, and 5% false zeros",
    "short": "60 m in sight, in whole cars",
    "cycle_max": "Each cycle's longest, every 60 to 150 s by the intersection's own clock",
    "minute": "The mean of each minute",
}
QUEUE, IDS = pl.col("queue_m"), ("intersection", "approach")


def as_sensed(kind: str, source: Path, path: Path) -> Path:
    table = pl.read_csv(source, schema_overrides=dict.fromkeys(IDS, str), try_parse_dates=True)
    rng = np.random.default_rng(0)
    if kind == "noisy":
        factor = rng.lognormal(0, 0.2, len(table)) * (rng.random(len(table)) > 0.05)
        table = table.with_columns(QUEUE * pl.Series(factor))
    elif kind == "short":
        table = table.with_columns((QUEUE.clip(0, 60) / 7.5).round() * 7.5)
    elif kind == "minute":
        table = table.group_by(pl.col("time").dt.truncate("1m"), *IDS).agg(QUEUE.mean())
    else:
        names = table["intersection"].unique().sort()
        cycle_s = pl.col("intersection").replace_strict(names, 10 * rng.integers(6, 16, len(names)))
        cycle = (pl.col("time").dt.epoch("s") // cycle_s).alias("cycle")
        table = table.group_by(cycle, *IDS).agg(pl.max("time", "queue_m"))
    table = table.select("time", *IDS, QUEUE.round(1)).sort("time", *IDS)
    table.write_csv(path, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    return path


def live(network: int, sensor: str | None = None, suffix: str = "") -> Scores:
    runs = Run.of(network, f"paper{suffix}"), Run.of(network, f"shuffled{suffix}")
    with tempfile.TemporaryDirectory() as folder:
        paper, shuffled = (
            as_sensed(sensor, run.feed, Path(folder, f"{n}.csv")) if sensor else run.feed
            for n, run in enumerate(runs)
        )
        with bench(tick_s=read_feed([paper], site=Site()).site.tick_s or 0) as site:
            site.learn(paper)
            return shown(runs[1].score(site.replay(shuffled)))


def main() -> None:
    found = {title: means(live(n, kind) for n in networks()) for kind, title in SENSORS.items()}
    found["Perfect, with cycles of 120 to 180 s"] = means(
        live(n, None, "_long") for n in networks()
    )
    markdown(
        ("Sensors", "Live ARI", "Modes", "Switches", "Delay, min"),
        [(title, *row("", scores)[2:6]) for title, scores in found.items()],
    )


if __name__ == "__main__":
    main()
