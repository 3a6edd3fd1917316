"""One course for a road that is drawn in several parts, in any order and direction."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...network import Point
from .geography import METRES_PER_DEGREE, length_m

Line = Sequence[Point]

MAX_PARTS = 1000  # of one link: every pair of their ends is compared
TOUCHING_M = 0.5  # ends this near were meant to meet
GAP_COST = 1000  # of a metre between parts: any way along the parts is better


def merged(parts: Sequence[Line]) -> list[Line]:
    """The parts, joined wherever just two of them meet."""
    import shapely

    lines = shapely.get_parts(shapely.line_merge(shapely.MultiLineString(parts)))
    return [[(x, y) for x, y in line.coords] for line in lines]


def one_course(parts: Sequence[Line], *, geographic: bool, loop: bool) -> Line:
    """The way along the parts between the two loose ends that are furthest apart.

    It crosses gaps in a straight line, and leaves out spurs and a second carriageway. It runs in
    the direction in which most of its length is drawn. A `loop` comes back to where it starts.
    """
    from scipy.sparse.csgraph import dijkstra

    ends = np.array([part[end] for part in parts for end in (0, -1)])  # of part n: 2n and 2n + 1
    if geographic:
        ends *= METRES_PER_DEGREE * np.array([np.cos(np.radians(ends[0, 1])), 1])
    apart_m = np.hypot(*(axis[:, None] - axis for axis in ends.T))
    lengths_m = [length_m(part, geographic) for part in parts]
    costs, heads = GAP_COST * apart_m + 1e-6, np.arange(0, len(ends), 2)  # a cost of 0 is no way
    costs[heads, heads + 1] = costs[heads + 1, heads] = np.add(lengths_m, 1e-6)
    if loop:
        start, stop, costs[0, 1], costs[1, 0] = 1, 0, 0, 0  # the way back from the first part
    else:
        loose = (apart_m < TOUCHING_M).sum(axis=1) == 1
        spans_m = apart_m * np.outer(loose, loose) if loose.sum() > 1 else apart_m
        start, stop = divmod(int(spans_m.argmax()), len(ends))
    before = dijkstra(costs, indices=start, return_predecessors=True)[1]
    way = [stop]
    while before[way[-1]] >= 0:
        way.append(int(before[way[-1]]))
    way = [0] * loop + way[::-1]

    points, forward_m = [parts[way[0] // 2][-(way[0] % 2)]], 0.0
    for here, there in pairwise(way):
        part, step = parts[there // 2], there - here
        if here // 2 == there // 2:
            points += part[::step][1:]
            forward_m += step * lengths_m[there // 2]
        elif apart_m[here, there]:
            points.append(part[-(there % 2)])
    return parts[0] if len(points) < 2 else points[:: 1 if forward_m >= 0 else -1]


def runs_backwards(
    course: Line, starts: Sequence[Point], stops: Sequence[Point], *, geographic: bool
) -> bool:
    """Whether it fits better the other way round, given places where its two nodes may be."""

    def misfit_m(first: Point, last: Point) -> float:
        return sum(
            min((length_m((end, place), geographic) for place in places), default=0)
            for end, places in ((first, starts), (last, stops))
        )

    return misfit_m(course[-1], course[0]) + TOUCHING_M < misfit_m(course[0], course[-1])
