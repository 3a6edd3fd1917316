"""Modewatch's own commands as processes, on one test's topics."""

import json
import os
import re
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta

import httpx
from kafka import KafkaAdminClient, TopicPartition
from kafka.errors import KafkaError

from deploy.stack import free_port
from modewatch.streaming.sources.kafka.clients import Producer, consumer
from tests import forked
from tests.services.running import metric, status, until

LONG = bool(os.environ.get("MODEWATCH_LONG_FAULTS"))
THREE_BROKERS = os.environ.get("MODEWATCH_BROKERS") == "3"
SESSION_S = 3


def exports(modewatch, state):
    return {n: modewatch("export", n, "--state", state).stdout for n in ("timeline", "transitions")}


def later(reading, seconds, **changes):
    time = datetime.fromisoformat(reading["time"]) + timedelta(seconds=seconds)
    return reading | {"time": time.isoformat()} | changes


def records(cluster, topic):
    with consumer(cluster, fetch_max_wait_ms=50, max_poll_records=10_000) as client:
        partitions = [TopicPartition(topic, n) for n in client.partitions_for_topic(topic)]
        if not partitions:
            return []
        client.assign(partitions)
        ends, found = client.end_offsets(partitions), []
        while any(client.position(partition) < ends[partition] for partition in partitions):
            found += [record for polled in client.poll(200).values() for record in polled]
        return found


class Rig(ExitStack):
    def __init__(self, modewatch, cluster, folder):
        super().__init__()
        self.modewatch, self.cluster = modewatch, cluster
        self.folder, self.state, self.port = folder, folder / "state", free_port()
        self.client = self.enter_context(httpx.Client(trust_env=False, timeout=60))
        config = folder / "client.properties"
        config.write_text(f"session.timeout.ms={1000 * SESSION_S}")
        self.options = ["--kafka", cluster.servers, "--topic-prefix", cluster.prefix]
        self.options += ["--kafka-config", config]

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.cluster.servers))

    def make_topic(self, partitions, name="readings"):
        """As an administrator would, with the broker's defaults."""
        layout = {"num_partitions": partitions, "replication_factor": -1}
        with self.admin() as admin:
            admin.create_topics({getattr(self.cluster, name): layout}, wait_for_metadata=True)

    def start(self, command, *arguments):
        return self.run(command, *self.options, *arguments)

    def run(self, command, *arguments):
        """Without the options for Kafka."""
        log = self.folder / f"{command}.log"
        return self.enter_context(forked.running([command, *arguments], log, log))

    def serve(self, *arguments):
        return self.start("serve", "--state", self.state, "--port", self.port, *arguments)

    def send(self, readings, *, partition=lambda reading: None):
        """A reading that is no dict is sent as it is."""
        options = {"patience_s": 60, "batch_size": 200_000, "linger_ms": 100}
        with closing(Producer(self.cluster, **options)) as producer:
            for reading in readings:
                key, value, where = b"key", reading, None
                if isinstance(reading, dict):
                    key, value = reading["intersection"].encode(), json.dumps(reading).encode()
                    where = partition(reading)
                producer.send(self.cluster.readings, value, key=key, partition=where)
            producer.confirm()

    def get(self, path):
        """From the service, which may be down."""
        try:
            return self.client.get(f"http://127.0.0.1:{self.port}{path}")
        except httpx.TransportError:
            return httpx.Response(599, json={})

    def status(self):
        return status(self)

    def metric(self, series):
        return metric(self, series)

    def exports(self):
        return exports(self.modewatch, self.state)

    def events(self):
        lines = self.modewatch("export", "events", "--state", self.state).stdout.splitlines()
        return list(map(json.loads, lines))

    def published(self):
        """The events on Kafka, without repeats."""
        events = [json.loads(record.value) for record in records(self.cluster, self.cluster.events)]
        return list({event["id"]: event for event in events}.values())

    def ready(self):
        self.until(lambda: self.get("/readyz").is_success)

    def reaches(self, reading, *, tick_s=10):
        """Wait for a reading's tick to close."""
        end = datetime.fromisoformat(reading["time"]) + timedelta(seconds=tick_s)
        self.until(lambda: (t := self.status().get("time")) and datetime.fromisoformat(t) >= end)

    def members(self, count):
        def settled():
            with suppress(KafkaError):
                (group,) = admin.describe_groups([self.cluster.group]).values()
                return group["group_state"] == "Stable" and len(group["members"]) == count

        with self.admin() as admin:
            self.until(settled)

    def log(self, command):
        return (self.folder / f"{command}.log").read_text()

    def until(self, condition, **options):
        def explain():
            logs = [
                f"{path.name}\n{path.read_text()[-2000:]}" for path in self.folder.glob("*.log")
            ]
            lag = re.findall("^modewatch_(?:kafka|readings).*", self.get("/metrics").text, re.M)
            return "\n".join([*logs, *lag])

        return until(condition, explain=explain, **options)
