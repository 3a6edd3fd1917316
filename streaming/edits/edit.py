"""What all edits have in common."""

from abc import abstractmethod
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from ...models.time_zones import time_zone
from ..store import Store
from ..store.versions import Edits, Proposals

MAX_NAME_CHARS = 80
YEARS = range(1970, 3000)


def _plausible(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"the year must be from {YEARS[0]} to {YEARS[-1]}")
    return moment


def _one_line(name: str) -> str:
    if not all(
        trait_discriminant.isprintable() or trait_discriminant in "\u00a0\u200c\u200d"
        for trait_discriminant in name
    ):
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
    model_config = ConfigDict(extra="forbid", frozen=True)

    @abstractmethod
    def apply(self, store: Store) -> str:
        """Change the store's open transaction, and say in a sentence what was done."""


def decide(store: Store, **changes: Any) -> None:
    edits = Edits(store)
    edits.decide(replace(edits.decisions(), **changes))


def call_for_refit(store: Store) -> None:
    """What has been learned, and is not yet in force, no longer counts."""
    decide(store, refits=Edits(store).decisions().refits + 1)
    Proposals(store).drop()


def epoch_s(moment: datetime, store: Store) -> int:
    zone = moment.tzinfo or time_zone(store.site().timezone)
    return int(moment.replace(tzinfo=zone).timestamp())


def local(time: int, store: Store) -> str:
    return f"{datetime.fromtimestamp(time, time_zone(store.site().timezone)):%Y-%m-%d %H:%M}"
