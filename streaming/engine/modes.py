"""From the present to announced changes of mode, with why they came and what is advised."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from ...models.arrays import Floats, Ints, Mask, widen
from ...models.features.moments import LEVEL, VALUE
from ...models.features.smoothing import SmoothedRows
from ...models.modes.confidence import UNCALIBRATED, agreement
from ...models.modes.explain import Earlier, drivers
from ...models.modes.filter import Filter
from ...models.modes.intersections import any_per_owner
from ...models.modes.library import AreaModes, LocalModes
from ...models.modes.new_plans import NewPlans
from ...models.modes.tracker import Tracker, covered
from ...models.plans.advice import Advice, Adviser, Situation, grade
from ...models.timeline import LEARNING, NO_DATA, UNDECIDED, VERDICT_IDS, VERDICT_NAMES
from ..events import Advisory, Driver, ModeChanged
from ..ticks import ApproachIndex

_NOTHING = -1

ByTimetable = Callable[[int], str | None]
"""From a time to the timetable's plan."""
Change = tuple[int, int, str, str, str | None, float | None]
"""The time, scope, mode, name, previous mode and confidence. A named tuple would be slower."""


@dataclass
class CurrentModes:
    quiet_start: bool = False
    """Whether a scope's first `no_data` goes unannounced, as it may not have joined yet."""
    ids: list[str] = field(default_factory=list)  # all that the scopes have shown
    shown: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (scope,) into `ids`
    since: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    confidence: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def copy(self, scopes: int) -> "CurrentModes":
        """With room for scopes that have had no verdict yet."""
        shown, since = widen(self.shown, scopes, _NOTHING), widen(self.since, scopes, 0)
        confidence = widen(self.confidence, scopes, 0).astype(float)
        return CurrentModes(
            self.quiet_start, list(self.ids), shown.copy(), since.copy(), confidence
        )

    def announce(
        self, times: Ints, verdicts: Ints, odds: Floats, learned: AreaModes | LocalModes | None
    ) -> list[Change]:
        """Take verdicts (tick, scope), which count into `learned`, of ticks that end at `times`."""
        modes, curve = (learned.modes, learned.calibration) if learned else ((), UNCALIBRATED)
        scopes = verdicts.shape[1]
        self.shown, self.since = widen(self.shown, scopes, _NOTHING), widen(self.since, scopes, 0)
        self.confidence = agreement(odds[-1], curve)
        ids = dict(enumerate(mode.id for mode in modes)) | VERDICT_IDS
        self.ids += [id_ for id_ in ids.values() if id_ not in self.ids]
        codes = np.full(len(ids) + 1, _NOTHING)
        codes[list(ids)] = [self.ids.index(id_) for id_ in ids.values()]

        moved = np.concatenate((codes[verdicts[:1]] != self.shown, verdicts[1:] != verdicts[:-1]))
        if not moved.any():
            return []
        names = {mode.id: mode.name for mode in modes} | VERDICT_NAMES
        at = np.nonzero(moved & (verdicts != UNDECIDED))
        found = (
            times[at[0]],
            at[1],
            codes[verdicts[at]],
            agreement(odds[at], curve).astype(float).round(3),
        )
        # By code, with one more for `_NOTHING`: all 10,000 scopes may change in one tick.
        known = [(id_, names.get(id_, ""), id_ not in VERDICT_NAMES) for id_ in self.ids]
        before = [*self.ids, None]
        unspoken = _NOTHING, self.ids.index("no_data") if self.quiet_start else None
        shown, since, changes = self.shown.tolist(), self.since.tolist(), []
        for time, scope, code, sure in zip(*(column.tolist() for column in found), strict=True):
            if (was := shown[scope]) != code and (was, code) != unspoken:
                shown[scope], since[scope] = code, time
                mode, name, is_mode = known[code]
                changes.append((time, scope, mode, name, before[was], sure if is_mode else None))
        self.shown, self.since = np.array(shown, np.int64), np.array(since, np.int64)
        return changes


@dataclass
class AreaWatch:
    """Follows the network, or one zone."""

    ids: list[str] = field(default_factory=list)
    tracker: Tracker = field(default_factory=Tracker)
    current: CurrentModes = field(default_factory=CurrentModes)
    adviser: Adviser = field(default_factory=Adviser)
    new_plans: NewPlans = field(default_factory=NewPlans)

    def follow(
        self,
        area: AreaModes | None,
        smoothed: SmoothedRows,
        others: Mapping[str, SmoothedRows],
        reporting: Mask,
        running: Mapping[int, str | None],
        by_timetable: ByTimetable | None,
    ) -> tuple[list[Change], dict[int, Advice]]:
        """Also the advice at each time when the mode or the advised plan changes."""
        if area is None:
            alive = np.asarray(reporting.any(1))
            verdicts, odds = np.full(len(alive), LEARNING), np.zeros((len(alive), 2), np.float32)
        else:
            if area.ids != self.ids:
                self.tracker.renumber(self.ids, area.ids)
                self.ids = area.ids
            alive = covered(reporting, area.prototypes.columns)
            present = area.prototypes.gather(smoothed, others)
            verdicts, odds = self._track(area, present, alive, running)
        verdicts = np.where(alive, verdicts, NO_DATA)
        times, began = smoothed.rows.end, int(self.current.since.max(initial=0))
        changes = self.current.announce(times, verdicts[:, None], odds[:, None], area)
        if not (area and (area.plans or self.adviser.advice.plan or by_timetable)):
            self.adviser = Adviser()
            return changes, {}
        ids, changed, clock = dict(enumerate(area.ids)), [c[0] for c in changes], times.tolist()
        sure = agreement(odds, area.calibration).astype(float)
        share = reporting.take(area.prototypes.columns, 1).mean(1)
        planned = [*map(by_timetable, clock)] if by_timetable else [None] * len(clock)
        news, cuts = {}, [0, len(clock)]
        if len(clock) > 1:
            told = verdicts, grade(sure, share), np.array(planned)
            cuts[1:1] = 1 + np.flatnonzero(np.any([row[1:] != row[:-1] for row in told], 0))
        for first, stop in pairwise(cuts):
            mode = ids.get(verdicts[first])
            began = clock[first] if clock[first] in changed else began
            now = Situation(clock[first], mode, began, sure[first], share[first], planned[first])
            before = self.adviser.advice.plan
            for time, advice in self.adviser.follow(now, clock[first:stop], area.plans):
                if before != (before := advice.plan) or time in changed:
                    news[time] = advice
        return changes, news

    def advice(
        self, area: AreaModes | None, time: int, reporting: Mask, planned: str | None
    ) -> Advice:
        """After the latest tick, but with the plans that are attached now."""
        if not (area and self.current.shown.size):
            return Advice(planned)
        shown, since, sure = (
            self.current.shown[0],
            self.current.since[0],
            self.current.confidence[0],
        )
        mode = id_ if shown >= 0 and (id_ := self.current.ids[shown]) in area.ids else None
        share = float(reporting[area.prototypes.columns].mean())
        now = Situation(time, mode, int(since), float(sure), share, planned)
        return replace(self.adviser).advise(now, area.plans)

    def _track(
        self, area: AreaModes, present: SmoothedRows, alive: Mask, running: Mapping[int, str | None]
    ) -> tuple[Ints, Floats]:
        prototypes, parts = area.prototypes, []
        if not (self.new_plans.running or any(running.values())):
            return self.tracker.follow(prototypes, present, alive)
        present = present.columns(prototypes.places(present).astype(np.int64))
        for first, stop in pairwise([*(running or [0]), len(alive)]):
            if (plan := running.get(first)) != self.new_plans.running:
                mode = int(self.tracker.mode.current.max(initial=UNDECIDED))
                own = mode >= 0 and area.new_plans.get(area.ids[mode]) == plan
                fits = mode >= 0 and self.tracker.novel.current.max(initial=0) < 1
                usual = prototypes.mode_level(mode) if own or fits else None
                self.new_plans.start(plan, int(present.rows.start[first]), usual, own=own)
            for rows in self.new_plans.as_learned(present[first:stop], prototypes):
                during, first = alive[first:][: len(rows.rows)], first + len(rows.rows)
                parts.append(self.tracker.follow(prototypes, rows, during, self.new_plans.leeway))
        verdicts, odds = map(np.concatenate, zip(*parts, strict=True))
        return verdicts, odds


@dataclass
class LocalWatch:
    """Follows every intersection."""

    ids: list[str] = field(default_factory=list)
    filter: Filter = field(default_factory=lambda: Filter.of(0))
    current: CurrentModes = field(default_factory=lambda: CurrentModes(quiet_start=True))

    def follow(
        self, local: LocalModes | None, smoothed: SmoothedRows, reporting: Mask, owner: Ints
    ) -> list[Change]:
        alive = any_per_owner(reporting, owner)
        if local is None:
            verdicts, odds = np.full(alive.shape, LEARNING), np.zeros((*alive.shape, 2), np.float32)
        else:
            if local.ids != self.ids:
                self.filter, self.ids = self.filter.renumbered(self.ids, local.ids), local.ids
            verdicts, odds = local.model.follow(
                self.filter, smoothed.recent[:, LEVEL], owner, alive, span_s=smoothed.rows.span_s
            )
        verdicts = np.where(alive, verdicts, NO_DATA)
        return self.current.announce(smoothed.rows.end, verdicts, odds, local)


def explained(
    change: ModeChanged,
    area: AreaModes | None,
    present: Mapping[str | None, tuple[SmoothedRows, ApproachIndex]],
    earlier: Earlier,
    advice: Advice | None,
) -> ModeChanged:
    """With its drivers, and its plan if advised. In `present`, None is the site's measure."""
    change.drivers = []
    if area is None:
        return change
    if change.previous and not {change.previous, change.mode} & {"learning", "no_data"}:
        smoothed = present[None][0]
        row = int(np.searchsorted(smoothed.rows.end, change.time))
        others = {name: rows.recent[row, VALUE] for name, (rows, _) in present.items() if name}
        means = earlier(row), smoothed.recent[row, VALUE], others
        measure, found = drivers(area, change.previous, change.mode, *means)
        for column, before, after, now in found:
            id_, name = present[measure][1].approaches[column]
            typical = after if change.mode in area.ids else None
            driver = Driver(
                intersection=id_,
                approach=name,
                before=before,
                after=after,
                typical=typical,
                now=now,
            )
            if measure:
                driver["measure"] = measure
            change.drivers.append(driver)
    if advice and advice.mode == change.mode and (plan := area.plans.get(change.mode)):
        change.advisory = Advisory(plan=plan.name, expires_at=change.time + plan.valid_s)
    return change
