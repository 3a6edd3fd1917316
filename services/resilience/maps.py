"""Communities as GeoJSON, and as a page with the hazards."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from ...models.arrays import Floats
from ...streaming.readers.hazards import Hazard, Shapes
from ..maps import (
    Figure,
    Key,
    Layers,
    MapTable,
    collection,
    feature,
    hover_text,
    map_figure,
    page,
    strokes,
)
from .findings import Findings
from .profiles import Profile

HAZARD_COLOURS = ("#4a78d0", "#e0705a", "#8c5abe", "#8a8a3c", "#5b6b7a")
HATCHES = (("/", 135), ("\\", 45), ("|", 90), ("-", 0))  # for Plotly, and as CSS has the angle
CRITICAL_COLOUR, CUT_OFF_COLOUR = "#111", "#b00020"
LABEL_SHARE = 0.03  # of the map's width: about how far a label lies from its mark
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
    traces, layout, keys = map_figure(
        layers, {zone: f"Community {zone}" for zone in layers.colours}
    )
    (west, east), (south, north) = layout["xaxis"]["range"], layout["yaxis"]["range"]
    width = max(east - west, north - south)
    frame = shapely.box(west - width, south - width, east + width, north + width)
    areas, hazard_keys = _hazards(hazards, frame, width * FINEST_SHARE)
    lost, index = findings.exposure.closures[-1].cut_off, findings.exposure.places.index
    stranded = [node.position for node, _ in layers.nodes if lost[index[node.id]]]
    kind, diameter = traces[-1]["type"], traces[-1]["marker"]["size"]
    rings = strokes([stranded], kind) | {
        "legendgroup": "cut off",
        "mode": "markers",
        "marker": {"symbol": "circle-open", "color": CUT_OFF_COLOUR, "size": diameter + 6},
        "hoverinfo": "skip",
    }
    keys = [
        *hazard_keys,
        Key("critical", "Critical links, marked as in the table", CRITICAL_COLOUR, "diamond"),
        Key("cut off", f"Cut off ({len(stranded):,})", CUT_OFF_COLOUR, "ring"),
        *keys,
    ]
    traces = [*areas, *traces, rings, *_critical_links(layers, profiles, kind, width)]
    return page(Figure(traces, layout, keys), title, lines, tables=tables)


def _hazards(
    hazards: Sequence[Hazard], frame: Any, finest: float
) -> tuple[list[dict[str, Any]], list[Key]]:
    """Each is hatched its own way, so that it shows through another. The largest is drawn first."""
    traces, keys = [], []
    for number, hazard in enumerate(sorted(hazards, key=lambda h: -shapely.area(h.polygons).sum())):
        colour, group = HAZARD_COLOURS[number % len(HAZARD_COLOURS)], f"hazard {number}"
        hatch, angle_deg = HATCHES[number % len(HATCHES)]
        style = {
            "legendgroup": group,
            "fill": "toself",
            "fillpattern": {"shape": hatch, "fgcolor": colour, "size": 6, "solidity": 0.2},
            "fillcolor": "rgba(0, 0, 0, 0)",
            "line": {"color": colour, "width": 1},
            "hoverinfo": "skip",
        }
        traces.append(strokes(_outline(hazard.polygons, frame, finest)) | style)
        keys.append(Key(group, hazard.name, colour, "hatch", angle_deg))
    return traces, keys


def _critical_links(
    layers: Layers, profiles: Sequence[Profile], kind: str, width: float
) -> list[dict[str, Any]]:
    """One may be a few metres long, so each has a mark too."""
    course_of = {link: course for link, course, _ in layers.links}
    placed = [
        (
            course_of[line.link],
            mark,
            hover_text(f"{mark}: {line.name}", f"{line.trips:.0%} of trips"),
        )
        for profile in profiles
        for mark, line in zip(profile.marks, profile.lifelines, strict=True)
        if line.link in course_of
    ]
    if not placed:
        return []
    courses, marks, texts = zip(*placed, strict=True)
    halfway = shapely.line_interpolate_point(
        [*map(shapely.LineString, courses)], 0.5, normalized=True
    )
    middles = shapely.get_coordinates(halfway)
    line = {"line": {"color": CRITICAL_COLOUR, "width": 6}, "hoverinfo": "skip"}
    outline = {"color": "#fff", "width": 1.5}
    marked = {
        "mode": "markers+text",
        "marker": {"symbol": "diamond", "color": CRITICAL_COLOUR, "size": 12, "line": outline},
        "text": marks,
        "textposition": _sides(middles, width * LABEL_SHARE),
        "textfont": {"color": CRITICAL_COLOUR, "weight": "bold"},
        "cliponaxis": False,
        "hovertext": texts,
        "hoverinfo": "text",
    }
    return [
        strokes(lines, kind) | style | {"legendgroup": "critical"}
        for lines, style in ((courses, line), ([middles.tolist()], marked))
    ]


def _sides(marks: Floats, reach: float) -> list[str]:
    """For each mark in turn, where its label is farthest from the other marks and labels."""
    names = "top right", "top left", "bottom right", "bottom left"
    offsets = reach * np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)])
    labels, sides = marks.copy(), []
    for at, mark in enumerate(marks):
        others = np.delete(np.stack((marks, labels)), at, 1).reshape(-1, 1, 2)
        room = np.linalg.norm(others - mark - offsets, axis=2).min(0, initial=3 * reach)
        labels[at] += offsets[room.argmax()]
        sides.append(names[room.argmax()])
    return sides


def _outline(polygons: Shapes, frame: Any, finest: float) -> list[list[list[float]]]:
    """The area's rings within a frame. Holes wind the other way, which leaves them unfilled."""
    area = shapely.union_all(shapely.intersection(shapely.simplify(polygons, finest), frame))
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(area)))
    return [np.round(shapely.get_coordinates(ring), 7).tolist() for ring in rings]
