"""What has been learned and announced, as rows: for the exports, and for data frames."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from ...models.modes.library import Library, by_id
from ...models.time_zones import time_zone
from ...models.timeline import dwell_times, transition_counts, transition_probabilities
from ...streaming.events import INTERSECTION, LEVELS, level_of
from ...streaming.store.events import Timelines

Levels = Mapping[str, Timelines]


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: Sequence[Sequence[Any]]


def timeline_table(levels: Levels, timezone: str, *, sources: bool = False) -> Table:
    zone = time_zone(timezone)

    def at(time: int | None) -> datetime | None:
        return None if time is None else datetime.fromtimestamp(time, zone)

    stays = [
        (stay.start, LEVELS.index(level), scope, stay)
        for level, timelines in levels.items()
        for scope, timeline in timelines.items()
        for stay in timeline
    ]
    rows = [
        (at(start), at(stay.end), LEVELS[level], scope, stay.mode, stay.name, stay.source)
        for start, level, scope, stay in sorted(stays, key=lambda row: row[:3])
    ]
    header = ("start", "end", "level", "scope", "mode", "name") + ("source",) * sources
    return Table(header, [row[: len(header)] for row in rows])


def transition_table(levels: Levels) -> Table:
    def rows() -> Iterator[Sequence[object]]:
        for level, timelines in levels.items():
            for scope, stays in sorted(timelines.items()):
                counts, dwell_s = transition_counts(stays), dwell_times(stays)
                for pair, probability in transition_probabilities(counts).items():
                    dwell = _mean_and_median(dwell_s.get(pair[0]))
                    yield level, scope, *pair, counts[pair], round(probability, 4), *dwell

    header = "level", "scope", "from", "to", "count", "probability"
    return Table((*header, "mean_dwell_s", "median_dwell_s"), list(rows()))


def mode_table(library: Library) -> Table:
    rows: list[Sequence[object]] = []
    for scope, area in library.areas.items():
        dwell_s = dwell_times(area.stays)
        for mode in by_id(area.modes):
            _, median_s = _mean_and_median(dwell_s.get(mode.id))
            rows.append((level_of(scope), scope, mode.id, mode.name, mode.share, median_s))
    rows += [(INTERSECTION, None, m.id, m.name, m.share, None) for m in library.local.modes]
    return Table(("level", "scope", "mode", "name", "share", "median_dwell_s"), rows)


def _mean_and_median(dwell_s: list[int] | None) -> tuple[float | None, float | None]:
    if not dwell_s:
        return None, None
    return round(statistics.fmean(dwell_s), 1), float(statistics.median(dwell_s))
