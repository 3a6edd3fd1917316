"""Modewatch's own commands as processes, on one test's topics."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, closing, suppress
from datetime import datetime, timedelta

import httpx
from kafka import KafkaAdminClient
from kafka.errors import KafkaError
from prometheus_client.parser import text_string_to_metric_families

from deploy.stack import MODEWATCH, free_port, running
from modewatch.streaming.kafka.clients import Producer
from tests.streaming.kafka.topics import until

LONG = bool(os.environ.get("MODEWATCH_LONG_FAULTS"))
SESSION_S = 3


def modewatch(*arguments):
    result = subprocess.run([MODEWATCH, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def exports(state):
    return {n: modewatch("export", n, "--state", state) for n in ("timeline", "transitions")}


def later(reading, seconds, **changes):
    time = datetime.fromisoformat(reading["time"]) + timedelta(seconds=seconds)
    return reading | {"time": time.isoformat()} | changes


class Rig(ExitStack):
    def __init__(self, cluster, folder):
        super().__init__()
        self.cluster, self.folder, self.state = cluster, folder, folder / "state"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        config = folder / "client.properties"
        config.write_text(f"session.timeout.ms={1000 * SESSION_S}")
        self.options = ["--kafka", cluster.servers, "--topic-prefix", cluster.prefix]
        self.options += ["--kafka-config", config]

    def admin(self):
        return closing(KafkaAdminClient(bootstrap_servers=self.cluster.servers))

    def make_topic(self, partitions):
        """As an administrator would, with the broker's defaults."""
        layout = {"num_partitions": partitions, "replication_factor": 1}
        with self.admin() as admin:
            admin.create_topics({self.cluster.readings: layout}, wait_for_metadata=True)

    def start(self, command, *arguments):
        line = [MODEWATCH, command, *self.options, *arguments]
        return self.enter_context(running(line, self.folder / f"{command}.log"))

    def serve(self, *arguments):
        return self.start("serve", "--state", self.state, "--port", self.port, *arguments)

    def send(self, readings, *, partition=lambda reading: None):
        """A reading that is no dict is sent as it is."""
        with closing(Producer(self.cluster, patience_s=60, batch_size=200_000)) as producer:
            for reading in readings:
                key, value, where = b"key", reading, None
                if isinstance(reading, dict):
                    key, value = reading["intersection"].encode(), json.dumps(reading).encode()
                    where = partition(reading)
                producer.send(self.cluster.readings, value, key=key, partition=where)
            producer.confirm()

    def get(self, path):
        try:
            return httpx.get(self.url + path, timeout=30, trust_env=False)
        except httpx.TransportError:
            return httpx.Response(599, json={})

    def status(self):
        return self.get("/api/v1/status").json()

    def metric(self, name):
        families = text_string_to_metric_families(self.get("/metrics").text.removeprefix("{}"))
        return next((s.value for f in families for s in f.samples if s.name == name), None)

    def ready(self):
        self.until(lambda: self.get("/readyz").is_success)

    def reaches(self, reading, *, tick_s=10):
        """Wait for a reading's tick to close."""
        end = datetime.fromisoformat(reading["time"]) + timedelta(seconds=tick_s)
        self.until(lambda: (t := self.status().get("time")) and datetime.fromisoformat(t) >= end)

    def members(self, count):
        def settled():
            with suppress(KafkaError), self.admin() as admin:
                (group,) = admin.describe_groups([self.cluster.group]).values()
                return group["group_state"] == "Stable" and len(group["members"]) == count

        self.until(settled)

    def log(self, command):
        return (self.folder / f"{command}.log").read_text()

    def until(self, check, **options):
        def explain():
            logs = [
                f"{path.name}\n{path.read_text()[-2000:]}" for path in self.folder.glob("*.log")
            ]
            lag = re.findall("^modewatch_(?:kafka|readings).*", self.get("/metrics").text, re.M)
            return "\n".join([*logs, *lag])

        return until(check, explain=explain, **options)
