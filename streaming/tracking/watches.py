"""From the present to announced changes of mode: for one area, and for all intersections."""

from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Ints, Mask
from ...models.modes.filtering import Filter
from ...models.modes.library import AreaModes, LocalModes
from ...models.modes.local import any_per_owner
from ...models.modes.tracking import Tracker, covered
from ...models.modes.verdicts import LEARNING, NO_DATA
from ...models.rows import LEVEL
from ...models.running import Present
from .board import Board, Change


@dataclass
class AreaWatch:
    """Follows the network, or one zone."""

    ids: list[str] = field(default_factory=list)
    tracker: Tracker = field(default_factory=Tracker)
    board: Board = field(default_factory=Board)

    def follow(self, area: AreaModes | None, present: Present, reporting: Mask) -> list[Change]:
        if area is None:
            alive = np.asarray(reporting.any(1))
            verdicts, confidence = np.full(len(alive), LEARNING), np.zeros(len(alive), np.float32)
        else:
            if area.ids != self.ids:
                self.tracker.mode = self.tracker.mode.renumbered(self.ids, area.ids)
                self.ids = area.ids
            alive = covered(reporting, area.prototypes.columns)
            verdicts, confidence = self.tracker.follow(area.prototypes, present, alive)
        verdicts = np.where(alive, verdicts, NO_DATA)
        modes = area.modes if area else ()
        return self.board.announce(present.rows.end, verdicts[:, None], confidence[:, None], modes)


@dataclass
class LocalWatch:
    """Follows every intersection."""

    ids: list[str] = field(default_factory=list)
    filter: Filter = field(default_factory=lambda: Filter.of(0))
    board: Board = field(default_factory=lambda: Board(quiet_start=True))

    def follow(
        self, local: LocalModes | None, present: Present, reporting: Mask, owner: Ints
    ) -> list[Change]:
        alive = any_per_owner(reporting, owner)
        if local is None:
            verdicts, confidence = np.full(alive.shape, LEARNING), np.zeros(alive.shape, np.float32)
        else:
            if local.ids != self.ids:
                self.filter, self.ids = self.filter.renumbered(self.ids, local.ids), local.ids
            verdicts, confidence = local.vocabulary.follow(
                self.filter, present.recent[:, LEVEL], owner, alive, span_s=present.rows.span_s
            )
        verdicts = np.where(alive, verdicts, NO_DATA)
        modes = local.modes if local else ()
        return self.board.announce(present.rows.end, verdicts, confidence, modes)
