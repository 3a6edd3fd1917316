"""JSON Lines and JSON documents: flat records, live readings, or NGSI-LD entities."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from ....models.measures import FIELDS, PLAN, RULES, Measure, measure_of
from ...errors import InputError
from ...limits import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, QUOTED_CHARS
from ..files import numbered_lines, open_text
from ..mapping import UNITS, Unit
from .table import CHUNK_CELLS, SOLE_APPROACH, Chunk, Table, text_chunk

HEAD_RECORDS = 1000  # whose keys make the header, since a record may leave out an empty value
_BESIDE_QUEUES = (Measure.COUNT, Measure.OCCUPANCY, Measure.SPEED, PLAN)
ENTITY_TYPE = "TrafficFlowObserved"
# The attribute that holds each measure, its unit in the model, and a column in our own unit.
_ENTITY_FIELDS: dict[Measure, tuple[str, Unit | None, str]] = {
    Measure.COUNT: ("intensity", None, "count"),
    Measure.OCCUPANCY: ("occupancy", "fraction", "occupancy_percent"),
    Measure.SPEED: ("averageVehicleSpeed", "km/h", "speed_kmh"),
}
_UNIT_CODES: dict[str, Unit] = {"P1": "percent", "KMH": "km/h", "HM": "mph", "MTS": "m/s"}
_PLAIN_NUMBER, _VEHICLE_TYPE, _DATASET = "C62", "vehicleType", "datasetId"
_KINDS = (_VEHICLE_TYPE, "vehicleSubType", "laneDirection", _DATASET)  # that tell rows apart


def json_table(path: Path, measure: Measure | None, unit: Unit | None) -> Iterator[Table]:
    """The file's table, if it has any record."""
    with open_text(path) as file:
        first = file.read(MAX_LINE_BYTES).lstrip().partition("\n")[0]
    by_line = isinstance(_parse(first), dict)
    items = _lines(path) if by_line else _document(path)
    start = list(islice(items, HEAD_RECORDS))
    entities = any(_is_entity(entity) for _, item in start for entity in _unwrapped(item))
    if entities and (measure or Measure.COUNT) not in _ENTITY_FIELDS:
        raise InputError(
            f"{path}: {ENTITY_TYPE} has no queues; choose --measure count, occupancy or speed"
        )

    def records(item: Any) -> Iterator[Any]:
        if entities:
            moments = (moment for entity in _unwrapped(item) for moment in _moments(entity))
            return (_entity_record(one, measure or Measure.COUNT, unit) for one in moments)
        return _flat_records(item, measure or Measure.QUEUE_M)

    head = (record for _, item in start for record in records(item) if isinstance(record, dict))
    header = tuple(dict.fromkeys(chain.from_iterable(head)))
    if len(start) == HEAD_RECORDS and not entities:
        header += tuple(sorted(_measures_named(path) - set(header)))

    def chunks(wanted: Sequence[int], _: Collection[int]) -> Iterator[Chunk]:
        keys = [header[n] for n in wanted]
        rows = ((n, record) for n, item in chain(start, items) for record in records(item))
        while part := list(islice(rows, CHUNK_CELLS // 4 // len(keys))):
            texts = [
                [_text(record.get(key)) for key in keys]
                if isinstance(record, dict)
                else [str(record)[:QUOTED_CHARS]] * len(keys)
                for _, record in part
            ]
            broken = np.array([not isinstance(record, dict) for _, record in part])
            chunk = text_chunk(texts, [number for number, _ in part])
            yield replace(chunk, broken=broken if broken.any() else None)

    if start:
        yield Table(
            path=path,
            format="NGSI-LD" if entities else "JSON Lines" if by_line else "JSON",
            header=header,
            chunks=chunks,
            unit="line" if by_line else "record",
            breakage=f"this is not a whole {ENTITY_TYPE if entities else 'JSON'} object; mend it",
            parts=_VEHICLE_TYPE if entities and _VEHICLE_TYPE in header else None,
        )


def _parse(text: str) -> Any:
    """The value, or the error. The parser stops at 200 levels of nesting."""
    from pydantic_core import from_json

    try:
        return from_json(text)
    except ValueError as error:
        return error


def _lines(path: Path) -> Iterator[tuple[int, Any]]:
    with open_text(path) as file:
        yield from ((n, _parse(line)) for n, line in numbered_lines(path, file) if line.strip())


def _document(path: Path) -> Iterator[tuple[int, Any]]:
    with open_text(path) as file:
        text = file.read(MAX_DOCUMENT_BYTES + 1)
    if len(text) > MAX_DOCUMENT_BYTES:
        raise InputError(
            f"{path}: a JSON document may have {MAX_DOCUMENT_BYTES // 10**6} MB; "
            "save it as JSON Lines, with one object on each line"
        )
    document = _parse(text)
    if isinstance(document, ValueError):
        raise InputError(f"{path}: the JSON is broken ({document}); mend it, or export it again")
    return enumerate(document if isinstance(document, list) else [document], start=1)


def _measures_named(path: Path) -> set[str]:
    """A slow measure may first appear long after the head of the file."""
    keys = {f'"{key}"': m for m in _BESIDE_QUEUES for key in (m, RULES[m].field)}
    found: set[str] = set()
    with open_text(path) as file:
        while text := file.read(MAX_LINE_BYTES) + file.readline(MAX_LINE_BYTES):
            found.update(str(measure) for key, measure in keys.items() if key in text)
    return found


def _flat_records(item: Any, measure: Measure) -> Iterator[Any]:
    """A record for each approach of a live reading."""
    fields = [f for f in FIELDS if isinstance(item.get(f), dict)] if isinstance(item, dict) else []
    if not fields:
        yield item
        return
    shared = {key: item.get(key) for key in ("time", "intersection")}
    shared |= {PLAN: item[PLAN]} if PLAN in item else {}
    records: dict[str, dict[str, Any]] = {}
    for field in fields:
        column = str(measure_of(field, measure, alone=len(fields) == 1))
        for name, value in item[field].items():
            records.setdefault(name, shared | {"approach": name})[column] = value
    yield from records.values()


def _unwrapped(item: Any) -> list[Any]:
    """A context broker's notification carries its entities under `data`."""
    data = item.get("data") if isinstance(item, dict) else None
    return data if isinstance(data, list) else [item]


def _is_entity(item: Any) -> bool:
    return isinstance(item, dict) and str(item.get("type")).endswith(ENTITY_TYPE)


def _moments(entity: Any) -> Iterator[Any]:
    """A broker exports history with a list of instances for each attribute, or of pairs."""
    moments: dict[tuple[str, str], dict[str, Any]] = defaultdict(dict)
    for name, attribute in entity.items() if _is_entity(entity) else ():
        if isinstance(attribute, dict) and isinstance(pairs := attribute.get("values"), list):
            pairs = (pair for pair in pairs if isinstance(pair, list) and len(pair) == 2)
            attribute = [attribute | {"value": v, "observedAt": time} for v, time in pairs]
        for instance in attribute if isinstance(attribute, list) else ():
            if isinstance(instance, dict) and "observedAt" in instance:
                moments[str(instance["observedAt"]), str(instance.get(_DATASET, ""))][name] = (
                    instance
                )
    if not moments:
        yield entity
        return
    changing = {name for moment in moments.values() for name in moment}
    standing = {name: value for name, value in entity.items() if name not in changing}
    for (time, dataset), moment in sorted(moments.items()):
        standing |= {name: moment[name] for name in ("laneId", _VEHICLE_TYPE) if name in moment}
        moment |= {_DATASET: dataset} if dataset else {}
        yield standing | {"dateObservedFrom": None, "dateObserved": time} | moment


def _entity_record(entity: Any, measure: Measure, unit: Unit | None) -> Any:
    if not _is_entity(entity):
        return repr(entity)
    field, usual, column = _ENTITY_FIELDS[measure]
    time = _value(entity.get("dateObservedFrom") or entity.get("dateObserved"))
    lane, attribute = _value(entity.get("laneId")), entity.get(field)
    value, code = (
        _value(attribute),
        attribute.get("unitCode") if isinstance(attribute, dict) else None,
    )
    if usual and value is not None:
        unit = unit if unit and UNITS[unit][0] is measure else usual
        own = unit if code in (None, _PLAIN_NUMBER) else _UNIT_CODES.get(str(code))
        if own and UNITS[own][0] is measure:
            with suppress(ValueError, TypeError):
                value = float(str(value)) * UNITS[own][1]
        else:
            value = f"{value} {code}"
    beside = (*_KINDS, "intensity") if measure is Measure.SPEED else _KINDS
    return {
        # The model's times are in UTC, whether or not they say so. An interval is `start/end`.
        "time": _in_utc(str(time or "").partition("/")[0]),
        "intersection": str(entity.get("id") or "").removeprefix(f"urn:ngsi-ld:{ENTITY_TYPE}:"),
        "approach": SOLE_APPROACH if lane is None else lane,
        column: value,
    } | {name: _value(entity[name]) for name in beside if name in entity}


def _in_utc(time: str) -> str:
    return time if set("Zz+-") & set(time[10:]) else f"{time}Z"


def _value(attribute: Any) -> Any:
    """Of an attribute in key-value or normalised form."""
    while isinstance(attribute, dict):
        attribute = attribute.get("value", attribute.get("@value"))
    return attribute


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    return f"{value:.15g}" if isinstance(value, float) else str(value)
