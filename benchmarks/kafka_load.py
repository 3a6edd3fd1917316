"""A worker beside a bare consumer, then the whole path under a steady load.

python -m benchmarks.kafka_load [--rate 10000] [--seconds 300] [--only worker|steady]

The city is copies of the demo's, each at another hour of its recording. It starts its own broker.
"""

import argparse
import json
import os
import sqlite3
import statistics
import tempfile
import threading
import time
import urllib.request
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from deploy.stack import MODEWATCH, broker, free_port, running
from modewatch.services.senders import Encoded, encode, sending
from modewatch.simulators.demo import FEED
from modewatch.streaming.feeds import read_feed
from modewatch.streaming.kafka import worker
from modewatch.streaming.kafka.batches import Batch
from modewatch.streaming.kafka.clients import Producer, consumer, ensure_topics
from modewatch.streaming.kafka.cluster import Cluster
from modewatch.streaming.kafka.merge import Merge
from modewatch.streaming.site import Site

INTERSECTIONS = 10_000
BACKLOG_TICKS = 40
ROUNDS = 3
SLICES = 20  # in which a tick's readings are sent, evenly over its time
CLOSING_SLICE = 4  # completes the quarter of the intersections that moves time
LATENESS_TICKS = 4  # a tick closes when the fourth after it is heard
SETTLING_TICKS = 30  # in which every intersection gets its first mode
START_S = 1_772_409_600


def city() -> Iterator[list[Encoded]]:
    """One tick's readings after another."""
    moments = [
        [reading.partition(b'"queues"')[2] for _, reading in readings]
        for rows in read_feed([FEED], site=Site()).rows
        for _, readings in encode(rows)
    ]
    width, names = len(moments[0]), [b"J%d" % number for number in range(INTERSECTIONS)]
    for tick in range(10**6):
        stamp = str(np.datetime64(START_S + 10 * tick, "s")).encode()
        form = b'{"time":"' + stamp + b'Z","intersection":"%s","queues"%s'
        yield [
            (name, form % (name, moments[(tick + 37 * (n // width)) % len(moments)][n % width]))
            for n, name in enumerate(names)
        ]


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def bare_loop(cluster: Cluster, count: int) -> np.ndarray:
    """With the worker's own fetch settings, which are faster than kafka-python's defaults."""
    options = {"max_poll_records": worker.POLL_RECORDS, "fetch_min_bytes": worker.FETCH_BYTES}
    began, read = clocks(), 0
    group = f"bare-{time.time_ns()}"
    with consumer(cluster, group_id=group, fetch_max_wait_ms=worker.LINGER_MS, **options) as client:
        client.subscribe([cluster.readings])
        while read < count:
            for records in client.poll(worker.JOIN_MS).values():
                for record in records:
                    json.loads(record.value)
                read += len(records)
        return clocks() - began


def one_worker(cluster: Cluster, count: int) -> np.ndarray:
    """Until its last batch is acknowledged."""
    stop, read, ended, send = threading.Event(), 0, clocks(), worker._Shift._send

    class NewGroup(Cluster):
        group = f"workers-{time.time_ns()}"

    def counting(shift: Any, packer: Any) -> None:
        nonlocal read, ended
        send(shift, packer)
        read, ended = read + len(packer._offsets), clocks()
        if read >= count:
            stop.set()

    began, worker._Shift._send = clocks(), counting
    worker.Worker(NewGroup(cluster.servers, cluster.prefix)).run(stop)
    worker._Shift._send = send
    return ended - began


def records(cluster: Cluster, topic: str) -> Iterator[Any]:
    with consumer(cluster) as client:
        client.assign([log := TopicPartition(topic, 0)])
        end = client.end_offsets([log])[log]
        while client.position(log) < end:
            yield from client.poll(1000).get(log, [])


def compare_worker(cluster: Cluster) -> None:
    count = BACKLOG_TICKS * INTERSECTIONS
    with sending(cluster) as sender:
        for _, readings in zip(range(BACKLOG_TICKS), city(), strict=False):
            sender.send(readings)
    ensure_topics(cluster, cluster.batches, cluster.dead_letters)
    bare, ours = [], []
    for round_ in range(ROUNDS):
        bare.append(bare_loop(cluster, count))
        ours.append(one_worker(cluster, count))
        if not round_:
            log = list(records(cluster, cluster.batches))
    (bare_s, bare_cpu), (our_s, our_cpu) = np.median(bare, axis=0), np.median(ours, axis=0)
    merge, began = Merge(sqlite3.connect(":memory:"), Site(tick_s=10), 10), time.process_time()
    for record in log:
        list(merge.add(Batch.unpack(record.value), appended=record.timestamp / 1000))
    merge_cpu = time.process_time() - began
    print(f"{count:,} readings of {len(readings[0][1])} bytes, the median of {ROUNDS} rounds")
    print(f"bare loop   {count / bare_s:9,.0f} a second  {1e6 * bare_cpu / count:5.1f} µs of CPU")
    print(f"one worker  {count / our_s:9,.0f} a second  {1e6 * our_cpu / count:5.1f} µs of CPU")
    print(f"            {bare_s / our_s:9.0%} by the clock, {bare_cpu / our_cpu:.0%} by CPU time")
    packed = sum(len(record.value) for record in log) / count
    print(f"the merge   {1e6 * merge_cpu / count:.1f} µs of CPU and {packed:.0f} bytes a reading")


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def scrape(port: int) -> dict[str, float]:
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as answer:
            families = text_string_to_metric_families(answer.read().decode())
    except OSError:
        return {}
    return {sample.name: sample.value for family in families for sample in family.samples}


def steady_load(cluster: Cluster, folder: Path, kafka_pid: int, rate: int, seconds: int) -> None:
    """The service starts cold and keeps learning. Timing begins once the first modes are out."""
    port, kafka = free_port(), ["--kafka", cluster.servers, "--topic-prefix", cluster.prefix]
    serve = ["serve", *kafka, "--no-worker", "--state", folder / "state", "--port", port]
    ensure_topics(cluster, cluster.readings)
    with (
        running([MODEWATCH, *serve, "--tick", 10], folder / "service.log") as service,
        running([MODEWATCH, "worker", *kafka], folder / "worker.log") as one,
        closing(Producer(cluster, patience_s=60, linger_ms=50, batch_size=262_144)) as producer,
    ):
        while not scrape(port).get("modewatch_kafka_up"):
            time.sleep(0.5)
        pids = {"worker": one.pid, "service": service.pid, "broker": kafka_pid}
        pids["sender"] = os.getpid()
        closings: dict[int, float] = {}
        lags: list[float] = []
        cold = 0
        due, size, began = time.time(), INTERSECTIONS // SLICES, None
        for tick, readings in enumerate(city()):
            for number in range(SLICES):
                due += size / rate
                time.sleep(max(0, due - time.time()))
                if number == CLOSING_SLICE:
                    closings[START_S + 10 * (tick - LATENESS_TICKS + 1)] = time.time()
                for key, reading in readings[number * size : (number + 1) * size]:
                    producer.send(cluster.readings, reading, key=key)
                producer.confirm()
            metrics = scrape(port)
            if began:
                lags.append(metrics["modewatch_kafka_lag_records"])
                if (elapsed := time.time() - began) >= seconds:
                    break
            elif not metrics["modewatch_library_version"]:
                cold = tick
            elif tick >= cold + SETTLING_TICKS:
                began = due = time.time()
                before = {name: cpu_s(pid) for name, pid in pids.items()}
        used = {name: cpu_s(pid) - before[name] for name, pid in pids.items()}
        time.sleep(5)
    announced: dict[int, float] = {}
    types: dict[int, Counter[str]] = defaultdict(Counter)
    for record in records(cluster, cluster.events):
        type_, time_s, *_ = json.loads(record.value)["id"].split("/")
        # A new library is dated by the start of its first tick, and other events by the end.
        end = int(time_s) + (10 if type_ == "library_changed" else 0)
        announced[end] = record.timestamp / 1000
        types[end][type_] += 1
    delays = [
        announced[end] - closed
        for end, closed in closings.items()
        if end in announced and closed >= began
    ]
    burst = max(announced[end] - closings[end] for end in announced if closings[end] < began)
    count, third = len(lags) * INTERSECTIONS, len(lags) // 3
    print(f"{count / elapsed:,.0f} readings a second for {elapsed:.0f} s")
    print(
        f"lag: {statistics.fmean(lags[:third]):,.0f} records in the first third, "
        f"{statistics.fmean(lags[-third:]):,.0f} in the last, at most {max(lags):,.0f}"
    )
    p50, p99 = np.percentile(delays, [50, 99])
    print(
        f"from sending the readings that close a tick to its last event, over {len(delays)} ticks: "
        f"median {p50:.2f} s, 99th percentile {p99:.2f} s, at most {max(delays):.2f} s"
    )
    timed = [end for end in announced if closings[end] >= began]
    for end in sorted(timed, key=lambda end: closings[end] - announced[end])[:3]:
        print(f"  {announced[end] - closings[end]:.2f} s for {dict(types[end])}")
    print(f"before that, while every intersection got its first verdict: at most {burst:.2f} s")
    print("µs of CPU a reading:", ", ".join(f"{n} {1e6 * s / count:.1f}" for n, s in used.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=10_000, help="readings a second")
    parser.add_argument("--seconds", type=int, default=300)
    parser.add_argument("--only", choices=["worker", "steady"])
    arguments, port = parser.parse_args(), free_port()
    cluster = Cluster(f"127.0.0.1:{port}")
    with tempfile.TemporaryDirectory() as folder, broker(Path(folder), port) as kafka:
        if arguments.only != "steady":
            compare_worker(replace(cluster, prefix="backlog"))
        if arguments.only != "worker":
            steady_load(cluster, Path(folder), kafka.pid, arguments.rate, arguments.seconds)
    print(f"load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
