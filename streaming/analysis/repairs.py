"""The detectors' faults, summed up for those who mend them."""

from dataclasses import dataclass

from ..pipeline import Pipeline
from ..store import Store
from .episodes import FaultKey, fault_episodes


@dataclass(frozen=True)
class Repair:
    first: int
    latest: int
    """When the latest episode was found."""
    episodes: int
    duration_s: int
    open: bool


def repair_list(store: Store) -> list[tuple[FaultKey, Repair]]:
    """The open faults first, and then the longest."""
    now = Pipeline(store).time or 0
    repairs = {
        key: Repair(
            first=ones[0].start,
            latest=ones[-1].start,
            episodes=len(ones),
            duration_s=sum((one.end or now) - one.start for one in ones),
            open=ones[-1].end is None,
        )
        for key, ones in fault_episodes(store).items()
    }
    return sorted(
        repairs.items(), key=lambda item: (not item[1].open, -item[1].duration_s, item[0])
    )
