"""What has been announced for some scopes, and the changes that new verdicts make to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...models.arrays import Floats, Ints, widen
from ...models.modes.library import Mode
from ...models.modes.verdicts import UNDECIDED, VERDICT_IDS, VERDICT_NAMES

_NOTHING = -1


class Change(NamedTuple):
    time: int
    scope: int
    mode: str
    name: str
    previous: str | None
    confidence: float | None


@dataclass
class Board:
    quiet_start: bool = False
    """Whether a scope's first `no_data` goes unannounced, as it may not have joined yet."""
    ids: list[str] = field(default_factory=list)  # all that the scopes have shown
    shown: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # (scope,) into `ids`
    since: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    confidence: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def copy(self, scopes: int) -> "Board":
        """With room for scopes that have had no verdict yet."""
        shown, since = widen(self.shown, scopes, _NOTHING), widen(self.since, scopes, 0)
        confidence = widen(self.confidence, scopes, 0).astype(float)
        return Board(self.quiet_start, list(self.ids), shown.copy(), since.copy(), confidence)

    def announce(
        self, times: Ints, verdicts: Ints, confidence: Floats, modes: Sequence[Mode]
    ) -> list[Change]:
        """Take verdicts (tick, scope), which count into `modes`, from ticks that end at `times`."""
        scopes = verdicts.shape[1]
        self.shown, self.since = widen(self.shown, scopes, _NOTHING), widen(self.since, scopes, 0)
        self.confidence = confidence[-1].copy()
        ids = dict(enumerate(mode.id for mode in modes)) | VERDICT_IDS
        names = {mode.id: mode.name for mode in modes} | VERDICT_NAMES
        self.ids += [id_ for id_ in ids.values() if id_ not in self.ids]
        codes = np.full(len(ids) + 1, _NOTHING)
        codes[list(ids)] = [self.ids.index(id_) for id_ in ids.values()]

        moved = np.vstack((codes[verdicts[0]] != self.shown, verdicts[1:] != verdicts[:-1]))
        if not moved.any():
            return []
        at = np.nonzero(moved & (verdicts != UNDECIDED))
        found = times[at[0]], at[1], codes[verdicts[at]], confidence[at].astype(float).round(3)
        shown, changes = self.shown.tolist(), []
        for time, scope, code, sure in zip(*(column.tolist() for column in found), strict=True):
            mode, previous = self.ids[code], self.ids[shown[scope]] if shown[scope] >= 0 else None
            if mode != previous and (previous or mode != "no_data" or not self.quiet_start):
                shown[scope], self.since[scope] = code, time
                sure = None if mode in VERDICT_NAMES else sure
                changes.append(Change(time, scope, mode, names[mode], previous, sure))
        self.shown = np.array(shown, np.int64)
        return changes
