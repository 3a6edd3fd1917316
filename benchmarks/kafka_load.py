"""A worker beside a bare consumer, and the whole path from Kafka to Kafka under a steady load.

The cities have 10,000 and 100,000 intersections: copies of the bundled SUMO recording, each at
another hour of it. The broker is one node on the same machine.

First, a worker and a bare kafka-python loop that calls `json.loads` each work off the same backlog,
with the same settings for fetching and for collecting garbage. The figures are medians of three
rounds, and include connecting. On records of 100 readings, the target is twice the bare loop.

Second, a service that has learned half an hour of its city, in 20 zones, works off five minutes of
backlog and keeps learning. Then both cities get 10,000 records a second through one worker, which
is real time for the larger one. Its targets are a tick with its commit in 1 s, flat lag and 4 GB.
"""

import gc
import json
import os
import tempfile
import threading
import time
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import starmap
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from kafka import TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.data import markdown
from deploy.stack import MODEWATCH, broker, free_port, running
from modewatch.models.measures import Measure
from modewatch.simulators.demo import FEED
from modewatch.simulators.planted_feeds import MONDAY
from modewatch.simulators.planted_season import grid
from modewatch.streaming.binning.measurements import Measurements
from modewatch.streaming.edits.zone_import import ImportZones
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.refit.job import learn
from modewatch.streaming.site import Site
from modewatch.streaming.sources.kafka import worker
from modewatch.streaming.sources.kafka.clients import Producer, consumer, ensure_topics
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.sources.senders import Encoded, encode, sending
from modewatch.streaming.store import Store
from modewatch.streaming.ticks import Approach, Ticks

SHAPES = (100, 100), (400, 250)  # of the cities' grids
BACKLOG, ROUNDS, TO_A_RECORD = 800_000, 3, 100
TICK_S, ZONES = 10, 20
LEARNED_TICKS, BACKLOG_TICKS = 180, 30
RATE, SECONDS, AT_ONCE = 10_000, 120, 500  # of the steady load
LATENESS_TICKS = 4  # a tick closes when a quarter of the fourth after it is heard
FIRST_TICK = MONDAY // TICK_S


class City:
    def __init__(self, columns: int, rows: int) -> None:
        self.shape, self.size = (columns, rows), columns * rows
        self._rows = Measurements.join([*read_feed([FEED], site=Site()).rows])
        self._names = [b"J%d" % number for number in range(self.size)]
        self._moments = [
            [reading.partition(b'"queues"')[2] for _, reading in readings]
            for _, readings in encode(self._rows)
        ]
        copies, self._originals = np.divmod(np.arange(self.size), len(self._moments[0]))
        self._shifts = 37 * copies

    def readings(self, tick: int) -> list[Encoded]:
        stamp = str(np.datetime64(TICK_S * (FIRST_TICK + tick), "s")).encode()
        form = b'{"time":"' + stamp + b'Z","intersection":"%s","queues"%s'
        moments = ((tick + self._shifts) % len(self._moments)).tolist()
        return [
            (name, form % (name, self._moments[moment][original]))
            for name, moment, original in zip(
                self._names, moments, self._originals.tolist(), strict=True
            )
        ]

    def packed(self, tick: int) -> list[Encoded]:
        readings = self.readings(tick)
        parts = (readings[n : n + TO_A_RECORD] for n in range(0, self.size, TO_A_RECORD))
        return [(part[0][0], b"\n".join(text for _, text in part)) for part in parts]

    def ticks(self, count: int) -> Iterator[Ticks]:
        """The same values as the first readings have."""
        recorded = self._rows.fold(TICK_S, Measure.QUEUE_M)
        originals = np.unique([a.intersection for a in recorded.approaches], return_inverse=True)[1]
        places, columns = np.nonzero(self._originals[:, None] == originals)
        approaches = tuple(
            Approach(f"J{place}", recorded.approaches[column].name)
            for place, column in zip(places.tolist(), columns.tolist(), strict=True)
        )
        for ticks in np.arange(count).reshape(-1, 6):
            moments = (ticks[:, None] + self._shifts[places]) % len(recorded)
            yield Ticks(FIRST_TICK + ticks, approaches, recorded.values[moments, columns])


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


def compare_worker(cluster: Cluster, city: City) -> dict[str, str]:
    many = replace(cluster, prefix=f"{cluster.prefix}-many")
    for own, form in (cluster, city.readings), (many, city.packed):
        ensure_topics(own, own.batches, own.dead_letters)
        with sending(own) as sender:
            for tick in range(BACKLOG // city.size):
                sender.send(form(tick))
    rounds = [
        (bare_loop(cluster, BACKLOG), one_worker(cluster, BACKLOG), one_worker(many, BACKLOG))
        for _ in range(ROUNDS)
    ]
    (bare_s, _), *ours = np.median(rounds, axis=0)
    single, packed = (
        f"{BACKLOG / wall_s:,.0f}, or {bare_s / wall_s:.2f} times, at {1e6 * cpu / BACKLOG:.1f} µs"
        for wall_s, cpu in ours
    )
    return {
        "A bare loop": f"{BACKLOG / bare_s:,.0f}",
        "One worker, and its CPU time a reading": single,
        f"The same with {TO_A_RECORD} readings to a record": packed,
    }


def learn_city(city: City, folder: Path) -> None:
    with Store.writing(folder) as store:
        store.save(Site(tick_s=TICK_S))
        store.save(grid(*city.shape))
        pipeline = Pipeline(store)
        for ticks in city.ticks(LEARNED_TICKS):
            pipeline.feed(ticks)
            pipeline.write()
        pipeline.commit()
        groups = enumerate(np.split(np.arange(city.size), ZONES), start=1)
        ImportZones(zones={f"Z{z}": [f"J{n}" for n in own] for z, own in groups}).apply(store)
        if not (result := learn(store)):
            raise RuntimeError("nothing was learned")
        result.apply(store)
        store.commit()


def cpu_s(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_gb(pid: int | str) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1e6


def scrape(port: int) -> dict[str, float]:
    try:
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics", timeout=30) as answer:
            families = text_string_to_metric_families(answer.read().decode())
    except OSError:
        return {}
    return {sample.name: sample.value for family in families for sample in family.samples}


def send_steadily(cluster: Cluster, city: City, closings: dict[int, float]) -> Iterator[None]:
    """Yields each second. `closings` gets, by a tick's end, when its closing readings were sent."""
    first, due = LEARNED_TICKS + BACKLOG_TICKS, time.time()
    with closing(Producer(cluster, patience_s=60, linger_ms=50, batch_size=262_144)) as producer:
        for tick in range(first, first + SECONDS * RATE // city.size):
            readings = city.readings(tick)
            for sent in range(AT_ONCE, city.size + 1, AT_ONCE):
                time.sleep(max(0, (due := due + AT_ONCE / RATE) - time.time()))
                if sent == city.size // 4:
                    closings[TICK_S * (FIRST_TICK + tick - LATENESS_TICKS + 1)] = time.time()
                for key, reading in readings[sent - AT_ONCE : sent]:
                    producer.send(cluster.readings, reading, key=key)
                producer.confirm()
                if not sent % RATE:
                    yield


def announcements(cluster: Cluster) -> dict[int, float]:
    """By a tick's end, when its last event reached Kafka."""
    announced = {}
    for record in records(cluster, cluster.events):
        type_, time_s, *_ = json.loads(record.value)["id"].split("/")
        # A new library is dated by the start of its first tick, and other events by the end.
        announced[int(time_s) + TICK_S * (type_ == "library_changed")] = record.timestamp / 1000
    return announced


def steady_load(cluster: Cluster, city: City, state: Path) -> dict[str, str]:
    port, kafka = free_port(), ["--kafka", cluster.servers, "--topic-prefix", cluster.prefix]
    serve = ["serve", *kafka, "--no-worker", "--state", state, "--port", port]
    with sending(cluster) as sender:
        for tick in range(LEARNED_TICKS, LEARNED_TICKS + BACKLOG_TICKS):
            sender.send(city.packed(tick))
            sender.flush()
    with (
        running([MODEWATCH, *serve], state.with_suffix(".service.log")) as service,
        running([MODEWATCH, "worker", *kafka], state.with_suffix(".worker.log")) as one,
    ):
        started, caught_up = time.time(), "modewatch_kafka_caught_up_timestamp_seconds"
        while time.time() - (before := scrape(port)).get(caught_up, 0) > 2:
            if service.poll() is not None:
                raise RuntimeError(state.with_suffix(".service.log").read_text())
            time.sleep(0.5)
        began, used_s, closings = time.time(), -cpu_s(service.pid), dict[int, float]()
        scrapes = [scrape(port) for _ in send_steadily(cluster, city, closings)]
        elapsed, used_s = time.time() - began, used_s + cpu_s(service.pid)
        jobs = Path(f"/proc/{service.pid}/task").glob("*/children")
        job_gb = max((peak_gb(pid) for own in jobs for pid in own.read_text().split()), default=0)
        memory = f"{peak_gb(service.pid):.2f}, {peak_gb(one.pid):.2f} and {job_gb:.2f} GB"
        time.sleep(5)
    announced = announcements(cluster)
    delays = [announced[end] - closed for end, closed in closings.items() if end in announced]
    lags = np.array_split([own["modewatch_kafka_lag_records"] for own in scrapes], 3)
    ticks, step_s, commit_s = (
        scrapes[-1][name] - before[name]
        for name in (
            "modewatch_step_duration_seconds_count",
            "modewatch_step_duration_seconds_sum",
            "modewatch_commit_duration_seconds_sum",
        )
    )
    return {
        "Starting, and working off the backlog": f"{began - started:.0f} s",
        "Records a second": f"{SECONDS * RATE / elapsed:,.0f}",
        "Lag in each third, in records": ", ".join(f"{own.mean():.0f}" for own in lags),
        "A tick with its commit, on average": f"{(step_s + commit_s) / ticks:.3f} s",
        "All of the service's CPU time, for each tick": f"{used_s / ticks:.2f} s",
        "From a tick's closing readings to its last event": (
            f"Median {np.median(delays):.2f} s, at most {max(delays):.2f} s"
        ),
        "Peak memory of the service, the worker and the refit": memory,
    }


def table(title: str, columns: dict[int, dict[str, str]]) -> None:
    rows = [(name, *(own[name] for own in columns.values())) for name in columns[min(columns)]]
    markdown([title, *(f"{size:,} intersections" for size in columns)], rows)


def main() -> None:
    cluster, workers, loads = Cluster(f"127.0.0.1:{(port := free_port())}"), {}, {}
    with tempfile.TemporaryDirectory() as folder, broker(Path(folder), port):
        for city in starmap(City, SHAPES):
            size, state = city.size, Path(folder, str(city.size))
            workers[size] = compare_worker(replace(cluster, prefix=f"backlog-{size}"), city)
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(learn_city, city, state).result()
            loads[size] = steady_load(replace(cluster, prefix=f"steady-{size}"), city, state)
    table(f"Readings a second, of {BACKLOG:,}", workers)
    table(f"A steady load for {SECONDS} s", loads)


if __name__ == "__main__":
    main()
