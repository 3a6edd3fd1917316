"""Edits to what counts as evidence: periods that are not learned from, and muted detectors."""

from typing import Literal

from ..decisions import Mute, Period
from ..errors import StateError
from ..store import Store
from ..store.checkpoints import known_detectors
from ..store.history import History
from ..store.versions import Edits, call_for_refit, decide
from ..ticks import Approach
from .detectors import Detectors
from .edit import Edit, Moment, epoch_s, local


class Exclude(Edit):
    """Never learn from a period, past or to come. Its history and its timeline are kept."""

    action: Literal["exclude"] = "exclude"
    start: Moment
    end: Moment

    def apply(self, store: Store) -> str:
        period = _period(self, store)
        _set_excluded(store, period, [*_outside(period, store), period])
        return f"Excluded {local(period.start, store)} to {local(period.end, store)} from learning."


class Include(Edit):
    """Learn from a period that was excluded."""

    action: Literal["include"] = "include"
    start: Moment
    end: Moment

    def apply(self, store: Store) -> str:
        period = _period(self, store)
        text = f"{local(period.start, store)} to {local(period.end, store)}"
        if tuple(rest := _outside(period, store)) == Edits(store).decisions().excluded:
            raise StateError(f"nothing from {text} is excluded")
        _set_excluded(store, period, rest)
        return f"Included {text} in learning again."


class MuteDetector(Edit, Detectors):
    """Ignore a detector's readings, and raise no alarm about it, until a time.

    Without `approach`, every detector of the intersection.
    """

    action: Literal["mute"] = "mute"
    until: Moment

    def apply(self, store: Store) -> str:
        detectors, until = _in_use(self, store), epoch_s(self.until, store)
        if until <= (now := History.of(store).until()):
            raise StateError(f"the readings have reached {local(now, store)}; choose a later time")
        mutes = Edits(store).decisions().mutes
        others = [mute for mute in mutes if mute.detector not in detectors and mute.until > now]
        decide(store, mutes=(*others, *(Mute(*detector, until) for detector in detectors)))
        return f"Muted {self.place} until {local(until, store)}."


class UnmuteDetector(Edit, Detectors):
    """Use a muted detector again."""

    action: Literal["unmute"] = "unmute"

    def apply(self, store: Store) -> str:
        detectors, mutes = _in_use(self, store), Edits(store).decisions().mutes
        if (others := tuple(mute for mute in mutes if mute.detector not in detectors)) == mutes:
            raise StateError(f"{self.place} is not muted")
        decide(store, mutes=others)
        return f"Unmuted {self.place}."


def _period(edit: Exclude | Include, store: Store) -> Period:
    period = Period(epoch_s(edit.start, store), epoch_s(edit.end, store))
    if period.end <= period.start:
        raise StateError("a period must end after it starts; for one day, end it at the next")
    return period


def _outside(period: Period, store: Store) -> list[Period]:
    """The parts of the excluded periods that lie outside this one."""
    parts = []
    for start, end in Edits(store).decisions().excluded:
        parts += [Period(start, min(end, period.start)), Period(max(start, period.end), end)]
    return [part for part in parts if part.start < part.end]


def _set_excluded(store: Store, changed: Period, periods: list[Period]) -> None:
    decide(store, excluded=tuple(sorted(periods)))
    if changed.start < History.of(store).until():
        call_for_refit(store)


def _in_use(chosen: Detectors, store: Store) -> list[Approach]:
    retired = Edits(store).decisions().retired_detectors
    if not (detectors := [a for a in chosen.among(known_detectors(store)) if a not in retired]):
        raise StateError(f"{chosen.place} is retired; `detectors restore` takes that back")
    return detectors
