"""A site's settings, which its state folder remembers."""

from dataclasses import dataclass
from typing import NamedTuple

from ..models.measures import Measure

DAY_S = 86_400
MIN_TICK_S = 10  # faster readings repeat each other: a queue changes little in less
DEFAULT_LATENESS_S = 30
DEFAULT_KEEP_DAYS = 400  # a year of history, and the same month of the year before
DEFAULT_ANOMALIES_A_DAY = 1.0  # for a whole site, whatever its size


@dataclass(frozen=True, kw_only=True)
class Site:
    name: str | None = None
    measure: Measure = Measure.QUEUE_M
    tick_s: int | None = None
    """None until the earliest readings have shown their cadence."""
    lateness_s: int = DEFAULT_LATENESS_S
    timezone: str = "UTC"
    holidays: str | None = None
    """Whose public holidays count, such as DE-NW. None goes by the time zone."""
    simulated: bool = False
    """Whether event time may run ahead of the wall clock."""
    keep_days: int = DEFAULT_KEEP_DAYS
    zones: int | None = None
    """How many; None lets the data decide."""
    anomalies_a_day: float = DEFAULT_ANOMALIES_A_DAY
    estimated: bool = False
    """Whether queues are estimated from controllers' logs."""
    tick_inferred: bool = False
    """Whether live senders' cadence gave the tick, and nobody chose it."""


class Setting(NamedTuple):
    """How one that an operator may change is spoken of."""

    field: str
    label: str
    unit: str = ""
    unset: str = ""

    def say(self, site: Site) -> str:
        value = getattr(site, self.field)
        return (
            self.unset if value is None else f"{value:{'g' * isinstance(value, float)}}{self.unit}"
        )


SETTINGS = {
    setting.field: setting
    for setting in (
        Setting("name", "name", unset="none"),
        Setting("timezone", "time zone"),
        Setting("tick_s", "tick", " s", "not settled yet"),
        Setting("lateness_s", "lateness", " s"),
        Setting("holidays", "holidays", unset="those of the time zone's country"),
        Setting("keep_days", "days of history"),
        Setting("zones", "number of zones", unset="chosen from the data"),
        Setting("anomalies_a_day", "anomalies", " a day"),
    )
}
