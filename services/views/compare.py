"""Before against after: like for like, and allowing for a change in overall demand."""

from dataclasses import dataclass, replace
from datetime import date, time, timedelta

import numpy as np
from pydantic import BaseModel

from ...models.arrays import Ints, Mask
from ...models.comparison.before_after import (
    LEAST_DAYS,
    LEAST_WITNESSES,
    Outcome,
    Witnesses,
    before_after,
    enough,
)
from ...models.comparison.days import Days, classes_by_mode
from ...models.measures import Measure
from ...models.timeline import VERDICT_NAMES
from ...streaming.calendar import SiteCalendar
from ...streaming.decisions import Mark, Period
from ...streaming.edits.marks import mark_named
from ...streaming.errors import InputError
from ...streaming.places import WHOLE_SITE, Places
from ...streaming.queries.hourly import HOURS, Hourly, hourly, hourly_modes
from ...streaming.queries.snapshot import Snapshot
from ...streaming.site import DAY_S
from ...streaming.store import Store
from .measures import NOUNS, unit_of
from .periods import Dates, When, epoch_s, within_history
from .rank_and_compare import (
    TOO_FEW_DAYS,
    UNCLEAR,
    Judged,
    NamedApproach,
    chosen_measure,
    judged,
    measures_of,
    named,
)
from .tables import Table

DEFAULT_DAYS = 14  # on each side of a mark
COUNTS_SPREAD = 1.0  # a queue may follow the counts hardly at all, or three times as fast


class Difference(Judged):
    """The means are as measured, over like hours. The change allows for demand."""

    before: float | None
    after: float | None
    expected: float | None
    """What the mean after would have been without the change, at that demand."""
    days_before: int
    days_after: int


class ApproachDifference(Difference, NamedApproach):
    pass


class ModeDifference(Difference):
    mode: str
    name: str


class HourMeans(BaseModel):
    day_type: str
    hour: int
    before: float
    after: float


class DayMean(BaseModel):
    date: date
    after: bool
    mean: float
    """What it would have been with the usual mix of hours."""
    demand: float | None
    """As a share of its level before."""


class Comparison(BaseModel):
    measure: Measure
    unit: str
    place: str
    mark: str | None
    before: Dates
    after: Dates
    summary: str
    overall: Difference
    """Of the mean approach."""
    demand_pct: float | None
    """The change in demand that the overall figure allows for."""
    approaches: list[ApproachDifference]
    modes: list[ModeDifference]
    hours: list[HourMeans]
    days: list[DayMean]
    notes: list[str]

    def clearest(self, count: int) -> list[ApproachDifference]:
        """The approaches whose intervals lie furthest from zero, from the greatest fall."""
        known = [a for a in self.approaches if a.change_pct is not None]
        known.sort(key=lambda a: min(-(a.low_pct or 0), a.high_pct or 0))
        return sorted(known[:count], key=lambda a: a.change_pct or 0)

    def table(self) -> Table:
        """The first row is the overall one. Those of the modes follow, and then the approaches."""
        own = "days_before", "days_after", "before", "after", "expected", *Judged.model_fields
        rows: list[tuple[tuple[str | None, ...], Difference]] = [
            (("overall", None, None, self.place), self.overall),
            *((("mode", None, None, mode.name), mode) for mode in self.modes),
            *((("approach", a.intersection, a.approach, a.place), a) for a in self.approaches),
        ]
        return Table(
            ("kind", "intersection", "approach", "name", *own),
            [[*names, *(getattr(row, name) for name in own)] for names, row in rows],
        )


def compare(
    store: Store,
    *,
    before: tuple[When, When] | None = None,
    after: tuple[When, When] | None = None,
    mark: str | None = None,
    days: int = DEFAULT_DAYS,
    measure: str | None = None,
    places: Places | None = None,
    hours: tuple[int, int] | None = None,
    working_days: bool = False,
) -> Comparison:
    """Two periods, each by its first and last day; or so many `days` on each side of a mark.

    The places are by default the mark's, or else the whole site.
    """
    kind, calendar = chosen_measure(store, measure), SiteCalendar.of(store.site())
    snapshot, places = Snapshot.of(store), places or Places()
    marked = mark_named(store, mark) if mark else None
    if marked and marked.intersections and not places.intersections:
        label = places.label.replace(WHOLE_SITE, marked.place)
        places = replace(places, label=label, intersections=marked.intersections)
    others = [other for other in snapshot.decisions.marks if other != marked]
    here = [other for other in others if _touches(other, places)]
    periods = _periods(store, before, after, marked and _around(marked, days, here, calendar))
    found = hourly(store, snapshot, kind, *periods)
    late = found.starts[:, -1] + 3600 > periods[1].start
    times = _on_shared_weekdays(found, found.times(hours, working_days=working_days), late)
    ids, modes = np.unique(hourly_modes(store, snapshot, found, *periods), return_inverse=True)
    modes = modes.reshape(times.shape)
    classes = classes_by_mode(times, modes, late)
    chosen = np.array([approach in places for approach in found.approaches])
    if not chosen.any():
        raise InputError(f"{places.label} has no {NOUNS[kind]}; choose another measure")
    during = [other for other in others if periods[0].start < other.time < periods[1].end]
    study = _Study(found, late, np.flatnonzero(chosen), _unchanged(found, places, during))
    whole = study.days(classes)
    if enough(whole[study.unchanged], late).sum() < LEAST_WITNESSES:
        study.unchanged = np.zeros_like(chosen)
        if kind != Measure.COUNT and Measure.COUNT in measures_of(store):
            study.counts = hourly(store, snapshot, Measure.COUNT, *periods)
            study.response = -0.5 if kind == Measure.SPEED else 1.5
    outcome = each = study.outcome(classes, whole)
    notes = [_demand_note(_demand_pct(outcome, late), kind, by_counts=study.counts is not None)]
    if outcome.demand is None and chosen.all():
        each = before_after(whole, study.chosen, found.dates, late, Witnesses(whole))
        notes += ["Each approach's change is beyond the site's."] * (each.demand is not None)
    notes += [
        f'"{other.name}" was marked on {calendar.local(other.time):%Y-%m-%d}, and is in this too.'
        for other in here
        if other in during
    ]
    if unlike := int(((times >= 0) & (classes < 0)).sum()):
        notes.append(f"Hours left out for a mode that the other side lacks then: {unlike:,}.")
    near = [o.name for o in here if marked and abs(o.time - marked.time) < days * DAY_S]
    cut = [f'The days end at the mark "{name}", which is of the same place.' for name in near]
    names, overall = named(store, kind), _difference(outcome, 0, late)
    return Comparison(
        measure=kind,
        unit=unit_of(store.site(), kind, hourly=True),
        place=places.label,
        mark=marked and marked.name,
        before=Dates.of(periods[0], calendar),
        after=Dates.of(periods[1], calendar),
        summary=_summary(overall, kind, places, allowing=outcome.demand is not None),
        overall=overall,
        demand_pct=_demand_pct(outcome, late),
        approaches=[
            ApproachDifference(**dict(names[column]), **dict(_difference(each, n, late)))
            for n, column in sorted(enumerate(study.chosen, 1), key=lambda c: names[c[1]].place)
            if each.days.seen[:, n].any() or overall.verdict != TOO_FEW_DAYS
        ],
        modes=[
            ModeDifference(mode=id_, name=snapshot.names.name(id_), **dict(row))
            for n, id_ in enumerate(ids.tolist())
            if id_ not in VERDICT_NAMES
            for row in [_difference(study.overall(np.where(modes == n, classes, -1)), 0, late)]
            if row.days_before
        ],
        hours=study.hour_means(classes, times),
        days=_day_means(outcome, found, late),
        notes=[*notes * (overall.verdict != TOO_FEW_DAYS), *cut * (not before), *found.notes],
    )


@dataclass
class _Study:
    """What is compared, and what shows demand: approaches that are `unchanged`, or else counts."""

    found: Hourly
    late: Mask
    chosen: Ints
    unchanged: Mask
    counts: Hourly | None = None
    response: float = 0

    def days(self, classes: Ints) -> Days:
        return Days.of(self.found.values, classes, self.late)

    def outcome(self, classes: Ints, days: Days, *, each: bool = True) -> Outcome:
        if self.counts:
            counted = Days.of(self.counts.values, classes, self.late)
            witnesses = Witnesses(counted, self.response, COUNTS_SPREAD)
        else:
            witnesses = Witnesses(days[self.unchanged])
        return before_after(days, self.chosen, self.found.dates, self.late, witnesses, each=each)

    def overall(self, classes: Ints) -> Outcome:
        return self.outcome(classes, self.days(classes), each=False)

    def hour_means(self, classes: Ints, times: Ints) -> list[HourMeans]:
        means = []
        for time_ in np.unique(times[classes >= 0]).tolist():
            (type_, hour), on = divmod(time_, HOURS), ((times == time_) & (classes >= 0)).any(1)
            values, late = self.found.values[on, hour][:, None, self.chosen], self.late[on]
            days = Days.of(values, classes[on, hour, None], late)
            if (days := days[days.fewest(late) > 0].together(late)).seen.any():
                before, after = (round(days.mean(side)[0], 2) for side in (~late, late))
                day_type = self.found.type_names[type_]
                means.append(HourMeans(day_type=day_type, hour=hour, before=before, after=after))
        return means


def _touches(mark: Mark, places: Places) -> bool:
    return not mark.intersections or any(map(places.has_intersection, mark.intersections))


def _around(mark: Mark, days: int, others: list[Mark], calendar: SiteCalendar) -> list[Period]:
    """Without the day of the change, and no further than the next mark of the same place."""
    if not 1 <= days <= 3660:
        raise InputError("the days on each side of a mark must be from 1 to 3660")

    def midnights(at: int, out: int = 0) -> tuple[int, int]:
        local = calendar.local(at)
        whole = local.date() + timedelta(local.time() != time())
        return calendar.midnight(local.date() - timedelta(out)), calendar.midnight(
            whole + timedelta(out)
        )

    (start, end), (stop, resume) = midnights(mark.time, days), midnights(mark.time)
    for until, since in (midnights(other.time) for other in others):
        start = max(start, since) if since < stop else start
        end = min(end, until) if until > resume else end
    return [Period(start, stop), Period(resume, end)]


def _periods(
    store: Store,
    before: tuple[When, When] | None,
    after: tuple[When, When] | None,
    marked: list[Period] | None,
) -> list[Period]:
    if not (marked or (before and after)):
        raise InputError("give a mark, or both a period before and a period after")
    calendar, periods = SiteCalendar.of(store.site()), []
    for n, (word, given) in enumerate((("before", before), ("after", after))):
        typed = given and Period(epoch_s(given[0], calendar), epoch_s(given[1], calendar, end=True))
        periods.append(within_history(store, typed or (marked or [])[n], f"the period {word}"))
    if calendar.local(periods[0].end - 1).date() >= calendar.local(periods[1].start).date():
        raise InputError("the period before must end on a day before the period after begins")
    return periods


def _on_shared_weekdays(found: Hourly, times: Ints, late: Mask) -> Ints:
    weekday, measured = found.dates % 7, (times >= 0).any(1)
    shared = np.intersect1d(weekday[measured & late], weekday[measured & ~late])
    return np.where(np.isin(weekday, shared)[:, None], times, -1)


def _unchanged(found: Hourly, places: Places, marks: list[Mark]) -> Mask:
    """A retiming trades an intersection's approaches against each other, so none of its count."""
    changed = {*places.intersections, *(id_ for mark in marks for id_ in mark.intersections)}
    return np.array([a not in places and a.intersection not in changed for a in found.approaches])


def _difference(outcome: Outcome, series: int, late: Mask) -> Difference:
    days = outcome.days[series : series + 1]
    counts = [int(days.seen[side].sum()) for side in (~late, late)]
    means = [round(days.mean(side)[0], 2) if min(counts) else None for side in (~late, late)]
    change = judged(outcome.change, series, enough=min(counts) >= LEAST_DAYS)
    allowed = outcome.demand is not None and change.change_pct is not None
    return Difference(
        **dict(change),
        expected=round(means[1] / np.exp(outcome.change.size[series]), 2) if allowed else None,
        before=means[0],
        after=means[1],
        days_before=counts[0],
        days_after=counts[1],
    )


def _summary(overall: Difference, measure: Measure, places: Places, *, allowing: bool) -> str:
    if overall.change_pct is None:
        return (
            f"There are too few days to tell: {overall.days_before} before and "
            f"{overall.days_after} after fall on the same weekdays and hours, and it takes "
            f"{LEAST_DAYS} on each side. Two weeks on each side are better."
        )
    said = f"are {abs(overall.change_pct):.1f}% {overall.verdict}"
    if overall.verdict == UNCLEAR:
        said = f"show no clear change: {overall.change_pct:+z.1f}%"
    return (
        f"For {places.label}, {NOUNS[measure]} {said}"
        f"{', allowing for demand' * allowing} "
        f"(95% interval {overall.low_pct:+z.1f}% to {overall.high_pct:+z.1f}%)."
    )


def _demand_pct(outcome: Outcome, late: Mask) -> float | None:
    if outcome.demand is None:
        return None
    return round(
        100 * float(np.nanmean(outcome.demand[late]) / np.nanmean(outcome.demand[~late]) - 1), 2
    )


def _day_means(outcome: Outcome, found: Hourly, late: Mask) -> list[DayMean]:
    means = outcome.days.relative(~late) * outcome.days.mean(~late)[0]
    return [
        DayMean(
            date=date.fromordinal(found.dates[n]),
            after=late[n],
            mean=round(means[n], 2),
            demand=None if outcome.demand is None else round(outcome.demand[n], 4),
        )
        for n in np.flatnonzero(outcome.days.seen[:, 0])
    ]


def _demand_note(demand_pct: float | None, measure: Measure, *, by_counts: bool) -> str:
    if demand_pct is not None:
        witness = "The site's counts" if by_counts else f"Elsewhere, {NOUNS[measure]}"
        return f"{witness} changed by {demand_pct:+z.1f}%, which is allowed for."
    if measure == Measure.COUNT:
        return "With no other place to go by, this is the change in demand itself."
    return "Demand is not allowed for overall: that takes counts, or places that were left alone."
