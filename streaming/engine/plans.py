"""Signal plans: the one that is running, and the one to advise."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, compress
from typing import NamedTuple

import numpy as np

from ...models.arrays import Ints, Mask
from ...models.measures import Measure
from ...models.modes.library import WHOLE_MODE_S, AreaModes
from ...models.plans.advice import Advice
from ...models.plans.timetable import Timetable
from ..calendar import SiteCalendar
from ..events import NETWORK, OpenEpisodes
from ..site import Site
from ..ticks import Approach, ApproachIndex, Ticks
from .modes import AreaWatch, ByTimetable


class Running(NamedTuple):
    plan: str
    share: float | None
    """Of the intersections that report a plan. None if none does, and it is the timetable's."""


class AreaPlans(NamedTuple):
    running: Running | None
    advice: Advice


@dataclass
class RunningPlans:
    by_intersection: dict[str, str] = field(default_factory=dict)
    """A plan runs until another is named."""

    def __post_init__(self) -> None:
        self._layout: tuple[Approach, ...] = ()
        self._other = np.zeros(0, np.bool_)  # which of its columns name a plan that is not running
        self._most: dict[str, tuple[Ints, Running | None]] = {}

    def follow(self, named: Ticks | None, *, after: int, through: int) -> Iterator[int]:
        """Takes in some ticks, and stops at each in which a plan may have changed.

        `named` has a column for each plan of each intersection.
        """
        if named := named and named[slice(*named.numbers.searchsorted((after, through), "right"))]:
            if named.approaches != self._layout:
                self._look_up(named.approaches)
            for number, said in zip(named.numbers.tolist(), named.values > 0, strict=True):
                if (said & self._other).any():
                    self.by_intersection.update(sorted(compress(self._layout, said.tolist())))
                    self._look_up(self._layout)
                    self._most.clear()
                    yield number

    def most(self, scope: str, columns: Ints | None, index: ApproachIndex) -> Running | None:
        """The plan that most intersections run: those of some columns, or all."""
        if not self.by_intersection:
            return None
        key = index.owner if columns is None else columns
        if scope not in self._most or self._most[scope][0] is not key:
            places = np.unique(index.owner if columns is None else index.owner[columns]).tolist()
            plans = (self.by_intersection.get(index.intersections[place]) for place in places)
            counts = Counter(filter(None, plans))
            most = [Running(plan, n / counts.total()) for plan, n in counts.most_common(1)]
            self._most[scope] = key, most[0] if most else None
        return self._most[scope][1]

    def _look_up(self, layout: tuple[Approach, ...]) -> None:
        running = self.by_intersection.get
        self._layout, self._other = (
            layout,
            np.array([running(id_) != plan for id_, plan in layout], bool),
        )


@dataclass(frozen=True)
class SitePlans:
    """The reported plans, the attached ones and the timetable, area by area."""

    reported: RunningPlans
    areas: Mapping[str, AreaModes]
    index: ApproachIndex
    site: Site
    timetable: Timetable | None

    def follow(
        self, numbers: Ints, named: Ticks | None, last: int | None
    ) -> dict[str, dict[int, str | None]]:
        """Take the plans that were named in these ticks, which follow the tick `last`.

        Returns each area's plan from some rows on: None unless it is new to the area's modes.
        """
        areas, last = self.areas if self.site.measure != Measure.COUNT else {}, last or 0
        any_named = named or self.reported.by_intersection
        running = {scope: dict[int, str | None]() for scope in (areas if any_named else ())}
        changes = self.reported.follow(named, after=last, through=int(numbers[-1]))
        for tick in chain([last], changes):
            row = int(numbers.searchsorted(tick))
            for scope, from_row in running.items():
                most = self._most(scope)
                new = most and most.plan not in areas[scope].known_plans
                from_row[row] = most.plan if most and new else None
        return running

    def of(self, scope: str, watch: AreaWatch, time: int, reporting: Mask) -> AreaPlans:
        planned = self.by_timetable(time)
        running = self._most(scope) or (Running(planned, None) if planned else None)
        fallback = planned if self.fallback(scope) else None
        return AreaPlans(running, watch.advice(self.areas.get(scope), time, reporting, fallback))

    def by_timetable(self, time: int) -> str | None:
        table = self.timetable
        return table.plan_at(SiteCalendar.of(self.site).local(time)) if table else None

    def fallback(self, scope: str) -> ByTimetable | None:
        """A zone without advice of its own follows the network's."""
        return self.by_timetable if self.timetable and scope == NETWORK else None

    def _most(self, scope: str) -> Running | None:
        zone = None if scope == NETWORK else self.areas.get(scope)
        return self.reported.most(scope, zone.prototypes.columns if zone else None, self.index)


def advised_then(events: OpenEpisodes, time: int) -> dict[str, AreaPlans]:
    """By scope, from the events up to that time. Older releases advised only with a change."""
    advice = {}
    for scope, change in events.last_change.items():
        if given := change.advisory:
            end = given["expires_at"] if given["expires_at"] < change.time + WHOLE_MODE_S else None
            if not end or time < end:
                advice[scope] = Advice(given["plan"], change.mode, "mode", end)
    for scope, event in events.last_advice.items():
        advice[scope] = Advice._make((event.plan, event.mode, event.reason, event.expires_at))
    return {scope: AreaPlans(None, own) for scope, own in advice.items()}
