"""The library, and perhaps the zoning, that waits for an operator's approval."""

from dataclasses import dataclass

from ...models.modes.library import Library
from ..zone_map import ZoneMap
from .database import Store


@dataclass(frozen=True)
class Proposal:
    number: int
    """Never used twice, so that nobody approves one that they have not seen."""
    library: Library
    zoning: ZoneMap | None


class Proposals:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self) -> Proposal | None:
        return self._store.load(Proposal)

    def any(self) -> bool:
        return self._store.has(Proposal)

    def propose(self, library: Library, zoning: ZoneMap | None) -> None:
        number = int(self._store.get("proposals") or 0) + 1
        self._store.put("proposals", b"%d" % number)
        self._store.save(Proposal(number, library, zoning))

    def drop(self) -> None:
        self._store.drop(Proposal)
