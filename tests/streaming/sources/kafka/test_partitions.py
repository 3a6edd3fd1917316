"""What only a log of several partitions can do to readings. The test hands over the records."""

import json
import random

import pytest

from modewatch.streaming.limits import MAX_RECORD_BYTES, Outcomes
from modewatch.streaming.sources.kafka.batch import OffsetRange, Packer, unpack
from modewatch.streaming.store.readings import Unpublished
from tests.streaming.sources.driving import DAY, Kafka, learned, reading, shuffled, town


@pytest.fixture
def kafka(opening):
    return lambda **options: opening(Kafka, now=30 * DAY, **options)


def work(log, seconds, partitions=None, **options):
    for _ in range(0, seconds, 5):
        log.now += 5
        log.work(partitions, **options)


@pytest.mark.parametrize("seed", range(15))
def test_any_batching_repeat_and_restart_gives_the_ticks_of_the_file(kafka, seed, tmp_path):
    rng = random.Random(seed)
    names = [f"J{number}" for number in range(rng.choice([2, 5, 30]))]
    readings = [
        r
        for r in town([*range(0, 900, 5), *range(DAY, DAY + 600, 10)], names)
        if rng.random() < 0.95
    ]
    log = kafka(partitions=rng.choice([1, 3, 12]))
    for item in shuffled(readings + rng.sample(readings, 40), rng, 30):
        anywhere = rng.randrange(len(log.records)) if item["intersection"] == "J0" else None
        log.append([item], anywhere)
    while log.read != [len(records) for records in log.records]:
        number = rng.randrange(len(log.records))
        log.now += rng.choice([0, 0, 1, 60])
        log.work([number], most=rng.choice([1, 7, 300]))
        if rng.random() < 0.1:  # a worker died before its commit
            log.read[number] = max(0, log.read[number] - rng.randrange(50))
        if rng.random() < 0.05:
            log.restart()
    assert log.wait(120).outcomes == Outcomes(accepted=len(readings), duplicate=40)
    assert (log.history(), log.faults()) == (learned(readings, tmp_path / "file")[0], {})


def test_a_silent_partition_delays_nothing(kafka):
    log = kafka().live(range(0, 100, 10))
    log.live(range(100, 301, 10), lambda seconds: town(seconds, "ABCEFG"))
    assert (log.closed_s, log.outcomes.late) == (280, 0)


def test_a_partition_without_a_worker_holds_every_tick_open(kafka):
    log = kafka().live(range(0, 101, 10))
    closed_s = log.append(town(range(110, 2000, 10))).closed_s
    work(log, 600, [0, 1, 2])
    assert log.closed_s == closed_s
    assert log.wait(80).outcomes == Outcomes(accepted=8 * 200)


def test_readings_behind_an_open_transaction_are_waited_for(opening):
    log = opening(Kafka).live(range(0, 100, 10))
    for second in range(100, 300, 10):
        work(log.append(town([second])), 10, blocked=[1])
    assert log.live(range(300, 400, 10)).wait(80).outcomes == Outcomes(accepted=8 * 40)


def test_a_sender_that_works_off_a_backlog_slowly_is_waited_for(kafka):
    log = kafka(partitions=2).append(town(range(0, 21600, 10), "ACEG"))
    for start in range(0, 21600, 300):
        log.append(town(range(start, start + 300, 10), "BD")).wait(5)
    assert log.wait(80).outcomes == Outcomes(accepted=6 * 2160)


def test_the_first_partition_to_wake_closes_nothing_on_the_others(kafka):
    log = kafka(partitions=2).live(range(0, 100, 10)).wait(600)
    log.append(town(range(100, 700, 10), "ACEG")).wait(20)
    assert log.append(town(range(100, 700, 10), "BDFH")).wait(80).outcomes == Outcomes(accepted=560)


def test_a_partition_that_ends_early_and_is_read_last_costs_the_others_nothing(kafka):
    log = kafka(partitions=2).append(
        town(range(0, 7200, 10), "BDFH") + town(range(0, 600, 10), "AC")
    )
    work(log, 300, [0])
    assert log.wait(80).outcomes == Outcomes(accepted=4 * 720 + 2 * 60)


def test_offsets_that_expired_unread_are_reported(kafka, caplog):
    log = kafka(partitions=1).live([0]).append(town([10, 20]))
    log.read[0] += 8
    assert log.work().source._offsets.skipped == 8
    assert "offsets 8 to 15 were gone" in caplog.text


@pytest.mark.parametrize("quiet_s", [0, 10])
def test_offsets_that_the_broker_uses_again_are_no_repeats(kafka, quiet_s, caplog):
    log = kafka(partitions=1).live(range(0, 100, 10))
    log.records[0], log.read[0], log.epoch = log.records[0][:56], 56, 2
    log.wait(quiet_s).live(range(100, 200, 10))
    log.read[0] = 0  # and a worker that finds no offset reads it all again
    assert log.wait(80).outcomes == Outcomes(accepted=8 * 20)
    assert caplog.text.count("has lost its records from offset 56") == 1


def test_what_is_refused_is_counted_once_and_posted_though_its_batch_comes_twice(kafka):
    log = kafka(partitions=1).append([{"q": 1}, None, *town([0, 10])], 0)
    log.append([reading(20, "A", n=65535, s=42.3)]).work().read[0] = 1
    assert log.wait(80).outcomes == Outcomes(accepted=16, rejected=3)
    (letter,) = Unpublished(log.store).letters(9).values()
    assert (letter.partition, letter.offset, letter.key) == (0, 18, b"A")
    assert json.loads(letter.value)["queues"] == {"n": 65535, "s": 42.3}


def test_a_record_may_hold_many_readings_each_valid_or_rejected_alone(kafka):
    log = kafka(partitions=1).append([[*town([0]), {"q": 1}], town([10])], 0)
    lines = b"\n".join(json.dumps(item).encode() for item in town([20]))
    log.records[0].append(log.record(log.records[0], lines))
    log.work().read[0] = 0
    assert log.wait(80).outcomes == Outcomes(accepted=24, rejected=1)
    assert log.reasons()[0].startswith("reading 9: time")


@pytest.mark.parametrize("per_record", [1, 15])
def test_the_largest_batch_fits_a_default_broker(kafka, per_record):
    rng, log = random.Random(0), kafka(partitions=1)
    for _ in range(30 // per_record):
        names = [[rng.randbytes(120).hex() for _ in range(256)] for _ in range(per_record)]
        log.append([[reading(0, **dict.fromkeys(some, 1)) for some in names]], 0)
    packer = Packer(topic_id="t", partitions=1)
    taken = packer.add(OffsetRange(0, 0, 30, caught_up=True), log.records[0], now=0)
    (span,) = unpack(packer.pack())[0].spans
    assert (span.end, span.readings, span.caught_up) == (taken, taken * per_record, False)
    assert len(packer.pack()) < 0.6 * MAX_RECORD_BYTES


def test_a_glitch_is_rejected_at_once_though_what_follows_it_is_in_the_same_batch(opening):
    site = opening(Kafka, now=9 * 86400).send(town(range(0, 100, 10)))
    site.send([*town([100]), reading(7300), *town([110, 120])])
    assert site.outcomes.rejected == 1
