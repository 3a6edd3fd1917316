"""What the reader of each format returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...models.measures import Measure
from ..outcomes import Rejection
from ..rows import Integers, Rows


@dataclass(frozen=True)
class Part:
    """One file of a feed."""

    path: Path
    measure: Measure
    rows: Rows
    """The readable ones, in the file's order."""
    line_of: Callable[[int], int]
    """The line on which one of `rows` stands."""
    unreadable: Integers = field(default_factory=lambda: np.zeros(0, np.int64))
    """For each unreadable row, how many of `rows` stand before it."""
    rejections: tuple[Rejection, ...] = ()
    """The first unreadable rows."""
