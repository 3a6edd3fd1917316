"""Senders that are behind, ahead, away or in batches, by HTTP and by Kafka alike.

A scene is played on the wall clock, and as a recording whose times the clock says nothing about.
"""

import random
from dataclasses import dataclass

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.binning import buffer
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.ticks import Approach
from tests.streaming.sources.driving import DAY, TOWN, Http, learned, moments, reading, town

CITY = [f"J{n}" for n in range(40)]
clocks = pytest.mark.parametrize("now", [0, 9 * DAY], ids=["live", "recorded"])


def play(site, seconds, shifts):
    """At each of these times, every sender in `shifts` reports the time so much later."""
    for second in seconds:
        site.send([reading(second + shift, name) for name, shift in shifts.items()]).wait(10)


@clocks
@pytest.mark.parametrize("behind_s", [45, 120, 300])
def test_a_gateway_that_is_minutes_behind_counts_live_and_delays_nobody(
    source, now, behind_s, tmp_path
):
    site = source(now=now)
    shifts = dict.fromkeys(CITY[:30], 0) | dict.fromkeys(CITY[30:], -behind_s)
    play(site, range(0, 600, 10), shifts)
    assert (site.coverage, site.faults()) == (1, {})
    assert {site.closings[second] - now - second for second in range(100, 560, 10)} == {40}
    live = [site.cells[second, "J39", "n"] for second in range(100, 560, 10)]
    own = [reading(second - behind_s, "J39")["queues"]["n"] for second in range(0, 600, 10)]
    assert any(live == own[start : start + len(live)] for start in range(15))
    sent = [reading(t + shift, name) for t in range(0, 600, 10) for name, shift in shifts.items()]
    assert site.wait(90).history() == learned(sent, tmp_path / "file", tick_s=10)[0]


def test_a_poller_that_sends_every_five_minutes_has_a_value_in_every_tick(source):
    site = source()
    for second in range(0, 1200, 10):
        batch = town(range(second - 290, second + 1, 10), "XY") if second % 300 == 290 else []
        site.send(town([second]) + batch).wait(10)
    assert all((second, "X", "n") in site.cells for second in range(300, 1100, 10))
    assert (site.coverage, site.faults()) == (1, {})


@clocks
@pytest.mark.parametrize("offset_s", [-1200, -7200, -3 * 365 * DAY, 480, 1200])
def test_a_sender_far_out_of_step_is_a_fault_with_its_offset_until_it_is_mended(
    source, now, offset_s
):
    site, punctual = source(now=now), dict.fromkeys("ABCDEFGHI", 0)
    play(site, range(0, 200, 10), punctual | {"X": offset_s})
    assert site.faults() == {"X": ("clock", pytest.approx(offset_s, abs=10))}
    assert site.coverage == 0.9
    play(site, range(200, 400, 10), punctual | {"X": 0})
    assert (site.faults(), site.coverage) == ({}, 1)
    assert all(
        (second, name, "n") in site.cells for second in range(0, 360, 10) for name in punctual
    )


def test_a_clock_that_is_two_minutes_fast_is_a_fault_but_its_readings_are_kept(source):
    site = source()
    play(site, range(0, 300, 10), dict.fromkeys(TOWN, 0) | {"X": 120})
    assert (site.faults(), site.outcomes.rejected) == ({"X": ("clock", 120)}, 0)


def test_of_two_equal_gateways_the_one_that_keeps_to_the_clock_leads(source):
    site = source()
    play(site, range(0, 200, 10), dict.fromkeys("ABCD", 0) | dict.fromkeys("EFGH", -1200))
    assert (site.closed_s, sorted(site.faults())) == (170, list("EFGH"))


@clocks
@pytest.mark.parametrize("pause_s", [100, 1200])
def test_time_follows_the_bulk_that_is_a_minute_behind_and_returns_to_it(source, now, pause_s):
    site, few, most = source(now=now), dict.fromkeys(CITY[:4], 0), dict.fromkeys(CITY[4:], -60)
    play(site, range(0, 300, 10), few | most)
    play(site, range(300, 300 + pause_s, 10), few)
    assert site.closed_s > 150 + pause_s
    play(site, range(300 + pause_s, 400 + pause_s, 10), few | most)
    late = site.outcomes.late
    play(site, range(400 + pause_s, 600 + pause_s, 10), few | most)
    assert site.outcomes.late == late <= (0 if pause_s == 100 else 4 * 36)
    assert (site.coverage, site.faults()) == (1, {})


@clocks
@pytest.mark.parametrize("fast_s", [120, 660, 1200])
@pytest.mark.parametrize("pause_s", [0, 100])
def test_one_fast_cabinet_locks_nobody_out_though_the_others_pause(source, now, fast_s, pause_s):
    site, punctual = source(now=now), dict.fromkeys(TOWN, 0)
    play(site, range(0, 200, 10), punctual | {"X": fast_s})
    play(site, range(200, 200 + pause_s, 10), {"X": fast_s})
    play(site, range(200 + pause_s, 1000, 10), punctual | {"X": fast_s})
    assert (site.outcomes.late, site.closed_s) == (0, 970)


@clocks
def test_a_quarter_that_sends_one_batch_an_hour_ahead_makes_nobody_late(source, now):
    site = source(now=now).live(range(0, 100, 10), lambda seconds: town(seconds, CITY))
    site.send(town([3620, 3630, 3640, 3650, 3660], CITY[:10])).wait(10)
    site.restart(after_s=60)
    site.live(range(170, 400, 10), lambda seconds: town(seconds, CITY))
    assert (site.outcomes.late, site.closed_s, site.faults()) == (0, 370, {})


def test_no_tick_closes_before_its_end_has_come_whatever_most_senders_say(source):
    site = source()
    play(site, range(0, 400, 10), dict.fromkeys(CITY[:36], 200) | dict.fromkeys(CITY[36:], -20))
    assert site.outcomes.late == 0
    assert all(closed >= second + 40 for second, closed in site.closings.items())


def test_a_recording_sent_flat_out_goes_on_when_most_of_its_senders_end(source):
    site = source(now=9 * DAY).send(town(range(0, 600, 10)))
    site.send(town(range(600, 3600, 10), "AB")).wait(90)
    assert (site.closed_s, site.outcomes.late) == (3600, 0)


@pytest.mark.parametrize("kept", [2_000_000, 0], ids=["recent", "forgotten"])
@pytest.mark.parametrize("measure", [Measure.QUEUE_M, Measure.COUNT])
def test_an_hours_backlog_is_in_history_once_though_it_is_sent_twice(
    source, kept, measure, tmp_path, monkeypatch
):
    monkeypatch.setattr(buffer, "KEPT_SAMPLES", kept)
    monkeypatch.setattr(buffer, "KEPT_PER_COLUMN", 0)
    site, away = source(now=9 * DAY, measure=measure), range(130, 3730, 10)
    sent = [r for t in range(0, 3900, 10) for r in town([t], "ABCDEF" if t in away else TOWN)]
    backlog = town(away, "GH")
    announced = dict(site.send(sent).wait(90).cells)
    for start in [*range(0, len(backlog), 50)] * 2:
        site.send(backlog[start : start + 50]).history()
    assert site.outcomes == Outcomes(accepted=len(sent), late=2 * len(backlog))
    history, (_, rows) = learned(sent + backlog, tmp_path / "file", measure=measure)
    stored = {row[:3]: row[3] for row in site.history()}
    assert stored == pytest.approx({row[:3]: row[3] for row in history}, rel=1e-5)
    np.testing.assert_allclose(moments(site.store)[1][:, :3], rows[:, :3], rtol=0.01)
    assert site.cells == announced


def test_a_late_minute_joins_the_sum_of_its_tick(source):
    site = source(now=9 * DAY, tick_s=900, measure=Measure.COUNT)
    site.send([reading(second, N=10) for second in range(0, 2700, 60) if second != 120]).wait(100)
    assert site.history()[0] == (0, "A", "N", 140)
    assert site.send([reading(120, N=75), reading(60, N=10)] * 2).history()[0] == (0, "A", "N", 215)


def test_an_archive_fills_history_while_the_city_runs_but_a_reset_clock_does_not(source):
    site, then = source().live(range(0, 100, 10)), -20 * 365 * DAY
    site.send([reading(then - DAY, "X")]).live(range(100, 800, 10))
    for second in range(800, 900, 10):
        site.send(town(range(then + 60 * second, then + 60 * second + 600, 10))).live([second])
    assert len([row for row in site.history() if row[0] < 0]) == 100 * 8
    assert (site.closed_s, site.faults(), site.outcomes.rejected) == (870, {}, 1)


def test_a_late_value_of_a_stuck_detector_stays_out_of_history(opening):
    site = opening(Http)
    for second in range(0, 1800, 10):
        site.send([*town([second]), reading(second - 120, "X", n=77)]).wait(10, 10)
    assert site.faults() == {"X": ("stuck_at_value", None)}
    assert max(row[0] for row in site.history() if row[1] == "X") < 1000


@dataclass
class Sender:
    """How one intersection's readings get to the centre."""

    name: str
    cadence_s: int = 10
    delay_s: float = 0
    drift: float = 0
    """Of its delay, per second."""
    batch_s: int = 5
    clock_s: int = 0
    away: range = range(0)

    @classmethod
    def drawn(cls, name, rng):
        start = rng.randrange(100, 600)
        troubles = {
            "cadence_s": rng.choice([2, 30, 60]),
            "delay_s": rng.uniform(35, 900),
            "drift": rng.uniform(0, 0.3),
            "batch_s": rng.choice([60, 120, 300]),
            "clock_s": rng.choice([-1200, -400, -90, 45, 200, 3000, 7200]),
            "away": range(start, start + rng.randrange(60, 600)),
        }
        return cls(name, **dict(rng.sample(sorted(troubles.items(), key=str), rng.randint(1, 3))))

    @property
    def believable(self):
        return self.clock_s < 600

    def arrival(self, second):
        due = second + self.delay_s + self.drift * second
        due = self.away.stop if int(due) in self.away else due
        return int(-(-due // self.batch_s) * self.batch_s)


@pytest.mark.parametrize("seed", range(12))
def test_no_sender_makes_a_punctual_one_late_and_history_is_that_of_learn(source, seed, tmp_path):
    rng = random.Random(seed)
    measure, end = rng.choice([Measure.QUEUE_M, Measure.QUEUE_M, Measure.COUNT]), 900
    punctual = [Sender(f"P{n}", delay_s=rng.uniform(0, 25)) for n in range(rng.choice([1, 4, 12]))]
    others = [Sender.drawn(f"S{n}", rng) for n in range(rng.choice([3, 8, 16]))]
    arrivals, believable = {}, []
    for sender in punctual + others:
        for second in range(0, end + 300 * (sender in punctual), sender.cadence_s):
            item = reading(second + sender.clock_s, sender.name)
            item |= {"occupancy": {"n": second % 7}} if seed % 2 and measure.is_queue else {}
            times = [sender.arrival(second)]
            times += [times[0] + 200] * (times[0] == sender.away.stop)  # its backlog, once more
            for time in times:
                arrivals.setdefault(time, []).append(item)
            believable += [item] * sender.believable
    site = source(measure=measure)
    for site.now in range(0, max(arrivals) + 700, 5):
        rng.shuffle(due := arrivals.get(site.now, []))
        cut = rng.randint(0, len(due))
        site.send(due[:cut]).send(due[cut:]) if due else site.send([])
        if rng.random() < 0.02:
            site.restart()
    for sender in punctual:
        sent = {t: reading(t, sender.name)["queues"]["n"] for t in range(0, end + 300, 10)}
        assert {t: site.cells.get((t, sender.name, "n")) for t in sent} == sent
    history, (starts, rows) = learned(believable, tmp_path / "file", tick_s=10, measure=measure)
    assert site.history() == history
    assert np.array_equal(moments(site.store)[0], starts)
    np.testing.assert_array_equal(moments(site.store)[1], rows)
    assert sum(vars(site.outcomes).values()) == sum(map(len, arrivals.values()))


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00+01:00", "9999-12-31T23:59:59-05:00"])
def test_a_time_that_stands_for_no_date_is_only_rejected(source, time):
    site = source().live(range(0, 100, 10))
    site.send([reading(100) | {"time": time}]).live(range(100, 900, 10))
    assert (site.outcomes.rejected, site.closed_s) == (1, 870)


def test_the_service_starts_after_a_file_has_added_an_intersection(source, tmp_path):
    site = source()
    play(site, range(0, 300, 10), dict.fromkeys("ABC", 0) | {"X": -120})
    site.runner.commit()
    site.store.save_approaches([*site.store.approaches(), Approach("D", "n")], Measure.QUEUE_M)
    site.store.commit()
    site.restart()
    assert {row[1] for row in site.history()} == set("ABCX")


def test_a_poller_that_repeats_the_interval_before_delays_no_tick(source):
    site = source(tick_s=900, measure=Measure.COUNT)
    for second in range(900, 9000, 900):
        site.now = second + 900
        site.send(town([second])).wait(1, 1).send(town([max(second - 900, 900)])).wait(895)
    assert max(closed - second - 900 for second, closed in site.closings.items()) < 40


@pytest.mark.parametrize("offset_s", [-1200, -DAY])
def test_of_two_intersections_the_one_that_keeps_to_the_clock_leads(source, offset_s):
    play(site := source(), range(0, 900, 10), {"A": 0, "B": offset_s})
    assert (site.closed_s, site.faults()) == (870, {"B": ("clock", offset_s)})


def test_a_long_backfill_of_one_intersection_after_another_loses_no_vehicle(source, monkeypatch):
    monkeypatch.setattr(buffer, "KEPT_SAMPLES", 300)
    monkeypatch.setattr(buffer, "KEPT_PER_COLUMN", 0)
    site = source(now=9 * DAY, tick_s=900, measure=Measure.COUNT)
    site.send([reading(DAY + 60 * n, name, N=0) for n in range(45) for name in "ABCD"]).wait(100)
    for name in "ABCD":
        minutes = [reading(60 * n, name, N=1) for n in range(240)]
        for start in range(0, 240, 7):
            site.send(minutes[start : start + 7]).history()
    assert sum(row[3] for row in site.history()) == 4 * 240
