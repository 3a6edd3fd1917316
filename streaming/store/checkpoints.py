"""The small things that a state folder has one of."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ...models.measures import PLAN
from ..limits import Outcomes
from ..site import Site
from ..ticks import Approach, ApproachIndex
from . import Store
from .measured import departed_ids
from .stored_names import ENTRIES


@dataclass
class Progress:
    outcomes: Outcomes = field(default_factory=Outcomes)
    ticks: int = 0
    """That had a value."""
    refitted_at: int = 0
    """The count of ticks when the last refit of the network's modes began."""
    job_at: int = 0
    """And when the last job of any kind did."""
    partition_at: int = 0
    """No partition begins before this event time."""
    refits_done: int = 0
    """Of those that operators' decisions have called for."""
    trimmed_on: int = 0
    """The day, from the epoch, on which old data was last thinned."""
    changes: int = 0
    """How many changes of the site have been carried out. Any may have renumbered its columns."""
    rezone: bool = False
    """Whether one of them calls for new zones."""
    stretched_until: int = 0
    """Rows of history before this time were cut from longer ones, when the tick was shortened."""
    approaches: int | None = None
    """How many the schedule of refits has taken note of."""
    joined_at: int = 0
    """The count of ticks when it last found more."""

    @classmethod
    def of(cls, store: Store) -> "Progress":
        return store.load(cls) or cls()

    def save(self, store: Store) -> None:
        store.save(self)


@dataclass(frozen=True)
class Communities:
    community_of: dict[str, int]
    """For every node of the network, counted from 1."""
    summaries: tuple[str, ...]
    """One short line each; community n has `summaries[n - 1]`."""


@dataclass(frozen=True)
class LastLive:
    """When the live service last committed, so that a boot with a slow clock rewinds nothing."""

    time: float


@dataclass(frozen=True)
class Reached:
    """How far the engine has come. It is quicker to read than the engine's state."""

    time: int | None = None
    """The end of its latest tick, in epoch seconds."""
    library: int = 0
    zoning: int = 0
    tick_entries: int | None = None
    """How many hold the ticks since its last checkpoint. None while that is the latest state."""

    @classmethod
    def of(cls, store: Store) -> "Reached":
        if (reached := store.load(cls)) or store.get(ENTRIES["EngineState"]) is None:
            return reached or cls()
        from ..engine.step import EngineState

        state = store.load(EngineState)
        return cls(state.time, state.library, state.zoning) if state else cls()


class Named(NamedTuple):
    intersection: str
    approach: str
    since: int

    @property
    def detector(self) -> Approach:
        return Approach(self.intersection, self.approach)


@dataclass(frozen=True)
class Unheard:
    """Approaches that a feed has named without a value. Some may have reported since."""

    approaches: tuple[Named, ...] = ()

    @classmethod
    def of(cls, store: Store) -> "Unheard":
        return store.load(cls) or cls()


def known_detectors(store: Store) -> list[Approach]:
    """Of every measure, with those that a feed has named without a value."""
    heard = (a for m in store.measures() if m != PLAN for a in store.approaches(m))
    named = (one.detector for one in Unheard.of(store).approaches)
    return [*dict.fromkeys((*heard, *named))]


def save_approaches(store: Store, index: ApproachIndex, site: Site) -> None:
    store.save_approaches(index.approaches, site.measure)
    if index.unheard.keys() - index.noted:
        for approach in departed_ids(store):  # a file names them in every tick
            index.unheard.pop(approach, None)
        index.noted = {*index.unheard}
        since = {approach: tick * (site.tick_s or 0) for approach, tick in index.unheard.items()}
        for one in Unheard.of(store).approaches:
            if one.detector not in index:
                since[one.detector] = min(one.since, since.get(one.detector, one.since))
        store.save(Unheard(tuple(Named(*approach, time) for approach, time in since.items())))
