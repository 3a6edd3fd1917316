"""The map of a partition, with a card for each zone."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from ...models.arrays import Floats
from ...streaming.network import Network
from ...streaming.refit.zones import zone_names
from ..maps import Layers, map_figure, page
from .portraits import DAYS, UsualDays, portrait


def zones_page(
    layers: Layers,
    network: Network,
    zones: Mapping[str, str],
    days: UsualDays | None,
    *,
    title: str,
    lines: Sequence[str],
) -> str:
    """`zones` is by node id or, if the layers are of segments, by link id."""
    ends = {} if layers.nodes else {link.id: (link.source, link.target) for link in network.links}
    places = days.places if days else ()
    nodes: dict[str, set[str]] = defaultdict(set)
    for place, zone in zones.items():
        nodes[zone].update(ends.get(place, (place,)))
    monitored = {node for place in places for node in ends.get(place, (place,))}
    of_series = np.array([zones.get(place, "") for place in places], str)
    cards = []
    for zone, colour in layers.colours.items():
        inside = of_series == zone
        name = zone_names(dict.fromkeys(nodes[zone], zone), network, monitored)[zone]
        card: dict[str, Any] = {"id": zone, "name": name, "colour": colour, "portrait": None}
        if days and (found := portrait(days, inside, ~inside & (of_series != ""))):
            place = places[found.heaviest]
            where = " to ".join(network.names.get(end, end) for end in ends.get(place, (place,)))
            card |= {"portrait": found, "heaviest": where}
        cards.append(card)

    figure = map_figure(
        layers, {card["id"]: f"Zone {card['id']}: {card['name']}" for card in cards}
    )
    placed = {row[-1] for row in layers.nodes or layers.links}
    figure.layout["annotations"] = [_label(layers, z) for z in layers.colours if z in placed]
    drawn = [card["portrait"] for card in cards if card["portrait"]]
    return page(
        figure,
        title,
        lines,
        template="partition/zones.html",
        cards=cards if days else [],
        days=days,
        **(_axes(np.array([(one.own, one.rest) for one in drawn])) if drawn else {}),
    )


def _label(layers: Layers, zone: str) -> dict[str, Any]:
    """Its id, on the zone itself even if that is a ring, so that colour is not the only cue."""
    points = np.array(
        [node.position for node, own in layers.nodes if own == zone]
        or [course[0] for _, course, own in layers.links if own == zone]
    )
    x, y = points[np.linalg.norm(points - points.mean(0), axis=1).argmin()].tolist()
    style = {"bgcolor": "#fff", "bordercolor": layers.colours[zone], "borderwidth": 2}
    return {"x": x, "y": y, "text": escape(zone), "showarrow": False, "yshift": 18} | style


def _axes(curves: Floats) -> dict[str, Any]:
    """Shared by all zones' curves, which are (zone, own or rest, kind of day, step)."""
    seen, steps = np.isfinite(curves).sum((0, 1)) > 0, curves.shape[-1]
    hours = np.flatnonzero(seen.any(0)) * 24 / steps
    first, last = int(hours[0]), (math.ceil(hours[-1] + 24 / steps))
    top = float(np.nanmax(curves)) or 1

    def path(curve: Floats) -> str:
        """In a square of 100. It breaks where nothing was measured."""
        x = 100 * ((np.arange(steps) + 0.5) * 24 / steps - first) / (last - first)
        joined = ~np.isnan(np.append(np.nan, curve[:-1]))
        points = zip(joined, x, 100 - 100 * curve / top, strict=True)
        return "".join(
            f"{'ML'[int(on)]}{x:.1f} {y:.1f}h0" for on, x, y in points if not np.isnan(y)
        )

    return {
        "kinds": [(kind, name) for kind, name in enumerate(DAYS) if seen[kind].any()],
        "hours": {
            hour: 100 * (hour - first) / (last - first)
            for hour in range(first, last, math.ceil((last - first) / 4))
        },
        "top": f"{top:,.0f}" if top >= 10 else f"{top:.1f}",
        "path": path,
    }
