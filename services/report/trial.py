"""A trial in SUMO, in words and as a picture of both days."""

from collections.abc import Sequence
from html import escape
from statistics import fmean
from typing import Any

import numpy as np

from ...models.timeline import Stay
from ...simulators.trial import Day, Trial
from ..maps import Figure, page
from ..views.colours import PALETTE, colour_of

BY_MODE = "By mode"
POINTS = 72  # along a line of delay
_LINES = "#6b788c", "#1f5fd0"


def finding(trial: Trial) -> str:
    saved_s, before_s = fmean(trial.saved_s), fmean(day.delay_s for day in trial.baseline)
    size = f"{abs(saved_s):.1f} s a trip, or {abs(saved_s) / (before_s or 1):.0%}"
    said = f"Switching by mode {'saved' if saved_s >= 0 else 'added'} {size}"
    if (margin_s := trial.margin_s) is None:
        return f"{said}. One seed cannot say how much of that is chance."
    chance = ", so it may be chance" * (margin_s >= abs(saved_s))
    return f"{said}. The 95% interval is ±{margin_s:.1f} s{chance}."


def trial_page(trial: Trial, baseline: str) -> str:
    """`baseline` is what that side is called."""
    sides, first = {baseline: trial.baseline, BY_MODE: trial.modes}, trial.modes[0]
    start, end = first.programs[0][0], max(day.end for days in sides.values() for day in days)
    edges = np.arange(start, end, step_s := 60 * max(5, (end - start) // 60 // POINTS))

    def clock(time: float) -> str:
        return f"{trial.calendar.local(int(time)):%F %T}"

    def line(name: str, days: Sequence[Day], colour: str) -> dict[str, Any]:
        part = np.concatenate([edges[1:].searchsorted(day.starts, "right") for day in days])
        totals = np.bincount(part, np.concatenate([day.delays_s for day in days]))
        some = np.flatnonzero(trips := np.bincount(part))
        x, y = [*map(clock, edges[some] + step_s / 2)], (totals[some] / trips[some]).round(1)
        return {"type": "scatter", "name": name, "x": x, "y": y.tolist(), "line": {"color": colour}}

    def strip(name: str, stays: Sequence[Stay], colours: Sequence[str]) -> dict[str, Any]:
        return {
            "type": "bar",
            "orientation": "h",
            "yaxis": "y2",
            "y": [name] * len(stays),
            "base": [clock(stay.start) for stay in stays],
            "x": [1000 * ((stay.end or end) - stay.start) for stay in stays],
            "text": [escape(stay.name or stay.mode) for stay in stays],
            "marker": {"color": colours, "line": {"color": "white", "width": 1}},
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "hoverinfo": "text",
            "showlegend": False,
        }

    traces = [line(*side, colour) for side, colour in zip(sides.items(), _LINES, strict=True)]
    traces.append(strip("Mode", first.modes, [colour_of(stay.mode) for stay in first.modes]))
    names = sorted({stay.mode for days in sides.values() for stay in days[0].plans})
    for name, days in reversed(sides.items()):
        plans = days[0].plans
        colours = [PALETTE[-1 - names.index(stay.mode) % len(PALETTE)] for stay in plans]
        traces.append(strip(f"Plan {name.lower()}", plans, colours))
    layout = {
        "barmode": "overlay",
        "xaxis": {"type": "date", "anchor": "y2", "range": [clock(start), clock(end)]},
        "yaxis": {"domain": [0.3, 1], "rangemode": "tozero", "title": {"text": "Delay (s a trip)"}},
        "yaxis2": {"domain": [0, 0.25], "autorange": "reversed", "automargin": True},
        "legend": {"orientation": "h", "y": 1.06},
        "margin": {"t": 30},
    }
    seeds = "Delay goes by when a trip was to start, over all seeds. The bars are the first seed's."
    return page(Figure(traces, layout), "Trial of switching plans by mode", [finding(trial), seeds])
