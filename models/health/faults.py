"""Following every detector's health, tick by tick."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..measures import Measure, history_span_s
from .baselines import CLOSEST, SAME, SURPRISE, Baselines

HEALTHY, MISSING, SUSPECT, STUCK_AT_ZERO, STUCK, IMPLAUSIBLE, ERRATIC, CLOCK = range(8)
"""A suspect looks stuck at a value. It is masked at once, and reported only if it stays so.
A clock is at fault where its sender is far out of step, which is not judged here."""
FAULTS = ("", "missing", "", "stuck_at_zero", "stuck_at_value", "implausible", "erratic", "clock")

PATIENCE_S, PATIENCE_INTERVALS = 900, 4  # whichever is longer: no run is a fault sooner
# Nor is any run at a value excused for longer, by its baseline or as a jam.
JAM_S, JAM_INTERVALS = 7200, 8
SUSPECT_INTERVALS = 3
LARGE = 20  # in any measure's unit: a value from here up seldom comes twice running
QUORUM = 0.25  # with fewer reporting, the feed is down and no one detector is missing
MEMORY = 30  # readings, over which implausible values and leaps are counted
FAULTY, SOUND = 0.3, 0.05  # shares of those readings at which such a fault begins and ends
OUTAGES_S = 30 * 86400  # each outage in about this long doubles the wait for the next
# A queue's shortest length is one vehicle. In feet or vehicles, its log moves by more than this.
RESCALED, CLEARINGS = 0.9, 20

# The rows of `Health.memory`. Their order is stored.
(
    _LAST,  # value
    _WAY,  # the last step, if it was a leap
    _CLIMB,  # small steps since the last large one
    _ODD,  # the share of readings above the ceiling, of late
    _WILD,  # and of leaps that undid the one before
    _ACTIVE,  # in the open interval, like the next
    _HEARD,
    _FLAT,  # intervals of the present run at one value
    _REFERENCE_ACTIVITY,  # of its closest references, during that run
    _AWAY,  # intervals without a reading, plus one
    _STOOD,  # the run's value
    _REPEATS,  # intervals of late in which a value above zero stood,
    _CHANGES,  # and in which it changed
    _WIDE_ACTIVITY,  # of all its references, during the run
    _OUTAGES,  # of late
    _STIRS,  # active intervals since the last long run
    _LOWEST,  # value above zero, over the latest clearings
    _CLEARINGS,
    _UNIT,  # what that lowest usually is
    _UNIT_SPREAD,
    _RESCALED,  # 2 or more once the unit has changed
    _ROWS,
) = range(22)
# And those of the baselines' table.
_ZERO_LIMIT, _VALUE_LIMIT, _HIGH, _CEILING, _LEAP, _WIDE_ZERO_LIMIT = range(6)

Runs = tuple[int, int, int, int]
"""The intervals before any run is a fault, one at the top, and every one; then their seconds."""
Diagnosis = tuple[int, int, int, int]
"""A change of health: the tick's index, the approach, its fault, and its fault before."""


def patience(interval_s: int) -> int:
    """After so many intervals without a reading, a detector is missing."""
    return max(PATIENCE_INTERVALS, math.ceil(PATIENCE_S / interval_s))


class Jams(NamedTuple):
    """What the watch for incidents knows of queues that stand still."""

    watched: bool
    """Whether it would have found one. If not, any that looks like a jam must be believed."""
    disturbed: Mask | None  # (tick, approach): standing behind a blockage, or starved by it


@dataclass
class Health:
    measure: Measure
    tick_s: int
    fault: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    memory: Floats = field(default_factory=lambda: np.zeros((_ROWS, 0), np.float32))

    @property
    def patience(self) -> int:
        """In intervals."""
        return patience(history_span_s(self.tick_s))

    def check(
        self,
        numbers: Ints,
        values: Floats,
        held: Floats,
        reporting: Mask,
        baselines: Baselines,
        jams: Jams,
    ) -> list[Diagnosis]:
        """Judge the readings `values`, and strike the faulty from `held` and `reporting`."""
        width, interval_s = values.shape[1], history_span_s(self.tick_s)
        self.fault, self.memory = widen(self.fault, width, HEALTHY), widen(self.memory, width, 0)
        self.memory = np.ascontiguousarray(widen(self.memory.T, _ROWS, 0).T)
        patience = self.patience
        longest = max(JAM_INTERVALS, math.ceil(JAM_S / interval_s))
        ends_interval = (numbers + 1) % (interval_s // self.tick_s) == 0
        state = self.fault, self.memory, *baselines.table(width, patience)
        disturbed = np.zeros((0, width), np.bool_) if jams.disturbed is None else jams.disturbed
        runs = patience, patience if jams.watched else longest, longest, interval_s
        ticks = values, held, reporting, disturbed, ends_interval
        return _check(*ticks, *state, runs, self.measure.is_queue)


@compiled(inline="always")
def _read(values: Floats, memory: Floats, limits: Floats) -> None:
    """One tick. The loops are small and have no branches, so that they are vectorised.

    None stores a value only if it changed: on AMD processors, that would take twice as long.
    """
    zero, one = np.float32(0), np.float32(1)
    last, way, climb, active = memory[_LAST], memory[_WAY], memory[_CLIMB], memory[_ACTIVE]
    heard, odd, wild = memory[_HEARD], memory[_ODD], memory[_WILD]
    ceiling, leap = limits[_CEILING], limits[_LEAP]
    for a in range(len(values)):
        seen = not np.isnan(values[a])
        heard[a] = one if seen | (heard[a] > zero) else zero
        odd[a] = _fade(odd[a], values[a] > ceiling[a], seen)
    lowest = memory[_LOWEST]
    for a in range(len(values)):
        lower = (values[a] > zero) & ((values[a] < lowest[a]) | (lowest[a] == zero))
        lowest[a] = (values[a] if lower else zero) + (zero if lower else one) * lowest[a]
    for a in range(len(values)):
        step = values[a] - last[a]
        leapt = step if abs(step) > leap[a] else zero
        wild[a] = _fade(wild[a], leapt * way[a] < zero, not np.isnan(step))
        way[a] = leapt + way[a] * (one if np.isnan(step) else zero)
    for a in range(len(values)):
        size = abs(values[a] - last[a])
        moved = size > np.float32(SAME) * values[a]
        # A queue that climbs to a standstill takes several steps. A fault takes one.
        climbed = climb[a] + one if moved & (size + size < values[a]) else zero
        climb[a] = climbed + (zero if moved else one) * climb[a]
    for a in range(len(values)):
        moved = abs(values[a] - last[a]) > np.float32(SAME) * values[a]
        active[a] = one if moved | (active[a] > zero) else zero
        last[a] = (values[a] if moved else zero) + (zero if moved else one) * last[a]


@compiled(inline="always")
def _fade(share: np.float32, hit: bool, seen: bool) -> np.float32:
    faded = share + (np.float32(hit) - share) * (np.float32(1 / MEMORY) if seen else np.float32(0))
    return faded if faded > np.float32(1e-4) else np.float32(0)  # or it decays into slow denormals


@compiled(inline="always")
def _end_run(memory: Floats, a: int) -> None:
    memory[_FLAT, a] = memory[_REFERENCE_ACTIVITY, a] = memory[_WIDE_ACTIVITY, a] = 0


@compiled(inline="always")
def _count_interval(
    reporting: Mask, memory: Floats, references: Ints, fault: Ints, patience: int
) -> None:
    """A run grows only while others are active, and an absence only while others report."""
    active, heard = memory[_ACTIVE], memory[_HEARD]
    stirring, expected, present = active.sum() > 0, 0, 0
    for a in range(len(active)):
        expected += 1 <= memory[_AWAY, a] < 2
        present += heard[a] > 0
    for a in range(len(active)):
        if heard[a]:
            memory[_AWAY, a] = 1  # 0 is for those that have yet to join
        elif memory[_AWAY, a] and not reporting[a] and present >= QUORUM * expected and present:
            memory[_AWAY, a] += 1
        if active[a]:
            run = memory[_FLAT, a] * (memory[_STOOD, a] > 0) * (fault[a] not in (SUSPECT, STUCK))
            since = memory[_STIRS, a] * (memory[_FLAT, a] < patience)
            memory[_STIRS, a] = min(since + 1, SUSPECT_INTERVALS)
            memory[_REPEATS, a] += run - memory[_REPEATS, a] / MEMORY
            memory[_CHANGES, a] += 1 - memory[_CHANGES, a] / MEMORY
            _end_run(memory, a)
        elif heard[a] and stirring:
            memory[_FLAT, a] += 1
            memory[_STOOD, a] = memory[_LAST, a]
            close = wide = 0.0
            for w in range(len(references)):
                wide += active[references[w, a]]
                close = wide if w < CLOSEST else close
            memory[_REFERENCE_ACTIVITY, a] += (close / CLOSEST) ** 2  # one stray car proves little
            memory[_WIDE_ACTIVITY, a] += (wide / len(references)) ** 2
    active[:] = 0
    heard[:] = 0


@compiled(inline="always")
def _count_outages(memory: Floats, runs: Runs) -> None:
    """One is counted as it ends, whether it was announced or not."""
    patience, _, _, interval_s = runs
    outages, heard, away = memory[_OUTAGES], memory[_HEARD], memory[_AWAY]
    for a in range(len(outages)):
        faded = outages[a] * (1 - interval_s / OUTAGES_S) if outages[a] > 1e-3 else 0
        outages[a] = faded + (heard[a] > 0 and away[a] > patience)


@compiled(inline="always")
def _check_units(memory: Floats, fault: Ints) -> None:
    """Hold each queue's shortest length, while it clears many times, against what it used to be."""
    lowest, clearings, unit = memory[_LOWEST], memory[_CLEARINGS], memory[_UNIT]
    spread = memory[_UNIT_SPREAD]
    for a in range(len(lowest)):
        clearings[a] += memory[_ACTIVE, a] > 0 and memory[_LAST, a] == 0
        if fault[a] > MISSING and memory[_RESCALED, a] < 2:
            lowest[a] = clearings[a] = 0
        elif clearings[a] >= CLEARINGS and lowest[a] > 0:
            if not unit[a]:
                unit[a], spread[a] = lowest[a], RESCALED / 2
            off = math.log(lowest[a] / unit[a])
            if abs(off) > max(RESCALED, 4 * spread[a]):
                memory[_RESCALED, a] += 2 if off > 0 else 1  # one stray reading makes a lowest
            else:
                memory[_RESCALED, a] = 0
                unit[a] *= math.exp(off / 4)
                spread[a] += (abs(off) - spread[a]) / 4
            lowest[a] = clearings[a] = 0


@compiled(inline="always")
def _diagnose(fault: Ints, memory: Floats, limits: Floats, runs: Runs, queues: bool) -> Ints:
    patience, at_top, longest, _ = runs
    found = np.full_like(fault, HEALTHY)
    # The share of repeats among all the site's detectors.
    usually = memory[_REPEATS].sum() / (memory[_REPEATS : _CHANGES + 1].sum() + 1)
    for a in range(len(fault)):
        now, last, flat = fault[a], memory[_LAST, a], memory[_FLAT, a]
        away = memory[_AWAY, a]
        # A sender that keeps dropping out and coming back is ever less news.
        if away > patience and (
            now == MISSING or away > patience * 2.0 ** round(memory[_OUTAGES, a])
        ):
            found[a] = MISSING
        elif memory[_RESCALED, a] >= 2 or memory[_ODD, a] > (
            SOUND if now == IMPLAUSIBLE else FAULTY
        ):
            found[a] = IMPLAUSIBLE
        elif memory[_WILD, a] > (SOUND if now == ERRATIC else FAULTY):
            found[a] = ERRATIC
        elif flat < SUSPECT_INTERVALS:
            # One stray count does not mend a dead loop.
            if now == STUCK_AT_ZERO and memory[_STIRS, a] < SUSPECT_INTERVALS:
                found[a] = now
        elif now in (STUCK, STUCK_AT_ZERO):  # new baselines do not clear it: only a change does
            found[a] = STUCK if last else STUCK_AT_ZERO
        elif last == 0:
            close = memory[_REFERENCE_ACTIVITY, a] > limits[_ZERO_LIMIT, a]
            wide = memory[_WIDE_ACTIVITY, a] > limits[_WIDE_ZERO_LIMIT, a]
            if flat >= patience and (close or wide):
                found[a] = STUCK_AT_ZERO
        else:
            # A queue that fills its road stands still, and so does a speed at the end of its scale.
            topped = last >= (1 - SAME) * limits[_HIGH, a] and (
                memory[_CLIMB, a] >= 2 or not queues
            )
            excused = max(at_top * topped, min(limits[_VALUE_LIMIT, a], longest))
            # Whole numbers of a steady speed repeat as often as not.
            seen = memory[_REPEATS, a] + memory[_CHANGES, a]
            repeats = max(memory[_REPEATS, a] / (seen + 1), usually)
            excused = max(excused, SURPRISE / -math.log(repeats + 1e-9))
            flat *= min(1, math.log1p(last) / math.log1p(LARGE))  # small numbers repeat by chance
            if flat >= max(excused, SUSPECT_INTERVALS):
                found[a] = STUCK if flat >= patience else SUSPECT
    return found


@compiled(
    "List(UniTuple(i8, 4))"
    "(f4[:, ::1], f4[:, ::1], b1[:, ::1], b1[:, ::1], b1[::1],"
    " i8[::1], f4[:, ::1], i8[:, ::1], f4[:, ::1], UniTuple(i8, 4), b1)",
    cache=True,
    nogil=True,
)
def _check(
    values: Floats,
    held: Floats,
    reporting: Mask,
    disturbed: Mask,
    ends_interval: Mask,
    fault: Ints,
    memory: Floats,
    references: Ints,
    limits: Floats,
    runs: Runs,
    queues: bool,
) -> list[Diagnosis]:
    changes = [(0, 0, 0, 0)][:0]
    masked = np.flatnonzero(fault > MISSING)
    for t in range(len(values)):
        _read(values[t], memory, limits)
        if ends_interval[t]:
            _count_outages(memory, runs)
            if queues:
                _check_units(memory, fault)
            _count_interval(reporting[t], memory, references, fault, runs[0])
            for a in range(len(fault) if len(disturbed) else 0):
                if disturbed[t, a] and fault[a] not in (STUCK, STUCK_AT_ZERO):
                    _end_run(memory, a)
            found = _diagnose(fault, memory, limits, runs, queues)
            for a in range(len(fault)):
                if found[a] != fault[a]:
                    changes.append((t, a, int(found[a]), int(fault[a])))
            fault[:] = found
            masked = np.flatnonzero(fault > MISSING)
        for column in masked:
            held[t, column], reporting[t, column] = np.nan, False
    return changes
