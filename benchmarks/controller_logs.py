"""Queues, modes and incidents from controllers' logs alone, and a real log beside atspm.

Each simulated lane has a loop at the stop line, and one up to 100 m before it. The error is that of
each minute's longest queue. The peer is plain input less output. In the spoiled log, 5% of the
actuations are lost or doubled. The ceiling is trained on the true labels, and sees the true queues
alone. Other alarms are those of all five runs.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from modewatch.services.views.plain_feed import write_feed
from modewatch.simulators.rig import bench
from modewatch.streaming.events import IncidentStarted
from modewatch.streaming.readers.feeds import Feed, read_feed
from modewatch.streaming.readers.feeds.controller_log import read_channels
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.readers.networks import read_network
from modewatch.streaming.site import Site

from .data import DATA, markdown
from .incidents import Alarm, Tally
from .runs import FOLDER, Run
from .street_peers import ceiling
from .street_runs import CITIES

TOOLS, OREGON = DATA.parent / "tools", DATA / "feeds" / "oregon-atspm-2024"
LATER = "--schedule", "shuffled", "--date", "2026-03-03"
RUNS = {
    131: (),
    132: LATER,
    133: (*LATER, "--incident", "all"),
    134: (*LATER, "--incident", "all"),
    135: (*LATER, "--incident", "lane"),
}


def tool(name: str, *arguments: object) -> str:
    command = [sys.executable, TOOLS / name, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def logged(city: str, seed: int) -> Run:
    def make(folder: Path) -> None:
        network, trips, scale = CITIES[city]
        source = DATA / "networks" / network
        options = "--network", source, "--trips", source.with_name(trips), "--scale", scale
        tool("make_street_benchmark.py", folder, *options, "--seed", seed, "--events", *RUNS[seed])

    return Run.kept(FOLDER / city.lower() / f"logged{seed}", make)


def mapping(run: Run) -> FeedMapping:
    return FeedMapping(channels=read_channels(run.folder / "detectors.csv", None))


def spoiled(path: Path, out: Path) -> Path:
    log = pl.read_parquet(path)
    actuation = (pl.col("EventId") == 82).cum_sum().over("DeviceId", "Parameter").alias("n")
    lot = pl.when(pl.col("EventId") >= 81).then(
        pl.struct("DeviceId", "Parameter", actuation).hash() % 40
    )
    doubled = log.filter(lot == 1).with_columns(pl.col("TimeStamp") + pl.duration(milliseconds=700))
    pl.concat([log.filter(lot.ne_missing(0)), doubled]).write_parquet(out)
    return out


def errors(run: Run, log: Path | None, scratch: Path) -> str:
    arguments = [run.folder]
    if log:
        arguments.append(scratch / "estimate.csv")
        with arguments[-1].open("wb") as file:
            write_feed(read_feed([log], site=Site(), mapping=mapping(run)), file)
    found = json.loads(tool("queue_baseline.py", *arguments))
    return f"{found['mean_error_m']} m; {found['mean_error_over_50_m']} m"


def simulated(city: str, scratch: Path) -> list[object]:
    paper, shuffled, *blocked = (logged(city, seed) for seed in RUNS)
    log, tally = paper.folder / "events.parquet", Tally()
    logs = log, spoiled(log, scratch / "spoiled.parquet"), None
    with bench(mapping=mapping(paper)) as site:
        site.learn(log)
        live = shuffled.score(site.replay(shuffled.folder / "events.parquet"))["ari"]
    for run, kind in zip([paper, shuffled, *blocked], ["", "", "all", "all", "lane"], strict=True):
        with bench(network=read_network(run.folder / "city.net.xml"), mapping=mapping(run)) as site:
            site.replay(run.folder / "events.parquet", freeze=True)
            found = [e for e in site.events() if isinstance(e, IncidentStarted)]
        tally.add(run, kind, [Alarm(event.time, event.intersection) for event in found], 360)
    best = ceiling(paper, shuffled, ("queues.csv",))["ari"]
    incidents = tally.share("all"), tally.share("lane"), len(tally.false) + tally.spares
    return [
        city,
        *(errors(paper, one, scratch) for one in logs),
        f"{live:.3f}",
        f"{best:.3f}",
        *incidents,
    ]


def fastest(work: Callable[[], Any]) -> tuple[Any, float]:
    seconds = []
    for _ in range(5):
        start, result = time.perf_counter(), work()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def oregon() -> None:
    from atspm import SignalDataProcessor

    log, loops = OREGON / "hires_test_data.parquet", OREGON / "configs_test_data.parquet"
    thresholds = {"red_time": 5, "red_occupancy_threshold": 0.8, "green_occupancy_threshold": 0.8}
    wanted = {
        "actuations": {},
        "split_failures": thresholds | {"by_approach": True, "by_cycle": True},
    }

    def theirs() -> list[pl.DataFrame]:
        measures = [{"name": name, "params": dict(own)} for name, own in wanted.items()]
        options = {"bin_size": 1, "verbose": 0, "aggregations": measures}
        with SignalDataProcessor(raw_data=str(log), detector_config=str(loops), **options) as peer:
            peer.load()
            peer.aggregate()
            return [peer.conn.sql(f"SELECT * FROM {name}").pl() for name in wanted]

    def ours() -> Feed:
        return read_feed(
            [log], site=Site(), mapping=FeedMapping(channels=read_channels(loops, None))
        )

    ((actuations, cycles), their_s), (feed, our_s) = fastest(theirs), fastest(ours)
    with tempfile.TemporaryFile() as file:
        write_feed(feed, file)
        file.seek(0)
        read = pl.read_csv(
            file.read(), try_parse_dates=True, schema_overrides={"uncleared": pl.Float64}
        )
    minute = pl.col("TimeStamp").dt.epoch("s") // 60
    keys = {
        "minute": minute,
        "intersection": pl.col("DeviceId").cast(int),
        "approach": pl.col("Phase").cast(int),
    }
    read = read.with_columns(minute=pl.col("time").dt.epoch("s") // 60)
    stop_bar = (
        pl.read_parquet(loops).filter(Function="Stopbar Count").rename({"Parameter": "Detector"})
    )
    counts = (
        actuations.join(stop_bar, ["DeviceId", "Detector"]).group_by(**keys).agg(pl.sum("Total"))
    )
    counts = counts.join(read, [*keys], "left")
    cycles = cycles.group_by(**keys).agg(pl.sum("Split_Failure")).join(read, [*keys])
    failed, uncleared = (
        cycles.drop_nulls("uncleared")[c].to_numpy() > 0 for c in ("Split_Failure", "uncleared")
    )
    equal, both = (counts["Total"] == counts["count"]).sum(), (failed & uncleared).sum()
    print(
        f"On Oregon's log, {equal:,} of {len(counts):,} counts of a phase and minute equal "
        f"atspm's. The two agree on {np.mean(failed == uncleared):.1%} of {len(failed):,} cycles: "
        f"atspm has {failed.sum()} split failures, Modewatch {uncleared.sum()} uncleared greens, "
        f"and {both} are the same. Reading takes {our_s:.2f} s, and atspm's two aggregations "
        f"{their_s:.2f} s."
    )


def main() -> None:
    header = "City", "Error; over 50 m", "Spoiled", "Peer", "Live ARI", "Ceiling"
    with tempfile.TemporaryDirectory() as scratch:
        markdown(
            (*header, "All lanes, in 6 min", "One lane", "Other alarms"),
            [simulated(city, Path(scratch)) for city in CITIES],
        )
    oregon()


if __name__ == "__main__":
    main()
