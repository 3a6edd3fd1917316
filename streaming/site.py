"""The settings that a state folder is made with, and remembers."""

from dataclasses import dataclass

from ..models.measures import Measure

DAY_S = 86_400
MIN_TICK_S = 10  # faster readings repeat each other: a queue changes little in less
DEFAULT_LATENESS_S = 30
DEFAULT_KEEP_DAYS = 400  # a year of history, and the same month of the year before
DEFAULT_ANOMALIES_A_DAY = 1.0  # for a whole site, whatever its size


@dataclass(frozen=True, kw_only=True)
class Site:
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
