"""The manual's ways to start on Kafka, run as they are written but for ports and folders."""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress

import httpx
import pytest

from deploy.stack import DEPLOY, free_port, running
from modewatch.simulators.planted_feeds import PEAKS, plant, write_feed
from modewatch.streaming.sources.kafka.config import Cluster
from tests.manual import ROOT, commands
from tests.services.running import until
from tests.streaming.sources.kafka.paging import ask
from tests.streaming.sources.kafka.rig import Rig, later


@pytest.fixture(autouse=True)
def kafka(program):
    program("java"), program("mvn")


def test_no_port_is_offered_twice():
    assert len({free_port() for _ in range(500)}) == 500


def test_the_kafka_quick_start_works_and_a_live_backup_catches_up(modewatch, tmp_path, monkeypatch):
    ticks = plant(PEAKS, [("inbound", 2)], seed=1).ticks
    write_feed(tmp_path / "feed.csv", ticks, 10)
    port = free_port()
    with Rig(modewatch, Cluster(f"127.0.0.1:{port}"), tmp_path) as rig:
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PATH", f"{modewatch.path.parent}{os.pathsep}{os.environ['PATH']}")
        monkeypatch.setenv("MODEWATCH_PORT", str(rig.port))
        script = commands("kafka.md", "broker").replace("9092", str(port))
        lines = script.replace("/tmp/kafka", "kafka").replace("deploy/", f"{DEPLOY}/").splitlines()
        words = [shlex.split(line.partition("&")[0]) for line in lines]
        rig.enter_context(running(words[0], tmp_path / "broker.log"))
        service = rig.enter_context(running(words[1], tmp_path / "serve.log"))
        rig.enter_context(running(words[2], tmp_path / "worker.log"))
        rig.ready()
        subprocess.run(words[3], check=True)
        rig.until(lambda: rig.status()["tick_s"] == 10)

        (backup := tmp_path / "backup").mkdir()
        copy = commands("operations.md", "modewatch backup").replace("/var/lib/modewatch", "state")
        for _night in range(2):
            command = shlex.split(copy.replace("/backup", "backup"))[1:]
            subprocess.run([words[3][0], *command], check=True)
        assert [file.name for file in backup.iterdir()] == ["modewatch.db"]
        start = {"time": "2026-03-02T00:10:00Z", "queues": {"north": 1}}
        rig.send([later(start, s, intersection=f"K{n}") for s in (0, 90) for n in range(99)])
        rig.reaches(start)
        assert rig.status()["readings"]["accepted"] >= 6 * len(ticks) + 99
        service.kill(), service.wait()
        expected = rig.exports()
        rig.state = backup
        rig.serve()
        rig.reaches(start)
        assert rig.status()["readings"]["accepted"] >= 6 * len(ticks) + 99
        assert rig.exports() == expected


def test_make_stack_starts_everything_and_stops_on_a_signal(program, tmp_path):
    program("prometheus"), program("prometheus-alertmanager")
    assert "stack: install\n\t$(BIN)/python deploy/stack.py\n" in (ROOT / "Makefile").read_text()
    log = tmp_path / "stack.log"

    def connected():
        with suppress(httpx.HTTPError):
            series = ask(urls[1], "modewatch_kafka_up == 1")
            return series["data"]["result"]

    with running([sys.executable, DEPLOY / "stack.py"], log) as stack:
        until(lambda: "Ctrl-C" in log.read_text() or stack.poll(), timeout_s=600)
        urls = re.findall(r"http://\S+", log.read_text())
        assert len(urls) == 3, log.read_text()
        until(connected, explain=log.read_text)
        stack.terminate()
        assert stack.wait(240) == 0
