"""Marks: when and where something was changed on the street, so that it can be judged later."""

from typing import Literal

from ..decisions import Mark
from ..errors import StateError
from ..ids import folded
from ..places import find_places
from ..readings import Id
from ..store import Store
from ..store.versions import Edits, decide
from .edit import Edit, Moment, Name, epoch_s, local


class MarkChange(Edit):
    """Mark a change, past or to come, such as a retiming. It alters nothing that is learned.

    It is of a zone, some intersections, a corridor, or else the whole site. A corridor is a
    street's name, or the ids of its ends with a comma between them.
    """

    action: Literal["mark"] = "mark"
    name: Name
    time: Moment
    zone: str | None = None
    intersections: list[Id] = []  # noqa: RUF012
    corridor: str | None = None

    def apply(self, store: Store) -> str:
        marks = Edits(store).decisions().marks
        if any(folded(mark.name) == folded(self.name) for mark in marks):
            raise StateError(f'there is a mark "{self.name}" already; choose another name')
        places = find_places(
            store, zone=self.zone, intersections=self.intersections, corridor=self.corridor
        )
        mark = Mark(epoch_s(self.time, store), self.name, places.label, places.intersections)
        decide(store, marks=tuple(sorted([*marks, mark])))
        return f'Marked "{mark.name}" at {local(mark.time, store)}, for {mark.place}.'


class UnmarkChange(Edit):
    """Take a mark back."""

    action: Literal["unmark"] = "unmark"
    name: Name

    def apply(self, store: Store) -> str:
        gone = mark_named(store, self.name)
        decide(store, marks=tuple(m for m in Edits(store).decisions().marks if m != gone))
        return f'Took back the mark "{gone.name}".'


def mark_named(store: Store, name: str) -> Mark:
    marks = Edits(store).decisions().marks
    for mark in marks:
        if folded(mark.name) == folded(name.strip()):
            return mark
    choice = ", ".join(f'"{mark.name}"' for mark in marks)
    raise StateError(f'there is no mark "{name}"' + f"; choose one of {choice}" * bool(marks))
