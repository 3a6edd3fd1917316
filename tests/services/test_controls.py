"""Operators' controls on a running service, by HTTP and from the command line."""

import csv
import io
import shutil
import subprocess

import pytest

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from tests.services.running import post, serving, until

TOKEN, WALL = "correct-horse", "on-the-wall"
RENAME = {"action": "rename", "mode": "M1", "name": "=1+1"}


def traffic(*names, start=MONDAY + 86400, minutes=20):
    return plant(PEAKS, [(name, minutes) for name in names], seed=2, start=start).ticks


@pytest.fixture(scope="module")
def learned(modewatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("controls")
    write_feed(folder / "past.csv", traffic(*PEAKS, *PEAKS, start=MONDAY, minutes=40), 10)
    (folder / "links.csv").write_text("from,to\n" + "".join(f"J{i},J{i + 1}\n" for i in range(5)))
    (folder / "nodes.csv").write_text(
        "id,lat,lon\n" + "".join(f"J{i},52.{i % 2}1,7.0{i}\n" for i in range(6))
    )
    network = "--network", "links.csv", "--nodes", "nodes.csv", "--zones", 2
    for _ in range(2):
        modewatch("learn", "past.csv", "--state", "state", *network, cwd=folder)
    return folder / "state"


@pytest.fixture
def state(learned, tmp_path):
    return shutil.copytree(learned, tmp_path / "state")


def test_edits_from_both_sides_reach_a_frozen_service_and_one_log(modewatch, state):
    def run(*arguments, **options):
        return modewatch(*arguments, "--state", state, **options)

    def status():
        return client.get("/api/v1/status").json()

    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        post(client, traffic("inbound"))
        client.post("/api/v1/edits", json=RENAME, auth=("Ada", "")).raise_for_status()
        until(lambda: status()["network"]["name"] == "=1+1")
        run("modes", "merge", "M2", "M1")
        until(lambda: "M2" not in [mode["id"] for mode in status()["modes"]])
        run("zones", "rollback")
        until(lambda: status()["library"] == 3)
        refusal = client.post("/api/v1/edits", json={"action": "retire", "mode": "M2"})
        assert (refusal.status_code, refusal.json()["detail"][:21]) == (
            409,
            'there is no mode "M2"',
        )
        decided = client.get("/api/v1/controls").json()
        assert (decided["merged"], decided["pinned"]) == ({"M2": "M1"}, True)
    log = list(csv.DictReader(io.StringIO(run("export", "edits").stdout)))
    assert [entry["action"] for entry in log] == ["rename", "merge", "rollback_zones"]
    assert (log[0]["by"], log[1]["by"].endswith("(command line)")) == ("Ada (HTTP)", True)
    assert ",network,network,M1,'=1+1\n" in run("export", "timeline").stdout
    assert "one line" in run("modes", "rename", "M1", "a\nb", status=2).stderr


def test_the_command_line_excludes_holds_approves_mutes_and_attaches(modewatch, state):
    def run(*arguments):
        return modewatch(*arguments, "--state", state).stdout

    run("learning", "hold")
    run("learning", "exclude", "2026-03-02T01:20", "2026-03-02 04:00")
    assert ["M3", "gone"] in [line.split()[:2] for line in run("learning", "status").splitlines()]
    run("learning", "approve", 1)
    run("modes", "attach", "M1", "Plan 7")
    rows = [line.split() for line in run("modes", "list").splitlines() if "network" in line]
    assert ([row[1] for row in rows], rows[0][-2:]) == (["M1", "M2"], ["Plan", "7"])
    assert ["M3", "gone"] in [line.split()[:2] for line in run("modes", "diff").splitlines()]
    run("detectors", "mute", "J1", "--until", "2026-04-01")
    run("detectors", "unmute", "J1", "north")
    assert run("detectors", "muted").count("2026-04-01 00:00") == 3


@pytest.fixture
def guarded(modewatch, state, monkeypatch):
    monkeypatch.setenv("MODEWATCH_TOKEN", TOKEN)
    monkeypatch.setenv("MODEWATCH_READ_TOKEN", WALL)
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        post(client, traffic("inbound", "outbound"))
        yield client


def test_every_route_needs_a_token_and_the_walls_can_only_read(guarded):
    paths = guarded.get("/api/v1/openapi.json").json()["paths"]
    routes = [(method, path) for path, methods in paths.items() for method in methods]
    assert len(routes) > 15

    def status_builder(token, routes):
        headers = {"Authorization": f"Bearer {token}"}
        return {
            guarded.request(*route, json=RENAME, headers=headers).status_code for route in routes
        }

    assert status_builder("wrong", [r for r in routes if r[1] not in ("/healthz", "/readyz")]) == {
        401
    }
    assert status_builder(WALL, [route for route in routes if route[0] != "get"]) == {403}
    assert guarded.get("/api/v1/controls", auth=("wall", WALL)).json()["may_edit"] is False
    elsewhere = guarded.post("/api/v1/edits", json=RENAME, headers={"Origin": "http://localhost:1"})
    assert (elsewhere.status_code, guarded.get("/api/v1/edits").json()) == (403, [])


def test_schemathesis_finds_no_server_error(modewatch, guarded, tmp_path):
    command = [
        modewatch.path.with_name("schemathesis"),
        *("run", f"{guarded.base_url}/api/v1/openapi.json"),
        *("--header", f"Authorization: Bearer {TOKEN}"),
        "--exclude-path=/api/v1/stream",  # it never ends
        "--exclude-path-regex=/(history|network)$",  # each file that they take starts a process
        "--checks=not_a_server_error,response_schema_conformance",
        "--phases=coverage,fuzzing",
        "--max-examples=30",
        "--generation-deterministic",
    ]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert guarded.get("/readyz").status_code == 200
