"""New numbers for a measure's columns, once some have been joined or dropped."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Ints

GONE = -1


@dataclass(frozen=True)
class Renumbering:
    """The columns keep their order, and joined ones stand where the first of them stood."""

    target: Ints
    """Of each old column."""
    latest: Ints
    """Of each new column: the old one that reported last."""

    @classmethod
    def of(cls, labels: Ints, last_heard: Ints | None = None) -> "Renumbering":
        """Columns with the same label are joined, and those with GONE are dropped.

        >>> Renumbering.of(np.array([7, GONE, 3, 7])).target.tolist()
        [0, -1, 1, 0]
        """
        kept, target = np.flatnonzero(labels != GONE), np.full(len(labels), GONE)
        _, firsts, groups = np.unique(labels[kept], return_index=True, return_inverse=True)
        target[kept] = firsts.argsort().argsort()[groups]
        latest = np.zeros(len(firsts), np.int64)
        order = kept if last_heard is None else kept[last_heard[kept].argsort(kind="stable")]
        latest[target[order]] = order
        return cls(target, latest)

    @cached_property
    def first(self) -> Ints:
        """Of each new column: the old one with the lowest number."""
        numbers, firsts = np.unique(self.target, return_index=True)
        return firsts.compress(numbers != GONE)

    @property
    def unchanged(self) -> int:
        """How many of the first columns keep their numbers."""
        return int(np.argmin(np.r_[self.target == np.arange(len(self.target)), False]))

    def learned(self, array: NDArray[Any]) -> NDArray[Any]:
        """An array whose last axis has some first columns. Of joined ones, the first stays."""
        return np.asarray(array.take(self.first[self.first < array.shape[-1]], -1))

    def running(self, array: NDArray[Any]) -> NDArray[Any]:
        """The same for a memory of the present, where the one that reported last stays."""
        known = self.first < array.shape[-1]
        sources = np.where(self.latest < array.shape[-1], self.latest, self.first)
        return np.asarray(array.take(sources[known], -1))

    def among(self, columns: Ints) -> tuple[Ints, Ints]:
        """The new numbers of some columns, sorted and distinct, and the place that each had."""
        numbers, places = np.unique(self.target[columns], return_index=True)
        return numbers[numbers != GONE], places[numbers != GONE]
