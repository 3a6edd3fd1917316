"""A live reading, as it travels over HTTP and Kafka."""

import codecs
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, NamedTuple, NotRequired

from pydantic import (
    AwareDatetime,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
    with_config,
)
from pydantic_core import from_json, to_json
from typing_extensions import TypedDict  # Pydantic takes the standard one from Python 3.12

from ..models.measures import FIELDS
from .errors import InputError
from .limits import (
    MAX_APPROACHES,
    MAX_ID_CHARS,
    MAX_READING_BYTES,
    QUOTED_CHARS,
    Rejection,
)

Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ID_CHARS)]

_EXAMPLE = '{"time": "2026-03-02T07:00:10Z", "intersection": "J3_4", "queues": {"north": 42.5}}'
_ADVICE = f"send UTF-8 JSON Lines or a JSON array of {_EXAMPLE}"
_CROWDED = f"the body has far more items than readings could fill; {_ADVICE}"

Values = Annotated[dict[Id, float | None], Field(max_length=MAX_APPROACHES)]

# A body may hold one item for each of the shortest readings that would fit, and some to spare.
SHORTEST_READING_BYTES, SPARE_ITEMS = 40, 10_000
AT_ONCE = 200  # readings that are worked on together: they fit in the processor's cache
_ANY_FIELD: Any = {"anyOf": [{"required": [field]} for field in FIELDS]}


@with_config(ConfigDict(strict=True, allow_inf_nan=False, json_schema_extra=_ANY_FIELD))
class Reading(TypedDict):  # a model would take two fifths longer to make
    """One intersection's values at one time. Null, negative or left out means not measured."""

    time: Annotated[AwareDatetime, Field(description="ISO 8601, with an offset.")]
    intersection: Id
    queues: NotRequired[
        Annotated[
            Values | None,
            Field(description="By approach. With no other values, it carries the site's measure."),
        ]
    ]
    counts: NotRequired[Annotated[Values | None, Field(description="Vehicles, by approach.")]]
    occupancy: NotRequired[Annotated[Values | None, Field(description="Percent, by approach.")]]
    speeds: NotRequired[Annotated[Values | None, Field(description="km/h, by approach.")]]
    plan: NotRequired[
        Annotated[
            Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_ID_CHARS)]
            | Annotated[int, Field(ge=0, lt=2**32)]
            | None,
            Field(description="The signal plan that the intersection is running."),
        ]
    ]


@with_config(ConfigDict(strict=True))
class LogEvent(TypedDict):
    """One row of a signal controller's high-resolution log."""

    TimeStamp: Annotated[datetime, Field(description="With no offset, on the site's clock.")]
    DeviceId: Id | Annotated[int, Field(ge=0, lt=2**63)]
    EventId: Annotated[int, Field(ge=0, lt=2**31)]
    Parameter: Annotated[int, Field(ge=-(2**31), lt=2**31)]


class Parsed(NamedTuple):
    """A part of a body."""

    readings: Sequence[Reading] = ()
    events: Sequence[LogEvent] = ()
    rejections: Sequence[Rejection] = ()


READING = TypeAdapter(Reading)
_validate, _validate_event = (t.validator.validate_json for t in (READING, TypeAdapter(LogEvent)))
_validate_all = TypeAdapter(list[Reading]).validator.validate_json


def parse_reading(raw: bytes) -> Reading | LogEvent:
    """Raises InputError, with the field and the cause, unless `raw` is one reading or event."""
    if len(raw) > MAX_READING_BYTES:
        raise InputError(f"a reading may have {MAX_READING_BYTES} bytes, and this has {len(raw)}")
    try:
        if b'"EventId"' in raw and b'"intersection"' not in raw:
            event: LogEvent = _validate_event(raw)
            return event
        reading: Reading = _validate(raw)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, first["loc"]))[:QUOTED_CHARS] or "reading"
        raise InputError(f"{field}: {first['msg']}") from None
    if not _has_values(reading):
        raise InputError("queues: Field required, unless there are counts, occupancy or speeds")
    return reading


def _has_values(reading: Reading) -> bool:
    return reading.get("queues") is not None or any(reading.get(f) is not None for f in FIELDS)


def parse_body(body: bytes) -> Iterator[Parsed]:
    """The items of JSON Lines, a JSON array or one JSON object, each valid or rejected alone.

    Raises InputError at once if the body is none of these, or is mostly too short to be readings.
    """
    body = body.removeprefix(codecs.BOM_UTF8)
    most = len(body) // SHORTEST_READING_BYTES + SPARE_ITEMS
    # Counted before they take memory.
    if _holds(body, b"{[", more_than=(1 + len(FIELDS)) * most // 2):
        raise InputError(_CROWDED)
    if body.startswith(b"[") and len(body) <= MAX_READING_BYTES:
        with suppress(ValidationError):  # most arrays are sound, and need only one call
            readings: list[Reading] = _validate_all(body)
            if all(map(_has_values, readings)):
                return iter([Parsed(readings)])
    try:
        document = from_json(body)
    except ValueError as error:
        if body.lstrip().startswith(b"["):
            raise InputError(f"the JSON array is broken: {error}; mend it and resend") from None
        document = None
    if isinstance(document, dict):
        return _parse_all([body], "reading")
    if isinstance(document, list):
        if len(document) > most:
            raise InputError(_CROWDED)
        return _parse_all([*map(to_json, document)], "reading")
    if _holds(body, b"\n\r", more_than=4 * most):  # with CRLF, and blank lines between
        raise InputError(_CROWDED)
    lines = body.splitlines()
    if not any(line.lstrip().startswith(b"{") for line in lines):
        raise InputError(f"the body holds no reading; {_ADVICE}")
    if len(lines) > most and sum(bool(line.strip()) for line in lines) > most:
        raise InputError(_CROWDED)
    return _parse_all(lines, "line")


def _holds(body: bytes, characters: bytes, *, more_than: int) -> bool:
    return len(body) > more_than and sum(map(body.count, characters)) > more_than


def _parse_all(items: list[bytes], unit: str) -> Iterator[Parsed]:
    for start in range(0, len(items), AT_ONCE):
        some = items[start : start + AT_ONCE]
        yield _parse_sound(some) or _parse_each(some, unit, first=start + 1)


def _parse_sound(items: list[bytes]) -> Parsed | None:
    """With no call of ours for each, if all are valid readings."""
    with suppress(ValidationError):
        if max(map(len, items)) <= MAX_READING_BYTES:
            readings: list[Reading] = [*map(_validate, filter(None, items))]
            if all(map(_has_values, readings)):
                return Parsed(readings)
    return None


def _parse_each(items: list[bytes], unit: str, *, first: int) -> Parsed:
    readings, events, rejections = list[Any](), list[Any](), []
    for number, raw in enumerate(items, first):
        try:
            if raw.strip():
                item = parse_reading(raw)
                (events if "EventId" in item else readings).append(item)
        except InputError as error:
            text = raw[:QUOTED_CHARS].decode(errors="replace")
            rejections.append(Rejection(f"{unit} {number}", str(error), text))
    return Parsed(readings, events, rejections)
