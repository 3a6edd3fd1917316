"""The page, the Log, the report and the exports tell one story of any folder."""

import csv
import io
import json
import random
import re
from contextlib import redirect_stdout
from datetime import datetime
from html import unescape

import numpy as np
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from modewatch.services.cli import export
from modewatch.services.report.page import render
from modewatch.services.report.period import Period
from modewatch.services.server.view_routes import view_router
from modewatch.simulators.planted_feeds import PEAKS, plant
from modewatch.streaming.edits import make_edit
from modewatch.streaming.edits.exclusions import MuteDetector
from modewatch.streaming.edits.modes import Merge, RenameMode, Retire
from modewatch.streaming.queries.episodes import repair_list
from modewatch.streaming.store.history import History
from modewatch.streaming.ticks import Ticks
from tests.services.town import DAY, MIDNIGHT, PAST, TICK_S, TODAY, at, found, opened

DAY_S = 86400


def day(number):
    return plant(PEAKS, DAY, seed=50 + number, tick_s=TICK_S, start=MIDNIGHT + number * DAY_S).ticks


def seconds(text):
    return int(datetime.fromisoformat(text).timestamp()) if text else 2**62


def covering(stays, time):
    return next((s for s in stays if seconds(s["start"]) <= time < seconds(s["end"])), None)


class Views:
    def __init__(self, town):
        town.show()
        self.town, self.local = town, town.status_builder.snapshot().local
        (app := FastAPI()).include_router(view_router(town.status_builder))
        self.client = TestClient(app, base_url="http://testserver/api/v1")

    def get(self, path, **parameters):
        return self.client.get(path, params=parameters).raise_for_status().json()

    def moment(self, time):
        return self.get("moment", at=self.local(time).isoformat())

    def printed(self, command, **options):
        with redirect_stdout(out := io.TextIOWrapper(io.BytesIO(), "utf-8")):
            command(self.town.folder, **options)
        out.seek(0)
        return out.read()

    def timeline(self, **options):
        by_scope = {}
        for row in csv.DictReader(io.StringIO(self.printed(export.timeline, **options))):
            by_scope.setdefault(row["scope"], []).append(row)
        return by_scope

    def report(self, time):
        """The name and source of each strip's mode, in a report on one minute."""
        period = (self.local(time + s).isoformat() for s in (0, 60))
        page = render(self.town.store, Period.of(self.town.store, *period))
        strips = re.findall(r'<svg class="strip" role="img" aria-label="(.*?)">\s*<rect(.*)', page)
        titles = {unescape(label): re.search("<title>(.*?)<", bar)[1] for label, bar in strips}
        return {label: unescape(title) for label, title in titles.items()}


def live_through(town, rng):
    later, earlier = 0, -3
    for step in rng.choices(
        ["replay", "learn", "backfill", "edit", "rezone"], [4, 2, 1, 3, 2], k=9
    ):
        if step in ("replay", "learn"):
            ticks = day(later)[rng.choice([0, 0, 200]) : rng.choice([700, 1440, 1440])]
            town.pipeline.feed(ticks) if step == "replay" else town.learn(ticks)
            later += 1
        elif step == "backfill":
            town.learn(day(earlier := earlier - 1))
        elif step == "rezone":
            town.rezone(rng.choice([2, 3]))
        elif len(ids := rng.choice([*town.pipeline.in_force.library.areas.values()]).ids) > 1:
            one, other = rng.sample(ids, 2)
            renamed = RenameMode(mode=one, name=f"Name {rng.random():.4f}")
            edits = renamed, Merge(mode=one, into=other), Retire(mode=one)
            make_edit(town.folder, rng.choice(edits), by="test")
        town.show()


@pytest.mark.parametrize("seed", [*range(5), 15])
def test_every_view_gives_the_same_mode_name_and_source(tmp_path, seed):
    rng = random.Random(seed)
    with opened(found(tmp_path)) as town:
        live_through(town, rng)
        views, now = Views(town), town.pipeline.time or 0
        announced, hindsight = views.timeline(), views.timeline(hindsight=True)
        joined, merges = views.timeline(joined=True), town.pipeline.in_force.decisions
        raw = [json.loads(line) for line in views.printed(export.events).splitlines()]
        first, last = History(town.store, TICK_S).period()
        edges = [seconds(row["start"]) for row in joined["network"][1:]]
        times = rng.sample(range(first, last - 60, 60), 12) + rng.sample(edges, 4)
        for number, time in enumerate(t for t in times if t < last - 60):
            moment, date = views.moment(time), views.local(time).date()
            shown = {v["scope"]: v for v in (moment["scene"]["network"], *moment["scene"]["zones"])}
            said = {s: covering(rows, time) for s, rows in announced.items() if time < now}
            said = {scope: row for scope, row in said.items() if row and row["mode"] != "no_data"}
            assert moment["watched"] == ("network" in said) or shown["network"]["mode"] == "no_data"
            report = views.report(time) if number % 4 == 0 else None
            for scope in [*{*announced, *hindsight} - {f"J{n}" for n in range(5)}]:
                row, source = said.get(scope), "announced"
                unborn = "network" in said and not covering(announced.get(scope, []), time)
                if not row and not (scope[0] == "Z" and unborn):
                    row, source = covering(hindsight.get(scope, []), time), "hindsight"
                path, where = ("intersection", "id") if scope[0] == "J" else ("day", "scope")
                stays = views.get(path, **{where: scope}, date=date)["stays"]
                stories = [covering(stays, time), covering(joined.get(scope, []), time)]
                stories += [shown.get(scope)] * (path == "day")
                if not row or row["mode"] == "no_data":
                    assert all(not story or story["mode"] == "no_data" for story in stories)
                    continue
                name = merges.names.get(row["mode"], stories[0]["name"])
                assert {(s["mode"], s["name"], s["source"]) for s in stories} == {
                    (row["mode"], name, source)
                }
                if source == "hindsight" or row["mode"] in merges.names:
                    assert row["name"] == name
                if source == "announced":
                    log = views.get(
                        "events", topic=["modes", "intersections"], scope=scope, limit=500
                    )
                    entry = next(entry for entry in log if seconds(entry["time"]) <= time)
                    event = next(event for event in raw if event["id"] == entry["id"])
                    assert (entry["mode"], entry["name"]) == (row["mode"], name)
                    assert merges.after_merges(event["mode"]) == row["mode"]
                if report and path == "day":
                    title = report[
                        moment["zone_names"].get(scope, "Network")
                        if scope != "network"
                        else "Network"
                    ]
                    assert name in title and title.endswith("hindsight") == (source == "hindsight")
        for stay in town.status_builder.status().timeline:
            assert covering(announced["network"], stay.start.timestamp())["mode"] == stay.mode


@pytest.fixture
def town(tmp_path):
    with opened(found(tmp_path)) as town:
        yield town


def test_days_that_were_learned_between_two_replays_are_shown_and_marked(town):
    town.pipeline.feed(day(0))
    town.learn(day(1))
    town.pipeline.feed(day(2))
    views = Views(town)
    last_announced, *stays = views.get("day", date="2026-03-05")["stays"]
    assert (last_announced["mode"], {stay["source"] for stay in stays}) == ("M1", {"hindsight"})
    assert [stay["mode"] for stay in stays] == ["M1", "M2", "M1", "M3", "M1"]
    page = render(town.store, Period.of(town.store, None, None))
    assert "<dd>100%</dd>" in page and "found in hindsight" in page
    page = render(town.store, Period.of(town.store, "2026-03-05", "2026-03-05"))
    assert "Not watched for" in page and "None was announced" not in page


def test_the_past_has_the_zones_of_its_time(town):
    town.rezone(3)
    town.run_until(at(7))
    before = {zone.scope: zone.mode for zone in town.status_builder.status().zones}
    town.rezone(2)
    town.run_until(at(12))
    after, views = {zone.scope for zone in town.status_builder.status().zones}, Views(town)
    assert len(before) == 3 and len(after) == 2
    moment = views.moment(at(6, 59))
    assert {zone["scope"]: zone["mode"] for zone in moment["scene"]["zones"]} == before
    assert moment["zone_names"].keys() == before.keys()
    assert {zone["scope"] for zone in views.moment(at(11))["scene"]["zones"]} == after


def test_a_retired_mode_keeps_its_past_and_a_merged_one_does_not(town):
    town.run_until(at(22))
    make_edit(town.folder, Retire(mode="M2"), by="test")
    make_edit(town.folder, Merge(mode="M3", into="M1"), by="test")
    views = Views(town)
    for stays in (views.get("day")["stays"][-3:], views.timeline()["network"]):
        assert [stay["mode"] for stay in stays] == ["M1", "M2", "M1"]
    status = town.status_builder.status()
    assert [stay.mode for stay in status.timeline] == ["M1", "M2", "M1"]
    assert status.network.since == status.timeline[-1].start
    log = views.get("events", topic="modes", scope="network", limit=2)
    assert [(entry["previous"], entry["mode"]) for entry in log] == [("M2", "M1"), ("M1", "M2")]


def test_a_ticks_coverage_is_the_same_live_and_in_history(town):
    values = day(9).values.copy()
    values[:, :3] = np.nan  # gone for over a week
    values[100:, 3], values[299, 4], values[:400, 5] = np.nan, np.nan, np.nan
    ticks, live = Ticks(day(9).numbers, TODAY.approaches, values), {}
    town.pipeline.feed(TODAY[:60])
    for stop in (50, 300, 500):
        town.pipeline.feed(ticks[:stop])
        town.show()
        status = town.status_builder.status()
        live[town.pipeline.time] = [verdict.coverage for verdict in (status.network, *status.zones)]
    assert [coverages[0] for coverages in live.values()] == [1, 0.95, 0.952]
    for time, coverages in live.items():
        scene = Views(town).moment(time)["scene"]
        assert [verdict["coverage"] for verdict in (scene["network"], *scene["zones"])] == coverages


def test_a_detector_that_was_dead_throughout_is_on_the_repair_list(tmp_path):
    values = PAST.values.copy()
    values[:, 0], values[:, 1], values[:-1, 2] = 0, np.nan, 0
    with opened(found(tmp_path, past=Ticks(PAST.numbers, PAST.approaches, values))) as town:
        repairs = {key: (r.open, r.duration_s) for key, r in repair_list(town.store)}
    assert repairs == {
        (*PAST.approaches[0], "stuck_at_zero"): (True, 2 * DAY_S),
        (*PAST.approaches[1], "missing"): (True, 2 * DAY_S),
    }


def test_a_report_on_the_past_calls_open_only_what_still_is(town):
    town.run_until(at(12))
    town.block(at(3), at(9))
    period = Period.of(town.store, "2026-03-04T00:00", "2026-03-04T06:00")
    assert ">open<" not in render(town.store, period)
    town.block(at(10))
    assert ">open<" in render(town.store, Period.of(town.store, "2026-03-04T00:00", None))


def test_learn_leaves_out_what_a_muted_detector_says(town):
    town.run_until(at(1))
    intersection, approach = TODAY.approaches[0]
    mute = MuteDetector(intersection=intersection, approach=approach, until="2026-03-05T12:00")
    make_edit(town.folder, mute, by="test")
    town.learn(day(1))
    column = town.pipeline.approach_index.column(TODAY.approaches[0])
    rows = History(town.store, TICK_S).read([at(35), at(37)], np.array([column]))
    assert np.isnan(rows.level[:, 0]).tolist() == [True, False]


def test_a_detector_is_not_missing_on_learned_days_that_have_its_readings(town):
    def without_first(ticks):
        ticks.values[60:, 0] = np.nan
        return ticks

    def repair():
        town.show()
        ((_, found),) = repair_list(town.store)
        return found.open, found.episodes, round(found.duration_s / 3600)

    town.pipeline.feed(without_first(day(0)))
    town.learn(day(1))
    assert repair() == (False, 1, 23)
    town.pipeline.feed(without_first(day(2))[60:])
    assert repair() == (True, 2, 46)


def test_coverage_lets_go_of_a_learned_detector_a_week_after_its_last_reading(tmp_path):
    values = PAST.values.copy()
    values[600:, 0] = np.nan
    with opened(found(tmp_path, past=Ticks(PAST.numbers, PAST.approaches, values))) as town:
        for number, coverage in enumerate([0.958] * 5 + [1]):
            (ticks := day(number)).values[:, 0] = np.nan
            town.pipeline.feed(ticks)
            past = Views(town).moment(town.pipeline.time)["scene"]["network"]
            assert past["coverage"] == town.status_builder.status().network.coverage == coverage


def test_a_day_before_the_first_reading_is_empty(tmp_path):
    with opened(found(tmp_path, past=None, tick_s=None)) as town:
        assert Views(town).get("day", date="2026-03-04")["stays"] == []
