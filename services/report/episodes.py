"""What happened in a report's period: unusual episodes, incidents and detector faults."""

from dataclasses import dataclass
from typing import Literal

from ...streaming.events import E, Episode
from ...streaming.queries.episodes import episodes, fault_episodes
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from .period import Period


@dataclass(frozen=True)
class Fault:
    """One kind of fault at one detector."""

    intersection: str
    approach: str
    fault: str
    kind: Literal["new", "recurring", "standing"]
    """New for the first time in the period; seen more than once; or unbroken since before it."""
    first: int
    episodes: int
    earlier: int
    """Episodes that were over before the period."""
    duration_s: int
    open: bool
    """Even now."""
    muted: bool


def episodes_in(store: Store, beginning: type[E], period: Period) -> list[Episode[E]]:
    """Those that reach into the period, in the order in which they were announced."""
    return [one for one in episodes(store, beginning) if one.within_s(period.start, period.end)]


def faults(store: Store, snapshot: Snapshot, period: Period) -> list[Fault]:
    """The open ones first, and then the longest."""
    muted, found = snapshot.decisions.muted(period.end), []
    for key, ever in fault_episodes(store, snapshot.time or 0).items():
        ones = [one for one in ever if one.start <= period.end]
        if inside := [one for one in ones if one.end is None or one.end > period.start]:
            fresh = ones[0].start >= period.start
            fault = Fault(
                *key,
                kind="recurring" if len(ones) > 1 else "new" if fresh else "standing",
                first=ones[0].start,
                episodes=len(inside),
                earlier=len(ones) - len(inside),
                duration_s=sum(one.within_s(period.start, period.end) for one in inside),
                open=inside[-1].end is None,
                muted=key[:2] in muted,
            )
            found.append(fault)
    return sorted(found, key=lambda fault: (fault.muted, not fault.open, -fault.duration_s))
