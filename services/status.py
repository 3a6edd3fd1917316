"""What the service knows right now: the one source of the page, the API and the metrics."""

from datetime import datetime
from pathlib import Path
from typing import Protocol

from pydantic import BaseModel

from ..streaming.outcomes import Outcomes


class Verdict(BaseModel):
    """The current answer for one scope."""

    level: str
    scope: str
    mode: str
    """A mode's permanent id, or `learning`, `unknown` or `no_data`."""
    name: str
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


class Stay(BaseModel):
    start: datetime
    end: datetime | None
    mode: str
    name: str


class Transition(BaseModel):
    source: str
    target: str
    count: int
    probability: float
    """Of going to `target`, given that `source` ends."""


class Forecast(BaseModel):
    horizon_s: int
    mode: str
    name: str
    probability: float


class Status(BaseModel):
    measure: str
    timezone: str
    tick_s: int | None
    time: datetime | None
    """The end of the latest tick, in event time."""
    stale: bool
    """The feed has fallen silent, so every verdict is `no_data`."""
    finished: bool
    """A replay has reached the end of its recording."""
    library: int
    """The version in force; 0 before the first."""
    network: Verdict
    zones: list[Verdict] = []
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
