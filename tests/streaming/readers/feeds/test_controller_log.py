import random

import numpy as np
import pytest

from modewatch.streaming.readers.feeds import spool
from tests.streaming.readers.feeds.samples import T0, cells, read, write

ON, OFF, GREEN = 82, 81, 1


def log(path, events):
    rows = [f"{T0 + second:.1f},7,{code},{channel}" for second, code, channel in events]
    return write(path, "TimeStamp,DeviceId,EventId,Parameter", *rows)


@pytest.mark.parametrize(
    ("events", "percent"),
    [
        ([(0, OFF), (30, ON), (75, OFF)], {0: 50, 60: 25}),
        ([(0, OFF), (30, ON), (30, ON), (45, OFF), (50, OFF)], {0: 25}),
        ([(0, OFF), (30, OFF), (30, ON)], {0: 0}),  # a pulse within one tenth of a second
        ([(0, OFF), (10, ON), (30, ON), (40, OFF)], {0: 25}),  # 20 s are unknown
        ([(10, GREEN), (60, ON), (130, GREEN), (255, OFF)], {60: 100, 120: 100, 240: 25}),
        ([(0, OFF), (30, ON), (100, GREEN), (130, GREEN)], {0: 50}),  # nothing bears it out
    ],
)
def test_occupancy_is_the_share_of_the_known_time_that_a_detector_is_on(events, percent, tmp_path):
    feed = read(log(tmp_path / "a.csv", [(*event, 3) for event in events]))
    assert cells(feed) == {(second, "7", "3"): value for second, value in percent.items()}


def test_a_log_in_any_order_and_any_files_matches_a_count_of_seconds(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "WINDOW_ROWS", 20)
    rng = random.Random(0)
    on = np.random.default_rng(0).random((3, 100)).repeat(6, axis=1) < 0.4
    events = [
        (second, ON if on[channel, second] else OFF, channel)
        for channel, second in np.ndindex(on.shape)
        if not second or on[channel, second] != on[channel, second - 1]
    ]
    rng.shuffle(events)
    feed = read(log(tmp_path / "a.csv", events[:100]), log(tmp_path / "b.csv", events[80:]))
    expected = 100 * on.reshape(3, 10, 60).mean(axis=2)
    assert cells(feed) == pytest.approx(
        {
            (60 * tick, "7", str(channel)): value
            for (channel, tick), value in np.ndenumerate(expected)
        }
    )
