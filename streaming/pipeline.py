"""The engine with its store. Every kind of input drives one of these."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from .engine import Engine, EngineState, Output
from .events import INTERSECTION, NETWORK, ZONE
from .lesson import Lesson, Request
from .outcomes import Outcomes, Rejection
from .recorder import Recorder
from .refits import MARK_S, RETRY_S, REZONE_S, refit_due
from .roster import Roster
from .site import Site
from .store import Store
from .store.history import DAY_S, History
from .store.ledger import Ledger, Timelines, extend
from .store.libraries import latest_library
from .store.zonings import Zonings
from .ticks import Ticks
from .zone_map import ZoneMap

log = logging.getLogger(__name__)


@dataclass
class Progress:
    outcomes: Outcomes = field(default_factory=Outcomes)
    ticks: int = 0
    """That had a value."""
    refitted_at: int = 0
    """The count of ticks when the last refit began."""
    partition_at: int = 0
    """No partition begins before this event time."""
    trimmed_on: int = 0
    """The day, from the epoch, on which old data was last thinned."""


class Pipeline:
    """Nothing is stored until `commit`, so a crash goes back to the last one. Not thread-safe."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.site = store.site()
        self.roster = Roster(store.approaches())
        self.library = latest_library(store)
        self._zonings, self._has_network = Zonings(store), store.get("network") is not None
        self.zoning: ZoneMap | None = None
        """The one that the library was learned for."""
        self._load_zoning()
        self.state = store.load("engine", EngineState)
        """None until the first tick."""
        self.progress = store.load("progress", Progress) or Progress()
        self._ledger = Ledger(store)
        self.timelines: Timelines = defaultdict(list)
        """Of the network and its zones, as announced."""
        for level in (NETWORK, ZONE):
            self.timelines |= self._ledger.timelines(level)
        self.notices = self._ledger.notices()
        self._output = Output()
        self._rejections: list[Rejection] = []

    @property
    def tick(self) -> int | None:
        """The number of the latest tick."""
        return self.state.recorder.tick if self.state else None

    @property
    def time(self) -> int | None:
        """The end of the latest tick, in epoch seconds."""
        return None if self.tick is None else (self.tick + 1) * self.tick_s

    @property
    def tick_s(self) -> int:
        if self.site.tick_s is None:
            raise RuntimeError("the site's tick must be settled before its first tick")
        return self.site.tick_s

    def settle(self, site: Site) -> None:
        """Take the site's settings, once its readings have shown the tick."""
        self.site = site

    def feed(self, ticks: Ticks | None, outcomes: Outcomes) -> None:
        """Ticks that are no later than the latest are passed over."""
        self.progress.outcomes += outcomes
        if ticks and self.tick is not None:
            ticks = ticks[int(np.searchsorted(ticks.numbers, self.tick, side="right")) :]
        if not ticks:
            return
        self.state = self.state or EngineState(Recorder.start(self.site.measure, self.tick_s))
        announced = len(self._output.events)
        Engine(self.state, self.roster, self.library).step(ticks, self._output)
        self.progress.ticks += len(ticks)
        self.notices.note(news := self._output.events[announced:])
        for event in news:
            if event.level != INTERSECTION:
                extend(self.timelines, event)

    def reject(self, rejections: Iterable[Rejection]) -> None:
        """Keep the reasons. The readings are counted with the outcomes given to `feed`."""
        self._rejections += rejections

    def refit_due(self) -> bool:
        if self.time is None:
            return False
        fresh_s = (self.progress.ticks - self.progress.refitted_at) * self.tick_s
        if fresh_s >= MARK_S and self._partition_due():
            return True
        if fresh_s and self.library and self.library.zoning != self._zonings.latest_version():
            return True  # an operator has chosen another zoning
        unknown_s = min((self.time - since for since in self._unknown().values()), default=0)
        history_s = self.library.history_s if self.library else 0
        return refit_due(fresh_s=fresh_s, history_s=history_s, unknown_s=unknown_s)

    def begin_refit(self) -> Request:
        request = Request(self._partition_due(), frozenset(self._unknown()))
        self.progress.refitted_at = self.progress.ticks
        if request.partition:
            self.progress.partition_at = (self.time or 0) + RETRY_S
        return request

    def adopt(self, lesson: Lesson) -> None:
        """Use a job's result from the next tick, unless an operator has overtaken it."""
        if lesson.warning:
            log.warning("%s", lesson.warning)
        if lesson.request.partition:
            self.progress.partition_at = (self.time or 0) + REZONE_S
        if lesson.save(self.store):
            self.library = lesson.library
            self._load_zoning()

    def _unknown(self) -> dict[str, int]:
        """Since when each area that fits no mode has fitted none."""
        latest = {scope: stays[-1] for scope, stays in self.timelines.items() if stays}
        return {s: at.start for s, at in latest.items() if at.mode == "unknown" and at.end is None}

    def _partition_due(self) -> bool:
        if not (self.library and self._has_network) or self._zonings.pinned:
            return False
        after = self.zoning.made_until + REZONE_S if self.zoning else 0
        return (self.time or 0) >= max(after, self.progress.partition_at)

    def _load_zoning(self) -> None:
        version = self.library.zoning if self.library else 0
        if version and version != (self.zoning.version if self.zoning else 0):
            self.zoning = self._zonings.get(version)

    def write(self) -> None:
        """Put events and history into the open transaction, where this store can read them."""
        self.store.save("site", self.site)
        self.store.save_approaches(self.roster.approaches)
        self._ledger.add(self._output.events)
        if self._rejections:
            self._ledger.reject(self._rejections)
        for rows in self._output.history:
            History(self.store, self.tick_s).add(rows)
        self._output, self._rejections = Output(), []

    def commit(self) -> None:
        """Store events, history and the engine's state, with whatever the input has written."""
        self.write()
        if self.state:
            self.store.save("engine", self.state)
        self.store.save("progress", self.progress)
        self.store.commit()

    def trim(self) -> None:
        """Once a day of event time, thin and drop old data."""
        if self.time is None or self.progress.trimmed_on == self.time // DAY_S:
            return
        self.write()
        self.progress.trimmed_on, keep_days = self.time // DAY_S, self.site.keep_days
        History(self.store, self.tick_s).trim(keep_days=keep_days, width=len(self.roster))
        self._ledger.trim(before=self.time - keep_days * DAY_S)
