"""What the service knows right now: the one source of the page, the API and the metrics."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from pydantic import BaseModel, computed_field

from ...streaming.outcomes import Outcomes
from ..views.colours import colour_of

if TYPE_CHECKING:
    from ..views.snapshot import Snapshot

MAX_FAULTS = 200  # in a status: a dead cable can silence thousands of detectors at once


class Named(BaseModel):
    """A mode as it is shown."""

    mode: str
    """A mode's permanent id, or `learning`, `unknown` or `no_data`."""
    name: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def colour(self) -> str:
        return colour_of(self.mode)


class Verdict(Named):
    """The current answer for one scope."""

    level: str
    scope: str
    since: datetime | None
    confidence: float | None
    """The probability of the mode; None where there is no mode."""
    coverage: float
    """The share of the scope's approaches that report."""


class ModeSummary(BaseModel):
    id: str
    name: str
    level: str
    share: float
    """Of the history that the library was learned from."""
    typical_dwell_s: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def colour(self) -> str:
        return colour_of(self.id)


class Stay(Named):
    start: datetime
    end: datetime | None


class Transition(BaseModel):
    source: str
    target: str
    count: int
    probability: float
    """Of going to `target`, given that `source` ends."""


class Forecast(Named):
    horizon_s: int
    probability: float


class Driver(BaseModel):
    """An approach that drove a change of mode. Values are in the site's measure."""

    intersection: str
    approach: str
    before: float | None
    after: float | None
    typical: float | None = None
    """In the new mode."""


class Advisory(BaseModel):
    plan: str
    expires_at: datetime


class Change(BaseModel):
    """How a scope came to its mode."""

    previous: Named | None
    drivers: list[Driver]
    advisory: Advisory | None
    """None once it has expired."""


class Incident(BaseModel):
    intersection: str
    approach: str
    since: datetime
    """When it was announced."""
    began_at: datetime
    value: float | None
    """The queue when it was announced."""


class Fault(BaseModel):
    intersection: str
    approach: str
    fault: str
    since: datetime
    offset_s: int | None = None
    """Of a `clock` fault: how far its sender is ahead, or behind if negative."""


class Unusual(Named):
    """A known mode at the wrong time, or after an improbable transition."""

    level: str
    scope: str
    since: datetime
    reason: str
    """`time` or `transition`."""
    previous: Named | None = None
    usual: Named | None = None
    probability: float | None = None


class Scene(BaseModel):
    """The modes and the open notices at one time."""

    time: datetime | None
    """The end of a tick, in event time."""
    network: Verdict
    zones: list[Verdict] = []
    changes: dict[str, Change] = {}
    """By scope."""
    incidents: list[Incident] = []
    unusual: list[Unusual] = []
    faults: list[Fault] = []
    """The latest 200 at most, without those of muted detectors."""
    fault_counts: dict[str, int] = {}
    """How many there are of each kind, however many are listed."""


class Status(Scene):
    """The scene after the latest tick, and the state of the service."""

    measure: str
    timezone: str
    tick_s: int | None
    lateness_s: int = 0
    origin: Literal["live", "replay", "simulation"] = "live"
    """Only live readings keep to the wall clock."""
    stale: bool
    """The feed has fallen silent, so every verdict is `no_data`."""
    finished: bool
    """A replay has reached the end of its recording."""
    library: int
    """The version in force; 0 before the first."""
    edits: int = 0
    """How many of the operators' edits are in force."""
    layout: str = ""
    """Changes whenever the approaches or the zones do, and with them the map."""
    zone_names: dict[str, str] = {}
    intersections: dict[str, int]
    """How many intersections have each verdict."""
    modes: list[ModeSummary]
    timeline: list[Stay]
    """The network's last 24 hours, oldest first."""
    transitions: list[Transition]
    """Between the network's modes."""
    zone_transitions: dict[str, list[Transition]] = {}
    forecast: list[Forecast]
    """The network's likeliest mode in 15, 30 and 60 minutes; empty while it has no mode."""
    readings: Outcomes


class Source(Protocol):
    """A running engine, as the web layer sees it. Every method may be called from any thread."""

    folder: Path
    """The state folder."""

    def status(self) -> Status:
        """Cheap: it returns the same object until something changes."""

    def intersections(self) -> list[Verdict]: ...

    def snapshot(self) -> "Snapshot":
        """What the views need of the engine's memory. Cheap."""
