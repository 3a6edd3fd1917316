"""Readings by HTTP across a restart of the service."""

import json
from contextlib import contextmanager

import pytest

from modewatch.streaming.binning import binner
from modewatch.streaming.binning.intake import Intake
from modewatch.streaming.outcomes import Outcomes
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.site import Site
from modewatch.streaming.store import Store
from tests.streaming.feeds.samples import T0, iso


def body(seconds, names):
    readings = [(iso(second), name) for second in seconds for name in names]
    return json.dumps(
        [{"time": time, "intersection": name, "queues": {"N": 1}} for time, name in readings]
    ).encode()


@pytest.fixture
def started(tmp_path):
    @contextmanager
    def start(second):
        with Store.writing(tmp_path) as store:
            store.save("site", Site(tick_s=10))
            store.commit()
            pipeline = Pipeline(store)
            intake = Intake(pipeline, now=T0 + second)
            yield intake, pipeline
            intake.checkpoint()
            pipeline.commit()

    return start


def test_an_outage_of_the_service_is_not_silence(started):
    with started(0) as (intake, _):
        intake.take(body([0], "AB"), T0 + 1)
    with started(300) as (intake, _):
        assert intake.advance(T0 + 329) is None
        assert intake.take(body([0], "CD"), T0 + 329).outcomes == Outcomes(accepted=2)
        assert intake.advance(T0 + 369).ticks.values.tolist() == [[1, 1, 1, 1]]


def test_a_restart_makes_no_room_for_more_approaches(started, monkeypatch):
    monkeypatch.setattr(binner, "MAX_SITE_APPROACHES", 3)
    with started(0) as (intake, pipeline):
        binned = intake.take(body(range(0, 60, 10), "ABC"), T0 + 60)
        pipeline.feed(binned.ticks, binned.outcomes)
    with started(70) as (intake, _):
        assert intake.take(body([60], "DA"), T0 + 70).outcomes == Outcomes(accepted=1, rejected=1)


def test_taking_a_body_leaves_the_state_folder_open_to_edits(started):
    with started(0) as (intake, pipeline):
        intake.take(body([0], "AB"), T0)
        assert not pipeline.store.sql.in_transaction
