"""Normal for this time? Episodes of a mode at the wrong time, or after an improbable transition.

An area is judged when its mode changes, and at the first tick of every slot of the day. So most
ticks cost nothing, and the result does not depend on how they are cut into calls.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.moments import Rows
from ...models.forecast.time_of_day import SLOT_S, DayType
from ...models.forecast.unusual import ALIKE, EITHER, FAR, MIN_DAYS_OFF, OFF, WORKING, Norms
from ...models.modes.library import AreaModes
from ..calendar import SiteCalendar
from ..events import ModeChanged, Oddity, UnusualEnded, UnusualEvent, UnusualStarted
from ..site import DAY_S, Site
from ..ticks import ApproachIndex

CONFIRM_S = 300  # a passage between two modes takes up to this long
PATIENCE_S = 1800  # or two ticks, for a mode that is not far from a normal one
TRANSITION_S = 1800  # an improbable transition is news for this long
PASSAGE_S = 900  # of `unknown` may lie between the two modes of a transition
VOLUME, MOVED = 0.15, 0.3  # of the usual traffic: a mode that differs by less is no news


class Size(NamedTuple):
    """An area's traffic against the usual for its time, on the approaches that report."""

    observed: float
    expected: float
    """Each is the mean approach's."""
    intersection: str
    """That is off by most."""
    moved: float
    """The approaches' differences, whichever way, as a share of the usual."""

    @classmethod
    def of(
        cls, observed: Floats, usual: Floats, columns: Ints, index: ApproachIndex
    ) -> "Size | None":
        columns = columns[columns < len(usual)]
        if not len(columns := columns[~np.isnan(observed[columns] - usual[columns])]):
            return None
        off, expected = np.abs(observed[columns] - usual[columns]), float(usual[columns].mean())
        furthest = index.intersections[np.bincount(index.owner[columns], off).argmax()]
        mean = float(observed[columns].mean())
        return cls(mean, expected, furthest, float(off.mean()) / (expected + 1e-6))

    @property
    def large(self) -> bool:
        return abs(self.observed - self.expected) > VOLUME * self.expected or self.moved > MOVED


Sizer = Callable[[AreaModes, int], Size | None]
"""Measures an area at a time, if there are expected values."""
UnusualNews = tuple[type[UnusualEvent], int, str, Oddity]
"""The type of event, its time and its scope."""


class _Rules:
    """What one area's history makes normal. Derived from the library, and never stored."""

    def __init__(self, area: AreaModes, site: Site) -> None:
        self.area, self.calendar = area, SiteCalendar.of(site)
        self.index = {mode: i for i, mode in enumerate(area.ids)}
        self._time_of_day = self.calendar.time_of_day(area.backtested, area.ids)
        self.norms = Norms.of(area, self._time_of_day)

    def kind(self, day: date) -> int:
        if self.calendar.may_be_off(day):
            return EITHER
        return WORKING if self.calendar.day_type(day) == DayType.WORKDAY else OFF

    def usual(self, day: date, slot: int) -> int:
        return int(
            self._time_of_day.table(day.toordinal(), self.calendar.day_type(day))[slot].argmax()
        )


@dataclass
class _AreaState:
    """Each `since` is the start of the tick that showed it."""

    mode: str = "no_data"
    since: int = 0
    previous: str | None = None
    """The mode that led to this one, if one did."""
    surprising: bool = True
    """Whether the way into this mode may still be reported. The way back to normal is not."""
    odd: bool = False
    odd_since: int = 0
    """Since when `odd` has been as it is."""
    episode: Oddity | None = None

    def enter(self, mode: str, since: int) -> None:
        if self.mode != "unknown":
            self.previous = None if self.mode in ("no_data", "learning") else self.mode
            self.surprising = not (self.odd or self.episode)
        elif since - self.since > PASSAGE_S:
            self.previous = None
        self.mode, self.since = mode, since

    def judge(self, rules: _Rules | None, time: int, tick_s: int, sizer: Sizer) -> Oddity | None:
        """The episode that holds after the tick that ends at `time`."""
        if rules is None or self.mode in ("no_data", "learning"):
            self.odd = False
            return None
        mode, norms = rules.index.get(self.mode), rules.norms
        day, slot = rules.calendar.place(time)
        cell = rules.kind(day), slot, mode
        oddness = 0 if mode is None else norms.oddness[cell]
        if self.odd != (oddness >= ALIKE):
            self.odd, self.odd_since = not self.odd, time - tick_s
        held_s = time - self.odd_since
        if episode := self.episode:
            if episode.reason == "time":
                return episode if self.odd or held_s < CONFIRM_S else None
            fresh = self.mode == episode.mode and time - episode.began_at < TRANSITION_S
            if fresh or self.odd:
                return episode
        if mode is None or episode:
            return None
        before = rules.index.get(self.previous or "") if self.surprising else None
        if self.odd and held_s >= (CONFIRM_S if oddness >= FAR else max(PATIENCE_S, 2 * tick_s)):
            reason, chance, began = "time", norms.seen[cell], self.odd_since
        elif (
            before is not None and norms.improbable[before, mode] and time - self.since >= CONFIRM_S
        ):
            reason, chance, began = "transition", norms.follows[before, mode], self.since
        else:
            return None
        if (size := sizer(rules.area, time)) and not size.large:
            return None
        self.surprising = False
        name, usual = rules.area.modes[mode].name, rules.area.modes[rules.usual(day, slot)]
        if usual.id == self.mode or rules.calendar.holiday(day):
            return None
        share = round(float(chance), 3)
        oddity = Oddity(self.mode, name, reason, self.previous, usual.id, usual.name, share, began)
        if size:
            oddity.observed, oddity.expected = round(size.observed, 1), round(size.expected, 1)
            oddity.intersection = size.intersection
        return oddity


@dataclass
class UnusualWatch:
    """Follows the network and every zone."""

    areas: dict[str, _AreaState] = field(default_factory=dict)
    slot: int = 0
    """The latest that was judged, counted from the epoch."""

    def follow(
        self,
        events: Iterable[ModeChanged],
        rows: Rows,
        areas: Mapping[str, AreaModes],
        site: Site,
        sizer: Sizer,
    ) -> list[UnusualNews]:
        """Take one block of ticks, with the changes of mode that it brought."""
        findings: list[UnusualNews] = []
        for scope in sorted(self.areas.keys() - areas.keys()):
            self._derived.pop(scope, None)
            if episode := self.areas.pop(scope).episode:
                findings.append((UnusualEnded, int(rows.start[0]), scope, episode))
        changes: dict[str, dict[int, str]] = defaultdict(dict)
        for event in events:
            changes[event.scope][event.time] = event.mode
        times, marks = rows.end, []
        if (slot := int(times[-1]) // SLOT_S) != self.slot:
            marks = times[np.diff(times // SLOT_S, prepend=self.slot) != 0].tolist()
            self.slot = slot
        for scope, area in areas.items() if marks or changes else ():
            state = self.areas.setdefault(scope, _AreaState())
            rules = self._rules(scope, area, site)
            for time in sorted({*marks, *changes[scope]}):
                if mode := changes[scope].get(time):
                    state.enter(mode, time - rows.span_s)
                before, state.episode = state.episode, state.judge(rules, time, rows.span_s, sizer)
                if before and not state.episode:
                    findings.append((UnusualEnded, time, scope, before))
                elif state.episode and not before:
                    findings.append((UnusualStarted, time, scope, state.episode))
        return findings

    @cached_property
    def _derived(self) -> dict[str, _Rules]:
        return {}

    def _rules(self, scope: str, area: AreaModes, site: Site) -> _Rules | None:
        if area.until - area.stays[0].start < MIN_DAYS_OFF * DAY_S:
            return None
        rules = self._derived.get(scope)
        if not rules or rules.area is not area or rules.calendar is not SiteCalendar.of(site):
            rules = self._derived[scope] = _Rules(area, site)
        return rules
