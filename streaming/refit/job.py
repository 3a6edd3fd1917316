"""The job that learns a library, and now and then a zoning, from stored history."""

from dataclasses import replace

import numpy as np
from threadpoolctl import ThreadpoolController

from ...models.modes.converted import renumbered
from ...models.modes.library import Library
from ...models.renumbering import Renumbering
from ..changes.turnover import Turnover
from ..errors import InputError
from ..events import NETWORK
from ..site import DAY_S
from ..store import Store
from ..store.checkpoints import Progress
from ..store.events import EventLog
from ..store.history import CalmHistory, History
from ..store.versions import Edits, Zonings, learned_library_if_any
from ..ticks import ApproachIndex
from ..zoning import Zoning
from .apply import RefitRequest, RefitResult
from .expected import expected_values
from .learner import Learner
from .news import has_news
from .sample import sample_starts
from .thresholds import enough_history

PROVISIONAL_S = 7 * DAY_S  # until then, no name can know the days of the week

EVERYTHING = RefitRequest()
_THREADS = ThreadpoolController()


def learn(store: Store, request: RefitRequest = EVERYTHING) -> RefitResult | None:
    """None while there is too little history, or nothing new in it. Writes nothing."""
    site = store.site()
    if site.tick_s is None:
        return None
    library = previous = learned_library_if_any(store)
    asked, routine = request, request.modes and request.zones is not None
    if routine and previous and not has_news(History.of(store), previous):
        if not (request.partition or request.zones):
            return None
        request = replace(request, modes=False)
    turnover = Turnover.of(store)
    history = CalmHistory(store, site.tick_s, turnover.successors)
    decisions, stored = Edits(store).decisions(), history.starts()
    stored = stored[decisions.learnable(stored, history.span_s)]
    if len(approach_index := ApproachIndex(store.approaches())):
        stored = stored[history.calm(stored, np.arange(len(approach_index)))]
    if not enough_history(len(stored), history.span_s):
        return None
    network, zonings = store.network(), Zonings(store)
    zoning, new, warning = zonings.latest(), None, None
    if request.partition and network and not zonings.pinned:
        from .zones import rezone

        try:
            drawn = rezone(history, stored, approach_index, network, site, zoning)
            # A zoning from less than a day is replaced even by its like, which settles the count.
            if not zoning or drawn.zone_of != zoning.zone_of or zoning.history_s < DAY_S:
                zoning = new = drawn
        except InputError as error:
            warning = f"there are no new zones: {error}"
    baselines = None
    rezoned = not previous or previous.zoning != (zoning.version if zoning else 0)
    if request.modes or request.zones or rezoned:
        learner = Learner(
            store,
            history,
            site,
            approach_index,
            decisions,
            turnover,
            starts=sample_starts(stored, history.span_s),
            history_s=len(stored) * history.span_s,
            places=network.names if network else {},
            names_fixed=_names_fixed(store, previous),
        )
        was = zonings.get(previous.zoning) if previous and previous.zoning else None
        with _THREADS.limit(limits=1):  # more would only make sums depend on the machine
            library = _library(
                learner, previous and _succeeded(previous, turnover), zoning, was, request
            )
            if library and (request.modes or not previous):
                baselines = (
                    *learner.baselines(),
                    expected_values(store, history, stored, learner.others),
                )
    if library is None:
        return None
    changed = library is not previous
    changes = Progress.of(store).changes
    return RefitResult(asked, library, new, baselines, changed, decisions.refits, warning, changes)


def _succeeded(library: Library, turnover: Turnover) -> Library:
    """On the likely new ids, so that modes keep theirs while an operator has yet to agree."""
    if not (successors := turnover.successors):
        return library
    target = np.arange(len(turnover.approaches))
    target[[*successors]] = [*successors.values()]
    return replace(renumbered(library, Renumbering(target, target), {}), local=library.local)


def _names_fixed(store: Store, previous: Library | None) -> bool:
    """From their first announcement, unless that came in the first week of a young site."""
    if not previous or previous.names_fixed:
        return bool(previous)
    if (first := EventLog(store).first_time()) is None:
        return False
    until = History.of(store).until()
    return max(previous.history_s, until - first) >= PROVISIONAL_S


def _library(
    learner: Learner,
    previous: Library | None,
    zoning: Zoning | None,
    was: Zoning | None,
    request: RefitRequest,
) -> Library | None:
    """`was` is the zoning of `previous`."""
    before = previous.retired | previous.areas if previous else {}
    usable, load_scale = learner.glance()
    if previous and not request.modes:
        base = replace(previous, version=previous.version + 1, copy_of=None)
    elif learned := learner.area(usable, before.get(NETWORK)):
        whole, starts, windows = learned
        local = previous.local if previous else None
        if not local or request.zones is None or learner.outdates(local.until):
            local = learner.local(usable, load_scale, starts, windows, local)
        base = Library(
            version=previous.version + 1 if previous else 1,
            areas={NETWORK: whole},
            retired={},
            local=local,
            zoning=0,
            history_s=learner.history_s,
        )
    else:
        return None
    zones = zoning.columns(learner.approach_index) if zoning else {}
    members = was.columns(learner.approach_index) if was else {}
    # A zone whose detectors are silent learns nothing, which does not end it.
    kept = {
        zone: area
        for zone, area in (previous.areas if previous else {}).items()
        if zone in zones and np.array_equal(zones[zone], members.get(zone, ()))
    }
    due = {
        zone: np.intersect1d(columns, usable)
        for zone, columns in zones.items()
        if zone not in kept
        or request.zones is None
        or zone in request.zones
        or (request.modes and learner.outdates(kept[zone].until))
    }
    kept |= learner.zones(due, before, base.areas[NETWORK], among=len(zones))
    areas = {NETWORK: base.areas[NETWORK]} | {zone: kept[zone] for zone in zones if zone in kept}
    retired = {scope: area for scope, area in before.items() if scope not in areas}
    return replace(
        base,
        areas=areas,
        retired=retired,
        zoning=zoning.version if zoning else 0,
        names_fixed=learner.names_fixed,
    )
