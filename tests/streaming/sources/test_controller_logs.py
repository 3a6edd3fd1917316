import random
from zoneinfo import ZoneInfo

import polars as pl
import pytest

from modewatch.models.controllers import recent
from modewatch.simulators.rig import bench
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.refit.backfill import add_to_history
from tests.controllers import ON, channels, log, rows
from tests.streaming.sources.driving import exported

MAPPING = FeedMapping(channels=channels("7") + channels("8"))


def configured(source, **site):
    driven = source(**site)
    driven.store.save(MAPPING)
    driven.store.commit()
    driven.restart()
    return driven


def as_a_file(events, live, tmp_path):
    pl.DataFrame(events).write_csv(path := tmp_path / "log.csv")
    with bench() as site:
        feed = read_feed([path], site=live.store.site(), mapping=MAPPING)
        add_to_history(site.store, feed, lambda _: None)
        return [row for row in exported(site.store) if row[0] < 1680]


@pytest.mark.parametrize("zone", ["UTC", "Asia/Kolkata"])
def test_a_log_in_batches_that_split_cycles_gives_the_readings_of_its_file(zone, source, tmp_path):
    seven = [*log()[0], (95, 131, 4), (700, 87, 1), (800, 83, 1)]
    eight = [event for event in log(every_s=14)[0] if not (400 < event[0] < 600 and event[2] == 1)]
    stamped = [
        (event[0], row)
        for device, events in (("7", seven), ("8", eight))
        for event, row in zip(events, rows(events, device, ZoneInfo(zone)), strict=True)
    ]
    stamped.sort(key=lambda pair: pair[0])
    live, rng, sent = configured(source, timezone=zone), random.Random(0), 0
    while batch := stamped[sent : (sent := sent + rng.randint(1, 25))]:
        live.now = batch[-1][0] + 1
        for _ in range(rng.choice((1, 1, 2))):
            live.send([row for _, row in rng.sample(batch, len(batch))])
        if rng.random() < 0.1:
            live.restart()
    filed = as_a_file([row for _, row in stamped], live, tmp_path)
    assert [row for row in live.wait(120).history() if row[0] < 1680] == filed
    assert len(filed) == 2 * 28 - 1  # one minute lies wholly within the fault
    assert {row[-1] for row in filed} == {None, 4}


@pytest.mark.parametrize(("lost", "found"), [(range(290, 350), 600), (range(250, 800), 900)])
def test_events_that_come_late_give_the_history_of_their_file(
    lost, found, source, tmp_path, monkeypatch
):
    monkeypatch.setattr(recent, "FEW", 100)
    seven, eight = sorted([*log()[0], (95, 131, 4), (300, 131, 5)]), log(every_s=14)[0]
    late = rows([event for event in seven if int(event[0]) in lost])
    live = configured(source)
    for live.now in range(60, 1860, 60):
        minute = range(live.now - 60, live.now)
        live.send(
            rows(
                [event for event in seven if int(event[0]) in minute and int(event[0]) not in lost]
            )
            + rows([event for event in eight if int(event[0]) in minute], "8")
        )
        if live.now in (found, found + 120):
            live.restart()
            live.send(late)
    filed = as_a_file(rows(seven) + rows(eight, "8"), live, tmp_path)
    assert [row for row in live.wait(120).history() if row[0] < 1680] == filed
    assert live.outcomes.late >= 2 * len(late)


def test_strange_events_are_rejected_and_stop_nothing(source):
    live = configured(source, now=100)
    stray = (
        rows([(50, ON, 1)], "9")
        + rows([(3000, ON, 1)])
        + [rows([(5, ON, 1)])[0] | {"EventId": "on"}]
    )
    live.send(stray)
    assert live.outcomes == Outcomes(rejected=3)
    reasons = " ".join(live.reasons())
    assert all(word in reasons for word in ("no such DeviceId", "far ahead", "EventId"))
    live.send(rows([event for event in log()[0] if event[0] < 100])).wait(60)
    assert (40, "7", "2") in live.cells


def test_with_no_configuration_each_channel_is_an_approach(source):
    live = source(now=1800, tick_s=None, free_measure=True)
    live.send(rows(log()[0])).wait(300)
    assert (live.pipeline.tick_s, {key[1:] for key in live.cells}) == (60, {("7", "1"), ("7", "2")})
