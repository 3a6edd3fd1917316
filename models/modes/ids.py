"""Modes' ids: how they are numbered, and how they carry over from one library to the next."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..arrays import Floats, Ints
from ..features.moments import MOMENTS, Rows
from ..features.smoothing import SETTLED_S, SmoothedRows
from ..timeline import VERDICT_NAMES, Stay
from .apartness import APART
from .library import AreaModes, Dormant, Mode
from .prototypes import Prototypes


@dataclass
class Numbers:
    issued: int = 0
    skipped: tuple[int, ...] = ()

    @classmethod
    def after(cls, area: AreaModes | None) -> "Numbers":
        return cls(area.issued, area.skipped) if area else cls()

    def take(self, number: int) -> bool:
        """Unless it has been used."""
        if number <= self.issued and number not in self.skipped:
            return False
        self.skipped = tuple(
            n for n in (*self.skipped, *range(self.issued + 1, number)) if n != number
        )
        self.issued = max(self.issued, number)
        return True

    def next(self) -> int:
        self.issued += 1
        return self.issued


def twins(labels: Ints, starts: Ints, stays: Sequence[Stay]) -> list[tuple[int, int]]:
    """Labels, the longest first, with the number of the mode in which most of their rows lie."""
    if not stays:
        return []
    numbers = [0, *(0 if s.mode in VERDICT_NAMES else int(s.mode.removeprefix("M")) for s in stays)]
    during = np.array(numbers)[np.searchsorted([stay.start for stay in stays], starts, "right")]
    rows = np.bincount(labels)
    together = Counter(zip(labels.tolist(), during.tolist(), strict=True))
    return [
        (label, n) for (label, n), count in together.most_common() if n and 2 * count > rows[label]
    ]


MIN_OVERLAP = 0.3  # of the time of each must be shared, for a new mode to take an old one's id
MAX_DORMANT = 16


@dataclass(frozen=True)
class Inheritance:
    matches: list[Mode | None]
    """What each new mode was, if anything."""
    dormant: tuple[Dormant, ...]


def inherit(
    prototypes: Prototypes,
    labels: Ints,
    previous: AreaModes,
    before: Ints,
    hours: Sequence[str | None],
) -> Inheritance:
    """Match by overlap in time, and what is left by resemblance or by its hours.

    `labels` gives each row's new mode. `before` gives its old one, and is negative for the rows
    that the old modes were not learned from: those cannot say what an id meant. `hours` has the
    name that each new mode's hours would give it.
    """
    matches: list[Mode | None] = [None] * len(prototypes.family)
    overlap = np.zeros((len(matches), len(previous.modes)))
    np.add.at(overlap, (labels[before >= 0], before[before >= 0]), 1)
    for new, old in zip(*linear_sum_assignment(overlap, maximize=True), strict=True):
        if overlap[new, old] > MIN_OVERLAP * max(overlap[:, old].sum(), overlap[new].sum()):
            matches[new] = previous.modes[old]

    dormant = [old for old in previous.remembered() if old.mode not in matches]
    orphans = [new for new, match in enumerate(matches) if match is None]
    if dormant and orphans:
        distances = np.array([_distances(old, prototypes) for old in dormant])
        for old, orphan in zip(*linear_sum_assignment(distances[:, orphans]), strict=True):
            new = orphans[orphan]
            if distances[old, new] <= min(distances[old].min(), APART * 2**0.5):
                matches[new] = dormant[old].mode
    for new in orphans:
        alike = (
            old.mode for old in dormant if old.mode.name == hours[new] and old.mode not in matches
        )
        matches[new] = matches[new] or next(alike, None)
    dormant = [old for old in dormant if old.mode not in matches]
    return Inheritance(matches, tuple(dormant[:MAX_DORMANT]))


def _distances(old: Dormant, prototypes: Prototypes) -> Floats:
    """From an old mode to each new one."""
    moments = np.full((1, MOMENTS, len(keys := prototypes.keys)), np.nan, np.float32)
    _, here, there = np.intersect1d(keys, old.columns, return_indices=True)
    moments[..., here] = old.level[there]
    settled = SmoothedRows.of(Rows(np.zeros(1, np.int64), SETTLED_S, moments))
    return prototypes.distances(settled)[0] if len(here) else np.full(len(prototypes.family), 1e6)
