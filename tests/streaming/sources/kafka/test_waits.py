"""What depends on real time passing. The scenes mostly sleep, so they run side by side."""

import json
import re
import shutil
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import product
from subprocess import run
from types import SimpleNamespace

import httpx
import polars as pl
import pytest
from kafka import KafkaProducer
from kafka.admin import (
    ACL,
    ACLFilter,
    ACLOperation,
    ACLPermissionType,
    ResourcePattern,
    ResourceType,
)

from deploy.stack import DEPLOY, monitoring
from modewatch.streaming.sources.kafka.clients import ensure_topics
from modewatch.streaming.sources.kafka.config import Cluster
from tests import controllers
from tests.services.running import until
from tests.streaming.sources.driving import START, reading
from tests.streaming.sources.kafka.paging import ask, pager, paging
from tests.streaming.sources.kafka.rig import LONG, Rig, later, records

CITY = [f"J{n}" for n in range(40)]


def feed_stops_and_returns(rig, recording):
    readings, width = recording.readings, recording.width
    rig.make_topic(3)
    rig.serve()
    rig.send(readings[: 100 * width])
    rig.reaches(readings[90 * width])
    with (
        pager() as (url, pages),
        monitoring(rig.folder, f"127.0.0.1:{rig.port}", edit=paging(url, hurry=not LONG)) as urls,
    ):
        for start in range(100, 1500, 100):  # through several changes of mode
            rig.send(readings[start * width : (start + 100) * width])
            time.sleep(4 if LONG else 0.5)  # a rate needs readings between two scrapes
        rig.send([later(r, 40, queues={}) for r in readings[1499 * width : 1500 * width]])
        rig.reaches(readings[1499 * width])
        rig.until(lambda: rig.metric('job_last_success_timestamp_seconds{task="learn"}'))
        scene = SimpleNamespace(pages=pages, before=list(pages), scrape=rig.get("/metrics").text)
        scene.stays = len(rig.status()["timeline"])
        rig.until(lambda: pages, timeout_s=420)
        scene.queries = {query: ask(urls[0], query) for query in dashboard_queries(rig.port)}
        time.sleep(600 if LONG else 22)  # past the wait of every alert that pages
        for start in range(1510, 2160):
            rig.send(readings[start * width : (start + 1) * width])
            if len(pages) > 1:
                break
            time.sleep(1)
    return scene


def dashboard_queries(port):
    """Each over the last ten minutes, without the values that are no number."""
    dashboard = json.loads((DEPLOY / "grafana" / "dashboards" / "modewatch.json").read_text())
    (variable,) = dashboard["templating"]["list"]
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries.append(re.sub(r"label_values\((\w+), (\w+)\)", r'\1{\2="$\2"}', variable["query"]))
    return [
        f"(({query}) > -Inf)[10m:1s]".replace("$instance", f"127.0.0.1:{port}").replace(
            "$__rate_interval", "1m"
        )
        for query in queries
    ]


RIGHTS = ("group", "READ"), ("readings", "READ"), ("events", "WRITE")


def right_is_lacking_then_granted(rig, recording, what, operation):
    """Returns the name of what is denied, and what /readyz says once that has been noticed."""
    cluster, name = rig.cluster, getattr(rig.cluster, what)
    rig.make_topic(1)
    ensure_topics(cluster, cluster.events)
    rig.send(recording.readings[: 100 * recording.width])
    resource = ResourcePattern(ResourceType["GROUP" if what == "group" else "TOPIC"], name)
    allowed, denied = (
        ("User:ANONYMOUS", "*", ACLOperation[one], ACLPermissionType[verdict], resource)
        for one, verdict in (("ALL", "ALLOW"), (operation, "DENY"))
    )
    with rig.admin() as admin:
        admin.create_acls([ACL(*allowed), ACL(*denied)])
        rig.serve("--freeze")
        rig.until(lambda: "Authorization" in rig.log("serve"))
        answers = set()
        for _ in range(60):  # through several attempts to connect
            time.sleep(0.2)
            answers.add(((ready := rig.get("/readyz")).status_code, ready.text))
        admin.delete_acls([ACLFilter(*denied)])
    rig.ready()
    rig.reaches(recording.readings[90 * recording.width])
    return name, answers, rig.log("serve")


def partition_falls_silent(rig, recording):
    readings, width = recording.readings, recording.width
    silent = {reading["intersection"] for reading in readings[:5]}
    rig.make_topic(2)
    rig.serve("--freeze")
    rig.send(readings[: 100 * width], partition=lambda r: int(r["intersection"] in silent))
    rig.reaches(readings[90 * width])
    before = rig.status()
    for start in range(100, 2160, 10):
        rest = readings[start * width : (start + 10) * width]
        rig.send([r for r in rest if r["intersection"] not in silent], partition=lambda _: 0)
        time.sleep(1)
        if (status := rig.status())["network"]["coverage"] < before["network"]["coverage"]:
            break
    return before, status


def counts_arrive(rig, recording):
    """Two weeks of counts teach a day and a night. Live, night falls with the last interval."""
    shutil.rmtree(rig.state)
    first = {"time": "2026-03-02T00:00:00+00:00"}
    intervals = [
        [
            later(
                first, 900 * n, intersection=f"J{j}", queues={"north": count + (7 * n + 3 * j) % 5}
            )
            for j in range(8)
            for count in [(200 + 30 * j if 28 <= n % 96 < 76 else 10)]
        ]
        for n in range(14 * 96 + 77)
    ]
    rows = [
        f"{r['time']},{r['intersection']},north,{r['queues']['north']}"
        for i in intervals[: 14 * 96]
        for r in i
    ]
    (rig.folder / "counts.csv").write_text("\n".join(["time,intersection,approach,count", *rows]))
    rig.modewatch("learn", rig.folder / "counts.csv", "--state", rig.state)
    rig.serve("--freeze")
    rig.members(1)
    rig.send([reading for interval in intervals[14 * 96 :] for reading in interval])
    rig.reaches(intervals[-1][0], tick_s=900)
    end = later(intervals[-1][0], 900)["time"]

    def announcement():
        for record in records(rig.cluster, rig.cluster.events):
            event = json.loads(record.value)
            if event["level"] == "network" and event["time"] == end:
                return record
        return None

    arrived_ms = max(record.timestamp for record in records(rig.cluster, rig.cluster.readings))
    return (rig.until(announcement).timestamp - arrived_ms) / 1000


def in_real_time(rig, by_kafka, seconds, senders):
    """Every 10 s, each of `senders(elapsed)` reports the clock's time, and so many seconds more.

    Returns the status as it was before each round.
    """
    shutil.rmtree(rig.state)
    options = "--state", rig.state, "--port", rig.port, "--tick", 10, "--freeze"
    rig.run("serve", *options, *rig.options * by_kafka)
    rig.ready()
    start, statuses = int(time.time()) // 10 * 10 + 10, {}
    for elapsed in range(0, seconds, 10):
        time.sleep(max(0, start + elapsed - time.time()))
        statuses[elapsed] = status = rig.status()
        status["behind_s"] = (
            status["time"] and time.time() - datetime.fromisoformat(status["time"]).timestamp()
        )
        readings = [
            reading(start + elapsed + more - START, name) for name, more in senders(elapsed)
        ]
        if by_kafka:
            rig.send(readings)
        else:
            rig.client.post(
                f"http://127.0.0.1:{rig.port}/api/v1/readings", json=readings
            ).raise_for_status()
    return statuses


def gateways_behind(rig, by_kafka):
    shifts = [0] * 30 + [-45] * 3 + [-290] * 3 + [-1200] * 4
    statuses = in_real_time(rig, by_kafka, 150, lambda _: zip(CITY, shifts, strict=True))
    history = rig.modewatch("export", "history", "--state", rig.state).stdout
    return statuses[140], history, rig.log("serve")


def bulk_behind_pauses(rig, by_kafka):
    def senders(elapsed):
        most = [] if 40 <= elapsed < 140 else [(name, -60) for name in CITY[4:]]
        return [*most, *((name, 0) for name in CITY[:4])]

    return in_real_time(rig, by_kafka, 210, senders)


def fast_clocks_and_a_pause(rig, by_kafka):
    def senders(elapsed):
        punctual = [] if 40 <= elapsed < 140 else [(name, 0) for name in CITY]
        stray = [(name, 3590) for name in CITY[:10]] * (elapsed == 30)
        return [*punctual, ("two", 120), ("fifteen", 900), *stray]

    return in_real_time(rig, by_kafka, 210, senders)


def sender_dies_in_a_transaction(rig, recording):
    def senders(elapsed):
        if elapsed == 70:
            producer.begin_transaction()
            producer.send(rig.cluster.readings, b"{}", partition=0).get(30)
        return [(name, 0) for name in CITY]

    ensure_topics(rig.cluster, rig.cluster.readings)
    options = {"transactional_id": rig.cluster.prefix, "transaction_timeout_ms": 80_000}
    producer = KafkaProducer(bootstrap_servers=rig.cluster.servers, **options)
    rig.callback(producer.close, timeout=0)
    producer.init_transactions()
    return in_real_time(rig, True, 210, senders)


@pytest.fixture(scope="module")
def scenes(modewatch, broker, recording, program, tmp_path_factory):
    program("prometheus"), program("prometheus-alertmanager")

    def play(scene, *given):
        cluster = Cluster(broker.address, prefix=uuid.uuid4().hex[:12])
        with Rig(modewatch, cluster, tmp_path_factory.mktemp(scene.__name__)) as rig:
            shutil.copytree(recording.library, rig.state)
            return scene(rig, *given)

    plays = (
        feed_stops_and_returns,
        partition_falls_silent,
        counts_arrive,
        sender_dies_in_a_transaction,
    )
    both_ways = product(
        (gateways_behind, bulk_behind_pauses, fast_clocks_and_a_pause), (False, True)
    )
    with ThreadPoolExecutor(10) as threads:
        once = {scene: threads.submit(play, scene, recording) for scene in plays}
        once |= {way: threads.submit(play, *way) for way in both_ways}
        lacking = right_is_lacking_then_granted, recording
        yield once | {right: threads.submit(play, *lacking, *right) for right in RIGHTS}


by_either = pytest.mark.parametrize("by_kafka", [False, True], ids=["http", "kafka"])


@by_either
def test_gateways_that_are_behind_count_live_or_are_shown_and_all_reach_history(scenes, by_kafka):
    status, history, log = scenes[gateways_behind, by_kafka].result()
    faults = {f["intersection"]: (f["fault"], round(f["offset_s"], -2)) for f in status["faults"]}
    assert faults == dict.fromkeys(CITY[36:], ("clock", -1200))
    assert status["network"]["coverage"] == 0.9
    assert {line.split(",")[1] for line in history.splitlines()[1:]} == set(CITY)
    assert re.search(r"J36 is (19|20) min behind \(as are 3 more\)", log)  # it is known to a tick


@by_either
def test_the_bulk_that_is_a_minute_behind_is_in_time_again_after_a_pause(scenes, by_kafka):
    statuses = scenes[bulk_behind_pauses, by_kafka].result()
    assert statuses[200]["readings"]["late"] == 0
    assert (statuses[200]["network"]["coverage"], statuses[200]["faults"]) == (1, [])


@by_either
def test_fast_clocks_lock_nobody_out_and_are_shown(scenes, by_kafka):
    statuses = scenes[fast_clocks_and_a_pause, by_kafka].result()
    assert statuses[200]["readings"]["late"] == 0
    assert {fault["intersection"] for fault in statuses[200]["faults"]} == {"two", "fifteen"}
    assert min(status["behind_s"] for status in statuses.values() if status["time"]) >= 30


def test_readings_behind_a_dead_senders_transaction_are_not_late(scenes):
    statuses = scenes[sender_dies_in_a_transaction].result()
    assert statuses[140]["time"] == statuses[90]["time"] < statuses[200]["time"]
    assert (statuses[200]["readings"]["late"], statuses[200]["network"]["coverage"]) == (0, 1)


def test_a_silent_partition_lowers_coverage_and_stops_nothing(scenes, recording):
    sizes = [len(reading["queues"]) for reading in recording.readings[: recording.width]]
    before, after = scenes[partition_falls_silent].result()
    assert before["network"]["coverage"] == 1
    assert after["network"]["coverage"] == pytest.approx(sum(sizes[5:]) / sum(sizes), abs=0.001)
    assert datetime.fromisoformat(after["time"]) > datetime.fromisoformat(before["time"])
    assert after["network"]["mode"] != "no_data" and after["readings"]["late"] == 0


def test_a_count_feeds_mode_is_announced_after_the_lateness_with_no_later_count(scenes):
    assert scenes[counts_arrive].result() >= 30


def test_a_stopped_feed_pages_once_and_resolves_and_a_mode_change_does_not_page(scenes):
    scene = scenes[feed_stops_and_returns].result()
    assert scene.stays > 3 and scene.before == []
    assert scene.pages == [("firing", "ModewatchFeedStale"), ("resolved", "ModewatchFeedStale")]


def test_a_real_scrape_is_clean_and_has_every_metric_of_the_rules_and_dashboard(scenes, program):
    scene = scenes[feed_stops_and_returns].result()
    command = [program("promtool"), "check", "metrics"]
    check = run(command, input=scene.scrape, capture_output=True, text=True)
    assert (check.returncode, check.stdout + check.stderr) == (0, "")
    files = [*DEPLOY.glob("prometheus/*.yml"), *DEPLOY.glob("grafana/dashboards/*.json")]
    used = {name for file in files for name in re.findall(r"modewatch_\w+", file.read_text())}
    assert len(used) > 12
    assert used <= set(re.findall(r"^(?:# TYPE )?(modewatch_\w+)", scene.scrape, re.MULTILINE))


def test_each_query_of_the_dashboard_returns_numbers_from_a_running_service(scenes):
    queries = scenes[feed_stops_and_returns].result().queries
    assert len(queries) > 12
    assert [query for query, answer in queries.items() if not answer["data"]["result"]] == []


@pytest.mark.parametrize("right", RIGHTS, ids="-".join)
def test_a_lacking_right_means_unready_with_its_name_until_it_is_granted(scenes, right):
    name, answers, log = scenes[right].result()
    assert {(code, "denies" in text and name in text) for code, text in answers} == {(503, True)}
    assert log.count("denies") == 1


def test_a_cause_mutes_the_pages_that_follow_from_it(tmp_path, program):
    program("prometheus"), program("prometheus-alertmanager")
    names = ["ModewatchKafkaDown", "ModewatchFeedStale", "ModewatchCoverageLow", "ModeLasting"]
    alerts = [{"labels": {"alertname": n, "severity": "page", "instance": "a"}} for n in names]

    with pager() as (url, pages):

        def edit(text):  # Prometheus has no part in this
            return re.sub(r"for: \w+", "for: 1h", paging(url)(text))

        with monitoring(tmp_path, url.removeprefix("http://"), edit=edit) as (_, alertmanager):

            def post():
                with suppress(httpx.TransportError):
                    path = f"{alertmanager}/api/v2/alerts"
                    return httpx.post(path, json=alerts, trust_env=False).is_success

            until(post)
            until(lambda: pages)
            time.sleep(2)
    assert pages == [("firing", "ModewatchKafkaDown")]


def test_a_controllers_log_in_records_that_split_cycles_gives_its_files_history(rig, modewatch):
    events = controllers.rows(controllers.log()[0])
    pl.DataFrame(events).write_csv(log := rig.folder / "log.csv")
    (detectors := rig.folder / "detectors.csv").write_text(
        "DeviceId,Phase,Parameter,Function,distance_m\n7,2,1,Stopbar Count,\n7,2,2,Advance,100\n"
    )
    rig.state = rig.folder / "new"
    rig.serve("--detectors", detectors, "--lateness", 0, "--freeze")
    rig.ready()
    rig.send(json.dumps(events[n : n + 7]).encode() for n in range(0, len(events), 7))
    rig.reaches({"time": "2026-03-02T00:29:00+00:00"})
    assert rig.status()["estimated"]
    modewatch("replay", log, "--detectors", detectors, "--state", filed := rig.folder / "filed")

    def history(state):
        return modewatch("export", "history", "--state", state, "--to", "2026-03-02T00:29").stdout

    assert len(history(filed).splitlines()) == 30
    rig.until(lambda: history(rig.state) == history(filed))
