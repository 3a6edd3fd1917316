"""The job that learns a library, and now and then a zoning, from stored history."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from ...models.arrays import Ints
from ...models.features.moments import LEVEL, Rows
from ...models.features.presence import RETIRED_S
from ...models.features.smoothing import SmoothedRows, recent_level
from ...models.features.windows import Windows
from ...models.health.baselines import Baselines, learn_baselines
from ...models.measures import Measure
from ...models.modes.converted import renumbered
from ...models.modes.intersections import LoadScale
from ...models.modes.learn import AreaHistory
from ...models.modes.learn_intersections import fit_load_scale, learn_local_modes, sample_size
from ...models.modes.library import AreaModes, Library, LocalModes
from ...models.modes.refit import Naming, refit_area
from ...models.modes.tracker import MIN_COVERAGE
from ...models.renumbering import Renumbering
from ..changes.turnover import Turnover
from ..engine.other_measures import OtherBaselines
from ..errors import InputError
from ..events import NETWORK
from ..site import DAY_S, Site
from ..store import Store
from ..store.checkpoints import Progress
from ..store.events import EventLog
from ..store.history import CalmHistory, History
from ..store.measured import GLANCE_ROWS
from ..store.versions import Edits, Zonings, latest_learned
from ..ticks import ApproachIndex
from ..zoning import Zoning
from .apply import RefitRequest, RefitResult
from .expected import expected_values
from .other_measures import OtherHistory, Reliable
from .plans import plan_history
from .sample import calendar_of, evenly, lasting_sample, sample_starts
from .thresholds import enough_history, part_refit_due

MAX_COLUMNS = 1000  # of an area's approaches stand for it; more add cost, and no certainty
ZONES_COLUMNS = 8 * MAX_COLUMNS  # stand for all zones together, so that a region costs little more
HELD_COLUMNS = 3 * MAX_COLUMNS  # of several zones are read in one pass: half a gigabyte at most
MAX_BASELINE_CELLS = 25_000_000  # rows × approaches, of the latest history
PROVISIONAL_S = 7 * DAY_S  # until then, no name can know the days of the week
MIN_PRESENT = 0.1  # of the sample an approach must have reported in, to take part

EVERYTHING = RefitRequest()
_THREADS = ThreadpoolController()


def learn(store: Store, request: RefitRequest = EVERYTHING) -> RefitResult | None:
    """None while there is too little history. Writes nothing."""
    site = store.site()
    if site.tick_s is None:
        return None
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
    library = previous = latest_learned(store)
    rezoned = not previous or previous.zoning != (zoning.version if zoning else 0)
    if request.modes or request.zones or rezoned:
        starts, names = sample_starts(stored, history.span_s), network.names if network else {}
        sample = _Sample(
            store,
            history,
            len(stored),
            starts,
            site,
            approach_index,
            names,
            _names_fixed(store, previous),
            decisions.names,
            turnover,
            approach_index.columns(decisions.retired_detectors),
        )
        was = zonings.get(previous.zoning) if previous and previous.zoning else None
        with _THREADS.limit(limits=1):  # more would only make sums depend on the machine
            library = _library(
                sample, previous and _succeeded(previous, turnover), zoning, was, request
            )
            if library and (request.modes or not previous):
                baselines = (
                    *sample.baselines(),
                    expected_values(store, history, stored, sample.others),
                )
    if library is None:
        return None
    changed = library is not previous
    changes = Progress.of(store).changes
    return RefitResult(
        request, library, new, baselines, changed, decisions.refits, warning, changes
    )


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
    until = History(store, store.site().tick_s).until()
    return max(previous.history_s, until - first) >= PROVISIONAL_S


def _library(
    sample: "_Sample",
    previous: Library | None,
    zoning: Zoning | None,
    was: Zoning | None,
    request: RefitRequest,
) -> Library | None:
    """`was` is the zoning of `previous`."""
    before = previous.retired | previous.areas if previous else {}
    usable, load_scale = sample.glance()
    if previous and not request.modes:
        base = replace(previous, version=previous.version + 1, copy_of=None)
    elif learned := sample.area(usable, before.get(NETWORK)):
        whole, starts, windows = learned
        local = previous.local if previous else None
        if not local or request.zones is None or sample.outdates(local.until):
            local = sample.local(usable, load_scale, starts, windows, local)
        base = Library(
            version=previous.version + 1 if previous else 1,
            areas={NETWORK: whole},
            retired={},
            local=local,
            zoning=0,
            history_s=sample.history_s,
        )
    else:
        return None
    zones = zoning.columns(sample.approach_index) if zoning else {}
    members = was.columns(sample.approach_index) if was else {}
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
        or (request.modes and sample.outdates(kept[zone].until))
    }
    kept |= sample.zones(due, before, base.areas[NETWORK], among=len(zones))
    areas = {NETWORK: base.areas[NETWORK]} | {zone: kept[zone] for zone in zones if zone in kept}
    retired = {scope: area for scope, area in before.items() if scope not in areas}
    return replace(
        base,
        areas=areas,
        retired=retired,
        zoning=zoning.version if zoning else 0,
        names_fixed=sample.names_fixed,
    )


@dataclass(frozen=True)
class _Sample:
    store: Store
    history: CalmHistory
    stored_rows: int
    starts: Ints
    site: Site
    approach_index: ApproachIndex
    places: Mapping[str, str]
    """Intersections' names."""
    names_fixed: bool
    given_names: Mapping[str, str]
    turnover: Turnover
    retired: Ints

    @cached_property
    def others(self) -> dict[str, Reliable]:
        return OtherHistory(self.store).reliable(self.starts)

    @property
    def history_s(self) -> int:
        return self.stored_rows * self.history.span_s

    def outdates(self, until: int) -> bool:
        """Whether a zone's or the intersections' modes, learned until then, are due again."""
        return part_refit_due(int(self.starts[-1]) + self.history.span_s - until, self.history_s)

    def glance(self) -> tuple[Ints, LoadScale]:
        """The approaches that are worth learning from, and the gauge of all."""
        rows = self.history.read(
            evenly(self.starts, GLANCE_ROWS), np.arange(len(self.approach_index))
        )
        seen = ~np.isnan(rows.level)
        share = seen.mean(0) * seen[rows.start >= rows.start[-1] - RETIRED_S].any(0)
        gone = np.r_[self.retired, self.turnover.passing, [*self.turnover.successors]].astype(int)
        usable = np.setdiff1d(np.flatnonzero(share >= MIN_PRESENT * share.max()), gone)
        scale = fit_load_scale(rows.level, self.site.measure)
        if len(new := np.setdiff1d(self.turnover.joined, usable)):
            # Were they the most, the history before them would seem to have no data.
            usable = np.union1d(usable, evenly(new, 2 * len(usable) or len(new)))
        return usable, scale

    def zones(
        self,
        members: Mapping[str, Ints],
        before: Mapping[str, AreaModes],
        network: AreaModes,
        *,
        among: int,
    ) -> dict[str, AreaModes]:
        """Those that have enough history. They are some `among` so many zones."""
        most = int(np.clip(ZONES_COLUMNS // max(among, 1), MAX_COLUMNS // 4, MAX_COLUMNS))
        areas, zones, size = {}, list(members), HELD_COLUMNS // most
        for batch in (zones[first : first + size] for first in range(0, len(zones), size)):
            columns = np.concatenate([lasting_sample(members[zone], most) for zone in batch])
            with self.history.holding(self.starts, columns):
                for zone in batch:
                    if learned := self.area(members[zone], before.get(zone), zone, network, most):
                        areas[zone] = learned[0]
        return areas

    def area(
        self,
        members: Ints,
        previous: AreaModes | None,
        zone: str = "",
        network: AreaModes | None = None,
        most: int = MAX_COLUMNS,
    ) -> tuple[AreaModes, Ints, Windows] | None:
        """With the starts of its rows, and their windows."""
        if not len(columns := lasting_sample(members, most)):
            return None
        starts, approaches = self.starts, self.approach_index.approaches
        inside = {approaches[column].intersection for column in members}
        places = [approaches[column].intersection for column in columns]
        others: dict[str, Ints] = {}
        for measure, (theirs, usable, having) in self.others.items():
            if own := [c for c in usable.tolist() if not zone or theirs[c].intersection in inside]:
                others[measure], starts = lasting_sample(np.array(own), most), having
                places += [theirs[column].intersection for column in others[measure]]
        starts = starts[self.history.calm(starts, members)]
        rows = self.history.read(starts, columns).covered(MIN_COVERAGE)
        if not enough_history(len(rows), rows.span_s):
            return None
        wide = OtherHistory(self.store).beside(rows, others)
        windows = self.history.windows(wide)
        naming = Naming(
            prefix=f"{zone}.M" if zone else "M",
            calendar=calendar_of(rows.start, self.site.timezone, self.site.holidays),
            is_zone=bool(zone),
            places=[self.places.get(id_, id_) for id_ in places],
            provisional=not self.names_fixed,
            given=self.given_names,
        )
        guessed = bool(self.turnover.successors)
        past = AreaHistory(
            SmoothedRows.of(wide),
            windows,
            self.site.measure,
            columns,
            others,
            guessed,
            stretched=bool(rows.start[0] < Progress.of(self.store).stretched_until),
            plans=plan_history(self.store, zone or NETWORK, rows, places[: len(columns)]),
        )
        tick_s = self.site.tick_s or 0
        return (
            refit_area(past, naming, tick_s=tick_s, previous=previous, network=network),
            rows.start,
            windows,
        )

    def local(
        self,
        usable: Ints,
        load_scale: LoadScale,
        starts: Ints,
        windows: Windows,
        previous: LocalModes | None,
    ) -> LocalModes:
        """`starts` are those of the network's rows, which `windows` cut."""
        owner = self.approach_index.owner
        some = evenly(np.unique(owner[usable]), sample_size(windows))
        columns = usable[np.isin(owner[usable], some)]
        rows = self.history.read(starts, columns, moments=LEVEL + 1)
        sampled = np.unique(owner[columns], return_inverse=True)[1]
        points = load_scale.only(columns).points(recent_level(rows), sampled)
        return learn_local_modes(
            points, rows, windows, load_scale, tick_s=self.site.tick_s or 0, previous=previous
        )

    def baselines(self) -> tuple[Baselines, OtherBaselines]:
        def latest(width: int) -> Ints:
            return self.starts[-(MAX_BASELINE_CELLS // width) :]

        def learned(measure: str, width: int, read: Callable[[Ints, Ints], Rows]) -> Baselines:
            parts = np.array_split(np.arange(width), -(-width // MAX_COLUMNS))
            return learn_baselines((read(latest(width), part) for part in parts), Measure(measure))

        read = partial(OtherHistory(self.store).read, raw=True)
        others = {
            measure: learned(measure, len(approaches), partial(read, measure))
            for measure, (approaches, *_) in self.others.items()
        }
        with self.history.holding(latest(width := len(self.approach_index)), np.arange(width)):
            return learned(self.site.measure, width, self.history.read), OtherBaselines(others)
