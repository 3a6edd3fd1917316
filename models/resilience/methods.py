"""The ways of finding communities."""

from enum import StrEnum

DEFAULT_K = 4  # the paper's


class Method(StrEnum):
    SEARCH = "search"
    PCE = "pce"
