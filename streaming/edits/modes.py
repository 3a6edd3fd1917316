"""Edits to modes."""

from typing import Annotated, Literal

from pydantic import Field

from ...models.modes.library import WHOLE_MODE_S, Plan
from ...models.modes.operator_edits import rolled_back
from ...models.plans.timetable import Timetable
from ..errors import StateError
from ..events import INTERSECTION
from ..ids import folded
from ..readings import Id
from ..store import Store
from ..store.versions import Edits, decide, learned_library, library_in_force, put_in_force
from .edit import Edit, Name, Version, renamed


class RenameMode(Edit):
    """Give a mode a name, which it keeps for as long as it keeps its id. None takes that back."""

    action: Literal["rename"] = "rename"
    mode: Id
    name: Name | None

    def apply(self, store: Store) -> str:
        scope, learned = _scope_of(self.mode, store), learned_library(store)
        if scope == INTERSECTION:
            names = {mode.id: mode.name for mode in learned.local.modes}
        else:
            names = learned.areas[scope].all_names
        given, summary = renamed(self.mode, self.name, names, Edits(store).decisions().names)
        decide(store, names=given)
        return summary


class Merge(Edit):
    """Announce one mode as another mode of the same scope."""

    action: Literal["merge"] = "merge"
    mode: Id
    into: Id

    def apply(self, store: Store) -> str:
        if self.mode == self.into or _area_of(self.mode, store) != _area_of(self.into, store):
            raise StateError(
                f"{self.mode} cannot be merged into {self.into}; "
                "choose two modes of the network, or of the same zone"
            )
        decisions = Edits(store).decisions()
        if any(decisions.current(mode) != mode for mode in (self.mode, self.into)):
            raise StateError("one of the two is retired or merged already; restore it first")
        decide(store, merged=decisions.merged | {self.mode: self.into})
        return f"Merged {self.mode} into {self.into}."


class Retire(Edit):
    """Never announce a mode again. Its traffic takes another mode if one fits, or is unknown."""

    action: Literal["retire"] = "retire"
    mode: Id

    def apply(self, store: Store) -> str:
        scope = _area_of(self.mode, store)
        if len(library_in_force(store).areas[scope].modes) == 1:
            raise StateError(f"{self.mode} is the only mode of {scope}, so it cannot be retired")
        decide(store, retired=(*Edits(store).decisions().retired, self.mode))
        return f"Retired {self.mode}."


class Restore(Edit):
    """Take back a mode's merge or retirement."""

    action: Literal["restore"] = "restore"
    mode: Id

    def apply(self, store: Store) -> str:
        decisions = Edits(store).decisions()
        if decisions.current(self.mode) == self.mode:
            raise StateError(f'"{self.mode}" is neither merged nor retired')
        decide(
            store,
            merged={mode: into for mode, into in decisions.merged.items() if mode != self.mode},
            retired=tuple(mode for mode in decisions.retired if mode != self.mode),
        )
        return f"Restored {self.mode}."


class RollBackModes(Edit):
    """Go back to an earlier library, by default the one before. The zoning stays as it is.

    The next refit would undo this, so new libraries are held for approval from now on.
    """

    action: Literal["rollback_modes"] = "rollback_modes"
    version: Version | None = None

    def apply(self, store: Store) -> str:
        latest = learned_library(store)
        if not (version := self.version or (latest.copy_of or latest.version) - 1):
            raise StateError("library 1 is the first, so there is none before it")
        put_in_force(store, rolled_back(latest, learned_library(store, version)))
        decide(store, hold=True)
        return (
            f"Went back to library {version}, as library {latest.version + 1}. "
            "New libraries are held for approval."
        )


class AttachPlan(Edit):
    """Advise a signal plan in a mode: for as long as it lasts, or for its first `valid_s`."""

    action: Literal["attach_plan"] = "attach_plan"
    mode: Id
    plan: Name
    valid_s: Annotated[int, Field(ge=60, le=WHOLE_MODE_S)] = WHOLE_MODE_S

    def apply(self, store: Store) -> str:
        _area_of(self.mode, store)
        table = store.load(Timetable)
        spelled = {folded(name): name for name in (table.plans if table else ())}
        plan = Plan(spelled.get(folded(self.plan), self.plan), self.valid_s)
        decide(store, plans=Edits(store).decisions().plans | {self.mode: plan})
        lasts = "as long as it lasts" if plan.lasts else f"{self.valid_s // 60} minutes"
        return f'Attached the plan "{plan.name}" to {self.mode}, for {lasts}.'


class DetachPlan(Edit):
    """Advise no signal plan for a mode."""

    action: Literal["detach_plan"] = "detach_plan"
    mode: Id

    def apply(self, store: Store) -> str:
        plans = dict(Edits(store).decisions().plans)
        if not (plan := plans.pop(self.mode, None)):
            raise StateError(f'"{self.mode}" has no plan')
        decide(store, plans=plans)
        return f'Detached the plan "{plan.name}" from {self.mode}.'


def _scope_of(mode: str, store: Store) -> str:
    library = library_in_force(store)
    scopes = {id_: scope for scope, area in library.areas.items() for id_ in area.ids}
    if scope := (scopes | dict.fromkeys(library.local.ids, INTERSECTION)).get(mode):
        return scope
    raise StateError(f'there is no mode "{mode}"; `modewatch modes list` shows their ids')


def _area_of(mode: str, store: Store) -> str:
    if (scope := _scope_of(mode, store)) == INTERSECTION:
        raise StateError(f"{mode} is shared by all intersections, and can only be renamed")
    return scope
