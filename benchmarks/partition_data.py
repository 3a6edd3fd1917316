"""Four real cities as networks with feeds. The data is not ours to ship."""

import csv
import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from modewatch.models.arrays import Floats
from modewatch.models.features.moments import Rows
from modewatch.models.measures import Measure
from modewatch.simulators.sumo import run_program
from modewatch.streaming.network import Network
from modewatch.streaming.queries.feed_check import feed_history
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.readers.networks.road_graph import RoadGraph
from modewatch.streaming.refit.zones import PartitionInput
from modewatch.streaming.site import Site
from modewatch.streaming.ticks import Approach

MUENSTER_START, MUENSTER_DAYS = dt.date(2015, 2, 23), 28  # no holiday, and no change of clocks


@dataclass(frozen=True)
class Recording:
    network: Network
    approaches: tuple[Approach, ...]
    history: Rows
    measure: Measure
    timezone: str
    raw: Floats | None = None  # (tick, approach) as in the file, faulty detectors included

    @classmethod
    def read(
        cls, network: Network, paths: list[Path], timezone: str = "UTC", **options: Any
    ) -> "Recording":
        feed = read_feed(paths, site=Site(timezone=timezone), network=network, **options)
        raw = np.concatenate([ticks.values for ticks, _ in feed.blocks()])
        history = feed_history(feed, network)
        return cls(network, feed.approaches, history, feed.site.measure, timezone, raw)

    def partition_input(
        self, first_day: float = 0, days: float = 10_000, *, recent: bool = False
    ) -> PartitionInput:
        day = (self.history.start - self.history.start[0]) / 86_400
        rows = self.history[(day >= first_day) & (day < first_day + days)]
        places = RoadGraph.intersections(self.network)
        return PartitionInput.of_history(
            places,
            self.approaches,
            rows,
            measure=self.measure,
            timezone=self.timezone,
            recent=recent,
        )


def los_angeles(data: Path, scratch: Path) -> Recording:
    return _plain(data / "feeds/los-loop-2012/plain", "speeds.csv.gz", "America/Los_Angeles")


def melbourne(data: Path, scratch: Path) -> Recording:
    return _plain(
        data / "feeds/boroondara-scats-2006/plain", "counts.csv.gz", "Australia/Melbourne"
    )


def muenster(data: Path, scratch: Path) -> Recording:
    """All 308 signals form the network. The unmonitored ones connect the others."""
    source = data / "feeds/muenster-signal-loops-2015"
    with (source / "LSA.csv").open(encoding="utf-8") as file:
        signals = {row["ID"]: row for row in csv.DictReader(file)}
    links = [(id_, row[f"Nb{side}"]) for id_, row in signals.items() for side in "WXYZ"]
    _write(scratch / "links.csv", "from,to", [link for link in links if link[1]])
    _write(
        scratch / "nodes.csv", "id,lat,lon", [(i, r["Lat"], r["Long"]) for i, r in signals.items()]
    )
    days = (MUENSTER_START + dt.timedelta(days) for days in range(MUENSTER_DAYS))
    return Recording.read(
        read_network(scratch / "links.csv", nodes=scratch / "nodes.csv"),
        [source / f"days/{day:%Y_%m_%d}_24mq.csv.gz" for day in days],
        "Europe/Berlin",
        measure=Measure.COUNT,
        mapping=FeedMapping(id_pattern="MQ_{intersection}_{approach} (*)"),
    )


def bologna(data: Path, scratch: Path) -> Recording:
    """Queues from a SUMO run of its one hour."""
    source, queues = data / "networks/bologna-joined", scratch / "queues.xml"
    if not queues.exists():
        run_program(
            "sumo", "-c", source / "run.sumocfg", "--queue-output", queues,
            "--queue-output.period", 10, "--no-step-log",
        )  # fmt: skip
    return Recording.read(read_network(source / "joined_buslanes.net.xml.gz"), [queues])


CITIES: dict[str, Callable[[Path, Path], Recording]] = {
    "Los Angeles": los_angeles,
    "Melbourne": melbourne,
    "Muenster": muenster,
    "Bologna": bologna,
}


def _plain(folder: Path, feed: str, timezone: str) -> Recording:
    network = read_network(folder / "links.csv", nodes=folder / "nodes.csv")
    return Recording.read(network, [folder / feed], timezone)


def _write(path: Path, header: str, rows: list[tuple[str, ...]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
