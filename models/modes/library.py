"""One version of the modes of every scope."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..arrays import Floats, Ints
from ..timeline import Stay
from .confidence import UNCALIBRATED, Calibration
from .intersections import IntersectionModel
from .prototypes import Prototypes

WHOLE_MODE_S = 86400  # advice that is valid for so long ends only with its mode


class Plan(NamedTuple):
    """A signal plan to advise when a mode begins."""

    name: str
    valid_s: int

    @property
    def lasts(self) -> bool:
        return self.valid_s >= WHOLE_MODE_S


@dataclass(frozen=True)
class Mode:
    id: str
    name: str
    share: float
    """Of the history that it was learned from."""
    plan: Plan | None = None
    offer: str | None = None
    """A name that would suit it better now. Only an operator can make the change."""


def by_id(modes: Sequence[Mode]) -> list[Mode]:
    return sorted(modes, key=lambda mode: (len(mode.id), mode.id))


@dataclass(frozen=True)
class Dormant:
    """A mode that a refit no longer found. It keeps its id for its return."""

    mode: Mode
    columns: Ints  # as `column_keys` gives them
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
    names: dict[str, str] = field(default_factory=dict)
    """Of the ids that there have been, so that no name passes to another."""
    calibration: Calibration = UNCALIBRATED
    known_plans: tuple[str, ...] = ()
    """That were reported to run in that history."""

    @property
    def all_names(self) -> dict[str, str]:
        """An older library has no list, and may have given a dormant mode's name away."""
        holders = {old.mode.name: old.mode.id for old in reversed(self.remembered())}
        return self.names or {id_: name for name, id_ in holders.items()}

    @property
    def until(self) -> int:
        """The end of the history that they were learned from, in epoch seconds."""
        return self.stays[-1].end or 0

    @property
    def ids(self) -> list[str]:
        return [mode.id for mode in self.modes]

    @property
    def plans(self) -> dict[str, Plan]:
        """By mode."""
        return {mode.id: mode.plan for mode in self.modes if mode.plan}

    @property
    def new_plans(self) -> dict[str, str]:
        """By mode, those that are attached and that the modes were not learned with."""
        return {id_: p.name for id_, p in self.plans.items() if p.name not in self.known_plans}

    def remembered(self) -> list[Dormant]:
        """Every mode whose id a later one may take: those in use, then the dormant."""
        levels = zip(self.modes, self.prototypes.level, strict=True)
        return [*(Dormant(m, self.prototypes.keys, level) for m, level in levels), *self.dormant]


@dataclass(frozen=True)
class LocalModes:
    """The modes that all intersections share."""

    modes: tuple[Mode, ...]
    model: IntersectionModel
    issued: tuple[Floats, ...]
    """Where each id that there has been last lay."""
    names: dict[str, str] = field(default_factory=dict)
    """Of the ids that there have been."""
    calibration: Calibration = UNCALIBRATED
    until: int = 0
    """The end of the history that they were learned from."""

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
    names_fixed: bool = False
    """Once they are, they stay so."""

    @property
    def other_measures(self) -> list[str]:
        return sorted({name for area in self.areas.values() for name in area.prototypes.others})
