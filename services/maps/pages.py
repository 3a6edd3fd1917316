"""One-file pages with Plotly inside: maps, and the sweep over k and α."""

import math
from collections import defaultdict
from collections.abc import Sequence
from html import escape
from typing import Any, NamedTuple

from plotly.io import to_html

from .layers import BORDER_COLOUR, COLOURS, Layers
from .tables import Table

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
    kind, diameter = (
        "scatter" if size < MOST_SVG_POINTS else "scattergl",
        max(3, 15 - 3 * math.log10(size)),
    )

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
    tables: Sequence[Table] = (),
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
