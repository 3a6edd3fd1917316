"""Feeds through the real commands: check, and what a state folder does with a mapping."""

import datetime as dt
import gzip
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest
from typer.testing import CliRunner

from modewatch.services.cli import app
from modewatch.streaming.errors import InputError
from modewatch.streaming.store import Store
from tests.streaming.readers.feeds.samples import HEADER, iso, write

MANUAL = (Path(__file__).parents[2] / "docs" / "your-data.md").read_text(encoding="utf-8")
MAPPING = ["--intersection-column", "Site", "--approach-column", "Lane", "--value-column", "Len"]


def run(*args):
    result = CliRunner().invoke(app, list(map(str, args)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def export(path, minutes):
    rows = [f"{iso(60 * m)},{site},1,{100 + m % 7}" for m in minutes for site in "AB"]
    return write(path, "Timestamp,Site,Lane,Len", *rows)


def test_check_names_the_options_to_add_and_then_says_how_it_read_the_feed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    feed = export(tmp_path / "a.csv", [*range(10), *range(40, 50)])
    with pytest.raises(InputError, match="--intersection-column Site --approach-column Lane"):
        run("check", feed)
    links = write(tmp_path / "links.csv", "from,to", "A,C")
    report = run("check", feed, *MAPPING, "--unit", "ft", "--network", links)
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


def test_a_mapping_is_given_once(state, tmp_path):
    report = run("check", export(tmp_path / "b.csv", range(10, 20)), "--state", state)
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


def test_the_manuals_refusal_is_the_real_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command, shown = re.search(r"\$ modewatch (.*)\nerror: ([^`]*)\.\.\.", MANUAL).groups()
    write(Path("export.csv"), "Timestamp,Site,Lane,Flow")
    with pytest.raises(InputError, match=re.escape(shown.replace("\n", " "))):
        run(*command.split())


def test_the_manuals_commands_read_files_shaped_like_the_public_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    slots, hours = (f"V{n:02}" for n in range(96)), (f"{hour}:00" for hour in range(24))
    scats = f"SCATS Number,VR Internal Loc,Date,{','.join(slots)}\n970,1,13/10/06,4,5,6"
    Path("scats_october_2006_with_neighbours.csv.gz").write_bytes(gzip.compress(scats.encode()))
    Path("days").mkdir()
    header = f"Name  /  Date: 2015_03_02;{';'.join(hours)}"
    write(Path("days/2015_03_02_24mq.csv"), header, "MQ_03290_FV12_GR (MQ0);28;18;")
    times = [dt.datetime.fromisoformat(f"2024-05-01 00:0{minute}") for minute in range(3)]
    log = pl.DataFrame({"TimeStamp": times}).with_columns(DeviceId=2)
    log.with_columns(Detector=3, Total=5.0).write_parquet("actuations_test_data.parquet")
    log.with_columns(EventId=pl.Series([82, 81, 82]), Parameter=4).write_parquet(
        "hires_test_data.parquet"
    )
    for measure in ("speed", "occupancy"):
        write(Path(f"{measure}_6005.csv"), "timestamp,value", *(f"{time},60" for time in times))

    found = {}
    for command in re.findall(r"^modewatch (.*)", MANUAL.replace("\\\n", ""), re.MULTILINE):
        run(*(args := shlex.split(command)))
        with Store.reading(state := Path(args[args.index("--state") + 1])) as store:
            found[state.name] = store.site().measure, *store.approaches()[0]
    assert found == {
        "melbourne": ("count", "970", "1"),
        "muenster": ("count", "03290", "FV12_GR"),
        "oregon": ("count", "2", "3"),
        "oregon-events": ("occupancy", "2", "4"),
        "mn-speed": ("speed", "6005", "main"),
        "mn-occupancy": ("occupancy", "6005", "main"),
    }
