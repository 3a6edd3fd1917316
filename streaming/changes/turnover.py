"""The detectors that have lately appeared or vanished, and which are likely the same one."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.presence import RETIRED_S
from ...models.health.faults import PATIENCE_INTERVALS, PATIENCE_S
from ...models.reductions import mean_between
from ..site import DAY_S
from ..store import Store
from ..store.history import History
from ..store.measured import GLANCE_ROWS, MeasuredHistory
from ..store.versions import Edits
from ..ticks import Approach, folded

MOST_COMPARED = 2000  # on either side, by their traffic
CLEARER = 2  # times as far off must the next best be
STRETCHES = 12  # in which two detectors' traffic is compared


def _bare(id_: str) -> str:
    """
    >>> _bare("Int_007"), _bare("int 7")
    ('int7', 'int7')
    """
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", folded(id_))


def _number(id_: str) -> str:
    return "-".join(digits.lstrip("0") for digits in re.findall(r"\d+", id_)) or _bare(id_)


def _initials(name: str) -> str:
    """
    >>> _initials("North"), _initials("n"), _initials("south-west"), _initials("D_03")
    ('n', 'n', 'sw', '3')
    """
    return re.sub(r"(?<=[ns])o[ru]th|(?<=[ew])[ae]st", "", _number(name))


Likeness = Callable[[Approach], Hashable]
BY_NAME: tuple[Likeness, ...] = (
    lambda a: (_bare(a.intersection), _bare(a.name)),
    lambda a: (_number(a.intersection), _initials(a.name)),
    lambda a: _number(a.intersection),
)
"""What a renamed detector may have kept, the surest first."""
BY_TIME: tuple[Likeness, ...] = (lambda a: _initials(a.name), lambda _: 0)
"""These tell only where the one began just as the other ended."""


@dataclass(frozen=True)
class Turnover:
    """Within the last week of readings. Times are counted in rows, so an outage takes none."""

    approaches: list[Approach]
    history: History
    starts: Ints
    first: Ints
    last: Ints
    """Of each column: its first and last row among `starts`."""
    appeared: Ints
    vanished: Ints

    @classmethod
    def of(cls, store: Store) -> "Turnover":
        history, index = History(store, store.site().tick_s), store.index()
        lives = MeasuredHistory.own(store).lives().widened(len(index))
        starts, quiet = history.latest_starts(RETIRED_S // history.span_s), _quiet(history)
        first, last = starts.searchsorted(lives.first), starts.searchsorted(lives.last, "right") - 1
        counted = lives.heard & (last >= 0)
        counted[index.columns(Edits(store).decisions().muted(history.until()))] = False
        silent = len(starts) - 1 - last >= quiet
        appeared = counted & ~silent & (first >= quiet)
        vanished = counted & silent & ((first == 0) | (last - first >= len(starts) - last))
        found = map(np.flatnonzero, (appeared, vanished))
        return cls(index.approaches, history, starts, first, last, *found)

    @property
    def joined(self) -> Ints:
        """Those that have appeared, and have reported for long enough to be learned from."""
        lasted = self.last[self.appeared] - self.first[self.appeared] + 1 >= _quiet(self.history)
        return self.appeared[lasted]

    @property
    def passing(self) -> Ints:
        """Those that came, and have been silent for longer than they were heard."""
        silent, quiet = len(self.starts) - 1 - self.last, _quiet(self.history)
        brief = (silent > self.last - self.first) & (
            self.last - self.first < DAY_S // self.history.span_s
        )
        return np.flatnonzero(brief & (silent >= quiet) & (self.first >= quiet))

    @cached_property
    def successors(self) -> dict[int, int]:
        """By the column of a detector that has vanished, that of its likely new id."""
        found: dict[int, int] = {}
        for likeness in (*BY_NAME, *BY_TIME) if len(self.appeared) else ():
            groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, (columns, taken) in enumerate(
                ((self.vanished, found.keys()), (self.appeared, {*found.values()}))
            ):
                for column in columns.tolist():
                    if column not in taken:
                        groups[likeness(self.approaches[column])][side].append(column)
            for old, new in groups.values():
                if old and new and max(len(old), len(new)) <= MOST_COMPARED:
                    found |= self._pairs(np.array(old), np.array(new), likeness in BY_TIME)
        return dict(sorted(found.items()))

    def _pairs(self, old: Ints, new: Ints, at_once: bool) -> Iterator[tuple[int, int]]:
        """Each is the other's nearest in traffic, by a clear margin."""
        gap, quiet = self.first[new] - self.last[old, None], _quiet(self.history)
        possible = (gap > -quiet) & ((gap <= quiet) | (not at_once))
        distance = np.where(
            possible, self._distances(old, new) if possible.sum() > 1 else 0, np.inf
        )
        padded = np.pad(distance, (0, 1), constant_values=np.inf)
        rival = np.minimum(np.sort(padded, 1)[:-1, 1:2], np.sort(padded, 0)[1:2, :-1])
        clear = np.nonzero(CLEARER * distance < rival)
        return zip(old[clear[0]].tolist(), new[clear[1]].tolist(), strict=True)

    def _distances(self, old: Ints, new: Ints) -> Floats:
        """Against the same hours a week or some days before, or else the last of the old ones."""
        since, until = self.first[new].min(), self.last[old].max()
        lately = self.starts[since:][-GLANCE_ROWS:]
        before = self.starts[: until + 1][-len(lately) :]
        for days in (7, *range(1, 7)):
            then = lately - days * DAY_S
            if then[-1] <= before[-1] and self.history.has(then[[0, -1]]):
                before = then
                break
        then, now = (self._levels(*side) for side in ((before, old), (lately[-len(before) :], new)))
        squares = sum(np.nan_to_num(a[:, None] - b) ** 2 for a, b in zip(then, now, strict=True))
        distances: Floats = np.sqrt(squares)
        return distances

    def _levels(self, starts: Ints, columns: Ints) -> Floats:
        size = max(-(-len(starts) // STRETCHES), _quiet(self.history))
        first = np.arange(0, len(starts), size)
        return mean_between(self.history.read(starts, columns).level, first, first + size)


def _quiet(history: History) -> int:
    """After so many rows without a reading, a detector is missing."""
    return max(PATIENCE_INTERVALS, PATIENCE_S // history.span_s)
