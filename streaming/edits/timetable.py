"""The centre's time-of-day table, as an operator sets it."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ...models.plans.timetable import DAYS, Breakpoint, Timetable, clock
from ..errors import StateError
from ..store import Store
from .edit import Edit, Name, checked_cell

MAX_BREAKPOINTS = 7 * 96


class PlanStart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    day: Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
    start: str = Field(
        pattern="^([01][0-9]|2[0-3]):[0-5][0-9]$", description="On the site's clock."
    )
    plan: Name

    @property
    def breakpoint(self) -> Breakpoint:
        start_s = 3600 * int(self.start[:2]) + 60 * int(self.start[3:])
        return Breakpoint(DAYS.index(self.day), start_s, self.plan)


def plan_starts(timetable: Timetable, source: str) -> list[dict[str, str]]:
    """As `SetTimetable` takes them. `source` is for a message."""
    return [
        {
            "day": DAYS[day],
            "start": clock(start_s),
            "plan": checked_cell(Name, plan, source, "plan"),
        }
        for day, start_s, plan in timetable.breakpoints
    ]


class SetTimetable(Edit):
    """Replace the timetable. Each plan runs until the next starts, around the week."""

    action: Literal["set_timetable"] = "set_timetable"
    breakpoints: list[PlanStart] = Field(min_length=1, max_length=MAX_BREAKPOINTS)

    def apply(self, store: Store) -> str:
        plans: dict[tuple[str, str], str] = {}
        for one in self.breakpoints:
            if (other := plans.setdefault((one.day, one.start), one.plan)) != one.plan:
                raise StateError(
                    f'both "{other}" and "{one.plan}" start on {one.day} {one.start}; keep one'
                )
        store.save(table := Timetable.of(one.breakpoint for one in self.breakpoints))
        if not table.changes:
            return f'Set the timetable: "{table.plans[0]}" runs all week.'
        size = f"{len(table.plans)} plans, and {len(table.changes)} breakpoints a week"
        return f"Set the timetable: {size}."


class RemoveTimetable(Edit):
    action: Literal["remove_timetable"] = "remove_timetable"

    def apply(self, store: Store) -> str:
        stored_timetable(store)
        store.drop(Timetable)
        return "Removed the timetable."


def stored_timetable(store: Store) -> Timetable:
    if timetable := store.load(Timetable):
        return timetable
    raise StateError(f"{store.folder}: it has no timetable; import the centre's own first")
