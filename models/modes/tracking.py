"""A scope's verdict for each row: live, or in hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..running import Present, catch_up
from .filtering import Filter, best_path
from .prototypes import Prototypes
from .transitions import Stay
from .verdicts import NO_DATA, UNDECIDED, UNKNOWN, VERDICT_IDS

MIN_COVERAGE = 0.25  # of a scope's approaches must report
STRANGE_S = 300  # a passage between two modes fits neither, and takes up to this long
STRANGE_PER_S = 1.0  # evidence per unit of log strangeness


def _strange_evidence(prototypes: Prototypes, present: Present) -> Floats:
    """For the two states "known" and "unknown"."""
    strange = np.log(np.maximum(prototypes.strangeness(present.recent), 1e-3))
    rate = STRANGE_PER_S * min(present.rows.span_s, STRANGE_S)
    return np.stack([np.zeros_like(strange), rate * strange], axis=1)[:, None]


@dataclass
class Tracker:
    mode: Filter = field(default_factory=lambda: Filter.of(0))
    strange: Filter = field(default_factory=lambda: Filter.of(2))

    def follow(self, prototypes: Prototypes, present: Present, alive: Mask) -> tuple[Ints, Floats]:
        """A verdict and its confidence for each row in which the scope is `alive`."""
        present, span_s = present.columns(prototypes.columns), present.rows.span_s
        # A tick with too few values says nothing, and the verdict stands.
        heard = np.isnan(present.rows.level).mean(1) <= 1 - MIN_COVERAGE
        evidence = np.where(heard[:, None], prototypes.evidence(present), 0)[:, None]
        modes, confidence = self.mode.follow(evidence, alive[:, None], span_s=span_s)
        evidence = np.where(heard[:, None, None], _strange_evidence(prototypes, present), 0)
        strange, sure = self.strange.follow(
            evidence, alive[:, None], span_s=span_s, confirm_s=STRANGE_S
        )
        verdicts = np.where((strange == 1) & (modes != UNDECIDED), UNKNOWN, modes)
        return verdicts[:, 0], (confidence * sure)[:, 0]


def hindsight(prototypes: Prototypes, present: Present) -> Ints:
    """The likeliest verdict for each row, knowing the later rows. `present` has our columns."""
    rows = present.rows
    heard = np.isnan(rows.level).mean(1) <= 1 - MIN_COVERAGE
    present = Present(rows, present.quick, present.recent.at(catch_up(rows, heard)))
    evidence = np.where(heard[:, None], prototypes.evidence(present), 0)[:, None]
    modes = best_path(evidence, rows.after_gap, span_s=rows.span_s)
    evidence = np.where(heard[:, None, None], _strange_evidence(prototypes, present), 0)
    strange = best_path(evidence, rows.after_gap, span_s=rows.span_s, confirm_s=2 * STRANGE_S)
    return np.where(heard, np.where(strange == 1, UNKNOWN, modes)[:, 0], NO_DATA)


def stays_of(verdicts: Ints, start: Ints, span_s: int, ids: Sequence[str]) -> list[Stay]:
    """A verdict for each row as a timeline, with `no_data` in the gaps."""
    after_gap = np.diff(start, prepend=start[0]) > 2 * span_s
    first = np.flatnonzero((np.diff(verdicts, prepend=UNDECIDED) != 0) | after_gap)
    changes = []
    for row in first.tolist():
        if after_gap[row]:
            changes.append((int(start[row - 1]) + span_s, VERDICT_IDS[NO_DATA]))
        verdict = int(verdicts[row])
        changes.append((int(start[row]), ids[verdict] if verdict >= 0 else VERDICT_IDS[verdict]))
    changes = [next(run) for _, run in groupby(changes, key=lambda change: change[1])]
    ends = [time for time, _ in changes[1:]] + [int(start[-1]) + span_s]
    return [Stay(time, end, mode) for (time, mode), end in zip(changes, ends, strict=True)]
