"""The job that learns a library from stored history."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from threadpoolctl import ThreadpoolController

from ..models.arrays import Ints
from ..models.modes.areas import refit_area
from ..models.modes.library import AreaModes, Library, LocalModes
from ..models.modes.local import Gauge
from ..models.modes.local_learning import fit_gauge, learn_local_modes
from ..models.modes.tracking import MIN_COVERAGE
from ..models.presence import RETIRED_S
from ..models.rows import Rows
from ..models.running import Present, recent_level
from ..models.windows import Windows, adaptive_windows
from .events import NETWORK
from .refits import enough_history
from .roster import Roster
from .sampling import GLANCE_ROWS, calendar_of, evenly, sample_starts
from .site import Site
from .store import Store
from .store.history import History
from .store.libraries import latest_library

MAX_COLUMNS = 1000  # of an area's approaches stand for it; more add cost, and no certainty
MAX_TEACHERS = 200  # intersections, from which the vocabulary of all is learned
MIN_PRESENT = 0.1  # of the sample an approach must have reported in, to take part

_THREADS = ThreadpoolController()


def learn_library(store: Store) -> Library | None:
    """The next version, or None while there is too little history. Writes nothing."""
    with _THREADS.limit(limits=1):  # on small arrays, more only make sums depend on the machine
        return _learn(store)


def _learn(store: Store) -> Library | None:
    site, previous = store.site(), latest_library(store)
    if site.tick_s is None:
        return None
    history = History(store, site.tick_s)
    starts = history.starts()
    if not enough_history(len(starts), history.span_s):
        return None
    network, roster = store.network(), Roster(store.approaches())
    sample = _Sample(history, sample_starts(starts, history.span_s), site, site.tick_s, roster)
    usable, gauge = sample.glance()
    names = network.names if network else {}
    before = previous.areas if previous else {}
    learned = sample.area(usable, before.get(NETWORK), prefix="M", names=names)
    if learned is None:
        return None
    whole, rows, windows = learned
    return Library(
        version=previous.version + 1 if previous else 1,
        areas={NETWORK: whole},
        local=sample.local(usable, gauge, rows, windows, previous.local if previous else None),
        zoning=0,
        learned_until=int(starts[-1]) + history.span_s,
        history_s=len(starts) * history.span_s,
    )


@dataclass(frozen=True)
class _Sample:
    history: History
    starts: Ints
    site: Site
    tick_s: int
    roster: Roster

    def glance(self) -> tuple[Ints, Gauge]:
        """The approaches that are worth learning from, and the gauge of all."""
        rows = self.history.read(evenly(self.starts, GLANCE_ROWS), np.arange(len(self.roster)))
        seen = ~np.isnan(rows.level)
        share = seen.mean(0) * seen[rows.start >= rows.start[-1] - RETIRED_S].any(0)
        usable = np.flatnonzero(share >= MIN_PRESENT * share.max())
        return usable, fit_gauge(rows.level, self.site.measure)

    def area(
        self, members: Ints, previous: AreaModes | None, *, prefix: str, names: Mapping[str, str]
    ) -> tuple[AreaModes, Rows, Windows] | None:
        columns = evenly(members, MAX_COLUMNS)
        rows = self.history.read(self.starts, columns).covered(MIN_COVERAGE)
        if not enough_history(len(rows), rows.span_s):
            return None
        windows = adaptive_windows(rows)
        intersections = (self.roster.approaches[column].intersection for column in columns)
        area = refit_area(
            Present.of(rows),
            windows,
            columns,
            previous=previous,
            prefix=prefix,
            calendar=calendar_of(rows.start, self.site.timezone),
            places=[names.get(id_, id_) for id_ in intersections],
            measure=self.site.measure,
            tick_s=self.tick_s,
        )
        return area, rows, windows

    def local(
        self, usable: Ints, gauge: Gauge, rows: Rows, windows: Windows, previous: LocalModes | None
    ) -> LocalModes:
        """`rows` are the network's, which `windows` cut."""
        owner = self.roster.owner
        columns = usable[np.isin(owner[usable], evenly(np.unique(owner[usable]), MAX_TEACHERS))]
        if len(usable) > MAX_COLUMNS or len(columns) < len(usable):
            rows = self.history.read(rows.start, columns)
        teachers = np.unique(owner[columns], return_inverse=True)[1]
        points = gauge.only(columns).points(recent_level(rows), teachers)
        return learn_local_modes(points, windows, gauge, previous)
