"""From evidence to a verdict that holds still: live from the past alone, or in hindsight.

Both keep, for each state, the score of the best path that ends in it,

    score[k] ← max(score[k], max(score) − penalty) + evidence[k]

for many scopes at once. Arrays are (row, scope, state).
"""

import math
from dataclasses import dataclass, field

import numpy as np

from ..arrays import Floats, Ints, Mask, widen
from ..compiled import compiled
from ..timeline import UNDECIDED

SWITCHES_PER_S = 2e-5  # the prior; below the true rate, as evidence is never quite independent
LEAVE = math.log(32)  # a state is left when its probability falls below 3%
SURE = 2 * LEAVE  # no odds count for more: a thousand to one
HYSTERESIS = 0.08  # traffic must go this much of the rest of the way past the middle between modes
UNDAMPED_STEP = 0.7  # of the contrast between two modes: evidence that steps by less is not damped
FLAPPING_S = 3600  # for about so long, changes of mode add to the hysteresis
CONFIRM_S = 45  # however strong the evidence, a change takes this long: one spike is no mode


def switch_penalty(span_s: int) -> float:
    return -math.log(min(SWITCHES_PER_S * span_s, 0.1))


def most_evidence(span_s: int, confirm_s: float) -> float:
    """What one row may bring, if a change is to take at least `confirm_s`."""
    return (switch_penalty(span_s) + LEAVE) * span_s / confirm_s * 1.01


@dataclass
class Filter:
    """Follows the state of each scope, row by row."""

    scores: Floats  # (state, scope)
    current: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    waited: Ints = field(default_factory=lambda: np.zeros(0, np.int32))
    plain: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """The scores without hysteresis, which hindsight has not."""
    highest: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The odds of the current state at their best."""
    flapping: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The number of recent changes, which fades."""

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
        """The state (row, scope), and its odds for `agreement`. One not alive starts afresh.

        `contrast` (state, state) is what a row at one state's centre says for it against the other.
        """
        _, scopes, states = evidence.shape
        handicap = np.zeros((states + 1, states), np.float32)  # the last row is UNDECIDED's
        handicap[:-1] = 0 if contrast is None else HYSTERESIS * contrast
        self.scores = widen(self.scores, scopes, 0)
        self.current = widen(self.current, scopes, UNDECIDED)
        self.waited = widen(self.waited, scopes, 0)
        self.plain = widen(self.plain, scopes, 0) if self.plain.size else self.scores.copy()
        self.highest, self.flapping = (
            widen(self.highest, scopes, 0),
            widen(self.flapping, scopes, 0),
        )
        return _follow(
            np.ascontiguousarray(evidence, np.float32),
            np.ascontiguousarray(alive),
            handicap,
            self.scores,
            self.plain,
            self.highest,
            self.flapping,
            self.current,
            self.waited,
            switch_penalty(span_s),
            most_evidence(span_s, confirm_s),
            math.ceil(2 * CONFIRM_S / span_s),
            math.exp(-span_s / FLAPPING_S),
        )

    def renumbered(self, old: list[str], new: list[str]) -> "Filter":
        """The same beliefs about another list of states. A new state starts level with the best."""
        scores = np.zeros((len(new), self.scores.shape[1]), np.float32)
        place = np.array([new.index(s) if s in new else UNDECIDED for s in old] + [UNDECIDED])
        scores[place[:-1][place[:-1] >= 0]] = self.scores[place[:-1] >= 0]
        return Filter(
            scores,
            place[self.current].astype(np.int32),
            self.waited.copy(),
            flapping=self.flapping.copy(),
        )


@compiled(inline="always")
def _advance(scores: Floats, evidence: Floats, penalty: float, bound: float) -> int:
    """One scope's, by one row. The best score becomes 0, and its state is returned."""
    top, best = evidence[0], 0
    for k in range(1, len(scores)):
        top = max(top, evidence[k])
    for k in range(len(scores)):
        scores[k] = max(scores[k], -penalty) + max(evidence[k] - top, -bound)
        best = k if scores[k] > scores[best] else best
    lead = scores[best]
    for k in range(len(scores)):
        scores[k] -= lead
    return best


@compiled(
    "Tuple((i4[:, ::1], f4[:, :, ::1]))(f4[:, :, ::1], b1[:, ::1], f4[:, ::1],"
    " f4[:, ::1], f4[:, ::1], f4[::1], f4[::1], i4[::1], i4[::1], f4, f4, i8, f4)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _follow(
    evidence: Floats,
    alive: Mask,
    handicap: Floats,
    scores: Floats,
    plain: Floats,
    highests: Floats,
    flapping: Floats,
    current: Ints,
    waited: Ints,
    penalty: float,
    bound: float,
    wait: int,
    fade: float,
) -> tuple[Ints, Floats]:
    rows, scopes, count = evidence.shape
    states, odds = np.empty((rows, scopes), np.int32), np.zeros((rows, scopes, 2), np.float32)
    own, fair, leaning = np.empty((3, count), np.float32)
    leans = handicap.any()
    for s in range(scopes):
        now, highest = current[s], highests[s]
        for k in range(count):
            own[k], fair[k] = scores[k, s], plain[k, s]
        for t in range(rows):
            if not alive[t, s]:
                own[:] = fair[:] = 0
                states[t, s], now, waited[s] = UNDECIDED, UNDECIDED, 0
                continue
            # One change and its undoing are ordinary. Each further one must go further.
            flapping[s] *= fade if flapping[s] > 0.01 else 0
            lean = min(max(flapping[s], 1) ** 2, 0.6 / HYSTERESIS)
            for k in range(count):
                leaning[k] = evidence[t, s, k] - lean * handicap[now, k]
            best = _advance(own, leaning, penalty, bound)
            if leans:
                _advance(fair, evidence[t, s], penalty, bound)
            waited[s] = min(waited[s] + 1, wait)
            if own[now] < -LEAVE if now >= 0 else waited[s] == wait:
                flapping[s] += now >= 0
                now, highest = best, -SURE
            rival = -SURE
            for k in range(count):
                fair[k] = fair[k] if leans else own[k]
                rival = rival if k == now else max(rival, fair[k])
            lead = max(fair[now] - rival, -SURE)
            highest = max(highest, lead)
            states[t, s], odds[t, s, 0], odds[t, s, 1] = now, lead, highest - lead
        current[s], highests[s] = now, highest
        for k in range(count):
            scores[k, s], plain[k, s] = own[k], fair[k]
    return states, odds


@dataclass
class Damper:
    """Evens out evidence that swings with the signals, by as much as it is seen to swing.

    Where signals share a cycle, their queues rise and fall together. That cancels within a row of
    history, so learning never sees it, but from tick to tick it can dwarf what tells modes apart.
    """

    step: float = UNDAMPED_STEP
    """The median from tick to tick, as a share of the contrast."""
    memory: Floats = field(default_factory=lambda: np.zeros((2, 0)))
    """Each state's last evidence, and its damped evidence."""

    def damp(self, evidence: Floats, contrast: Floats, span_s: int) -> Floats:
        """`evidence` is (row, state). See `Filter.follow` for `contrast`."""
        self.memory = widen(self.memory, evidence.shape[1], 0)
        telling = np.maximum(contrast, most_evidence(span_s, CONFIRM_S)).astype(float)
        damped, self.step = _damp(evidence.astype(float, "C"), telling, self.memory, self.step)
        return damped


@compiled("Tuple((f8[:, ::1], f8))(f8[:, ::1], f8[:, ::1], f8[:, ::1], f8)", cache=True, nogil=True)
def _damp(evidence: Floats, telling: Floats, memory: Floats, median: float) -> tuple[Floats, float]:
    damped, last, mean = np.empty_like(evidence), memory[0], memory[1]
    for t in range(len(evidence)):
        best, step = mean.argmax(), 0.0
        for k in range(len(last)):
            change = evidence[t, k] - evidence[t, best] - last[k] + last[best]
            step = max(step, abs(change) / telling[best, k])
        # Nudged towards each step, so that one wild tick moves it no more than any other.
        median = max(median * (1.05 if step > median else 1 / 1.05), UNDAMPED_STEP)
        for k in range(len(last)):
            mean[k] += (evidence[t, k] - mean[k]) * UNDAMPED_STEP / median
            last[k], damped[t, k] = evidence[t, k], mean[k]
    return damped, median


def best_path(evidence: Floats, fresh: Mask, *, span_s: int, confirm_s: float = CONFIRM_S) -> Ints:
    """The likeliest states (row, scope) in hindsight (Viterbi). A switch is free where `fresh`."""
    bounded = np.maximum(
        evidence - evidence.max(2, keepdims=True), -most_evidence(span_s, confirm_s)
    )
    penalties = np.where(fresh, 0, switch_penalty(span_s) + LEAVE).astype(np.float32)
    return _best_path(np.ascontiguousarray(bounded, np.float32), penalties)


@compiled("i4[:, ::1](f4[:, :, ::1], f4[::1])", cache=True, nogil=True)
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
