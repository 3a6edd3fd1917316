"""Incidents, detector faults and unusual modes as episodes, and the repair list."""

import math
from collections import defaultdict
from dataclasses import dataclass

from ..engine.step import EngineState
from ..events import BEGINNINGS, Event
from ..store import Store
from ..store.events import EventLog

FaultKey = tuple[str, str, str]
"""The intersection, the approach and the fault."""


@dataclass
class Episode:
    event: Event
    """That announced it."""
    end: int | None = None
    """None if it still held."""

    @property
    def start(self) -> int:
        return int(self.event.details.get("began_at", self.event.time))

    def within_s(self, start: int, end: int) -> int:
        return max((self.end or end) - max(self.start, start), 0)


def episodes_until(store: Store, ending: str, until: float = math.inf) -> list[Episode]:
    """A beginning also ends what was open in its place, as when one fault turns into another."""
    found: list[Episode] = []
    open_: dict[tuple[str, str, str | None], Episode] = {}
    for _, event in EventLog(store).of_types(BEGINNINGS[ending], ending):
        if event.time > until:
            break
        key = event.level, event.scope, event.details.get("approach")
        if earlier := open_.pop(key, None):
            earlier.end = event.time
        if event.type != ending:
            found.append(open_.setdefault(key, Episode(event)))
    return found


def fault_episodes(store: Store, until: float = math.inf) -> dict[FaultKey, list[Episode]]:
    by_fault = defaultdict(list)
    for episode in episodes_until(store, "detector_recovered", until):
        details = episode.event.details
        by_fault[episode.event.scope, details["approach"], details["fault"]].append(episode)
    return by_fault


@dataclass(frozen=True)
class Repair:
    first: int
    latest: int
    """When the latest episode was found."""
    episodes: int
    duration_s: int
    open: bool


def repair_list(store: Store) -> list[tuple[FaultKey, Repair]]:
    """The open faults first, and then the longest."""
    now = (state := store.load(EngineState)) and state.time or 0
    repairs = {
        key: Repair(
            first=ones[0].start,
            latest=ones[-1].start,
            episodes=len(ones),
            duration_s=sum((one.end or now) - one.start for one in ones),
            open=ones[-1].end is None,
        )
        for key, ones in fault_episodes(store).items()
    }
    return sorted(
        repairs.items(), key=lambda item: (not item[1].open, -item[1].duration_s, item[0])
    )
