"""What a refit is asked for, what it returns, and what becomes of that."""

from dataclasses import dataclass
from enum import StrEnum

from ...models.health.baselines import Baselines
from ...models.modes.library import Library
from ..engine.anomalies import ExpectedValues
from ..engine.other_measures import OtherBaselines
from ..store import Store
from ..store.checkpoints import Progress
from ..store.versions import Edits, Proposals, Zonings, library_versions, put_in_force
from ..zoning import Zoning


@dataclass(frozen=True)
class RefitRequest:
    partition: bool = True
    """Whether to draw the zones again first, if there is a network and they are not pinned."""
    zones: frozenset[str] | None = None
    """The zones to refit even if they were refitted lately. None means all."""
    modes: bool = True
    """Whether to refit more than those, and the zones whose members have changed."""


CHOSEN_ZONING = RefitRequest(partition=False, zones=frozenset(), modes=False)
"""It follows an operator's choice, so its result is never held."""


class Fate(StrEnum):
    ADOPTED = "adopted"
    HELD = "held"
    """It waits for an operator's approval."""
    UNCHANGED = "unchanged"
    """It found the zones as they are, and nothing else was asked."""
    STALE = "stale"
    """An edit, a change of the site or another library came while it was worked out."""


@dataclass(frozen=True)
class RefitResult:
    request: RefitRequest
    library: Library
    """The one in force, unless `changed`."""
    zoning: Zoning | None
    """A new one, which the library was learned for."""
    baselines: tuple[Baselines, OtherBaselines, ExpectedValues] | None = None
    changed: bool = True
    refits: int = 0
    """As in the decisions that it was learned under."""
    warning: str | None = None
    changes: int = 0
    """Of the site, before it was learned."""

    def apply(self, store: Store) -> Fate:
        """Into the open transaction. What is expected of detectors waits for no approval."""
        if not self.changed:
            return Fate.UNCHANGED
        store.begin()
        zonings, decisions = Zonings(store), Edits(store).decisions()
        if (
            max(library_versions(store), default=0) != self.library.version - 1
            or zonings.latest_version() != self.library.zoning - bool(self.zoning)
            or (self.zoning and zonings.pinned)
            or decisions.refits != self.refits
            or Progress.of(store).changes != self.changes
        ):
            return Fate.STALE
        for baselines in self.baselines or ():
            store.save(baselines)
        if decisions.hold and self.request != CHOSEN_ZONING:
            Proposals(store).propose(self.library, self.zoning)
            return Fate.HELD
        put_in_force(store, self.library, self.zoning)
        return Fate.ADOPTED
