"""What is known about each node, as distances: curves, histograms and scalars."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..arrays import Floats, Ints
from .series import LANES, dtw, hausdorff, manhattan
from .threads import in_parallel

SERIES_PER_TASK = 2048  # so that a task's distances between series stay within a few megabytes


@dataclass(frozen=True)
class Attribute:
    """One series for each direction of each node. Directions compare by the Hausdorff rule."""

    series: Floats  # (direction, step), float32
    bounds: Ints  # (node + 1,); node i has the directions bounds[i] to bounds[i + 1]
    band: int | None
    """The largest shift of time warping, in steps. None sums absolute differences instead."""
    weight: float
    """The paper's β. Only its ratio to the other attributes' weights counts."""

    @classmethod
    def curves(
        cls,
        values: Floats,
        *,
        owners: Ints | None = None,
        band: int | None = None,
        shape_only: bool = False,
        weight: float = 1.0,
    ) -> "Attribute":
        """Compared by dynamic time warping; with no `band`, by any shift.

        `owners` gives each row's node, where nodes have several directions. `shape_only` scales
        each curve to [0, 1], so that a busy street and a quiet one can be alike.
        """
        values = np.asarray(values, np.float32)
        if shape_only:
            values = values - values.min(1, keepdims=True)
            values /= np.maximum(values.max(1, keepdims=True), np.finfo(np.float32).tiny)
        widest = values.shape[1] - 1
        return cls._of(values, owners, widest if band is None else min(band, widest), weight)

    @classmethod
    def histograms(
        cls, counts: Floats, *, owners: Ints | None = None, weight: float = 1.0
    ) -> "Attribute":
        """On common, equal bins. Wasserstein-1 is the area between cumulative shares."""
        cumulative = np.cumsum(counts, 1, dtype=np.float32)
        total = cumulative[:, -1:]
        return cls._of(cumulative / np.where(total > 0, total, 1), owners, None, weight)

    @classmethod
    def scalars(
        cls, values: Floats, *, owners: Ints | None = None, weight: float = 1.0
    ) -> "Attribute":
        return cls._of(np.reshape(values, (-1, 1)), owners, None, weight)

    @classmethod
    def _of(
        cls, series: Floats, owners: Ints | None, band: int | None, weight: float
    ) -> "Attribute":
        if not np.isfinite(series).all():
            raise ValueError("an attribute holds NaN or infinity; fill its gaps first")
        if owners is None:
            owners = np.arange(len(series))
        elif (np.diff(owners) < 0).any():
            series = series[np.argsort(owners, kind="stable")]
        directions = np.bincount(owners)
        if not directions.all():
            raise ValueError(f"node {directions.argmin()} has no series; give each at least one")
        bounds = np.concatenate(([0], np.cumsum(directions)))
        return cls(np.ascontiguousarray(series, np.float32), bounds, band, weight)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, nodes: Ints | slice) -> "Attribute":
        if isinstance(nodes, slice):
            start, stop, _ = nodes.indices(len(self))
            bounds = self.bounds[start : stop + 1]
            series = self.series[bounds[0] : bounds[-1]]
            return replace(self, series=series, bounds=bounds - bounds[0])
        directions = self.bounds[nodes + 1] - self.bounds[nodes]
        bounds = np.concatenate(([0], np.cumsum(directions)))
        rows = np.repeat(self.bounds[nodes] - bounds[:-1], directions) + np.arange(bounds[-1])
        return replace(self, series=self.series[rows], bounds=bounds)

    def distances_to(self, other: "Attribute") -> Floats:
        """(own node, other's node). It is fastest when the other has the more nodes."""
        step = 1 + SERIES_PER_TASK * len(other) // len(other.series)
        parts = (other[at : at + step] for at in range(0, len(other), step))
        return np.hstack(in_parallel(self._between, parts))

    def distances(self) -> Floats:
        """Between all pairs of nodes, each pair computed once."""
        result = np.empty((len(self), len(self)), np.float32)

        cuts = [0]  # between runs of nodes whose series just fill the lanes
        while cuts[-1] < len(self):
            fitting = self.bounds.searchsorted(self.bounds[cuts[-1]] + LANES, "right") - 1
            cuts.append(max(int(fitting), cuts[-1] + 1))

        def fill(nodes: tuple[int, int]) -> None:
            start, stop = nodes
            block = self[:stop]._between(self[start:stop])
            result[:stop, start:stop] = block
            result[start:stop, :start] = block[:start].T

        in_parallel(fill, pairwise(cuts))
        return result

    def _between(self, other: "Attribute") -> Floats:
        distances: Floats
        if self.band is None:
            distances = manhattan(self.series, other.series)
        else:
            distances = dtw(self.series, other.series, self.band)
        if distances.shape != (len(self), len(other)):
            distances = hausdorff(distances, self.bounds, other.bounds)
        return distances


def rescale(distances: Floats, largest: float | None = None) -> Floats:
    """The square root, which keeps a few extreme nodes from deciding, scaled to [0, 1]."""
    largest = float(distances.max()) if largest is None else largest
    scaled: Floats = np.sqrt(distances / largest) if largest > 0 else np.zeros_like(distances)
    return scaled


def shares(attributes: Sequence[Attribute]) -> list[float]:
    """The weights β, summing to 1."""
    total = sum(attribute.weight for attribute in attributes)
    return [attribute.weight / total for attribute in attributes]


def attribute_distances(attributes: Sequence[Attribute]) -> Floats:
    """The paper's D_A: Σ β · rescale(distances)."""
    total = np.zeros((len(attributes[0]),) * 2, np.float32)
    for attribute, share in zip(attributes, shares(attributes), strict=True):
        total += share * rescale(attribute.distances())
    return total
