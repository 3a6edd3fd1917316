"""The real runner, binner, engine and store behind each source, on a clock that the test turns."""

import io
import json
import random
import zlib
from contextlib import ExitStack
from datetime import UTC, datetime
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl

from modewatch.services.server.status import StatusBuilder
from modewatch.services.views.plain_feed import write_history
from modewatch.streaming.events import DetectorFault
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.refit.backfill import add_to_history
from modewatch.streaming.runner.loop import Observer, Runner
from modewatch.streaming.site import Site
from modewatch.streaming.sources import http
from modewatch.streaming.sources.kafka.batch import BATCH_KEY, OffsetRange, Packer
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.sources.kafka.consumer import KafkaSource
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog
from modewatch.streaming.store.history import History

START = 1_772_409_600  # 2026-03-02 00:00 UTC
DAY = 86_400
TOWN = "ABCDEFGH"


def reading(second, intersection="A", **queues):
    """By default, a queue that depends on the place and time, and looks alive."""
    lively = {"n": zlib.crc32(f"{second}{intersection}".encode()) % 400 / 10}
    time = datetime.fromtimestamp(START + second, UTC).isoformat()
    return {"time": time, "intersection": intersection, "queues": queues or lively}


def town(seconds, names=TOWN):
    return [reading(second, name) for second in seconds for name in names]


def exported(store):
    """What `export history` prints, with times in seconds from the start."""
    write_history(store, file := io.BytesIO(), start=-(2**62), end=2**62)
    ids = dict.fromkeys(("intersection", "approach"), pl.String)
    table = pl.read_csv(file.getvalue(), schema_overrides=ids, infer_schema_length=None)
    second = pl.col("time").str.to_datetime("%FT%T%:z").dt.epoch("s") - START
    return table.with_columns(second).rows()


def moments(store):
    """The rows that learning reads, with the columns by name."""
    history, approaches = History(store, store.site().tick_s), store.approaches()
    rows = history.read(
        history.starts(), np.array(sorted(range(len(approaches)), key=approaches.__getitem__))
    )
    return rows.start, rows.moments[:, :, ~np.isnan(rows.level).all(0)]


def learned(readings, folder, **site):
    """The export and the moments of a folder that has been given the readings as a file."""
    folder.mkdir()
    (folder / "feed.jsonl").write_text("\n".join(map(json.dumps, readings)))
    feed = read_feed([folder / "feed.jsonl"], site=Site(**site), measure=site.get("measure"))
    with Store.writing(folder, repeatable=True) as store:
        store.save(feed.site)
        add_to_history(store, feed, lambda _: None)
        return exported(store), moments(store)


class Driven(ExitStack, Observer):
    """Times are seconds after START. `now` is far later where a recording is sent."""

    def __init__(self, folder, *, now=0, free_measure=False, **site):
        super().__init__()
        self.folder, self.now, self.free_measure, self.cells = folder, now, free_measure, {}
        self.closings = {}
        """The time at which each tick closed, by its start."""
        if not Store.exists(folder):
            with Store.writing(folder) as store:
                store.save(Site(**{"tick_s": 10} | site))
                store.commit()
        self.start()

    def start(self):
        self.store = self.enter_context(Store.writing(self.folder, repeatable=True))
        self.pipeline = Pipeline(self.store)
        self.source = self.open_source()
        refitter = SimpleNamespace(cut=lambda ticks: [ticks], poll_jobs=bool)
        self.runner = Runner(self.pipeline, self.source, refitter, self)

    def restart(self, *, after_s=0):
        """As after a kill."""
        self.close()
        self.now += after_s
        self.start()

    def stepped(self, ticks, seconds):
        for number, values in zip(ticks.numbers.tolist(), ticks.values, strict=True):
            second = number * self.pipeline.tick_s - START
            self.closings[second] = self.now
            for column in np.flatnonzero(~np.isnan(values)):
                self.cells[second, *ticks.approaches[column]] = round(float(values[column]), 3)

    def wait(self, seconds, step=5):
        for _ in range(0, seconds, step):
            self.now += step
            self.send([])
        return self

    def live(self, seconds, make=town):
        """Send each tick's readings as it begins."""
        for second in seconds:
            self.send(make([second]))
            self.wait(self.pipeline.tick_s)
        return self

    @property
    def outcomes(self):
        return self.pipeline.progress.outcomes

    @property
    def closed_s(self):
        """The end of the last tick."""
        return self.pipeline.time and self.pipeline.time - START

    @property
    def coverage(self):
        return StatusBuilder(self.pipeline).status().network.coverage

    def history(self):
        self.runner.commit()
        return exported(self.store)

    def faults(self):
        """Those that are open, by intersection."""
        events = self.pipeline.open_episodes.open(DetectorFault)
        return {e.scope: (e.fault, e.offset_s) for e in events}

    def reasons(self):
        self.runner.commit()
        return [rejection.reason for rejection in EventLog(self.store).rejections()]


class Http(Driven):
    def open_source(self):
        self.enter_context(patch.object(http, "POLL_S", 0))
        options = {"free_measure": self.free_measure, "clock": lambda: START + self.now}
        return http.HttpSource(self.pipeline, **options)

    def send(self, readings):
        answer = readings and self.source.submit(json.dumps(readings).encode())
        self.runner.turn()
        self.receipt = answer and answer.result(0)
        return self


class Kafka(Driven):
    """Partitions of records, a worker's packer, and the log of its batches."""

    def __init__(self, folder, *, partitions=4, **options):
        self.records, self.read = [[] for _ in range(partitions)], [0] * partitions
        self.log, self.epoch = [], 0
        super().__init__(folder, **options)

    def open_source(self):
        source = KafkaSource(self.pipeline, Cluster("unused:1"), free_measure=self.free_measure)

        def poll():
            for record in self.log[source._position.offset :]:
                yield from source.take(record)

        source.poll = poll
        return source

    def send(self, readings):
        return self.append(readings).work()

    def append(self, values, partition=None):
        for value in values:
            where = partition
            if where is None:
                where = sum(value.get("intersection", value.get("DeviceId")).encode()) % len(
                    self.records
                )
            self.records[where].append(self.record(self.records[where], json.dumps(value).encode()))
        return self

    def work(self, partitions=None, most=10_000, *, blocked=()):
        """Pass on some of what has come. `blocked` partitions end at an open transaction."""
        packer = Packer(topic_id="t", partitions=len(self.records))
        for number in range(len(self.records)) if partitions is None else partitions:
            records, start = self.records[number], self.read[number]
            end = start if number in blocked else min(len(records), start + most)
            span = OffsetRange(
                number, start, end, caught_up=end == len(records) and number not in blocked
            )
            self.read[number] += packer.add(span, records[start:end], now=START + self.now)
        self.log.append(self.record(self.log, packer.pack(), BATCH_KEY))
        self.runner.turn()
        return self

    def record(self, log, value, key=None):
        stamp = {"timestamp": int(1000 * (START + self.now)), "timestamp_type": 1}
        return SimpleNamespace(
            offset=len(log), leader_epoch=self.epoch, key=key, value=value, **stamp
        )


def shuffled(readings, rng: random.Random, slack_s):
    def when(item):
        return datetime.fromisoformat(item["time"]).timestamp() + rng.uniform(0, slack_s)

    return sorted(readings, key=when)
