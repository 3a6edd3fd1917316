"""Detectors whose senders are far behind or ahead. The binner finds them; this announces them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...models.arrays import Ints
from ...models.health.watch import CLOCK, FAULTS, MISSING


@dataclass
class ClockWatch:
    faulty: list[int] = field(default_factory=list)
    """Columns. While a clock is at fault, no other fault of theirs is announced."""

    def follow(
        self, offsets_s: Mapping[int, int], health: Ints
    ) -> Iterator[tuple[str, int, dict[str, Any]]]:
        """The type, column and details of each event. `health` has each detector's own fault."""
        before = set(self.faulty)
        # A sender that is in step again is known to be so before health has seen its readings.
        lingering = {column for column in before if health[column] == MISSING}
        self.faulty = sorted(offsets_s.keys() | lingering)
        for column in sorted(offsets_s.keys() - before):
            details = {"fault": FAULTS[CLOCK], "offset_s": offsets_s[column]}
            yield "detector_fault", column, details
        for column in sorted(before.difference(self.faulty)):
            yield "detector_recovered", column, {"fault": FAULTS[CLOCK]}
            if own := FAULTS[health[column]]:
                yield "detector_fault", column, {"fault": own}
