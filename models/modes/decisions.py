"""What operators have decided about modes, laid over each library that is learned.

Decisions name modes by id, and ids carry over a refit, so the decisions do too.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from .library import AreaModes, Library, Mode, Plan
from .transitions import Stay
from .verdicts import VERDICT_NAMES


@dataclass(frozen=True)
class ModeDecisions:
    names: dict[str, str] = field(default_factory=dict)
    merged: dict[str, str] = field(default_factory=dict)
    """The mode that each became part of."""
    retired: tuple[str, ...] = ()
    plans: dict[str, Plan] = field(default_factory=dict)

    def current(self, mode: str) -> str:
        """The id that a mode now goes by. A retired one is `unknown`."""
        while mode in self.merged:
            mode = self.merged[mode]
        return "unknown" if mode in self.retired else mode

    def stays(self, stays: Iterable[Stay]) -> list[Stay]:
        """A timeline in today's ids."""
        joined: list[Stay] = []
        for stay in stays:
            mode = self.current(stay.mode)
            if joined and joined[-1].mode == mode and joined[-1].end == stay.start:
                joined[-1] = joined[-1]._replace(end=stay.end)
            else:
                name = self.names.get(mode) or VERDICT_NAMES.get(mode, stay.name)
                joined.append(Stay(stay.start, stay.end, mode, name))
        return joined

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
            stays=tuple(self.stays(area.stays)),
            rehearsed=tuple(self.stays(area.rehearsed)),
        )
