"""The packer and the merge are pure, so these tests hand them records and a clock directly."""

import json
import random
import sqlite3
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from modewatch.models.measures import Measure
from modewatch.streaming.feeds import read_feed
from modewatch.streaming.kafka import directory, waiting
from modewatch.streaming.kafka.batches import Batch, Span
from modewatch.streaming.kafka.merge import Merge
from modewatch.streaming.kafka.opening import Opening
from modewatch.streaming.kafka.packer import Packer
from modewatch.streaming.outcomes import Outcomes
from modewatch.streaming.site import Site

START = 1_772_409_600  # 2026-03-02 00:00 UTC
DAY = 86_400


def reading(second, intersection, **queues):
    time = datetime.fromtimestamp(START + second, UTC).isoformat()
    return {"time": time, "intersection": intersection, "queues": queues or {"n": 1}}


def town(seconds, names="ABCDEFGH"):
    return [reading(second, name, n=second % 97) for second in seconds for name in names]


class Log:
    """Partitions of records, and the merge that reads their batches."""

    def __init__(self, partitions=4, tick_s=10, now=START + 30 * DAY, **site):
        self.site, self.now = Site(tick_s=tick_s, **site), now
        self.records = [[] for _ in range(partitions)]
        self.read = [0] * partitions
        self.db = sqlite3.connect(":memory:")
        self.merge = Merge(self.db, self.site, tick_s)
        self.cells, self.numbers, self.letters, self.outcomes = {}, [], [], Outcomes()

    def append(self, readings, partition=None):
        for item in readings:
            where = partition
            if where is None:
                where = sum(item["intersection"].encode()) % len(self.records)
            records, raw = self.records[where], json.dumps(item).encode()
            stamp = {"timestamp": int(1000 * self.now), "timestamp_type": 1}
            records.append(SimpleNamespace(offset=len(records), key=None, value=raw, **stamp))

    def batch(self, partitions=None, most=1000):
        packer = Packer(topic_id="t", partitions=len(self.records))
        for number in range(len(self.records)) if partitions is None else partitions:
            records, start = self.records[number], self.read[number]
            end = self.read[number] = min(len(records), start + most)
            span = Span(number, start, end, 0, [], end == len(records))
            assert packer.add(span, records[start:end], now=self.now) == end - start
        return Batch.unpack(packer.batch().pack())

    def work(self, partitions=None, most=1000):
        for merged in self.merge.add(self.batch(partitions, most), appended=self.now):
            self.outcomes += merged.outcomes
            self.letters += merged.letters
            if merged.ticks:
                self.numbers += merged.ticks.numbers.tolist()
                self.cells |= cells(merged.ticks)

    def wait(self, seconds, partitions=None):
        for _ in range(0, seconds, 2):
            self.now += 2
            self.work(partitions)

    def live(self, seconds, make=town):
        for second in seconds:
            self.append(make([second]))
            self.wait(self.site.tick_s)

    def restart(self):
        self.merge.save()
        self.merge = Merge(self.db, self.site, self.site.tick_s)

    @property
    def closed_s(self):
        """The end of the last tick, in seconds from the start."""
        return (self.numbers[-1] + 1) * self.site.tick_s - START if self.numbers else None


def cells(ticks):
    rows, columns = np.nonzero(~np.isnan(ticks.values))
    return {
        (int(ticks.numbers[row]), ticks.approaches[column]): float(ticks.values[row, column])
        for row, column in zip(rows, columns, strict=True)
    }


def cells_as_a_file(readings, folder):
    lines = ["time,intersection,approach,queue_m"]
    for item in readings:
        for name, value in item["queues"].items():
            lines.append(f"{item['time']},{item['intersection']},{name},{value}")
    (folder / "feed.csv").write_text("\n".join(lines).replace("None", ""))
    feed = read_feed([folder / "feed.csv"], site=Site(tick_s=10))
    return {key: value for ticks, _ in feed.blocks() for key, value in cells(ticks).items()}


@pytest.mark.parametrize("seed", range(30))
def test_any_batching_repeat_and_restart_gives_the_ticks_of_the_file(seed, tmp_path, monkeypatch):
    rng = random.Random(seed)
    monkeypatch.setattr(waiting, "TAKE_BYTES", rng.choice([2000, 10**7]))
    names = [f"J{number}" for number in range(rng.choice([2, 5, 30]))]
    timed = []
    for second in [*range(0, 900, 5), *range(DAY, DAY + 600, 10)]:
        for name in names:
            queues = {side: rng.choice([None, -1, 0, rng.randrange(900) / 7]) for side in "ns"}
            if rng.random() < 0.95:
                timed.append((second, reading(second, name, **queues)))
    repeats = rng.sample(timed, 40)
    sent = sorted(timed + repeats, key=lambda pair: pair[0] + rng.uniform(0, 30))
    log = Log(partitions=rng.choice([1, 3, 12]))
    for _, item in sent:
        anywhere = rng.randrange(len(log.records)) if item["intersection"] == "J0" else None
        log.append([item], anywhere)
    while log.read != [len(records) for records in log.records]:
        number = rng.randrange(len(log.records))
        log.now += rng.choice([0, 0, 1, 60])
        log.work([number], most=rng.choice([1, 7, 300]))
        if rng.random() < 0.1:  # a worker died before its commit
            log.read[number] = max(0, log.read[number] - rng.randrange(50))
        if rng.random() < 0.1:
            log.restart()
    log.wait(120)
    assert log.outcomes == Outcomes(accepted=len(timed), duplicate=40)
    assert log.numbers == sorted(set(log.numbers))
    assert log.cells == cells_as_a_file([item for _, item in sent], tmp_path)


def test_a_tick_closes_one_lateness_after_its_end():
    log = Log()
    log.live(range(0, 101, 10))
    assert log.closed_s == 70


def test_a_reading_for_a_closed_tick_is_late_and_changes_nothing():
    log = Log()
    log.live(range(0, 101, 10))
    log.append([reading(5, "A", n=77)])
    log.work()
    assert log.outcomes.late == 1
    assert 77 not in log.cells.values()


def test_a_silent_partition_delays_nothing():
    log = Log()
    log.live(range(0, 100, 10))
    log.live(range(100, 301, 10), lambda seconds: town(seconds, "ABCEFG"))
    assert log.closed_s == 270
    assert log.outcomes.late == 0


def test_a_partition_without_a_worker_holds_every_tick_open():
    log = Log()
    log.live(range(0, 101, 10))
    log.append(town(range(110, 2000, 10)))
    log.wait(600, partitions=[0, 1, 2])
    assert log.closed_s == 70
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=8 * 200)


def test_a_sender_that_works_off_a_backlog_slowly_is_waited_for():
    log = Log(partitions=2)
    log.append(town(range(0, 21600, 10), "AC"))
    for start in range(0, 21600, 300):
        log.append(town(range(start, start + 300, 10), "BD"))
        log.wait(4)
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=4 * 2160)


def test_the_first_partition_to_wake_closes_nothing_on_the_others():
    log = Log(partitions=2)
    log.live(range(0, 100, 10))
    log.wait(600)
    log.append(town(range(100, 700, 10), "ACEG"))
    log.wait(20)
    log.append(town(range(100, 700, 10), "BDFH"))
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=8 * 70)


def test_an_outage_of_the_broker_is_not_silence():
    log = Log()
    log.live(range(0, 100, 10))
    log.append(town([100], "ABCD"))
    log.work()
    log.now += 600
    log.wait(20)
    log.append(town([100], "EFGH"))
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=8 * 11)


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize("error_s", [-3600, -300, 300, 1800, 10 * DAY])
def test_one_wrong_clock_neither_moves_nor_holds_time(error_s, alone):
    log = Log(partitions=5)
    for second in range(0, 901, 10):
        for number, item in enumerate(town([second])):
            log.append([item], number % 4)
        log.append([reading(second + error_s, "wrong")], 4 if alone else 0)
        log.wait(10)
    assert log.closed_s == 870
    right = [key for key in log.cells if key[1].intersection != "wrong"]
    assert len(right) == 8 * 87
    if abs(error_s) > 600:
        assert len(right) == len(log.cells)


@pytest.mark.parametrize(
    ("now", "error_s", "outage_s"),
    [(START, 300, 200), (START, 1800, 200), (START, 1800, 1200), (START + 30 * DAY, DAY, 200)],
)
def test_a_wrong_clock_that_goes_on_alone_closes_no_tick_ahead(now, error_s, outage_s):
    log = Log(partitions=5, now=now)
    for second in range(0, 200 + outage_s, 10):
        if not 100 <= second < 100 + outage_s:
            for number, item in enumerate(town([second])):
                log.append([item], number % 4)
        log.append([reading(second + error_s, "wrong")], 4)
        log.wait(10)
    log.wait(80)
    assert log.outcomes.late == 0
    assert len([key for key in log.cells if key[1].intersection != "wrong"]) == 8 * 20


def test_a_partition_that_ends_early_and_is_read_last_costs_the_others_nothing():
    log = Log(partitions=2)
    log.append(town(range(0, 7200, 10), "BDFH") + town(range(0, 600, 10), "AC"))
    log.wait(300, partitions=[0])
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=4 * 720 + 2 * 60)


def test_two_clocks_that_jump_to_different_times_confirm_nothing():
    log = Log(partitions=1)
    log.live(range(0, 100, 10), lambda seconds: town(seconds, "ABC"))
    log.append([reading(DAY, "A"), reading(2 * DAY, "B")])
    log.wait(60)
    log.live(range(100, 200, 10), lambda seconds: town(seconds, "ABC"))
    log.wait(60)
    assert log.outcomes == Outcomes(accepted=60, rejected=2)


def test_strays_in_a_backlog_are_rejected_though_time_reaches_them():
    log = Log(partitions=2)
    log.append([reading(-20 * 365 * DAY, "A", n=500), reading(DAY, "B", n=500)])
    log.append(town(range(0, 1000, 10)))
    log.append([reading(5005, "A", n=500)])
    log.append(town(range(1000, 7200, 10)))
    log.append([reading(2 * DAY, "C", n=500)])
    log.wait(200)
    assert log.outcomes == Outcomes(accepted=8 * 720, rejected=4)
    assert 500 not in log.cells.values()
    assert log.closed_s == 7200
    assert all("confirm this jump" in letter.reason for letter in log.letters)


@pytest.mark.parametrize(("simulated", "rejected"), [(False, 24), (True, 0)])
def test_a_whole_feed_from_the_future_is_rejected_unless_simulated(simulated, rejected):
    log = Log(now=START - 7200, simulated=simulated)
    log.append(town([0, 10, 20]))
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=24 - rejected, rejected=rejected)


def test_an_impossible_value_is_rejected_once_and_its_sound_approaches_are_kept():
    log = Log(partitions=1)
    log.append([*town([0, 10]), reading(20, "A", n=65535, s=42.3)])
    log.work()
    log.read[0] = 0
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=16, rejected=1)
    assert [key[1].name for key in log.cells if key[0] == START // 10 + 2] == ["s"]
    (letter,) = log.letters
    assert (letter.partition, letter.offset) == (0, 16)
    assert json.loads(letter.value)["queues"] == {"n": 65535, "s": 42.3}


def test_unreadable_records_are_counted_once_though_their_batch_comes_twice():
    log = Log(partitions=1)
    log.append([{"q": 1}, None, *town([0, 10])], 0)
    log.work()
    log.read[0] = 1
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=16, rejected=2)


def test_a_lone_intersection_moves_time_but_its_glitch_does_not():
    log = Log(partitions=3)
    log.live(range(0, 100, 10), lambda seconds: town(seconds, "A"))
    log.append([reading(400, "A")])
    log.live(range(100, 201, 10), lambda seconds: town(seconds, "A"))
    assert (log.closed_s, log.outcomes.late) == (170, 0)


def test_an_interval_closes_one_lateness_after_its_counts_arrive():
    log = Log(partitions=12, tick_s=900, measure=Measure.COUNT)
    for second in (0, 900, 1800):
        log.append(town([second]))
        log.wait(28)
        assert (log.closed_s or 0) == second
        log.wait(6)
        assert log.closed_s == second + 900
        log.wait(866)


def test_offsets_that_expired_unread_are_reported(caplog):
    log = Log(partitions=1)
    log.live([0])
    log.append(town([10, 20]))
    log.read[0] += 8
    log.work()
    assert log.merge.progress.skipped == 8
    assert "offsets 8 to 15 were gone" in caplog.text


def test_ids_made_up_for_each_reading_cannot_fill_memory(monkeypatch):
    monkeypatch.setattr(directory, "MAX_SITE_APPROACHES", 8)
    log = Log(partitions=1)
    log.append([*town([0]), *town([0], "XYZ"), *town([10])])
    log.wait(80)
    assert log.outcomes == Outcomes(accepted=16, rejected=3)


@pytest.mark.parametrize("cadence_s", [10, 60, 900])
def test_a_new_site_takes_its_tick_from_the_readings(cadence_s):
    log, opening = Log(), Opening(Site())
    log.append(town([0]))
    assert opening.add(log.batch(), appended=log.now) is None
    log.append(town(range(cadence_s, 8 * cadence_s, cadence_s)))
    assert opening.add(log.batch(), appended=log.now) == cadence_s


def test_the_largest_batch_fits_a_default_broker():
    rng, log = random.Random(0), Log(partitions=1)
    for _ in range(12):
        log.append(
            [reading(0, "A", **{rng.randbytes(120).hex(): rng.random() for _ in range(256)})]
        )
    packer = Packer(topic_id="t", partitions=1)
    taken = packer.add(Span(0, 0, 12, 0, [], True), log.records[0], now=log.now)
    assert packer.batch().header.spans == [Span(0, 0, taken, taken, [], False)]
    assert len(packer.batch().pack()) < 512_000
