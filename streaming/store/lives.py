"""When each column first and last had a reading in history."""

from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Ints, Mask, widen
from ...models.renumbering import GONE, Renumbering

NEVER = 2**40


@dataclass(frozen=True)
class Lives:
    """The starts of those rows, in epoch seconds. Without one, they are NEVER and its negative."""

    first: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    last: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @property
    def heard(self) -> Mask:
        return self.first <= self.last

    def widened(self, width: int) -> "Lives":
        width = max(width, len(self.first))
        return Lives(widen(self.first, width, NEVER), widen(self.last, width, -NEVER))

    def with_rows(self, starts: Ints, heard: Mask) -> "Lives":
        """`heard` is (row, column)."""
        was = self.widened(heard.shape[1])
        heard, times = widen(heard, len(was.first), False), starts[:, None]
        first = np.minimum(was.first, np.where(heard, times, NEVER).min(0))
        return Lives(first, np.maximum(was.last, np.where(heard, times, -NEVER).max(0)))

    def renumbered(self, numbers: Renumbering) -> "Lives":
        was, new = self.widened(len(numbers.target)), Lives().widened(len(numbers.latest))
        kept = numbers.target != GONE
        np.minimum.at(new.first, numbers.target[kept], was.first[kept])
        np.maximum.at(new.last, numbers.target[kept], was.last[kept])
        return new
