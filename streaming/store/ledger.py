"""The events, the timelines that they make, and the latest rejected readings."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain

from ...models.modes.transitions import Stay
from ..events import INTERSECTION, NETWORK, ZONE, Event
from ..outcomes import Rejection
from ..tracking.notices import BEGINNINGS, Notices
from .database import Store

KEPT_REJECTIONS = 10_000
RARE = "type != 'mode_changed'"  # in these very words, a query may use the index of rare events

Timelines = dict[str, list[Stay]]
"""By scope."""


class Ledger:
    def __init__(self, store: Store) -> None:
        self._sql = store.sql

    def add(self, events: Iterable[Event]) -> None:
        self._sql.executemany(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            ((*event[:-1], json.dumps(event.details)) for event in events),
        )

    def events(self, *, after: int = 0) -> Iterator[tuple[int, Event]]:
        """Each event with its sequence number, which only rises, from those above `after`."""
        return self.select("sequence > ? ORDER BY sequence", after)

    def of_types(self, *types: str) -> Iterator[tuple[int, Event]]:
        marks = ", ".join("?" * len(types))
        rare = "" if "mode_changed" in types else f"AND {RARE}"
        return self.select(f"type IN ({marks}) {rare} ORDER BY +sequence", *types)

    def notices(self) -> Notices:
        """As they stand after the latest event."""
        areas = self.select("level IN (?, ?)", NETWORK, ZONE)
        events = dict(chain(areas, self.of_types(*BEGINNINGS, *BEGINNINGS.values())))
        notices = Notices()
        notices.note(events[sequence] for sequence in sorted(events))
        return notices

    def timelines(self, level: str) -> Timelines:
        timelines: Timelines = defaultdict(list)
        for _, event in self.select("level = ? ORDER BY time, sequence", level):
            extend(timelines, event)
        return timelines

    def trim(self, *, before: int) -> None:
        """Forget intersections' old changes. The rest is small enough to keep for good."""
        self._sql.execute(
            "DELETE FROM events WHERE level = ?1 AND time < ?2 AND sequence NOT IN"
            " (SELECT max(sequence) FROM events WHERE level = ?1 AND time < ?2"
            "  AND type = 'mode_changed' GROUP BY scope) AND type = 'mode_changed'",
            (INTERSECTION, before),
        )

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

    def select(self, where: str, *values: object) -> Iterator[tuple[int, Event]]:
        """`where` is SQL of our own, and anything from outside goes into `values`."""
        for row in self._sql.execute(f"SELECT * FROM events WHERE {where}", values):
            yield row[0], Event._make((*row[1:-1], json.loads(row[-1])))


def extend(timelines: Timelines, event: Event) -> None:
    """Carry a scope's timeline on by one event."""
    if event.type not in ("mode_changed", "zone_ended"):
        return
    stays = timelines[event.scope]
    if stays and stays[-1].end is None:
        stays[-1] = stays[-1]._replace(end=event.time)
    if event.type == "mode_changed":
        stays.append(Stay(event.time, None, event.details["mode"], event.details["name"]))
