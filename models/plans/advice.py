"""Which plan to advise, so that the advice is safe to follow without a second thought."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ..arrays import Floats, Ints
from ..modes.library import Plan

LEAST_S = 600  # in a plan: signals take a few cycles to get into step, and must then earn that back
DOUBT_S = 300  # a passage between two modes takes up to so long, and needs no plan of its own
TO_START, TO_STAY = 0.8, 0.5  # the confidence for a mode's plan: a wrong start costs the least time
MIN_COVERAGE = 0.5  # of the approaches that the modes were learned on
LONG_AGO = -(2**40)

Reason = Literal["mode", "held", "no_plan", "no_mode", "low_confidence", "low_coverage"]
"""`mode`: the plan is the mode's. `held`: another is due, once this has had its least time.
With the rest, no mode's plan is advised, and the timetable's is if there is one."""


class Situation(NamedTuple):
    time: int
    mode: str | None
    began: int
    """When the mode was announced."""
    confidence: float
    coverage: float
    by_timetable: str | None


def grade(confidence: Floats, coverage: Floats) -> Ints:
    """The same number for all that the advice does not tell apart."""
    return 4 * (coverage < MIN_COVERAGE) + 2 * (confidence >= TO_START) + (confidence >= TO_STAY)


class Advice(NamedTuple):
    plan: str | None = None
    mode: str | None = None
    """Whose plan it is. None for the timetable's."""
    reason: Reason = "no_mode"
    expires_at: int | None = None
    """Unless it holds for as long as the mode."""


@dataclass
class Adviser:
    """Of the network, or of one zone."""

    advice: Advice = Advice()  # noqa: RUF009
    switched_at: int | None = None
    mode: str | None = None
    """The last that was trusted."""
    began: int = 0
    trusted_at: int = LONG_AGO

    def advise(self, now: Situation, plans: Mapping[str, Plan]) -> Advice:
        """Times must not go back. `plans` are by mode; a change of those applies at once."""
        wanted, given = self._wanted(now, plans), self.advice
        edited = given.mode and (given.mode not in plans or plans[given.mode].name != given.plan)
        if self.switched_at is None:  # the timetable ran before we came
            self.switched_at = now.time if wanted.mode else LONG_AGO
        elif wanted.plan != given.plan:
            if now.time < self.switched_at + LEAST_S and not edited:
                wanted = given._replace(reason="held", expires_at=self.switched_at + LEAST_S)
            else:
                self.switched_at = now.time
        self.advice = wanted
        return wanted

    def follow(
        self, now: Situation, times: Sequence[int], plans: Mapping[str, Plan]
    ) -> Iterator[tuple[int, Advice]]:
        """Advise in a situation that lasts, leaving out times at which nothing can change."""
        row, last = 0, len(times) - 1
        while row <= last:
            time, before = times[row], (self.advice, self.mode, self.began)
            yield time, self.advise(now._replace(time=time), plans)
            row += 1
            if row < last and before == (self.advice, self.mode, self.began):
                row = bisect_left(times, self._next_end(time, plans), row, last)

    def _next_end(self, time: int, plans: Mapping[str, Plan]) -> float:
        """Of a plan's least time, of the doubt that is borne, or of a plan's validity."""
        ends = [(self.switched_at or 0) + LEAST_S]
        if self.trusted_at < time:
            ends.append(self.trusted_at + DOUBT_S + 1)
        if plan := plans.get(self.mode or ""):
            ends.append(self.began + plan.valid_s)
        return min((end for end in ends if end > time), default=float("inf"))

    def _wanted(self, now: Situation, plans: Mapping[str, Plan]) -> Advice:
        if now.coverage < MIN_COVERAGE:
            self.trusted_at = LONG_AGO
            return Advice(now.by_timetable, reason="low_coverage")
        needed = TO_STAY if now.mode == self.mode == self.advice.mode else TO_START
        if now.mode and now.confidence >= needed:
            self.mode, self.began, self.trusted_at = now.mode, now.began, now.time
        if not self.mode or now.time > self.trusted_at + DOUBT_S:
            return Advice(now.by_timetable, reason="low_confidence" if now.mode else "no_mode")
        plan = plans.get(self.mode)
        end = self.began + plan.valid_s if plan and not plan.lasts else None
        if not plan or (end and end <= now.time):
            return Advice(now.by_timetable, reason="no_plan")
        return Advice(plan.name, self.mode, "mode", end)
