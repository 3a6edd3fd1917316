"""What a feed holds, at a glance: its gaps, and the faults that the engine would find in it."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from ...models.health.watch import FAULTS
from ..feeds import Feed
from ..network import Network
from .feed_history import watched

GAP_S, GAP_TICKS = 600, 2  # without any value: less is a lost reading
DAY_S = 86_400


@dataclass
class Fault:
    column: int
    kind: str
    """As in the event `detector_fault`."""
    found_s: int | None
    """In epoch seconds. None if the detector is so throughout."""
    duration_s: int = 0
    """Of all its episodes, without the feed's gaps."""


@dataclass(frozen=True)
class Survey:
    highest: float
    gaps: list[tuple[int, int]]
    """Start and end in epoch seconds, the longest first."""
    faults: list[Fault]
    """The longest first."""


def survey(feed: Feed, network: Network | None = None) -> Survey:
    tick_s = feed.site.tick_s or 1
    starts_s = feed.numbers * tick_s
    after = np.flatnonzero(np.diff(starts_s) - tick_s >= max(GAP_S, GAP_TICKS * tick_s))
    gaps = [(int(starts_s[n]) + tick_s, int(starts_s[n + 1])) for n in after]
    peaks = reduce(np.fmax, (np.fmax.reduce(ticks.values) for ticks, _ in feed.blocks()))

    # The engine waits for a newcomer, and for days on a detector that has never stirred.
    dead = (peaks == 0) & (len(feed) * tick_s >= DAY_S)
    faults = {
        (column, kind): Fault(column, kind, None, len(feed) * tick_s)
        for kind, having in (("missing", np.isnan(peaks)), ("stuck_at_zero", dead))
        for column in np.flatnonzero(having).tolist()
    }
    return Survey(
        float(np.nanmax(peaks)),
        sorted(gaps, key=lambda gap: gap[0] - gap[1]),
        sorted((_diagnosed(feed, network) | faults).values(), key=lambda fault: -fault.duration_s),
    )


def _diagnosed(feed: Feed, network: Network | None) -> dict[tuple[int, str], Fault]:
    tick_s = feed.site.tick_s or 1
    faults: dict[tuple[int, str], Fault] = {}
    for recorded in watched(feed, network):
        for row, column, now, before in recorded.diagnoses:
            start_s = int(recorded.rows.start[row])
            rest_s = tick_s * (len(feed) - int(feed.numbers.searchsorted(start_s // tick_s)))
            if kind := FAULTS[before]:
                faults[column, kind].duration_s -= rest_s
            if kind := FAULTS[now]:
                fault = faults.setdefault((column, kind), Fault(column, kind, start_s + tick_s))
                fault.duration_s += rest_s
    return faults
