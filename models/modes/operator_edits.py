"""What operators have decided about modes, laid over a library; and going back to an older one.

Decisions name modes by id, and ids carry over a refit, so the decisions do too.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from ..timeline import Stay, joined
from .library import AreaModes, Library, Mode, Plan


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
        named = (
            replace(mode, name=self.names[mode.id], offer=None) if mode.id in self.names else mode
        )
        return replace(named, plan=self.plans.get(mode.id))

    def _area(self, area: AreaModes) -> AreaModes:
        now = [self.current(id_) for id_ in area.ids]
        ids = [id_ for id_ in dict.fromkeys(now) if id_ != "unknown"]
        if now == area.ids or not ids:  # a scope keeps its last modes, even if they are retired
            return replace(area, modes=tuple(map(self._mode, area.modes)))
        members = np.array(ids)[:, None] == np.array(now)
        shares = members * np.array([mode.share for mode in area.modes])
        total, names = shares.sum(1), area.all_names
        offers = {mode.id: mode.offer for mode in area.modes}
        modes = [
            Mode(id_, names.get(id_, area.modes[now.index(id_)].name), share, offer=offers.get(id_))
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
            areas[scope] = _area_rolled_back(area, old, names_fixed=latest.names_fixed)
    issued = (*earlier.local.issued, *latest.local.issued[len(earlier.local.issued) :])
    return replace(
        latest,
        version=latest.version + 1,
        areas=areas,
        local=replace(earlier.local, issued=issued, names=latest.local.names),
        copy_of=earlier.copy_of or earlier.version,
    )


def _area_rolled_back(latest: AreaModes, earlier: AreaModes, *, names_fixed: bool) -> AreaModes:
    """A mode that goes keeps its id for its return. Fixed names stay."""
    gone = tuple(old for old in latest.remembered() if old.mode.id not in earlier.ids)
    names = dict(latest.all_names) if names_fixed else {}
    for mode in earlier.modes:
        taken = mode.name in names.values()
        names.setdefault(mode.id, f"{mode.name}, {mode.id}" if taken else mode.name)
    modes = tuple(replace(mode, name=names[mode.id]) for mode in earlier.modes)
    return replace(
        earlier,
        modes=modes,
        dormant=gone,
        names=names,
        issued=latest.issued,
        skipped=latest.skipped,
    )
