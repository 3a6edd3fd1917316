import json
import random

import pytest

from modewatch.streaming.binning.binner import Binner
from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import MAX_APPROACHES, MAX_ID_CHARS, MAX_READING_BYTES
from modewatch.streaming.outcomes import Rejection
from modewatch.streaming.schemas import parse_body, parse_reading
from modewatch.streaming.site import Site
from tests.streaming.feeds.fuzzing import FUZZ_ROUNDS, mutated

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
    parsed = parse_body(b"\n".join([raw(), b'{"q":', b"null", raw()]))
    assert list(map(type, parsed)) == [dict, Rejection, Rejection, dict]
    assert parsed[1].place == "line 2"


@pytest.mark.parametrize("body", [b"", b"time,intersection", b"[" + raw(), b"[" * 100_000])
def test_a_body_without_readings_is_refused(body):
    with pytest.raises(InputError):
        parse_body(body)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_whatever_survives_in_a_damaged_body_is_counted_once_by_the_binner():
    times = (f"2026-03-02T07:00:{second}0Z" for second in range(4))
    body = b"\n".join(raw(time=time, intersection=name) for time in times for name in "AB")
    for seed in range(40 * FUZZ_ROUNDS):
        try:
            parsed = parse_body(mutated(body, random.Random(seed)))
        except InputError:
            continue
        readings = [reading for reading in parsed if isinstance(reading, dict)]
        binner = Binner(Site(tick_s=10))
        outcomes = binner.add(readings, arrival=2e9).outcomes
        outcomes += Binner.restore(binner.site, binner.snapshot()).flush().outcomes
        assert sum(vars(outcomes).values()) == len(readings)
