"""Finding the intersection and the approach in a detector's name."""

import re

import polars as pl

from ..errors import InputError
from ..ticks import Approach

SOLE_APPROACH = "main"  # of a detector that stands for a whole intersection
MAX_UNMAPPED = 10_000  # names that are kept to be reported

_FIELDS = {"{intersection}": "(?<intersection>.+?)", "{approach}": "(?<approach>.+?)", "*": ".*?"}


class Names:
    def __init__(self, pattern: str | None) -> None:
        self.unmapped: set[str] = set()
        """The detectors that were left out."""
        self._regex = None if pattern is None else _regex(pattern)

    def split(self, names: list[str]) -> list[Approach | None]:
        """None for a name that the pattern does not fit."""
        if self._regex is None:
            return [Approach(name, SOLE_APPROACH) for name in names]
        found = pl.Series(names, dtype=pl.String).str.extract_groups(self._regex).to_list()
        for name, ids in zip(names, found, strict=True):
            if not (ids and ids["intersection"]):
                self.leave_out(name)
        return [
            Approach(ids["intersection"], ids.get("approach", SOLE_APPROACH))
            if ids and ids["intersection"]
            else None
            for ids in found
        ]

    def leave_out(self, name: str) -> None:
        if name and len(self.unmapped) < MAX_UNMAPPED:
            self.unmapped.add(name)


def _regex(pattern: str) -> str:
    parts = re.split(r"(\{[^}]*\}|\*)", pattern)
    fields = [part for part in parts[1::2] if part != "*"]
    if sorted(fields) not in (["{intersection}"], ["{approach}", "{intersection}"]):
        raise InputError(
            f'--id-pattern: "{pattern}" needs {{intersection}} once, and may have {{approach}} '
            'and *; write it like "D_{intersection}_{approach} *"'
        )
    return "^" + "".join(_FIELDS.get(part) or pl.escape_regex(part) for part in parts) + "$"
