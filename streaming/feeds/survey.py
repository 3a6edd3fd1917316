"""What a feed holds, at a glance: its gaps, and the detectors that plainly fail."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...models.measures import Measure
from ..rows import Integers
from .feed import Feed

GAP_S, GAP_TICKS = 600, 2  # without any value: less is a lost reading
STUCK_S, STUCK_READINGS = 4 * 3600, 12  # at one value: longer than a standing jam
ZERO_S = 86_400  # at zero: a quiet road still sees a vehicle in a day
SAME = 0.001  # of a value: a counter that runs on its clock wavers by so much
SILENT_SHARE = 0.5  # of the feed's time


@dataclass(frozen=True)
class Stuck:
    column: int
    value: float
    start_s: int
    length_s: int


@dataclass(frozen=True)
class Survey:
    highest: float
    gaps: list[tuple[int, int]]
    """Start and end in epoch seconds, the longest first."""
    silent: list[tuple[int, float]]
    """A column, and the share of the feed's time for which it is silent, the largest first."""
    stuck: list[Stuck]
    """The longest spell of each such detector, the longest first."""


def survey(feed: Feed) -> Survey:
    tick_s, width = feed.site.tick_s or 1, len(feed.approaches)
    spells = _Spells(width, tick_s, feed.site.measure)
    # Silence is counted in the feed's own ticks, so that an outage of all is nobody's fault.
    patience = max(GAP_TICKS, 3600 // tick_s)
    heard_at, silence = np.full(width, -1), np.zeros(width, np.int64)
    numbers, highest, done = [], 0.0, 0
    for ticks, _ in feed.blocks():
        columns, rows = np.nonzero(~np.isnan(ticks.values.T))
        values, first = ticks.values[rows, columns], _firsts(columns)
        spells.add(columns, ticks.numbers[rows], values)
        missed = done + rows - np.where(first, heard_at[columns], done + np.roll(rows, 1)) - 1
        np.add.at(silence, columns[missed >= patience], missed[missed >= patience])
        heard_at[columns] = done + rows
        numbers.append(ticks.numbers)
        highest, done = max(highest, float(values.max())), done + len(ticks)
    missed = done - heard_at - 1
    shares = (silence + missed * ((missed >= patience) | (heard_at < 0))) / done
    silent = [(n, float(shares[n])) for n in np.flatnonzero(shares >= SILENT_SHARE).tolist()]
    starts_s = np.concatenate(numbers) * tick_s
    after = np.flatnonzero(np.diff(starts_s) - tick_s >= max(GAP_S, GAP_TICKS * tick_s))
    gaps = [(int(starts_s[n]) + tick_s, int(starts_s[n + 1])) for n in after]
    return Survey(
        highest,
        sorted(gaps, key=lambda gap: gap[0] - gap[1]),
        sorted(silent, key=lambda item: -item[1]),
        sorted(spells.longest.values(), key=lambda spell: (not spell.value, -spell.length_s)),
    )


def _firsts(columns: Integers) -> NDArray[np.bool_]:
    return np.diff(columns, prepend=-1).astype(np.bool_)


class _Spells:
    """Follows how long each detector has kept its value."""

    def __init__(self, width: int, tick_s: int, measure: Measure) -> None:
        self.longest: dict[int, Stuck] = {}
        self._tick_s = tick_s
        self._zero_s = STUCK_S if measure is Measure.SPEED else ZERO_S
        self._value = np.full(width, np.nan, np.float32)
        self._since, self._count = np.zeros(width, np.int64), np.zeros(width, np.int64)

    def add(self, columns: Integers, ticks: Integers, values: NDArray[np.float32]) -> None:
        """Readings by column, and within each by time."""
        first = _firsts(columns)
        before = np.where(first, self._value[columns], np.roll(values, 1))
        same = np.abs(values - before) <= SAME * values
        starts = np.flatnonzero(first | ~same)
        lasts = np.append(starts[1:], len(values)) - 1
        column, value, goes_on = columns[starts], values[lasts], same[starts]
        since = np.where(goes_on, self._since[column], ticks[starts])
        count = lasts - starts + 1 + goes_on * self._count[column]
        self._value[column], self._since[column], self._count[column] = value, since, count
        length_s = (ticks[lasts] - since + 1) * self._tick_s
        long = (length_s >= np.where(value > 0, STUCK_S, self._zero_s)) & (count >= STUCK_READINGS)
        # A sparse detector may well repeat a small number across its holes.
        long &= 2 * count * max(self._tick_s, 900) >= length_s
        for n in np.flatnonzero(long):
            start_s = int(since[n]) * self._tick_s
            spell = Stuck(int(column[n]), float(value[n]), start_s, int(length_s[n]))
            if spell.length_s >= self.longest.get(spell.column, spell).length_s:
                self.longest[spell.column] = spell
