"""Detectors that are renamed, retired, replaced, added, or come and go."""

from dataclasses import replace

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.models.timeline import modes_at
from modewatch.services.server.status import StatusBuilder
from modewatch.services.views.site import detector_changes
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, plant
from modewatch.simulators.rig import bench
from modewatch.streaming.changes.change import carry_out
from modewatch.streaming.edits import (
    MuteDetector,
    RenameDetectors,
    RestoreDetector,
    RetireDetector,
    SetSite,
)
from modewatch.streaming.edits.detectors import read_new_ids
from modewatch.streaming.errors import InputError
from modewatch.streaming.events import DetectorFault
from modewatch.streaming.network import Link, Network, Node
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.queries.episodes import repair_list
from modewatch.streaming.store.history import History
from modewatch.streaming.store.versions import Zonings
from modewatch.streaming.ticks import Approach, Ticks
from tests.streaming.sources.driving import exported

DAY = [("across", 360), ("inbound", 240), ("across", 360), ("outbound", 240), ("across", 240)]
TODAY = MONDAY + 2 * 86400


def days(count, start=MONDAY, **options):
    return plant(PEAKS, count * DAY, seed=start, tick_s=60, start=start, **options).ticks


def with_ids(ticks, new_id):
    return replace(ticks, approaches=tuple(Approach(*new_id(*a)) for a in ticks.approaches))


def first(ticks, intersections):
    columns = slice(4 * intersections)
    return Ticks(ticks.numbers, ticks.approaches[columns], ticks.values[:, columns].copy())


def change(site, edit):
    summary = edit.apply(site.store)
    carry_out(site.store)
    return summary


def rename(site, *rows):
    fields = "intersection", "approach", "new_intersection", "new_approach"
    return change(site, RenameDetectors(renames=[dict(zip(fields, r, strict=True)) for r in rows]))


def modes(stays, *hours):
    return [*modes_at(stays, TODAY + 3600 * np.array(hours))]


def faults(site):
    return [event.detector for event in Pipeline(site.store).open_episodes.open(DetectorFault)]


@pytest.fixture
def site():
    with bench(tick_s=60) as site:
        site.learn(days(2))
        site.replay(days(1, TODAY)[:120])
        yield site


@pytest.mark.parametrize(
    "new_id",
    [
        lambda i, a: (i, a.upper()),
        lambda i, a: (f"INT-00{i[1:]}", a[0]),
        lambda i, a: (i, f"D{len(a) * ord(a[0])}"),
    ],
    ids=["case", "form", "numbers"],
)
def test_new_ids_have_the_old_modes_within_the_hour_though_nobody_is_told(site, new_id):
    later = with_ids(days(1, TODAY), new_id)
    stays = site.replay(later[120:600])
    assert modes(stays, 3, 9) == ["M1", "M2"]
    true = dict(zip(days(1).approaches, later.approaches, strict=True))
    offered = [tuple(one.model_dump().values()) for one in detector_changes(site.store).renames]
    assert len(offered) >= 12
    assert all(true[row[:2]] == row[2:] for row in offered)
    assert modes(site.replay(later[600:]), 13, 19) == ["M1", "M3"]


def test_a_renamed_intersections_state_follows_the_peak(site):
    site.replay(with_ids(days(1, TODAY), lambda i, a: (i, a.upper() if i == "J2" else a))[120:600])
    timelines = site.timelines("intersection")
    with bench(tick_s=60) as unchanged:
        unchanged.learn(days(2))
        unchanged.replay(days(1, TODAY)[:600])
        usual = modes(unchanged.timelines("intersection")["J2"], 5, 9)
    assert modes(timelines["J2"], 5, 9) == usual
    assert usual[0] != usual[1]
    status = StatusBuilder(Pipeline(site.store)).status()
    assert status.detectors.alike == ('"J2/east"', '"J2/EAST"')
    assert status.detectors.replaced == 4


def test_a_rename_joins_both_ids_history_and_ends_the_old_ones_faults(site):
    before = exported(site.store)
    site.replay(with_ids(days(1, TODAY), lambda i, a: (i.replace("J2", "K2"), a))[120:200])
    sent = [(t, i.replace("J2", "K2"), *rest) for t, i, *rest in exported(site.store)]
    assert len(faults(site)) == 4
    assert rename(site, ("J2", None, "K2", None)) == "Renamed J2 to K2."
    assert sorted(exported(site.store)) == sorted(sent)
    assert len(sent) == len(before) + 80 * 24
    assert (len(site.store.approaches()), faults(site)) == (24, [])
    assert "J2" not in site.timelines("intersection")
    assert modes(site.replay(days(1, TODAY)[200:600]), 9) == ["M2"]  # by its old id again
    assert len(site.store.approaches()) == 24
    assert "already" in rename(site, ("J2", None, "K2", None))


def test_two_detectors_can_change_places(site):
    before = exported(site.store)
    rename(site, ("J1", "north", None, "south"), ("J1", "south", None, "north"))
    other = {"north": "south", "south": "north"}
    swapped = [(t, i, other.get(a, a) if i == "J1" else a, v) for t, i, a, v in before]
    assert sorted(exported(site.store)) == sorted(swapped)
    assert not site.store.former_ids()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([("J1", "north", None, "south")], "are different detectors"),
        ([("J1", None, "J2", None)], "are different detectors"),
        ([("J1", "north", None, "x"), ("J1", "east", None, "x")], "are different detectors"),
        ([("J1", "north", None, "x"), ("J1", "north", None, "y")], "is to be both"),
        ([("J1", "nord", None, "x")], 'no approach "nord"'),
        ([("J1", None, None, "x")], "say which approach"),
    ],
)
def test_a_rename_that_cannot_be_meant_is_refused(site, rows, cause):
    with pytest.raises(InputError, match=cause):
        rename(site, *rows)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("intersection,approach\nJ1,n\n", "no new ids"),
        ("intersection,aproach,new_intersection\nJ1,n,K1\n", 'did you mean "approach"'),
        ("intersection,new_intersection\n", "no row"),
        ("intersection,approach,new_approach\n,n,N\n", 'line 2: "intersection" is empty'),
    ],
)
def test_a_table_that_names_no_rename_is_refused(tmp_path, text, cause):
    (tmp_path / "ids.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_new_ids(tmp_path / "ids.csv")


def test_a_table_of_new_ids_takes_them_as_the_history_exports_them(tmp_path):
    (tmp_path / "ids.csv").write_text("intersection,new_intersection\n'=a,b\n''-c,d\n")
    assert [row["intersection"] for row in read_new_ids(tmp_path / "ids.csv")] == ["=a", "'-c"]


def test_a_retired_detector_is_not_expected_listed_or_learned_from_until_it_is_restored(site):
    (later := days(1, TODAY)).values[120:, 0] = np.nan
    site.replay(later[120:200])
    assert faults(site) == [("J0", "north")]
    change(site, RetireDetector(intersection="J0", approach="north"))
    site.replay(later[200:300])
    assert (faults(site), repair_list(site.store)) == ([], [])
    assert StatusBuilder(Pipeline(site.store)).status().network.coverage == 1
    assert len(site.library.areas["network"].prototypes.columns) == 23
    assert any(row[1:3] == ("J0", "north") for row in exported(site.store))
    change(site, RestoreDetector(intersection="J0"))
    site.replay(later[300:400])
    assert faults(site) == [("J0", "north")]


def test_a_city_that_doubles_keeps_its_ids_and_the_newcomers_count_within_the_hour():
    nodes = tuple(Node(f"J{n}", (300 * n, 0)) for n in range(12))
    network = Network(nodes, tuple(Link(f"{n}", f"J{n}", f"J{n + 1}", 300) for n in range(11)))
    with bench(tick_s=60, network=network, zones=2) as site:
        today = days(1, TODAY, intersections=12)
        site.learn(first(days(2, intersections=12), 6))
        site.replay(first(today, 6)[:120])
        site.replay(today[120:180])
        areas, zoning = site.library.areas, Zonings(site.store).get()
        assert len(areas["network"].prototypes.columns) == 48
        assert sum(len(areas[zone].prototypes.columns) for zone in zoning.names) == 48
        assert modes(site.replay(today[180:]), 4, 9, 13, 19) == ["M1", "M2", "M1", "M3"]
        assert sorted(site.library.areas["network"].ids) == ["M1", "M2", "M3"]


def test_ids_that_come_and_go_leave_only_their_values(site):
    later = days(3, TODAY)[120:]
    passing = np.full((100, 400), np.nan, np.float32)
    passing[np.arange(400) // 4, np.arange(400)] = 7
    ids = tuple(Approach(f"T{n // 4}", f"a{n % 4}") for n in range(400))
    site.replay(
        Ticks(later.numbers[:100], later.approaches + ids, np.c_[later.values[:100], passing])
    )
    stays = Approach("Z", "stays")  # it comes after them, and must move up
    rest = Ticks(later.numbers, (*later.approaches, stays), np.c_[later.values, later.values[:, 0]])
    site.replay(rest[100:200])
    assert len(faults(site)) > 300
    before = exported(site.store)
    assert modes(site.replay(rest[200:]), 48 + 9, 48 + 19) == ["M2", "M3"]
    assert site.store.approaches()[24:] == [stays]
    assert (faults(site), repair_list(site.store)) == ([], [])
    assert site.store.sql.execute("SELECT max(length(moments)) FROM history").fetchone() == (
        25 * 8,
    )
    assert {*before} <= {*exported(site.store)}
    assert len(StatusBuilder(Pipeline(site.store)).intersections()) == 7


@pytest.mark.parametrize(("old_s", "new_s"), [(10, 60), (60, 300), (300, 60), (20, 90)])
def test_counts_keep_their_sums_and_their_modes_under_another_tick(old_s, new_s):
    def counts(start):
        ticks = plant(PEAKS, [(m, 90) for m in PEAKS], seed=start, tick_s=old_s, start=start).ticks
        return replace(ticks, values=(ticks.values * old_s / 60).round())

    with bench(tick_s=old_s, measure=Measure.COUNT) as site:
        site.learn(counts(MONDAY))
        total = sum(row[3] for row in exported(site.store))
        change(site, SetSite(tick_s=new_s))
        assert sum(row[3] for row in exported(site.store)) == pytest.approx(total)
        assert History(site.store, new_s).period() == (MONDAY, MONDAY + 270 * 60)
        stays = site.replay(counts(TODAY), freeze=True)
        assert modes(stays, 1, 2.5, 4) == ["M1", "M2", "M3"]


def test_a_wrong_tick_is_undone_by_learning_the_files_again():
    with bench(tick_s=60, measure=Measure.COUNT) as site:
        site.learn(day := days(1))
        true = exported(site.store)
        for tick_s in (300, 60):
            change(site, SetSite(tick_s=tick_s))
        site.replay(days(1, TODAY))
        assert sorted(site.library.areas["network"].ids) == ["M1", "M2", "M3"]
        site.learn(day)
        assert exported(site.store)[: len(true)] == true


def test_ids_that_change_between_learning_and_the_first_run_are_noticed():
    with bench(tick_s=60) as site:
        site.learn(days(2))
        stays = site.replay(with_ids(days(1, TODAY), lambda i, a: (i, a.upper()))[:120])
        assert modes(stays, 1) == ["M1"]


def test_an_intersection_is_renamed_in_parts_after_it_was_retired_or_muted(site):
    later = with_ids(days(1, TODAY), lambda i, a: (i.replace("J2", "K2"), a))
    change(site, MuteDetector(intersection="J2", approach="west", until=TODAY + 7500))
    site.replay(later[120:200])
    assert len(detector_changes(site.store).renames) == 4
    rename(site, ("J2", "south", "K2", None))
    assert sorted(faults(site)) == [("J2", "east"), ("J2", "north"), ("J2", "west")]
    change(site, RetireDetector(intersection="J2"))
    rename(site, ("J2", None, "K2", None), ("J1", None, "K1", None), ("J1", "north", None, "N"))
    site.replay(with_ids(later, lambda i, a: (i.replace("J1", "K1"), a))[200:300])
    assert (len(site.store.approaches()), faults(site)) == (24, [])
    assert not any(repair.open for _, repair in repair_list(site.store))
    assert (
        len({row[1:3] for row in exported(site.store) if row[0] == TODAY - MONDAY + 299 * 60}) == 24
    )
