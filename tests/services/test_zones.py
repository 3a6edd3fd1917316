"""Zones in the state folder: their modes, their daily renewal, and the operator's commands."""

import csv
import io
import shutil
from dataclasses import replace

import numpy as np
import pytest

from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, around, heavy, plant, write_feed
from modewatch.simulators.rig import bench
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.refit.apply import CHOSEN_ZONING
from modewatch.streaming.refit.job import learn
from modewatch.streaming.store.codec import encode
from modewatch.streaming.store.versions import Zonings
from modewatch.streaming.ticks import ApproachIndex

DAY_S, SIZE = 86400, 12
ROAD = Network(
    tuple(Node(f"J{i}", (300.0 * i, 0.0)) for i in range(SIZE)),
    tuple(Link(f"{i}", f"J{i}", f"J{i + 1}", 300) for i in range(SIZE - 1)),
)


def day(on, minutes=60, *, district=5):
    """The first `district` intersections jam every other hour, and the rest never."""

    def jammed(width):
        return np.where(
            np.arange(width) < 4 * district, heavy("north", times=12)(width), heavy()(width)
        )

    regimes = {"calm": around(heavy()), "jam": around(jammed)}
    plan = [(name, minutes) for name in [*regimes] * 2]
    return plant(regimes, plan, seed=on, intersections=SIZE, tick_s=60, start=MONDAY + on * DAY_S)


def test_only_the_zone_whose_traffic_changes_changes_mode_and_it_survives_a_new_zoning():
    with bench(tick_s=60, network=ROAD, zones=2) as site:
        site.learn(day(0).ticks)
        first, live = Zonings(site.store).get(), day(2)
        site.replay(live.ticks)
        second, timelines = Zonings(site.store).get(), site.timelines("zone")
        announced = [event.zoning for event in site.events() if event.type == "zoning_changed"]
    near, far = first.zone_of["J0"], first.zone_of["J11"]
    assert [first.zone_of[f"J{i}"] for i in range(SIZE)] == [near] * 5 + [far] * 7
    assert (announced, second.zone_of) == ([1, 2], first.zone_of)
    ends = MONDAY + 2 * DAY_S + 3600 * np.arange(1, 5) - 60
    assert list(modes_at(timelines[near], ends)) == [f"{near}.M1", f"{near}.M2"] * 2
    assert [stay.mode for stay in timelines[far]] == [f"{far}.M1"]


def test_a_cold_start_draws_zones_after_its_first_modes_and_a_frozen_replay_never_does():
    with bench(tick_s=60, network=ROAD, zones=2) as site:
        site.replay(day(0, 10).ticks)
        types = [
            event.type
            for event in site.events()
            if event.type.endswith("y_changed") or "zoning" in event.type
        ]
        site.replay(day(3, 10).ticks, freeze=True)
        assert Zonings(site.store).versions() == [1]
    assert types[:3] == ["library_changed", "library_changed", "zoning_changed"]


def test_a_network_that_shares_no_id_with_the_feed_stops_nothing(caplog):
    elsewhere = Network((Node("a"), Node("b")), (Link("1", "a", "b"),))
    with bench(tick_s=60, network=elsewhere) as site:
        assert site.replay(day(0, 10).ticks)[-1].mode.startswith("M")
    assert caplog.text.count("spell the ids alike") == 1


@pytest.fixture(scope="module")
def twice_zoned(tmp_path_factory, modewatch):
    folder = tmp_path_factory.mktemp("zoned")
    (folder / "links.csv").write_text(
        "from,to\n" + "".join(f"{link.source},{link.target}\n" for link in ROAD.links)
    )
    for on, zones in ((0, 2), (1, 3)):
        write_feed(folder / f"{on}.csv", day(on).ticks, 60)
        modewatch(
            "learn",
            f"{on}.csv",
            "--network",
            "links.csv",
            "--zones",
            zones,
            "--state",
            "state",
            cwd=folder,
        )
    return folder


def test_an_operator_compares_renames_rolls_back_and_pins(modewatch, twice_zoned, tmp_path):
    state = shutil.copytree(twice_zoned / "state", tmp_path / "state")

    def run(*arguments, status=0):
        done = modewatch(*arguments, "--state", state, status=status)
        return done.stdout + done.stderr

    def zones():
        return {
            row["node"]: row["zone"] for row in csv.DictReader(io.StringIO(run("export", "zones")))
        }

    three, difference = zones(), run("zones", "diff")
    write_feed(tmp_path / "live.csv", day(1, 5).ticks, 60)
    run("replay", tmp_path / "live.csv", "--freeze")
    run("zones", "rename", "Z1", "Old town")
    run("zones", "rollback")
    two = zones()
    moved = [node for node in two if two[node] != three[node]]
    assert (len(set(three.values())), len(set(two.values()))) == (3, 2)
    assert f"New zones: Z3.\nNodes in another zone: {len(moved)}.\n" in difference
    assert "Z3.M" not in run("modes", "list")

    run("learn", twice_zoned / "1.csv")
    assert zones() == two
    assert "Zoning 3 (pinned)" in (listed := run("zones", "list"))
    assert "Old town" in listed
    write_feed(tmp_path / "live.csv", day(2, 5).ticks, 60)
    run("replay", tmp_path / "live.csv", "--freeze")
    rows = csv.DictReader(io.StringIO(run("export", "timeline")))
    assert {row["scope"] for row in rows if row["level"] == "zone" and not row["end"]} == {
        "Z1",
        "Z2",
    }
    assert "choose 1 to 3" in run("zones", "rollback", 9, status=2)
    assert "Z1, Z2" in run("zones", "rename", "Z9", "x", status=2)


def test_a_new_zoning_refits_the_zones_whose_members_changed_and_nothing_else():
    with bench(tick_s=60, network=ROAD, zones=3) as site:
        before, zonings = site.learn(day(0).ticks), Zonings(site.store)
        first = zonings.get()
        giver, taker = first.zone_of["J4"], first.zone_of["J5"]
        (other,) = {*first.names} - {giver, taker}
        zonings.add(moved := replace(first, version=2, zone_of=first.zone_of | {"J4": taker}))
        after = learn(site.store, CHOSEN_ZONING).library
        members = moved.columns(ApproachIndex(site.store.approaches()))
    for zone in giver, taker:
        assert list(after.areas[zone].prototypes.columns) == list(members[zone])
    for scope in "network", other:
        assert encode(after.areas[scope]) == encode(before.areas[scope])


def test_a_zone_whose_detectors_are_all_silent_for_weeks_does_not_end():
    with bench(tick_s=60, network=ROAD, zones=2) as site:
        before = site.learn(day(0).ticks)
        later = day(40).ticks
        later.values[:, : 4 * 5] = np.nan
        after = site.learn(later)
    assert set(after.areas) == set(before.areas) == {"network", "Z1", "Z2"}
