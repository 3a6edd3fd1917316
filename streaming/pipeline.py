"""The engine with its store: what it has yet to write, and the modes and edits in force."""

import logging
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from ..models.features.presence import RETIRED_S
from ..models.health.baselines import Baselines
from ..models.health.faults import MISSING
from ..models.incidents.detector import watches
from ..models.modes.library import Library
from .binning.clock_skew import BEHIND_S
from .decisions import Decisions
from .engine.preprocess import Preprocessor
from .engine.step import Engine, EngineState, Output
from .engine.topology import Topologies
from .events import INTERSECTION, NETWORK, ZONE
from .limits import Outcomes, Rejection
from .network import Network
from .refit.apply import CHOSEN_ZONING, Fate, RefitRequest, RefitResult
from .refit.backfill import add_as_read, add_late
from .refit.sample import GLANCE_ROWS, evenly
from .refit.schedule import MARK_S, RETRY_S, REZONE_S, grown, unknown_too_long
from .site import DAY_S, Site
from .store import Store
from .store.checkpoints import Progress
from .store.events import EventLog, Timelines, extend
from .store.history import History, save_disturbances, trim_disturbances
from .store.measured import MeasuredHistory, trim_history
from .store.versions import Edits, Proposals, Zonings, latest_library
from .ticks import ApproachIndex, Late, Ticks
from .zoning import Zoning

log = logging.getLogger(__name__)


class Pipeline:
    """Nothing is stored until `commit`, so a crash goes back to the last one. Not thread-safe."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.site = store.site()
        self.approach_index = ApproachIndex(store.approaches())
        self.decisions = Decisions()
        self.library: Library | None = None
        """In force: with the decisions laid over it."""
        self._zonings, self._has_network = Zonings(store), store.has(Network)
        self.zoning: Zoning | None = None
        """The one that the library was learned for."""
        self._zoning_tried, self._expecting = 0, False
        self._topologies = Topologies(self.approach_index, store.network)
        self.state = store.load(EngineState)
        """None until the first tick."""
        self.progress = Progress.of(store)
        self._events = EventLog(store)
        self.timelines: Timelines = defaultdict(list)
        """Of the network and its zones, as announced."""
        for level in (NETWORK, ZONE):
            self.timelines |= self._events.timelines(level)
        self.open_episodes = self._events.open_episodes()
        self._output = Output()
        self._rejections: list[Rejection] = []
        self._load_choices()

    @property
    def tick(self) -> int | None:
        """The number of the latest tick."""
        return self.state.preprocessor.tick if self.state else None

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

    def feed(self, ticks: Ticks | None, outcomes: Outcomes | None = None) -> None:
        """Ticks that are no later than the latest are passed over."""
        if outcomes:
            self.progress.outcomes += outcomes
        if ticks and self.tick is not None:
            ticks = ticks[int(np.searchsorted(ticks.numbers, self.tick, side="right")) :]
        if not ticks:
            return
        self.state = self.state or EngineState(Preprocessor.start(self.site.measure, self.tick_s))
        if not self._expecting:
            self._expect_known(self.state, int(ticks.numbers[0]))
        announced = len(self._output.events)
        setting = self.site, self.decisions.mutes, self._topologies, self._baselines
        Engine(self.state, self.approach_index, self.library, *setting).step(ticks, self._output)
        self.open_episodes.muted = self.decisions.muted(self.time or 0)
        self.progress.ticks += len(ticks)
        self.open_episodes.note(news := self._output.events[announced:])
        for event in news:
            if event.level != INTERSECTION:
                extend(self.timelines, event)

    def backfill(self, late: Late) -> None:
        """Put readings that the engine has not seen into history. Call `write` first."""
        if late.measure != self.site.measure:
            return add_as_read(self.store, late.measure, late.blocks)
        muted = [self.approach_index.column(detector) for detector in self.open_episodes.muted]
        columns, ignored = self.approach_index.enrol(late.approaches), np.array(muted, np.int64)
        if self.state and self.tick is not None:
            preprocessor = self.state.preprocessor
            preprocessor.presence.expect(columns, late.last_ticks, len(self.approach_index))
            # What health has found by now says nothing of a detector's older readings.
            current = columns[(self.tick - late.last_ticks) * self.tick_s <= 2 * BEHIND_S]
            faulty = np.flatnonzero(preprocessor.health.fault > MISSING)
            ignored = np.union1d(ignored, np.intersect1d(current, faulty))
        return add_late(
            self.store, late, columns, len(self.approach_index), np.isin(columns, ignored)
        )

    def reject(self, rejections: Iterable[Rejection]) -> None:
        """Keep the reasons. The readings are counted with the outcomes given to `feed`."""
        self._rejections += rejections

    def prepare(self) -> None:
        """Work out between two ticks what the first incident's step would have to wait for."""
        if self.state and watches(self.site.measure, self.tick_s):
            self._topologies(len(self.approach_index))

    def reload_edits(self) -> bool:
        """Take up operators' edits from the next tick. Returns whether there were any."""
        if edited := Edits(self.store).count() != self.edits:
            self._load_choices()
        return edited

    def begin_refit(self, *, freeze: bool = False) -> RefitRequest | None:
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
            progress.refitted_at, progress.refits_done = progress.ticks, self.decisions.refits
            self._zoning_tried = 0
        if request.partition:
            progress.partition_at = self.time + RETRY_S
        progress.job_at = progress.ticks
        return request

    def adopt(self, result: RefitResult) -> Fate:
        """Use a job's result from the next tick, unless it is held or has been overtaken."""
        if result.warning:
            log.warning("%s", result.warning)
        if result.request.partition:
            self.progress.partition_at = (self.time or 0) + REZONE_S
        fate = result.apply(self.store)
        self._load_choices()
        return fate

    def _due(self) -> RefitRequest | None:
        progress, unknown_s = self.progress, self._unknown_s()
        if progress.refits_done != self.decisions.refits:
            return RefitRequest(self._partition_due())
        fresh_s, idle_s = (
            (progress.ticks - then) * self.tick_s
            for then in (progress.refitted_at, progress.job_at)
        )
        history_s = self.library.history_s if self.library else 0
        modes = grown(fresh_s, history_s) or unknown_too_long(unknown_s.pop(NETWORK, 0), fresh_s)
        partition = idle_s >= MARK_S and self._partition_due()
        if modes or partition or any(unknown_too_long(s, idle_s) for s in unknown_s.values()):
            return RefitRequest(partition, frozenset(unknown_s), modes)
        return None

    def _unknown_s(self) -> dict[str, int]:
        """For how long each area that fits no mode has fitted none."""
        changes = self.open_episodes.last_change.items()
        return {s: (self.time or 0) - e.time for s, e in changes if e.details["mode"] == "unknown"}

    def _partition_due(self) -> bool:
        if not (self.library and self._has_network) or self._zonings.pinned:
            return False
        after = self.zoning.made_until + REZONE_S if self.zoning else 0
        return (self.time or 0) >= max(after, self.progress.partition_at)

    def _expect_known(self, state: EngineState, tick: int) -> None:
        """Coverage counts the detectors of history's last week, even if they never report live."""
        presence, width, self._expecting = (
            state.preprocessor.presence,
            len(self.approach_index),
            True,
        )
        if len(strangers := presence.strangers(width)):
            history = History(self.store, self.tick_s)
            starts = history.starts()
            week = evenly(starts[starts >= history.until() - RETIRED_S], GLANCE_ROWS)
            seen = ~np.isnan(history.read(week, strangers).level).all(0)
            presence.expect(strangers[seen], tick, width)

    def _load_choices(self) -> None:
        edits = Edits(self.store)
        self.edits = edits.count()
        """How many have been heeded. It is read first, so that none can slip by."""
        self.decisions, self.library = edits.decisions(), latest_library(self.store)
        self._baselines = self.store.load(Baselines)
        self.open_episodes.muted = self.decisions.muted(self.time or 0)
        version = self.library.zoning if self.library else 0
        if version and version != (self.zoning.version if self.zoning else 0):
            self.zoning = self._zonings.get(version)

    def write(self) -> None:
        """Put events and history into the open transaction, where this store can read them."""
        self.store.save(self.site)
        self.store.save_approaches(self.approach_index.approaches, self.site.measure)
        self._events.add(self._output.events)
        if self._rejections:
            self._events.reject(self._rejections)
        if self._output.history:
            history = MeasuredHistory(self.store, self.site.measure, self.tick_s)
            for measured, rows in self._output.history:
                history.add(measured, rows)
        save_disturbances(self.store, self._output.disturbances.values())
        self._output, self._rejections = Output(), []

    def commit(self) -> None:
        """Store events, history and the engine's state, with whatever the input has written."""
        self.write()
        if self.state:
            self.store.save(self.state)
        self.progress.save(self.store)
        self.store.commit()

    def trim(self) -> bool:
        """Once a day of event time, thin and drop old data. Returns whether it was time to."""
        if self.time is None or self.progress.trimmed_on == self.time // DAY_S:
            return False
        self.write()
        self.progress.trimmed_on = self.time // DAY_S
        trim_history(self.store)
        trim_disturbances(self.store)
        self._events.trim(before=self.time - self.site.keep_days * DAY_S)
        return True
