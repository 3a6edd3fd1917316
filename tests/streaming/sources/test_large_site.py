"""What differs once a site has thousands of senders."""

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
