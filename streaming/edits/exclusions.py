"""Edits to what counts as evidence: periods that are not learned from, and muted detectors."""

from typing import Literal

from ..decisions import Mute, Period
from ..errors import StateError
from ..readings import Id
from ..store import Store
from ..store.history import History
from ..store.versions import Edits
from ..ticks import Approach
from .edit import Edit, Moment, call_for_refit, decide, epoch_s, local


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


class MuteDetector(Edit):
    """Ignore a detector's readings, and raise no alarm about it, until a time.

    Without `approach`, every detector of the intersection.
    """

    action: Literal["mute"] = "mute"
    intersection: Id
    approach: Id | None = None
    until: Moment

    def apply(self, store: Store) -> str:
        detectors, until = _detectors(self, store), epoch_s(self.until, store)
        if until <= (now := _history(store).until()):
            raise StateError(f"the readings have reached {local(now, store)}; choose a later time")
        mutes = Edits(store).decisions().mutes
        others = [mute for mute in mutes if mute.detector not in detectors and mute.until > now]
        decide(store, mutes=(*others, *(Mute(*detector, until) for detector in detectors)))
        return f"Muted {_place(self)} until {local(until, store)}."


class UnmuteDetector(Edit):
    """Use a muted detector again."""

    action: Literal["unmute"] = "unmute"
    intersection: Id
    approach: Id | None = None

    def apply(self, store: Store) -> str:
        detectors, mutes = _detectors(self, store), Edits(store).decisions().mutes
        if (others := tuple(mute for mute in mutes if mute.detector not in detectors)) == mutes:
            raise StateError(f"{_place(self)} is not muted")
        decide(store, mutes=others)
        return f"Unmuted {_place(self)}."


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
    if changed.start < _history(store).until():
        call_for_refit(store)


def _history(store: Store) -> History:
    return History(store, store.site().tick_s)


def _detectors(edit: MuteDetector | UnmuteDetector, store: Store) -> list[Approach]:
    there = [a for a in store.approaches() if a.intersection == edit.intersection]
    if not there:
        raise StateError(f'no reading has come from an intersection "{edit.intersection}"')
    if not (chosen := [a for a in there if edit.approach in (None, a.name)]):
        raise StateError(
            f'{edit.intersection} has no approach "{edit.approach}"; '
            f"choose one of {', '.join(a.name for a in there)}"
        )
    return chosen


def _place(edit: MuteDetector | UnmuteDetector) -> str:
    return "/".join(filter(None, (edit.intersection, edit.approach)))
