"""A feed under the engine's first stages, for commands that store nothing: its gaps and faults."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...models.arrays import Floats
from ...models.features.moments import Rows
from ...models.health.baselines import learn_baselines
from ...models.health.faults import FAULTS
from ...models.measures import history_span_s
from ..engine.preprocess import Preprocessed, Preprocessor
from ..engine.topology import Topologies
from ..network import Network
from ..readers.feeds import Feed
from ..refit.sample import pooled_values
from ..refit.thresholds import enough_history
from ..site import DAY_S
from ..ticks import ApproachIndex

BLOCK_S, BLOCK_TICKS = 3600, 24  # whichever is longer: baselines change only between blocks
GROWTH = 2  # baselines are learned again from this many times as much history
MOST_BASELINE_S, MOST_BASELINE_CELLS = 14 * DAY_S, 4_000_000  # of history; then they stay
NEIGHBOURS = 1000  # approaches, among which each finds its reference detectors


def watched(feed: Feed, network: Network | None = None) -> Iterator[Preprocessed]:
    """Block by block. As in a replay, a detector is judged by how it behaved before."""
    tick_s, width = feed.site.tick_s or 1, len(feed.approaches)
    preprocessor = Preprocessor.start(feed.site.measure, tick_s)
    topologies = Topologies(ApproachIndex(feed.approaches), network)
    span_s = preprocessor.pool.span_s
    groups = np.array_split(np.arange(width), -(-width // NEIGHBOURS))
    most_rows = min(MOST_BASELINE_S // span_s, MOST_BASELINE_CELLS // width)
    history: dict[int, Floats] = {}
    baselines, learned_rows = None, 0
    for ticks, _ in feed.blocks(ticks=max(BLOCK_TICKS, BLOCK_S // tick_s)):
        for block in preprocessor.blocks(ticks):
            clean = preprocessor.rows(block, topologies, baselines)
            yield clean
            if len(history) < most_rows:
                pooled = preprocessor.pool.add(clean.rows)
                history.update(zip(pooled.start.tolist(), pooled.moments, strict=True))
        due = len(history) >= min(GROWTH * learned_rows, most_rows) and len(history) > learned_rows
        if due and enough_history(len(history), span_s):
            rows = Rows(np.array(list(history)), span_s, np.array(list(history.values())))
            baselines = learn_baselines(map(rows.columns, groups), feed.site.measure)
            learned_rows = len(rows)


def feed_history(feed: Feed, network: Network) -> Rows:
    """The values from which zones are made. The columns follow the feed's approaches."""
    tick_s = feed.site.tick_s or 1
    return pooled_values(
        (clean.rows for clean in watched(feed, network)),
        span_s=history_span_s(tick_s),
        history_s=len(feed) * tick_s,
        width=len(feed.approaches),
    )


GAP_S, GAP_TICKS = 600, 2  # without any value: less is a lost reading


@dataclass
class FeedFault:
    column: int
    kind: str
    """As in the event `detector_fault`."""
    found_s: int | None
    """In epoch seconds. None if the detector is so throughout."""
    duration_s: int = 0
    """Of all its episodes, without the feed's gaps."""


@dataclass(frozen=True)
class FeedCheck:
    highest: float
    gaps: list[tuple[int, int]]
    """Start and end in epoch seconds, the longest first."""
    faults: list[FeedFault]
    """The longest first."""


def check_feed(feed: Feed, network: Network | None = None) -> FeedCheck:
    tick_s = feed.site.tick_s or 1
    starts_s = feed.numbers * tick_s
    after = np.flatnonzero(np.diff(starts_s) - tick_s >= max(GAP_S, GAP_TICKS * tick_s))
    gaps = [(int(starts_s[n]) + tick_s, int(starts_s[n + 1])) for n in after]
    peaks = reduce(np.fmax, (np.fmax.reduce(ticks.values) for ticks, _ in feed.blocks()))

    # The engine waits for a newcomer, and for days on a detector that has never stirred.
    dead = (peaks == 0) & (len(feed) * tick_s >= DAY_S)
    faults = {
        (column, kind): FeedFault(column, kind, None, len(feed) * tick_s)
        for kind, having in (("missing", np.isnan(peaks)), ("stuck_at_zero", dead))
        for column in np.flatnonzero(having).tolist()
    }
    return FeedCheck(
        float(np.nanmax(peaks)),
        sorted(gaps, key=lambda gap: gap[0] - gap[1]),
        sorted((_diagnosed(feed, network) | faults).values(), key=lambda fault: -fault.duration_s),
    )


def _diagnosed(feed: Feed, network: Network | None) -> dict[tuple[int, str], FeedFault]:
    tick_s = feed.site.tick_s or 1
    faults: dict[tuple[int, str], FeedFault] = {}
    for clean in watched(feed, network):
        for row, column, now, before in clean.diagnoses:
            start_s = int(clean.rows.start[row])
            rest_s = tick_s * (len(feed) - int(feed.numbers.searchsorted(start_s // tick_s)))
            if kind := FAULTS[before]:
                faults[column, kind].duration_s -= rest_s
            if kind := FAULTS[now]:
                fault = faults.setdefault((column, kind), FeedFault(column, kind, start_s + tick_s))
                fault.duration_s += rest_s
    return faults
