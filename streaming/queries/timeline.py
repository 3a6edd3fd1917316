"""The one story of the past: what was announced, and hindsight wherever nothing was.

A zone is there while it was announced. In hindsight, the zones are today's.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from ...models.timeline import (
    ALWAYS,
    ANNOUNCED,
    EARLIEST,
    HINDSIGHT,
    LATEST,
    START,
    Stay,
    between,
    holes,
    overlay,
    with_data,
    with_no_data,
)
from ..events import INTERSECTION, LEVELS, NETWORK, ZoningChanged, level_of
from ..site import DAY_S
from ..store import Store
from ..store.events import EventLog, Timelines
from ..store.history import History
from ..store.versions import Zonings
from ..zoning import Zoning
from .hindsight import Hindsight
from .snapshot import Snapshot

LOOKBACKS_S = 1, 3600, DAY_S // 4, DAY_S, 7 * DAY_S


class Past:
    """Every stay has today's id and name, and its source. Only the present one has no end."""

    def __init__(self, store: Store, snapshot: Snapshot) -> None:
        self._store, self._snapshot = store, snapshot
        self._history = History(store, snapshot.site.tick_s)
        self._areas = snapshot.library.areas if snapshot.library else {}

    @cached_property
    def hindsight(self) -> Hindsight | None:
        return Hindsight(self._store, self._snapshot.library) if self._snapshot.library else None

    def areas(self) -> list[str]:
        """The network, today's zones, and then those that are no more."""
        return list(dict.fromkeys([NETWORK, *self._areas, *self._snapshot.announced]))

    def area(self, scope: str, start: int, end: int) -> list[Stay]:
        """The stays that reach into a period. Those in hindsight are cut at its edges."""
        own, found = self._announced(scope, start, end), []
        if scope in self._areas and self.hindsight:
            for gap in self._unannounced(scope, own, start, end):
                found += self.hindsight.area(scope, *gap)
        stays = self._joined(own, found, start, end)
        return with_no_data(stays) if scope == NETWORK else stays

    def intersection(self, id_: str, start: int, end: int) -> list[Stay]:
        own = self._closed(EventLog(self._store).intersection_stays(id_, start, end), start)
        found: Timelines = {}
        if self.hindsight and (gaps := list(holes(with_data(own), start, end))):
            found = self.hindsight.intersections(id_, (gaps[0][0], gaps[-1][1]))
        return self._joined(own, found.get(id_, []), start, end)

    def areas_at(self, time: int) -> dict[str, Stay | None]:
        """The network, and the zones of that time."""
        stays = {scope: stay_at(partial(self.area, scope), time) for scope in self.areas()}
        if (network := stays[NETWORK]) and network.source == ANNOUNCED:
            return {scope: stay for scope, stay in stays.items() if stay}
        return {
            scope: stay
            for scope, stay in stays.items()
            if scope in (NETWORK, *self._areas) or (stay and stay.mode != "no_data")
        }

    def everything(self) -> dict[str, Timelines]:
        """By level."""
        levels: dict[str, Timelines] = {level: {} for level in LEVELS}
        for scope in self.areas():
            levels[level_of(scope)][scope] = self.area(scope, *ALWAYS)
        announced = EventLog(self._store).timelines(INTERSECTION)
        found = self.hindsight.intersections() if self.hindsight else {}
        for id_ in announced.keys() | found.keys():
            own = self._closed(announced[id_], EARLIEST)
            levels[INTERSECTION][id_] = self._joined(own, found.get(id_, []), *ALWAYS)
        return levels

    def zoning_at(self, time: int, source: str) -> Zoning | None:
        """The zones of the time, where they are still kept."""
        zonings = Zonings(self._store)
        changes = EventLog(self._store).between([ZoningChanged], EARLIEST, time + 1, limit=1)
        if source == HINDSIGHT or not changes or changes[0].zoning not in zonings.versions():
            return self._snapshot.zoning
        today, version = self._snapshot.zoning, changes[0].zoning
        return today if today and today.version == version else zonings.get(version)

    def _announced(self, scope: str, start: int, end: int) -> list[Stay]:
        stays = self._snapshot.announced.get(scope, ())
        first = max(bisect_right(stays, start, key=START) - 1, 0)
        while first and self._same(stays[first - 1], stays[first]):
            first -= 1
        return self._closed(stays[first : bisect_left(stays, end, key=START)], start)

    def _same(self, a: Stay, b: Stay) -> bool:
        return self._snapshot.names.id(a.mode) == self._snapshot.names.id(b.mode)

    def _closed(self, stays: Sequence[Stay], start: int) -> list[Stay]:
        """The engine's last stay ends where it stopped, if history has gone on without it."""
        own, now = self._snapshot.names.stays(stays), self._snapshot.time or 0
        if own and own[-1].end is None:
            if self._history.goes_on_after(now):
                own[-1] = own[-1]._replace(end=now)
            elif start > now:
                del own[-1]
        return [s for s in own if s.end is None or s.end > max(start, s.start)]

    def _unannounced(
        self, scope: str, own: Sequence[Stay], start: int, end: int
    ) -> Iterator[tuple[int, int]]:
        """A zone that was not there while the network was announced has no hindsight either."""
        for gap in holes(with_data(own), start, end):
            network = [] if scope == NETWORK else with_data(self._announced(NETWORK, *gap))
            absent = [stay for hole in holes(own, *gap) for stay in between(network, *hole)]
            yield from holes(absent, *gap)

    def _joined(self, own: list[Stay], found: list[Stay], start: int, end: int) -> list[Stay]:
        stays = self._snapshot.names.stays(overlay(own, found))
        return [stay for stay in stays if stay.start < end and (stay.end or end) > start]


def stay_at(stays_of: Callable[[int, int], list[Stay]], time: int) -> Stay | None:
    """With its true start, though hindsight is cut at a period's edge."""
    for back_s in LOOKBACKS_S:
        stays = stays_of(time + 1 - back_s, time + 1)
        stay = next((s for s in stays[::-1] if s.start <= time < (s.end or LATEST)), None)
        if not stay or stay.start != time + 1 - back_s:
            break
    return stay
