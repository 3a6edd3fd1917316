"""Events that still hold, as the parts of a `Scene`."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from ...streaming.events import Event
from ...streaming.tracking.notices import Notices
from ..runtime.status import MAX_FAULTS, Advisory, Change, Fault, Incident, Named, Unusual


@dataclass(frozen=True)
class Teller:
    zone: ZoneInfo
    names: Mapping[str, str]
    """Of modes, by id."""

    def tell(self, notices: Notices, now: int) -> dict[str, Any]:
        """By the name of the scene's field."""
        faults = notices.open("detector_fault")
        return {
            "changes": {scope: self._change(e, now) for scope, e in notices.last_change.items()},
            "incidents": [self._incident(event) for event in notices.open("incident_started")],
            "unusual": [self._unusual(event) for event in notices.open("unusual_started")],
            "faults": [self._fault(event) for event in faults[-MAX_FAULTS:]],
            "fault_counts": Counter(event.details["fault"] for event in faults),
        }

    def _change(self, event: Event, now: int) -> Change:
        advisory = None
        if (given := event.details.get("advisory")) and given["expires_at"] > now:
            advisory = Advisory(plan=given["plan"], expires_at=self._time(given["expires_at"]))
        return Change(
            previous=self._named(event.details["previous"]),
            drivers=event.details.get("drivers", []),
            advisory=advisory,
        )

    def _incident(self, event: Event) -> Incident:
        return Incident(
            intersection=event.details["intersection"],
            approach=event.details["approach"],
            since=self._time(event.time),
            began_at=self._time(event.details["began_at"]),
            value=event.details["value"],
        )

    def _unusual(self, event: Event) -> Unusual:
        details = event.details
        return Unusual(
            level=event.level,
            scope=event.scope,
            since=self._time(event.time),
            mode=details["mode"],
            name=self.names.get(details["mode"], details["name"]),
            reason=details["reason"],
            previous=self._named(details["previous"]),
            usual=self._named(details["usual"]),
            probability=details["probability"],
        )

    def _fault(self, event: Event) -> Fault:
        return Fault(
            intersection=event.details["intersection"],
            approach=event.details["approach"],
            fault=event.details["fault"],
            offset_s=event.details.get("offset_s"),
            since=self._time(event.time),
        )

    def _named(self, mode: str | None) -> Named | None:
        return Named(mode=mode, name=self.names.get(mode, mode)) if mode else None

    def _time(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.zone)
