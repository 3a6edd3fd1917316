"""What has been announced for some scopes, and the changes that new verdicts make to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...models.arrays import Floats, Ints, widen
from ...models.modes.library import Mode
from ...models.modes.verdicts import UNDECIDED, VERDICT_IDS, VERDICT_NAMES

_NOTHING = -1


Change = tuple[int, int, str, str, str | None, float | None]
"""The time, scope, mode, name, previous mode and confidence. A named tuple would be slower."""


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
        # By code, with one more for `_NOTHING`: all 10,000 scopes may change in one tick.
        known = [(id_, names.get(id_, ""), id_ not in VERDICT_NAMES) for id_ in self.ids]
        before = [*self.ids, None]
        unspoken = _NOTHING, self.ids.index("no_data") if self.quiet_start else None
        shown, since, changes = self.shown.tolist(), self.since.tolist(), []
        for time, scope, code, sure in zip(*(column.tolist() for column in found), strict=True):
            if (was := shown[scope]) != code and (was, code) != unspoken:
                shown[scope], since[scope] = code, time
                mode, name, is_mode = known[code]
                changes.append((time, scope, mode, name, before[was], sure if is_mode else None))
        self.shown, self.since = np.array(shown, np.int64), np.array(since, np.int64)
        return changes
