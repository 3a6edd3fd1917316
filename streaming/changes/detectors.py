"""Renaming and retiring detectors, and forgetting the ids that came and went."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from ...models.health.faults import HEALTHY
from ...models.measures import PLAN
from ..decisions import FOR_GOOD, Mute
from ..engine.step import EngineState
from ..events import (
    ENDINGS,
    NETWORK,
    AnomalyStarted,
    DetectorEvent,
    DetectorRecovered,
    Event,
    ending_of,
    together,
)
from ..former_ids import WHOLE, Renames
from ..site import DAY_S
from ..store import Store
from ..store.checkpoints import Communities, Named, Progress, Unheard, known_detectors
from ..store.engine_state import checkpoint
from ..store.events import EventLog
from ..store.history import History
from ..store.measured import MeasuredHistory
from ..store.versions import Edits, Zonings, call_for_refit, decide, learned_library_if_any
from ..ticks import Approach
from .columns import give_ids

PASSING = 24  # an id has passed once it has been silent so many times as long as it was heard


def change_detectors(
    store: Store, renames: Renames, retired: Collection[Approach], restored: Collection[Approach]
) -> None:
    checkpoint(store)
    if renames:
        rename(store, renames)
    if retired:
        retire(store, retired)
    if restored:
        restore(store, restored)


def rename(store: Store, renames: Renames) -> None:
    """A detector that has already reported by its new id is joined with what it sent."""
    from ..binning.renaming import rename_live  # which a replay need not wait for

    index, lives = store.index(), MeasuredHistory.of(store).lives()
    last = lives.widened(len(index)).last.tolist()
    holders = {renames.approach(a): a for _, a in sorted(zip(last, index.approaches, strict=True))}
    silent = {*index.approaches} - {*holders.values()}
    end_episodes(store, lambda event: event.detector in silent)
    give_ids(store, renames.approach)
    rename_live(store, renames.approach)
    EventLog(store).rename(renames)
    Zonings(store).rename_nodes(renames.intersection)
    decisions = Edits(store).decisions()  # one that was retired lives on by its new id
    mutes = (m for m in decisions.mutes if m.until != FOR_GOOD or m.detector not in silent)
    decide(
        store,
        mutes=tuple(Mute(*renames.approach(mute.detector), mute.until) for mute in mutes),
        marks=tuple(mark.renamed(renames) for mark in decisions.marks),
    )
    if unheard := store.load(Unheard):
        named = (Named(*renames.approach(n.detector), n.since) for n in unheard.approaches)
        store.save(Unheard(tuple(named)))
    if network := store.network():
        store.save(network.renamed(renames))
    if found := store.load(Communities):
        moved = {renames.intersection(node): n for node, n in found.community_of.items()}
        store.save(replace(found, community_of=moved))
    store.save(store.former_ids().then(renames, known_detectors(store)))


def retire(store: Store, detectors: Collection[Approach]) -> None:
    """Their history stays, and their readings are passed over from now on."""
    gone, mutes = {*detectors}, Edits(store).decisions().mutes
    end_episodes(store, lambda event: event.detector in gone, retired=True, anomalies=False)
    others = (mute for mute in mutes if mute.detector not in gone)
    decide(store, mutes=(*others, *(Mute(*detector, FOR_GOOD) for detector in detectors)))
    call_for_refit(store)


def restore(store: Store, detectors: Collection[Approach]) -> None:
    """Each id is a detector of its own again, whether it was retired or renamed."""
    back, mutes = {*detectors}, Edits(store).decisions().mutes
    decide(store, mutes=tuple(mute for mute in mutes if mute.detector not in back))
    back |= {Approach(detector.intersection, WHOLE) for detector in back}
    store.save(Renames(tuple(pair for pair in store.former_ids().pairs if pair.old not in back)))
    if state := store.load(EngineState):  # so that a fault which it still has is announced
        fault, columns = state.preprocessor.health.fault, store.index().columns(back)
        fault[columns[columns < len(fault)]] = HEALTHY
        store.save(state)


def forget_passing_ids(store: Store) -> bool:
    """Those that were heard for less than a day, and not for long since. Returns whether any were.

    Only time with readings counts, so an outage forgets nobody. Nor is a detector forgotten that
    the network has, or that an operator has muted.
    """
    history, passed = History.of(store), {}
    starts = history.starts()
    for measure in {*store.measures()} - {PLAN}:
        lives = MeasuredHistory.of(store, measure).lives().widened(store.width(measure))
        life_s = lives.last - lives.first + history.span_s
        silent_s = (len(starts) - starts.searchsorted(lives.last, "right")) * history.span_s
        long_gone = silent_s >= np.maximum(PASSING * life_s, DAY_S)
        passed[measure] = lives.heard & (life_s < DAY_S) & long_gone
    if not any(own.any() for own in passed.values()):  # before a large site's ids are read
        return False
    passing, lasting = set[Approach](), set[Approach]()
    for measure, own in passed.items():
        for approach, has_passed in zip(store.approaches(measure), own.tolist(), strict=True):
            (passing if has_passed else lasting).add(approach)
    if not (passing := passing - lasting):
        return False
    network, library = store.network(), learned_library_if_any(store)
    passing -= {*(network.approaches if network else ())}
    passing -= {mute.detector for mute in Edits(store).decisions().mutes}
    if library:
        learned = {*map(store.approaches().__getitem__, library.areas[NETWORK].prototypes.columns)}
        passing -= learned if learned <= passing else set()  # modes cannot stand on nothing
    if not passing:
        return False
    staying = {a.intersection for a in known_detectors(store) if a not in passing}

    def new_id(approach: Approach, measure: str) -> Approach | None:
        stays = approach.intersection in staying if measure == PLAN else approach not in passing
        return approach if stays else None

    checkpoint(store)
    end_episodes(store, lambda event: event.detector in passing, retired=True)
    give_ids(store, new_id)
    named = Unheard.of(store).approaches
    store.save(Unheard(tuple(one for one in named if one.detector not in passing)))
    replace(progress := Progress.of(store), changes=progress.changes + 1).save(store)
    return True


def end_episodes(
    store: Store,
    ends: Callable[[DetectorEvent], bool],
    *,
    retired: bool = False,
    anomalies: bool = True,
) -> None:
    """Some of detectors, and the anomalies, which the engine forgets whenever ids change."""
    if not ((state := store.load(EngineState)) and state.time):
        return
    log, endings = EventLog(store), list[Event]()
    open_episodes = log.open_episodes()
    for event in (event for kind in ENDINGS for event in open_episodes.open(kind)):
        if isinstance(event, DetectorEvent) and ends(event):
            endings.append(ending := ending_of(event, state.time))
            if retired and isinstance(ending, DetectorRecovered):
                ending.retired = True
        elif anomalies and isinstance(event, AnomalyStarted):
            endings.append(ending_of(event, state.time))
    log.add([*together(endings)])
