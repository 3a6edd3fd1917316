"""The modes and open episodes at one time, as the page, the API and the metrics show them."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol
from zoneinfo import ZoneInfo

from pydantic import BaseModel, computed_field

from ...models import timeline
from ...streaming.limits import Outcomes
from .colours import colour_of

if TYPE_CHECKING:
    from ...streaming.queries.snapshot import Snapshot

Source = Literal["announced", "hindsight"]
"""Whether the engine said so at the time, or it was found later with today's modes."""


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
    """The chance that hindsight will agree; None where there is no mode."""
    coverage: float
    """The share of the scope's approaches that report."""
    source: Source = "announced"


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
    source: Source = "announced"

    @classmethod
    def of(cls, stay: timeline.Stay, zone: ZoneInfo) -> "Stay":
        start, end = (None if t is None else datetime.fromtimestamp(t, zone) for t in stay[:2])
        return cls.model_validate(stay._asdict() | {"start": start, "end": end})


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
    """An approach that sets two modes apart, with its usual value in each."""

    intersection: str
    approach: str
    before: float | None
    after: float | None
    typical: float | None = None
    """In the new mode."""
    now: float | None = None
    """The running mean when the change was announced."""
    measure: str | None = None
    """Unless it is the site's own."""


class Advisory(BaseModel):
    plan: str
    expires_at: datetime
    lasts: bool = False
    """Whether it holds for as long as the mode does. `expires_at` is then a day ahead."""


class Change(BaseModel):
    """How a scope came to its mode."""

    previous: Named | None
    drivers: list[Driver]
    advisory: Advisory | None
    """The plan of a mode that is advised now. While a plan is held, it is an earlier mode's."""


class Plans(BaseModel):
    """The signal plan that is running, beside the one that is advised."""

    running: str | None = None
    """That most intersections report, or else the timetable's. Not known of a past time."""
    running_share: float | None = None
    """Of the intersections that report a plan. None if it is taken from the timetable."""
    advised: str | None
    mode: str | None
    """Whose plan is advised. None for the timetable's."""
    reason: str
    """`mode`; `held`, for its least time; or else `no_plan`, `no_mode`, `low_confidence` or
    `low_coverage`."""
    expires_at: datetime | None


class Incident(BaseModel):
    intersection: str
    approach: str
    since: datetime
    """When it was announced."""
    began_at: datetime
    value: float | None
    """The queue when it was announced."""


class EndedIncident(BaseModel):
    intersection: str
    approach: str
    began_at: datetime
    ended_at: datetime


class Anomaly(BaseModel):
    """A place that is far from what is expected of it. The values are those when it was found."""

    intersection: str | None
    """None for the whole site."""
    approach: str | None
    """None for a whole intersection."""
    measure: str
    observed: float
    expected: float
    deviation: float
    """In spreads, and negative if it reads too low."""
    since: datetime
    began_at: datetime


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
    observed: float | None = None
    expected: float | None = None
    """Of the area's mean approach."""
    intersection: str | None = None
    """That is off by most."""


class Scene(BaseModel):
    """The modes and the open episodes at one time."""

    time: datetime | None
    """The end of a tick, in event time."""
    network: Verdict
    zones: list[Verdict] = []
    changes: dict[str, Change] = {}
    """By scope."""
    plans: dict[str, Plans] = {}
    """By scope, where a plan is attached or known to run."""
    incidents: list[Incident] = []
    ended_incidents: list[EndedIncident] = []
    """The last few of the last 24 hours, the latest first."""
    anomalies: list[Anomaly] = []
    """The furthest from what is expected first."""
    unusual: list[Unusual] = []
    faults: list[Fault] = []
    """The latest 200 at most, without those of muted detectors."""
    fault_counts: dict[str, int] = {}
    """How many there are of each kind, however many are listed."""


class Window(BaseModel):
    """The network's open window. Each feature is a mean over approaches, in the site's measure."""

    start: datetime
    length_s: int
    mu: float | None
    sigma: float | None
    delta: float | None
    """The trend, per minute."""
    tau: float | None
    """The autocorrelation from one tick to the next."""


class DetectorNews(BaseModel):
    """Of the last week of readings. `/detectors/changes` names them."""

    appeared: int = 0
    vanished: int = 0
    replaced: int = 0
    """Those that vanished just when, or just where, others appeared."""
    alike: tuple[str, str] | None = None
    """Two ids that differ only in case or Unicode form, and are kept apart."""


class Status(Scene):
    """The scene after the latest tick, and the state of the service."""

    site: str | None = None
    """Its name."""
    measure: str
    timezone: str
    tick_s: int | None
    lateness_s: int = 0
    shows_incidents: bool = True
    """False for a feed in which a blockage cannot be seen."""
    estimated: bool = False
    """Whether queues are estimated from controllers' logs."""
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
    """What was announced for the network in the last 24 hours, oldest first."""
    transitions: list[Transition]
    """Between the network's modes."""
    zone_transitions: dict[str, list[Transition]] = {}
    forecast: list[Forecast]
    """The network's likeliest mode in 15, 30 and 60 minutes; empty while it has no mode."""
    readings: Outcomes
    detectors: DetectorNews = DetectorNews()
    window: Window | None = None
    """None before the first tick, and while the feed is silent."""


class StatusSource(Protocol):
    """A running engine, as the web layer sees it. Every method may be called from any thread."""

    folder: Path
    """The state folder."""

    def status(self) -> Status:
        """Cheap: it returns the same object until something changes."""

    def intersections(self) -> list[Verdict]: ...

    def snapshot(self) -> "Snapshot":
        """What the views need of the engine's memory. Cheap."""
