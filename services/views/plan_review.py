"""The centre's timetable against the network's modes: where it is wrong, and a better one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
from pydantic import BaseModel, Field

from ...models.arrays import Floats, Ints, Mask, runs, shares
from ...models.forecast.time_of_day import SLOT_S, SLOTS, DayType
from ...models.modes.library import by_id
from ...models.plans.review import Reviewer, pooled
from ...models.plans.timetable import Timetable, clock, days_text
from ...models.timeline import Stay
from ...streaming.calendar import WEEKDAYS, SiteCalendar
from ...streaming.edits.timetable import stored_timetable
from ...streaming.errors import StateError
from ...streaming.events import NETWORK
from ...streaming.ids import folded, listed
from ...streaming.queries.hindsight import Hindsight
from ...streaming.store import Store
from ...streaming.store.versions import Edits, library_in_force

SLOT_H = SLOT_S / 3600
WORTHWHILE_H = 0.5  # a week: for less, nobody would reprogram the controllers


class Row(BaseModel):
    days: str
    start: str
    plan: str


class Table(BaseModel):
    rows: list[Row]
    breakpoints: int
    """In a week."""
    hours_off: float
    """A week, for which the plan that runs does not suit the mode."""
    held_out_hours_off: float | None
    """The same, with each week judged by what the other weeks alone gave. It takes two weeks."""
    timetable: Timetable = Field(exclude=True)

    @property
    def cells(self) -> list[tuple[str, str, str]]:
        return [(row.days, row.start, row.plan) for row in self.rows]


class ModePlans(BaseModel):
    """The plans that suit a mode."""

    mode: str
    name: str
    working_days: list[str]
    days_off: list[str]
    attached: bool
    """Whether an operator said so. Otherwise it is read from how the timetable is used."""


class Disagreement(BaseModel):
    """A time for which the plan is wrong on most days."""

    days: str
    start: str
    end: str
    plan: str
    mode: str
    name: str
    better: str
    hours_off: float


class Spell(BaseModel):
    start_s: int
    end_s: int
    name: str
    """Of a plan or a mode."""
    mode: str
    """The mode's id, or that of the commonest which the plan suits, if any."""

    @property
    def hours(self) -> str:
        return f"{clock(self.start_s)}–{clock(self.end_s)}"


class Days(BaseModel):
    """For the plot of some days that share a table."""

    days: str
    modes: list[Spell]
    current: list[Spell]
    proposed: list[Spell]
    missed: list[float]
    """The share of days on which the centre's plan was wrong, for each five minutes."""


class Review(BaseModel):
    start: datetime
    end: datetime
    days_judged: int
    hours_judged: float
    """Of the week's 168, those in which a mode was ever known."""
    modes: list[ModePlans]
    disagreements: list[Disagreement]
    current: Table
    proposed: Table
    """The centre's own, if no other is better."""
    own_day: str | None
    """The last working day, if the proposal gives it a new table of its own."""
    days: list[Days]
    notes: list[str]

    @property
    def improves(self) -> bool:
        return self.proposed.rows != self.current.rows

    @property
    def finding(self) -> str:
        hours = f"{self.current.hours_off:.1f} of {self.hours_judged:.0f} hours a week"
        return f"The timetable runs a plan that does not suit the traffic for {hours}."

    @property
    def advice(self) -> str:
        now, new = self.current, self.proposed
        if not self.improves:
            return "No table with as few breakpoints does clearly better. Keep this one."
        size = f"{new.breakpoints} breakpoints a week, against {now.breakpoints}"
        own = f", and a separate {self.own_day}" * bool(self.own_day)
        if new.held_out_hours_off is None:
            score = (
                f"It is wrong for {new.hours_off:.1f} hours a week, but on the very days that it "
                "was fitted on. A fair score takes a second week."
            )
        else:
            score = (
                "On weeks that it was not fitted on, it is wrong for "
                f"{new.held_out_hours_off:.1f} hours a week, against {now.held_out_hours_off:.1f}."
            )
        return f"The proposed table has {size}{own}. {score}"


def review(store: Store, start: int, end: int, *, hindsight: Sequence[Stay] = ()) -> Review:
    """Of a period in epoch seconds, whose `hindsight` the caller may have. Raises StateError."""
    timetable, library = stored_timetable(store), library_in_force(store)
    calendar, modes = SiteCalendar.of(store.site()), by_id(library.areas[NETWORK].modes)
    spelled = {folded(plan): plan for plan in timetable.plans}
    attached = {m.id: spelled.get(folded(m.plan.name), m.plan.name) for m in modes if m.plan}
    reviewer = Reviewer(timetable, [mode.id for mode in modes], attached, calendar.working_week)
    stays = hindsight or Hindsight(store, library).area(NETWORK, start, end)
    seen = pooled(weeks := modes_by_week(store, stays, reviewer.modes))
    suits = reviewer.suits(seen)
    proposal, now, new = reviewer.proposal(seen, suits), None, None
    judge = _Judge(reviewer, seen, suits, {mode.id: mode.name for mode in modes})
    if seen.any(3).sum(0).max() > 1:
        now, new = map(judge.hours, reviewer.held_out(seen))
        if now - new < WORTHWHILE_H:
            proposal, new = timetable, now
    friday, eve = calendar.working_week[-1], calendar.working_week[-2]
    was_alike, is_alike = (table.day(friday) == table.day(eve) for table in (timetable, proposal))
    return Review(
        start=calendar.local(start),
        end=calendar.local(end),
        days_judged=int(weeks.any((2, 3)).sum()),
        hours_judged=judge.hours(seen),
        modes=list(judge.mode_plans()),
        disagreements=list(judge.disagreements(proposal)),
        current=judge.table(timetable, now),
        proposed=judge.table(proposal, new),
        own_day=WEEKDAYS[friday] if was_alike and not is_alike else None,
        days=[judge.days(days, proposal) for days in _alike(timetable, proposal, reviewer)],
        notes=list(_notes(reviewer)),
    )


def modes_by_week(store: Store, stays: Sequence[Stay], modes: Sequence[str]) -> Floats:
    """As `Reviewer` takes them. Holidays and excluded periods are left out.

    Weeks count back from the last day, so that only the first may be short.
    """
    calendar = SiteCalendar.of(store.site())
    sampled = calendar.time_of_day(stays, modes)
    at, weekday = sampled.at, (sampled.at.day - 1) % 7
    days, of_sample = np.unique(at.day, return_inverse=True)
    off = np.array([bool(calendar.holiday(datetime.fromordinal(d).date())) for d in days], bool)
    usual = (at.type == DayType.WORKDAY) == np.isin(weekday, calendar.working_week)
    kept = usual & ~off[of_sample] & Edits(store).decisions().learnable(sampled.times, SLOT_S)
    if not kept.any():
        raise StateError(
            f"{store.folder}: no mode is known in that period, outside holidays and excluded "
            "times; choose another"
        )
    week = np.unique((at.day[kept].max() - at.day[kept]) // 7, return_inverse=True)[1]
    seen = np.zeros((week.max() + 1, 7, SLOTS, len(modes)))
    seen[week, weekday[kept], at.slot[kept], sampled.mode[kept]] = 1
    return shares(seen)  # the clocks may go back, and an hour come twice


@dataclass(frozen=True)
class _Judge:
    reviewer: Reviewer
    seen: Floats
    suits: Mask
    names: dict[str, str]

    def hours(self, missed: Floats) -> float:
        """In an average week."""
        return round(float(self._shares(missed).sum()) * SLOT_H, 2)

    def mode_plans(self) -> Iterator[ModePlans]:
        reviewer = self.reviewer
        days, plans = (reviewer.working[0], reviewer.working[0] - 1), np.array(reviewer.plans)
        for n, id_ in enumerate(reviewer.modes):
            working, off = (plans[self.suits[day, n]].tolist() for day in days)
            if self.seen[..., n].any():
                yield ModePlans(
                    mode=id_,
                    name=self.names[id_],
                    working_days=working,
                    days_off=off,
                    attached=id_ in reviewer.attached,
                )

    def table(self, timetable: Timetable, held_out: float | None) -> Table:
        return Table(
            rows=[Row(days=days, start=start, plan=plan) for days, start, plan in timetable.rows()],
            breakpoints=len(timetable.changes),
            hours_off=self.hours(self.reviewer.missed(self.seen, self.suits, timetable)),
            held_out_hours_off=held_out,
            timetable=timetable,
        )

    def disagreements(self, proposal: Timetable) -> Iterator[Disagreement]:
        reviewer, missed = self.reviewer, self._missed()
        for days in _alike(reviewer.timetable, proposal, reviewer):
            plan, mode = reviewer.current[days[0]], missed[:, days].sum((0, 1)).argmax(1)
            wrong = self._share_of(missed, days) > 0.5
            suits, proposed = self.suits[days[0]], reviewer.running(proposal)[days[0]]
            better = np.where(suits[mode, proposed], proposed, suits.argmax(1)[mode])
            for first, stop in runs(np.where(wrong, plan * len(reviewer.plans) + better, -1)):
                if wrong[first]:
                    there = self._shares(missed)[days, first:stop].sum((0, 1))
                    id_ = reviewer.modes[there.argmax()]
                    yield Disagreement(
                        days=days_text(days),
                        start=clock(first * SLOT_S),
                        end=clock(stop * SLOT_S),
                        plan=reviewer.plans[plan[first]],
                        mode=id_,
                        name=self.names[id_],
                        better=reviewer.plans[better[first]],
                        hours_off=round(there.sum() * SLOT_H, 2),
                    )

    def days(self, days: list[int], proposal: Timetable) -> Days:
        reviewer, counts = self.reviewer, self.seen[:, days].sum((0, 1))
        usual = np.where(counts.any(1), counts.argmax(1), -1)
        suited = self.suits[days[0]] * (1 + self.seen.sum((0, 1, 2)))[:, None]
        commonest = [reviewer.modes[own.argmax()] if own.any() else "" for own in suited.T]
        plans = [*zip(reviewer.plans, commonest, strict=True)]
        return Days(
            days=days_text(days),
            modes=_spells(usual, [(self.names[id_], id_) for id_ in reviewer.modes]),
            current=_spells(reviewer.current[days[0]], plans),
            proposed=_spells(reviewer.running(proposal)[days[0]], plans),
            missed=self._share_of(self._missed(), days).round(3).tolist(),
        )

    def _missed(self) -> Floats:
        return self.reviewer.missed(self.seen, self.suits, self.reviewer.timetable)

    def _shares(self, missed: Floats) -> Floats:
        """Of the weeks, by (weekday, slot, mode)."""
        result: Floats = missed.sum(0) / np.maximum(self.seen.sum((0, 3)), 1)[..., None]
        return result

    def _share_of(self, missed: Floats, days: list[int]) -> Floats:
        """Of some days, by slot."""
        wrong, seen = (each[:, days].sum((0, 1, 3)) for each in (missed, self.seen))
        result: Floats = wrong / np.maximum(seen, 1)
        return result


def _alike(current: Timetable, proposal: Timetable, reviewer: Reviewer) -> list[list[int]]:
    """The days that have the same table, now and as proposed, and are worked alike."""
    groups: dict[object, list[int]] = {}
    for day in range(7):
        key = current.day(day), proposal.day(day), day in reviewer.working
        groups.setdefault(key, []).append(day)
    return list(groups.values())


def _spells(values: Ints, labels: Sequence[tuple[str, str]]) -> list[Spell]:
    """`labels` has the name and the mode of each value."""
    return [
        Spell(start_s=first * SLOT_S, end_s=stop * SLOT_S, name=name, mode=mode)
        for first, stop in runs(values)
        if values[first] >= 0
        for name, mode in [labels[values[first]]]
    ]


def _notes(reviewer: Reviewer) -> Iterator[str]:
    table = reviewer.timetable.plans
    if strange := reviewer.plans[len(table) :]:
        yield (
            f"Attached to a mode, but not in the timetable: {listed(strange)}. "
            "If the timetable has such a plan under another name, attach that name."
        )
    if not reviewer.timetable.changes:
        yield "The timetable has one plan, so it has no breakpoint that could be moved."
    if len(reviewer.modes) == 1:
        yield "The network has only one mode so far, so the traffic cannot tell plans apart."
