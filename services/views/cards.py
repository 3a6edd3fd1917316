"""What each of a scope's modes is like, and what a usual day is: for the page and the report.

All of it comes from the library in force, which holds a bounded sample of the history. So it
costs the same however long the history is, and changes only when the library does.
"""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta

import numpy as np
from pydantic import BaseModel

from ...models import timeline
from ...models.arrays import Floats, runs, shares
from ...models.forecast.time_of_day import SLOT_S, SLOTS, DayType, TimeOfDay
from ...models.forecast.typical import marking, typical_day, usual_spells
from ...models.modes.library import AreaModes, Library, by_id
from ...models.plans.timetable import clock
from ...models.timeline import VERDICT_NAMES
from ...streaming.calendar import SiteCalendar
from ...streaming.errors import StateError
from ...streaming.events import NETWORK
from ...streaming.store import Store
from ...streaming.store.versions import library_in_force_if_any
from .measures import unit_of

MARKS = 5


class ShownStay(BaseModel):
    start: datetime
    end: datetime
    mode: str
    name: str


class UsualStay(ShownStay):
    probability: float
    """The share of such days on which the mode held then."""


class UsualDay(BaseModel):
    day: date
    day_type: str
    """What it is compared with, such as `Working days`."""
    holiday: str | None
    days: int
    """How many days of that type have been seen. With none, the other days stand in."""
    stays: list[UsualStay]
    """The likeliest mode through the day. Hours that were never seen are left out."""


class Hours(BaseModel):
    day_type: str
    shares: list[float | None]
    """Of each local hour from 0 to 23 that the mode fills; None for an hour never seen."""
    usual: list[str]
    """When it holds on most such days, such as `07:15–09:30`."""


class Mark(BaseModel):
    intersection: str
    approach: str
    place: str
    """The intersection's street names, or else its id."""
    value: float
    """Typical of the mode, in the cards' `unit`."""
    otherwise: float
    """The median over the time in other modes."""


class ExampleDay(BaseModel):
    day: date
    start: datetime
    end: datetime
    stays: list[ShownStay]


class Follower(BaseModel):
    mode: str
    name: str
    count: int
    probability: float


class ModeCard(BaseModel):
    id: str
    name: str
    offer: str | None = None
    """A name that would suit it better now."""
    share: float
    visits: int
    when: str
    """Its usual days and hours, in words."""
    hours: list[Hours]
    """For each type of day that has been seen."""
    typical_s: float | None
    """The median visit; None until a whole one has been seen."""
    range_s: tuple[float, float] | None
    """Half the visits lie between these."""
    marks: list[Mark]
    """The approaches that set it apart, the clearest first."""
    example: ExampleDay | None
    """The day on which it was most like itself."""
    followers: list[Follower]
    """The likeliest first."""


class Cards(BaseModel):
    scope: str
    library: int
    measure: str
    unit: str
    days: float
    """Of history that the cards describe."""
    cards: list[ModeCard]
    transitions: list[list[int]]
    """How often the row's mode was directly followed by the column's, in the order of `cards`."""


def area_of(store: Store, scope: str, library: Library | None = None) -> tuple[Library, AreaModes]:
    """Raises StateError if the scope has no modes."""
    if not (library := library or library_in_force_if_any(store)):
        raise StateError("there are no modes yet, as there is too little history")
    if scope not in library.areas:
        raise StateError(f'"{scope}" has no modes; choose one of {", ".join(library.areas)}')
    return library, library.areas[scope]


def mode_cards(store: Store, scope: str = NETWORK, library: Library | None = None) -> Cards:
    """Of the network or a zone, by the library in force unless one is given."""
    library, area = area_of(store, scope, library)
    site, network = store.site(), store.network()
    calendar, approaches = SiteCalendar.of(site), store.approaches()
    time_of_day, names = calendar.time_of_day(area.stays, area.ids), _names(area)
    counts = timeline.transition_counts(area.stays)
    chances = timeline.transition_probabilities(counts)
    dwell_s, cards = timeline.dwell_times(area.stays), []
    time_shares = np.array([mode.share for mode in area.modes])
    for mode in by_id(area.modes):
        index, visits_s = area.ids.index(mode.id), dwell_s.get(mode.id)
        hours = _hours(time_of_day, index, calendar)
        marks = []
        for column, value, otherwise in marking(
            area.prototypes.value, time_shares, index, site.measure, most=MARKS
        ):
            intersection, approach = approaches[area.prototypes.columns[column]]
            place = network.names.get(intersection, intersection) if network else intersection
            values = {"value": round(value, 1), "otherwise": round(otherwise, 1)}
            marks.append(Mark(intersection=intersection, approach=approach, place=place, **values))
        followers = [
            Follower(mode=after, name=names[after], count=counts[mode.id, after], probability=p)
            for (before, after), p in chances.items()
            if before == mode.id
        ]
        low, typical_s, high = np.quantile(visits_s or [0], [0.25, 0.5, 0.75]).tolist()
        card = ModeCard(
            id=mode.id,
            name=mode.name,
            offer=mode.offer,
            share=mode.share,
            visits=sum(stay.mode == mode.id for stay in area.stays),
            when=_when(hours, time_of_day),
            hours=hours,
            typical_s=typical_s if visits_s else None,
            range_s=(low, high) if visits_s else None,
            marks=marks,
            example=_example(typical_day(time_of_day, index), area.stays, names, calendar),
            followers=sorted(followers, key=lambda follower: -follower.count),
        )
        cards.append(card)
    return Cards(
        scope=scope,
        library=library.version,
        measure=site.measure,
        unit=unit_of(site),
        days=round(len(time_of_day.times) / SLOTS, 2),
        cards=cards,
        transitions=[[counts[a.id, b.id] for b in cards] for a in cards],
    )


def usual_day(
    store: Store, day: date, scope: str = NETWORK, library: Library | None = None
) -> UsualDay:
    """What a local day such as this one usually holds, by all the other days."""
    area, calendar = area_of(store, scope, library)[1], SiteCalendar.of(store.site())
    begins, ends = calendar.midnight(day), calendar.midnight(day + timedelta(1))
    time_of_day = calendar.time_of_day(area.backtested, area.ids)  # shown beside the announced
    type_, names = calendar.day_type(day), _names(area)
    times = np.arange(begins, ends, SLOT_S)
    table = time_of_day.table(day.toordinal(), type_)[calendar.locate(times).slot]
    likeliest = np.where(table.any(1), table.argmax(1), -1)
    spans = [
        UsualStay(
            start=calendar.local(begins + first * SLOT_S),
            end=calendar.local(begins + stop * SLOT_S),
            mode=(mode := area.ids[likeliest[first]]),
            name=names[mode],
            probability=round(table[first:stop].max(1).mean(), 2),
        )
        for first, stop in runs(likeliest)
        if likeliest[first] >= 0
    ]
    return UsualDay(
        day=day,
        day_type=calendar.type_name(type_),
        holiday=calendar.holiday(day),
        days=round(
            time_of_day.days(
                (time_of_day.at.type == type_) & (time_of_day.at.day != day.toordinal())
            )
        ),
        stays=spans,
    )


def _names(area: AreaModes) -> dict[str, str]:
    return {mode.id: mode.name for mode in area.modes} | VERDICT_NAMES


def _hours(time_of_day: TimeOfDay, mode: int, calendar: SiteCalendar) -> list[Hours]:
    rows = []
    for type_ in DayType:
        if (counts := time_of_day.counts(time_of_day.at.type == type_)).any():
            hourly: Floats = shares(counts.reshape(24, -1, len(time_of_day.modes)).sum(1))
            row = Hours(
                day_type=calendar.type_name(type_),
                shares=[round(hour[mode], 3) if hour.any() else None for hour in hourly],
                usual=[
                    f"{clock(a * SLOT_S)}–{clock(b * SLOT_S)}"
                    for a, b in usual_spells(shares(counts)[:, mode])
                ],
            )
            rows.append(row)
    return rows


def _when(hours: Sequence[Hours], time_of_day: TimeOfDay) -> str:
    if np.bincount(time_of_day.at.slot, minlength=1).max() < 2:
        return "Too little history to tell"
    if len(hours) == len(DayType) and hours[0].usual and len({(*h.usual,) for h in hours}) == 1:
        return f"Every day {', '.join(hours[0].usual)}"
    parts = [f"{row.day_type} {', '.join(row.usual)}" for row in hours if row.usual]
    return "; ".join(parts) or "At no regular time"


def _example(
    ordinal: int | None,
    stays: Sequence[timeline.Stay],
    names: Mapping[str, str],
    calendar: SiteCalendar,
) -> ExampleDay | None:
    if ordinal is None:
        return None
    day, local = date.fromordinal(ordinal), calendar.local
    begins, ends = calendar.midnight(day), calendar.midnight(day + timedelta(1))
    spans = [
        ShownStay(start=local(s.start), end=local(s.end or ends), mode=s.mode, name=names[s.mode])
        for s in timeline.between(stays, begins, ends)
    ]
    return ExampleDay(day=day, start=local(begins), end=local(ends), stays=spans)
