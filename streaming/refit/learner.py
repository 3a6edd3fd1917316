"""Reading the sample of history for each thing that a refit learns, in bounded memory."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial

import numpy as np

from ...models.arrays import Ints
from ...models.features.moments import LEVEL, Rows
from ...models.features.presence import RETIRED_S
from ...models.features.smoothing import SmoothedRows, recent_level
from ...models.features.windows import Windows
from ...models.health.baselines import Baselines, learn_baselines
from ...models.measures import PLAN, Measure
from ...models.modes.intersections import LoadScale
from ...models.modes.learn import AreaHistory
from ...models.modes.learn_intersections import fit_load_scale, learn_local_modes, sample_size
from ...models.modes.library import AreaModes, LocalModes
from ...models.modes.refit import Naming, refit_area
from ...models.modes.tracker import MIN_COVERAGE
from ...models.timeline import Stay
from ..changes.turnover import Turnover
from ..decisions import Decisions
from ..engine.other_measures import OtherBaselines
from ..events import NETWORK
from ..site import Site
from ..store import Store
from ..store.checkpoints import Progress
from ..store.events import EventLog
from ..store.history import CalmHistory
from ..store.measured import GLANCE_ROWS
from ..ticks import ApproachIndex
from .other_measures import OtherHistory, Reliable
from .plans import plan_history
from .sample import calendar_of, evenly, lasting_sample
from .thresholds import enough_history, part_refit_due

MAX_COLUMNS = 1000  # of an area's approaches stand for it; more add cost, and no certainty
ZONES_COLUMNS = 8 * MAX_COLUMNS  # stand for all zones together, so that a region costs little more
HELD_COLUMNS = 4 * MAX_COLUMNS  # of several zones are read in one pass: 700 MB at most
MAX_BASELINE_CELLS = 25_000_000  # rows × approaches, of the latest history
MIN_PRESENT = 0.1  # of the sample an approach must have reported in, to take part


@dataclass(frozen=True)
class Learner:
    store: Store
    history: CalmHistory
    site: Site
    approach_index: ApproachIndex
    decisions: Decisions
    turnover: Turnover
    _: KW_ONLY
    starts: Ints
    """Of the sample's rows."""
    history_s: int
    places: Mapping[str, str]
    """Intersections' names."""
    names_fixed: bool

    @cached_property
    def others(self) -> dict[str, Reliable]:
        return self._other_history.reliable(self.starts)

    @cached_property
    def _other_history(self) -> OtherHistory:
        return OtherHistory(self.store)

    @cached_property
    def _announced(self) -> dict[str, list[Stay]]:
        return EventLog(self.store).area_timelines() if PLAN in self.store.measures() else {}

    def outdates(self, until: int) -> bool:
        """Whether a zone's or the intersections' modes, learned until then, are due again."""
        return part_refit_due(int(self.starts[-1]) + self.history.span_s - until, self.history_s)

    def glance(self) -> tuple[Ints, LoadScale]:
        """The approaches that are worth learning from, and the scale of all their loads."""
        rows = self.history.read(
            evenly(self.starts, GLANCE_ROWS), np.arange(len(self.approach_index))
        )
        seen = ~np.isnan(rows.level)
        share = seen.mean(0) * seen[rows.start >= rows.start[-1] - RETIRED_S].any(0)
        retired = self.approach_index.columns(self.decisions.retired_detectors)
        gone = np.r_[retired, self.turnover.passing, [*self.turnover.successors]].astype(int)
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
        wide = self._other_history.beside(rows, others)
        windows = self.history.windows(wide)
        naming = Naming(
            prefix=f"{zone}.M" if zone else "M",
            calendar=calendar_of(rows.start, self.site.timezone, self.site.holidays),
            is_zone=bool(zone),
            places=[self.places.get(id_, id_) for id_ in places],
            provisional=not self.names_fixed,
            given=self.decisions.names,
        )
        old = previous.prototypes.columns if previous else columns
        resampled = np.isin(old, columns).mean() < 1 / 2 < np.isin(old, members).mean()
        announced = self._announced.get(zone or NETWORK, ())
        past = AreaHistory(
            SmoothedRows.of(wide),
            windows,
            self.site.measure,
            columns,
            others,
            other_columns=bool(resampled or self.turnover.successors),
            stretched=bool(rows.start[0] < Progress.of(self.store).stretched_until),
            plans=plan_history(self.store, rows, places[: len(columns)], announced),
        )
        planned = [mode for mode in self.decisions.plans if self.decisions.current(mode) == mode]
        tick_s = self.site.tick_s or 0
        modes = refit_area(
            past, naming, tick_s=tick_s, previous=previous, network=network, planned=planned
        )
        return modes, rows.start, windows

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

        read = partial(self._other_history.read, raw=True)
        others = {
            measure: learned(measure, len(approaches), partial(read, measure))
            for measure, (approaches, *_) in self.others.items()
        }
        with self.history.holding(latest(width := len(self.approach_index)), np.arange(width)):
            return learned(self.site.measure, width, self.history.read), OtherBaselines(others)
