"""Whatever happens on the way, the result is that of `replay --freeze`. `make faults` does more."""

import json
import os
import random
import resource
import shutil
import signal
import socket
import sqlite3
import tempfile
import threading
import time
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest
from kafka.admin import ConfigResource
from kafka.errors import KafkaError

from modewatch.services.server.service import Service
from modewatch.streaming.events import ZoneEnded
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.sources.kafka import outbox
from modewatch.streaming.sources.kafka.batch import BATCH_KEY, OffsetRange, Packer
from modewatch.streaming.sources.kafka.clients import Producer, ensure_topics
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.sources.kafka.outbox import Outbox
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog
from tests.streaming.sources.kafka.rig import LONG, SESSION_S, THREE_BROKERS, Rig, later, records

EVENT_SCHEMA = Path(__file__).parents[4] / "docs" / "schemas" / "event.schema.json"
SERVICE = ("--freeze", "--no-worker")

long_form = pytest.mark.skipif(not LONG, reason="only in `make faults`")


def finish(rig, recording, *, partitions=(None,), duplicate=0):
    """Close the last ticks by later, empty readings, which spares waiting for silence."""
    empty = [later(r, 40, queues={}) for r in recording.readings[-recording.width :]]
    for partition in partitions:
        rig.send(empty, partition=lambda _, partition=partition: partition)
    rig.reaches(recording.readings[-1])
    counts, sent = rig.status()["readings"], len(recording.readings)
    if counts["accepted"] == sent + len(empty):  # silence came first, and closed their tick too
        sent, duplicate = sent + len(empty), duplicate + len(empty) * (len(partitions) - 1)
    assert counts == {"accepted": sent, "duplicate": duplicate, "late": 0, "rejected": 0}
    assert rig.exports() == recording.expected


def with_bad_records(readings, rng, count):
    mixed = list(readings)
    for number, at in enumerate(sorted(rng.sample(range(100, len(mixed) - 2000), count))[::-1]):
        wrong = mixed[at] | {"queues": dict.fromkeys(mixed[at]["queues"], 999)}
        kinds = [
            b'{"q":',
            None,
            json.dumps(wrong | {"note": "x" * 200_000}).encode(),
            wrong | {"time": "2199-01-01T00:00:00Z"},
            later(wrong, 7200),
            later(wrong, 86_400),
        ]
        mixed.insert(at, kinds[number % len(kinds)])
    return mixed


def is_unlocked(state):
    with closing(sqlite3.connect(state / "modewatch.db", timeout=0)) as operator:
        return bool(operator.execute("BEGIN IMMEDIATE"))


def assert_every_event_was_published(rig):
    stored = rig.events()
    published = rig.until(lambda: len(events := rig.published()) >= len(stored) and events)
    assert published[: len(stored)] == stored
    validator = jsonschema.Draft202012Validator(json.loads(EVENT_SCHEMA.read_text()))
    for event in stored:
        validator.validate(event)


@pytest.mark.parametrize("workers", [1, 2, 3] if LONG else [3])
def test_any_number_of_workers_gives_the_replays_result(rig, recording, workers):
    rig.make_topic(3)
    rig.serve("--freeze")
    for _ in range(workers - 1):
        rig.start("worker")
    rig.members(workers)
    sent = rig.modewatch("publish", recording.feed, *rig.options).stdout
    assert f"Sent {len(recording.readings):,} readings" in sent
    finish(rig, recording)
    assert_every_event_was_published(rig)


def test_a_worker_joins_and_leaves_under_load(rig, recording):
    rig.make_topic(3)
    service, first = rig.serve(*SERVICE), rig.start("worker")
    rig.members(1)
    publisher = rig.start("publish", recording.feed, "--speed", 1500)
    rig.reaches(recording.readings[0])
    rig.start("worker")
    rig.members(2)
    first.terminate()
    assert (first.wait(240), publisher.wait(240)) == (0, 0)
    finish(rig, recording)
    service.terminate()
    assert service.wait(240) == 0


@pytest.mark.parametrize("seed", range(3 if LONG else 1))
def test_kills_a_broker_restart_and_a_paused_worker_change_nothing(rig, recording, broker, seed):
    rng = random.Random(seed)
    sent = with_bad_records(recording.readings, rng, 30)
    faults = (
        ["service", "worker"] * (10 if LONG else 3)
        + ["broker"] * (1 + 2 * THREE_BROKERS)
        + ["pause"]
    )
    rng.shuffle(faults)
    service, workers = rig.serve(*SERVICE), [rig.start("worker"), rig.start("worker")]
    rig.members(2)
    for number, fault in enumerate(faults):
        part = sent[number * len(sent) // len(faults) : (number + 1) * len(sent) // len(faults)]
        rig.ready()
        rig.members(2)
        rig.send(part[: len(part) // 2])
        time.sleep(rng.uniform(0, 0.4))  # while the readings are on their way
        rng.shuffle(workers)
        if fault == "service":
            service.kill(), service.wait()
            service = rig.serve(*SERVICE)
        elif fault == "worker":
            workers[0].kill()
            workers[0] = rig.start("worker")
        elif fault == "broker":
            broker.fail(rig.cluster)
        else:
            workers[0].send_signal(signal.SIGSTOP)
        rig.send(part[len(part) // 2 :])
        if fault == "pause":
            rig.members(1)
            time.sleep(SESSION_S)
            workers[0].send_signal(signal.SIGCONT)
    rig.until(lambda: sum(rig.status().get("readings", {}).values()) >= len(sent))
    counts = {"accepted": len(recording.readings), "duplicate": 0, "late": 0, "rejected": 30}
    assert rig.status()["readings"] == counts
    assert len(records(rig.cluster, rig.cluster.readings)) == sum(counts.values())
    assert rig.exports() == recording.expected
    assert_every_event_was_published(rig)
    letters = [dict(letter.headers) for letter in records(rig.cluster, rig.cluster.dead_letters)]
    assert len({(letter["partition"], letter["offset"]) for letter in letters}) == 30
    assert [process.poll() for process in (service, *workers)] == [None] * 3


def test_a_shuffled_repeating_backlog_on_uneven_partitions_changes_nothing(rig, recording):
    rng = random.Random(0)
    names = sorted({reading["intersection"] for reading in recording.readings})
    homes = dict.fromkeys(names, (0,)) | {names[0]: (1,), names[1]: (2,), names[2]: (0, 2)}
    sent = recording.readings + rng.sample(recording.readings, 5000)
    sent.sort(key=lambda r: datetime.fromisoformat(r["time"]).timestamp() + rng.uniform(0, 30))
    rig.make_topic(3)
    rig.send(sent, partition=lambda reading: rng.choice(homes[reading["intersection"]]))
    rig.serve("--freeze")
    finish(rig, recording, partitions=range(3), duplicate=5000)


def test_a_full_disk_stops_the_service_and_it_resumes_with_nothing_lost(rig, recording):
    half = len(recording.readings) // 2
    rig.make_topic(3)
    service = rig.serve("--freeze")
    rig.send(recording.readings[:half])
    rig.reaches(recording.readings[half - 500])
    resource.prlimit(service.pid, resource.RLIMIT_FSIZE, (50_000, 50_000))
    rig.send(recording.readings[half:])
    assert service.wait(240) == 1
    assert "disk is full" in rig.log("serve").splitlines()[-1]
    assert "Traceback" not in rig.log("serve")
    rig.serve("--freeze")
    finish(rig, recording)


def test_a_broker_that_is_down_means_waiting_unready_with_one_line(modewatch, tmp_path):
    closed = socket.socket()
    closed.bind(("127.0.0.1", 0))  # and never listens
    cluster = Cluster(f"127.0.0.1:{closed.getsockname()[1]}")
    with closed, Rig(modewatch, cluster, tmp_path) as rig:
        processes = {"serve": rig.serve(), "worker": rig.start("worker")}
        rig.until(lambda: "is not available" in rig.get("/readyz").text)
        time.sleep(5)  # for another attempt to fail
        assert rig.get("/readyz").status_code == 503
        assert (rig.get("/healthz").status_code, rig.metric("kafka_up")) == (200, 0)
        assert is_unlocked(rig.state)
        for name, process in processes.items():
            process.terminate()
            assert process.wait(240) == 0
            assert rig.log(name).count("Kafka at") == 1


@long_form
def test_a_broker_that_goes_away_is_waited_for(rig, recording, broker):
    rig.make_topic(3)
    rig.serve("--freeze")
    rig.send(recording.readings[:5000])
    rig.reaches(recording.readings[4000])
    broker.kill()
    try:
        rig.until(lambda: rig.get("/readyz").status_code == 503)
    finally:
        broker.start()
    rig.send(recording.readings[5000:])
    rig.ready()
    finish(rig, recording)
    assert rig.log("serve").count("is not available") == 1


def test_a_second_service_waits_until_the_first_has_stopped(rig, recording):
    rig.make_topic(3)
    first = rig.serve("--freeze")
    rig.send(recording.readings[:2500])
    rig.reaches(recording.readings[2000])
    with Rig(rig.modewatch, rig.cluster, tmp := Path(tempfile.mkdtemp(dir=rig.folder))) as restored:
        shutil.copytree(recording.library, tmp / "state")
        restored.serve("--freeze")
        restored.until(lambda: "is in charge" in restored.get("/readyz").text)
        rig.send(recording.readings[2500:5000])
        rig.reaches(recording.readings[4500])
        first.kill(), first.wait()
        first = rig.serve("--freeze")  # a restart of its own does not wait, or hand over
        rig.send(recording.readings[5000:7500])
        rig.reaches(recording.readings[7000])
        assert (restored.get("/readyz").status_code, restored.status()["time"]) == (503, None)
        assert "in charge" not in rig.log("serve")
        first.terminate()
        assert first.wait(240) == 0
        restored.send(recording.readings[7500:])
        finish(restored, recording)
        assert restored.log("serve").count("is in charge") == 1


@pytest.mark.parametrize("all_down", [False, True])
def test_a_power_cut_that_costs_kafka_its_last_records_costs_no_later_one(
    rig, recording, broker, all_down
):
    readings, topics = recording.readings, (rig.cluster.readings, rig.cluster.batches)
    rig.make_topic(3)
    service = rig.serve("--freeze")
    rig.members(1)
    rig.send(readings[:2500])
    rig.until(
        lambda: (
            rig.metric("kafka_lag_records") == 0 and rig.metric("kafka_caught_up_timestamp_seconds")
        )
    )
    flushed = {log: log.stat().st_size for topic in topics for log in broker.logs(topic)}
    rig.send(readings[2500:5000])
    time.sleep(3)  # for the worker to read them, and commit its offsets
    rig.until(lambda: rig.metric("kafka_lag_records") == 0)
    if all_down:
        service.kill(), service.wait()
    broker.kill()
    for log, size in flushed.items():
        os.truncate(log, size)
    broker.start()
    if all_down:
        rig.send(readings[5000:10_000])  # beyond where the lost records ended
        service = rig.serve("--freeze")
    rig.send(readings[10_000 if all_down else 5000 :])
    finish(rig, recording)
    assert service.poll() is None and "has lost its records" in rig.log("serve")


@pytest.mark.skipif(not THREE_BROKERS, reason="only in `make faults`")
def test_topics_are_made_for_the_whole_cluster_though_a_broker_is_down(rig, broker):
    broker.kill(3)

    def alive():
        with suppress(KafkaError), rig.admin() as admin:
            return sum(not node["is_fenced"] for node in admin.describe_cluster()["brokers"])

    rig.until(lambda: alive() == 2)
    ensure_topics(rig.cluster, rig.cluster.batches)
    with rig.admin() as admin:
        (topic,) = admin.describe_topics([rig.cluster.batches])
        settings = admin.describe_configs([ConfigResource("TOPIC", rig.cluster.batches)])
    assert len(topic["partitions"][0]["replica_nodes"]) == 3
    assert settings["topic"][rig.cluster.batches]["min.insync.replicas"]["value"] == "2"


@long_form
@pytest.mark.parametrize("names", [["readings"], ["readings", "batches"]])
def test_topics_that_are_deleted_are_made_again_and_read_from_their_start(rig, recording, names):
    rig.make_topic(3)
    rig.serve("--freeze")
    rig.send(recording.readings[:5000])
    rig.reaches(recording.readings[4875])  # the last tick that these close
    rig.until(lambda: rig.metric("kafka_lag_records") == 0)
    with rig.admin() as admin:
        admin.delete_topics([getattr(rig.cluster, name) for name in names])
    time.sleep(1)
    ensure_topics(rig.cluster, rig.cluster.readings)
    rig.send(recording.readings[5000:])
    rig.reaches(recording.readings[-1])
    assert rig.exports() == recording.expected


def test_a_death_between_commit_and_publish_loses_no_event(rig, recording, monkeypatch):
    def die(self, producer):
        if pipeline.time:
            raise SystemExit

    rig.make_topic(3)
    rig.send(recording.readings[:5000])
    monkeypatch.setattr(Outbox, "publish", die)
    with pytest.raises(SystemExit), Store.writing(rig.state) as store:
        service = Service(pipeline := Pipeline(store), rig.cluster, freeze=True, free_measure=False)
        service.run(threading.Event(), worker=True)
    assert rig.events()
    assert records(rig.cluster, rig.cluster.events) == []
    rig.serve(*SERVICE)
    assert_every_event_was_published(rig)


def test_a_restart_goes_on_with_the_very_next_batch(rig):
    def send(offset):
        """A batch with one unreadable record, which is counted at once."""
        packer = Packer(topic_id="t", partitions=1)
        record = SimpleNamespace(
            offset=offset, leader_epoch=0, key=None, value=None, timestamp_type=0
        )
        packer.add(OffsetRange(0, offset, offset + 1, caught_up=True), [record], now=0)
        with closing(Producer(rig.cluster)) as producer:
            producer.send(rig.cluster.batches, packer.pack(), key=BATCH_KEY)
            producer.confirm()

    def serve_until(offset):
        service = rig.serve(*SERVICE)
        rig.until(lambda: rig.metric("kafka_up"))
        send(offset)
        rig.until(lambda: rig.status()["readings"]["rejected"] == offset + 1)
        service.terminate()
        assert service.wait(240) == 0

    serve_until(0)
    send(1)
    serve_until(2)
    assert rig.modewatch("export", "rejections", "--state", rig.state).stdout.count("offset") == 3


def test_an_edit_while_events_are_on_their_way_stops_nothing(tmp_path, cluster, monkeypatch):
    class Editing(Producer):
        def confirm(self):
            super().confirm()
            with Store.editing(tmp_path) as operator:
                operator.put("note", random.randbytes(8))

    monkeypatch.setattr(outbox, "AT_ONCE", 2)
    monkeypatch.setattr(outbox, "TURN_S", float("inf"))
    ensure_topics(cluster, cluster.events)
    with Store.writing(tmp_path) as store, closing(Editing(cluster)) as producer:
        waiting = Outbox(store, cluster, "UTC")
        EventLog(store).add(ZoneEnded(t, 1, 1, "zone", "Z1") for t in range(7))
        store.commit()
        waiting.publish(producer)
    assert len(records(cluster, cluster.events)) == 7


def test_a_log_of_batches_on_the_workers_clocks_is_refused(rig):
    rig.make_topic(1, "batches")
    assert rig.serve().wait(240) == 2
    assert "set message.timestamp.type=LogAppendTime" in rig.log("serve")


@long_form
def test_partitions_may_be_added_while_all_runs(rig, recording):
    rig.make_topic(2)
    rig.serve("--freeze")
    rig.send(recording.readings[:5000])
    rig.reaches(recording.readings[4000])
    with rig.admin() as admin:
        admin.create_partitions({rig.cluster.readings: 4})
    for second in range(20):  # in real time, while the worker has yet to notice
        tick = 200 + second // 10
        rig.send(recording.readings[tick * recording.width : (tick + 1) * recording.width])
        time.sleep(1)
    rig.send(recording.readings[202 * recording.width :])
    finish(rig, recording, duplicate=18 * recording.width)
