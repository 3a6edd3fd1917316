"""Several measures in one folder, and `export history`."""

import csv
import io
import json
import subprocess
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from modewatch.streaming.events import ModeChanged
from modewatch.streaming.store import Store
from modewatch.streaming.store.events import EventLog
from tests.services.running import serving, status, until

START = datetime(2026, 3, 2, 7, tzinfo=UTC)
PLACES = [("J1", "-2463#1"), ("J1", "=cmd|'/c calc'!A1"), ("-E7", "'-odd"), ("007", 'a "b", c')]


def write(path, header, rows):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header.split(","), *rows])
    return path


def at(seconds):
    return (START + timedelta(seconds=seconds)).isoformat()


@pytest.fixture
def feeds(tmp_path):
    """Queues with speeds and the plan every 10 s, and counts every 15 minutes, for an hour."""
    places = [(i, "'" + a if a.startswith("'") else a) for i, a in PLACES]
    fast = [
        (at(s), *place, (s * 7 + 31 * n) % 90, (s + n) % 50 if n else "", "AM" if s < 1800 else "")
        for s in range(0, 3600, 10)
        for n, place in enumerate(places)
    ]
    slow = [
        (at(s), "J1", name, 1203 + s) for s in range(0, 3600, 900) for name in ("-2463#1", "loop")
    ]
    return [
        write(tmp_path / "queues.csv", "time,intersection,approach,queue_m,speed,plan", fast),
        write(tmp_path / "counts.csv", "time,intersection,approach,count", slow),
    ]


def history(modewatch, state, *period):
    return modewatch("export", "history", "--state", state, *period).stdout


def test_files_of_several_measures_and_cadences_fill_one_folder(modewatch, feeds, tmp_path):
    modewatch("learn", *feeds, "--state", tmp_path / "together", "--timezone", "Europe/Berlin")
    text = history(modewatch, tmp_path / "together")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert rows[1] == {
        "time": "2026-03-02T08:00:00+01:00", "intersection": "007", "approach": 'a "b", c',
        "queue_m": "43.0", "count": "", "speed": "19.6667", "plan": "AM",
    }  # fmt: skip
    assert Counter(row["plan"] for row in rows) == {"AM": 122, "": 122}
    assert [float(r["count"]) for r in rows if r["approach"] == "loop"] == [1203, 2103, 3003, 3903]
    assert {row["approach"] for row in rows if row["intersection"] == "J1"} == {
        "-2463#1", "'=cmd|'/c calc'!A1", "loop",
    }  # fmt: skip

    modewatch("replay", feeds[0], "--state", tmp_path / "apart", "--timezone", "Europe/Berlin")
    for command in ("replay", "learn"):
        modewatch(command, feeds[1], "--state", tmp_path / "apart")
        assert history(modewatch, tmp_path / "apart") == text

    period = "--from", "2026-03-02T08:15", "--to", "2026-03-02T07:17:00+00:00"
    times = [
        line[11:16] for line in history(modewatch, tmp_path / "apart", *period).splitlines()[1:]
    ]
    assert Counter(times) == {"08:15": 5, "08:16": 4}


def test_an_export_reads_back_with_the_same_ids_and_values(modewatch, feeds, tmp_path):
    modewatch("learn", *feeds, "--state", tmp_path / "first")
    (tmp_path / "export.csv").write_text(text := history(modewatch, tmp_path / "first"))
    modewatch("learn", tmp_path / "export.csv", "--state", tmp_path / "second")
    assert history(modewatch, tmp_path / "second") == text
    with Store.reading(tmp_path / "second") as store:
        assert sorted(store.approaches()) == sorted(PLACES)


def test_publishing_old_data_twice_fills_history_as_learn_does(modewatch, feeds, tmp_path):
    state, later = tmp_path / "live", [(at(86400 + s), "J1", "loop", 5) for s in range(0, 90, 10)]
    modewatch("learn", *feeds, "--state", tmp_path / "learned")
    write(tmp_path / "later.csv", "time,intersection,approach,queue_m", later)
    modewatch("replay", tmp_path / "later.csv", "--state", state)
    with serving(modewatch, "serve", "--state", state, "--freeze") as (_, client):
        for _ in range(2):
            said = modewatch("publish", *feeds, "--url", client.base_url).stdout
            assert "0 accepted, 0 duplicate, 1,080 late, 0 rejected" in said
        expected = history(modewatch, tmp_path / "learned")
        until(lambda: history(modewatch, state, "--to", "2026-03-03") == expected)
        assert status(client)["time"] == "2026-03-03T07:01:30Z"


def test_queues_that_are_published_to_a_site_of_counts_stay_queues(modewatch, feeds, tmp_path):
    rows = [(at(s), "J1", "loop", 113) for s in range(0, 1800, 900)]
    queues = write(tmp_path / "only.csv", "time,intersection,approach,queue_m", rows)
    for name in ("learned", "live"):
        modewatch("replay", feeds[1], "--state", tmp_path / name)
    modewatch("learn", queues, "--state", tmp_path / "learned")
    expected = history(modewatch, tmp_path / "learned")
    assert "113.0,1203.0" in expected
    with serving(modewatch, "serve", "--state", tmp_path / "live", "--freeze") as (_, client):
        modewatch("publish", queues, "--url", client.base_url)
        until(lambda: history(modewatch, tmp_path / "live") == expected)


def test_a_centres_own_file_of_another_measure_leaves_the_sites_mapping(modewatch, feeds, tmp_path):
    rows = [(at(s), "J1", "n", 30 + s % 50) for s in range(0, 3600, 60)]
    own = write(tmp_path / "own.csv", "time,intersection,approach,Value", rows)
    state = tmp_path / "s"
    modewatch("learn", own, "--state", state, "--value-column", "Value", "--unit", "ft")
    modewatch("learn", own, "--state", state, "--value-column", "Value", "--measure", "speed")
    modewatch("learn", own, "--state", state)
    assert history(modewatch, state).splitlines()[1].endswith(",J1,n,9.144,30.0")
    refused = modewatch("serve", "--state", state, "--measure", "speed", status=2).stderr
    assert "its measure is queue_m" in refused


def test_check_names_every_measure(modewatch, feeds):
    said = modewatch("check", *feeds).stdout
    assert "count is stored too, for 2 approaches" in said
    assert "plan is stored too, for 3 intersections" in said


def test_a_measure_that_first_appears_late_in_a_file_of_readings_is_read(modewatch, tmp_path):
    readings = [
        {"time": at(s), "intersection": "A", "queues": {"n": s % 70}} for s in range(0, 12_000, 10)
    ]
    readings.append({"time": at(60), "intersection": "A", "counts": {"n": 9}})
    (tmp_path / "feed.jsonl").write_text("\n".join(map(json.dumps, readings)))
    modewatch("replay", tmp_path / "feed.jsonl", "--state", tmp_path / "state", "--freeze")
    assert history(modewatch, tmp_path / "state").splitlines()[2].endswith(",9.0")


@pytest.mark.parametrize("what", ["events", "history", "windows --approaches", "timeline"])
def test_an_export_that_is_left_unread_does_not_make_the_log_grow(modewatch, what, tmp_path):
    rows = [
        (at(s), f"J{j}", "n", (s * 7 + j) % (30 + s // 900 % 2 * 60))
        for s in range(0, 21600, 60)
        for j in range(99)
    ]
    feed = write(tmp_path / "feed.csv", "time,intersection,approach,queue_m", rows)
    modewatch("learn", feed, "--state", state := tmp_path / "state")
    said = {"name": "Calm", "previous": None, "confidence": 1}
    events = [ModeChanged(t, 1, 0, "network", "network", f"M{t}", **said) for t in range(20_000)]
    with Store.writing(state) as store:
        EventLog(store).add(events)
        store.commit()
        command = [modewatch.path, "export", *what.split(), "--state", state]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as pager:
            pager.stdout.read(9000)
            for round_ in range(100):
                store.put("ballast", bytes([round_]) * 2**20)
                store.commit()
            assert pager.poll() is None
            pager.kill()
        assert (state / "modewatch.db-wal").stat().st_size < 40 * 2**20
