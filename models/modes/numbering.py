"""The numbers in modes' ids. A number decides a colour, and no scope uses one twice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Ints
from .library import AreaModes
from .transitions import Stay
from .verdicts import VERDICT_NAMES


@dataclass
class Numbers:
    issued: int = 0
    skipped: tuple[int, ...] = ()

    @classmethod
    def after(cls, area: AreaModes | None) -> "Numbers":
        return cls(area.issued, area.skipped) if area else cls()

    def take(self, number: int) -> bool:
        """Unless it has been used."""
        if number <= self.issued and number not in self.skipped:
            return False
        self.skipped = tuple(
            n for n in (*self.skipped, *range(self.issued + 1, number)) if n != number
        )
        self.issued = max(self.issued, number)
        return True

    def next(self) -> int:
        self.issued += 1
        return self.issued


def twins(labels: Ints, starts: Ints, stays: Sequence[Stay]) -> list[tuple[int, int]]:
    """Labels, the longest first, with the number of the mode in which most of their rows lie."""
    if not stays:
        return []
    numbers = [0, *(0 if s.mode in VERDICT_NAMES else int(s.mode.removeprefix("M")) for s in stays)]
    during = np.array(numbers)[np.searchsorted([stay.start for stay in stays], starts, "right")]
    rows, together = (
        np.bincount(labels),
        Counter(zip(labels.tolist(), during.tolist(), strict=True)),
    )
    return [
        (label, n) for (label, n), count in together.most_common() if n and 2 * count > rows[label]
    ]
