"""Small feeds to read, and their ticks in a form that is easy to compare."""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pytest

from modewatch.streaming.feeds import read_feed
from modewatch.streaming.site import Site

T0 = datetime(2026, 3, 16, 7, tzinfo=UTC).timestamp()
HEADER = "time,intersection,approach,queue_m"
SHARED = Path(__file__).parents[4] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the public data sets are absent")


def iso(second, spelling="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(T0 + second, UTC).strftime(spelling)


def cells_of(blocks, tick_s, origin=T0):
    """Every measured value, by seconds after the origin, intersection and approach."""
    numbers = [number for ticks in blocks for number in ticks.numbers]
    assert numbers == sorted(set(numbers))
    return {
        (int(ticks.numbers[row]) * tick_s - origin, *ticks.approaches[column]): round(
            float(ticks.values[row, column]), 3
        )
        for ticks in blocks
        for row, column in np.argwhere(~np.isnan(ticks.values))
    }


def cells(feed, origin=T0):
    if isinstance(origin, str):
        origin = datetime.fromisoformat(origin).timestamp()
    return cells_of([ticks for ticks, _ in feed.blocks()], feed.site.tick_s, origin)


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def read(*paths, timezone="UTC", tick_s=None, **options):
    return read_feed(paths, site=Site(timezone=timezone, tick_s=tick_s), **options)
