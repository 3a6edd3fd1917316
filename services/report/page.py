"""Gathering a report's parts, and filling the template with them."""

from collections import Counter
from contextlib import suppress
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ...models.incidents.watch import watches
from ...models.measures import Measure
from ...models.timeline import (
    ANNOUNCED,
    HINDSIGHT,
    VERDICT_NAMES,
    Stay,
    between,
    transition_counts,
    with_data,
)
from ...streaming.errors import StateError
from ...streaming.events import NETWORK, AnomalyStarted, Episode, IncidentStarted, UnusualStarted
from ...streaming.queries.forecast import forecast_record
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from ...streaming.store.versions import Edits, Zonings
from ...streaming.ticks import Approach
from ..output import duration
from ..views.cards import mode_cards, usual_day
from ..views.colours import colour_of
from ..views.measures import unit_of
from ..views.plan_review import Review, review
from ..views.streets import approach_labels
from ..views.window_plot import WindowMap, window_map
from . import strips
from .best_table import best_table
from .episodes import episodes_in, faults
from .period import Period
from .rank_and_compare import along, marked_changes, worst_places
from .timelines import PeriodModes, seconds_in

MAP_SIZE = (440, 330)
SEAM_S = 900  # and two ticks: so much of the other source lies where a run starts or stops


def render(store: Store, period: Period) -> str:
    snapshot, network, calendar = Snapshot.of(store), store.network(), period.calendar
    site, library, names = snapshot.site, snapshot.library, snapshot.names
    lines, streets = PeriodModes.of(store, snapshot, period), network.names if network else {}
    stays, scopes = lines.visits, {NETWORK: "Network"} | Zonings(store).all_names()
    ways = approach_labels(store)
    announced_as = {stay.mode: stay.name for own in lines.shown.values() for stay in own}
    unusual = episodes_in(store, UnusualStarted, period)
    incidents = episodes_in(store, IncidentStarted, period)
    live_s, hindsight_s = lines.seconds(ANNOUNCED), lines.seconds(HINDSIGHT)
    if min(live_s, hindsight_s) <= 2 * (site.tick_s or 0) + SEAM_S:
        live_s, hindsight_s = (live_s, 0) if live_s >= hindsight_s else (0, hindsight_s)
    table = best_table(library.areas[NETWORK], lines.hindsight, period) if library else None
    usual = table.planned if table else []
    if library and live_s and period.is_shift:  # announcements lag, and so must their match
        spans = (s for day in period.days for s in usual_day(store, day, NETWORK, library).stays)
        usual = [Stay(int(s.start.timestamp()), int(s.end.timestamp()), s.mode) for s in spans]
        usual = between(usual, period.start, period.end)
    time_s, counts = seconds_in(stays), transition_counts(stays)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "colour": colour_of,
        "duration": lambda seconds: duration(seconds).replace(" ", "\N{NO-BREAK SPACE}"),
        "percent": _percent,
        "amount": lambda value: f"{value:,.0f}" if value >= 10 else f"{value:.1f}",
        "when": lambda time: f"{(at := calendar.local(time)):%a} {at.day} {at:%b %H:%M}",
        "current": names.id,
        "name": lambda mode: names.name(mode, announced_as.get(mode, "")),
        "scope": lambda scope: scopes.get(scope, scope),
        "street": lambda intersection: streets.get(intersection, intersection),
        "way": lambda at: ways.get(Approach(at.intersection, at.approach), at.approach),
        "example_bars": lambda example: strips.example_bars(example, calendar),
        "along": along,
        "table_bars": strips.table_bars,
    }
    return templates.get_template("report.html").render(
        version=version("modewatch"),
        site=site,
        site_name=site.name or store.folder.resolve().name,
        unit=unit_of(site),
        period=period,
        live_s=live_s,
        hindsight_s=hindsight_s,
        marked=any(stay.source == HINDSIGHT for stay in with_data(lines.shown[NETWORK])),
        day_axis=strips.DAY_AXIS,
        time_s=time_s,
        visits=Counter(stay.mode for stay in stays),
        modes=sorted(time_s, key=lambda mode: (mode in VERDICT_NAMES, len(mode), mode)),
        verdicts=VERDICT_NAMES,
        counts=counts,
        changes=sum(not {a.mode, b.mode} & {"no_data", "learning"} for a, b in pairwise(stays)),
        zones={scope: seconds_in(s) for scope, s in lines.shown.items() if scope != NETWORK},
        unusual=unusual,
        incidents=incidents,
        shows_incidents=watches(site.measure, site.tick_s or 0),
        anomalies=episodes_in(store, AnomalyStarted, period),
        units={measure: unit_of(site, measure) for measure in Measure},
        faults=faults(store, snapshot, period),
        records=forecast_record(store, lines.announced, period.start, period.end),
        table=table,
        worst=worst_places(store, period),
        changes_marked=marked_changes(store, period),
        plan_review=_plan_review(store, period, lines.hindsight),
        edits=[e for e in Edits(store).log()[::-1] if period.start <= e.time < period.end],
        cards=mode_cards(store, NETWORK, library) if library else None,
        map=_map(store) if library else None,
        **_calendar(lines, scopes, unusual, incidents, usual, period),
    )


def _calendar(
    lines: PeriodModes,
    scopes: dict[str, str],
    unusual: list[Episode[UnusualStarted]],
    incidents: list[Episode[IncidentStarted]],
    usual: list[Stay],
    period: Period,
) -> dict[str, Any]:
    odd = {scope: [e for e in unusual if e.event.scope == scope] for scope in lines.shown}
    if not period.is_shift:
        rows = strips.calendar_strips(lines.shown[NETWORK], odd[NETWORK], incidents, period)
        return {"axis": strips.DAY_AXIS, "strips": rows, "zone_strips": []}
    network, *zones = (
        strips.shift_strip(
            scopes.get(scope, scope),
            stays,
            period,
            odd[scope],
            incidents * (scope == NETWORK),
        )
        for scope, stays in lines.shown.items()
    )
    rows = [network, strips.shift_strip("Usually", usual, period)] if usual else [network]
    return {"axis": strips.shift_axis(period), "strips": rows, "zone_strips": zones}


def _plan_review(store: Store, period: Period, hindsight: list[Stay]) -> Review | None:
    """None for a shift, and without a timetable or modes."""
    if not period.is_shift:
        with suppress(StateError):
            return review(store, period.start, period.end, hindsight=hindsight)
    return None


def _map(store: Store) -> dict[str, Any] | None:
    """The windows, and the middle of each mode, in the picture's own coordinates."""
    try:
        windows: WindowMap = window_map(store)
    except StateError:  # a frozen library can outlive its history
        return None
    points, modes = np.array([windows.x, windows.y]).T * (1, -1), np.array(windows.mode)
    points = (points - points.min(0)) / np.maximum(np.ptp(points, axis=0), 1e-9)
    points = ((0.05 + 0.9 * points) * MAP_SIZE).round(1)
    return {
        "size": MAP_SIZE,
        "explained": windows.explained,
        "dots": {mode: points[modes == mode].tolist() for mode in dict.fromkeys(windows.mode)},
        "middles": {
            mode: np.median(points[modes == mode], 0).round(1).tolist()
            for mode in sorted({*windows.mode} - {*VERDICT_NAMES})
        },
    }


def _percent(share: float) -> str:
    """Neither 0% nor 100% unless it is so."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"
