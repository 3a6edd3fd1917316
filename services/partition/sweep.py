"""The plot of `partition --sweep`: what each k and alpha gives."""

from collections.abc import Sequence
from typing import NamedTuple

from ..maps import COLOURS, Figure, page


class SweepRow(NamedTuple):
    k: int
    alpha: float
    connected: bool
    zones: int
    tvn: float
    connectivity: float
    objective: float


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
    return page(Figure(traces, layout), title, [legend])
