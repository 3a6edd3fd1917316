"""How far a state folder has come: its counts, and when its periodic work was last done."""

from dataclasses import dataclass, field

from ..outcomes import Outcomes
from . import Store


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
    refits_heeded: int = 0
    """Of those that operators' decisions have called for."""
    trimmed_on: int = 0
    """The day, from the epoch, on which old data was last thinned."""

    @classmethod
    def of(cls, store: Store) -> "Progress":
        return store.load(cls) or cls()

    def save(self, store: Store) -> None:
        store.save(self)
