"""Following every detector's health, tick by tick."""

import math
from dataclasses import dataclass, field

import numba
import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..measures import Measure
from ..rows import history_span_s
from .habits import SAME, Habits

HEALTHY, MISSING, SUSPECT, STUCK_AT_ZERO, STUCK, IMPLAUSIBLE, ERRATIC = range(7)
"""A suspect looks stuck at a value. It is masked at once, and reported only if it stays so."""
FAULTS = ("", "missing", "", "stuck_at_zero", "stuck_at_value", "implausible", "erratic")

PATIENCE_S, PATIENCE_BEATS = 900, 4  # whichever is longer: no spell is a fault sooner
JAM_S, JAM_BEATS = 7200, 8  # nor is any spell at a value excused for longer, by habit or as a jam
SUSPECT_BEATS = 3
LARGE = 20  # in any measure's unit: a value from here up seldom comes twice running
QUORUM = 0.25  # with fewer reporting, the feed is down and no one detector is missing
MEMORY = 30  # readings, over which implausible values and leaps are counted
FAULTY, SOUND = 0.3, 0.05  # shares of those readings at which such a fault begins and ends

# The rows of `Health.memory`, and of the habits' table.
_LAST, _WAY, _CLIMB, _ODD, _WILD, _ACTIVE, _HEARD, _FLAT, _TESTIMONY, _AWAY = range(10)
_ZERO_LIMIT, _VALUE_LIMIT, _HIGH, _CEILING, _LEAP = range(5)

Diagnosis = tuple[int, int, int, int]
"""A change of health: the tick's index, the approach, its fault, and its fault before."""


@dataclass
class Health:
    measure: Measure
    tick_s: int
    fault: Ints = field(default_factory=lambda: np.zeros(0, np.int8))
    memory: Floats = field(default_factory=lambda: np.zeros((_AWAY + 1, 0), np.float32))

    def check(
        self, numbers: Ints, values: Floats, held: Floats, reporting: Mask, habits: Habits
    ) -> list[Diagnosis]:
        """Judge the readings `values`, and strike the faulty from `held` and `reporting`."""
        width, beat_s = values.shape[1], history_span_s(self.tick_s)
        self.fault, self.memory = widen(self.fault, width, HEALTHY), widen(self.memory, width, 0)
        patience = max(PATIENCE_BEATS, math.ceil(PATIENCE_S / beat_s))
        longest = max(JAM_BEATS, math.ceil(JAM_S / beat_s))
        ends_beat = (numbers + 1) % (beat_s // self.tick_s) == 0
        state = self.fault, self.memory, *habits.table(width, patience)
        return _check(
            values, held, reporting, ends_beat, *state, patience, longest, self.measure.is_queue
        )


@numba.njit(inline="always")
def _read(value: float, a: int, memory: Floats, limits: Floats) -> None:
    step = value - memory[_LAST, a]
    memory[_ODD, a] = _fade(memory[_ODD, a], value > limits[_CEILING, a])
    leaps = abs(step) > limits[_LEAP, a]
    memory[_WILD, a] = _fade(memory[_WILD, a], leaps and step * memory[_WAY, a] < 0)
    if abs(step) > SAME * value:
        # A queue that climbs to a standstill took several steps. A fault takes one.
        gentle = abs(step) < value / 2
        memory[_CLIMB, a] = memory[_CLIMB, a] + 1 if gentle else 0
        memory[_LAST, a], memory[_WAY, a], memory[_ACTIVE, a] = value, step if leaps else 0, 1


@numba.njit(inline="always")
def _fade(share: float, hit: bool) -> float:
    share += (hit - share) / MEMORY
    return share if share > 1e-4 else 0.0  # or it would decay into slow denormals


@numba.njit(inline="always")
def _count_beat(reporting: Mask, memory: Floats, witnesses: Ints) -> None:
    """A spell grows only while others are active, and an absence only while others report."""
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
            memory[_FLAT, a] = memory[_TESTIMONY, a] = 0
        elif heard[a] and stirring:
            memory[_FLAT, a] += 1
            share = 0.0
            for w in range(len(witnesses)):
                share += active[witnesses[w, a]] / len(witnesses)
            memory[_TESTIMONY, a] += share**2  # one stray car at night proves little
    active[:] = 0
    heard[:] = 0


@numba.njit(inline="always")
def _diagnose(
    a: int, now: int, memory: Floats, limits: Floats, patience: int, longest: int, queues: bool
) -> int:
    if memory[_AWAY, a] > patience:
        return MISSING
    if memory[_ODD, a] > (SOUND if now == IMPLAUSIBLE else FAULTY):
        return IMPLAUSIBLE
    if memory[_WILD, a] > (SOUND if now == ERRATIC else FAULTY):
        return ERRATIC
    if now in (STUCK, STUCK_AT_ZERO) and memory[_FLAT, a]:  # only a change clears it
        return now
    if memory[_LAST, a] == 0:
        proven = memory[_TESTIMONY, a] > limits[_ZERO_LIMIT, a] and memory[_FLAT, a] >= patience
        return STUCK_AT_ZERO if proven else HEALTHY
    # A queue that fills its road stands still, and so does a speed at the end of its scale.
    topped = memory[_LAST, a] >= (1 - SAME) * limits[_HIGH, a] and (
        memory[_CLIMB, a] >= 2 or not queues
    )
    excused = longest if topped else min(limits[_VALUE_LIMIT, a], longest)
    # Small numbers repeat by chance.
    flat = memory[_FLAT, a] * min(1, math.log1p(memory[_LAST, a]) / math.log1p(LARGE))
    if flat < max(excused, SUSPECT_BEATS):
        return HEALTHY
    return STUCK if flat >= patience else SUSPECT


@numba.njit(
    "List(UniTuple(i8, 4))"
    "(f4[:, ::1], f4[:, ::1], b1[:, ::1], b1[::1],"
    " i1[::1], f4[:, ::1], i8[:, ::1], f4[:, ::1], i8, i8, b1)",
    cache=True,
    nogil=True,
)
def _check(
    values: Floats,
    held: Floats,
    reporting: Mask,
    ends_beat: Mask,
    fault: Ints,
    memory: Floats,
    witnesses: Ints,
    limits: Floats,
    patience: int,
    longest: int,
    queues: bool,
) -> list[Diagnosis]:
    changes = [(0, 0, 0, 0)][:0]
    for t in range(len(values)):
        for a in range(len(fault)):
            if not np.isnan(values[t, a]):
                _read(values[t, a], a, memory, limits)
                memory[_HEARD, a] = 1
        if ends_beat[t]:
            _count_beat(reporting[t], memory, witnesses)
            for a in range(len(fault)):
                found = _diagnose(a, fault[a], memory, limits, patience, longest, queues)
                if found != fault[a]:
                    changes.append((t, a, found, np.int64(fault[a])))
                    fault[a] = found
        for a in range(len(fault)):
            if fault[a] > MISSING:
                held[t, a], reporting[t, a] = np.nan, False
    return changes
