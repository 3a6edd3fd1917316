"""The engine's state: whole now and then, and in between by the ticks that it has taken since.

A tick is a hundredth of the state's size, and taking it again gives the same state. An edit or an
upgrade may come between a kill and the restart, though. So each commit also stores the small part
that stands behind the events, and the engine never loses track of what it has announced.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ...models.arrays import Ints
from ...models.expected.anomalies import Anomaly
from ...models.health.baselines import Baselines
from ...models.incidents.incident import Incident
from ...models.modes.explain import Lookback
from ...models.modes.library import Library
from ...models.plans.timetable import Timetable
from ..engine.anomalies import ExpectedValues
from ..engine.modes import AreaWatch, LocalWatch
from ..engine.other_measures import OtherBaselines, OtherColumns
from ..engine.preprocess import ClockWatch
from ..engine.step import Engine, EngineState, Output
from ..engine.topology import Topologies
from ..engine.unusual import UnusualWatch
from ..ticks import Approach, Ticks
from .checkpoints import Reached
from .codec import decode, encode
from .database import Store
from .versions import Edits, library_in_force_if_any

MOST_TICKS = 60  # between two checkpoints, so that a restart takes them again within a second
_OWN, _FED = "", "engine ticks {}"


@dataclass(frozen=True)
class Announced:
    """All that `Engine.announce` remembers, the open episodes, and who is expected to report."""

    areas: dict[str, AreaWatch]
    local: LocalWatch
    lookback: Lookback
    unusual: UnusualWatch
    library: int
    zoning: int
    clocks: ClockWatch
    faults: Ints
    incidents: list[Incident]
    anomalies: list[Anomaly]
    known: Ints

    @classmethod
    def of(cls, state: EngineState) -> "Announced":
        stages = state.preprocessor
        return cls(
            *(state.areas, state.local, state.lookback, state.unusual),
            *(state.library, state.zoning, state.clocks, stages.health.fault),
            *(stages.incidents.incidents, state.anomalies.anomalies.open, stages.presence.known),
        )

    def lay_over(self, state: EngineState) -> None:
        state.areas, state.local, state.lookback = self.areas, self.local, self.lookback
        state.library, state.zoning = self.library, self.zoning
        state.unusual, state.clocks, stages = self.unusual, self.clocks, state.preprocessor
        stages.health.fault, stages.incidents.incidents = self.faults, self.incidents
        state.anomalies.anomalies.open, stages.presence.known = self.anomalies, self.known


@dataclass(frozen=True)
class Layouts:
    """The columns of the stored ticks, which are too many to store with each."""

    by_measure: dict[str, tuple[Approach, ...]]


@dataclass(frozen=True)
class MeasureTicks:
    numbers: Ints
    values: NDArray[np.float32]
    readings: NDArray[np.uint8] | None


@dataclass(frozen=True)
class FedTicks:
    by_measure: dict[str, MeasureTicks]

    @classmethod
    def of(cls, ticks: Ticks) -> "FedTicks":
        return cls({m: MeasureTicks(t.numbers, t.values, t.readings) for m, t in _parts(ticks)})

    def ticks(self, layouts: Layouts) -> Ticks:
        parts = {
            measure: Ticks(own.numbers, layouts.by_measure[measure], own.values, own.readings)
            for measure, own in self.by_measure.items()
        }
        return replace(parts.pop(_OWN), others=parts)


def _parts(ticks: Ticks) -> list[tuple[str, Ticks]]:
    return [(_OWN, ticks), *ticks.others.items()]


class StateWriter:
    def __init__(self, store: Store) -> None:
        self._store, self._fed, self._layouts = store, list[Ticks](), Layouts({})
        self._stored_layouts, self._stored = self._layouts, 0
        self._room = -1  # for ticks before the next checkpoint

    def call_for_checkpoint(self) -> None:
        """Have the next `save` store the whole state."""
        self._room = -1
        self._fed.clear()

    def note(self, ticks: Ticks) -> None:
        """The engine has taken them."""
        self._fed.append(ticks)
        self._room -= len(ticks)
        layouts = self._layouts.by_measure | {m: own.approaches for m, own in _parts(ticks)}
        if layouts != self._layouts.by_measure or self._room < 0:
            self._layouts = Layouts(layouts)
            self.call_for_checkpoint()

    def save(self, state: EngineState) -> None:
        """Into the open transaction."""
        store = self._store
        if self._room < 0:
            _save_whole(store, state)
            self._room, self._stored = MOST_TICKS, 0
            return
        if self._stored_layouts != self._layouts:
            store.save(self._layouts)
            self._stored_layouts = self._layouts
        for ticks in self._fed:
            store.put(_FED.format(self._stored), encode(FedTicks.of(ticks)))
            self._stored += 1
        self._fed.clear()
        store.save(Announced.of(state))
        store.save(Reached(state.time, state.library, state.zoning, self._stored))


def stored_engine(store: Store, topologies: Topologies, library: Library | None) -> partial[Engine]:
    """With all that has been learned and decided. It lacks only a state and the site."""
    known = (store.load(OtherBaselines) or OtherBaselines()).by_measure
    others = library.other_measures if library else ()
    return partial(
        Engine,
        approach_index=topologies.approach_index,
        library=library,
        mutes=Edits(store).decisions().mutes,
        topologies=topologies,
        baselines=store.load(Baselines),
        others={name: OtherColumns(store.index(name), known.get(name)) for name in others},
        expected=store.load(ExpectedValues),
        timetable=store.load(Timetable),
    )


def load_state(store: Store) -> EngineState | None:
    """As of the last commit. None before the first tick."""
    state, entries = store.load(EngineState), (store.load(Reached) or Reached()).tick_entries
    if entries is None or not (state and (announced := store.load(Announced))):
        return state
    if entries and (layouts := store.load(Layouts)):
        topologies = Topologies(store.index(), store.network())
        engine = stored_engine(store, topologies, library_in_force_if_any(store))(
            state, site=store.site()
        )
        for key in map(_FED.format, range(entries)):
            ticks = decode(FedTicks, store.get(key) or b"").ticks(layouts)
            for _ in engine.preprocess(ticks, Output()):  # whose history is stored already
                pass
    announced.lay_over(state)
    return state


def checkpoint(store: Store) -> None:
    """Make the stored `EngineState` the latest, before it or the site's columns are changed."""
    if (store.load(Reached) or Reached()).tick_entries is not None and (state := load_state(store)):
        _save_whole(store, state)
    store.drop(Reached)


def _save_whole(store: Store, state: EngineState) -> None:
    """The entries of ticks stay, since writing over them is quicker than making them anew."""
    store.save(state)
    store.save(Reached(state.time, state.library, state.zoning))
