"""The Python API, held against planted answers and against the commands."""

import gc
import io
import json
import pickle
import re
import shutil
import tempfile
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

from modewatch.services.cli import app
from modewatch.services.notebook import InputError, find_modes, open_state, replay
from modewatch.services.notebook.arguments import in_arguments
from modewatch.services.notebook.frames import Files
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant, write_feed
from modewatch.streaming.store import Store
from tests import controllers
from tests.manual import ROOT
from tests.streaming import weeks

LIVE = date(2026, 3, 23)


@pytest.fixture(scope="module")
def feeds(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    past = plant(PEAKS, [(name, 40) for name in [*PEAKS] * 2], seed=1)
    later = plant(PEAKS, [("across", 20), ("inbound", 20)], seed=2, start=MONDAY + 86400)
    write_feed(folder / "past.csv", past.ticks, 10)
    write_feed(folder / "later.csv", later.ticks, 10)
    return folder / "past.csv", folder / "later.csv"


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_gives_its_planted_modes_as_frames_of_its_own_kind(feeds, library):
    past, later = map(library.read_csv, feeds)
    found = find_modes(past, timezone="Europe/Berlin")

    def network(frame, column):
        assert isinstance(frame, library.DataFrame)
        return [
            x for x, level in zip(frame[column], frame["level"], strict=True) if level == "network"
        ]

    assert network(found.modes, "mode") == ["M1", "M2", "M3"]
    assert network(found.timeline, "mode") == ["M1", "M2", "M3"] * 2
    assert network(found.timeline, "start")[0].timestamp() == MONDAY
    assert network(found.transitions, "count") == [2, 2, 1]
    assert network(found.follow(later), "mode") == ["M3", "M1"]
    assert len(found.profiles) == 3 * 24


def test_local_times_may_stand_in_the_index_and_a_network_gives_zones(feeds, tmp_path):
    frame = pd.read_csv(feeds[0])
    when = pd.to_datetime(frame.pop("time"), utc=True)
    frame = frame.set_index(when.dt.tz_convert("Asia/Tokyo").dt.tz_localize(None))
    (tmp_path / "links.csv").write_text("from,to\n" + "".join(f"J{i},J{i + 1}\n" for i in range(5)))
    found = find_modes(frame, timezone="Asia/Tokyo", network=tmp_path / "links.csv")
    assert found.timeline["start"].min().timestamp() == MONDAY
    assert sorted(found.zones["node"]) == [f"J{i}" for i in range(6)]


def test_a_bad_frame_is_refused_with_the_cause(feeds):
    frame = pl.read_csv(feeds[0])
    with pytest.raises(InputError, match=r"^the frame: there is too little"):
        find_modes(frame.head(240))
    with pytest.raises(InputError, match=r"^the frame.*queue_m"):
        find_modes(frame.drop("queue_m"))


def test_a_result_leaves_no_file_behind_and_survives_pickling(feeds, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    found = find_modes(feeds[0])
    timeline, pickled = found.timeline, pickle.dumps(found.refresh())
    del found
    gc.collect()
    assert not list(tmp_path.iterdir())
    assert pickle.loads(pickled).timeline.equals(timeline)


def test_a_refusals_advice_can_be_pasted_and_is_then_remembered(feeds):
    names = {"time": "Zeit (UTC)", "intersection": "Signal", "approach": "Arm", "queue_m": "Length"}
    past, later = (pl.read_csv(feed).rename(names) for feed in feeds)
    with pytest.raises(InputError, match=r"^the frame") as refusal:
        find_modes(past)
    assert "--" not in str(refusal.value)
    advice = re.search(r"add (.*?);", str(refusal.value))[1]
    found = find_modes(past, **eval(f"dict({advice})"), unit="ft")
    metres = find_modes(feeds[0]).profiles["queue_m"].mean()
    assert found.profiles["queue_m"].mean() == pytest.approx(0.3048 * metres, rel=0.05)
    assert found.follow(later).filter(level="network")["mode"].to_list() == ["M3", "M1"]


@pytest.mark.parametrize(
    ("command", "python"),
    [
        ("pass --date-order dmy or mdy", 'pass date_order="dmy" or "mdy"'),
        ("add --date if it counts", "add `date` if it counts"),
        ("--date YYYY-MM-DD and --tick SECONDS", "date=... and tick=..."),
        ("add --value-column a,b --unit veh/h; or", 'add value_column="a,b", unit="veh/h"; or'),
        ("add --time-column 'it'\"'\"'s'", 'add time_column="it\'s"'),
        ("that --approach-column names it", "that `approach_column` names it"),
        ("run it with --queue-output", "run it with --queue-output"),  # SUMO's
        ('"J1--tick" in a--date.csv', '"J1--tick" in a--date.csv'),
    ],
)
def test_messages_name_arguments(command, python):
    assert in_arguments(command) == python


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"tick": 3}, "^`tick`: .*10"),
        ({"layout": "tall"}, "^`layout`: .*'wide'"),
        ({"timezone": "Berlin"}, '^`timezone`: "Berlin" is not a time zone'),
        ({"since": date(2030, 1, 1)}, "between `since` and `until`"),
        ({"frames": "arrow"}, "^`frames`"),
    ],
)
def test_a_bad_setting_is_refused_by_its_name(feeds, setting, message):
    with pytest.raises(InputError, match=message):
        find_modes(feeds[1], **setting)


def test_a_misspelt_setting_is_not_passed_over(feeds):
    with pytest.raises(TypeError, match=r'"time_zone" is no setting.*timezone'):
        find_modes(feeds[1], time_zone="Europe/Berlin")


@pytest.mark.parametrize("library", [pd, pl])
def test_what_was_only_learned_warns_that_nothing_was_watched(feeds, library):
    frame = pl.read_csv(feeds[0]).with_row_index()
    frame = frame.with_columns(time=pl.when(index=7).then(pl.lit("?")).otherwise("time")).drop(
        "index"
    )
    with pytest.warns(UserWarning, match=r"rejected rows: 1 \(first the frame"):
        found = find_modes(frame, frames=library.__name__)
    with pytest.warns(UserWarning, match="use `replay`") as caught:
        incidents = found.incidents
    assert caught[0].filename == __file__
    assert len(incidents["start"].dt.date if library is pd else incidents["start"].dt.date()) == 0


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    """Three weeks learned and two replayed, in which J0 has a crowd and J1's east sticks."""
    folder = tmp_path_factory.mktemp("city")
    live = weeks.town(LIVE, 12)
    hours, column = (live.numbers * 900 - weeks.at(LIVE)) / 3600, live.approaches.index
    live.values[(hours >= 35) & (hours < 37), column(("J0", "west"))] *= 3
    live.values[(hours >= 57) & (hours < 68), column(("J1", "east"))] = 0
    write_feed(folder / "past.csv", weeks.town(weeks.FIRST, 21), 900, "count")
    write_feed(folder / "live.csv", live, 900, "count")
    found = find_modes(folder / "past.csv", state=folder / "city", timezone="Europe/Berlin")
    found.replay(
        pl.read_csv(folder / "live.csv"),
        freeze=True,
        until=datetime(2026, 4, 2, 6, 45, tzinfo=weeks.ZONE),
    )
    return folder / "city"


def printed(*args):
    result = CliRunner().invoke(app, [*map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def assert_same(frame, csv):
    """Times are compared as the command writes them."""
    told = pl.read_csv(io.StringIO(csv))
    frame = frame.with_columns(pl.col(pl.Datetime).dt.strftime("%Y-%m-%dT%H:%M:%S%:z"))
    assert (frame.columns, frame.rows()) == (told.columns, told.rows())
    assert len(frame)


def test_a_running_folder_gives_what_the_commands_give(city):
    with Store.writing(city):
        found = open_state(city)
        assert_same(found.announced, printed("export", "timeline", "--state", city))
        assert_same(found.timeline, printed("export", "timeline", "--hindsight", "--state", city))
        faults = found.faults.with_columns(pl.col("open").replace_strict({False: "no"}))
        assert_same(faults, printed("export", "faults", "--state", city))
        with pytest.raises(InputError, match="choose another `state`"):
            replay(city.with_name("live.csv"), state=city)
    assert faults.row(0)[:3] == ("J1", "east", "stuck_at_zero")
    events = map(json.loads, printed("export", "events", "--state", city).splitlines())
    began = [event["began_at"] for event in events if event["type"] == "anomaly_started"]
    assert [start.isoformat() for start in found.anomalies["start"]] == began
    (crowd,) = found.anomalies.filter(intersection="J0", approach="west").to_dicts()
    assert f"{crowd['start']:%a %H:%M}" == "Tue 11:00"
    assert crowd["start"] < crowd["announced"] < crowd["end"]
    assert crowd["observed"] == pytest.approx(3 * crowd["expected"], rel=0.2)


def test_the_forecast_sees_the_morning_peak_coming_under_its_new_name(city, tmp_path):
    found = open_state(shutil.copytree(city, tmp_path / "city"), frames="pandas")
    north = found.profiles[found.profiles["approach"] == "north"]
    peak = north["mode"][north["count"].idxmax()]
    assert "Rush" not in {*found.forecast["name"]}
    found.edit("rename", mode=peak, name="Rush")
    by_horizon = found.forecast.groupby("horizon_s")
    assert np.allclose(by_horizon["probability"].sum(), [1, 1, 1])
    assert by_horizon["name"].first()[3600] == "Rush"
    assert {f"{time:%H:%M}" for time in found.forecast["time"]} == {"06:45"}


def test_rank_and_compare_give_the_commands_tables(city):
    found, asked = open_state(city), ("--state", city, "--csv")
    worst = found.rank(date(2026, 3, 9), "2026-03-27", hours=(7, 9), intersection=["J2", "J3"])
    where = (
        "--from",
        "2026-03-09",
        "--to",
        "2026-03-27",
        "--hours",
        "7-9",
        "--intersection",
        "J2,J3",
    )
    assert_same(worst.approaches, printed("rank", *asked, *where))
    assert_same(worst.hours, printed("rank", *asked, *where, "--by", "hour"))
    assert worst.approaches["approach"][:2].to_list() == ["north", "north"]

    before, after = ("2026-03-02", "2026-03-13"), ("2026-03-16", "2026-03-27")
    change = found.compare(before, after, intersection="J2")
    where = "--before", *before, "--after", *after, "--intersection", "J2"
    assert_same(change.table, printed("compare", *asked, *where))
    assert change.overall.low_pct < change.overall.change_pct == change.table["change_pct"][0]
    assert change.summary in repr(change)


@pytest.mark.parametrize("library", [pd, pl])
def test_a_review_is_the_commands_and_its_proposal_can_be_taken(city, tmp_path, library):
    folder = shutil.copytree(city, tmp_path / "city")
    found = open_state(folder, frames=library.__name__)
    rows = [("Mon-Fri", "06:00", "AM"), ("Mon-Fri", "09:00", "Day"), ("Mon-Fri", "16:00", "PM")]
    rows += [
        ("Mon-Fri", "19:00", "Day"),
        ("Sat-Sun", "10:00", "Day"),
        ("Mon-Sun", "21:00", "Night"),
    ]
    columns = zip(("days", "start", "plan"), map(list, zip(*rows, strict=True)), strict=True)
    found.set_timetable(library.DataFrame(dict(columns)))
    review = found.review(until=date(2026, 3, 22))
    told = json.loads(printed("plans", "review", "--state", folder, "--to", "2026-03-22", "--json"))
    assert review.current.hours_off == told["current"]["hours_off"] == pytest.approx(5, abs=0.5)
    assert [*review.disagreements["start"], *review.disagreements["end"]] == ["06:00", "07:00"]
    found.set_timetable(review.proposed.rows)
    again = found.review(until=date(2026, 3, 22))
    assert (len(again.disagreements), again.current.hours_off) == (0, review.proposed.hours_off)
    assert str(again.disagreements["start"].dtype).lower() == "string"


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda found: found.rank(since="3/4/2026"), "^`since`: .*write it as 2026-03-02"),
        (lambda found: found.rank(hours="morning"), "^`hours`: "),
        (lambda found: found.rank(intersection=7), 'intersection "7"'),
        (lambda found: found.compare("2026-03-02", "2026-03-20"), "^`before`: give a first"),
        (lambda found: found.review(until="2020-01-01"), "choose `since` and `until` between"),
        (lambda found: found.set_timetable(pl.DataFrame({"plan": ["AM"]})), "^the timetable"),
        (lambda found: found.trial("day.sumocfg", lost=200), "^`lost`"),
        (lambda found: found.edit("attach"), 'no edit "attach".*attach_plan'),
        (lambda found: found.replay(pl.DataFrame(), timezone="UTC"), "leave out `timezone`"),
    ],
)
def test_a_question_that_cannot_be_answered_names_the_argument(city, ask, message):
    with pytest.raises(InputError, match=message):
        ask(open_state(city))


def test_the_manuals_examples_run(city, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(city, "city")
    pl.DataFrame(controllers.rows(controllers.log()[0])).write_csv("events.csv")
    channels = "DeviceId,Phase,Parameter,Function,distance_m\n7,2,1,Presence,2\n7,2,2,Advance,100"
    (tmp_path / "detectors.csv").write_text(channels)
    text, names = (ROOT / "docs" / "python.md").read_text(), {}
    for example in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        if ".trial(" not in example:  # that one runs with the trial's own tests
            exec(example, names)
    assert names["found"].incidents.select("intersection", "approach").rows() == [
        ("J3_4", "J2_4-J3_4")  # the demo's breakdown
    ]
    assert "7" in names["signals"].announced["scope"]
    assert names["change"].place == "J2"
    assert "07:00" in names["review"].proposed.rows["start"]


@pytest.mark.parametrize("index", [[], ["local"], ["id", "aware"]])
def test_a_pandas_frame_reaches_the_readers_as_pandas_would_write_it(index):
    times = pd.to_datetime(["2026-10-25 00:30", None, "2026-10-25 01:30"])
    frame = pd.DataFrame(
        {
            "local": times,
            "aware": times.tz_localize("UTC").tz_convert("Europe/Berlin"),
            "day": times.normalize(),
            "id": ["007", 'Königstraße, "Nord"', None],
            "kind": pd.Categorical(["n", None, "n"]),
            "mixed": [1, "error", ["a list"]],
            "count": pd.array([3, None, 5], "Int64"),
            "nothing": None,
            "on": [True, False, True],
            4711: pd.Series([0.1, None, 12], dtype="float32"),
            "half": pd.Series([0.5, None, 12], dtype="float16"),
        }
    )
    frame = frame.set_index(index) if index else frame
    with Files.temporary() as files:
        written = files.path(frame, "the frame").read_text("utf-8")
    assert written == frame.to_csv(index=bool(index), lineterminator="\n")
