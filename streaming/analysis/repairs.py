"""The detectors' faults, summed up for those who mend them."""

from dataclasses import dataclass

from ..pipeline import Pipeline
from ..store import Store
from ..store.ledger import Ledger

Key = tuple[str, str, str]
"""The intersection, the approach and the fault."""


@dataclass
class Repair:
    first: int
    latest: int = 0
    """When the latest episode was found."""
    episodes: int = 0
    duration_s: int = 0
    open: bool = False


def repair_list(store: Store) -> list[tuple[Key, Repair]]:
    """The open faults first, and then the longest."""
    repairs: dict[Key, Repair] = {}
    current: dict[tuple[str, str], Repair] = {}
    for _, event in Ledger(store).of_types("detector_fault", "detector_recovered"):
        detector = event.scope, event.details["approach"]
        if ended := current.pop(detector, None):
            ended.duration_s += event.time - ended.latest
        if event.type == "detector_fault":
            repair = repairs.setdefault((*detector, event.details["fault"]), Repair(event.time))
            repair.latest, repair.episodes = event.time, repair.episodes + 1
            current[detector] = repair
    now = Pipeline(store).time or 0
    for repair in current.values():
        repair.duration_s, repair.open = repair.duration_s + now - repair.latest, True
    return sorted(
        repairs.items(), key=lambda item: (not item[1].open, -item[1].duration_s, item[0])
    )
