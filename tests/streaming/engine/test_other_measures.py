"""Modes that several measures tell apart together, from files and live."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from modewatch.models.measures import Measure
from modewatch.models.timeline import modes_at
from modewatch.simulators.planted_feeds import MONDAY, around, plant, usual, write_feed
from modewatch.simulators.rig import bench
from modewatch.streaming.edits import MuteDetector
from modewatch.streaming.events import ModeChanged
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.sources.as_known import as_known
from modewatch.streaming.store.events import EventLog
from modewatch.streaming.store.measured import MeasuredHistory
from tests.streaming.sources.driving import DAY, Http, Kafka


def counted(share):
    return lambda rng, shape: rng.poisson(usual(shape[1]) / 4 * share, shape).astype(float)


def occupied(percent):
    return around(lambda n: np.full(n, percent), 0.2)


PLAN = [(name, 45) for name in ("empty", "flowing", "jam", "flowing", "jam", "empty", "jam")]
COUNTS = {"empty": counted(0.3), "flowing": counted(1), "jam": counted(0.3)}
OCCUPANCY = {"empty": occupied(3), "flowing": occupied(12), "jam": occupied(55)}
QUEUES = dict.fromkeys(COUNTS, around(usual))  # which say nothing


def files(folder, day, *measures, plan=PLAN, change=lambda ticks: ticks):
    """Each measure is its name, its regimes and its cadence. `change` alters the last."""
    paths = []
    for n, (measure, regimes, tick_s) in enumerate(measures, 1):
        feed = plant(regimes, plan, seed=10 * day + n, tick_s=tick_s, start=MONDAY + day * DAY)
        paths.append(folder / f"{measure}{day}.csv")
        write_feed(
            paths[-1], change(feed.ticks) if n == len(measures) else feed.ticks, tick_s, measure
        )
    return paths


def ari(stays, day):
    labels = np.repeat([name for name, _ in PLAN], 45)
    return adjusted_rand_score(
        labels, modes_at(stays, MONDAY + day * DAY + 60 * np.arange(315) + 59)
    )


LOOPS = ("count", COUNTS, 60), ("occupancy", OCCUPANCY, 60)
RADARS = ("queue_m", QUEUES, 10), ("occupancy", OCCUPANCY, 60)


@pytest.mark.parametrize(("measures", "count"), [(LOOPS[:1], 2), (LOOPS, 3)])
def test_low_flow_at_high_occupancy_is_a_jam_and_no_empty_road(tmp_path, measures, count):
    with bench(tick_s=60, measure=Measure.COUNT) as site:
        assert len(site.learn(files(tmp_path, 0, *measures)).areas["network"].modes) == count
        assert (ari(site.hindsight(), 0) > 0.95) == (count == 3)
        assert (ari(site.replay(files(tmp_path, 1, *measures)), 1) > 0.9) == (count == 3)


def test_a_jam_that_was_never_seen_is_unknown_though_its_counts_are_the_nights(tmp_path):
    calm = [("empty", 60), ("flowing", 60)] * 2
    with bench(tick_s=60, measure=Measure.COUNT) as site:
        site.learn(files(tmp_path, 0, *LOOPS, plan=calm))
        stays = site.replay(
            files(tmp_path, 1, *LOOPS, plan=[("empty", 30), ("jam", 30)]), freeze=True
        )
    assert (stays[0].mode, stays[-1].mode) == ("M1", "unknown")
    assert stays[-1].start - (MONDAY + DAY + 1800) <= 480


@pytest.mark.parametrize("cadence_s", [10, 60])
def test_a_replay_never_sees_an_interval_before_it_is_over(tmp_path, cadence_s):
    measures = RADARS[0], ("occupancy", OCCUPANCY, cadence_s)
    with bench() as site:
        site.learn(files(tmp_path, 0, *measures))
        stays = site.replay(files(tmp_path, 1, *measures), freeze=True)
    delays_s = [(stay.start - MONDAY) % 2700 for stay in stays[-6:]]
    assert len({stay.mode for stay in stays[-6:]}) == 3
    assert cadence_s <= min(delays_s) <= max(delays_s) <= cadence_s + 180


def faintly(side):
    return lambda rng, shape: (
        7.5 * rng.poisson(0.5 + 0.4 * (np.arange(shape[1]) % 4 == side), shape)
    )


def clearly(side, per_minute=1):
    return lambda rng, shape: (
        1.0 * rng.poisson((10 + 30 * (np.arange(shape[1]) % 4 == side)) / per_minute, shape)
    )


FAINT = "queue_m", {name: faintly(side) for side, name in enumerate(COUNTS)}, 10


def counts(cadence_s):
    return "count", {name: clearly(n, 60 / cadence_s) for n, name in enumerate(COUNTS)}, cadence_s


@pytest.mark.parametrize(
    ("learned_s", "live_s"), [(60, None), (60, 10), (60, 900), (900, 900), (900, 60)]
)
def test_counts_that_stop_or_are_slow_or_change_their_cadence_do_no_harm(
    tmp_path, learned_s, live_s
):
    with bench() as alone, bench() as site:
        alone.learn(files(tmp_path, 0, FAINT))
        site.learn(files(tmp_path, 0, FAINT, counts(learned_s)))
        live = files(tmp_path, 1, FAINT, *[counts(live_s)] if live_s else [])
        assert (
            ari(site.replay(live, freeze=True), 1)
            > ari(alone.replay(live[:1], freeze=True), 1) - 0.03
        )
        assert ari(site.hindsight(), 1) > 0.9


def test_counts_that_begin_late_do_not_split_the_modes(tmp_path):
    with bench() as site:
        site.learn(files(tmp_path, 0, FAINT))
        for day in (1, 2):
            area = site.learn(files(tmp_path, day, FAINT, counts(60))).areas["network"]
        assert (len(area.modes), area.prototypes.others) == (3, {})


def test_a_jam_is_named_and_explained_by_its_occupancy(tmp_path):
    with bench(tick_s=60, measure=Measure.COUNT) as site:
        site.learn(files(tmp_path, 0, *LOOPS))
        site.replay(files(tmp_path, 1, *LOOPS), freeze=True)
        *_, jam = (e for e in site.events() if (e.type, e.level) == ("mode_changed", "network"))
    assert (jam.name, len(jam.drivers)) == ("Heavy everywhere", 3)
    for driver in jam.drivers:
        assert driver["measure"] == "occupancy"
        assert (driver["before"], driver["after"]) == pytest.approx((3, 55), rel=0.1)


def test_stuck_detectors_of_another_measure_are_left_out(tmp_path):
    def stuck(ticks):
        return replace(ticks, values=np.where(np.arange(24) < 10, 55.5, ticks.values))

    with bench() as site:
        site.learn(files(tmp_path, 0, *RADARS))
        assert ari(site.replay(files(tmp_path, 1, *RADARS, change=stuck), freeze=True), 1) > 0.8


def test_any_chunking_and_a_restart_give_the_same_events(tmp_path):
    found = []
    for size in (None, 7):
        with bench() as site:
            site.learn(files(tmp_path, 0, *RADARS))
            for ticks, _ in as_known(
                site.read(files(tmp_path, 1, *RADARS, plan=PLAN[:3])), ticks=size
            ):
                (pipeline := Pipeline(site.store)).feed(ticks)
                pipeline.commit()
            found.append(site.events())
    assert found[0] == found[1]


@pytest.mark.parametrize("source", [Http, Kafka])
@pytest.mark.parametrize("late_s", [0, 45])
def test_live_a_minutes_occupancy_counts_as_soon_as_it_comes(tmp_path, source, late_s):
    def readings(ticks, row, tick_s, field):
        time = datetime.fromtimestamp(tick_s * int(ticks.numbers[row]), UTC).isoformat()
        values = ticks.values[row].reshape(6, 4).tolist()
        sides = [approach.name for approach in ticks.approaches[:4]]
        return [
            {"time": time, "intersection": f"J{n}", field: dict(zip(sides, own, strict=True))}
            for n, own in enumerate(values)
        ]

    plan, start = [("empty", 12), ("jam", 6)], MONDAY + DAY
    queues = plant(QUEUES, plan, seed=1, start=start).ticks
    occupancy = plant(OCCUPANCY, plan, seed=2, start=start, tick_s=60).ticks
    with bench() as site:
        site.learn(files(tmp_path, 0, *RADARS))
        site.store.commit()
        site.store.sql.execute("VACUUM INTO ?", (str(tmp_path / "modewatch.db"),))
    with source(tmp_path, now=DAY) as live:
        for tick in range(len(queues)):
            minute, second = divmod(10 * tick - 60 - late_s, 60)
            due = (
                readings(occupancy, minute, 60, "occupancy") if minute >= 0 and second < 10 else []
            )
            live.send(readings(queues, tick, 10, "queues") + due).wait(10)
        live.runner.commit()
        changes = [e for e in EventLog(live.store).of_types(ModeChanged) if e.level == "network"]
    assert changes[-1].mode == "M3"
    assert 60 <= changes[-1].time - (start + 720) <= 180 + late_s


def test_a_detector_of_another_measure_can_be_muted_and_is_then_not_stored(tmp_path):
    def apart(ticks):
        loops = (a._replace(name=f"{a.name} loop") for a in ticks.approaches)
        return replace(ticks, approaches=tuple(loops))

    def lacking(site, day):
        history = MeasuredHistory(site.store, "occupancy", 60)
        approaches = site.store.approaches("occupancy")
        rows = history.between(MONDAY + day * DAY, MONDAY + (day + 1) * DAY, len(approaches))
        return [approaches[n] for n in np.flatnonzero(np.isnan(rows.cells["value"]).all(0))]

    with bench(tick_s=60, measure=Measure.COUNT) as site:
        site.learn(files(tmp_path, 0, *LOOPS, change=apart))
        MuteDetector(intersection="J0", approach="north loop", until="2100-01-01").apply(site.store)
        for day in (0, 1):
            site.replay(files(tmp_path, day, *LOOPS, plan=PLAN[:1], change=apart), freeze=True)
        assert (lacking(site, 0), lacking(site, 1)) == ([], [("J0", "north loop")])
