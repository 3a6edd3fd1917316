"""From evidence to a verdict that holds still: live from the past alone, or in hindsight.

Both keep, for each state, the score of the best path that ends in it,

    score[k] ← max(score[k], max(score) − penalty) + evidence[k]

for many scopes at once. Arrays are (row, scope, state).
"""

import math
from dataclasses import dataclass, field

import numba
import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..timeline import UNDECIDED

SWITCHES_PER_S = 1e-4  # the prior: a change in about three hours
LEAVE = math.log(32)  # a state is left when its probability falls below 3%
HYSTERESIS = 0.1  # traffic must go this much of the rest of the way past the middle between modes
CONFIRM_S = 45  # however strong the evidence, a change takes this long: one spike is no mode


def _penalty(span_s: int) -> float:
    return -math.log(min(SWITCHES_PER_S * span_s, 0.1))


def most_evidence(span_s: int, confirm_s: float) -> float:
    """What one row may bring, if a change is to take at least `confirm_s`."""
    return (_penalty(span_s) + LEAVE) * span_s / confirm_s * 1.01


@dataclass
class Filter:
    """Follows the state of each scope, row by row."""

    scores: Floats  # (state, scope)
    current: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    waited: Ints = field(default_factory=lambda: np.zeros(0, np.int32))

    @classmethod
    def of(cls, states: int) -> "Filter":
        return cls(np.zeros((states, 0), np.float32))

    def follow(
        self,
        evidence: Floats,
        alive: Mask,
        *,
        span_s: int,
        contrast: Floats | None = None,
        confirm_s: float = CONFIRM_S,
    ) -> tuple[Ints, Floats]:
        """The state and its probability (row, scope). A scope that is not alive starts afresh.

        `contrast` (state, state) is what a row at one state's centre says for it against the other.
        """
        _, scopes, states = evidence.shape
        handicap = np.zeros((states + 1, states), np.float32)  # the last row is UNDECIDED's
        handicap[:-1] = 0 if contrast is None else HYSTERESIS * contrast
        self.scores = widen(self.scores, scopes, 0)
        self.current = widen(self.current, scopes, UNDECIDED)
        self.waited = widen(self.waited, scopes, 0)
        return _follow(
            np.ascontiguousarray(evidence, np.float32),
            np.ascontiguousarray(alive),
            handicap,
            self.scores,
            self.current,
            self.waited,
            _penalty(span_s),
            most_evidence(span_s, confirm_s),
            math.ceil(2 * CONFIRM_S / span_s),
        )

    def renumbered(self, old: list[str], new: list[str]) -> "Filter":
        """The same beliefs about another list of states. A new state starts level with the best."""
        scores = np.zeros((len(new), self.scores.shape[1]), np.float32)
        place = np.array([new.index(s) if s in new else UNDECIDED for s in old] + [UNDECIDED])
        scores[place[:-1][place[:-1] >= 0]] = self.scores[place[:-1] >= 0]
        return Filter(scores, place[self.current].astype(np.int32), self.waited.copy())


@numba.njit(inline="always")
def _chance(score: float) -> float:
    """exp(score), skipping the work in the two cases that are nearly all of them."""
    if score == 0:
        return 1.0
    return math.exp(score) if score > -12 else 0.0


@numba.njit(
    "Tuple((i4[:, ::1], f4[:, ::1]))"
    "(f4[:, :, ::1], b1[:, ::1], f4[:, ::1], f4[:, ::1], i4[::1], i4[::1], f4, f4, i8)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _follow(
    evidence: Floats,
    alive: Mask,
    handicap: Floats,
    scores: Floats,
    current: Ints,
    waited: Ints,
    penalty: float,
    bound: float,
    wait: int,
) -> tuple[Ints, Floats]:
    rows, scopes, count = evidence.shape
    states = np.empty((rows, scopes), np.int32)
    confidence = np.zeros((rows, scopes), np.float32)
    for t in range(rows):
        for s in range(scopes):
            if not alive[t, s]:
                scores[:, s] = 0
                states[t, s], current[s], waited[s] = UNDECIDED, UNDECIDED, 0
                continue
            now, best = current[s], 0
            top = evidence[t, s, 0] - handicap[now, 0]
            for k in range(1, count):
                top = max(top, evidence[t, s, k] - handicap[now, k])
            for k in range(count):
                gain = max(evidence[t, s, k] - handicap[now, k] - top, -bound)
                scores[k, s] = max(scores[k, s], -penalty) + gain
                best = k if scores[k, s] > scores[best, s] else best
            lead, total = scores[best, s], np.float32(0)
            for k in range(count):
                scores[k, s] -= lead
                total += _chance(scores[k, s])
            waited[s] = min(waited[s] + 1, wait)
            if scores[current[s], s] < -LEAVE if current[s] >= 0 else waited[s] == wait:
                current[s] = best
            states[t, s], confidence[t, s] = current[s], _chance(scores[current[s], s]) / total
    return states, confidence


def best_path(evidence: Floats, fresh: Mask, *, span_s: int, confirm_s: float = CONFIRM_S) -> Ints:
    """The likeliest states (row, scope) in hindsight (Viterbi). A switch is free where `fresh`."""
    bounded = np.maximum(
        evidence - evidence.max(2, keepdims=True), -most_evidence(span_s, confirm_s)
    )
    penalties = np.where(fresh, 0, _penalty(span_s) + LEAVE).astype(np.float32)
    return _best_path(np.ascontiguousarray(bounded, np.float32), penalties)


@numba.njit("i4[:, ::1](f4[:, :, ::1], f4[::1])", cache=True, nogil=True)
def _best_path(evidence: Floats, penalties: Floats) -> Ints:
    rows, scopes, count = evidence.shape
    path = np.empty((rows, scopes), np.int32)
    back = np.empty((rows, count), np.int32)
    for s in range(scopes):
        scores, best = np.zeros(count), 0
        for t in range(rows):
            switch, source = scores[best] - penalties[t], best
            for k in range(count):
                back[t, k] = k if scores[k] >= switch else source
                scores[k] = max(scores[k], switch) + evidence[t, s, k]
            best = int(scores.argmax())
        for t in range(rows - 1, -1, -1):
            path[t, s] = best
            best = back[t, best]
    return path
