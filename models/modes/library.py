"""One version of the modes of every scope, with what operators have decided about them.

Decisions name modes by id, and ids carry over a refit, so the decisions do too.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from ..timeline import Stay, joined
from .intersections import IntersectionModel
from .prototypes import Prototypes


class Plan(NamedTuple):
    """A signal plan to advise when a mode begins."""

    name: str
    valid_s: int


@dataclass(frozen=True)
class Mode:
    id: str
    name: str
    share: float
    """Of the history that it was learned from."""
    plan: Plan | None = None


def by_id(modes: Sequence[Mode]) -> list[Mode]:
    return sorted(modes, key=lambda mode: (len(mode.id), mode.id))


@dataclass(frozen=True)
class Dormant:
    """A mode that a refit no longer found. It keeps its id for its return."""

    mode: Mode
    columns: Ints
    level: Floats  # (column,)


@dataclass(frozen=True)
class AreaModes:
    """The modes of the network, or of one zone."""

    modes: tuple[Mode, ...]
    prototypes: Prototypes
    stays: tuple[Stay, ...]
    """The history that they were learned from, in hindsight."""
    dormant: tuple[Dormant, ...]
    issued: int
    """The highest number that an id has had."""
    skipped: tuple[int, ...] = ()
    """Lower numbers that no id has had."""
    backtested: tuple[Stay, ...] = ()
    """The same history as it would have been announced live."""

    @property
    def until(self) -> int:
        """The end of the history that they were learned from, in epoch seconds."""
        return self.stays[-1].end or 0

    @property
    def ids(self) -> list[str]:
        return [mode.id for mode in self.modes]

    def remembered(self) -> list[Dormant]:
        """Every mode whose id a later one may take: those in use, then the dormant."""
        levels = zip(self.modes, self.prototypes.level, strict=True)
        return [*(Dormant(m, self.prototypes.columns, level) for m, level in levels), *self.dormant]


@dataclass(frozen=True)
class LocalModes:
    """The modes that all intersections share."""

    modes: tuple[Mode, ...]
    model: IntersectionModel
    issued: tuple[Floats, ...]
    """Where each id that there has been last lay."""

    @property
    def ids(self) -> list[str]:
        return [mode.id for mode in self.modes]


@dataclass(frozen=True)
class Library:
    version: int
    areas: dict[str, AreaModes]
    """By scope: the network first, then its zones."""
    retired: dict[str, AreaModes]
    """Of zones that are no more. If one returns, so do its modes' ids."""
    local: LocalModes
    zoning: int
    """The version of the zoning that the zones belong to; 0 if there is none."""
    history_s: int
    """How much history there was."""
    copy_of: int | None = None
    """The version that an operator went back to."""


@dataclass(frozen=True)
class ModeDecisions:
    names: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    """The mode that each became part of."""
    retired: tuple[str, ...] = ()
    plans: dict[str, Plan] = field(default_factory=dict)

    def after_merges(self, mode: str) -> str:
        while mode in self.merged:
            mode = self.merged[mode]
        return mode

    def current(self, mode: str) -> str:
        """The id under which a mode is now announced. A retired one is `unknown`."""
        return "unknown" if (mode := self.after_merges(mode)) in self.retired else mode

    def _stays(self, stays: Iterable[Stay]) -> tuple[Stay, ...]:
        return tuple(joined(Stay(s.start, s.end, self.current(s.mode)) for s in stays))

    def library(self, learned: Library) -> Library:
        return replace(
            learned,
            areas={scope: self._area(area) for scope, area in learned.areas.items()},
            local=replace(learned.local, modes=tuple(map(self._mode, learned.local.modes))),
        )

    def _mode(self, mode: Mode) -> Mode:
        return replace(mode, name=self.names.get(mode.id, mode.name), plan=self.plans.get(mode.id))

    def _area(self, area: AreaModes) -> AreaModes:
        now = [self.current(id_) for id_ in area.ids]
        ids = [id_ for id_ in dict.fromkeys(now) if id_ != "unknown"]
        if now == area.ids or not ids:  # a scope keeps its last modes, even if they are retired
            return replace(area, modes=tuple(map(self._mode, area.modes)))
        members = np.array(ids)[:, None] == np.array(now)
        shares = members * np.array([mode.share for mode in area.modes])
        total, names = shares.sum(1), {mode.id: mode.name for mode in area.modes}
        modes = [
            Mode(id_, names.get(id_, area.modes[now.index(id_)].name), share)
            for id_, share in zip(ids, total.tolist(), strict=True)
        ]
        value = np.einsum(
            "mp,pa->ma", shares / total[:, None], np.nan_to_num(area.prototypes.value)
        )
        return replace(
            area,
            modes=tuple(map(self._mode, modes)),
            prototypes=replace(area.prototypes, members=members, value=value.astype(np.float32)),
            stays=self._stays(area.stays),
            backtested=self._stays(area.backtested),
        )


def rolled_back(latest: Library, earlier: Library) -> Library:
    """For the latest's zoning. A zone whose approaches have changed keeps its latest modes."""
    areas = dict(latest.areas)
    for place, (scope, area) in enumerate(latest.areas.items()):
        old, is_network = earlier.areas.get(scope), place == 0
        same = old and np.array_equal(old.prototypes.columns, area.prototypes.columns)
        if old and (is_network or same or earlier.zoning == latest.zoning):
            areas[scope] = _area(area, old)
    issued = (*earlier.local.issued, *latest.local.issued[len(earlier.local.issued) :])
    return replace(
        latest,
        version=latest.version + 1,
        areas=areas,
        local=replace(earlier.local, issued=issued),
        copy_of=earlier.copy_of or earlier.version,
    )


def _area(latest: AreaModes, earlier: AreaModes) -> AreaModes:
    """A mode that goes keeps its id for its return."""
    gone = [old for old in latest.remembered() if old.mode.id not in earlier.ids]
    return replace(earlier, dormant=tuple(gone), issued=latest.issued, skipped=latest.skipped)
