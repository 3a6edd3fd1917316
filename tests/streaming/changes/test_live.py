"""Changes of the site between two live readings, by HTTP and by Kafka."""

import logging
import random

import pytest

from modewatch.services.server.service import LiveView
from modewatch.streaming.changes import detectors
from modewatch.streaming.edits import RenameDetectors, SetSite
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.store import Store
from modewatch.streaming.store.readings import ReadingStore
from modewatch.streaming.store.versions import Edits
from tests.streaming.sources.driving import TOWN, Http, Kafka, reading, town

SOURCES = pytest.mark.parametrize("source", [Http, Kafka])


def make(site, edit):
    with Store.editing(site.folder) as store:
        Edits(store).add(edit.model_dump_json(), by="test", summary=edit.apply(store))
    site.send([])


def count(second, name):
    return {**reading(second, name), "queues": {"n": 1 + (second // 10 * ord(name)) % 7}}


@SOURCES
@pytest.mark.parametrize("seed", range(4))
def test_any_run_of_changes_counts_every_vehicle_once(tmp_path, source, seed):
    rng, sent, ids = random.Random(seed), [], dict(zip(TOWN, TOWN, strict=True))
    with source(tmp_path, measure="count") as site:
        for second in range(0, 900, 10):
            sent += (readings := [count(second, name) for name in TOWN])
            site.send(readings).wait(10)
            if second > 100 and rng.random() < 0.08:
                old = rng.choice(TOWN)
                renames = [{"intersection": ids[old], "new_intersection": f"{old}{second}"}]
                ids[old] = f"{old}{second}"
                ticks = SetSite(tick_s=rng.choice([10, 20, 30, 60, 120]))
                make(site, RenameDetectors(renames=renames))
                make(site, rng.choice([ticks, ticks, SetSite(lateness_s=rng.choice([10, 60]))]))
                if rng.random() < 0.3:
                    site.restart()
        site.wait(600)
        assert site.outcomes == Outcomes(accepted=len(sent))
        stored = site.history()
    for old, new in ids.items():
        vehicles = sum(r["queues"]["n"] for r in sent if r["intersection"] == old)
        assert sum(row[3] for row in stored if row[1] == new) == vehicles


@SOURCES
def test_the_tick_of_a_young_site_follows_the_bulk_of_its_senders(tmp_path, source):
    with source(tmp_path, tick_s=None) as site:
        for second in range(0, 600, 60):
            site.send(town([second], "XYZ")).wait(60)
        assert site.pipeline.tick_s == 60
        for second in range(600, 1200, 10):
            site.send(town([second], TOWN + "XYZ" * (second % 60 == 0))).wait(10)
        assert site.pipeline.tick_s == 10
        assert "most senders report every 10 s" in Edits(site.store).log()[0].summary
        assert site.wait(120).outcomes == Outcomes(accepted=20 * 3 + 60 * 8)


def test_a_tick_that_was_chosen_stays(tmp_path):
    with Http(tmp_path, tick_s=60) as site:
        for second in range(0, 600, 10):
            site.send(town([second])).wait(10)
        assert site.pipeline.tick_s == 60


@SOURCES
def test_senders_that_came_and_went_are_forgotten(tmp_path, source):
    with source(tmp_path, tick_s=900, **({"partitions": 1} if source is Kafka else {})) as site:
        for second in range(0, 50 * 3600, 900):
            passing = [f"T{second}"] if 3600 <= second < 7200 else []
            site.send(town([second], [*TOWN, *passing])).wait(900, step=300)
            site.pipeline.trim()
        assert {column.intersection for column in ReadingStore(site.store).columns()} == {*TOWN}
        assert (site.faults(), site.coverage) == ({}, 1)
        assert site.wait(2400, step=10).outcomes == Outcomes(accepted=200 * 8 + 4)


def test_a_change_that_fails_leaves_the_site_as_it_was_and_running(tmp_path, monkeypatch):
    def fail(store, renames):
        store.replace_approaches([], "queue_m")
        raise ZeroDivisionError

    monkeypatch.setattr(detectors, "rename", fail)
    with Http(tmp_path) as site:
        site.live(range(0, 100, 10))
        make(site, RenameDetectors(renames=[{"intersection": "A", "new_intersection": "a"}]))
        site.live(range(100, 200, 10))
        assert (len(site.store.approaches()), site.coverage) == (8, 1)
        assert "has failed" in Edits(site.store).log()[0].summary


def test_the_service_warns_once_of_ids_that_look_alike(tmp_path, caplog):
    with Http(tmp_path) as site, caplog.at_level(logging.WARNING):
        view = LiveView(site.pipeline)
        for second in range(0, 100, 10):
            site.send(town([second], ["Stra\u00dfe \u00e9", "Stra\u00dfe e\u0301"])).wait(10)
            view.turned(changed=True)
    assert caplog.text.count("look alike") == 1
