"""Things that happened."""

from datetime import datetime, tzinfo
from typing import Any, NamedTuple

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
