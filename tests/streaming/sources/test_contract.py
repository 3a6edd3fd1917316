"""What every source must do with the same readings: their ticks, their counts and their history."""

import json
import random

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.binning import columns
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.sources.file import FileSource
from modewatch.streaming.store.measured import trim_history
from tests.streaming.sources.driving import (
    DAY,
    Driven,
    Http,
    Kafka,
    learned,
    moments,
    reading,
    shuffled,
    town,
)

LATER = 9 * DAY  # when a recording is sent


class File(Driven):
    """Gathers the readings, and replays them once the test waits."""

    def __init__(self, folder, **options):
        self.lines = []
        super().__init__(folder, **options)

    def open_source(self):
        return None

    def send(self, readings):
        self.lines += map(json.dumps, readings)
        return self

    def wait(self, seconds, step=5):
        (path := self.folder / "feed.jsonl").write_text("\n".join(self.lines))
        feed = read_feed([path], site=self.pipeline.site, measure=self.pipeline.site.measure)
        self.runner._source = FileSource(self.pipeline, feed)
        self.runner.run()
        return self


@pytest.fixture(params=[File, Http, Kafka])
def every_source(request, opening):
    return lambda **options: opening(request.param, now=LATER, **options)


def test_a_tick_takes_the_latest_queue_and_the_larger_on_a_tie(every_source):
    readings = [reading(9, N=3), reading(1, N=50, S=7), reading(9, N=4), reading(10, N=8)]
    site = every_source().send(readings).wait(90)
    assert site.cells == {(0, "A", "N"): 4, (0, "A", "S"): 7, (10, "A", "N"): 8}
    assert site.outcomes.duplicate == 1


@pytest.mark.parametrize(
    ("measure", "folded"),
    [(Measure.COUNT, 215), (Measure.OCCUPANCY, 14.333), (Measure.SPEED, 14.333)],
)
def test_counts_finer_than_the_tick_add_up_and_others_are_averaged(every_source, measure, folded):
    values = [14] * 10 + [15] * 5
    readings = [reading(60 * n, N=value) for n, value in enumerate(values)]
    site = every_source(tick_s=900, measure=measure).send(readings + readings[3:6]).wait(1000, 10)
    assert site.cells == {(0, "A", "N"): folded}
    assert site.history() == [(0, "A", "N", pytest.approx(folded, abs=1e-3))]


def test_null_negative_and_impossible_values_are_left_out_and_the_others_kept(every_source):
    readings = [reading(0, N=-1, S=None, E=0), reading(10, N=65535, S=5), reading(20, "B", E=4)]
    site = every_source().send(readings).wait(90)
    assert site.cells == {(0, "A", "E"): 0, (10, "A", "S"): 5, (20, "B", "E"): 4}
    assert site.outcomes.rejected == 1
    assert "65535" in site.reasons()[0]


@pytest.mark.parametrize("names", ["A", "AB", "ABCDEFGHIJKL"])
def test_a_real_gap_of_a_day_is_believed(every_source, names):
    seconds, site = [0, 10, 20, 26 * 3600, 26 * 3600 + 10, 26 * 3600 + 20], every_source()
    for item in town(seconds, names):
        site.send([item])
    assert sorted(site.wait(90).closings) == seconds
    assert site.outcomes == Outcomes(accepted=6 * len(names))


def test_a_jump_that_nobody_confirms_is_rejected(every_source):
    site = every_source().send([reading(-20 * 365 * DAY)]).send(town(range(0, 50, 10)))
    site.send([reading(DAY, "B"), reading(2 * DAY, "C")]).send(town([50]))
    site.send([reading(3 * DAY, "D")]).wait(700, 10)
    assert sorted(site.closings) == [0, 10, 20, 30, 40, 50]
    assert site.outcomes == Outcomes(accepted=48, rejected=4)
    assert all("confirm this jump" in reason for reason in site.reasons())


def test_every_measure_and_the_plan_are_stored_at_their_own_cadence(every_source):
    site = every_source()
    for second in range(0, 120, 10):
        more = {"speeds": {"N": 30 + second}, "plan": "peak" if second >= 70 else 3}
        site.send([reading(second, N=second) | more])
    counted = {"time": reading(0)["time"], "intersection": "A", "counts": {"N": 1203, "loop": 7}}
    assert site.send([counted, counted]).wait(90).history() == [
        (0, "A", "N", 25, 1203, 55, "3"),
        (0, "A", "loop", None, 7, None, "3"),
        (60, "A", "N", 85, None, 115, "peak"),
    ]
    assert {key[2] for key in site.cells} == {"N"}


def recording(rng):
    """Readings in time order, with holes, ties, error codes and perhaps a long outage."""
    cadence, outage = rng.choice([2, 10, 60, 900]), rng.choice([0, DAY])
    names, readings = [f"J{n}" for n in range(rng.choice([1, 2, 5, 12]))], []
    for step in range(60):
        for name in names:
            sure = step < 20 or 37 <= step < 44
            for _ in range(1 if sure else rng.choice([0, 1, 1, 1, 1, 1, 2])):
                values = {a: rng.choice([None, -1, 65535, *range(40)]) for a in "NES"}
                readings.append(reading(step * cadence + outage * (step >= 40), name, **values))
    return readings


@pytest.mark.parametrize("seed", range(25))
def test_any_chunking_order_repeats_and_restarts_give_the_history_of_the_file(
    source, seed, tmp_path
):
    rng = random.Random(seed)
    measure, readings = rng.choice([Measure.QUEUE_M, Measure.COUNT, Measure.SPEED]), recording(rng)
    # A count is sent at its interval's end, which leaves it less room to be late.
    sent = shuffled(
        readings + rng.sample(readings, len(readings) // 5), rng, 29 if measure.is_queue else 20
    )
    site, start = source(now=LATER, tick_s=None, measure=measure), 0
    while start < len(sent):
        site.send(sent[start : (start := start + rng.choice([1, 3, 50]))])
        if rng.random() < 0.2:
            site.restart()
    history, (starts, rows) = learned(readings, tmp_path / "file", measure=measure)
    assert site.wait(1000, 10).history() == history
    np.testing.assert_array_equal(moments(site.store)[0], starts)
    np.testing.assert_array_equal(moments(site.store)[1], rows)
    assert site.outcomes.late == 0
    assert sum(vars(site.outcomes).values()) == len(sent)


def test_a_tick_closes_one_lateness_after_its_end(source):
    site = source().live(range(0, 101, 10))
    assert site.closings == {second: second + 40 for second in range(0, 71, 10)}


@pytest.mark.parametrize("seed", range(5))
def test_punctual_senders_close_a_tick_once_a_quarter_of_them_have_passed_it(opening, seed):
    rng = random.Random(seed)
    delays = {f"J{n}": rng.randrange(26) for n in range(20)}
    site = opening(Http)
    for site.now in range(200):
        site.send([reading(t, j) for j, d in delays.items() if (t := site.now - d) >= 0 == t % 10])
    quarter = sorted(delays.values())[4]
    assert {site.closings[t] - t for t in range(0, 130, 10)} == {40 + quarter}
    assert site.outcomes.late == 0


def test_open_ticks_close_when_the_feed_falls_silent(source):
    site = source(now=11).send(town([0, 10]))
    assert site.wait(28, 1).closings == {}
    assert site.wait(13, 1).closed_s == 20


def test_a_count_closes_one_lateness_after_it_arrives(source):
    site = source(now=905, tick_s=900, measure=Measure.COUNT)
    for second in (0, 900, 1800):
        site.send(town([second])).wait(900)
    assert site.closings == {0: 935, 900: 1835, 1800: 2735}


def test_counts_of_each_minute_close_their_tick_one_lateness_after_the_last(source):
    site = source(now=60, tick_s=900, measure=Measure.COUNT)
    for second in range(0, 1900, 60):
        site.send(town([second])).wait(60)
    assert (site.closings, site.outcomes.late) == ({0: 930, 900: 1830}, 0)


def test_speeds_sampled_at_scattered_moments_of_a_tick_are_not_late(source):
    site, offsets = source(tick_s=300, measure=Measure.SPEED), {"A": 5, "B": 10, "C": 200, "D": 295}
    sent = [(start + s, name) for start in (0, 300, 600) for name, s in offsets.items()]
    for site.now in range(0, 1000, 5):
        site.send([reading(s, n) for s, n in sent if s + 20 * (n == "D") == site.now])
    assert (sorted(site.closings), site.outcomes) == ([0, 300, 600], Outcomes(accepted=12))


@pytest.mark.parametrize(("cadence", "tick"), [(1, 10), (10, 10), (45, 45), (900, 900)])
def test_the_tick_is_the_cadence_of_the_earliest_readings(source, cadence, tick):
    site = source(now=LATER, tick_s=None).send(town([0]))
    assert (site.pipeline.site.tick_s, site.outcomes) == (None, Outcomes())
    assert site.send(town(range(cadence, 60 * cadence, cadence))).pipeline.site.tick_s == tick


@pytest.mark.parametrize("tick_s", [None, 60])
def test_a_new_site_follows_the_measure_that_its_readings_have(source, tick_s):
    site = source(now=LATER, tick_s=tick_s, free_measure=True)
    for item in town(range(0, 600, 60)):
        site.send([{"counts": item.pop("queues")} | item])
    assert (site.wait(100).pipeline.site.measure, site.closed_s) == (Measure.COUNT, 600)


@pytest.mark.parametrize(("simulated", "rejected"), [(False, 24), (True, 0)])
def test_a_feed_from_the_future_is_rejected_unless_simulated(source, simulated, rejected):
    site = source(now=-7200, simulated=simulated).send(town([0, 10, 20])).wait(90)
    assert site.outcomes == Outcomes(accepted=24 - rejected, rejected=rejected)


def test_a_lone_intersection_moves_time_but_its_glitch_does_not(source):
    site = source(now=LATER).live(range(0, 100, 10), lambda seconds: town(seconds, "A"))
    site.send([reading(400)]).live(range(100, 201, 10), lambda seconds: town(seconds, "A"))
    assert (site.closed_s, site.outcomes.late) == (180, 0)


def test_ids_made_up_for_each_reading_are_stopped_at_the_limit_across_a_restart(
    source, monkeypatch
):
    monkeypatch.setattr(columns, "MAX_SITE_APPROACHES", 3)
    site = source().live([0, 10], lambda seconds: town(seconds, "ABCDE"))
    site.restart()
    assert site.send(town([20], "FA")).wait(90).outcomes == Outcomes(accepted=7, rejected=5)
    assert "lasting id" in site.reasons()[0]


def test_an_outage_of_the_service_or_the_broker_is_not_silence(source):
    site = source(now=LATER).live(range(0, 100, 10)).send(town([100], "ABCD"))
    site.restart(after_s=600)
    site.wait(25).send(town([100], "EFGH")).wait(90)
    assert site.outcomes == Outcomes(accepted=8 * 11)


def test_nothing_is_written_between_commits_so_edits_never_wait(source):
    site = source()
    site.stepped = lambda *_: held.append(site.store.sql.in_transaction)
    held = []
    for second in range(0, 80, 10):
        held.append(site.live([second]).store.sql.in_transaction)
    assert len(held) > 8 and not any(held)


def test_a_receipt_counts_its_own_readings_and_says_how_many_wait(opening):
    site = opening(Http, now=LATER).send([reading(0)])
    assert (site.receipt.outcomes, site.receipt.waiting) == (Outcomes(), 1)
    site.send([reading(0, "B"), reading(0, "B"), {"q": 1}])
    assert (site.receipt.outcomes, site.receipt.waiting) == (Outcomes(2, 1, 0, 1), 0)
    assert site.receipt.rejections[0].place == "reading 3"


def test_thinning_keeps_every_vehicle_where_a_thinned_row_spans_midnight(opening):
    site = opening(Http, now=99 * DAY, tick_s=120, measure=Measure.COUNT)
    site.send([reading(second, N=3) for second in range(0, 38 * DAY, 120)]).wait(200).history()
    trim_history(site.store)
    rows = site.history()
    assert len(rows) < 38 * 720 and sum(row[3] for row in rows) == 3 * 38 * 720
