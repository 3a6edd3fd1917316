"""What is in force at one moment. A query takes it beside the store, from any thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from ...models.arrays import Floats
from ...models.modes.library import Library
from ...models.time_zones import time_zone
from ...models.timeline import Stay
from ..decisions import Decisions
from ..site import Site
from ..store import Store
from ..store.checkpoints import Progress, Reached
from ..store.events import EventLog
from ..store.versions import Edits, Zonings, learned_library_if_any
from ..ticks import Approach
from ..zoning import Zoning
from .names import ModeNames


@dataclass(frozen=True)
class InForce:
    edits: int
    """How many there have been."""
    decisions: Decisions
    library: Library | None
    """With the decisions laid over it."""
    zoning: Zoning | None
    """The one that the library was learned for."""
    names: ModeNames

    @staticmethod
    def read(store: Store, known: Zoning | None = None) -> "InForce":
        """A zoning that is `known` is not read again."""
        edits = Edits(store).count()  # first, so that none can slip by
        decisions = Edits(store).decisions()
        learned = learned_library_if_any(store)
        if learned and learned.zoning and learned.zoning != (known and known.version):
            known = Zonings(store).get(learned.zoning)
        library = learned and decisions.library(learned)
        return InForce(edits, decisions, library, known, ModeNames.of(learned, decisions))


@dataclass(frozen=True)
class Snapshot(InForce):
    site: Site
    time: int | None
    """The end of the engine's latest tick."""
    values: Floats
    """Of that tick, by approach. NaN unless a running engine says otherwise."""
    # A running engine only appends to these lists or replaces their last item: they need no copy.
    _approaches: Sequence[Approach]
    announced: Mapping[str, Sequence[Stay]]
    """The timelines of the network and of every zone that there has been, word for word."""
    changes: int = 0
    """Of the site, so far."""

    @classmethod
    def of(cls, store: Store) -> "Snapshot":
        """As of the last commit."""
        approaches, announced = store.approaches(), EventLog(store).area_timelines()
        return cls(
            **vars(InForce.read(store)),
            site=store.site(),
            time=Reached.of(store).time,
            values=np.full(len(approaches), np.nan, np.float32),
            _approaches=approaches,
            announced=announced,
            changes=Progress.of(store).changes,
        )

    @property
    def approaches(self) -> Sequence[Approach]:
        return self._approaches[: len(self.values)]

    @cached_property
    def retired_intersections(self) -> set[str]:
        """Those whose detectors are all retired."""
        retired = self.decisions.retired_detectors
        left = (a.intersection for a in self.approaches if a not in retired) if retired else ()
        return {a.intersection for a in retired}.difference(left)

    @property
    def layout(self) -> str:
        """Changes whenever the approaches, the network or the zones do."""
        return f"{len(self.values)}.{self.zoning.version if self.zoning else 0}.{self.changes}"

    @property
    def timezone(self) -> ZoneInfo:
        return time_zone(self.site.timezone)

    def local(self, seconds: float) -> datetime:
        return datetime.fromtimestamp(seconds, self.timezone)
