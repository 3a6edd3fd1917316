"""Giving a folder's columns new ids, in everything that goes by their numbers."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from ...models.arrays import Ints
from ...models.expected.model import Expected
from ...models.health.baselines import Baselines
from ...models.incidents.watch import IncidentWatch
from ...models.modes.converted import renumbered
from ...models.modes.new_plans import NewPlans
from ...models.renumbering import GONE, Renumbering
from ..engine.anomalies import AnomalyWatch, ExpectedValues
from ..engine.other_measures import OtherBaselines
from ..engine.plans import RunningPlans
from ..engine.step import EngineState
from ..store import Store
from ..store.measured import MeasuredHistory
from ..store.versions import convert_libraries
from ..ticks import Approach, ApproachIndex

NewId = Callable[[Approach, str], Approach | None]
"""Of an approach and its measure. None drops it, and two with the same id are joined."""


def give_ids(store: Store, new_id: NewId) -> None:
    site, before = store.site(), store.index()
    moved: dict[str, Renumbering] = {}
    for measure in store.measures():
        history = MeasuredHistory.of(store, measure)
        ids = [new_id(approach, measure) for approach in store.approaches(measure)]
        kept = {id_: n for n, id_ in enumerate(dict.fromkeys(filter(None, ids)))}
        labels = np.array([kept[id_] if id_ else GONE for id_ in ids])
        moved[measure] = Renumbering.of(labels, history.lives().widened(len(ids)).last)
        if len(kept) < len(ids):
            history.renumber(moved[measure])
        store.replace_approaches([*kept], measure)
    if not (own := moved.get(site.measure)):
        return
    if any(len(numbers.latest) < len(numbers.target) for numbers in moved.values()):
        convert_libraries(store, lambda library: renumbered(library, own, moved))
    _renumber_learned(store, moved)
    if state := store.load(EngineState):
        _renumber_engine(state, own, before.owner, store.index().owner)
        store.save(state)


def _renumber_learned(store: Store, moved: Mapping[str, Renumbering]) -> None:
    if baselines := store.load(Baselines):
        store.save(_baselines(baselines, moved[store.site().measure]))
    if others := store.load(OtherBaselines):
        store.save(
            OtherBaselines({m: _baselines(b, moved[m]) for m, b in others.by_measure.items()})
        )
    if expected := store.load(ExpectedValues):
        models = expected.by_measure.items()
        store.save(ExpectedValues({m: _expected(e, moved[m], store.index(m)) for m, e in models}))


def _baselines(old: Baselines, numbers: Renumbering) -> Baselines:
    """An approach stands in for a reference of its own that has gone."""
    references, *limits = map(numbers.learned, vars(old).values())
    references = numbers.target[references]
    own = np.arange(references.shape[1])
    return Baselines(np.where(references == GONE, own, references), *limits)


def _expected(old: Expected, numbers: Renumbering, index: ApproachIndex) -> Expected:
    return replace(
        old,
        owner=index.owner[: len(numbers.learned(old.owner))],
        usual=numbers.learned(old.usual),
        variation=numbers.learned(old.variation),
        patterns=numbers.learned(old.patterns),
        spread=np.c_[numbers.learned(old.spread[:, :-1]), old.spread[:, -1]],
    )


def _renumber_engine(state: EngineState, numbers: Renumbering, was: Ints, owner: Ints) -> None:
    """`was` and `owner` give each column's intersection. What needs only minutes starts afresh."""
    stages, smoother, local = state.preprocessor, state.smoother, state.local
    for memory in (
        *(stages, stages.presence, stages.health, stages.pool, stages.tally),
        *(smoother.quick, smoother.recent, smoother.earlier, state.lookback),
    ):
        _replace_arrays(memory, numbers)
    _renumber_incidents(stages.incidents, numbers)
    state.clocks.faulty = numbers.among(np.array(state.clocks.faulty, np.int64))[0].tolist()
    if len(numbers.latest) < len(numbers.target):
        stages.cutter, state.others = None, {}
    state.anomalies, state.plans = AnomalyWatch(), RunningPlans()
    for watch in state.areas.values():
        watch.new_plans = NewPlans()
    firsts = np.unique(owner, return_index=True)[1]
    sources = was[numbers.latest[firsts]]
    for part in (local.filter, local.current):
        for name, array in _arrays(part):
            known = np.argmin(np.r_[sources < array.shape[-1], False])
            setattr(part, name, array.take(sources[:known], -1))


def _renumber_incidents(watch: IncidentWatch, numbers: Renumbering) -> None:
    if watch.holds is not None:
        watch.holds = np.ascontiguousarray(numbers.running(watch.holds.T).T)
    if watch.flows is not None:
        watch.flows = numbers.running(watch.flows)
    target = numbers.target.tolist()
    watch.incidents = [
        replace(
            incident,
            head=target[incident.head],
            members=[target[member] for member in incident.members if target[member] != GONE],
            area=numbers.among(incident.area)[0],
        )
        for incident in watch.incidents
        if incident.head in numbers.latest
    ]


def _replace_arrays(memory: object, numbers: Renumbering) -> None:
    for name, array in _arrays(memory):
        setattr(memory, name, numbers.running(array))


def _arrays(memory: object) -> list[tuple[str, Ints]]:
    """Each has a column, or an intersection, along its last axis."""
    return [(name, value) for name, value in vars(memory).items() if isinstance(value, np.ndarray)]
