"""The detectors that have lately appeared or vanished, and which are likely the same one."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...models.arrays import Floats, Ints
from ...models.features.presence import RETIRED_S
from ...models.health.faults import patience
from ...models.reductions import mean_seen
from ..ids import folded
from ..site import DAY_S
from ..store import Store
from ..store.history import History
from ..store.measured import MeasuredHistory
from ..store.versions import Edits
from ..ticks import Approach, ApproachIndex

MOST_COMPARED = 4_000_000  # pairs of detectors, by their traffic
CLEARER = 2  # times as far off must the next best be
STRETCHES = 24  # in which two detectors' traffic is compared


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


Pairs = tuple[Ints, ...]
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
    def of(cls, store: Store, index: ApproachIndex | None = None) -> "Turnover":
        """Give the store's `index` if it is at hand, since a large site's is slow to read."""
        history, index = History.of(store), index or store.index()
        lives = MeasuredHistory.of(store).lives().widened(len(index))
        starts, quiet = history.latest_starts(RETIRED_S // history.span_s), patience(history.span_s)
        first, last = starts.searchsorted(lives.first), starts.searchsorted(lives.last, "right") - 1
        counted = lives.heard & (last >= 0)
        counted[index.columns(Edits(store).decisions().retired_detectors)] = False
        silent = len(starts) - 1 - last >= quiet
        appeared = counted & ~silent & (first >= quiet)
        vanished = counted & silent & ((first == 0) | (last - first >= len(starts) - last))
        found = map(np.flatnonzero, (appeared, vanished))
        return cls(index.approaches, history, starts, first, last, *found)

    @property
    def replaced(self) -> int:
        """How many have vanished just when, or just where, as many appeared."""
        quiet, firsts = self._quiet, np.sort(self.first[self.appeared])
        lasts, places = self.last[self.vanished], {*map(self._place, self.appeared.tolist())}
        at_once = firsts.searchsorted(lasts + quiet, "right") > firsts.searchsorted(lasts - quiet)
        there = np.array([self._place(column) in places for column in self.vanished.tolist()], bool)
        return min(int((at_once | there).sum()), len(self.appeared))

    @property
    def joined(self) -> Ints:
        """Those that have appeared, and have reported for long enough to be learned from."""
        lasted = (self.last - self.first + 1)[self.appeared]
        return self.appeared[lasted >= self._quiet]

    @property
    def passing(self) -> Ints:
        """Those that came, and have been silent for longer than they were heard."""
        silent, heard = len(self.starts) - 1 - self.last, self.last - self.first
        brief = (silent > heard) & (heard < DAY_S // self.history.span_s)
        return np.flatnonzero(brief & (silent >= self._quiet) & (self.first >= self._quiet))

    @cached_property
    def renames(self) -> dict[int, int]:
        """By the column of a detector that has vanished, that of its likely new id."""
        return self._matched({}, (*BY_NAME, *BY_TIME), _clear_pairs)

    @cached_property
    def successors(self) -> dict[int, int]:
        """With a best guess for the others that were replaced: their like is better than none."""
        return self._matched(self.renames, (BY_NAME[-1], BY_TIME[-1]), _best_pairs, guess=True)

    @property
    def _quiet(self) -> int:
        """The rows without a reading after which a detector is missing."""
        return patience(self.history.span_s)

    def _place(self, column: int) -> str:
        return _number(self.approaches[column].intersection)

    def _matched(
        self,
        known: dict[int, int],
        likenesses: Sequence[Likeness],
        pairs: Callable[[Floats], Pairs],
        *,
        guess: bool = False,
    ) -> dict[int, int]:
        found, quiet = dict(known), self._quiet
        for likeness in likenesses if len(self.appeared) else ():
            groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
            for side, columns in enumerate((self.vanished, self.appeared)):
                for column in np.setdiff1d(columns, [*found, *found.values()]).tolist():
                    groups[likeness(self.approaches[column])][side].append(column)
            for sides in groups.values():
                old, new = map(np.array, sides)
                if not 0 < len(old) * len(new) <= MOST_COMPARED:
                    continue
                gap = self.first[new] - self.last[old, None]
                possible = (gap > -quiet) & ((gap <= quiet) | (not guess and likeness in BY_NAME))
                distances = self._distances(old, new) if possible.sum() > 1 else 0
                rows, places = pairs(np.where(possible, distances, np.inf))
                found |= zip(old[rows].tolist(), new[places].tolist(), strict=True)
        return dict(sorted(found.items()))

    def _distances(self, old: Ints, new: Ints) -> Floats:
        places = self.vanished.searchsorted(old), self.appeared.searchsorted(new)
        then, now = (levels[:, at] for levels, at in zip(self._traffic, places, strict=True))
        squares = sum(np.nan_to_num(a[:, None] - b) ** 2 for a, b in zip(then, now, strict=True))
        distances: Floats = np.sqrt(squares)
        return distances

    @cached_property
    def _traffic(self) -> tuple[Floats, Floats]:
        """The mean levels (stretch, column) of the vanished and of the appeared.

        They are of the same hours a week or some days apart, or else of the rows at the change.
        """
        since = int(np.median(self.first[self.appeared]))
        until = int(np.median(self.last[self.vanished]))
        lately = self.starts[since:][: DAY_S // self.history.span_s]
        before = self.starts[: until + 1][-len(lately) :]
        for days in (7, *range(1, 7)):
            then = lately - days * DAY_S
            if then[-1] <= before[-1] + DAY_S // 24 and self.history.has(then[[0, -1]]):
                before = then
                break
        size = max(-(-len(before) // STRETCHES), self._quiet // 2)

        def levels(starts: Ints, columns: Ints) -> Floats:
            parts = np.split(starts[: len(before)], range(size, len(before), size))
            return np.stack([mean_seen(self.history.read(part, columns).level) for part in parts])

        return levels(before, self.vanished), levels(lately, self.appeared)


def _clear_pairs(distances: Floats) -> Pairs:
    """Each is the other's nearest, by a clear margin."""
    padded = np.pad(distances, (0, 1), constant_values=np.inf)
    rival = np.minimum(np.sort(padded, 1)[:-1, 1:2], np.sort(padded, 0)[1:2, :-1])
    return np.nonzero(CLEARER * distances < rival)


def _best_pairs(distances: Floats) -> Pairs:
    from scipy.optimize import linear_sum_assignment

    rows, places = linear_sum_assignment(np.nan_to_num(distances**2, posinf=1e12))
    possible = np.isfinite(distances[rows, places])
    return rows[possible], places[possible]
