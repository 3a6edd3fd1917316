"""Signal plans: the one that is running, and the one to advise."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...models.modes.library import WHOLE_MODE_S
from ...models.plans.advice import Advice
from ..events import OpenEpisodes
from ..ticks import Ticks

ByTimetable = Callable[[int], str | None]
"""From a time to the timetable's plan, if there is one."""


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

    def follow(self, named: Ticks | None, *, after: int, through: int) -> Iterator[int]:
        """Takes in some ticks, and stops at each in which a plan may have changed.

        `named` has a column for each plan of each intersection.
        """
        if named := named and named[slice(*named.numbers.searchsorted((after, through), "right"))]:
            said = named.values > 0
            for row in np.flatnonzero(np.r_[True, (said[1:] != said[:-1]).any(1)]):
                plans = [named.approaches[column] for column in np.flatnonzero(said[row]).tolist()]
                self.by_intersection.update(sorted(plans))
                yield int(named.numbers[row])

    def at(self, intersections: Iterable[str], by_timetable: str | None) -> Running | None:
        """The plan that most of them run."""
        known = self.by_intersection
        if counts := Counter(filter(None, map(known.get, intersections if known else ()))):
            plan, count = counts.most_common(1)[0]
            return Running(plan, count / counts.total())
        return Running(by_timetable, None) if by_timetable else None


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
