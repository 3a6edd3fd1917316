"""Blockages on three grids and in two cities, as each kind of feed shows them.

Every two hours, a busy approach is blocked for 30 minutes. It is placed if an alarm names its
intersection in time. Other alarms in those runs are spares, some of them Ingolstadt's own
deadlocks, and alarms in clear runs are false. The last column counts planted stuck detectors that
raised an incident. Queues are replayed cold, and counts after learning another day.

The peer is the standard normal deviate, with its threshold set afterwards to our number of false
alarms.
"""

import csv
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from modewatch.models.measures import Measure
from modewatch.simulators.rig import bench
from modewatch.streaming.engine.preprocess import Preprocessor
from modewatch.streaming.engine.topology import Topologies
from modewatch.streaming.events import IncidentStarted
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import ApproachIndex

from .blocked_runs import BLOCKED_S, blocked_run
from .data import markdown
from .runs import Run, networks
from .sensors import IDS, as_sensed
from .street_runs import CITIES

# Each feed's title, and the minutes within which a blockage must be placed.
FEEDS = {
    "clean": ("Queues every 10 s", 6),
    "noisy": ("The same with noise and false zeros", 6),
    "short": ("The same with 60 m in sight", 6),
    "minute": ("Minute means", 10),
    "cycle_max": ("Cycle maxima", 10),
    "counts": ("One-minute counts", 10),
    "counts cold": ("The same, cold", 10),
    "counts occupancy": ("The same with occupancy, cold", 10),
}
STUCK = 20
Place = int | str


class Alarm(NamedTuple):
    time: float
    intersection: str
    size: float = np.inf


def runs(feed: str) -> Iterator[tuple[Place, str, Run]]:
    for place in (*networks(), *CITIES):
        city = isinstance(place, str)
        digits = {"all": [1, 4][: 1 + city], "lane": [2, 5][: 1 + city], "clear": [3, 6, 7, 8]}
        for kind in ("all", "clear") if feed.startswith("counts") else digits:
            yield from ((place, kind, seeded(place, kind, digit)) for digit in digits[kind])


def seeded(place: Place, kind: str, digit: int) -> Run:
    return blocked_run(place, kind, digit + (10 * place if isinstance(place, int) else 120))


def source(run: Run, feed: str, scratch: Path) -> Path:
    if feed.startswith("counts"):
        return run.folder / "counts.csv"
    return run.feed if feed == "clean" else as_sensed(feed, run.feed, scratch / "sensed.csv")


def modewatch(place: Place, run: Run, feed: str, path: Path) -> list[Alarm]:
    network = read_network(run.folder / "city.net.xml")
    if feed == "counts":
        with bench(tick_s=60, measure=Measure.COUNT, network=network) as site:
            site.learn(seeded(place, "before", 0).folder / "counts.csv")
            site.replay(path, freeze=True)
            events = [event for event in site.events() if isinstance(event, IncidentStarted)]
        return [Alarm(event.time, event.intersection) for event in events]
    read = read_feed([path, *[run.folder / "occupancy.csv"] * ("occupancy" in feed)], site=Site())
    preprocessor = Preprocessor.start(read.site.measure, read.site.tick_s or 0)
    topologies = Topologies(index := ApproachIndex(), network)
    return [
        Alarm(news.time, index.approaches[news.approach].intersection)
        for ticks, _ in read.blocks()
        for block in preprocessor.blocks(index.align(ticks))
        for news in preprocessor.rows(block, topologies).incidents.news
        if news.started
    ]


def table(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, schema_overrides=dict.fromkeys(IDS, str), try_parse_dates=True)


def deviates(path: Path) -> list[Alarm]:
    """Each intersection's, with their sizes. A deviation is at least one vehicle."""
    name = (rows := table(path)).columns[-1]
    minutes = rows.group_by(pl.col("time").dt.truncate("1m"), *IDS).agg(pl.mean(name)).sort("time")
    value, before = pl.col(name), pl.col(name).shift(2)
    spread = before.rolling_std(10).clip(1 if name == "count" else 7.5)
    sizes = ((x - before.rolling_mean(10)) / spread for x in (value, value.shift()))
    size = pl.min_horizontal(-x if name == "count" else x for x in sizes).over(IDS)
    found = minutes.select(pl.col("time").dt.epoch("s") + 60, "intersection", size=size)
    return [Alarm(*row) for row in found.filter(pl.col("size") > 1.5).iter_rows()]


@dataclass
class Tally:
    """The size of the largest alarm that places each blockage, and of each false one."""

    placed: dict[str, list[float]] = field(default_factory=dict)
    delays_s: list[float] = field(default_factory=list)
    false: list[float] = field(default_factory=list)
    spares: int = 0
    clear_s: float = 0

    def add(self, run: Run, group: str, alarms: list[Alarm], within_s: int) -> None:
        path = run.folder / "incident.csv"
        rows = csv.DictReader(path.read_text("utf-8").splitlines() if path.exists() else [])
        truth = {datetime.fromisoformat(r["start"]).timestamp(): r["intersection"] for r in rows}
        for start, intersection in truth.items():
            own = [a for a in alarms if a.intersection == intersection and a.time > start]
            timely = [a for a in own if a.time <= start + within_s]
            self.placed.setdefault(group, []).append(max((a.size for a in timely), default=0))
            self.delays_s += [a.time - start for a in timely[:1]]
            self.spares -= any(a.time <= start + BLOCKED_S for a in own)
        if truth:
            self.spares += len(alarms)
            return
        sizes: dict[tuple[str, float], float] = {}  # at most one to a place in half an hour
        for time, intersection, size in alarms:
            key = intersection, time // BLOCKED_S
            sizes[key] = max(sizes.get(key, 0), size)
        self.false += sizes.values()
        self.clear_s += 10 * len(run.times())

    def share(self, *groups: str, above: float = 0) -> str:
        sizes = [size for group in groups or self.placed for size in self.placed.get(group, ())]
        return f"{sum(size > above for size in sizes)} of {len(sizes)}" if sizes else "–"


def blockages(feed: str, scratch: Path) -> list[object]:
    (title, minutes), ours, peer = FEEDS[feed], Tally(), Tally()
    for place, kind, run in runs(feed):
        path, group = source(run, feed, scratch), f"{'city' if place in CITIES else 'grid'} {kind}"
        ours.add(run, group, modewatch(place, run, feed, path), 60 * minutes)
        peer.add(run, group, deviates(path), 60 * minutes)
    threshold = [*sorted(peer.false, reverse=True), 0][len(ours.false)]
    return [
        f"{title}: {minutes} min",
        *(ours.share("grid all"), ours.share("city all"), ours.share("grid lane", "city lane")),
        *(ours.share(), peer.share(above=threshold), f"{np.median(ours.delays_s) / 60:.1f} min"),
        *(f"{len(ours.false)} in {ours.clear_s / 3600:.0f} h", ours.spares),
        stuck(feed, scratch),
    ]


def stuck(feed: str, scratch: Path) -> str:
    """How many stuck detectors are called incidents."""
    alarms = detectors = 0
    for place in (*networks(), *CITIES):
        rows = table(source(run := seeded(place, "clear", 3), feed, scratch))
        value, starts = pl.col(name := rows.columns[-1]), rows["time"].unique().sort()
        busiest = rows.group_by(IDS).agg(value.mean()).sort(name, *IDS, descending=True)[:STUCK]
        onsets = starts.gather(np.linspace(0.1, 0.9, STUCK).dot(len(starts)).astype(int))
        for n, (ids, onset) in enumerate(zip(busiest.select(IDS).rows(), onsets, strict=True)):
            own = (pl.col(IDS[0]) == ids[0]) & (pl.col(IDS[1]) == ids[1])
            last = value.filter(own & (pl.col("time") < onset)).last()
            at = (0, 37, last, value.filter(own).max())[n % 4 * (name != "count")]
            after = own & (pl.col("time") >= onset)
            rows = rows.with_columns(pl.when(after).then(at).otherwise(value).alias(name))
        rows.write_csv(path := scratch / "stuck.csv")
        found = modewatch(place, run, feed, path)
        for id_, onset in zip(busiest[IDS[0]], onsets, strict=True):
            since = [a.time - onset.timestamp() for a in found if a.intersection == id_]
            alarms, detectors = alarms + any(0 < s < BLOCKED_S for s in since), detectors + 1
    return f"{alarms} of {detectors}"


def main() -> None:
    placed = "All lanes, grids", "All lanes, cities", "One lane", "In all", "Peer"
    with tempfile.TemporaryDirectory() as scratch:
        markdown(
            ["Placed within", *placed, "Median delay", "False", "Spares", "Stuck, but raised"],
            [blockages(feed, Path(scratch)) for feed in FEEDS],
        )


if __name__ == "__main__":
    main()
