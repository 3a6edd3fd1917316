"""`plans timetable` and `plans review`, on a town with peaks from 7 to 9 and from 16 to 19."""

import json
import shutil
from datetime import date, timedelta

import pytest
from pydantic import ValidationError

from benchmarks.cities import City
from benchmarks.timetables import Town, held_out_week, reviewed
from modewatch.models.plans.timetable import Timetable
from modewatch.services.cli.export import report
from modewatch.services.views.plan_review import review
from modewatch.streaming.edits import AttachPlan, Exclude, RemoveTimetable, SetTimetable
from modewatch.streaming.edits.timetable import plan_starts
from modewatch.streaming.errors import StateError
from modewatch.streaming.readers.timetables import read_timetable
from modewatch.streaming.store import Store
from modewatch.streaming.store.versions import library_in_force
from tests.manual import commands, shell
from tests.services.test_report import HOSTILE
from tests.streaming.weeks import FIRST, at, ids_of, learned

TRUE = """days,start,plan
Mon-Fri,07:00,AM
Mon-Fri,09:00,Day
Mon-Fri,16:00,PM
Mon-Fri,19:00,Day
Mon-Fri,21:00,Night
Sat-Sun,10:00,Day
Sat-Sun,21:00,Night
"""
WRONG = TRUE.replace("07:00", "07:30").replace("19:00", "18:00")
EASTER = date(2026, 3, 30)  # a week in which the clocks have changed, and Friday is a holiday


@pytest.fixture(scope="module")
def learned_folder(tmp_path_factory):
    with learned(35) as site:
        return shutil.copytree(site.store.folder, tmp_path_factory.mktemp("weeks") / "city")


@pytest.fixture
def state(learned_folder, tmp_path):
    return shutil.copytree(learned_folder, tmp_path / "city")


@pytest.fixture
def store(state):
    with Store.writing(state) as store:
        yield store


def load(store, text):
    (path := store.folder / "table.csv").write_text(text)
    SetTimetable(breakpoints=plan_starts(read_timetable(path)[0], "")).apply(store)


def whole(store):
    return review(store, at(FIRST), at(FIRST + timedelta(35)))


def test_the_manual_goes_from_a_wrong_table_to_the_true_one(modewatch, state, tmp_path):
    (tmp_path / "timetable.csv").write_text(WRONG)
    assert "4 plans, and 29 breakpoints" in shell(commands("plans.md", "timetable.csv"), tmp_path)
    assert (tmp_path / "copy.csv").read_text() == WRONG
    printed = " ".join(shell(commands("plans.md", "plans review"), tmp_path).split())
    assert "for 7.5 of 168 hours a week" in printed
    assert "Mon-Fri 18:00 19:00 Day Weekday evening peak PM 5.0" in printed
    assert (tmp_path / "proposed.csv").read_text() == TRUE
    found = json.loads(modewatch("plans", "review", "--state", state, "--json").stdout)
    assert [found[t]["held_out_hours_off"] for t in ("current", "proposed")] == [7.5, 0]
    modewatch("plans", "timetable", "--remove", "--state", state)
    assert "no timetable" in modewatch("plans", "review", "--state", state, status=2).stderr


def test_a_right_table_is_kept_through_a_holiday_and_a_change_of_the_clocks(store):
    load(store, TRUE)
    found = whole(store)
    assert (found.days_judged, found.current.hours_off, found.disagreements) == (34, 0, [])
    assert "Keep this one" in found.advice


def test_one_week_gives_a_proposal_and_says_that_it_has_no_fair_score(store):
    load(store, WRONG)
    found = review(store, at(EASTER), at(EASTER + timedelta(7)))
    assert (found.hours_judged, found.proposed.held_out_hours_off) == (144, None)
    assert found.proposed.cells == [tuple(row.split(",")) for row in TRUE.split()[1:]]
    assert "takes a second week" in found.advice


def test_excluded_time_is_not_judged(store):
    load(store, WRONG)
    Exclude(start="2026-03-02T00:00", end="2026-03-09T00:00").apply(store)
    assert whole(store).days_judged == 27
    with pytest.raises(StateError, match="no mode is known"):
        review(store, at(FIRST), at(FIRST + timedelta(7)))


def test_an_attached_plan_overrules_the_table_and_a_strange_name_is_pointed_out(store):
    load(store, TRUE)
    ids = ids_of(library_in_force(store).areas["network"])
    AttachPlan(mode=ids["morning"], plan="am").apply(store)
    AttachPlan(mode=ids["evening"], plan="Outbound").apply(store)
    found = whole(store)
    assert [(d.start, d.end, d.better) for d in found.disagreements] == [
        ("16:00", "19:00", "Outbound")
    ]
    assert "not in the timetable: Outbound." in found.notes[0]


def test_an_edit_that_is_unclear_changes_nothing(store):
    both = [{"day": "Mon", "start": "07:00", "plan": plan} for plan in "AB"]
    with pytest.raises(StateError, match="keep one"):
        SetTimetable(breakpoints=both).apply(store)
    with pytest.raises(ValidationError):
        SetTimetable(breakpoints=[both[0] | {"start": "24:00"}])
    with pytest.raises(StateError, match="no timetable"):
        RemoveTimetable().apply(store)
    assert store.load(Timetable) is None


def test_a_plans_name_stays_text_in_the_report_and_survives_an_export(modewatch, store, page):
    name, out = f"={HOSTILE}", store.folder / "out.csv"
    load(store, WRONG.replace("PM", '"{}"'.format(name.replace('"', '""'))))
    store.commit()
    report(store.folder, html := store.folder / "report.html")
    page.goto(html.as_uri())
    assert page.locator("#plan-proposal tbody tr").nth(2).inner_text().strip() == f"16:00\t{name}"
    assert page.locator("#plan-disagreements tbody tr").count() == 2
    assert page.locator("#plan-review svg.strip").count() == 6
    assert page.locator("img, script, [onerror]").count() == 0
    modewatch("plans", "timetable", "--state", store.folder, "--out", out)
    assert "\"'=<img" in out.read_text()
    load(store, out.read_text())
    assert name in store.load(Timetable).plans


@pytest.mark.parametrize("seed", [0, 1])
def test_planted_wrong_breakpoints_move_to_within_15_minutes_of_the_true_ones(seed):
    town = Town(seed)
    with town.learned() as site:
        found = reviewed(site, town.table(wrong=True))
    assert min(town.errors_min(found.current.timetable)) >= 30
    assert max(town.errors_min(found.proposed.timetable)) <= 15
    assert found.own_day == ("Friday" if town.early_friday else None)


def test_melbournes_proposal_beats_the_plain_table_on_a_week_that_it_never_saw(shared):
    shared("feeds/boroondara-scats-2006")
    found, hours, explained = held_out_week(City.melbourne(), date(2006, 10, 1), 3)
    assert found.proposed.breakpoints <= 20
    assert hours[1] < hours[0] / 2 and explained[1] > explained[0]
