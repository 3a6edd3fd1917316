"""How far each node is from a hazard, and which roads it closes. Needs the `resilience` extra."""

from dataclasses import dataclass

import numpy as np
import shapely
from pyproj import Geod
from scipy.sparse import csr_array

from ...models.arrays import Floats, Ints, Mask
from ...models.partition.graph import undirected
from ..network import Network
from ..network.places import Places
from .reader import Shapes


@dataclass(frozen=True)
class Streets:
    """A network as geometry, with its nodes in the order of `Places`."""

    points: Shapes  # (node,) None where there is no position
    lines: Shapes  # (link,) likewise
    ends: Ints  # (2, link)
    geographic: bool

    @classmethod
    def of(cls, network: Network, places: Places) -> "Streets":
        at = np.full((len(places), 2), np.nan)
        for node in network.nodes:
            at[places.index[node.id]] = node.position or np.nan
        placed = ~np.isnan(at[:, 0])
        ends = np.array([(places.index[x.source], places.index[x.target]) for x in network.links])
        lines, drawn = np.full(len(ends), None), placed[ends].all(1)
        lines[drawn] = shapely.linestrings(at[ends[drawn]])
        for number, link in enumerate(network.links):
            if shape := network.shapes.get(link.id):
                lines[number] = shapely.LineString(shape)
        points = shapely.points(at)
        points[~placed] = None
        return cls(points, lines, ends.T, network.geographic)

    def distances_m(self, polygons: Shapes) -> Floats:
        """(node,) 0 inside or on the edge, and NaN for a node with no position."""
        distances = np.where(shapely.is_missing(self.points), np.nan, 1)
        distances[_touched(self.points, polygons)] = 0
        outside = np.flatnonzero(distances > 0)
        if len(outside):
            distances[outside] = self._to_edge_m(self.points[outside], polygons)
        return distances

    def left_open(self, polygons: Shapes) -> csr_array:
        """(node, node) who is still joined when every link that touches a polygon is closed."""
        closed = _touched(self.lines, polygons) | _touched(self.points, polygons)[self.ends].any(0)
        first, second = self.ends[:, ~closed]
        return undirected(len(self.points), first, second)

    def _to_edge_m(self, points: Shapes, polygons: Shapes) -> Floats:
        """The nearest side is sought on a flat map, and the way to it measured on the globe."""
        at = shapely.get_coordinates(points)
        scale = np.array([np.cos(np.radians(at[:, 1].mean())) if self.geographic else 1, 1])
        corners, ring = shapely.get_coordinates(shapely.get_rings(polygons), return_index=True)
        pairs = np.stack((corners[:-1], corners[1:]), axis=1)[ring[:-1] == ring[1:]]
        sides, points = shapely.linestrings(pairs * scale), shapely.points(at * scale)
        nearest = shapely.STRtree(sides).query_nearest(points, all_matches=False)[1]
        to = shapely.get_coordinates(shapely.shortest_line(points, sides[nearest]))[1::2] / scale
        if self.geographic:
            return np.asarray(Geod(ellps="WGS84").inv(*at.T.tolist(), *to.T.tolist())[2])
        return np.asarray(np.linalg.norm(to - at, axis=1))


def _touched(shapes: Shapes, polygons: Shapes) -> Mask:
    touched = np.zeros(len(shapes), bool)
    touched[shapely.STRtree(shapes).query(polygons, predicate="intersects")[1]] = True
    return touched
