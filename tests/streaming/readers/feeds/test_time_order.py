"""Clocks that change, jump or lie, and files that overlap."""

import random

import pytest

from modewatch.streaming.errors import InputError
from modewatch.streaming.limits import Outcomes
from modewatch.streaming.readers.feeds import read_feed
from modewatch.streaming.readers.mapping import FeedMapping
from modewatch.streaming.site import Site
from tests.streaming.readers.feeds.samples import HEADER, cells, iso, read, write

DAY = 86_400


def rows(seconds, intersections="ABCD"):
    return [f"{iso(s)},{name},N,{s % 70}" for s in seconds for name in intersections]


@pytest.mark.parametrize("order", ["by time", "by detector", "newest first"])
def test_both_passes_of_a_repeated_hour_are_kept_in_order(order, tmp_path):
    clocks = ["00:45", *2 * ["01:00", "01:15", "01:30", "01:45"], "02:00"]
    lines = [f"2023-11-05 {c},{name},N,{n}" for n, c in enumerate(clocks) for name in "AB"]
    lines = {"by time": lines, "by detector": lines[::2] + lines[1::2]}.get(order, lines[::-1])
    feed = read(write(tmp_path / "a.csv", HEADER, *lines), timezone="America/Toronto")
    expected = {(900 * n, name, "N"): n for n in range(10) for name in "AB"}
    assert cells(feed, "2023-11-05T00:45-04:00") == expected
    assert feed.outcomes == Outcomes(accepted=20)


def test_hourly_rows_of_a_repeated_hour_are_both_kept(tmp_path):
    lines = [f"2015-10-25 {hour}:00,A,N,{n}" for n, hour in enumerate([0, 1, 2, 2, 3])]
    feed = read(write(tmp_path / "a.csv", HEADER, *lines), timezone="Europe/Berlin")
    assert cells(feed, "2015-10-25T00:00+02:00") == {(3600 * n, "A", "N"): n for n in range(5)}


def test_a_time_that_the_clocks_skip_is_rejected(tmp_path):
    lines = [f"2015-03-29 {hour}:00,A,N,{hour}" for hour in range(5)]
    feed = read(write(tmp_path / "a.csv", HEADER, *lines), timezone="Europe/Berlin")
    assert list(cells(feed).values()) == [0, 1, 3, 4]
    assert "clocks skip" in feed.rejections[0].reason


def test_a_skipped_time_names_the_zone_that_it_was_read_in(tmp_path):
    lines = [f"2015-03-29 {hour}:00,A,N,{hour}" for hour in range(5)]
    path, mapping = write(tmp_path / "a.csv", HEADER, *lines), FeedMapping(times_in="Europe/Berlin")
    feed = read_feed([path], site=Site(), mapping=mapping)
    assert feed.rejections[0].reason.endswith("in Europe/Berlin; check --times-in")


def test_an_unknown_time_zone_is_refused(tmp_path):
    with pytest.raises(InputError, match="Europe/Berlin"):
        read(write(tmp_path / "a.csv", HEADER, *rows([0])), timezone="Berlin")


@pytest.mark.parametrize("intersections", ["A", "ABCD"])
def test_a_gap_of_a_day_is_believed_and_holds_no_ticks(intersections, tmp_path):
    seconds = [0, 10, 20, 26 * 3600, 26 * 3600 + 10, 26 * 3600 + 20]
    feed = read(write(tmp_path / "a.csv", HEADER, *rows(seconds, intersections)))
    assert sorted({second for second, *_ in cells(feed)}) == seconds


def test_row_order_overlap_and_a_few_reset_clocks_change_nothing(tmp_path):
    lines = rows(range(0, 600, 10), "ABCDEFGHIJKL")
    clean = read(write(tmp_path / "clean.csv", HEADER, *lines))
    wrong = ["2000-01-01T00:00:00Z,A,N,5", "2000-01-01T00:00:10Z,B,N,5", *rows([400 * DAY], "C")]
    first, second = lines[:500] + wrong, lines[400:]
    random.Random(1).shuffle(first)
    paths = write(tmp_path / "b.csv", HEADER, *second), write(tmp_path / "a.csv", HEADER, *first)
    messy = read(*paths)
    assert (cells(messy), messy.digest) == (cells(clean), clean.digest)
    assert messy.outcomes == Outcomes(accepted=720, duplicate=100, rejected=3)
    assert {r.place.rpartition(" ")[2] for r in messy.rejections} == {
        str(first.index(line) + 2) for line in wrong
    }


def test_a_reset_clock_does_not_set_the_tick(tmp_path):
    lines = rows(range(-9000 * DAY, -9000 * DAY + 20), "A") + rows(range(0, 9000, 900))
    feed = read(write(tmp_path / "a.csv", HEADER, *lines))
    assert (feed.site.tick_s, feed.outcomes) == (900, Outcomes(accepted=40, rejected=20))


def test_the_digest_tells_feeds_apart(tmp_path):
    edits = [("", ""), (",A,N,10", ",A,N,11"), (",A,N,10", ",A,S,10"), (":10Z,A", ":11Z,A")]
    text = "\n".join([HEADER, *rows([0, 10, 20])])
    digests = {read(write(tmp_path / "a.csv", text.replace(*edit))).digest for edit in edits}
    assert len(digests) == len(edits)


def test_blocks_resume_after_a_tick_and_count_every_row_once(tmp_path):
    lines = [*rows(range(0, 100, 10)), *rows([50]), f"{iso(70)},A,S,65535", "junk,A,N,1"]
    feed = read(write(tmp_path / "a.csv", HEADER, *lines))
    after = feed.first_tick + 5
    blocks = list(feed.blocks(after=after, ticks=3))
    assert [list(ticks.numbers - feed.first_tick) for ticks, _ in blocks] == [[6, 7, 8], [9]]
    rest = sum((outcomes for _, outcomes in blocks), Outcomes())
    assert (feed.rows_through(after), rest) == (28, Outcomes(accepted=16, rejected=2))


@pytest.mark.parametrize(
    ("seconds", "tick"),
    [
        (range(100), 10),
        ([0, 600, 2100, 2700, 3000, 3300, 5100, 5400, 5700], 300),  # lost readings
        ([0, 61, 119, 181, 240, 299], 60),  # an uneven clock
        ([*range(0, 1200, 60), *range(1200, 9000, 10)], 60),  # the earliest readings decide
    ],
)
def test_the_tick_is_the_cadence_of_the_earliest_readings(seconds, tick, tmp_path):
    assert read(write(tmp_path / "a.csv", HEADER, *rows(seconds, "A"))).site.tick_s == tick
