"""What the learning job is asked for, and what it returns."""

from dataclasses import dataclass

from ..models.modes.library import Library
from .store import Store
from .store.libraries import save_library
from .store.zonings import Zonings
from .zone_map import ZoneMap


@dataclass(frozen=True)
class Request:
    partition: bool = True
    """Whether to draw the zones again first, if there is a network and they are not pinned."""
    zones: frozenset[str] | None = None
    """The zones to refit even if they were refitted lately. None means all."""


@dataclass(frozen=True)
class Lesson:
    request: Request
    library: Library
    zoning: ZoneMap | None
    """A new one, which the library was learned for."""
    warning: str | None = None

    def save(self, store: Store) -> bool:
        """Into the open transaction, unless an operator has changed the zoning in the meantime."""
        zonings = Zonings(store)
        if not store.sql.in_transaction:
            store.sql.execute("BEGIN IMMEDIATE")
        if zonings.latest_version() != self.library.zoning - bool(self.zoning):
            return False
        if self.zoning:
            if zonings.pinned:
                return False
            zonings.add(self.zoning)
        save_library(store, self.library)
        return True
