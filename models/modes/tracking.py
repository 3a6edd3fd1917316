"""A scope's verdict for each row: live, or in hindsight."""

from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask
from ..running import RECENT_S, Present
from .filtering import UNDECIDED, Filter, best_path
from .prototypes import Prototypes

LEARNING, UNKNOWN, NO_DATA = -2, -3, -4
"""Verdicts that are no mode. UNDECIDED stands for "nothing new to say yet"."""
VERDICT_IDS = {LEARNING: "learning", UNKNOWN: "unknown", NO_DATA: "no_data"}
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
    """The likeliest verdict for each row, knowing the rows after it too."""
    present = present.columns(prototypes.columns)
    rows = present.rows
    heard = np.isnan(rows.level).mean(1) <= 1 - MIN_COVERAGE
    # Running averages lag the traffic, so take them from a little later.
    later = np.minimum(np.arange(len(rows)) + RECENT_S // rows.span_s * 3 // 4, len(rows) - 1)
    stretch = np.cumsum(rows.after_gap)
    later = np.where((stretch[later] == stretch) & heard[later], later, np.arange(len(rows)))
    present = Present(rows, present.quick, present.recent.at(later))
    evidence = np.where(heard[:, None], prototypes.evidence(present), 0)[:, None]
    modes = best_path(evidence, rows.after_gap, span_s=rows.span_s)
    evidence = np.where(heard[:, None, None], _strange_evidence(prototypes, present), 0)
    strange = best_path(evidence, rows.after_gap, span_s=rows.span_s, confirm_s=2 * STRANGE_S)
    return np.where(heard, np.where(strange == 1, UNKNOWN, modes)[:, 0], NO_DATA)
