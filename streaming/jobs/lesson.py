"""What the learning job is asked for, and what it returns."""

from dataclasses import dataclass

from ...models.modes.library import Library
from ..store import Store
from ..store.edits import Edits
from ..store.libraries import library_versions, save_library
from ..store.proposals import Proposals
from ..store.zonings import Zonings
from ..zone_map import ZoneMap


@dataclass(frozen=True)
class Request:
    partition: bool = True
    """Whether to draw the zones again first, if there is a network and they are not pinned."""
    zones: frozenset[str] | None = None
    """The zones to refit even if they were refitted lately. None means all."""
    modes: bool = True
    """Whether to refit more than those, and the zones whose members have changed."""


CHOSEN_ZONING = Request(partition=False, zones=frozenset(), modes=False)
"""It follows an operator's choice, so its lesson is never held."""


@dataclass(frozen=True)
class Lesson:
    request: Request
    library: Library
    """The one in force, if nothing has changed."""
    zoning: ZoneMap | None
    """A new one, which the library was learned for."""
    refits: int = 0
    """As in the decisions that it was learned under."""
    warning: str | None = None

    def save(self, store: Store) -> None:
        """Into the open transaction: in force, or as a proposal. Not if it has been overtaken."""
        if not store.sql.in_transaction:
            store.sql.execute("BEGIN IMMEDIATE")
        zonings, decisions = Zonings(store), Edits(store).decisions()
        if (
            max(library_versions(store), default=0) != self.library.version - 1
            or zonings.latest_version() != self.library.zoning - bool(self.zoning)
            or (self.zoning and zonings.pinned)
            or decisions.refits != self.refits
        ):
            return
        if decisions.hold and self.request != CHOSEN_ZONING:
            Proposals(store).propose(self.library, self.zoning)
        else:
            put_in_force(store, self.library, self.zoning)


def put_in_force(store: Store, library: Library, zoning: ZoneMap | None = None) -> None:
    if zoning:
        Zonings(store).add(zoning)
    save_library(store, library)
    Proposals(store).drop()
