"""Feeds through the real commands: check, and what a state folder does with a mapping."""

import gzip
import sqlite3
from contextlib import closing

import pytest

from tests.streaming.feeds.samples import HEADER, iso, write

MAPPING = ["--intersection-column", "Site", "--approach-column", "Lane", "--value-column", "Len"]


def export(path, minutes):
    rows = [f"{iso(60 * m)},{site},1,{100 + m % 7}" for m in minutes for site in "AB"]
    return write(path, "Timestamp,Site,Lane,Len", *rows)


def test_check_names_the_options_to_add_and_then_says_how_it_read_the_feed(modewatch, tmp_path):
    feed = export(tmp_path / "a.csv", [*range(10), *range(40, 50)])
    refusal = modewatch("check", feed, status=2).stderr
    assert "--intersection-column Site --approach-column Lane" in refusal
    links = write(tmp_path / "links.csv", "from,to", "A,C")
    report = modewatch("check", feed, *MAPPING, "--unit", "ft", "--network", links, cwd=tmp_path)
    for fact in (
        '"Len" in ft',
        "queue_m, up to 32.31 m",
        "every 60 s",
        "2026-03-16 07:00 to 2026-03-16 07:50 UTC",
        "40 accepted",
        "2026-03-16 07:10 for 30 min",
        "B is not in the network",
        "enough for first modes",
    ):
        assert fact in report.stdout
    assert sorted(tmp_path.iterdir()) == [feed, links]


@pytest.fixture(scope="module")
def state(modewatch, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    feed = export(folder / "a.csv", range(10))
    modewatch("replay", feed, *MAPPING, "--unit", "ft", "--freeze", "--state", folder / "state")
    return folder / "state"


def test_a_mapping_is_given_once(modewatch, state, tmp_path):
    report = modewatch("check", export(tmp_path / "b.csv", range(10, 20)), "--state", state)
    assert "up to 32.31 m" in report.stdout


@pytest.mark.parametrize("command", ["learn", "replay"])
def test_a_bad_file_leaves_the_state_folder_as_it_was(command, modewatch, state, tmp_path):
    def contents():
        [database] = (p for p in state.iterdir() if p.read_bytes().startswith(b"SQLite format"))
        with closing(sqlite3.connect(database)) as connection:
            return list(connection.iterdump())

    good, cut = export(tmp_path / "a.csv", range(10, 90)), tmp_path / "b.csv.gz"
    rows = "".join(f"{iso(60 * minute)},A,1,5\n" for minute in range(90, 900))
    cut.write_bytes(gzip.compress(f"{HEADER}\n{rows}".encode())[:-30])
    before = contents()
    done = modewatch(command, good, cut, "--state", state, "--unit", "m", status=2)
    assert (done.stderr.count("\n"), "b.csv.gz" in done.stderr) == (1, True)
    assert contents() == before
    modewatch(command, cut, "--state", tmp_path / "new", status=2)
    assert not (tmp_path / "new").exists()
