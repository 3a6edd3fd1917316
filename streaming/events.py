"""Things that happened, a class for each type, and the episodes that they begin and end."""

from collections.abc import Iterable, Iterator
from dataclasses import MISSING, dataclass, field, fields, replace
from datetime import datetime, tzinfo
from functools import cache
from typing import Any, ClassVar, Generic, NotRequired, TypedDict, TypeVar

from .ticks import Approach

NETWORK, ZONE, INTERSECTION = LEVELS = ("network", "zone", "intersection")
"""The levels. The network's one scope is called `network` too."""


def level_of(area: str) -> str:
    return NETWORK if area == NETWORK else ZONE


@dataclass
class Event:
    """The names of the fields are stored and published. An optional one is left out while None."""

    type: ClassVar[str]
    time: int
    """Epoch seconds of event time."""
    library: int
    zoning: int
    level: str
    scope: str

    @property
    def id(self) -> str:
        """The same whenever the same readings are processed again."""
        parts = self.type, self.time, *self.place
        return "/".join(str(part).replace("%", "%25").replace("/", "%2F") for part in parts)

    @property
    def place(self) -> tuple[str, ...]:
        return self.level, self.scope

    @property
    def details(self) -> dict[str, Any]:
        """The fields of its own type."""
        return {
            name: value
            for name, required in _own_fields(self.type)
            if (value := getattr(self, name)) is not None or required
        }

    def to_json(self, zone: tzinfo) -> dict[str, Any]:
        """As `export events` prints it."""
        shared = {name: getattr(self, name) for name in ("id", "type", *Event.__match_args__)}
        return _with_dates(shared | self.details, zone)


class Driver(TypedDict):
    intersection: str
    approach: str
    before: float | None
    after: float | None
    typical: float | None
    now: NotRequired[float]
    measure: NotRequired[str]
    """Unless it is the site's own."""


class Advisory(TypedDict):
    plan: str
    expires_at: int


@dataclass
class ModeChanged(Event):
    type = "mode_changed"
    mode: str
    name: str
    previous: str | None
    confidence: float | None
    drivers: list[Driver] | None = None
    """Of the network and zones."""
    advisory: Advisory | None = None


@dataclass
class PlanAdvised(Event):
    """It holds until the next. The fields are those of `Advice`."""

    type = "plan_advised"
    plan: str | None
    mode: str | None
    reason: str
    expires_at: int | None = None


@dataclass
class LibraryChanged(Event):
    type = "library_changed"
    modes: dict[str, str]
    """The network's names, by id."""


@dataclass
class ZoningChanged(Event):
    type = "zoning_changed"
    zones: list[str]


@dataclass
class ZoneEnded(Event):
    type = "zone_ended"


@dataclass
class SiteChanged(Event):
    type = "site_changed"
    summary: str

    @property
    def place(self) -> tuple[str, ...]:
        return self.level, self.scope, self.summary


@dataclass
class DetectorEvent(Event):
    intersection: str
    approach: str

    @property
    def place(self) -> tuple[str, ...]:
        return self.level, self.scope, self.approach

    @property
    def detector(self) -> Approach:
        return Approach(self.intersection, self.approach)


@dataclass
class DetectorFault(DetectorEvent):
    type = "detector_fault"
    fault: str
    offset_s: int | None = None
    """Of a `clock` fault."""
    approaches: list[str] | None = None
    """All that go missing together, as when a cabinet is cut off. `approach` is the first."""


@dataclass
class DetectorRecovered(DetectorEvent):
    type = "detector_recovered"
    fault: str
    approaches: list[str] | None = None
    retired: bool | None = None
    """True if it is not mended, but expected no more."""


def together(events: Iterable[Event]) -> Iterator[Event]:
    """An intersection's detectors that go missing at once, or come back, as one event."""
    cabinets: dict[tuple[str, int, str], DetectorFault | DetectorRecovered] = {}
    for event in events:
        if isinstance(event, DetectorFault | DetectorRecovered) and event.fault == "missing":
            first = cabinets.setdefault((event.type, event.time, event.scope), event)
            if first is not event:
                first.approaches = [*(first.approaches or [first.approach]), event.approach]
                continue
        yield event


def apart(events: Iterable[Event]) -> Iterator[Event]:
    """The same with an event for each detector."""
    for event in events:
        if isinstance(event, DetectorFault | DetectorRecovered) and event.approaches:
            yield from (replace(event, approach=name, approaches=None) for name in event.approaches)
        else:
            yield event


@dataclass
class IncidentEvent(DetectorEvent):
    began_at: int
    value: float | None


class IncidentStarted(IncidentEvent):
    type = "incident_started"


class IncidentEnded(IncidentEvent):
    type = "incident_ended"


@dataclass
class Oddity:
    """What is unusual about a mode."""

    mode: str
    name: str
    reason: str
    previous: str | None
    usual: str
    usual_name: str
    probability: float
    began_at: int
    observed: float | None = None
    expected: float | None = None
    """Of the area's mean approach, once there are expected values."""
    intersection: str | None = None
    """That is off by most."""


@dataclass
class UnusualEvent(Oddity, Event):
    pass


class UnusualStarted(UnusualEvent):
    type = "unusual_started"


class UnusualEnded(UnusualEvent):
    type = "unusual_ended"


@dataclass
class AnomalyEvent(Event):
    intersection: str | None
    """None for a shift of the whole site."""
    approach: str | None
    """None for a whole intersection."""
    measure: str
    observed: float
    expected: float
    began_at: int
    deviation: float
    """In spreads, and negative if it reads too low."""

    @property
    def place(self) -> tuple[str, ...]:
        return self.level, self.scope, self.approach or ""


class AnomalyStarted(AnomalyEvent):
    type = "anomaly_started"


class AnomalyEnded(AnomalyEvent):
    type = "anomaly_ended"


E = TypeVar("E", bound=Event)

ENDINGS: dict[type[Event], type[Event]] = {
    IncidentStarted: IncidentEnded,
    DetectorFault: DetectorRecovered,
    UnusualStarted: UnusualEnded,
    AnomalyStarted: AnomalyEnded,
}
"""Of each kind of episode, by the event that begins it."""
_BEGINNINGS = {ending: beginning for beginning, ending in ENDINGS.items()}
_ALONE: list[type[Event]] = [
    ModeChanged,
    PlanAdvised,
    LibraryChanged,
    ZoningChanged,
    ZoneEnded,
    SiteChanged,
]
TYPES = {kind.type: kind for kind in (*_ALONE, *ENDINGS, *_BEGINNINGS)}


@cache
def _own_fields(type_: str) -> list[tuple[str, bool]]:
    """Each with whether it is required."""
    return [(f.name, f.default is MISSING) for f in fields(TYPES[type_])[len(fields(Event)) :]]


def ending_of(beginning: Event, time: int) -> Event:
    ending = ENDINGS[type(beginning)]
    return ending(
        time, *(getattr(beginning, f.name) for f in fields(ending)[1:] if f.name != "retired")
    )


def _with_dates(said: dict[str, Any], zone: tzinfo) -> dict[str, Any]:
    """`time`, and each field whose name ends in `_at`, as ISO 8601."""
    dated = dict(said)
    for name, value in said.items():
        if isinstance(value, dict):
            dated[name] = _with_dates(value, zone)
        elif isinstance(value, int) and (name == "time" or name.endswith("_at")):
            dated[name] = datetime.fromtimestamp(value, zone).isoformat()
    return dated


@dataclass
class Episode(Generic[E]):
    event: E
    """That announced it."""
    end: int | None = None
    """None while it holds."""

    @property
    def start(self) -> int:
        event = self.event
        dated = IncidentEvent | UnusualEvent | AnomalyEvent
        return event.began_at if isinstance(event, dated) else event.time

    def within_s(self, start: int, end: int) -> int:
        return max(min(self.end or end, end) - max(self.start, start), 0)


LAST_INCIDENTS = 3


@dataclass
class OpenEpisodes:
    last_change: dict[str, ModeChanged] = field(default_factory=dict)
    """Of the network and of each zone."""
    last_advice: dict[str, PlanAdvised] = field(default_factory=dict)
    muted: frozenset[Approach] = frozenset()
    """Detectors whose episodes are recorded, but shown to nobody."""
    ended_incidents: list[IncidentEnded] = field(default_factory=list)
    """The last few, the oldest first."""
    _open: dict[type[Event], dict[tuple[str, ...], Episode[Any]]] = field(
        default_factory=lambda: {beginning: {} for beginning in ENDINGS}
    )

    def open(self, beginning: type[E]) -> list[E]:
        """The events of this type that nothing has ended yet, the oldest first."""
        events = [episode.event for episode in self._open[beginning].values()]
        if self.muted and beginning is not UnusualStarted:
            return [e for e in events if (e.intersection, e.approach) not in self.muted]
        return events

    def note(self, events: Iterable[Event]) -> list[Episode[Any]]:
        """Returns the episodes that began. Each gets its end when that is noted.

        A beginning also ends what was open in its place, as when one fault turns into another.
        """
        begun = []
        for event in apart(events):
            kind = _BEGINNINGS.get(type(event), type(event))
            if isinstance(event, ModeChanged):
                if event.level != INTERSECTION:
                    self.last_change[event.scope] = event
            elif isinstance(event, PlanAdvised):
                self.last_advice[event.scope] = event
            elif isinstance(event, IncidentEnded):
                self.ended_incidents = [*self.ended_incidents, event][-LAST_INCIDENTS:]
            elif isinstance(event, ZoneEnded):
                self.last_change.pop(event.scope, None)
                self.last_advice.pop(event.scope, None)
                kind = UnusualStarted
            if (open_ := self._open.get(kind)) is not None:
                if earlier := open_.pop(event.place, None):
                    earlier.end = event.time
                if isinstance(event, kind):
                    begun.append(open_.setdefault(event.place, Episode(event)))
        return begun
