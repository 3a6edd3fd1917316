"""Made-up cities with planted districts, for the benchmarks and tests of partitioning."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, triu
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import Delaunay, KDTree

from ..models.arrays import Floats, Ints
from ..models.features.moments import MOMENTS, Rows
from ..models.partition import Attribute, AttributedGraph
from ..models.partition.graph import nearest_site, undirected
from ..streaming.network import Link, Network, Node
from ..streaming.ticks import Approach

BLOCK_M = 250
STEPS_PER_DAY = 96
MONDAY = 1_772_409_600  # 2 March 2026
BAND = 4  # steps: one hour


@dataclass(frozen=True)
class City:
    positions: Floats  # (node, 2) metres
    roads: csr_array
    districts: Ints  # (node,) each is connected
    peaks: Floats  # (district, 4): the morning's hour and height, then the evening's

    @classmethod
    def make(cls, nodes: int, districts: int, seed: int) -> "City":
        """Scattered intersections with about 3.5 roads each."""
        rng = np.random.default_rng(seed)
        positions = rng.random((nodes, 2)) * BLOCK_M * np.sqrt(nodes)
        corners = Delaunay(positions).simplices
        first, second = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
        lengths = np.linalg.norm(positions[first] - positions[second], axis=1)
        mesh = triu(undirected(nodes, first, second, lengths), format="csr")
        mesh.data[(rng.random(mesh.nnz) < 0.4) | (mesh.data > 3 * BLOCK_M)] *= 1e3
        tree, mesh = minimum_spanning_tree(mesh).tocoo(), mesh.tocoo()
        short = mesh.data <= 3 * BLOCK_M
        first, second = np.r_[tree.row, mesh.row[short]], np.r_[tree.col, mesh.col[short]]
        lengths = np.linalg.norm(positions[first] - positions[second], axis=1)
        roads = undirected(nodes, first, second, lengths)

        turn = 2 * np.pi * (np.arange(districts) + rng.random(districts) / 2) / districts
        centres = positions.max() * (0.5 + 0.33 * np.column_stack((np.cos(turn), np.sin(turn))))
        planted = nearest_site(roads, KDTree(positions).query(centres)[1])
        levels = (6, 10), (15, 90), (15.5, 19.5), (15, 90)
        peaks = np.column_stack([rng.permutation(np.linspace(a, b, districts)) for a, b in levels])
        return cls(positions, roads, planted, peaks)

    def curves(
        self, seed: int, *, noise: float = 0.25, days: int = 1, approaches: int = 1
    ) -> Floats:
        """(node × approach, step): queues in metres. `seed` changes the noise, not the habits."""
        owners = np.repeat(self.districts, approaches)
        baselines = np.random.default_rng(len(owners)).normal(size=(len(owners), 4))
        peaks = self.peaks[owners] * (1 + noise * baselines * (0.1, 0.6, 0.05, 0.6))
        peaks = peaks.astype(np.float32)
        hour = np.arange(days * STEPS_PER_DAY, dtype=np.float32) % STEPS_PER_DAY / 4
        curves = np.full((len(owners), len(hour)), 5, np.float32)
        for at, height in (peaks[:, :2].T, peaks[:, 2:].T):
            curves += np.abs(height[:, None]) * np.exp(-((hour - at[:, None]) ** 2) / 4)
        curves *= np.exp(noise * np.random.default_rng(seed).standard_normal(curves.shape, "f4"))
        return curves

    def graph(self, curves: Floats) -> AttributedGraph:
        """With the paper's two attributes: curves, and histograms of their values."""
        owners = np.arange(len(curves)) // (len(curves) // len(self.districts))
        return AttributedGraph.of(
            self.roads,
            Attribute.curves(curves, owners=owners, band=BAND),
            Attribute.histograms(histograms(curves), owners=owners),
        )

    def network(self) -> Network:
        nodes = tuple(Node(f"n{i}", (x, y)) for i, (x, y) in enumerate(self.positions.tolist()))
        edges = triu(self.roads, format="coo")
        ends = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
        return Network(nodes, tuple(Link(f"n{a}-n{b}", f"n{a}", f"n{b}", m) for a, b, m in ends))

    def history(
        self, seed: int, *, noise: float = 0.25, days: int = 1, approaches: int = 1
    ) -> tuple[tuple[Approach, ...], Rows]:
        """The curves as rows of 15 minutes. Only their VALUE is meaningful."""
        curves = self.curves(seed, noise=noise, days=days, approaches=approaches).T.copy()
        names = (
            Approach(f"n{node}", f"a{side}")
            for node in range(len(self.districts))
            for side in range(approaches)
        )
        moments = np.broadcast_to(curves[:, None], (len(curves), MOMENTS, curves.shape[1]))
        return tuple(names), Rows(MONDAY + 900 * np.arange(len(curves)), 900, moments)


def histograms(curves: Floats) -> Floats:
    bins = np.minimum(curves // 5, 23).astype(np.int32) + 24 * np.arange(len(curves))[:, None]
    return np.bincount(bins.ravel(), minlength=24 * len(curves)).reshape(-1, 24).astype(np.float32)
