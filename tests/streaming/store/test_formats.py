"""A state folder of each format that has been released must open, whole, and go on working.

Each holds three intersections on a road: `PEAKS` learned, four edits, and a replay into `outbound`.
Those of a live service were then sent 29 ticks of `LATER`, and killed with the last four open.
"""

import gzip
import json
import re
import sqlite3
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from modewatch.models.health.baselines import Baselines
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.sources.kafka.batch import unpack
from modewatch.streaming.store import Store, codec, stored_names
from modewatch.streaming.store.migrations import FIRST, FORMAT
from modewatch.streaming.store.readings import DeadLetter, Unpublished
from tests.streaming.sources.driving import DAY, Http, Kafka

FOLDERS = Path(__file__).with_name("formats")
LATER = plant(PEAKS, [("across", 10)], seed=3, intersections=3, start=MONDAY + 7800).ticks


def stored(name, folder):
    folder.mkdir(exist_ok=True)
    (folder / "modewatch.db").write_bytes(gzip.decompress((FOLDERS / f"{name}.db.gz").read_bytes()))
    return folder


def readings_of(ticks):
    return [
        {
            "time": datetime.fromtimestamp(10 * number, UTC).isoformat(),
            "intersection": ticks.approaches[first].intersection,
            "queues": {ticks.approaches[a].name: values[a] for a in range(first, first + 4)},
        }
        for number, values in zip(ticks.numbers.tolist(), ticks.values.tolist(), strict=True)
        for first in range(0, len(values), 4)
    ]


@pytest.mark.parametrize("version", range(FIRST, FORMAT + 1))
def test_a_stored_folder_opens_with_its_exports_and_goes_on(modewatch, tmp_path, version):
    def export(what):
        return modewatch("export", *what.split(), "--state", tmp_path).stdout

    untouched = (stored(version, tmp_path) / "modewatch.db").read_bytes()
    expected = json.loads(gzip.decompress((FOLDERS / "2.exports.json.gz").read_bytes()))
    # These two are worked out anew, and the methods for windows and intersections have moved on.
    areas = [line for line in expected.pop("timeline --hindsight").split("\n") if ",L" not in line]
    assert [
        line for line in export("timeline --hindsight").split("\n") if ",L" not in line
    ] == areas
    windows = export("windows")
    assert windows.split(",")[-9] == expected.pop("windows").split(",")[-9]  # the end of the last
    assert {what: export(what) for what in expected} == expected
    history = export("history")
    assert history.count(",J1,east,") == 130
    assert (tmp_path / "modewatch.db").read_bytes() == untouched

    modewatch("learning", "hold", "--state", tmp_path)  # the first write migrates it
    del expected["edits"]
    assert {what: export(what) for what in ("events", "windows", "history")} == {
        "events": expected["events"], "windows": windows, "history": history,
    }  # fmt: skip
    with Store.reading(tmp_path) as store:
        assert store.load(Baselines).high.shape == (12,)

    write_feed(tmp_path / "later.csv", LATER, 10)
    modewatch("replay", tmp_path / "later.csv", "--state", tmp_path)
    events = map(json.loads, export("events").removeprefix(expected["events"]).splitlines())
    changes = [e for e in events if (e["type"], e["level"]) == ("mode_changed", "network")]
    assert [(change["previous"], change["mode"]) for change in changes] == [("M2", "M3")]


@pytest.mark.parametrize("name", ["2-http", "2-kafka", "3-http"])
def test_the_open_readings_of_a_killed_service_are_counted_and_stored_once(tmp_path, name):
    extra = readings_of(LATER[28:29])[0] | {"queues": {"extra": 5}}
    with Http(stored(2, tmp_path / "unbroken"), now=400 * DAY) as unbroken:
        unbroken.send([*readings_of(LATER), extra]).wait(90)
        expected = unbroken.outcomes, [row for row in unbroken.history() if row[0] >= 8040]
    with Http(stored(name, tmp_path / "killed"), now=400 * DAY) as site:
        site.send(readings_of(LATER[29:])).wait(90)
        stored_rows = {row[:3]: row[3] for row in site.history() if row[0] >= 8040}
        assert site.outcomes == expected[0]
        assert stored_rows == pytest.approx({row[:3]: row[3] for row in expected[1]}, rel=0.002)


def test_a_service_on_kafka_keeps_its_offsets_and_letters_and_reads_the_batches_of_format_2(
    tmp_path,
):
    packed = (FOLDERS / "2.batch").read_bytes()
    assert len(unpack(packed)[1].shapes) == 88
    with Kafka(stored("2-kafka", tmp_path), partitions=1, now=400 * DAY) as log:
        log.records[0], log.read = [None] * 88, [88]
        before = log.wait(90).outcomes
        log.log.append(log.record(log.log, packed, b"batch/1"))  # a repeat
        assert log.send(readings_of(LATER[29:])).wait(90).outcomes - before == Outcomes(93)
        assert [*Unpublished(log.store).letters(9).values()] == [
            DeadLetter(0, 3, "why", b"J0", b"{}")
        ]


def test_a_field_can_be_renamed_or_dropped_without_a_change_of_format(monkeypatch):
    @dataclass
    class Before:
        lanes: int
        speed: np.ndarray
        unused: str

    @dataclass
    class After:
        partitions: int
        added: bool = True

    monkeypatch.setitem(stored_names.FIELDS, "Before", "lanes speed unused")
    encoded = codec.encode(Before(3, np.arange(2), ""))
    with pytest.raises(NotImplementedError, match="does not list the fields of After"):
        codec.decode(After, encoded)
    monkeypatch.setitem(stored_names.FIELDS, "After", "lanes=partitions speed= unused= added")
    assert codec.decode(After, encoded) == After(3)


def test_a_format_that_was_never_released_is_refused(modewatch, tmp_path):
    with closing(sqlite3.connect(stored(2, tmp_path) / "modewatch.db")) as connection:
        connection.execute("PRAGMA user_version = 1")
    assert "no release" in modewatch("export", "events", "--state", tmp_path, status=2).stderr


def test_only_the_store_speaks_sql():
    root = Path(__file__).parents[3]
    files = (file for folder in ("streaming", "services") for file in (root / folder).rglob("*.py"))
    speakers = {f.parent.name for f in files if re.search(r"\.sql\b|sqlite3", f.read_text("utf-8"))}
    assert speakers == {"store", "migrations"}
