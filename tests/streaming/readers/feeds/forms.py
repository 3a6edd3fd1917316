"""One set of readings in every form that is read.

Each writer takes a path and rows of second, intersection, approach and value, and returns the
options that its file needs. The readings are hourly, and T0 is 07:00 on DATE.
"""

import datetime as dt
import json
from itertools import groupby
from operator import itemgetter

import polars as pl

from modewatch.models.measures import Measure
from modewatch.streaming.readers.mapping import FeedMapping
from tests.streaming.readers.feeds.samples import HEADER, NETWORK, T0, iso, write, write_workbook

DATE = dt.date(2026, 3, 16)
SUMO = {"network": NETWORK, "date": DATE}
READINGS = [
    (3600 * hour, *approach, float((7 * hour + 13 * n) % 50))
    for hour in range(-7, 41)
    for n, approach in enumerate(NETWORK.approaches)
]
FORMS = {}


def form(writer):
    FORMS[writer.__name__] = writer
    return writer


def moment(second):
    return dt.datetime.fromtimestamp(T0 + second, dt.UTC).replace(tzinfo=None)


def grouped(rows, key):
    return [(k, list(group)) for k, group in groupby(sorted(rows, key=key), key)]


@form
def plain(path, rows):
    write(path, HEADER, *(f"{iso(s)},{i},{a},{v}" for s, i, a, v in rows))
    return {}


@form
def mapped_tsv_in_feet(path, rows):
    lines = [
        f"{a}\t{iso(s, '%d.%m.%Y')}\t{iso(s, '%H:%M')}\t{v / 0.3048:.6f}\tok\t{i}"
        for s, i, a, v in rows
    ]
    write(path, "Export", "Spur\tTag\tUhr\tStau\tStatus\tLSA", *lines)
    names = {"intersection_column": "LSA", "approach_column": "spur", "value_column": "Stau"}
    return {"mapping": FeedMapping(time_column="Tag+Uhr", unit="ft", **names)}


@form
def parquet(path, rows):
    frame = pl.DataFrame([(moment(s), *rest) for s, *rest in rows], HEADER.split(","), orient="row")
    time = pl.col("time").dt.replace_time_zone("UTC").dt.convert_time_zone("Asia/Tokyo")
    frame.with_columns(time, pl.col("approach").cast(pl.Categorical)).write_parquet(path)
    return {}


@form
def excel(path, rows):
    half = len(rows) // 2
    first, second = (
        [(moment(s), *rest) for s, *rest in part] for part in (rows[:half], rows[half:])
    )
    header = HEADER.split(",")
    write_workbook(
        path, Notes=[["Queues"]], One=[["Title"], [], header, *first], Two=[header, *second]
    )
    return {}


@form
def json_lines(path, rows):
    records = (dict(zip(HEADER.split(","), (iso(s), *rest), strict=True)) for s, *rest in rows)
    write(path, *map(json.dumps, records))
    return {}


@form
def live_readings(path, rows):
    readings = [
        {"time": iso(s), "intersection": i, "queues": {a: v for _, _, a, v in group}}
        for (s, i), group in grouped(rows, itemgetter(0, 1))
    ]
    write(path, json.dumps(readings, indent=1))
    return {}


@form
def ngsi_ld(path, rows):
    entities = [
        {
            "id": f"urn:ngsi-ld:TrafficFlowObserved:{i}",
            "type": "TrafficFlowObserved",
            "dateObserved": {"type": "Property", "value": f"{iso(s)[:-1]}/{iso(s + 3600)[:-1]}"},
            "laneId": a,
            "occupancy": {"type": "Property", "value": str(v / 100) if v % 2 else v / 100},
        }
        for s, i, a, v in rows
    ]
    write(path, *(json.dumps({"type": "Notification", "data": [entity]}) for entity in entities))
    return {"measure": Measure.OCCUPANCY}


@form
def wide(path, rows):
    names = sorted({(i, a) for _, i, a, _ in rows})
    lines = []
    for second, group in grouped(rows, itemgetter(0)):
        values = {(i, a): v for _, i, a, v in group}
        lines.append(",".join([iso(second), *(str(values.get(name, "")) for name in names), "9"]))
    write(path, ",".join(["Timestamp", *(f"{i}.{a}" for i, a in names), "Total"]), *lines)
    mapping = FeedMapping(layout="wide", id_pattern="{intersection}.{approach}")
    return {"mapping": mapping, "measure": Measure.QUEUE_M}


@form
def daily(path, rows):
    lines = []
    for key, group in grouped(rows, lambda row: (iso(row[0], "%m/%d/%Y"), *row[1:3])):
        values = {moment(s).hour: v for s, _, _, v in group}
        lines.append(
            ";".join([*key, *(f"{values[h]:g}" if h in values else "" for h in range(24))])
        )
    write(path, ";".join(["Date;Intersection;Detector", *(f"V{h:02}" for h in range(24))]), *lines)
    return {"measure": Measure.COUNT}


def lanes(group):
    """As SUMO lists them: only those with a queue, and some that lead to no signal."""
    queues = {f"{a}_0": v for _, _, a, v in group if v} | {"out_0": 77.0, ":A_0_0": 5.0}
    return (queues | {"a1_1": queues["a1_0"] / 2} if "a1_0" in queues else queues).items()


@form
def sumo_xml(path, rows):
    steps = [
        f'<data timestep="{s + 25_200:.2f}"><lanes>\n'
        + "".join(f'<lane id="{lane}" queueing_length="{v}"/>\n' for lane, v in lanes(group))
        + "</lanes></data>"
        for s, group in grouped(rows, itemgetter(0))
    ]
    write(path, "<queue-export>", *steps, "</queue-export>")
    return SUMO


@form
def sumo_csv(path, rows):
    lines = [
        f"{(s + 25_200) // 86_400}:{iso(s, '%H:%M:%S')};{lane};1;{v}"
        for s, group in grouped(rows, itemgetter(0))
        for lane, v in lanes(group)
    ]
    write(path, "data_timestep;lane_id;lane_queueing_time;lane_queueing_length", *lines)
    return SUMO


@form
def sumo_aggregated(path, rows):
    intervals = [
        f'<interval begin="{s + 25_200}" end="{s + 28_800}">\n'
        + "".join(f'<edge id="{a}" maxQueueLengthInMeters="{v}"/>\n' for _, _, a, v in group if v)
        + "</interval>"
        for s, group in grouped(rows, itemgetter(0))
    ]
    write(path, "<queue-export>", *intervals, "</queue-export>")
    return SUMO


@form
def sumo_detectors(path, rows):
    lines = [
        f'<interval begin="{s + 25_200}" id="d-{a}" meanMaxJamLengthInMeters="{v}"/>'
        for s, _, a, v in sorted(rows)
    ]
    write(path, "<detector>", *lines, "</detector>")
    detector_lanes = {f"d-{a}": f"{a}_0" for _, a in NETWORK.approaches}
    return SUMO | {"mapping": FeedMapping(detector_lanes=detector_lanes)}
