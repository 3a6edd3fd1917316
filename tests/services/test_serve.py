"""The live service over HTTP."""

import os
import re
import shutil
import signal
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.runner.rewind import rewind_to_present
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog
from modewatch.streaming.ticks import Ticks
from tests.services.running import metric, post, serving, status, until

TUESDAY = MONDAY + 86400
HISTORY = plant(PEAKS, [(name, 40) for name in [*PEAKS] * 2], seed=1).ticks
LIVE = plant(PEAKS, [(name, 20) for name in PEAKS], seed=2, start=TUESDAY).ticks


@pytest.fixture(scope="module")
def learned(tmp_path_factory, modewatch):
    """Six intersections along one road."""
    folder = tmp_path_factory.mktemp("learned")
    write_feed(folder / "history.csv", HISTORY, 10)
    (folder / "links.csv").write_text("from,to\n" + "".join(f"J{i},J{i + 1}\n" for i in range(5)))
    modewatch(
        "learn",
        "history.csv",
        "--network",
        "links.csv",
        "--zones",
        2,
        "--state",
        "state",
        cwd=folder,
    )
    return folder / "state"


@pytest.fixture
def state(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "state")


def test_readings_over_http_give_a_replays_events_through_kills(modewatch, state, tmp_path):
    replayed = shutil.copytree(state, tmp_path / "replayed")
    write_feed(tmp_path / "live.csv", LIVE[:-4], 10)  # the last ticks still wait for late readings
    modewatch("replay", tmp_path / "live.csv", "--state", replayed, "--freeze")
    arguments = "serve", "--state", state, "--freeze", "--simulated"
    for start, stop in ((0, 2), (2, 150), (150, len(LIVE))):
        with serving(modewatch, *arguments) as (process, client):
            for first in range(start, stop, 2):
                post(client, LIVE[first : first + 2])
            if stop == len(LIVE):
                now = until(
                    lambda: (s := status(client))["readings"]["accepted"] == 6 * len(LIVE) and s
                )
                assert post(client, LIVE[:1])["outcomes"]["late"] == 6
                labels = 'from_mode="Z2.M1",level="zone",scope="Z2",to_mode="Z2.M2"'
                assert metric(client, f"transitions_total{{{labels}}}") == 1
                assert len(client.get("/api/v1/intersections").json()) == 6
                process.terminate()
                assert process.wait() == 0
    assert (now["network"]["mode"], now["network"]["coverage"]) == ("M3", 1)
    assert [zone["mode"] for zone in now["zones"]] == ["Z1.M3", "Z2.M3"]
    assert [(t["source"], t["target"], t["count"]) for t in now["transitions"]] == [
        ("M1", "M2", 1),
        ("M2", "M3", 1),
    ]
    assert [forecast["horizon_s"] for forecast in now["forecast"]] == [900, 1800, 3600]
    assert now["forecast"][0]["mode"] == "M3"
    exports = [modewatch("export", "events", "--state", s).stdout for s in (state, replayed)]
    assert exports[0] == exports[1]


def test_a_service_that_restarts_on_old_data_says_no_data(modewatch, state, tmp_path):
    write_feed(tmp_path / "live.csv", LIVE[:60], 10)
    modewatch("replay", tmp_path / "live.csv", "--state", state, "--freeze")
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        now = status(client)
        assert (
            "another Modewatch"
            in modewatch("serve", "--state", state, "--port", 0, status=2).stderr
        )
    assert (now["stale"], now["network"]["mode"], now["intersections"]) == (
        True,
        "no_data",
        {"no_data": 6},
    )


def job_process(service):
    children = (
        c
        for task in Path(f"/proc/{service.pid}/task").iterdir()
        for c in (task / "children").read_text().split()
    )
    return next(
        (int(c) for c in children if "spawn_main" in Path(f"/proc/{c}/cmdline").read_text()), None
    )


def test_a_killed_partition_is_counted_holds_up_no_tick_and_runs_again(modewatch, state):
    later = plant(PEAKS, [("inbound", 40), ("outbound", 40)], seed=3, start=TUESDAY + 86400).ticks
    with serving(modewatch, "serve", "--state", state, "--simulated") as (process, client):
        post(client, later[:40])
        job = until(lambda: job_process(process))
        os.kill(job, signal.SIGSTOP)
        post(client, later[40:60])
        assert status(client)["time"] == "2026-03-04T00:09:20Z"
        os.kill(job, signal.SIGKILL)
        until(lambda: metric(client, 'job_failures_total{task="partition"}') == 1)
        assert (
            status(client)["library"],
            modewatch("zones", "list", "--state", state).stdout[:9],
        ) == (1, "Zoning 1,")

        post(client, later[60:440])
        until(lambda: metric(client, 'job_last_success_timestamp_seconds{task="partition"}'))
        post(client, later[440:])
        assert [zone["mode"] for zone in status(client)["zones"]] == ["Z1.M2", "Z2.M2"]
    events = modewatch("export", "events", "--state", state).stdout
    assert re.findall(r'"type": "zoning_changed".*"zoning": (\d+)', events) == ["1", "2"]


def test_a_running_service_takes_up_an_operators_choice_of_zones(modewatch, state, tmp_path):
    write_feed(
        tmp_path / "more.csv", Ticks(HISTORY.numbers + 1440, HISTORY.approaches, HISTORY.values), 10
    )
    modewatch("learn", tmp_path / "more.csv", "--state", state, "--zones", 3)
    with serving(modewatch, "serve", "--state", state, "--simulated") as (_, client):
        post(client, LIVE[:20])
        assert len(status(client)["zones"]) == 3
        library = status(client)["library"]
        modewatch("zones", "rollback", 1, "--state", state)
        modewatch("zones", "rename", "Z1", "Old <town>", "--state", state)
        until(lambda: status(client)["library"] > library)
        post(client, LIVE[20:40])
        assert [zone["scope"] for zone in status(client)["zones"]] == ["Z1", "Z2"]
        assert status(client)["zone_names"]["Z1"] == "Old <town>"


def test_a_folder_replayed_into_next_month_goes_live(modewatch, state, tmp_path):
    now = int(time.time()) // 10
    ahead = Ticks(LIVE.numbers - LIVE.numbers[0] + now + 30 * 8640, LIVE.approaches, LIVE.values)
    write_feed(tmp_path / "ahead.csv", ahead, 10)
    modewatch("replay", tmp_path / "ahead.csv", "--state", state, "--freeze")
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        receipt = post(client, Ticks(now + np.arange(-60, 0), LIVE.approaches, LIVE.values[:60]))
        assert receipt["outcomes"]["accepted"] == 360
        assert status(client)["network"]["mode"] == "M1"
    times = re.findall(r'"time": "(.+?)"', modewatch("export", "events", "--state", state).stdout)
    assert max(map(datetime.fromisoformat, times)).timestamp() < time.time()


def test_a_clock_that_is_slow_at_boot_rewinds_nothing(modewatch, state):
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        post(client, LIVE[:60])
    with Store.writing(state) as store:
        events = EventLog(store).last_sequence()
        rewind_to_present(store, MONDAY)
        assert EventLog(store).last_sequence() == events > 0


def test_coverage_counts_the_learned_senders_that_never_report(modewatch, state):
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        post(client, Ticks(LIVE.numbers[:20], LIVE.approaches[:16], LIVE.values[:20, :16]))
        assert status(client)["network"]["coverage"] == 0.667
