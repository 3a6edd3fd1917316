"""What is normal for each detector.

Health is judged in beats, which are the rows of history: a minute, or a tick if that is longer.
A detector is active in a beat if its value changes.
"""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, widen

WITNESSES = 4
SAME = 0.001  # of a value: a smaller step is none, as in a loop that counts 3600, 3602, 3600


@dataclass(frozen=True)
class Habits:
    """Arrays have one entry for each approach that was known when they were learned."""

    witnesses: Ints  # (WITNESSES, approach)
    """The approaches that are most often active when this one is."""
    zero_limit: Floats
    """How many beats of its witnesses' activity it may stay at zero through."""
    value_limit: Floats
    """How many beats it may stay at any other value."""
    high: Floats
    """A value that it seldom passes."""
    ceiling: Floats
    """A value that neither it nor its neighbours come near."""
    leap: Floats
    """A step between two readings that is large for it and its neighbours."""

    @classmethod
    def none(cls) -> "Habits":
        return cls(np.zeros((WITNESSES, 0), np.int64), *np.zeros((5, 0), np.float32))

    def only(self, columns: Ints, patience: int) -> "Habits":
        """For some approaches by themselves. One whose witness is not among them has none."""
        width = max(self.witnesses.shape[1], int(columns.max()) + 1)
        witnesses, limits = self.table(width, patience)
        place = np.full(width, -1)
        place[columns] = own = np.arange(len(columns))
        among = place[witnesses[:, columns]]
        return Habits(np.ascontiguousarray(np.where(among < 0, own, among)), *limits[:, columns])

    def table(self, width: int, patience: int) -> tuple[Ints, Floats]:
        """The witnesses, and the other arrays as rows. A newcomer has the benefit of the doubt."""
        limits = self.zero_limit, self.value_limit, self.high, self.ceiling, self.leap
        unknown = np.inf, patience, 0, np.inf, np.inf
        rows = [widen(limit, width, fill) for limit, fill in zip(limits, unknown, strict=True)]
        return widen(self.witnesses, width, 0), np.stack(rows)
