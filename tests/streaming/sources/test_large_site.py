"""What differs once a site has thousands of senders."""

from unittest.mock import Mock

from modewatch.streaming.sources.kafka import outbox
from modewatch.streaming.sources.kafka.config import Cluster
from modewatch.streaming.store import Store
from modewatch.streaming.store.readings import DeadLetter
from tests.streaming.sources.driving import DAY, Http, town

NAMES = [f"J{number}" for number in range(1000)]


def test_time_is_reviewed_after_many_readings_or_a_moment_and_not_after_each(tmp_path):
    with Http(tmp_path, now=DAY) as site:
        site.send(town(range(0, 60, 10), NAMES)).send(town([60], NAMES[:249]))
        assert site.closed_s == 20
        site.send(town([60], NAMES[249:250]))  # a quarter has come
        assert site.closed_s == 20
        site.now += 0.01
        assert site.send([]).closed_s == 30
        assert site.send(town([70], NAMES)).closed_s == 40


def test_a_burst_is_published_over_several_turns_with_nothing_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(outbox, "AT_ONCE", 2)
    monkeypatch.setattr(outbox, "TURN_S", 0)
    with Store.writing(tmp_path) as store:
        waiting, producer, sent = outbox.Outbox(store, Cluster("unused:1"), "UTC"), Mock(), []
        waiting.add([DeadLetter(0, n, "why", b"J0", b"%d" % n) for n in range(3)])
        waiting.save()
        store.commit()
        for _ in range(3):
            waiting.publish(producer)
            sent.append([call.kwargs["value"] for call in producer.send.call_args_list])
            producer.reset_mock()
    assert sent == [[b"0", b"1"], [b"2"], []]
