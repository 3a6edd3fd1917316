"""What the binner hands to the engine."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Approach(NamedTuple):
    intersection: str
    name: str


@dataclass(frozen=True)
class Ticks:
    """A run of closed ticks. Tick n covers [n, n + 1) × tick_s from the epoch.

    Ticks in which nothing was measured are left out. The columns come in any order, and may
    include approaches that have no value in this run. The engine looks the columns up only when
    `approaches` is a new object, so reuse the tuple while it is unchanged.
    """

    numbers: NDArray[np.int64]  # (tick,), strictly increasing
    approaches: tuple[Approach, ...]
    values: NDArray[np.float32]  # (tick, approach); NaN where not measured

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice) -> "Ticks":
        return Ticks(self.numbers[rows], self.approaches, self.values[rows])
