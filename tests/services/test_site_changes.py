"""A running service goes through every change of its site, by command and by the API."""

import csv
import io
import json
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.ticks import Approach
from tests.services.running import serving, status, until

ROUND = [("inbound", 60), ("outbound", 60), ("across", 60)]
LINKS = "from,to,length_m\n" + "".join(f"J{n},J{n + 1},300\n" for n in range(5))


class Sender:
    """Sends one regime after another, and keeps every value that it has sent."""

    def __init__(self, client, start):
        self.client, self.time, self.sent, self.readings = client, start, [], 0
        self.ids = lambda approach: approach

    def send(self, regime, minutes=15):
        ticks = plant(PEAKS, [(regime, minutes)], seed=self.time, start=self.time).ticks
        readings = {}
        for number, values in zip(ticks.numbers.tolist(), ticks.values.tolist(), strict=True):
            for approach, value in zip(map(self.ids, ticks.approaches), values, strict=True):
                readings.setdefault((number, approach[0]), {})[approach[1]] = value
        body = [
            {
                "time": datetime.fromtimestamp(10 * n, UTC).isoformat(),
                "intersection": i,
                "queues": q,
            }
            for (n, i), q in readings.items()
        ]
        self.client.post("/api/v1/readings", json=body).raise_for_status()
        self.time, self.readings = self.time + 60 * minutes, self.readings + len(body)
        self.sent.append(ticks)

        def caught_up():
            now = status(self.client)
            return (
                now["time"]
                and datetime.fromisoformat(now["time"]).timestamp() > self.time - 200
                and now
            )

        return until(caught_up, timeout_s=60)


def test_a_service_never_stops_loses_no_reading_and_keeps_its_modes(modewatch, tmp_path):
    def run(*args, **options):
        return modewatch(*args, "--state", tmp_path / "site", **options).stdout

    def edit(action, **fields):
        answer = client.post("/api/v1/edits", json={"action": action, **fields})
        return answer.raise_for_status().json()["summary"]

    def still_knows(regime):
        now = sender.send(regime)
        mode, name, plan = known[regime]
        assert (now["network"]["mode"], now["network"]["name"]) == (mode, name)
        assert now["changes"]["network"]["advisory"]["plan"] == plan
        assert now["network"]["coverage"] == 1
        return now

    for day in range(3):
        past = plant(PEAKS, ROUND, seed=day, start=MONDAY + day * 86400).ticks
        write_feed(tmp_path / f"day{day}.csv", past, 10)
    run("learn", tmp_path / "day2.csv")
    known = {regime: (f"M{n}", regime.title(), f"P{n}") for n, (regime, _) in enumerate(ROUND, 1)}
    with serving(modewatch, "serve", "--state", tmp_path / "site") as (service, client):
        for mode, name, plan in known.values():
            edit("rename", mode=mode, name=name)
            edit("attach_plan", mode=mode, plan=plan)
        sender = Sender(client, start := MONDAY + 3 * 86400)
        still_knows("inbound")

        assert "Outbound" in run("learn", tmp_path / "day0.csv")
        body = (tmp_path / "day1.csv").read_bytes()
        answer = client.post("/api/v1/history?name=day1.csv", content=body, timeout=240)
        assert "Added 25,920 rows" in answer.json()["summary"]
        still_knows("outbound")

        (tmp_path / "links.csv").write_text(LINKS)
        assert "6 nodes" in run("site", "set", "--network", tmp_path / "links.csv")
        until(lambda: status(client)["zone_names"])
        other_city = client.put("/api/v1/network?name=x.csv", content="from,to\nA,B\n")
        assert (other_city.status_code, other_city.json()["detail"][:6]) == (409, "x.csv:")
        wider = client.put("/api/v1/network?name=wider.csv", content=LINKS + "J5,J6,300\n")
        assert "7 nodes" in wider.json()["summary"]
        still_knows("across")

        # The feed changes first, and the operator follows.
        sender.ids = lambda a: Approach(a.intersection.replace("J", "K"), a.name[0].upper())
        sender.send("across", 20)
        assert status(client)["detectors"]["replaced"] == 24
        run("detectors", "changes", "--out", tmp_path / "renames.csv")
        assert "J3,north,K3,N\n" in (tmp_path / "renames.csv").read_text()
        assert "24 detectors" in run("detectors", "rename", "--file", tmp_path / "renames.csv")
        assert still_knows("inbound")["faults"] == []
        # The operator goes first, and the feed has yet to follow.
        run("detectors", "rename", "K0", "N", "K0", "North")
        still_knows("outbound")
        places = client.get("/api/v1/map").json()["intersections"]
        assert [(p["id"], bool(p["zone"])) for p in places] == [(f"K{n}", True) for n in range(6)]

        edit("set_site", timezone="Asia/Kolkata", lateness_s=20)
        assert still_knows("across")["time"].endswith("+05:30")
        for tick_s, regime in ((120, "inbound"), (10, "outbound")):
            run("site", "set", "--tick", tick_s)
            assert still_knows(regime)["tick_s"] == tick_s

        run("backup", tmp_path / "first.db")
        (tmp_path / "second.db").write_bytes(client.get("/api/v1/backup").content)
        history = [*csv.DictReader(io.StringIO(run("export", "history")))]
        run("detectors", "retire", "K5")
        now = still_knows("across")
        assert [v["scope"] for v in client.get("/api/v1/intersections").json()][-1] == "K4"
        assert now["readings"] == {
            "accepted": sender.readings,
            "duplicate": 0,
            "late": 0,
            "rejected": 0,
        }
        assert service.poll() is None

    for copy in ("first.db", "second.db"):
        assert sqlite3.connect(tmp_path / copy).execute("PRAGMA quick_check").fetchone() == ("ok",)
    assert {row["intersection"] for row in history} == {f"K{n}" for n in range(6)}
    own = [row for row in history if (row["intersection"], row["approach"]) == ("K0", "North")]
    times = np.array([datetime.fromisoformat(row["time"]).timestamp() for row in own])
    assert len({*(times // 86400)}) == 4
    assert np.diff(times[times >= start], prepend=start).max() <= 120
    first = [
        float(row["queue_m"]) for row, t in zip(own, times, strict=True) if 0 <= t - start < 840
    ]
    assert np.mean(first) == pytest.approx(sender.sent[0].values[:84, 0].mean(), rel=0.001)
    changes = [e for e in map(json.loads, run("export", "events").splitlines()) if "summary" in e]
    assert len(changes) == 10


def test_with_every_approach_renamed_a_replay_announces_the_same(modewatch, tmp_path):
    def new_id(approach):
        return Approach(f"0{approach.intersection[1:]}", f"-{approach.name[::-1]}#1")

    today = plant(PEAKS, ROUND[::-1], seed=2, start=MONDAY + 86400).ticks
    write_feed(tmp_path / "past.csv", plant(PEAKS, ROUND, seed=1).ticks, 10)
    write_feed(tmp_path / "same.csv", today, 10)
    write_feed(
        tmp_path / "new.csv", replace(today, approaches=(*map(new_id, today.approaches),)), 10
    )
    rows = "".join(";".join((*a, *new_id(a))) + "\r\n" for a in today.approaches)
    header = "Intersection;Approach;New intersection;New approach\r\n"
    (tmp_path / "ids.csv").write_text(header + rows, "utf-8-sig", newline="")
    timelines = []
    for name in ("same", "new"):
        state = "--state", tmp_path / name
        modewatch("learn", tmp_path / "past.csv", *state)
        if name == "new":
            modewatch("detectors", "rename", "--file", tmp_path / "ids.csv", *state)
        modewatch("replay", tmp_path / f"{name}.csv", "--freeze", *state)
        timelines.append(modewatch("export", "timeline", *state).stdout)
    assert timelines[0].replace(",J", ",0") == timelines[1]
    assert all(f"network,M{n}" in timelines[1] for n in (1, 2, 3))
