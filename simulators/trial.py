"""A SUMO scenario with plans switched by mode, beside the same scenario as it is."""

import datetime as dt
import os
import random
import tempfile
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import numpy as np

from ..models.arrays import Floats
from ..models.measures import PLAN, Measure, history_span_s
from ..models.timeline import Stay
from ..streaming.calendar import SiteCalendar
from ..streaming.engine.step import Engine, Output
from ..streaming.errors import InputError, StateError
from ..streaming.events import NETWORK, Event, PlanAdvised
from ..streaming.pipeline import Pipeline
from ..streaming.readers.feeds.sumo import DEFAULT_DATE
from ..streaming.store import Store
from ..streaming.store.events import Timelines, extend
from ..streaming.store.versions import library_in_force
from ..streaming.ticks import Approach, Ticks
from .scenario import Scenario, Simulation
from .signals import Signals
from .sumo import PERIOD_S

Programs = Mapping[str, str]
"""By signal."""


@dataclass(frozen=True)
class Day:
    """One run. Times are epoch seconds."""

    starts: Floats
    """When each trip wanted to start."""
    delays_s: Floats
    """Each trip's time loss and wait to start, until the end if it did not finish."""
    programs: list[tuple[int, Programs]]
    """From the start, and from each change."""
    end: int
    modes: list[Stay] = field(default_factory=list)
    """The network's, as announced."""

    @property
    def delay_s(self) -> float:
        return float(self.delays_s.mean())

    @property
    def switches(self) -> int:
        """Of the signal that changed its program most often."""
        pairs = pairwise(programs for _, programs in self.programs)
        counts = Counter(id_ for old, new in pairs for id_ in new if new[id_] != old[id_])
        return max(counts.values(), default=0)

    @property
    def plans(self) -> list[Stay]:
        """The program that most signals were to run."""
        changes: list[tuple[int, str]] = []
        for time, programs in self.programs:
            plan = Counter(programs.values()).most_common(1)[0][0]
            changes += [(time, plan)] * (not changes or changes[-1][1] != plan)
        return [Stay(a, b, plan) for (a, plan), (b, _) in pairwise([*changes, (self.end, "")])]

    def programs_at(self, time: int) -> Programs:
        return self.programs[bisect_right(self.programs, time, key=lambda c: c[0]) - 1][1]


@dataclass(frozen=True)
class Trial:
    baseline: Sequence[Day]
    """A day for each seed, from 0."""
    modes: Sequence[Day]
    calendar: SiteCalendar

    @property
    def saved_s(self) -> list[float]:
        """Of a trip's delay, with each seed."""
        return [a.delay_s - b.delay_s for a, b in zip(self.baseline, self.modes, strict=True)]

    @property
    def margin_s(self) -> float | None:
        """Half the 95% interval of the mean saving."""
        from scipy.special import stdtrit

        count = len(self.modes)
        if count < 2:
            return None
        return float(stdtrit(count - 1, 0.975) * stdev(self.saved_s) / count**0.5)

    def to_json(self) -> dict[str, Any]:
        """The timelines are those of the first seed."""

        def timeline(stays: Sequence[Stay], key: str) -> list[dict[str, str]]:
            local = self.calendar.local
            return [{"start": local(stay.start).isoformat(), key: stay.mode} for stay in stays]

        def side(days: Sequence[Day]) -> dict[str, Any]:
            delays_s = [day.delay_s for day in days]
            return {
                "delay_s": round(fmean(delays_s), 2),
                "delay_sd_s": round(stdev(delays_s), 2) if len(days) > 1 else None,
                "delay_by_seed_s": [round(delay_s, 2) for delay_s in delays_s],
                "trips": round(fmean(len(day.delays_s) for day in days)),
                "switches": round(fmean(day.switches for day in days), 1),
                "plans": timeline(days[0].plans, "plan"),
            }

        return {
            "seeds": len(self.modes),
            "baseline": side(self.baseline),
            "modes": side(self.modes) | {"timeline": timeline(self.modes[0].modes, "mode")},
            "saved_s": round(fmean(self.saved_s), 2),
            "saved_margin_s": self.margin_s and round(self.margin_s, 2),
        }


def run_trial(
    config: Path,
    state: Path,
    *,
    seeds: int = 3,
    date: dt.date | None = None,
    timetable: bool = False,
    lost: float = 0,
    advance: Callable[[float], None] = lambda _: None,
) -> Trial:
    """Run a .sumocfg as it is, and with the plans that a state folder advises. Neither is changed.

    With `timetable`, the first run follows the folder's timetable instead, and the advice falls
    back on it. A share of the detectors can be `lost`. SUMO's seconds count from midnight on
    `date`. `advance` is told of each run.
    """
    if seeds < 1 or not 0 <= lost <= 1:
        raise InputError("a trial needs at least one seed, and a share of lost detectors up to 1")
    with tempfile.TemporaryDirectory() as scratch:
        loop = ClosedLoop.of(Scenario.read(config, Path(scratch)), state, date)
        if timetable and not loop.engine.timetable:
            raise StateError(f"{state}: it has no timetable; import one with `plans timetable`")
        if not timetable:  # or what it gains would be counted as the modes' saving
            loop = replace(loop, engine=replace(loop.engine, timetable=None))

        def both(seed: int) -> tuple[Day, Day]:
            baseline = loop.baseline(seed, timetable=timetable)
            advance(1)
            by_mode = loop.by_mode(seed, baseline, lost=lost)
            advance(1)
            return baseline, by_mode

        pool = ThreadPoolExecutor(1 if loop.scenario.writes else os.cpu_count())
        try:
            baseline, modes = zip(*pool.map(both, range(seeds)), strict=True)
        finally:
            pool.shutdown(cancel_futures=True)
    return Trial(baseline, modes, SiteCalendar.of(loop.engine.site))


@dataclass(frozen=True)
class ClosedLoop:
    scenario: Scenario
    engine: Engine
    """Before its first tick. It learns nothing during a run."""
    midnight: int
    detectors: dict[str, dict[Approach, int]]
    """By measure: the folder's approaches, each with its place among the scenario's."""
    zone_of: dict[str, str]
    """By the edge of an approach."""

    @classmethod
    def of(cls, scenario: Scenario, state: Path, date: dt.date | None = None) -> "ClosedLoop":
        with Store.reading(state) as store:
            library, renames = library_in_force(store), store.former_ids()
            pipeline = Pipeline(store)
            engine, zoning = replace(pipeline.new_engine(), expected=None), pipeline.in_force.zoning
        site, simulated = engine.site, scenario.network.approaches
        if not any(area.plans for area in library.areas.values()):
            raise StateError(f"{state}: no mode has a plan; give some one with `modes attach`")
        if site.measure not in (Measure.QUEUE_M, Measure.COUNT):
            raise StateError(
                f"{state}: its modes go by {site.measure}, and a trial measures only queue_m and "
                "count; learn a folder from one of those"
            )
        # An edge's id is enough, whether intersections are junctions or controllers.
        places = {
            name: n for n, a in enumerate(simulated) for name in (a.name, renames.approach(a).name)
        }
        indexes = {site.measure.value: engine.approach_index} | {
            name: other.index
            for name, other in engine.others.items()
            if name in (Measure.QUEUE_M, Measure.COUNT)
        }
        detectors = {
            measure: {a: places[a.name] for a in index.approaches if a.name in places}
            for measure, index in indexes.items()
        }
        learned = [
            engine.approach_index.approaches[c] for c in library.areas[NETWORK].prototypes.columns
        ]
        if 2 * len(strangers := [a for a in learned if a.name not in places]) > len(learned):
            raise InputError(
                f"{state}: {len(strangers)} of its {len(learned)} approaches, such as "
                f'"{strangers[0].name}", are no edges that lead to a signal in the scenario; give '
                "them their edges' ids with `detectors rename`, or learn from the scenario's queues"
            )
        zone_of = {
            simulated[place].name: zoning.zone_of.get(approach.intersection, "")
            for approach, place in detectors[site.measure].items()
            if zoning
        }
        midnight = SiteCalendar.of(site).midnight(date or DEFAULT_DATE)
        return cls(scenario, engine, midnight, detectors, zone_of)

    def baseline(self, seed: int, *, timetable: bool = False) -> Day:
        """As configured, or under the timetable."""
        with self.scenario.running(seed=seed, own_switches=not timetable) as simulation:
            signals = self._signals(simulation, timetable=timetable)
            if not timetable:
                return self._day(simulation, signals, signals.running, steer=False)
            first = signals.running()

            def planned() -> Programs:
                plan = self.engine.plans.by_timetable(self._now(simulation))
                return {
                    id_: plan if plan in own else first[id_]
                    for id_, own in signals.programs.items()
                }

            return self._day(simulation, signals, planned)

    def by_mode(self, seed: int, baseline: Day | None = None, *, lost: float = 0) -> Day:
        """A signal runs its zone's advice, or else the network's, or else what the baseline did."""
        engine, tick_s = deepcopy(self.engine), self.engine.site.tick_s or 0
        counts_s = tick_s if engine.site.measure == Measure.COUNT else history_span_s(tick_s)
        own = sorted(self.detectors[engine.site.measure])
        dead = {*random.Random(seed).sample(own, round(lost * len(own)))}
        advice: dict[str, str | None] = {}
        timelines: Timelines = {NETWORK: []}
        with self.scenario.running(
            seed=seed,
            own_switches=False,
            queues_s=tick_s * (Measure.QUEUE_M in self.detectors),
            counts_s=counts_s * (Measure.COUNT in self.detectors),
        ) as simulation:
            signals = self._signals(simulation, timetable=False)
            zones, feed = self._zones(simulation), _Feed(self, engine, simulation, dead)

            first = signals.running()

            def advised() -> Programs:
                for event in feed.events(signals.targets):
                    if isinstance(event, PlanAdvised):
                        advice[event.scope] = event.plan
                    elif event.level == NETWORK:
                        extend(timelines, event)
                wanted = dict(baseline.programs_at(self._now(simulation)) if baseline else first)
                for id_, programs in signals.programs.items():
                    plans = advice.get(zones.get(id_, "")), advice.get(NETWORK)
                    wanted[id_] = next((p for p in plans if p and p in programs), wanted[id_])
                return wanted

            return replace(self._day(simulation, signals, advised), modes=timelines[NETWORK])

    def _day(
        self,
        simulation: Simulation,
        signals: Signals,
        choose: Callable[[], Programs],
        *,
        steer: bool = True,
    ) -> Day:
        programs = [(self._now(simulation), choose())]
        while not simulation.over:
            if (wanted := choose()) != programs[-1][1]:
                programs.append((self._now(simulation), wanted))
            if steer:
                signals.steer(wanted)
            # A second past each period, when what was measured at its start has been written.
            wait_s = PERIOD_S - (simulation.time - simulation.begin - 1) % PERIOD_S
            simulation.step(1 if signals.changing else wait_s)
        starts, delays_s = simulation.finish()
        if not len(starts):
            raise InputError("the scenario has no trips between its begin and its end")
        return Day(self.midnight + starts, delays_s, programs, self._now(simulation))

    def _now(self, simulation: Simulation) -> int:
        return self.midnight + int(simulation.time)

    def _signals(self, simulation: Simulation, *, timetable: bool) -> Signals:
        signals, library, table = Signals(simulation), self.engine.library, self.engine.timetable
        known = {program for programs in signals.programs.values() for program in programs}
        areas = library.areas.values() if library else ()
        needed = {plan.name for area in areas for plan in area.plans.values()}
        needed |= {*table.plans} if table and timetable else set()
        if unknown := needed - known:
            raise InputError(
                f'the plan "{min(unknown)}" is no programID of a signal in the scenario, which has '
                f"{', '.join(sorted(known)[:20])}; add its programs to the additional files"
            )
        return signals

    def _zones(self, simulation: Simulation) -> dict[str, str]:
        """Each signal's: that of most of its lanes."""
        return {
            signal: zone
            for signal, edges in simulation.controlled().items()
            for zone, _ in Counter(filter(None, map(self.zone_of.get, edges))).most_common(1)
        }


class _Feed:
    """Gives an engine what a simulation has measured."""

    def __init__(
        self, loop: ClosedLoop, engine: Engine, simulation: Simulation, dead: set[Approach]
    ) -> None:
        self._engine, self._midnight, self._simulation = engine, loop.midnight, simulation
        self._read = {Measure.QUEUE_M: simulation.queues, Measure.COUNT: simulation.counts}
        self._layouts = {}
        for measure, places in loop.detectors.items():
            alive = {approach: place for approach, place in places.items() if approach not in dead}
            self._layouts[measure] = tuple(alive), np.array([*alive.values()], np.int64)
        self._others: dict[str, Ticks] = {}
        self._waiting: list[Event] = []
        signal_of = {edge: id_ for id_, edges in simulation.controlled().items() for edge in edges}
        simulated, places = loop.scenario.network.approaches, loop.detectors[engine.site.measure]
        self._signals = {
            approach.intersection: signal
            for approach, place in places.items()
            if (signal := signal_of.get(simulated[place].name))
        }

    def events(self, programs: Programs) -> list[Event]:
        """Those of the ticks that have ended. Signals report their `programs` as their plan."""
        own, output = self._engine.site.measure, Output()
        for measure in self._layouts.keys() - {own}:
            if ticks := self._ticks(measure):
                self._others[measure] = ticks
        if ticks := self._ticks(own):
            now = ticks.numbers[-1:]  # the others count in the tick when they became known
            others = {name: replace(t[-1:], numbers=now) for name, t in self._others.items()}
            plans = tuple(Approach(id_, programs[signal]) for id_, signal in self._signals.items())
            others[PLAN] = Ticks(now, plans, np.ones((1, len(plans)), np.float32))
            self._engine.step(replace(ticks, others=others), output)
            self._others = {}
        events, time = self._waiting + output.events, self._midnight + self._simulation.time
        self._waiting = [event for event in events if event.time > time]
        return [event for event in events if event.time <= time]

    def _ticks(self, measure: str) -> Ticks | None:
        approaches, places = self._layouts[measure]
        if not (approaches and (readings := [*self._read[Measure(measure)]()])):
            return None
        seconds, values = map(np.array, zip(*readings, strict=True))
        tick_s = self._engine.site.tick_s or 0
        numbers = (self._midnight + seconds.astype(np.int64)) // tick_s - (measure == Measure.COUNT)
        return Ticks(numbers, approaches, values[:, places].astype(np.float32))
