"""Which of SUMO's outputs a table is, and which lane each detector lies on."""

from dataclasses import dataclass
from pathlib import Path

from ...models.measures import Measure
from ..errors import InputError
from ..files import column_name, open_bytes
from .batch import Context
from .tables import Table
from .tables.sumo_xml import elements

# By the column that names the place: what it is, and the columns that give each measure.
_OUTPUTS = {
    "lane_id": ("queues by lane", {Measure.QUEUE_M: ["lane_queueing_length"]}),
    "edge_id": (
        "aggregated queues",
        {
            Measure.QUEUE_M: ["edge_maxqueuelengthinmeters"],
            Measure.QUEUE_VEH: ["edge_maxqueuelengthinvehicles"],
        },
    ),
    "interval_id": (
        "detectors",
        {
            Measure.QUEUE_M: ["interval_meanmaxjamlengthinmeters"],
            Measure.QUEUE_VEH: ["interval_meanmaxjamlengthinvehicles"],
            Measure.COUNT: ["interval_nvehcontrib", "interval_nvehentered"],
            Measure.OCCUPANCY: ["interval_meanoccupancy", "interval_occupancy"],
            Measure.SPEED: ["interval_meanspeed", "interval_speed"],
        },
    ),
}


@dataclass(frozen=True)
class SumoColumns:
    time: int
    place: int
    value: int
    measure: Measure

    @classmethod
    def of(cls, table: Table, context: Context) -> "SumoColumns":
        names = table.names
        place = next((name for name in _OUTPUTS if name in names), None)
        offered = {
            measure: name
            for measure, known in (_OUTPUTS[place][1].items() if place else ())
            for name in known[::-1]
            if name in names
        }
        if not place or not offered:
            raise table.error("this output of SUMO has no queues; run it with --queue-output")
        measure = context.measure or next(iter(offered))
        if measure not in offered:
            raise table.error(f"it holds no {measure}; choose --measure {' or '.join(offered)}")
        chosen = f"{place[:-3]}_{column_name(context.mapping.value_column or '')}"
        value = chosen if chosen in names else offered[measure]
        time = "data_timestep" if "data_timestep" in names else "interval_begin"
        return cls(names.index(time), names.index(place), names.index(value), measure)

    def describe(self, table: Table) -> str:
        return f'SUMO {_OUTPUTS[table.names[self.place]][0]}: "{table.header[self.value]}"'


def read_detector_lanes(path: Path) -> dict[str, str]:
    """The lane of each detector in one of SUMO's additional files. Of several, the last."""
    with open_bytes(path) as file:
        lanes = {
            attributes["id"]: lane.split()[-1]
            for block in elements(path, file)
            for _, attributes, _ in block
            if (lane := attributes.get("lane", attributes.get("lanes", "")).strip())
            and {"id", "file"} <= attributes.keys()
        }
    if not lanes:
        raise InputError(f"{path}: it defines no detector; give the .add.xml that SUMO ran with")
    return lanes
