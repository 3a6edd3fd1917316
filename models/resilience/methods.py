"""The ways of finding communities."""

from enum import StrEnum


class Method(StrEnum):
    SEARCH = "search"
    PCE = "pce"
