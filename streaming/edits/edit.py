"""What all edits have in common."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from datetime import datetime
from functools import cache
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    TypeAdapter,
    ValidationError,
)

from ...models.time_zones import time_zone
from ..errors import InputError, StateError
from ..ids import folded
from ..readers.files import GUARDED
from ..store import Store

MAX_NAME_CHARS = 80
YEARS = range(1970, 3000)


def _plausible(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment


def _one_line(name: str) -> str:
    if not all(letter.isprintable() or letter in "\u00a0\u200c\u200d" for letter in name):
        raise ValueError("it must be one line of text")
    return name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_CHARS),
    AfterValidator(_one_line),
]
Moment = Annotated[
    datetime,
    AfterValidator(_plausible),
    Field(description="ISO 8601. Without an offset, it is in the site's time zone."),
]
Version = Annotated[int, Field(ge=1, lt=2**31)]


class Edit(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @abstractmethod
    def apply(self, store: Store) -> str:
        """Change the store's open transaction, and say in a sentence what was done."""


def epoch_s(moment: datetime, store: Store) -> int:
    zone = moment.tzinfo or time_zone(store.site().timezone)
    return int(moment.replace(tzinfo=zone).timestamp())


def local(time: int, store: Store) -> str:
    return f"{datetime.fromtimestamp(time, time_zone(store.site().timezone)):%Y-%m-%d %H:%M}"


def checked_cell(kind: Any, text: str, place: str, column: str) -> str:
    """A table's cell as an `Id` or a `Name`."""
    try:
        return _adapter(kind).validate_python(re.sub(GUARDED, r"\1", text))
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
        raise InputError(f'{place}: mend the cell "{column}": {cause}') from None


_adapter = cache(TypeAdapter[str])


def renamed(
    id_: str, name: str | None, learned: Mapping[str, str], given: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """Operators' names afterwards, and what to say. No two of the `learned` may share a name."""
    if name is None and id_ not in given:
        raise StateError(f"{id_} has not been renamed")
    others, new = {k: v for k, v in given.items() if k != id_}, name or learned.get(id_, id_)
    for other, own in learned.items():
        if other != id_ and folded(own := others.get(other, own)) == folded(new):
            raise StateError(f'{other} is called "{own}" already; choose another name')
    if name is None:
        return others, f'Took back the name "{given[id_]}": {id_} is "{new}" again.'
    return others | {id_: name}, f'Renamed {id_} to "{name}".'
