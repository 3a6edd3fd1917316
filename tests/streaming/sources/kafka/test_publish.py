import json
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import pytest

from deploy.stack import free_port, running
from modewatch.streaming.errors import InputError
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readings import READING
from modewatch.streaming.site import Site
from modewatch.streaming.sources import senders
from modewatch.streaming.sources.senders import encode, send_paced, sending

SCHEMA = json.loads((Path(__file__).parents[4] / "docs/schemas/reading.schema.json").read_text())
FEED = """time,intersection,approach,queue_m
2026-03-02T08:00:00+01:00,"Süd ""1"" Ost",north,42.3
2026-03-02T08:00:00+01:00,B,north,-1
2026-03-02T08:00:00+01:00,"Süd ""1"" Ost",a\\b,0
2026-03-02T08:00:10.250+01:00,B,north,7
"""


@pytest.fixture
def feed(tmp_path):
    (tmp_path / "feed.csv").write_text(FEED, encoding="utf-8")
    return tmp_path / "feed.csv"


def test_the_published_schema_is_the_one_that_readings_are_held_to():
    assert {"$schema": SCHEMA["$schema"]} | READING.json_schema() == SCHEMA


def test_rows_become_one_reading_for_each_intersection_and_time(feed):
    moments = [moment for rows in read_feed([feed], site=Site()).rows for moment in encode(rows)]
    readings = [(key.decode(), json.loads(text)) for _, sent in moments for key, text in sent]
    assert [(key, *reading.values()) for key, reading in readings] == [
        ("B", "2026-03-02T07:00:00Z", "B", {"north": None}),
        ('Süd "1" Ost', "2026-03-02T07:00:00Z", 'Süd "1" Ost', {"a\\b": 0, "north": 42.3}),
        ("B", "2026-03-02T07:00:10.250Z", "B", {"north": 7}),
    ]
    for _, reading in readings:
        jsonschema.validate(reading, SCHEMA)


def test_publishing_to_a_url_waits_for_it_and_needs_its_token(modewatch, feed, monkeypatch):
    monkeypatch.setenv("MODEWATCH_TOKEN", "secret")
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    serve = ["serve", "--state", feed.parent / "state", "--port", port, "--tick", 10]
    with running([modewatch.path, *serve], feed.parent / "serve.log"):
        assert "3 accepted, 0 duplicate" in modewatch("publish", feed, "--url", url).stdout
        assert "0 accepted, 3 duplicate" in modewatch("publish", feed, "--url", url + "/").stdout
        with pytest.raises(InputError, match="401"), sending(url, token="wrong") as sender:
            sender.send([(b"", b"{}" + b" " * 5_000_000)])


def test_a_slow_source_is_sent_as_it_comes(monkeypatch):
    now, sent, flushed = [0], [], []

    def moments():
        for second in range(3):
            now[0] += 2
            yield 1000 * second, [(b"A", b"{}")]

    monkeypatch.setattr(senders, "time", SimpleNamespace(monotonic=lambda: now[0]))
    sender = SimpleNamespace(send=sent.extend, flush=lambda: flushed.append(len(sent)))
    send_paced(moments(), sender, speed=None)
    assert flushed == [1, 2, 3]


@pytest.mark.parametrize("url", ["localhost:8470", "http://", "http://a:b@localhost", "http://a:x"])
def test_a_wrong_url_is_refused_before_connecting(url):
    with pytest.raises(InputError, match="--url takes"), sending(url):
        pass
