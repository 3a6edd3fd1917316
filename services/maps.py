"""Zones and communities as files to look at: GeoJSON, and one-file pages with Plotly inside."""

import colorsys
import json
import math
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.io import to_html

from ..streaming.network import Link, Network, Node, Point
from ..streaming.readers.networks.geography import METRES_PER_DEGREE


class MapTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


# Okabe and Ito's colours, which most colour-blind people can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#333333")
BORDER_COLOUR = "#b0b5bd"


@dataclass(frozen=True)
class Layers:
    nodes: list[tuple[Node, str | None]]
    links: list[tuple[Link, Sequence[Point], str | None]]
    """With its course, and its zone: None between two zones."""
    colours: dict[str, str]
    """By zone, in the order of the legend."""
    geographic: bool

    @classmethod
    def of(cls, network: Network, zones: Mapping[str, str], *, segments: bool = False) -> "Layers":
        """`zones` is by node id or, for `segments`, by link id. The unplaced are left out."""
        at = {node.id: node.position for node in network.nodes if node.position}

        def zone_of(link: Link) -> str | None:
            if segments:
                return zones.get(link.id)
            zone = zones.get(link.source)
            return zone if zone == zones.get(link.target) else None

        ordered = sorted(set(zones.values()), key=lambda zone: (len(zone), zone))
        return cls(
            []
            if segments
            else [(node, zones.get(node.id)) for node in network.nodes if node.position],
            [
                (
                    link,
                    network.shapes.get(link.id, (at[link.source], at[link.target])),
                    zone_of(link),
                )
                for link in network.links
                if link.source in at and link.target in at
            ],
            {zone: _colour(number) for number, zone in enumerate(ordered)},
            network.geographic,
        )


def _colour(number: int) -> str:
    if number < len(COLOURS):
        return COLOURS[number]
    channels = colorsys.hls_to_rgb(number * 0.382 % 1, 0.35 + number % 3 * 0.12, 0.6)
    return "#" + "".join(f"{round(255 * channel):02x}" for channel in channels)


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


MOST_SVG_POINTS = 20_000  # more are drawn by the graphics card
HOVER_CHARS = 22  # in a line: a label must fit beside a point in the middle of a phone's screen


class Key(NamedTuple):
    """A line of the legend. Plotly's own would scroll, cut long names and squeeze the map."""

    group: str
    """The `legendgroup` of the traces that it shows and hides."""
    name: str
    colour: str
    shape: str = "dot"
    angle_deg: int = 0


class Figure(NamedTuple):
    """For Plotly."""

    traces: list[dict[str, Any]]
    layout: dict[str, Any]
    keys: Sequence[Key] = ()


def hover_text(*lines: str) -> str:
    parts = (part for line in lines for part in textwrap.wrap(line, HOVER_CHARS))
    return "<br>".join(escape(part, quote=False) for part in parts)


def strokes(lines: Sequence[Sequence[Any]], kind: str = "scatter") -> dict[str, Any]:
    """One trace for many lines, with gaps between them."""
    points = [point for line in lines for point in (*line, (None, None))]
    x, y = ([point[axis] for point in points] for axis in (0, 1))
    return {"type": kind, "x": x, "y": y, "mode": "lines"}


def map_figure(layers: Layers, names: Mapping[str, str]) -> Figure:
    """`names` is what the legend calls each zone."""
    roads = defaultdict(list)
    for _, course, zone in layers.links:
        roads[zone].append(course)
    dots = defaultdict(list)
    for node, zone in layers.nodes:
        dots[zone].append(node)
    size = len(layers.nodes) or len(layers.links)
    kind = "scatter" if size < MOST_SVG_POINTS else "scattergl"
    diameter = max(3, 15 - 3 * math.log10(size))

    def trace(lines: Sequence[Sequence[Any]], zone: str | None, **style: Any) -> dict[str, Any]:
        return strokes(lines, kind) | {"legendgroup": f"zone {zone or ''}"} | style

    traces = []
    for zone in (None, *layers.colours):
        line = {"color": layers.colours.get(zone or "", BORDER_COLOUR), "width": 1 if dots else 3}
        text, hover = hover_text(names.get(zone or "", "")), "skip" if dots else "text"
        traces.append(trace(roads[zone], zone, line=line, text=text, hoverinfo=hover))
    for zone, colour in layers.colours.items():
        if nodes := dots.get(zone):
            places = (f"{n.id}: {n.name}" if n.name else n.id for n in nodes)
            texts = [hover_text(place, names[zone].partition(":")[0]) for place in places]
            marker = {"color": colour, "size": diameter}
            dotted = trace([[n.position for n in nodes]], zone, mode="markers", marker=marker)
            traces.append(dotted | {"text": texts, "hoverinfo": "text"})
    sizes = Counter(row[-1] for row in layers.nodes or layers.links)
    keys = [
        Key(f"zone {zone}", f"{names[zone]} ({sizes[zone]:,})", colour)
        for zone, colour in layers.colours.items()
    ]

    # Left to itself, Plotly gives a straight east-west corridor a height of two degrees.
    points = [point for trace in traces for point in zip(trace["x"], trace["y"], strict=True)]
    (west, south), (east, north) = (
        [end(point[axis] for point in points if point[0] is not None) for axis in (0, 1)]
        for end in (min, max)
    )
    margin = max(east - west, north - south) / 25 or 1
    ratio = 1 / math.cos(math.radians((south + north) / 2)) if layers.geographic else 1
    across, up = [west - margin, east + margin], [south - margin, north + margin]
    layout = {
        "meta": {"xaxis.range": across, "yaxis.range": up},  # the whole map, for printing
        "xaxis": {"visible": False, "range": across},
        "yaxis": {"visible": False, "range": up, "scaleanchor": "x", "scaleratio": ratio},
        "margin": {"t": 30, "b": 0, "l": 0, "r": 0},
        "dragmode": "pan",
        "showlegend": False,
    }
    return Figure(traces, layout, keys)


def page(
    figure: Figure, title: str, lines: Sequence[str], template: str = "map_page.html", **parts: Any
) -> str:
    """The plain template shows any `tables` below the figure; another may extend it."""
    shared = {"font": {"family": "system-ui, sans-serif", "size": 14}, "hovermode": "closest"}
    plot = to_html(
        {
            "data": figure.traces,
            "layout": figure.layout | shared | {"hoverlabel": {"namelength": -1}},
        },
        # The wheel scrolls the page, unless the figure is all that there is.
        config={
            "displaylogo": False,
            "scrollZoom": not any(parts.values()),
            "showSendToCloud": False,
        },
        full_html=False,
        validate=False,
        div_id="figure",
    )
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    context = {"title": title, "lines": lines, "plot": plot, "keys": figure.keys, "tables": ()}
    return templates.get_template(template).render(context | parts)
