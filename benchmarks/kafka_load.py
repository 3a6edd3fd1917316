"""A worker beside a bare consumer, and the whole path from Kafka to Kafka under a steady load.

The city has 10,000 intersections: copies of the bundled SUMO recording, each at another hour of it.
The broker is one node on the same machine.

First, a worker and a bare kafka-python loop that calls `json.loads` each work off the same backlog,
with the same settings for fetching and for collecting garbage. The figures are medians of three
rounds. The merge then takes the worker's batches, and saves after each that closes a tick.

Second, the city is sent at ten times real time to one worker and a service that starts cold and
keeps learning. Timing begins once every intersection has its first mode. The service's time
includes the engine and the store, and leaves out the learning job, which has a process of its own.
"""

import gc
import json
import os
import statistics
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.data import markdown
from deploy.stack import MODEWATCH, broker, free_port, running
from modewatch.simulators.demo import FEED
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.site import Site
from modewatch.streaming.sources.kafka import worker
from modewatch.streaming.sources.kafka.clients import Producer, consumer, ensure_topics
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.sources.kafka.consumer import KafkaSource
from modewatch.streaming.sources.senders import Encoded, encode, sending
from modewatch.streaming.store import Store

INTERSECTIONS = 10_000
BACKLOG_TICKS = 40
ROUNDS = 3
TO_A_RECORD = 100
RATE, SECONDS = 10_000, 120  # of the steady load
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
    options = {"max_poll_records": worker.POLL_RECORDS, "fetch_min_bytes": worker.FETCH_BYTES}
    gc.set_threshold(worker.YOUNG_OBJECTS)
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
    stop, read, ended, send = threading.Event(), 0, clocks(), worker._Session._send

    class NewGroup(Cluster):
        group = f"workers-{time.time_ns()}"

    def counting(shift: Any, packer: Any) -> None:
        nonlocal read, ended
        send(shift, packer)
        if not stop.is_set() and (read := read + len(packer._builder)) >= count:
            shift._producer.confirm()
            ended = clocks()
            stop.set()

    began, worker._Session._send = clocks(), counting
    worker.Worker(NewGroup(cluster.servers, cluster.prefix)).run(stop)
    worker._Session._send = send
    return ended - began


def records(cluster: Cluster, topic: str) -> Iterator[Any]:
    with consumer(cluster) as client:
        client.assign([log := TopicPartition(topic, 0)])
        end = client.end_offsets([log])[log]
        while client.position(log) < end:
            yield from client.poll(1000).get(log, [])


def merge(cluster: Cluster, log: list[Any]) -> float:
    """The processor time from batches to ticks."""
    with tempfile.TemporaryDirectory() as folder, Store.writing(Path(folder)) as store:
        store.save(Site(tick_s=10))
        source, began = KafkaSource(Pipeline(store), cluster), time.process_time()
        for record in log:
            if [delivery for delivery in source.take(record) if delivery.ticks]:
                source.save()
        return time.process_time() - began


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
    merge_cpu, packed_cluster = (
        merge(cluster, log),
        replace(cluster, prefix=f"{cluster.prefix}-many"),
    )
    with sending(packed_cluster) as sender:
        for _, tick in zip(range(BACKLOG_TICKS), city(), strict=False):
            parts = (
                tick[first : first + TO_A_RECORD] for first in range(0, len(tick), TO_A_RECORD)
            )
            sender.send([(part[0][0], b"\n".join(text for _, text in part)) for part in parts])
    many = [one_worker(packed_cluster, count) for _ in range(ROUNDS)]
    medians = {"A bare loop": np.median(bare, axis=0), "One worker": np.median(ours, axis=0)}
    medians[f"One worker, with {TO_A_RECORD} readings to a record"] = np.median(many, axis=0)
    rows = [
        (name, f"{count / wall_s:,.0f}", f"{1e6 * used_s / count:.1f} µs")
        for name, (wall_s, used_s) in medians.items()
    ]
    rows.append(("The service's merge", "", f"{1e6 * merge_cpu / count:.1f} µs"))
    markdown([f"Working off {count:,} readings", "Readings a second", "Processor time each"], rows)
    sent = statistics.fmean(len(reading) for _, reading in readings)
    packed = sum(len(record.value) for record in log) / count
    print(f"A reading has {sent:.0f} bytes in `readings`, and {packed:.0f} in `batches`.\n")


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


def steady_load(cluster: Cluster, folder: Path, kafka_pid: int) -> None:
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
        closings: dict[int, float] = {}
        lags: list[float] = []
        cold = 0
        due, size, began = time.time(), INTERSECTIONS // SLICES, None
        for tick, readings in enumerate(city()):
            for number in range(SLICES):
                due += size / RATE
                time.sleep(max(0, due - time.time()))
                if number == CLOSING_SLICE:
                    closings[START_S + 10 * (tick - LATENESS_TICKS + 1)] = time.time()
                for key, reading in readings[number * size : (number + 1) * size]:
                    producer.send(cluster.readings, reading, key=key)
                producer.confirm()
            metrics = scrape(port)
            if began:
                lags.append(metrics["modewatch_kafka_lag_records"])
                if (elapsed := time.time() - began) >= SECONDS:
                    break
            elif not metrics["modewatch_library_version"]:
                cold = tick
            elif tick >= cold + SETTLING_TICKS:
                began = due = time.time()
                before = {name: cpu_s(pid) for name, pid in pids.items()}
        used = {name: cpu_s(pid) - before[name] for name, pid in pids.items()}
        time.sleep(5)
    announced: dict[int, float] = {}
    for record in records(cluster, cluster.events):
        type_, time_s, *_ = json.loads(record.value)["id"].split("/")
        # A new library is dated by the start of its first tick, and other events by the end.
        end = int(time_s) + (10 if type_ == "library_changed" else 0)
        announced[end] = record.timestamp / 1000
    delays = [
        announced[end] - closed
        for end, closed in closings.items()
        if end in announced and closed >= began
    ]
    burst = max(announced[end] - closings[end] for end in announced if closings[end] < began)
    count, third = len(lags) * INTERSECTIONS, len(lags) // 3
    first, last = statistics.fmean(lags[:third]), statistics.fmean(lags[-third:])
    p50, p99 = np.percentile(delays, [50, 99])
    each = ", ".join(f"{name} {1e6 * used_s / count:.0f} µs" for name, used_s in used.items())
    rows = [
        ("Lag in the first third, and in the last", f"{first:,.0f} and {last:,.0f} records"),
        (
            "From sending the readings that close a tick to its last event on Kafka",
            f"Median {p50:.2f} s, 99th percentile {p99:.2f} s, over {len(delays)} ticks",
        ),
        ("The same while all intersections get their first mode", f"At most {burst:.2f} s"),
        ("Processor time a reading", each.capitalize()),
    ]
    markdown([f"At {count / elapsed:,.0f} readings a second for {elapsed:.0f} s", ""], rows)


def main() -> None:
    cluster = Cluster(f"127.0.0.1:{(port := free_port())}")
    with tempfile.TemporaryDirectory() as folder, broker(Path(folder), port) as kafka:
        compare_worker(replace(cluster, prefix="backlog"))
        steady_load(cluster, Path(folder), kafka.pid)


if __name__ == "__main__":
    main()
