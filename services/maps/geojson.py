"""Zones as GeoJSON."""

import json
from typing import Any

from ...streaming.network.geography import Point
from ...streaming.network.geojson import METRES_PER_DEGREE
from .layers import Layers


def zones_geojson(layers: Layers) -> str:
    """A Point for each node or, for segments, a line for each link.

    GeoJSON knows only degrees, so a network that is nowhere on Earth is put beside 0° N 0° E.
    """

    def degrees(point: Point) -> list[float]:
        return [
            round(value / (1 if layers.geographic else METRES_PER_DEGREE), 7) for value in point
        ]

    def feature(kind: str, coordinates: Any, **properties: str | None) -> dict[str, Any]:
        properties["colour"] = layers.colours.get(properties["zone"] or "")
        geometry = {"type": kind, "coordinates": coordinates}
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features = [
        feature("Point", degrees(node.position), node=node.id, zone=zone, name=node.name)
        for node, zone in layers.nodes
        if node.position
    ] or [
        feature("LineString", [degrees(start), degrees(end)], node=link.id, zone=zone)
        for link, start, end, zone in layers.links
    ]
    return (
        json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False) + "\n"
    )
