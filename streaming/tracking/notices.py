"""What has been announced and still holds: open incidents, faults and unusual episodes."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..events import INTERSECTION, Event
from ..ticks import Approach

BEGINNINGS = {
    "incident_ended": "incident_started",
    "detector_recovered": "detector_fault",
    "unusual_ended": "unusual_started",
}
"""Of each kind of episode, by the event that ends it."""


@dataclass
class Notices:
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
