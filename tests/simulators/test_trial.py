"""The manual's way from a feed to a trial, on a road with two signals, and what a trial does."""

import json
import re
import shutil
import xml.etree.ElementTree as ET
from itertools import groupby, pairwise

import pytest

from modewatch.services.notebook import open_state
from modewatch.simulators.sumo import run_program
from modewatch.simulators.trial import run_trial
from modewatch.streaming.edits import SetTimetable, make_edit
from modewatch.streaming.errors import InputError
from tests.manual import ROOT, commands, shell

ROUTES = {
    "morning": ["left0A0 A0B0 B0right0", "right0B0 B0A0 A0left0"],
    "evening": ["top0A0 A0bottom0", "bottom0A0 A0top0", "top1B0 B0bottom1", "bottom1B0 B0top1"],
}
DAY = [("morning", 1200), ("evening", 1200), ("morning", 900)]


def write_routes(path, visits):
    """A peak's roads have a vehicle every 4 s, and the others one every 30 s."""
    trips, start = [], 0
    for peak, length in visits:
        for name, routes in ROUTES.items():
            for n, route in enumerate(routes):
                seconds = range(start + n, start + length, 4 if name == peak else 30)
                trips += [(second, route) for second in seconds]
        start += length
    rows = (
        f'<vehicle id="{n}" depart="{second}" departSpeed="max"><route edges="{route}"/></vehicle>'
        for n, (second, route) in enumerate(sorted(trips))
    )
    path.write_text("\n".join(["<routes>", *rows, "</routes>"]))


def write_config(folder, name, visits, additional=""):
    write_routes(folder / f"{name}.rou.xml", visits)
    (path := folder / f"{name}.sumocfg").write_text(
        f'<configuration><net-file value="city.net.xml"/><route-files value="{name}.rou.xml"/>'
        f'{additional}<end value="{sum(length for _, length in visits)}"/></configuration>'
    )
    return path


def listed(*more):
    line = re.search("<additional-files .*", (ROOT / "docs" / "plans.md").read_text())[0]
    return line.replace('"/>', "".join(f",{name}" for name in more) + '"/>')


@pytest.fixture(scope="module")
def town(sumo, tmp_path_factory):
    """A folder in which the manual has been followed, and what that printed."""
    folder = tmp_path_factory.mktemp("a town")
    run_program(
        "netgenerate", "--grid", "--grid.x-number=2", "--grid.y-number=1", "--grid.length=300",
        "--grid.attach-length=300", "--tls.set=A0,B0", "--no-turnarounds", "--tls.cycle.time=70",
        "-o", folder / "city.net.xml",
    )  # fmt: skip
    today = ET.Element("additional")
    for logic in ET.parse(folder / "city.net.xml").iter("tlLogic"):
        logic.set("programID", "today")
        today.append(logic)
    ET.ElementTree(today).write(folder / "today.add.xml")
    for peak in ROUTES:
        write_routes(folder / f"{peak}.rou.xml", [(peak, 3600)])
    write_config(folder, "past", [(peak, 1800) for peak in 2 * [*ROUTES]])
    write_config(folder, "day", DAY, listed())
    steps = (commands("plans.md", word) for word in ("history.csv", "SUMO_HOME", "trial.html"))
    script = "modewatch simulate past.sumocfg --out history.csv\n" + "".join(steps)
    return folder, shell(script, folder)


def test_the_manual_goes_from_a_feed_to_less_delay(town):
    folder, said = town
    before, after = (
        float(re.search(rf"{n} +([\d.]+) s", said)[1]) for n in ("configured", "By mode")
    )
    assert after < 0.9 * before
    assert "Switching by mode saved" in said
    assert "evening" in (folder / "trial.html").read_text("utf-8")


def test_the_python_manuals_trial_gives_its_runs_and_plans_as_frames(town, monkeypatch):
    monkeypatch.chdir(town[0])
    text = (ROOT / "docs" / "python.md").read_text()
    exec(
        re.search(r"```python\n(trial = .*?)```", text, re.DOTALL)[1],
        names := {"open_state": open_state},
    )
    trial = names["trial"]
    assert trial.runs.filter(side="modes")["delay_s"].mean() == pytest.approx(
        trial.modes.delay_s, abs=0.01
    )
    assert trial.modes.delay_s < 0.9 * trial.baseline.delay_s
    assert {*ROUTES} <= {*trial.modes.plans["plan"]}
    assert trial.baseline.plans["plan"].to_list() == ["today"]
    assert trial.modes.timeline["start"].dt.year().unique().to_list() == [2000]


@pytest.fixture(scope="module")
def watched(town, modewatch):
    """A trial's JSON, and a signal's states by the second. The scenario has its own table."""
    folder, _ = town
    (folder / "own.add.xml").write_text(
        '<additional><WAUT id="w" refTime="0" startProg="today">'
        '<wautSwitch time="1501" to="evening"/></WAUT>'
        '<wautJunction wautID="w" junctionID="A0"/><wautJunction wautID="w" junctionID="B0"/>'
        '<timedEvent type="SaveTLSStates" source="A0" dest="states.xml"/></additional>'
    )
    config = write_config(folder, "own", DAY, listed("own.add.xml"))
    before = {path.name: path.read_bytes() for path in (folder / "city").iterdir()}
    done = modewatch("plans", "trial", config, "--state", folder / "city", "--seeds", 1, "--json")
    assert {path.name: path.read_bytes() for path in (folder / "city").iterdir()} == before
    return json.loads(done.stdout), [e.attrib for e in ET.parse(folder / "states.xml").getroot()]


def test_the_baseline_is_what_sumo_gives_by_itself(town, watched):
    folder, result = town[0], watched[0]
    run_program(
        "sumo", "-c", folder / "own.sumocfg", "--seed=0", "--tripinfo-output=NUL",
        "--tripinfo-output.write-unfinished", "--tripinfo-output.write-undeparted",
        "--statistic-output", folder / "stats.xml",
    )  # fmt: skip
    trips = next(ET.parse(folder / "stats.xml").iter("vehicleTripStatistics")).attrib
    count = (folder / "own.rou.xml").read_text().count("<vehicle")
    assert int(trips["count"]) < count  # some never start
    lost_s = float(trips["timeLoss"]) * int(trips["count"])
    expected_s = (lost_s + float(trips["totalDepartDelay"])) / count
    assert result["baseline"]["delay_s"] == pytest.approx(expected_s, abs=0.02)
    assert result["baseline"]["trips"] == count
    assert [stay["plan"] for stay in result["baseline"]["plans"]] == ["today", "evening"]


def test_programs_change_with_whole_yellows_and_land_on_their_offsets(town, watched):
    result, states = watched
    plans = [stay["plan"] for stay in result["modes"]["plans"]]
    assert [plan for plan in plans if plan != "today"] == ["morning", "evening", "morning"]
    programs = (state["programID"] for state in states if state["programID"] != "online")
    assert [program for program, _ in groupby(programs)] == plans
    for link in zip(*(state["state"].lower() for state in states), strict=True):
        runs = [(colour, len([*seconds])) for colour, seconds in groupby(link)]
        assert {a + b for (a, _), (b, _) in pairwise(runs)} <= {"gy", "yr", "rg"}
        assert all(seconds >= {"y": 3, "g": 5, "r": 1}[colour] for colour, seconds in runs[1:-1])
    morning = [state for state in states if state["programID"] == "morning"]
    logic = ET.parse(town[0] / "morning.add.xml").find("tlLogic[@id='A0']")
    cycle_s, at = sum(int(phase.attrib["duration"]) for phase in logic), {}
    for state in morning:
        assert at.setdefault(float(state["time"]) % cycle_s, state["state"]) == state["state"]


def test_with_no_detector_left_the_scenario_runs_as_configured(town):
    trial = run_trial(town[0] / "day.sumocfg", town[0] / "city", seeds=1, lost=1)
    assert trial.saved_s == [0]


def test_a_timetable_in_the_folder_is_not_counted_as_the_modes_saving(town, tmp_path):
    state = shutil.copytree(town[0] / "city", tmp_path / "city")
    make_edit(
        state,
        SetTimetable(breakpoints=[{"day": "Mon", "start": "00:00", "plan": "morning"}]),
        by="me",
    )
    trial = run_trial(town[0] / "day.sumocfg", state, seeds=1, lost=0.7)  # too few for any advice
    assert trial.saved_s == [0]


def test_what_cannot_be_tried_is_named(town, tmp_path):
    folder, state = town[0], town[0] / "city"
    with pytest.raises(InputError, match='"evening" is no programID'):
        run_trial(folder / "past.sumocfg", state)
    shutil.copytree(folder, tmp_path, ignore=lambda *_: ["city", "day.rou.xml"], dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"sumo failed: .*day\.rou\.xml"):
        run_trial(tmp_path / "day.sumocfg", state)
