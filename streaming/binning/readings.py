"""Live readings inside the binner, where senders and columns are numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..ticks import Approach
from .rows import Integers, Rows, run_bounds

Mask = NDArray[np.bool_]
Records = NDArray[np.void]

READING = np.dtype(
    [
        ("time_ms", "<i8"),
        ("arrival", "<f8"),  # epoch seconds
        ("offset", "<i8"),
        ("partition", "<i4"),
        ("sender", "<i4"),  # its intersection
        ("size", "<i2"),
        ("measures", "u1"),  # a bit for each that it has a field for
        ("counted", "?"),  # as rejected already, though its sound approaches are kept
    ]
)
SAMPLE = np.dtype([("time_ms", "<i8"), ("column", "<i4"), ("value", "<f4")])
"""One value of a reading."""


def join_records(parts: Sequence[Records]) -> Records:
    """`np.concatenate` would copy them field by field, which is several times slower."""
    return np.frombuffer(bytearray().join([part.tobytes() for part in parts]), parts[0].dtype)


def distinct(numbers: NDArray[np.integer]) -> NDArray[np.integer]:
    """`np.unique` would hash them, which is several times slower than sorting."""
    numbers = np.sort(numbers)
    return numbers[run_bounds(numbers)[:-1]]


def grown(table: NDArray[Any], size: int, blank: object) -> NDArray[Any]:
    """With blank rows for newcomers."""
    if len(table) >= size:
        return table
    return join_records([table, np.full(size - len(table), np.array(blank, table.dtype))])


def sample_rows(samples: Records, places: NDArray[np.integer], of: tuple[Approach, ...]) -> Rows:
    """In time order and without repeats. `places` gives each column's place in `of`."""
    rows = Rows.of(samples["time_ms"], places[samples["column"]], samples["value"], of)
    return rows.in_time_order().without_repeats()


@dataclass(frozen=True)
class Readings:
    """In order of arrival."""

    records: Records = field(default_factory=lambda: np.zeros(0, READING))
    samples: Records = field(default_factory=lambda: np.zeros(0, SAMPLE))
    """Each reading's in turn."""

    def __len__(self) -> int:
        return len(self.records)

    def __add__(self, later: "Readings") -> "Readings":
        if not len(self) or not len(later):
            return self if len(self) else later
        return Readings(
            join_records([self.records, later.records]), join_records([self.samples, later.samples])
        )

    @property
    def times_ms(self) -> Integers:
        return self.records["time_ms"]

    @property
    def uncounted(self) -> int:
        return len(self) - int(np.count_nonzero(self.records["counted"]))

    @cached_property
    def owners(self) -> Integers:
        """The reading that each sample belongs to."""
        return np.repeat(np.arange(len(self)), self.records["size"])

    def where(self, keep: Mask) -> "Readings":
        if keep.all():
            return self
        if not keep.any():
            return Readings()
        return Readings(self.records.compress(keep), self.samples.compress(keep[self.owners]))
