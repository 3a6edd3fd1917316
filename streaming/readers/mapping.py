"""How to read a centre's own files. A state folder remembers it, so it holds only JSON values."""

from dataclasses import dataclass
from typing import Literal

from ...models.controllers.channel import Channel
from ...models.measures import Measure

Absent = Literal["missing", "zero"]
DateOrder = Literal["dmy", "mdy"]
Layout = Literal["long", "wide", "daily", "events"]
Unit = Literal["m", "ft", "km/h", "mph", "m/s", "percent", "fraction", "veh/h"]
Stamped = Literal["start", "end"]
ClockUnit = Literal["hour", "minute", "second", "hhmm", "hhmmss"]

UNITS: dict[Unit, tuple[Measure, float]] = {
    "m": (Measure.QUEUE_M, 1),
    "ft": (Measure.QUEUE_M, 0.3048),
    "km/h": (Measure.SPEED, 1),
    "mph": (Measure.SPEED, 1.609344),
    "m/s": (Measure.SPEED, 3.6),
    "percent": (Measure.OCCUPANCY, 1),
    "fraction": (Measure.OCCUPANCY, 100),
    "veh/h": (Measure.COUNT, 1),  # by the interval, once that is known
}
"""What each unit measures, and the factor that turns it into that measure's own unit."""


@dataclass(frozen=True, kw_only=True)
class FeedMapping:
    """None leaves a choice to the file. Columns are named as in the header, in any case."""

    layout: Layout | None = None
    time_column: str | None = None
    """Or a date and a time of day, as `Day+Clock`."""
    intersection_column: str | None = None
    approach_column: str | None = None
    detector_column: str | None = None
    """One name in place of an intersection and an approach."""
    value_column: str | None = None
    id_pattern: str | None = None
    """Finds the ids in a detector's name, such as `D_{intersection}_{approach} *`."""
    unit: Unit | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    absent: Absent | None = None
    """What a detector reads if it has no row at a time when its intersection has one."""
    detector_lanes: dict[str, str] | None = None
    """The lane of each of SUMO's detectors."""
    channels: tuple[Channel, ...] | None = None
    """The detector configuration of controllers' logs."""
    columns: str | None = None
    """The columns of each measure in a wide table, as `count={approach}Z,occupancy={approach}B`."""
    sum_over: str | None = None
    """Columns that split a reading into parts, as `Class+Movement`."""
    stamped: Stamped | None = None
    """Which end of its interval a reading's time gives."""
    times_in: str | None = None
    """The zone of times without an offset, unless it is the site's."""
    clock_unit: ClockUnit | None = None
    """Of a time of day that is a number."""
