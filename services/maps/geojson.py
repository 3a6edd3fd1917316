"""Maps as GeoJSON."""

import json
from typing import Any

from ...streaming.network.geojson import METRES_PER_DEGREE
from .layers import Layers


def zones_geojson(layers: Layers) -> str:
    """A Point for each node or, for segments, a line for each link."""

    def zoned(kind: str, coordinates: Any, **properties: str | None) -> dict[str, Any]:
        colour = layers.colours.get(properties["zone"] or "")
        return feature(layers, kind, coordinates, properties | {"colour": colour})

    return collection(
        [zoned("Point", n.position, node=n.id, zone=zone, name=n.name) for n, zone in layers.nodes]
        or [zoned("LineString", line, node=link.id, zone=zone) for link, line, zone in layers.links]
    )


def feature(
    layers: Layers, kind: str, coordinates: Any, properties: dict[str, Any]
) -> dict[str, Any]:
    """GeoJSON knows only degrees, so a network that is nowhere on Earth is put beside 0° N 0° E."""

    def degrees(part: Any) -> Any:
        if isinstance(part, float | int):
            return round(part / (1 if layers.geographic else METRES_PER_DEGREE), 7)
        return [degrees(inner) for inner in part]

    geometry = {"type": kind, "coordinates": degrees(coordinates)} if coordinates else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def collection(features: list[dict[str, Any]]) -> str:
    document = {"type": "FeatureCollection", "features": features}
    return json.dumps(document, ensure_ascii=False) + "\n"
