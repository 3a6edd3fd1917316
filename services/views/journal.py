"""The stored events, the latest first, a page at a time."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict

from ...streaming.events import INTERSECTION, NETWORK, ZONE, Event
from ...streaming.store import Store
from ...streaming.store.events import EventLog
from .snapshot import Snapshot

Topic = Literal["modes", "incidents", "unusual", "faults", "learning", "intersections"]

_TYPES = {
    "incidents": ("incident_started", "incident_ended"),
    "unusual": ("unusual_started", "unusual_ended"),
    "faults": ("detector_fault", "detector_recovered"),
    "learning": ("library_changed", "zoning_changed", "zone_ended"),
}
_LEVELS = {"modes": (NETWORK, ZONE), "intersections": (INTERSECTION,)}
NEWSWORTHY: tuple[Topic, ...] = ("modes", "incidents", "unusual", "faults")


class Entry(BaseModel):
    """An event as `export events` prints it, with the fields of its type."""

    model_config = ConfigDict(extra="allow")

    sequence: int
    """Give the last one as `before` for the next page."""
    id: str
    type: str
    time: datetime
    level: str
    scope: str


def latest_events(
    store: Store,
    snapshot: Snapshot,
    topics: set[Topic],
    *,
    scope: str | None,
    before: int,
    limit: int,
) -> list[Entry]:
    log = EventLog(store)
    found: list[tuple[int, Event]] = []
    for topic in topics:
        if topic in _LEVELS:
            found += log.latest_changes(_LEVELS[topic], before=before, scope=scope, limit=limit)
        else:
            found += log.latest(_TYPES[topic], before=before, scope=scope, limit=limit)
    return [
        Entry(sequence=sequence, **event.to_json(snapshot.zone))
        for sequence, event in sorted(found, key=lambda numbered: -numbered[0])[:limit]
    ]
