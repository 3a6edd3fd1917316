"""learn, replay, modes and export, as a user runs them."""

import csv
import io
import json
import os
import random
import shutil
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

import numpy as np
import pytest

from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.store import Store
from modewatch.streaming.ticks import Approach, Ticks

NO_MODE = {"learning", "unknown", "no_data"}


def table(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="module")
def files(tmp_path_factory, modewatch):
    folder = tmp_path_factory.mktemp("files")
    history = plant(PEAKS, [(name, 40) for name in [*PEAKS] * 2], seed=1)
    plan = zip([*PEAKS, "outbound", "inbound", *PEAKS], range(20, 44, 3), strict=True)
    ticks = plant(PEAKS, list(plan), seed=2, start=MONDAY + 86400).ticks
    ticks = Ticks(
        ticks.numbers + 720 * (np.arange(len(ticks)) > 900), ticks.approaches, ticks.values
    )
    for name, part in (("history", history.ticks), ("live", ticks), ("start", ticks[:500])):
        write_feed(folder / f"{name}.csv", part, 10)
    modewatch("learn", folder / "history.csv", "--state", folder / "learned")
    shutil.copytree(folder / "learned", folder / "replayed")
    done = modewatch("replay", folder / "live.csv", "--state", folder / "replayed", "--freeze")
    (folder / "summary").write_text(done.stdout)
    return folder


@pytest.fixture
def state(files, tmp_path):
    return shutil.copytree(files / "replayed", tmp_path / "state")


def test_a_replay_ends_with_its_modes_and_its_readings(files):
    summary = (files / "summary").read_text()
    rows = len((files / "live.csv").read_text().splitlines()) - 1
    assert f"Readings: {rows:,} accepted, 0 duplicate, 0 late, 0 rejected." in summary
    assert all(f"\n{mode} " in summary for mode in ("M1", "M2", "M3", "no_data"))


def test_modes_are_listed_with_names(modewatch, state):
    lines = modewatch("modes", "list", "--state", state).stdout.splitlines()
    network = [line.split()[1:4] for line in lines if line.startswith("network")]
    assert network == [[id_, "Heavy", "around"] for id_ in ("M1", "M2", "M3")]


def test_transitions_and_dwell_times_equal_a_recount_of_the_timeline(modewatch, state):
    scopes, counts, dwell_s = defaultdict(list), Counter(), defaultdict(list)
    for row in table(modewatch("export", "timeline", "--state", state)):
        scopes[row["scope"]].append(row)
    for scope, rows in scopes.items():
        assert [row["end"] for row in rows] == [row["start"] for row in rows[1:]] + [""]
        counts.update((scope, a["mode"], b["mode"]) for a, b in pairwise(rows))
        for before, row, after in zip(rows, rows[1:], rows[2:], strict=False):
            if "no_data" not in (before["mode"], after["mode"]):
                length = datetime.fromisoformat(row["end"]) - datetime.fromisoformat(row["start"])
                dwell_s[scope, row["mode"]].append(length.total_seconds())
    exported = table(modewatch("export", "transitions", "--state", state))
    assert {(r["scope"], r["from"], r["to"]): int(r["count"]) for r in exported} == {
        key: count for key, count in counts.items() if not NO_MODE & set(key)
    }
    assert sum(int(r["count"]) for r in exported if r["level"] == "network") == 6
    for row in exported:
        visits = dwell_s[row["scope"], row["from"]]
        assert row["mean_dwell_s"] == (str(round(statistics.mean(visits), 1)) if visits else "")


def test_events_windows_and_hindsight_are_exported(modewatch, state):
    lines = modewatch("export", "events", "--state", state).stdout.splitlines()
    events = [json.loads(line) for line in lines]
    assert all({"id", "type", "time", "library", "zoning"} <= event.keys() for event in events)
    assert [events[0]["type"], events[1]["type"]] == ["library_changed", "mode_changed"]

    windows = table(modewatch("export", "windows", "--state", state))
    assert windows[0]["start"] == "2026-03-02T00:00:00+00:00"
    assert {"120", "600"} <= {window["duration_s"] for window in windows}
    each = table(modewatch("export", "windows", "--approaches", "--state", state))
    assert len(each) == 24 * len(windows)
    mean = statistics.mean(float(row["mu"]) for row in each[:24])
    assert mean == pytest.approx(float(windows[0]["mu"]), rel=0.01)

    rows = table(modewatch("export", "timeline", "--hindsight", "--state", state))
    starts = [row["start"][11:16] for row in rows if row["level"] == "network"]
    assert starts[:7] == ["00:00", "00:40", "01:20", "02:00", "02:40", "03:20", "04:00"]


def test_replaying_a_feed_again_changes_nothing(modewatch, files, state):
    before = contents(state)
    assert "replayed before" in modewatch("replay", files / "live.csv", "--state", state).stdout
    assert contents(state) == before


def test_an_overlapping_feed_goes_on_from_the_stored_position(modewatch, files, tmp_path):
    state = shutil.copytree(files / "learned", tmp_path / "state")
    modewatch("replay", files / "start.csv", "--state", state, "--freeze")
    summary = modewatch("replay", files / "live.csv", "--state", state, "--freeze").stdout
    assert f"{500 * 24:,} skipped" in summary
    exports = [
        modewatch("export", "events", "--state", s).stdout for s in (state, files / "replayed")
    ]
    assert exports[0] == exports[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["replay", "history.csv"], "modewatch learn"),
        (["replay", "absent.csv"], "absent.csv"),
        (["learn", "live.csv", "summary"], "summary"),
        (["learn", "live.csv", "--tick", "60"], "tick is 10"),
        (["replay", "live.csv", "--timezone", "Asia/Tokyo"], "timezone is UTC"),
        (["serve", "--measure", "count"], "measure is queue_m"),
        (["serve", "--host", "0.0.0.0"], "MODEWATCH_TOKEN"),
    ],
)
def test_bad_input_gives_one_message_and_leaves_the_state(
    modewatch, files, state, arguments, message
):
    before = contents(state)
    done = modewatch(*arguments, "--state", state, status=2, cwd=files)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)
    assert contents(state) == before


def test_too_short_a_feed_makes_no_state_folder(modewatch, tmp_path):
    write_feed(tmp_path / "short.csv", plant(PEAKS, [("inbound", 5)], seed=1).ticks, 10)
    done = modewatch("learn", "short.csv", "--state", "new", status=2, cwd=tmp_path)
    assert "at least 15 minutes" in done.stderr
    assert not (tmp_path / "new").exists()


def test_an_option_beats_a_variable_and_that_beats_the_config_file(modewatch, tmp_path):
    (tmp_path / "modewatch.toml").write_text("\ufeffstate = 'file'\r\nkeep-days = 9\r\n")
    variable = os.environ | {"MODEWATCH_STATE": "variable"}
    for expected, extra, env in (
        ("file", [], None),
        ("variable", [], variable),
        ("typed", ["--state", "typed"], variable),
    ):
        done = modewatch("export", "events", *extra, status=2, cwd=tmp_path, env=env)
        assert done.stderr.startswith(f"error: {expected}:")
    (tmp_path / "modewatch.toml").write_text("timezon = 'UTC'")
    assert '"timezon" is no setting' in modewatch("export", "events", status=2, cwd=tmp_path).stderr


def test_an_id_stays_text_in_a_spreadsheet(modewatch, tmp_path):
    approaches = Approach("=cmd|x", "n"), Approach("-12", "n")
    write_feed(
        tmp_path / "f.csv", Ticks(MONDAY // 10 + np.arange(20), approaches, np.ones((20, 2))), 10
    )
    modewatch("replay", "f.csv", "--state", "s", cwd=tmp_path)
    rows = table(modewatch("export", "timeline", "--state", "s", cwd=tmp_path))
    assert {row["scope"] for row in rows} == {"network", "'=cmd|x", "-12"}


def test_a_learning_replay_that_is_killed_again_and_again_ends_as_an_unbroken_one(
    modewatch, files, tmp_path
):
    def position():
        if not Store.exists(tmp_path / "killed"):
            return None
        with Store.reading(tmp_path / "killed") as store:
            return store.get("progress")

    feed, rng = files / "start.csv", random.Random(0)
    for _ in range(3):
        before = position()
        command = [modewatch.path, "replay", feed, "--state", tmp_path / "killed", "--speed", "600"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while position() == before and process.poll() is None:
                time.sleep(0.02)
            time.sleep(rng.uniform(0.5, 2))
            assert process.poll() is None
            process.kill()
    assert "skipped" in modewatch("replay", feed, "--state", tmp_path / "killed").stdout
    modewatch("replay", feed, "--state", tmp_path / "whole")
    for what in ("events", "windows"):
        killed, whole = (
            modewatch("export", what, "--state", tmp_path / s) for s in ("killed", "whole")
        )
        assert killed.stdout == whole.stdout
    assert "Heavy around" in modewatch("modes", "list", "--state", tmp_path / "killed").stdout
