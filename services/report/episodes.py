"""What happened in a report's period: unusual episodes, incidents and detector faults."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from ...streaming.events import Event
from ...streaming.store import Store
from ...streaming.store.edits import Edits
from ...streaming.store.ledger import Ledger
from ...streaming.tracking.notices import BEGINNINGS
from .period import Period


@dataclass
class Episode:
    event: Event
    """That announced it."""
    end: int | None = None
    """None if it still held at the end of the period."""

    @property
    def start(self) -> int:
        return int(self.event.details.get("began_at", self.event.time))

    def within_s(self, period: Period) -> int:
        return max((self.end or period.end) - max(self.start, period.start), 0)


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
    muted: bool


def episodes(store: Store, ending: str, period: Period) -> list[Episode]:
    """Those that reach into the period, in the order in which they were announced."""
    return [episode for episode in _until(store, ending, period.end) if episode.within_s(period)]


def faults(store: Store, period: Period) -> list[Fault]:
    """The open ones first, and then the longest."""
    by_fault = defaultdict(list)
    for episode in _until(store, "detector_recovered", period.end):
        details = episode.event.details
        by_fault[episode.event.scope, details["approach"], details["fault"]].append(episode)
    muted, found = Edits(store).decisions().muted(period.end), []
    for key, ones in by_fault.items():
        if inside := [one for one in ones if one.end is None or one.end > period.start]:
            fresh = ones[0].start >= period.start
            fault = Fault(
                *key,
                kind="recurring" if len(ones) > 1 else "new" if fresh else "standing",
                first=ones[0].start,
                episodes=len(inside),
                earlier=len(ones) - len(inside),
                duration_s=sum(one.within_s(period) for one in inside),
                open=inside[-1].end is None,
                muted=key[:2] in muted,
            )
            found.append(fault)
    return sorted(found, key=lambda fault: (fault.muted, not fault.open, -fault.duration_s))


def _until(store: Store, ending: str, end: int) -> list[Episode]:
    """A beginning also ends what was open in its place, as when one fault turns into another."""
    found: list[Episode] = []
    open_: dict[tuple[str, str, str | None], Episode] = {}
    for _, event in Ledger(store).of_types(BEGINNINGS[ending], ending):
        if event.time > end:
            break
        key = event.level, event.scope, event.details.get("approach")
        if earlier := open_.pop(key, None):
            earlier.end = event.time
        if event.type != ending:
            found.append(open_.setdefault(key, Episode(event)))
    return found
