"""A reading as it travels over HTTP and Kafka."""

import codecs
from typing import Annotated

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

from .errors import InputError
from .limits import MAX_APPROACHES, MAX_ID_CHARS, MAX_READING_BYTES, QUOTED_CHARS
from .outcomes import Rejection

Id = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_ID_CHARS)]

_EXAMPLE = '{"time": "2026-03-02T07:00:10Z", "intersection": "J3_4", "queues": {"north": 42.5}}'


@with_config(ConfigDict(strict=True, allow_inf_nan=False))
class Reading(TypedDict):  # a model would take two fifths longer to make
    """One intersection's measurements at one time."""

    time: Annotated[AwareDatetime, Field(description="ISO 8601, with an offset.")]
    intersection: Id
    queues: Annotated[
        dict[Id, float | None],
        Field(
            max_length=MAX_APPROACHES,
            description="A value per approach. Null, negative or left out means not measured.",
        ),
    ]


READING = TypeAdapter(Reading)
_validate = READING.validator.validate_json


def parse_reading(raw: bytes) -> Reading:
    """Raises InputError, with the field and the cause, unless `raw` is one valid reading."""
    if len(raw) > MAX_READING_BYTES:
        raise InputError(f"a reading may have {MAX_READING_BYTES} bytes, and this has {len(raw)}")
    try:
        reading: Reading = _validate(raw)
    except ValidationError as error:
        first = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, first["loc"]))[:QUOTED_CHARS] or "reading"
        raise InputError(f"{field}: {first['msg']}") from None
    return reading


def parse_body(body: bytes) -> list[Reading | Rejection]:
    """The readings of JSON Lines, a JSON array or one JSON object, each valid or rejected alone.

    Raises InputError if the body is none of these.
    """
    body = body.removeprefix(codecs.BOM_UTF8)
    try:
        document = from_json(body)
    except ValueError as error:
        if body.lstrip().startswith(b"["):
            raise InputError(f"the JSON array is broken: {error}; mend it and resend") from None
        document = None
    if isinstance(document, dict):
        return [_parse(body, "reading", 1)]
    if isinstance(document, list):
        return [_parse(to_json(item), "reading", n) for n, item in enumerate(document, start=1)]
    lines = body.splitlines()
    if not any(line.lstrip().startswith(b"{") for line in lines):
        raise InputError(
            f"the body holds no reading; send UTF-8 JSON Lines or a JSON array of {_EXAMPLE}"
        )
    return [_parse(line, "line", n) for n, line in enumerate(lines, start=1) if line.strip()]


def _parse(raw: bytes, unit: str, number: int) -> Reading | Rejection:
    try:
        return parse_reading(raw)
    except InputError as error:
        text = raw[:QUOTED_CHARS].decode(errors="replace")
        return Rejection(f"{unit} {number}", str(error), text)
