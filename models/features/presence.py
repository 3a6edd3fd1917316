"""Which approaches are reporting, when each has a cadence of its own and some readings are lost."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled

LONGEST_HOLD_S = 3600  # a longer step between two readings is an outage, and no cadence
GRACE_S = 60  # an overdue approach still counts as reporting for this long, or for one tick
RETIRED_S = 7 * 86400  # an approach that has been silent for this long is no longer expected
_NEVER = -(2**40)


def _empty(*shape: int) -> Ints:
    return np.zeros((*shape, 0), np.int64)


@dataclass
class Presence:
    """An approach's interval is the shortest of its last steps: a lost reading lengthens one."""

    tick_s: int
    value: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    heard: Ints = field(default_factory=_empty)  # the tick of each approach's last reading
    interval: Ints = field(default_factory=_empty)  # in ticks
    steps: Ints = field(default_factory=lambda: _empty(2))  # the two before the last
    known: Ints = field(default_factory=_empty)  # the tick as of which it is known of otherwise

    @property
    def patience(self) -> int:
        """After this many ticks without a reading, no approach is reporting."""
        return self._longest + self._grace

    @property
    def _longest(self) -> int:
        return max(1, LONGEST_HOLD_S // self.tick_s)

    @property
    def _grace(self) -> int:
        return max(1, GRACE_S // self.tick_s)

    def update(self, numbers: Ints, values: Floats) -> tuple[Floats, Mask]:
        """The values, each held for its approach's interval, and who is reporting in each tick."""
        self._widen(values.shape[1])
        state = self.value, self.heard, self.interval, self.steps
        return _hold(numbers, values, *state, self._longest, self._grace)

    def at(self, number: int, width: int) -> tuple[Mask, Mask]:
        """Which approaches are reporting in the latest tick, and which are expected to."""
        self._widen(width)
        age = number - self.heard
        expected = np.minimum(age, number - self.known) < RETIRED_S // self.tick_s
        return age < self.interval + self._grace, expected

    def expect(self, columns: Ints, number: int | Ints, width: int) -> None:
        """Count on approaches that are known of, though no reading of theirs came in time."""
        self._widen(width)
        self.known[columns] = np.maximum(self.known[columns], number)

    def strangers(self, width: int) -> Ints:
        """The approaches that have never been heard or expected."""
        self._widen(width)
        return np.flatnonzero(np.maximum(self.heard, self.known) == _NEVER)

    def _widen(self, width: int) -> None:
        self.value, self.heard = widen(self.value, width, np.nan), widen(self.heard, width, _NEVER)
        self.interval, self.known = widen(self.interval, width, 1), widen(self.known, width, _NEVER)
        self.steps = widen(self.steps, width, self._longest)


@compiled(
    "Tuple((f4[:, ::1], b1[:, ::1]))"
    "(i8[::1], f4[:, ::1], f4[::1], i8[::1], i8[::1], i8[:, ::1], i8, i8)",
    cache=True,
    nogil=True,
)
def _hold(
    numbers: Ints,
    values: Floats,
    value: Floats,
    heard: Ints,
    interval: Ints,
    steps: Ints,
    longest: int,
    grace: int,
) -> tuple[Floats, Mask]:
    held, reporting = values.copy(), np.ones(values.shape, np.bool_)
    for t in range(len(numbers)):
        for a in range(len(value)):
            age = numbers[t] - heard[a]
            if np.isnan(values[t, a]):
                held[t, a] = value[a] if age < interval[a] else np.nan
                reporting[t, a] = age < interval[a] + grace
                continue
            if age <= longest:
                interval[a] = min(age, steps[0, a], steps[1, a])
                steps[0, a], steps[1, a] = age, steps[0, a]
            value[a], heard[a] = values[t, a], numbers[t]
    return held, reporting
