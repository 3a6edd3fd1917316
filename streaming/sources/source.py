"""What the runner asks of every source of readings."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from ..limits import Outcomes, Rejection
from ..ticks import Late, Ticks


@dataclass(frozen=True)
class Delivery:
    ticks: Ticks | None = None
    """Later than all before."""
    outcomes: Outcomes = field(default_factory=Outcomes)
    rejections: Sequence[Rejection] = ()


class Source(Protocol):
    """All but `poll` are quick. Only `save`, `reopen` and `acknowledge` write."""

    @property
    def finished(self) -> bool:
        """A recording has been handed over whole."""

    @property
    def takes_any_tick(self) -> bool:
        """A recording has been cut into ticks already."""

    def reopen(self) -> None:
        """The site has changed in the store since `save`."""

    def poll(self) -> Iterator[Delivery]:
        """Wait briefly, and hand over what has come. Every reading is counted exactly once."""

    def patience_s(self, commit_s: float) -> float:
        """How long after the last commit, which took `commit_s`, the next is due."""

    def late(self) -> Iterable[Late]:
        """What history has yet to get, of all that the ticks did not hold."""

    def save(self) -> None:
        """Put the source's place into the open transaction, so that a restart goes on from it."""

    def acknowledge(self) -> None:
        """Tell the outside of what is safe. No transaction is open."""
