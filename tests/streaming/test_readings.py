import json
import random
import tracemalloc
from itertools import chain

import numpy as np
import pytest

from modewatch.streaming.binning.batch import BatchBuilder
from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import MAX_APPROACHES, MAX_ID_CHARS, MAX_READING_BYTES
from modewatch.streaming.readings import Parsed, parse_body, parse_reading
from tests.streaming.readers.feeds.fuzzing import FUZZ_ROUNDS, mutated
from tests.streaming.sources.driving import DAY, Http

GOOD = {"time": "2026-03-02T07:00:10Z", "intersection": "J3_4", "queues": {"n": 42.5, "s": None}}


def raw(**changes):
    return json.dumps(GOOD | changes).encode()


def parsed(body):
    return Parsed(*([*chain(*parts)] for parts in zip(*parse_body(body), strict=True)))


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
    for body in (raw() + b"\n" + raw(**changes), json.dumps([GOOD, GOOD | changes]).encode()):
        (_,), _, (rejection,) = parsed(body)
        assert cause in rejection.reason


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
    assert [reading["queues"] for reading in parsed(body).readings] == count * [GOOD["queues"]]


def test_one_bad_line_spoils_no_other():
    lines = [*[raw()] * 500, b"", b" ", b'{"q":', b"null", raw() + raw(), raw()]
    readings, _, rejections = parsed(b"\n".join(lines))
    assert len(readings) == 501
    assert [one.place for one in rejections] == ["line 503", "line 504", "line 505"]


def test_a_batch_has_each_time_in_utc_and_each_value_in_turn():
    times = {
        "1970-01-02T05:30:00.1239+05:30": 86_400_123,
        "1969-12-31T22:59:59.9995-01:00": -1,
        "2026-03-02T07:00:10.001Z": 1_772_434_810_001,
    }
    builder = BatchBuilder()
    for offset in range(100):
        builder.add([parse_reading(raw(time=time)) for time in times], offset, 0)
    batch = builder.batch()
    assert batch.times_ms.tolist() == 100 * [*times.values()]
    assert batch.offsets.tolist() == sorted(3 * [*range(100)])
    np.testing.assert_array_equal(batch.values, 300 * [42.5, np.nan])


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
        assert next(parse_body(body)).readings[0]["intersection"] == "a"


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
            sent += 0 if answer.exception(0) else sum(map(len, parsed(damaged)))
        assert sum(vars(site.wait(700).outcomes).values()) == sent > 0
