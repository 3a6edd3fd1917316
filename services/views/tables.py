"""What has been learned and announced, as rows: for the exports, and for data frames."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, NamedTuple

from ...models.modes.library import Library, by_id
from ...models.time_zones import time_zone
from ...models.timeline import dwell_times, transition_counts, transition_probabilities
from ...streaming.calendar import SiteCalendar
from ...streaming.errors import InputError
from ...streaming.events import INTERSECTION, LEVELS, NETWORK, Event, level_of
from ...streaming.queries.episodes import episodes, repair_list
from ...streaming.queries.forecast import ForecastCache
from ...streaming.queries.names import ModeNames
from ...streaming.queries.snapshot import Snapshot
from ...streaming.store import Store
from ...streaming.store.events import EventLog, Timelines
from ...streaming.store.versions import library_in_force
from ..output import progress

Levels = Mapping[str, Timelines]


class Table(NamedTuple):
    header: tuple[str, ...]
    rows: Sequence[Sequence[Any]]


def timelines_of(store: Store, *, hindsight: bool = False, joined: bool = False) -> Levels:
    """By default, as they were announced."""
    if hindsight and joined:
        raise InputError("give --hindsight or --joined, not both")
    if not (hindsight or joined):
        names, announced = ModeNames.stored(store), EventLog(store).timelines
        return {
            level: {scope: names.edited(stays) for scope, stays in announced(level).items()}
            for level in LEVELS
        }
    with progress("Labelling"):
        from ...streaming.queries.hindsight import Hindsight
        from ...streaming.queries.timeline import Past

        if joined:
            return Past(store, Snapshot.of(store)).everything()
        return Hindsight(store, library_in_force(store)).everything()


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


def profile_table(store: Store) -> Table:
    approaches = store.approaches()
    rows = [
        (mode.id, *approaches[column], value)
        for area in library_in_force(store).areas.values()
        for mode, values in zip(area.modes, area.prototypes.value.tolist(), strict=True)
        for column, value in zip(area.prototypes.columns, values, strict=True)
    ]
    return Table(("mode", "intersection", "approach", str(store.site().measure)), rows)


def episode_table(store: Store, beginning: type[Event]) -> Table:
    """With the fields of the event that announced each. One that still holds has no end."""
    local, names = SiteCalendar.of(store.site()).local, ModeNames.stored(store)
    own = [field.name for field in fields(beginning)[len(fields(Event)) :]]
    own = ["scope"] * ("mode" in own) + [name for name in own if name != "began_at"]
    rows = []
    for one in episodes(store, beginning):
        event, end = names.event(one.event), None if one.end is None else local(one.end)
        rows.append((local(one.start), end, local(event.time), *(getattr(event, n) for n in own)))
    return Table(("start", "end", "announced", *own), rows)


def fault_table(store: Store) -> Table:
    local = SiteCalendar.of(store.site()).local
    return Table(
        ("intersection", "approach", "fault", "open", "first", "latest", "episodes", "duration_s"),
        [
            (*key, r.open, local(r.first), local(r.latest), r.episodes, r.duration_s)
            for key, r in repair_list(store)
        ],
    )


def forecast_table(store: Store) -> Table:
    """For each horizon, the likeliest mode first. It is empty while the network has no mode."""
    snapshot = Snapshot.of(store)
    now, names, library = snapshot.time or 0, snapshot.names, snapshot.library
    area, stays = library.areas[NETWORK] if library else None, snapshot.announced.get(NETWORK, ())
    made = ForecastCache().forecast(snapshot.site, NETWORK, area, names.stays(stays), now)
    rows = [
        (snapshot.local(now), one.horizon_s, mode, names.name(mode), chance)
        for one in made
        for mode, chance in sorted(one.chances.items(), key=lambda item: -item[1])
    ]
    return Table(("time", "horizon_s", "mode", "name", "probability"), rows)


def _mean_and_median(dwell_s: list[int] | None) -> tuple[float | None, float | None]:
    if not dwell_s:
        return None, None
    return round(statistics.fmean(dwell_s), 1), float(statistics.median(dwell_s))
