"""The report's worst places and its marked changes, with their plots.

Positions are percentages of a plot's width and height, from its top left.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from ...streaming.decisions import Mark
from ...streaming.errors import InputError
from ...streaming.site import DAY_S
from ...streaming.store import Store
from ...streaming.store.versions import Edits
from ..views.compare import DEFAULT_DAYS, Comparison, compare
from ..views.measures import NOUNS
from ..views.rank import Ranking, rank
from ..views.rank_and_compare import Judged, measures_of
from .period import Period
from .strips import DAY_AXIS

MOST_MARKS = 5  # the latest
MOST_APPROACHES = 12  # of a comparison

Point = tuple[float, float]


@dataclass(frozen=True)
class Plot:
    title: str
    lines: dict[str, list[Point]]
    levels: list[tuple[float, str]]
    axis: list[tuple[float, str]]


class Worst(NamedTuple):
    noun: str
    ranking: Ranking
    plot: Plot


class Judgement(NamedTuple):
    mark: Mark
    comparison: Comparison | None
    """None until there is history on both sides."""
    plots: Sequence[Plot] = ()
    rows: Sequence[Judged] = ()
    reach_pct: float = 1
    """Of the intervals that are drawn, to either side of zero."""


def worst_places(store: Store, period: Period) -> Iterator[Worst]:
    """For each measure that was read in the period."""
    since, until = map(period.calendar.local, (period.start, period.end))
    for measure in measures_of(store):
        with suppress(InputError):
            found = rank(store, since=since, until=until, measure=measure)
            lines: dict[str, list[Point]] = {}
            for hour in sorted(found.hours, key=lambda h: (-h.days, h.hour)):
                lines.setdefault(hour.day_type, []).append((_middle_of(hour.hour), hour.mean))
            title = f"Mean, {found.unit}"
            yield Worst(NOUNS[measure], found, _plot(title, lines, DAY_AXIS[::2]))


def marked_changes(store: Store, period: Period) -> Iterator[Judgement]:
    """Those whose weeks afterwards reach into the period, the latest first."""
    since = period.start - DEFAULT_DAYS * DAY_S
    marks = [mark for mark in Edits(store).decisions().marks if since < mark.time < period.end]
    for mark in marks[::-1][:MOST_MARKS]:
        try:
            found = compare(store, mark=mark.name)
        except InputError:
            yield Judgement(mark, None)
            continue
        rows = [found.overall, *found.modes, *found.clearest(MOST_APPROACHES)]
        reach = max(abs(end or 0) for row in rows for end in (row.low_pct, row.high_pct))
        plots = [_by_day(found), _by_hour(found)] if found.days and found.hours else []
        yield Judgement(mark, found, plots, rows, min(_round_up(reach), 100))


def along(change_pct: float, reach_pct: float) -> float:
    """Zero is in the middle."""
    return round(50 + 50 * min(change_pct / reach_pct, 1), 1)


def _by_day(found: Comparison) -> Plot:
    days = [day.date for day in found.days]
    xs = [100 * ((day - days[0]).days + 0.5) / ((days[-1] - days[0]).days + 1) for day in days]
    lines: dict[str, list[Point]] = {"Before": [], "After": []}
    for x, day in zip(xs, found.days, strict=True):
        lines["After" if day.after else "Before"].append((x, day.mean))
        if day.demand is not None and found.overall.before:
            lines.setdefault("Demand", []).append((x, day.demand * found.overall.before))
    axis = [(x, f"{day.day} {day:%b}") for x, day in zip(xs, days, strict=True)]
    return _plot(f"By day, evened out, in {found.unit}", lines, axis[2::5])


def _by_hour(found: Comparison) -> Plot:
    hours = [hour for hour in found.hours if hour.day_type == found.hours[0].day_type]
    lines = {
        "Before": [(_middle_of(hour.hour), hour.before) for hour in hours],
        "After": [(_middle_of(hour.hour), hour.after) for hour in hours],
    }
    return _plot(f"{hours[0].day_type}, in {found.unit}", lines, DAY_AXIS[::2])


def _middle_of(hour: int) -> float:
    return 100 * (hour + 0.5) / 24


def _plot(title: str, lines: Mapping[str, list[Point]], axis: list[tuple[float, str]]) -> Plot:
    """Its values run up from zero."""
    top = _round_up(max(value for points in lines.values() for _, value in points))
    placed = {
        name: [(round(x, 2), round(100 - 100 * value / top, 2)) for x, value in sorted(points)]
        for name, points in lines.items()
    }
    return Plot(title, placed, [(y, f"{top * (100 - y) / 100:,g}") for y in (0, 50, 100)], axis)


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value or 1))
    return next(n * power for n in (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10) if n * power >= value)
