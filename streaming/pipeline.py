"""The engine with its store. Every kind of input drives one of these."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..models.incidents.watch import watches
from ..models.modes.library import Library
from .decisions import Decisions
from .engine import Engine, EngineState, Output
from .events import INTERSECTION, NETWORK, ZONE
from .jobs.lesson import CHOSEN_ZONING, Lesson, Request
from .jobs.refits import MARK_S, RETRY_S, REZONE_S, grown, puzzled
from .outcomes import Outcomes, Rejection
from .roster import Roster
from .site import Site
from .store import Store
from .store.disturbances import save_disturbances, trim_disturbances
from .store.edits import Edits
from .store.history import DAY_S, History
from .store.ledger import Ledger, Timelines, extend
from .store.libraries import latest_library
from .store.progress import Progress
from .store.proposals import Proposals
from .store.zonings import Zonings
from .ticks import Ticks
from .tracking.layouts import Layouts
from .tracking.recorder import Recorder
from .zone_map import ZoneMap

log = logging.getLogger(__name__)


class Pipeline:
    """Nothing is stored until `commit`, so a crash goes back to the last one. Not thread-safe."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.site = store.site()
        self.roster = Roster(store.approaches())
        self.decisions = Decisions()
        self.library: Library | None = None
        """In force: with the decisions laid over it."""
        self._zonings, self._has_network = Zonings(store), store.get("network") is not None
        self.zoning: ZoneMap | None = None
        """The one that the library was learned for."""
        self._zoning_tried = 0
        self._layouts = Layouts(self.roster, store.network)
        self.state = store.load("engine", EngineState)
        """None until the first tick."""
        self.progress = Progress.of(store)
        self._ledger = Ledger(store)
        self.timelines: Timelines = defaultdict(list)
        """Of the network and its zones, as announced."""
        for level in (NETWORK, ZONE):
            self.timelines |= self._ledger.timelines(level)
        self.notices = self._ledger.notices()
        self._output = Output()
        self._rejections: list[Rejection] = []
        self._load_choices()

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
        mutes = self.decisions.mutes
        engine = Engine(self.state, self.roster, self.library, self.site, mutes, self._layouts)
        engine.step(ticks, self._output)
        self.notices.muted = self.decisions.muted(self.time or 0)
        self.progress.ticks += len(ticks)
        self.notices.note(news := self._output.events[announced:])
        for event in news:
            if event.level != INTERSECTION:
                extend(self.timelines, event)

    def reject(self, rejections: Iterable[Rejection]) -> None:
        """Keep the reasons. The readings are counted with the outcomes given to `feed`."""
        self._rejections += rejections

    def prepare(self) -> None:
        """Work out between two ticks what the first incident's step would have to wait for."""
        if self.state and watches(self.site.measure, self.tick_s):
            self._layouts(len(self.roster))

    def heed(self) -> bool:
        """Take up operators' edits from the next tick. Returns whether there were any."""
        if edited := Edits(self.store).count() != self.edits:
            self._load_choices()
        return edited

    def begin_refit(self, *, freeze: bool = False) -> Request | None:
        """What to learn now, if anything. Frozen, only the modes of an operator's zoning."""
        if self.time is None:
            return None
        progress, wanted = self.progress, self._zonings.latest_version()
        if self.library and wanted not in (self.library.zoning, self._zoning_tried):
            self._zoning_tried = wanted
            return CHOSEN_ZONING
        if freeze or not (request := self._due()) or Proposals(self.store).any():
            return None
        if request.modes:
            progress.refitted_at, progress.refits_heeded = progress.ticks, self.decisions.refits
            self._zoning_tried = 0
        if request.partition:
            progress.partition_at = self.time + RETRY_S
        progress.job_at = progress.ticks
        return request

    def adopt(self, lesson: Lesson) -> None:
        """Use a job's result from the next tick, unless it is held or has been overtaken."""
        if lesson.warning:
            log.warning("%s", lesson.warning)
        if lesson.request.partition:
            self.progress.partition_at = (self.time or 0) + REZONE_S
        lesson.save(self.store)
        self._load_choices()

    def _due(self) -> Request | None:
        progress, unknown_s = self.progress, self._unknown_s()
        if progress.refits_heeded != self.decisions.refits:
            return Request(self._partition_due())
        fresh_s, idle_s = (
            (progress.ticks - then) * self.tick_s
            for then in (progress.refitted_at, progress.job_at)
        )
        history_s = self.library.history_s if self.library else 0
        modes = grown(fresh_s, history_s) or puzzled(unknown_s.pop(NETWORK, 0), fresh_s)
        partition = idle_s >= MARK_S and self._partition_due()
        if modes or partition or any(puzzled(s, idle_s) for s in unknown_s.values()):
            return Request(partition, frozenset(unknown_s), modes)
        return None

    def _unknown_s(self) -> dict[str, int]:
        """For how long each area that fits no mode has fitted none."""
        changes = self.notices.last_change.items()
        return {s: (self.time or 0) - e.time for s, e in changes if e.details["mode"] == "unknown"}

    def _partition_due(self) -> bool:
        if not (self.library and self._has_network) or self._zonings.pinned:
            return False
        after = self.zoning.made_until + REZONE_S if self.zoning else 0
        return (self.time or 0) >= max(after, self.progress.partition_at)

    def _load_choices(self) -> None:
        edits = Edits(self.store)
        self.edits = edits.count()
        """How many have been heeded. It is read first, so that none can slip by."""
        self.decisions, self.library = edits.decisions(), latest_library(self.store)
        self.notices.muted = self.decisions.muted(self.time or 0)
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
        save_disturbances(self.store, self._output.disturbances.values())
        self._output, self._rejections = Output(), []

    def commit(self) -> None:
        """Store events, history and the engine's state, with whatever the input has written."""
        self.write()
        if self.state:
            self.store.save("engine", self.state)
        self.progress.save(self.store)
        self.store.commit()

    def trim(self) -> None:
        """Once a day of event time, thin and drop old data."""
        if self.time is None or self.progress.trimmed_on == self.time // DAY_S:
            return
        self.write()
        self.progress.trimmed_on, keep_days = self.time // DAY_S, self.site.keep_days
        History(self.store, self.tick_s).trim(keep_days=keep_days, width=len(self.roster))
        trim_disturbances(self.store)
        self._ledger.trim(before=self.time - keep_days * DAY_S)
