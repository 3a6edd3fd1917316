"""`rank`, `compare` and marks, on weeks whose answers are planted."""

import csv
import json
import shutil
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, timedelta

import numpy as np
import pytest
from scipy.signal import lfilter

from modewatch.models.comparison.change import change_in
from modewatch.models.comparison.days import Days, classes_by_mode
from modewatch.models.measures import Measure
from modewatch.services.notebook import open_state
from modewatch.services.views.compare import compare
from modewatch.services.views.rank import rank
from modewatch.simulators.planted_feeds import MONDAY
from modewatch.simulators.planted_retiming import PER_DAY, TICK_S, GridTown
from modewatch.simulators.rig import bench
from modewatch.streaming.edits import make_edit
from modewatch.streaming.edits.detectors import NewId, RenameDetectors
from modewatch.streaming.edits.exclusions import Exclude, MuteDetector
from modewatch.streaming.edits.marks import MarkChange, mark_named
from modewatch.streaming.errors import InputError
from modewatch.streaming.places import find_places
from modewatch.streaming.refit.backfill import add_as_read, add_to_history
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store
from modewatch.streaming.store.history import History
from modewatch.streaming.store.measured import trim_history
from modewatch.streaming.ticks import Ticks
from tests.manual import commands, shell

TOWN = GridTown(3, 5, seed=0)
LATE = np.arange(28) >= 14


def day(number):
    return date(2026, 3, 2) + timedelta(number)


WEEKS = {"before": (day(0), day(13)), "after": (day(14), day(27))}


@pytest.fixture(scope="module")
def retimed(tmp_path_factory):
    """From 16 March, demand is 8% higher, and queues on Street 2 are cut by 15%."""
    cut = np.where(LATE[:, None] & (np.arange(TOWN.rows) == 2), 0.85, 1)
    queues, counts = TOWN.weeks(np.where(LATE, 1.08, 1), cut)
    folder = tmp_path_factory.mktemp("retimed") / "city"
    with bench(tick_s=TICK_S) as site:
        site.learn(queues)
        site.store.save(TOWN.network)
        add_as_read(site.store, Measure.COUNT, [counts])
        site.store.commit()
        return shutil.copytree(site.store.folder, folder)


@pytest.fixture
def city(retimed, tmp_path):
    return shutil.copytree(retimed, tmp_path / "city")


def steady(days=28, per_day=PER_DAY, width=8):
    """(day, tick, approach): approach n has a mean of 100 × (n + 1), and twice that at 08:00."""
    hour = np.arange(per_day) * 24 // per_day
    means = np.where(hour == 8, 2, 22 / 23)[:, None] * 100 * np.arange(1, width + 1)
    return means * np.random.default_rng(0).normal(1, 0.02, (days, per_day, width))


@contextmanager
def stored(values, measure=Measure.COUNT, **settings):
    tick_s, width = 86_400 // values.shape[1], values.shape[2]
    flat = values.reshape(-1, width).astype(np.float32)
    ticks = Ticks(MONDAY // tick_s + np.arange(len(flat)), TOWN.approaches[:width], flat)
    with bench() as site:
        site.store.save(Site(measure=measure, tick_s=tick_s, **settings))
        add_to_history(site.store, replace(site, tick_s=tick_s, measure=measure).read(ticks), int)
        yield site.store


def test_a_cut_in_a_corridor_is_found_though_demand_has_hidden_it(retimed):
    with Store.reading(retimed) as store:
        found = compare(store, **WEEKS, places=find_places(store, corridor="street 2"))
        routes = (find_places(store, corridor=f"J{n},J{n + 2}") for n in (0, 3, 9, 12))
        others = [compare(store, **WEEKS, places=route) for route in routes]
    assert found.overall.after > 0.92 * found.overall.before
    assert found.overall.low_pct < -15 < found.overall.high_pct < -5
    assert {a.intersection for a in found.approaches} == {"J6", "J7", "J8"}
    assert {mode.verdict for mode in found.modes} == {"lower"}
    assert {a.intersection for a in others[0].approaches} == {"J0", "J1", "J2"}
    assert abs(np.mean([other.overall.change_pct for other in others])) < 2


def test_for_the_whole_site_counts_show_demand(retimed):
    with Store.reading(retimed) as store:
        queues, counts = (compare(store, **WEEKS, measure=m) for m in ("queue_m", "count"))
    assert queues.demand_pct == pytest.approx(counts.overall.change_pct, abs=1)
    assert queues.overall.after > 1.05 * queues.overall.before
    assert queues.overall.change_pct == pytest.approx(-15 / TOWN.rows, abs=2)
    assert (counts.demand_pct, counts.overall.verdict) == (None, "higher")


def test_with_too_few_days_there_is_no_verdict(retimed):
    with Store.reading(retimed) as store:
        short = compare(store, before=(day(7), day(13)), after=(day(14), day(16)))
        unlike = compare(store, before=(day(0), day(2)), after=(day(3), day(6)))
        assert rank(store, since=day(21)).approaches[0].verdict == "too few days"
    assert short.summary.startswith("There are too few days to tell: 3 before and 3 after")
    assert {a.change_pct for a in short.approaches} == {None}
    assert (unlike.overall.days_after, unlike.overall.before) == (0, None)


def test_gaps_stuck_days_holidays_exclusions_and_mutes_bias_nothing():
    values = steady(35)
    values[21:, 28:40, 0] = np.nan  # its peak
    values[21:26, :, 3] = np.nan
    values[23:26, :, 1] = 0
    values[21:, :, 2][np.random.default_rng(1).random((14, PER_DAY)) < 0.3] = np.nan
    values[21:, :, 7] *= 3  # muted
    values[29] *= 1.5  # excluded
    values[32] *= 0.3  # Good Friday
    with stored(values, holidays="DE") as store:
        Exclude(start="2026-03-31T00:00", end="2026-04-01T00:00").apply(store)
        MuteDetector(intersection="J1", approach="west", until="2030-01-01T00:00").apply(store)
        found = compare(store, before=(day(7), day(20)), after=(day(21), day(34)))
        ranking = rank(store)
    assert abs(found.overall.change_pct) < 0.3
    assert found.overall.after == pytest.approx(found.overall.before, rel=0.003)
    changes = [a.change_pct for a in found.approaches if a.change_pct is not None]
    assert changes == pytest.approx([0] * 7, abs=0.5)
    assert "1 public holiday, 24 excluded hours, 1 muted or retired detector" in found.notes[-1]
    means = [a.mean for a in ranking.approaches]
    assert means == pytest.approx([400 * n for n in range(7, 0, -1)], rel=0.005)


@pytest.mark.parametrize("measure", [Measure.COUNT, Measure.QUEUE_M])
def test_thinned_history_compares_equally_with_detailed(measure):
    values = steady(49, per_day=288, width=4) / 4
    values[np.random.default_rng(2).random(values.shape) < 0.1] = np.nan
    with stored(values, measure) as store:
        trim_history(store)
        assert History(store, 300).spans_s() == [900, 300]
        found = compare(store, **WEEKS).overall
    expected = 62.5 * (12 if measure == Measure.COUNT else 1)
    assert (found.before, found.after) == pytest.approx((expected, expected), rel=0.003)


def test_an_event_on_some_days_is_left_out_by_its_mode():
    times = np.tile(np.arange(2), (10, 1))
    modes, late = np.zeros((10, 2), int), np.arange(10) >= 5
    modes[7:9, 0] = 1  # an event
    modes[late, 1] = 2  # the change itself
    classes = classes_by_mode(times, modes, late)
    assert np.flatnonzero(classes[:, 0] < 0).tolist() == [7, 8]
    assert len({*classes[:, 1]}) == 1


@pytest.mark.parametrize("carry", [0, 0.6])
def test_intervals_exclude_no_change_about_one_time_in_twenty(carry):
    rng = np.random.default_rng(3)
    drift = lfilter([1], [1, -carry], rng.normal(size=(48, 1000)), axis=0)[20:]
    factor = np.exp(0.02 * (drift + 0.5 * rng.normal(size=drift.shape)))
    days = Days(factor, np.ones_like(factor), np.ones_like(factor))
    change = change_in(days, np.arange(28), LATE.astype(float))
    assert 0.02 < np.mean(np.abs(change.size) > change.margin) < 0.075


def test_the_worst_come_first_with_their_hour_and_trend():
    values = steady()
    values[..., 2] *= 1.2 ** (np.arange(28) / 27)[:, None]
    with stored(values / 10, Measure.QUEUE_M) as store:
        longest = rank(store, working_days=True)
    with stored(20_000 / values, Measure.SPEED) as store:
        slowest = rank(store, hours=(22, 9))
    for found in longest, slowest:
        assert [a.place for a in found.approaches[:2]] == ["J1, west", "J1, south"]
        assert (found.hours[0].hour, found.hours[0].worst_place) == (8, "J1, west")
    assert {hour.hour for hour in slowest.hours} == {22, 23, *range(9)}
    worst, grown = longest.approaches[0], longest.approaches[5]
    assert (worst.worst_hour, worst.days) == ("Working days 08:00", 20)
    assert (worst.mean, worst.worst_hour_mean) == pytest.approx((80, 160), rel=0.01)
    assert (grown.place, grown.verdict) == ("J0, south", "higher")
    assert grown.change_pct == pytest.approx(20, abs=1)


def test_a_mark_gives_the_dates_and_the_place_and_follows_new_ids(city):
    for name, time in ("Retimed", "2026-03-16T10:00"), ("Again", "2026-03-26T00:00"):
        make_edit(city, MarkChange(name=name, time=time, corridor="Street 2"), by="me")
    make_edit(city, MarkChange(name="Lane", time="2026-01-05T00:00", intersections=["J6"]), by="me")
    renames = [NewId(intersection="J6", new_intersection="K6")]
    make_edit(city, RenameDetectors(renames=renames), by="me")
    with Store.reading(city) as store:
        found = compare(store, mark="retimed")
        assert mark_named(store, "Lane").place == "K6"
    assert (str(found.before), str(found.after)) == (
        "2 Mar 2026 to 15 Mar 2026",
        "17 Mar 2026 to 25 Mar 2026",
    )
    assert {a.intersection for a in found.approaches} == {"K6", "J7", "J8"}
    assert found.overall.verdict == "lower"


@pytest.mark.parametrize(
    ("question", "places", "words"),
    [
        ({}, {}, "give a mark, or both"),
        ({"mark": "x"}, {}, 'no mark "x"'),
        ({"before": WEEKS["after"], "after": WEEKS["before"]}, {}, "must end on a day before"),
        (WEEKS | {"after": (day(40), day(50))}, {}, "after has no history; there is some from 2"),
        (WEEKS | {"measure": "speed"}, {}, "choose queue_m or count"),
        (WEEKS | {"hours": (7, 7)}, {}, "two different"),
        (WEEKS, {"corridor": "Broadway"}, 'no street "Broadway"'),
        (WEEKS, {"intersections": ["J1, J99"]}, 'intersection "J99"'),
        (WEEKS, {"approaches": ["up"]}, 'no approach "up"'),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(retimed, question, places, words):
    with Store.reading(retimed) as store, pytest.raises(InputError, match=words):
        compare(store, **question, places=find_places(store, **places))


def test_the_manual_s_commands_and_the_report(city, modewatch):
    page = "report.md"
    ranked = shell(commands(page, "rank"), city.parent)
    assert "Street 3 / Avenue 1, Avenue 1 from the north" in (city.parent / "all.csv").read_text()
    assert "Working days 17:00" in ranked
    said = shell(commands(page, "--before") + commands(page, "marks add"), city.parent)
    assert said.count("For Street 2, queues are") == 2
    options = "--state", city, "--mark", "Green wave"
    overall, *rows = csv.DictReader(modewatch("compare", *options, "--csv").stdout.splitlines())
    found = json.loads(modewatch("compare", *options, "--json").stdout)
    assert float(overall["change_pct"]) == found["overall"]["change_pct"]
    assert len(rows) == len(found["modes"]) + 12
    make_edit(city, MarkChange(name="<b>Next</b>", time="2026-03-29T12:00"), by="me")
    modewatch("report", "--state", city, "--out", city / "report.html")
    report = (city / "report.html").read_text()
    for words in (
        "For Street 2, queues are",
        "The longest queues",
        "The highest counts",
        "&lt;b&gt;Next",
    ):
        assert words in report
    modewatch("marks", "remove", "green wave", "--state", city)
    assert "Green wave" not in modewatch("marks", "list", "--state", city).stdout


def test_a_period_may_end_at_24_00_as_a_reports_may(retimed):
    period = open_state(retimed).rank("2026-03-09T06:00", "2026-03-09T24:00").period
    assert period.end - period.start == timedelta(hours=18)
