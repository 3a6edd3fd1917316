"""The engine with its store: the modes and edits in force, and what it has yet to write."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from ..models.arrays import Floats, Ints
from ..models.incidents.watch import watches
from .background import one_ahead
from .binning.timing import BEHIND_S
from .changes.change import SiteChange, carry_out
from .changes.detectors import forget_passing_ids
from .engine.preprocess import BLOCK_CELLS
from .engine.status import EngineStatus
from .engine.step import Engine, EngineState, Output
from .engine.topology import Topologies
from .events import INTERSECTION, ModeChanged
from .limits import Outcomes, Rejection
from .queries.snapshot import InForce, Snapshot
from .queries.values import silence_s
from .refit.backfill import add_as_read, add_late
from .site import DAY_S, Site
from .store import Store
from .store.checkpoints import Progress, save_approaches
from .store.engine_state import StateWriter, load_state, stored_engine
from .store.events import EventLog, extend
from .store.history import History, save_disturbances, save_windows, trim_to_history
from .store.measured import MeasuredHistory, trim_history
from .store.versions import Edits
from .ticks import Late, Ticks


class Pipeline:
    """Nothing is stored until `commit`, so a crash goes back to the last one. Not thread-safe."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._open()

    def _open(self) -> None:
        store = self.store
        self.site, self.progress = store.site(), Progress.of(store)
        self.approach_index = store.index()
        self._topologies = Topologies(self.approach_index, store.network())
        self._state, self._writer = load_state(store), StateWriter(store)
        self._index_of = cache(store.index)  # another measure's, for its history
        self._events = EventLog(store)
        self.timelines = self._events.area_timelines()
        """Of the network and its zones, as announced."""
        self.open_episodes = self._events.open_episodes()
        self._output = Output()
        self._rejections: list[Rejection] = []
        self.in_force = InForce.read(store)
        self._take_up()
        self._strangers: tuple[Ints, Ints] | None = self._silent_ticks()

    @property
    def time(self) -> int | None:
        """The end of the latest tick, in epoch seconds."""
        return self._state.time if self._state else None

    @property
    def tick(self) -> int | None:
        """The number of the latest tick."""
        return None if self.time is None else self.time // self.tick_s - 1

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
        self._state = self._state or EngineState.start(self.site)
        engine, news = self._engine(self._state), []
        if self._strangers:  # coverage counts them, even if they never report live
            (columns, silent), self._strangers = self._strangers, None
            engine.expect(columns, ticks.numbers[0] - silent)
        blocks = engine.preprocess(ticks, self._output)
        several = len(ticks) > 1 and ticks.values.size > BLOCK_CELLS
        for block in one_ahead(blocks) if several else blocks:
            news += engine.announce(block)
        self._writer.note(ticks)
        self._output.events += news
        self.progress.ticks += len(ticks)
        self.open_episodes.muted = self.in_force.decisions.muted(self.time or 0)
        # All 10,000 intersections may change their modes at once, and nothing here follows those.
        news = [e for e in news if e.level != INTERSECTION or not isinstance(e, ModeChanged)]
        self.open_episodes.note(news)
        for event in news:
            extend(self.timelines, event)

    def withdraw_advice(self) -> bool:
        """Returns whether there was any."""
        news = self._state.withdraw_advice() if self._state else []
        self._output.events += news
        self.open_episodes.note(news)
        return bool(news)

    def backfill(self, late: Late) -> None:
        """Put readings that the engine has not seen into history. Call `write` first."""
        if late.measure != self.site.measure:
            return add_as_read(self.store, late.measure, late.blocks, self._index_of(late.measure))
        columns = self.approach_index.enrol(late.approaches)
        ignored = self.approach_index.columns(self.open_episodes.muted)
        if self._state and self.tick is not None:
            engine = self._engine(self._state)
            engine.expect(columns, late.last_ticks)
            # What health has found by now says nothing of a detector's older readings.
            current = columns[(self.tick - late.last_ticks) * self.tick_s <= 2 * BEHIND_S]
            ignored = np.union1d(ignored, np.intersect1d(current, engine.faulty()))
        width, baselines = len(self.approach_index), self.new_engine().baselines
        return add_late(self.store, late, columns, width, np.isin(columns, ignored), baselines)

    def reject(self, rejections: Iterable[Rejection]) -> None:
        """Keep the reasons. The readings are counted with the outcomes given to `feed`."""
        self._rejections += rejections

    def prepare(self) -> None:
        """Work out between two ticks what the first incident's step would have to wait for."""
        if self._state and watches(self.site.measure, self.tick_s):
            self._topologies(len(self.approach_index))

    def reload_edits(self) -> bool:
        """Take up operators' edits from the next tick. Returns whether there were any."""
        if edited := Edits(self.store).count() != self.in_force.edits:
            self.reload()
        return edited

    def reload(self) -> None:
        """Take up the stored library, zoning, baselines and decisions."""
        self.in_force = InForce.read(self.store, self.in_force.zoning)
        self._take_up()

    def change_site(self) -> bool:
        """Carry out the change that waits, if one does. Commit first."""
        if waiting := self.store.has(SiteChange):
            carry_out(self.store)
            self._open()
        return waiting

    def status(self) -> EngineStatus:
        if self._state is None:
            return EngineStatus.before_first_tick(self.approach_index)
        return self._engine(self._state).status()

    def new_engine(self) -> Engine:
        """With all that was learned and decided, and no memory of a tick. It needs no store."""
        return self._engine(EngineState.start(self.site))

    def snapshot(self, values: Floats) -> Snapshot:
        return Snapshot(
            **vars(self.in_force),
            site=self.site,
            time=self.time,
            values=values,
            _approaches=self.approach_index.approaches,
            announced=dict(self.timelines),
            changes=self.progress.changes,
        )

    def write(self) -> None:
        """Put events and history into the open transaction, where this store can read them."""
        self.store.save(self.site)
        save_approaches(self.store, self.approach_index, self.site)
        self._events.add(self._output.events)
        if self._rejections:
            self._events.reject(self._rejections)
        if self._output.history:
            history = MeasuredHistory(self.store, self.site.measure, self.tick_s)
            for measured, rows in self._output.history:
                history.add(measured, rows)
        save_windows(self.store, self._output.windows)
        save_disturbances(self.store, self._output.disturbances.values())
        self._output, self._rejections = Output(), []

    def commit(self) -> None:
        """Store events, history and the engine's state, with whatever the input has written."""
        self._save()
        self.store.commit()

    def call_for_checkpoint(self) -> None:
        """Have the next commit store the engine's state whole, as is best before a stop."""
        self._writer.call_for_checkpoint()

    def trim(self) -> bool:
        """Once a day of event time, thin and drop old data. Returns whether it was time to."""
        if self.time is None or self.progress.trimmed_on == self.time // DAY_S:
            return False
        self.progress.trimmed_on = self.time // DAY_S
        self._save()
        trim_history(self.store)
        trim_to_history(self.store)
        self._events.trim(before=self.time - self.site.keep_days * DAY_S)
        if forget_passing_ids(self.store):
            self._open()
        return True

    def _save(self) -> None:
        self.write()
        if self._state:
            self._writer.save(self._state)
        self.progress.save(self.store)

    def _engine(self, state: EngineState) -> Engine:
        return self._taken_up(state, site=self.site)

    def _take_up(self) -> None:
        self.waiting_change = self.store.load(SiteChange)
        self._taken_up = stored_engine(self.store, self._topologies, self.in_force.library)
        self.open_episodes.muted = self.in_force.decisions.muted(self.time or 0)
        self.call_for_checkpoint()  # the ticks so far were taken with other modes and mutes

    def _silent_ticks(self) -> tuple[Ints, Ints]:
        """The approaches that only history knows, and how long each has been silent in it."""
        history = History(self.store, self.site.tick_s)
        strangers = np.arange(len(self.approach_index))
        if self._state:
            strangers = self._engine(self._state).strangers()
        return strangers, silence_s(history, strangers, history.until()) // (self.site.tick_s or 1)
