import json
import random
import tracemalloc

import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import MAX_APPROACHES, MAX_ID_CHARS, MAX_READING_BYTES, Rejection
from modewatch.streaming.readings import parse_body, parse_reading
from tests.streaming.readers.feeds.fuzzing import FUZZ_ROUNDS, mutated
from tests.streaming.sources.driving import DAY, Http

GOOD = {"time": "2026-03-02T07:00:10Z", "intersection": "J3_4", "queues": {"n": 42.5, "s": None}}


def raw(**changes):
    return json.dumps(GOOD | changes).encode()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"time": "2026-03-02T07:00:10"}, "time"),
        ({"time": 120}, "time"),
        ({"intersection": " "}, "intersection"),
        ({"intersection": "x" * (MAX_ID_CHARS + 1)}, "intersection"),
        ({"queues": {"n": "3"}}, "queues.n"),
        ({"queues": {"n": True}}, "queues.n"),
        ({"queues": {"n": float("nan")}}, "queues.n"),
        ({"queues": dict.fromkeys(map(str, range(MAX_APPROACHES + 1)), 0)}, "queues"),
        ({"note": "x" * MAX_READING_BYTES}, "bytes"),
    ],
)
def test_a_bad_reading_is_refused_with_its_field(changes, cause):
    with pytest.raises(InputError, match=cause):
        parse_reading(raw(**changes))


@pytest.mark.parametrize(
    ("body", "count"),
    [
        (raw(), 1),
        (json.dumps(GOOD, indent=2).encode(), 1),
        (b"\xef\xbb\xbf" + raw() + b"\r\n\r\n" + raw() + b"\r\n", 2),
        (json.dumps([GOOD] * 3).encode(), 3),
    ],
)
def test_a_body_is_one_reading_json_lines_or_an_array(body, count):
    assert [reading["queues"] for reading in parse_body(body)] == count * [GOOD["queues"]]


def test_one_bad_line_spoils_no_other():
    parsed = list(parse_body(b"\n".join([raw(), b'{"q":', b"null", raw()])))
    assert list(map(type, parsed)) == [dict, Rejection, Rejection, dict]
    assert parsed[1].place == "line 2"


@pytest.mark.parametrize("body", [b"", b"time,intersection", b"[" + raw(), b"[" * 100_000])
def test_a_body_without_readings_is_refused(body):
    with pytest.raises(InputError):
        parse_body(body)


@pytest.mark.parametrize("item", [b"0,", b"{},", b"[],", b'"",', b"{}\n", b"0\n", b"\n"])
def test_a_body_of_millions_of_things_that_are_no_readings_is_refused_as_a_whole(item):
    filler = item * (2**24 // len(item) - 100)
    body = b"[" + filler + raw() + b"]" if item.endswith(b",") else filler + raw() + b"\n" + raw()
    tracemalloc.start()
    with pytest.raises(InputError, match="far more items"):
        parse_body(body)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * len(body)


def test_a_full_body_of_the_shortest_readings_is_not():
    fields = ("queues", "counts", "occupancy", "speeds")
    for some in (fields[:1], fields):
        reading = {"time": GOOD["time"], "intersection": "a"} | {field: {} for field in some}
        item = json.dumps(reading, separators=",:").encode()
        body = b"\r\n\r\n".join([item] * (2**24 // (len(item) + 4)))
        assert next(parse_body(body))["intersection"] == "a"


def test_a_reading_needs_values_of_some_measure():
    bare = {"time": GOOD["time"], "intersection": "A", "plan": 3}
    assert parse_reading(json.dumps(bare | {"speeds": {"n": 40}}).encode())["plan"] == 3
    with pytest.raises(InputError, match="queues: Field required, unless"):
        parse_reading(json.dumps(bare).encode())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_whatever_survives_in_a_damaged_body_is_counted_once(tmp_path):
    times = (f"2026-03-02T07:00:{second}0Z" for second in range(4))
    more = {"counts": {"n": 3}, "plan": "AM"}
    body = b"\n".join(raw(time=time, intersection=name, **more) for time in times for name in "AB")
    sent = 0
    with Http(tmp_path, now=DAY) as site:
        for seed in range(40 * FUZZ_ROUNDS):
            answer = site.source.submit(damaged := mutated(body, random.Random(seed)))
            site.wait(5)
            sent += 0 if answer.exception(0) else len(list(parse_body(damaged)))
        assert sum(vars(site.wait(700).outcomes).values()) == sent > 0
