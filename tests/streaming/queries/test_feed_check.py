import numpy as np
import pytest

from modewatch.streaming.queries.feed_check import check_feed
from tests.streaming.readers.feeds.samples import HEADER, T0, iso, read, write

HOUR, DAY = 4, 96  # in ticks


def test_gaps_and_faults_are_found_and_a_quiet_night_is_none(tmp_path):
    def busy(n):
        return rng.integers(25, 50) + 30 * (n % 2)

    rng = np.random.default_rng(0)
    detectors = {
        **dict.fromkeys("wxyz", busy),
        "dead": lambda n: 0,
        "dying": lambda n: busy(n) * (n < 2 * DAY),
        "empty": lambda n: "",
        "gone": lambda n: busy(n) if n < DAY else "",
        "quiet": lambda n: 0 if n % DAY < 6 * HOUR else rng.integers(4),
        "stuck": lambda n: 37 if 0 <= n - 30 * HOUR < 4 * HOUR else busy(n),
    }
    ticks = [n for n in range(3 * DAY) if not 60 <= n < 68]
    rows = [f"{iso(900 * n)},A,{name},{at(n)}" for n in ticks for name, at in detectors.items()]
    feed = read(write(tmp_path / "a.csv", HEADER, *rows))
    found = check_feed(feed)
    assert found.gaps == [(T0 + 900 * 60, T0 + 900 * 68)]
    hours = {(feed.approaches[f.column].name, f.kind): f.duration_s / 3600 for f in found.faults}
    assert hours == {
        ("dead", "stuck_at_zero"): 70,
        ("empty", "missing"): 70,
        # These count from when they are found.
        ("gone", "missing"): pytest.approx(46.5, abs=1.5),
        ("dying", "stuck_at_zero"): pytest.approx(22, abs=2),
        ("stuck", "stuck_at_value"): pytest.approx(3, abs=1),
    }
