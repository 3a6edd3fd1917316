"""Degrees from coordinates, lines' lengths, links' ids and junctions' names."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from ...network import Point

METRES_PER_DEGREE = 111_195


def in_degrees(points: Sequence[Point], crs: str | None) -> tuple[Sequence[Point], bool]:
    """The points as longitude and latitude, and True; if that cannot be, as they are, and False.

    With no `crs`, points that fit on the globe are taken to be degrees already.
    """
    if not points:
        return points, False
    converted = points
    if crs and not crs.lower().endswith(("4326", "crs84")):
        from pyproj import Transformer
        from pyproj.exceptions import ProjError

        try:
            transformer = Transformer.from_crs(crs, "EPSG:4326", always_xy=True)
        except ProjError:
            return points, False
        converted = [(lon, lat) for lon, lat in transformer.itransform(points)]
    fits = all(abs(lon) <= 180 and abs(lat) <= 90 for lon, lat in converted)
    return converted if fits else points, fits


def bent_shapes(
    lines: Mapping[str, Sequence[Point]], crs: str | None
) -> dict[str, tuple[Point, ...]]:
    """The lines that have more points than their two ends, in degrees if there is a `crs`."""
    bent = {id_: line for id_, line in lines.items() if len(line) > 2}
    points = iter(in_degrees([point for line in bent.values() for point in line], crs)[0])
    return {id_: tuple(next(points) for _ in line) for id_, line in bent.items()}


def length_m(points: Sequence[Point], geographic: bool) -> float:
    if not geographic:
        return sum(math.dist(*step) for step in pairwise(points))
    narrowing = math.cos(math.radians(points[0][1]))
    steps = ((narrowing * (x2 - x1), y2 - y1) for (x1, y1), (x2, y2) in pairwise(points))
    return METRES_PER_DEGREE * sum(math.hypot(*step) for step in steps)


def junction_name(streets: Counter[str]) -> str | None:
    """After its two weightiest streets."""
    return " / ".join(sorted(streets, key=lambda street: (-streets[street], street))[:2]) or None


def link_id(source: str, target: str, seen: Counter[tuple[str, str]]) -> str:
    """After its two ends, which are counted in `seen`. Parallel links are numbered."""
    earlier = seen[source, target]
    seen[source, target] += 1
    return f"{source}-{target}" + (f"-{earlier}" if earlier else "")
