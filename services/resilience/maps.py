"""Communities as GeoJSON, and as a page with the hazards."""

from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
import shapely

from ...streaming.readers.hazards import Hazard, Shapes
from ..maps import Layers, MapTable, collection, feature, map_figure, page, strokes
from .findings import Findings
from .profiles import Profile

HAZARD_TINTS = ("70, 110, 200", "220, 90, 60", "140, 90, 190", "120, 120, 60")
FINEST_SHARE = 1e-4  # of the map's width: no smaller detail of a hazard is drawn


def communities_geojson(layers: Layers, findings: Findings, profiles: Sequence[Profile]) -> str:
    """A feature for each node, each critical link and each community; `kind` tells which."""
    exposure, features = findings.exposure, []
    for node, _ in layers.nodes:
        at = exposure.places.index[node.id]
        number = int(findings.labels[at]) + 1
        about: dict[str, Any] = {"node": node.id, "name": node.name}
        for closure in exposure.closures:
            about[f"{closure.name}: distance_m"] = round(float(closure.distances_m[at]), 1)
            about[f"{closure.name}: cut_off"] = bool(closure.cut_off[at])
        about |= {
            "betweenness": float(f"{exposure.centrality.betweenness[at]:.5g}"),
            "closeness": float(f"{exposure.centrality.closeness[at]:.5g}"),
            "degree": int(exposure.centrality.degree[at]),
        }
        features.append(
            feature(layers, "Point", node.position, _tags(layers, "node", number) | about)
        )

    courses, roads = {link: course for link, course, _ in layers.links}, defaultdict(list)
    for _, course, zone in layers.links:
        roads[zone].append(course)
    for profile in profiles:
        for line in profile.lifelines:
            about = _tags(layers, "critical_link", profile.number) | line._asdict()
            about["link"] = line.link.id
            features.append(feature(layers, "LineString", courses.get(line.link), about))
        about = _tags(layers, "community", profile.number)
        about |= {"nodes": profile.nodes, "summary": profile.summary}
        for stake in profile.stakes:
            about |= {f"{stake.hazard}: {key}": getattr(stake, key) for key in stake._fields[1:]}
        about |= {"critical_links": ", ".join(line.link.id for line in profile.lifelines)}
        about |= profile.traffic._asdict() if profile.traffic else {}
        features.append(feature(layers, "MultiLineString", roads[str(profile.number)], about))
    return collection(features)


def _tags(layers: Layers, kind: str, number: int) -> dict[str, Any]:
    return {"kind": kind, "community": number, "colour": layers.colours[str(number)]}


def communities_page(
    layers: Layers,
    findings: Findings,
    profiles: Sequence[Profile],
    hazards: Sequence[Hazard],
    *,
    title: str,
    lines: Sequence[str],
    tables: Sequence[MapTable],
) -> str:
    traces, layout = map_figure(layers, "Community")
    (west, east), (south, north) = layout["xaxis"]["range"], layout["yaxis"]["range"]
    width = max(east - west, north - south)
    frame = shapely.box(west - width, south - width, east + width, north + width)
    areas = []
    for number, hazard in enumerate(hazards):
        tint = HAZARD_TINTS[number % len(HAZARD_TINTS)]
        style = {"fill": "toself", "fillcolor": f"rgba({tint}, 0.25)", "hoverinfo": "skip"}
        outline = _outline(hazard.polygons, frame, width * FINEST_SHARE)
        line = {"color": f"rgb({tint})", "width": 0.5}
        name = escape(hazard.name, quote=False)
        areas.append(strokes(outline) | style | {"line": line, "name": name, "legendrank": 2000})

    exposure, courses = findings.exposure, {link: course for link, course, _ in layers.links}
    critical = [
        (course, f"{line.name}: {line.trips:.0%} of community {profile.number}'s trips")
        for profile in profiles
        for line in profile.lifelines
        if (course := courses.get(line.link))
    ]
    lost = exposure.closures[-1].cut_off
    stranded = [n.position for n, _ in layers.nodes if lost[exposure.places.index[n.id]]]
    kind, diameter = traces[-1]["type"], traces[-1]["marker"]["size"]
    marks = [
        strokes([course for course, _ in critical], kind)
        | {
            "name": "Critical links",
            "line": {"color": "#111", "width": 6},
            "text": [escape(text, quote=False) for at, text in critical for _ in (*at, None)],
            "hoverinfo": "text",
        },
        strokes([stranded], kind)
        | {
            "name": f"Cut off ({len(stranded):,})",
            "mode": "markers",
            "marker": {"symbol": "circle-open", "color": "#b00020", "size": diameter + 6},
            "hoverinfo": "skip",
        },
    ]
    return page(areas + traces + marks, layout, title, lines, tables)


def _outline(polygons: Shapes, frame: Any, finest: float) -> list[list[list[float]]]:
    """The area's rings within a frame. Holes wind the other way, which leaves them unfilled."""
    area = shapely.union_all(shapely.intersection(shapely.simplify(polygons, finest), frame))
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    return [np.round(shapely.get_coordinates(ring), 7).tolist() for ring in rings]
