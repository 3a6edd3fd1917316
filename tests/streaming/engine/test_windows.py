"""Windows are cut as the ticks come, stored, and learned from."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from modewatch.models.features import windows
from modewatch.services.server.status import StatusBuilder
from modewatch.simulators.planted_feeds import MONDAY, PEAKS, around, plant, usual
from modewatch.simulators.rig import bench
from modewatch.streaming.pipeline import Pipeline
from modewatch.streaming.queries.hindsight import network_windows

FEED = plant(PEAKS, [(name, 70) for name in PEAKS], seed=1).ticks


def stored(site):
    return site.store.sql.execute("SELECT start, end FROM windows ORDER BY 1").fetchall()


@pytest.mark.parametrize("watched", [500, 22, 7])
@pytest.mark.parametrize("size", [1, 17])
def test_the_same_windows_close_whatever_the_blocks_and_restarts(size, watched, monkeypatch):
    monkeypatch.setattr(windows, "WATCHED", watched)
    values = FEED.values.copy()
    values[:300, -4:] = np.nan  # an intersection joins later
    ticks = replace(FEED, numbers=FEED.numbers + 100 * (np.arange(len(FEED)) > 700), values=values)
    with bench() as whole, bench() as parts:
        for site, step in ((whole, len(FEED)), (parts, size)):
            pipeline = Pipeline(site.store)
            for first in range(0, len(ticks), step):
                pipeline.feed(ticks[first : first + step])
                if first % 5 == 0:
                    pipeline.commit()
                    pipeline = Pipeline(site.store)
            pipeline.commit()
        assert stored(parts) == stored(whole)
        gaps = [(a[1], b[0]) for a, b in pairwise(stored(whole)) if a[1] != b[0]]
    assert gaps == [(MONDAY + 7020, MONDAY + 7980)]


def test_learning_and_the_export_take_the_windows_that_were_stored():
    with bench() as learned, bench() as replayed:
        library = learned.learn(FEED)
        learned.learn(FEED)
        replayed.replay(FEED)
        assert stored(learned) == stored(replayed)
        learned.store.sql.execute("DELETE FROM windows")
        visits = [(MONDAY + 4200 * n, MONDAY + 4200 * (n + 1)) for n in range(3)]
        learned.store.sql.executemany("INSERT INTO windows (start, end) VALUES (?, ?)", visits)
        ((_, cut, _),) = network_windows(learned.store, library)
    assert cut.duration_s.tolist() == [4200] * 3


def test_the_status_has_the_open_windows_length_and_features():
    regimes = {"steady": around(usual, 0.2, tau=0.5), "other": PEAKS["inbound"]}
    ticks = plant(regimes, [("steady", 200), ("other", 10)], seed=2).ticks
    with bench() as site:
        pipeline, seen = Pipeline(site.store), []
        for first in range(0, len(ticks), 6):
            pipeline.feed(ticks[first : first + 6])
            seen.append(StatusBuilder(pipeline).status().window)
    longest = max(seen[:200], key=lambda window: window.length_s)
    assert longest.length_s >= 540
    assert (longest.mu, longest.sigma) == pytest.approx(usual(24).mean() * np.r_[1, 0.2], rel=0.1)
    assert (longest.delta, longest.tau) == pytest.approx((0, 0.5), abs=0.15)
    assert max(window.length_s for window in seen[201:205]) <= 240
