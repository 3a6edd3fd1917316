"""The outline of each group of points: the ground that is nearer to it than to any other."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree, Voronoi

from ...models.arrays import Floats

GHOSTS = 10  # around each point: enough for a rounded edge

Ring = list[int]
"""x, y, x, y … in metres; the last corner joins the first."""


def outlines(points: Floats, groups: Sequence[str], reach_m: float) -> dict[str, list[Ring]]:
    """Each group's rings, to be filled by the even-odd rule. None lies far beyond `reach_m`."""
    sites = np.vstack((points, _ghosts(points, 2 * reach_m)))
    labels = np.array([*groups, *[""] * (len(sites) - len(points))])
    diagram = Voronoi(sites)
    sides = labels[diagram.ridge_points]
    borders: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for ridge in np.flatnonzero(sides[:, 0] != sides[:, 1]).tolist():
        a, b = diagram.ridge_vertices[ridge]
        for group in filter(None, sides[ridge].tolist()):
            borders[group][a].append(b)
            borders[group][b].append(a)
    corners = diagram.vertices.round().astype(int)
    return {
        group: [corners[ring].ravel().tolist() for ring in _rings(border)]
        for group, border in sorted(borders.items())
    }


def label_point(points: Floats, rings: Sequence[Ring], block_m: float) -> tuple[float, float]:
    """Deep inside a group's outline, even if that is a crescent, and beside its points' roads."""
    corners = [np.reshape(ring, (-1, 2)) for ring in rings]
    edge = KDTree(np.vstack([*corners, *((c + np.roll(c, 1, 0)) / 2 for c in corners)]))
    depths_m = edge.query(points)[0]
    aside_m = min(0.4 * block_m, 0.5 * depths_m.max())
    beside = points[depths_m.argmax()] + aside_m * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1)])
    east, north = beside[edge.query(beside)[0].argmax()]
    return east, north


def _ghosts(points: Floats, distance_m: float) -> Floats:
    """Points on empty ground all around, which stop the real ones' cells from reaching on."""
    angles = np.linspace(0, 2 * np.pi, GHOSTS, endpoint=False)
    circle = distance_m * np.column_stack((np.cos(angles), np.sin(angles)))
    around = (points[:, None] + circle).reshape(-1, 2)
    ghosts: Floats = around[KDTree(points).query(around)[0] > 0.9 * distance_m]
    return ghosts


def _rings(neighbours: dict[int, list[int]]) -> list[list[int]]:
    """Uses up `neighbours`. Every corner has an even number, so each walk comes home."""
    rings = []
    for start in list(neighbours):
        ring, corner = [], start
        while neighbours[corner]:
            ring.append(corner)
            following = neighbours[corner].pop()
            neighbours[following].remove(corner)
            corner = following
        if ring:
            rings.append(ring)
    return rings
