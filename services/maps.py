"""Zones and communities as files to look at: GeoJSON, and one-file pages with Plotly inside."""

import colorsys
import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

from plotly.io import to_html

from ..streaming.network import Link, Network, Node, Point
from ..streaming.readers.networks.geography import METRES_PER_DEGREE


class MapTable(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def html(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        rows = row("th", self.header) + "".join(row("td", cells) for cells in self.rows)
        return f"<table><caption>{escape(self.title)}</caption>{rows}</table>"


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
_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>
body {{ display: flex; flex-direction: column; height: 100vh; margin: 0; color: #1a202b;
  font: 15px/1.4 system-ui, sans-serif; }}
header {{ padding: 1rem 1.5rem 0; }}
h1, p {{ margin: 0; }}
h1 {{ font-size: 1.3rem; }}
p {{ color: #596273; }}
main, main > div {{ flex: 1; height: 100%; min-height: 0; }}
main.above {{ flex: none; height: 75vh; }}
footer {{ display: flex; flex: none; flex-wrap: wrap; align-items: start; gap: 1.5rem 3rem;
  padding: 1.5rem; }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; }}
caption {{ font-weight: 600; text-align: left; }}
th, td {{ padding: 0.2rem 1rem 0.2rem 0; border-bottom: 1px solid #dde1e7; text-align: left; }}
th {{ color: #596273; font-weight: 500; }}
</style>
<header><h1>{title}</h1>{lines}</header>
<main class="{place}">{figure}</main>
{tables}
</html>
"""


class SweepRow(NamedTuple):
    k: int
    alpha: float
    connected: bool
    zones: int
    tvn: float
    connectivity: float
    objective: float


def map_page(layers: Layers, title: str, lines: Sequence[str]) -> str:
    return page(*map_figure(layers, "Zone"), title, lines)


def strokes(lines: Sequence[Sequence[Any]], kind: str = "scatter") -> dict[str, Any]:
    """One trace for many lines, with gaps between them."""
    points = [point for line in lines for point in (*line, (None, None))]
    x, y = ([point[axis] for point in points] for axis in (0, 1))
    return {"type": kind, "x": x, "y": y, "mode": "lines"}


def map_figure(layers: Layers, noun: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Plotly's traces and layout. `noun` is what the legend calls a group."""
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
        name = f"{noun} {escape(zone or '')}"
        return strokes(lines, kind) | {"name": name, "legendgroup": zone} | style

    traces = []
    for zone in (None, *layers.colours):
        line = {"color": layers.colours.get(zone or "", BORDER_COLOUR), "width": 1 if dots else 3}
        shown, hover = not dots and zone is not None, "skip" if dots else "name"
        traces.append(trace(roads[zone], zone, line=line, showlegend=shown, hoverinfo=hover))
    for zone, colour in layers.colours.items():
        if nodes := dots.get(zone):
            texts = [escape(f"{n.id}: {n.name}" if n.name else n.id, quote=False) for n in nodes]
            marker = {"color": colour, "size": diameter}
            dotted = trace([[n.position for n in nodes]], zone, mode="markers", marker=marker)
            name = f"{dotted['name']} ({len(nodes):,})"
            traces.append(dotted | {"text": texts, "hoverinfo": "text+name", "name": name})

    # Left to itself, Plotly gives a straight east-west corridor a height of two degrees.
    points = [point for trace in traces for point in zip(trace["x"], trace["y"], strict=True)]
    (west, south), (east, north) = (
        [end(point[axis] for point in points if point[0] is not None) for axis in (0, 1)]
        for end in (min, max)
    )
    margin = max(east - west, north - south) / 50 or 1
    ratio = 1 / math.cos(math.radians((south + north) / 2)) if layers.geographic else 1
    layout = {
        "xaxis": {"visible": False, "range": [west - margin, east + margin]},
        "yaxis": {
            "visible": False,
            "range": [south - margin, north + margin],
            "scaleanchor": "x",
            "scaleratio": ratio,
        },
        "margin": {"t": 30, "b": 20, "l": 20, "r": 20},
        "dragmode": "pan",
    }
    return traces, layout


def sweep_page(rows: Sequence[SweepRow], title: str) -> str:
    traces = []
    for number, k in enumerate(sorted({row.k for row in rows})):
        for connected in (False, True):
            own = [row for row in rows if (row.k, row.connected) == (k, connected)]
            symbol = "diamond" if connected else "circle"
            traces.append({
                "x": [row.connectivity for row in own],
                "y": [row.tvn for row in own],
                "text": [f"α = {row.alpha}" for row in own],
                "name": f"k = {k}" + (", connected" if connected else ""),
                "legendgroup": k,
                "mode": "markers" if connected else "lines+markers",
                "line": {"color": COLOURS[number % len(COLOURS)]},
                "marker": {"symbol": symbol, "size": [6 + 10 * row.alpha for row in own]},
            })  # fmt: skip
    layout = {
        "xaxis": {"title": {"text": "Connectivity (higher is better)"}, "tickformat": ".0%"},
        "yaxis": {"title": {"text": "TVn: variance left within zones (lower is better)"}},
        "margin": {"t": 30},
    }
    legend = "Larger markers have a larger α. Diamonds are zones that are held connected."
    return page(traces, layout, title, [legend])


def page(
    traces: list[Any],
    layout: dict[str, Any],
    title: str,
    lines: Sequence[str],
    tables: Sequence[MapTable] = (),
) -> str:
    shared = {"font": {"family": "system-ui, sans-serif", "size": 14}, "hovermode": "closest"}
    figure = to_html(
        {"data": traces, "layout": layout | shared | {"hoverlabel": {"namelength": -1}}},
        config={"displaylogo": False, "scrollZoom": True, "showSendToCloud": False},
        full_html=False,
        validate=False,
        div_id="figure",
    )
    paragraphs = "".join(f"<p>{escape(line)}</p>" for line in lines)
    below = f"<footer>{''.join(table.html() for table in tables)}</footer>" if tables else ""
    return _PAGE.format(
        title=escape(title),
        lines=paragraphs,
        figure=figure,
        tables=below,
        place="above" if tables else "alone",
    )
