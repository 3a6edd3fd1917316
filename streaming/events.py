"""Things that happened, and those of them that still hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from typing import Any, NamedTuple

from .ticks import Approach

NETWORK, ZONE, INTERSECTION = LEVELS = ("network", "zone", "intersection")
"""The levels. The network's one scope is called `network` too."""


def level_of(area: str) -> str:
    return NETWORK if area == NETWORK else ZONE


class Event(NamedTuple):
    type: str
    time: int
    """Epoch seconds of event time."""
    library: int
    zoning: int
    level: str
    scope: str
    details: dict[str, Any]

    @property
    def id(self) -> str:
        """The same whenever the same readings are processed again."""
        parts = [self.type, self.time, self.level, self.scope]
        if "approach" in self.details:
            parts.append(self.details["approach"])
        return "/".join(str(part).replace("%", "%25").replace("/", "%2F") for part in parts)

    def to_json(self, zone: tzinfo) -> dict[str, Any]:
        """As `export events` prints it."""
        fields = {"id": self.id, **self._asdict(), **self.details}
        del fields["details"]
        return _with_dates(fields, zone)


def _with_dates(fields: dict[str, Any], zone: tzinfo) -> dict[str, Any]:
    """`time`, and each field whose name ends in `_at`, as ISO 8601."""
    dated = dict(fields)
    for name, value in fields.items():
        if isinstance(value, dict):
            dated[name] = _with_dates(value, zone)
        elif isinstance(value, int) and (name == "time" or name.endswith("_at")):
            dated[name] = datetime.fromtimestamp(value, zone).isoformat()
    return dated


BEGINNINGS = {
    "incident_ended": "incident_started",
    "detector_recovered": "detector_fault",
    "unusual_ended": "unusual_started",
}
"""Of each kind of episode, by the event that ends it."""


@dataclass
class OpenEpisodes:
    last_change: dict[str, Event] = field(default_factory=dict)
    """The latest `mode_changed` of the network and of each zone."""
    muted: frozenset[Approach] = frozenset()
    """Detectors whose faults are recorded, but shown to nobody."""
    _open: dict[str, dict[tuple[str, str, str | None], Event]] = field(
        default_factory=lambda: {beginning: {} for beginning in BEGINNINGS.values()}
    )

    def open(self, beginning: str) -> list[Event]:
        """The events of this type that nothing has ended yet, the oldest first."""
        events = list(self._open[beginning].values())
        if beginning == "detector_fault" and self.muted:
            return [e for e in events if (e.scope, e.details["approach"]) not in self.muted]
        return events

    def note(self, events: Iterable[Event]) -> None:
        for event in events:
            if event.type == "mode_changed":
                if event.level != INTERSECTION:
                    self.last_change[event.scope] = event
            elif event.type == "zone_ended":
                self.last_change.pop(event.scope, None)
                self._open["unusual_started"].pop((event.level, event.scope, None), None)
            elif (kind := BEGINNINGS.get(event.type, event.type)) in self._open:
                key = event.level, event.scope, event.details.get("approach")
                self._open[kind].pop(key, None)
                if kind == event.type:
                    self._open[kind][key] = event
