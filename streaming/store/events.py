"""The events, the timelines that they make, and the latest rejected readings."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from copy import deepcopy
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

from ...models.timeline import ALWAYS, ANNOUNCED, Stay
from ..events import (
    ENDINGS,
    INTERSECTION,
    NETWORK,
    TYPES,
    ZONE,
    DetectorFault,
    DetectorRecovered,
    E,
    Event,
    ModeChanged,
    OpenEpisodes,
    PlanAdvised,
    ZoneEnded,
    apart,
    level_of,
    together,
)
from ..former_ids import WHOLE, Renames
from ..limits import Rejection
from ..ticks import Approach
from .database import Store

KEPT_REJECTIONS = 10_000
PAGE = 5000  # events that are read at once
_RARE = "type != 'mode_changed'"  # in these very words, a query may use the index of rare events
_INSERT = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
_OWN_CHANGES = "level = ? AND scope = ? AND type = 'mode_changed' AND time"

Kinds = Collection[type[Event]]
Numbered = tuple[int, Event]
"""An event with its sequence number, which only rises."""
Timelines = dict[str, list[Stay]]
"""By scope."""


class Page(NamedTuple):
    """Which of the latest events are wanted."""

    before: int
    """A sequence number."""
    limit: int
    scopes: list[str] | None = None
    period: tuple[int, int] = ALWAYS


class EventLog:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql

    def add(self, events: Iterable[Event]) -> None:
        self._sql.executemany(_INSERT, map(_row, events))

    def first_time(self) -> int | None:
        row = self._sql.execute("SELECT time FROM events ORDER BY sequence LIMIT 1").fetchone()
        return int(row[0]) if row else None

    def last_sequence(self) -> int:
        return int(self._sql.execute("SELECT max(sequence) FROM events").fetchone()[0] or 0)

    def events(self, *, after: int = 0) -> Iterator[Numbered]:
        """Those above `after` that are there now. No query stays open while the caller works."""
        where, last = "sequence > ? AND sequence <= ? ORDER BY 1 LIMIT ?", self.last_sequence()
        while page := list(self._select(where, after, last, PAGE)):
            yield from page
            after = page[-1][0]

    def of_types(self, *kinds: type[E]) -> Iterator[E]:
        rows = self._select(f"{_among(kinds)} ORDER BY +sequence")
        return (cast(E, event) for _, event in rows)

    def latest(self, kinds: Kinds, page: Page) -> list[Numbered]:
        """Of some types other than `mode_changed`, the latest first."""
        return self._latest(_among(kinds), (), "+sequence", page)

    def latest_changes(self, levels: Collection[str], page: Page) -> list[Numbered]:
        """Changes of mode at some levels, the latest first."""
        where = f"type = 'mode_changed' AND level IN ({', '.join('?' * len(levels))})"
        # Nearly all events are intersections'. The plus makes any other level use its own index.
        order = "sequence" if INTERSECTION in levels and page.period == ALWAYS else "+sequence"
        return self._latest(where, levels, order, page)

    def between(self, kinds: Kinds, start: int, end: int, *, limit: int) -> list[Event]:
        """The latest first."""
        where = f"{_among(kinds)} AND time >= ? AND time < ? ORDER BY time DESC LIMIT ?"
        return [event for _, event in self._select(where, start, end, limit)]

    def open_episodes(self) -> OpenEpisodes:
        """As they stand after the latest event."""
        areas = self._select("level IN (?, ?)", NETWORK, ZONE)
        events = dict(chain(areas, self._select(_among([*ENDINGS, *ENDINGS.values()]))))
        open_episodes = OpenEpisodes()
        open_episodes.note(events[sequence] for sequence in sorted(events))
        return open_episodes

    def open_episodes_at(self, time: int, announced: Iterable[str]) -> OpenEpisodes:
        """What was open then, with the last change of each area that was being `announced`."""
        open_episodes, areas = OpenEpisodes(), set(announced)
        each: list[Kinds] = [*ENDINGS.items(), [PlanAdvised]]
        for kinds in each:
            latest = (
                f"sequence IN (SELECT max(sequence) FROM events WHERE {_among(kinds)} AND time <= ?"
                " GROUP BY level, scope, json_extract(details, '$.approach', '$.approaches'))"
                " ORDER BY sequence"
            )
            events = (event for _, event in self._select(latest, time))
            open_episodes.note(e for e in events if e.level == INTERSECTION or e.scope in areas)
        for scope in sorted(areas):
            open_episodes.note(e for _, e in self._change_at(level_of(scope), scope, time))
        return open_episodes

    def area_timelines(self) -> Timelines:
        timelines = self.timelines(NETWORK)
        timelines |= self.timelines(ZONE)
        return timelines

    def timelines(self, level: str) -> Timelines:
        return _timelines(self._select("level = ? ORDER BY time, sequence", level))

    def intersection_stays(self, id_: str, start: int, end: int) -> list[Stay]:
        """Those that overlap a period."""
        where = f"{_OWN_CHANGES} > ? AND time < ? ORDER BY time"
        during = self._select(where, INTERSECTION, id_, start, end)
        return _timelines(chain(self._change_at(INTERSECTION, id_, start), during))[id_]

    def trim(self, *, before: int) -> None:
        """Forget intersections' old changes. The rest is small enough to keep for good."""
        self._sql.execute(
            "DELETE FROM events WHERE level = ?1 AND time < ?2 AND sequence NOT IN"
            " (SELECT max(sequence) FROM events WHERE level = ?1 AND time < ?2"
            "  AND type = 'mode_changed' GROUP BY scope) AND type = 'mode_changed'",
            (INTERSECTION, before),
        )

    def rename(self, renames: Renames) -> None:
        """Where an intersection has been announced by both ids, the later one's states stand."""
        ids = {old.intersection for old, _ in renames.pairs}
        moved = {old: new for old in ids if (new := renames.intersection(old)) != old}
        leavers: list[Event] = []
        for sequence, event in list(self._select(f"level != ? OR {_RARE}", INTERSECTION)):
            home, stayers = renames.intersection(event.scope), list[Event]()
            for one in (_renamed(one, renames) for one in apart([event])):
                alone = isinstance(one, DetectorFault | DetectorRecovered) and one.scope != home
                (leavers if alone else stayers).append(one)
            if (stayers := [*together(stayers)]) != [event]:
                self._sql.execute("DELETE FROM events WHERE sequence = ?", (sequence,))
                self._sql.executemany(_INSERT, (_row(one, sequence) for one in stayers))
        self.add(leavers)  # a fault of a whole cabinet can name only one intersection
        if not moved:
            return
        own = f"level = '{INTERSECTION}' AND type = 'mode_changed'"
        began = dict(
            self._sql.execute(f"SELECT scope, min(time) FROM events WHERE {own} GROUP BY 1")
        )
        ends = {old: began.get(new) for old, new in moved.items() if new not in moved}
        self._sql.create_function("end_of", 1, ends.get)
        self._sql.create_function("new_id", 1, moved.get)
        self._sql.execute(f"DELETE FROM events WHERE {own} AND time >= end_of(scope)")
        self._sql.execute(
            f"UPDATE events SET scope = new_id(scope) WHERE {own} AND new_id(scope) > ''"
        )

    def set_aside(self, *, after: int) -> int:
        """Move the events of later times to a table that no view reads. Returns how many."""
        self._sql.execute(
            "INSERT INTO events_set_aside SELECT * FROM events WHERE time > ?", (after,)
        )
        return self._sql.execute("DELETE FROM events WHERE time > ?", (after,)).rowcount

    def reject(self, rejections: Iterable[Rejection]) -> None:
        rows = ((r.place, r.reason, r.text) for r in rejections)
        self._sql.executemany("INSERT INTO rejections VALUES (NULL, ?, ?, ?)", rows)
        self._sql.execute(
            "DELETE FROM rejections WHERE sequence <= (SELECT max(sequence) FROM rejections) - ?",
            (KEPT_REJECTIONS,),
        )

    def rejections(self) -> list[Rejection]:
        rows = self._sql.execute("SELECT place, reason, text FROM rejections ORDER BY sequence")
        return [Rejection(*row) for row in rows]

    def _change_at(self, level: str, scope: str, time: int) -> Iterator[Numbered]:
        return self._select(f"{_OWN_CHANGES} <= ? ORDER BY time DESC LIMIT 1", level, scope, time)

    def _latest(
        self, where: str, values: Collection[str], order: str, page: Page
    ) -> list[Numbered]:
        where += f" AND {order} < ? AND (? IS NULL OR scope IN (SELECT value FROM json_each(?)))"
        scopes = page.scopes and json.dumps(page.scopes)
        during = () if page.period == ALWAYS else page.period
        where += " AND time >= ? AND time < ?" * bool(during) + f" ORDER BY {order} DESC LIMIT ?"
        return list(self._select(where, *values, page.before, scopes, scopes, *during, page.limit))

    def _select(self, where: str, *values: object) -> Iterator[Numbered]:
        query = f"SELECT * FROM events WHERE {where}"
        for sequence, type_, *shared, details in self._sql.execute(query, values):
            yield sequence, TYPES[type_](*shared, **json.loads(details))


def _row(e: Event, sequence: int | None = None) -> tuple[object, ...]:
    return sequence, e.type, e.time, e.library, e.zoning, e.level, e.scope, json.dumps(e.details)


def _renamed(event: Event, renames: Renames) -> Event:
    details = deepcopy(event.details)
    for said in (details, *details.get("drivers", ())):
        if id_ := said.get("intersection"):
            old = Approach(id_, said.get("approach") or WHOLE)
            said["intersection"], name = renames.approach(old)
            said |= {"approach": name} if name else {}
    scope = details["intersection"] if event.level == INTERSECTION else event.scope
    return replace(event, scope=scope, **details)


def _among(kinds: Kinds) -> str:
    rare = "" if ModeChanged in kinds else f" AND {_RARE}"
    return f"type IN ({', '.join(repr(kind.type) for kind in kinds)}){rare}"


def _timelines(events: Iterable[Numbered]) -> Timelines:
    timelines: Timelines = defaultdict(list)
    for _, event in events:
        extend(timelines, event)
    return timelines


def extend(timelines: Timelines, event: Event) -> None:
    """Carry a scope's timeline on by one event."""
    if not isinstance(event, ModeChanged | ZoneEnded):
        return
    stays = timelines[event.scope]
    if stays and stays[-1].end is None:
        stays[-1] = stays[-1]._replace(end=event.time)
    if isinstance(event, ModeChanged):
        stays.append(Stay(event.time, None, event.mode, event.name, ANNOUNCED))
