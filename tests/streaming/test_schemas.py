import json

import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import MAX_APPROACHES, MAX_ID_CHARS, MAX_READING_BYTES
from modewatch.streaming.outcomes import Rejection
from modewatch.streaming.schemas import Reading, parse_body, parse_reading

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
    assert [reading.queues for reading in parse_body(body)] == count * [GOOD["queues"]]


def test_one_bad_line_spoils_no_other():
    parsed = parse_body(b"\n".join([raw(), b'{"q":', b"null", raw()]))
    assert list(map(type, parsed)) == [Reading, Rejection, Rejection, Reading]
    assert parsed[1].place == "line 2"


@pytest.mark.parametrize("body", [b"", b"time,intersection", b"[" + raw(), b"[" * 100_000])
def test_a_body_without_readings_is_refused(body):
    with pytest.raises(InputError):
        parse_body(body)
