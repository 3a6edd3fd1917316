"""What a map of zones or communities shows, whichever file it goes to."""

import colorsys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...streaming.network import Link, Network, Node
from ...streaming.network.geography import Point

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
