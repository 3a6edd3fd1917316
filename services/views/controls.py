"""What an operator has to decide on: the decisions in force, and how versions differ."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from ...models.modes.library import Library, Mode, by_id
from ...models.time_zones import time_zone
from ...streaming.decisions import FOR_GOOD
from ...streaming.events import INTERSECTION
from ...streaming.store import Store
from ...streaming.store.history import History
from ...streaming.store.versions import (
    Edits,
    Logged,
    Proposals,
    Zonings,
    latest_learned,
    library_versions,
)
from ...streaming.zoning import Zoning
from .site import Detector

NOTABLE_SHARE = 0.02  # of the history: a mode whose share moves by less is the same


class ModeDifference(BaseModel):
    scope: str
    mode: str
    change: Literal["new", "gone", "changed"]
    name_before: str | None
    name_after: str | None
    share_before: float | None
    share_after: float | None


class Move(BaseModel):
    node: str
    zone_before: str | None
    zone_after: str | None
    """None for a node in no zone."""


class Difference(BaseModel):
    """Between two libraries and their zonings. What stays the same is left out."""

    modes: list[ModeDifference] = []
    new_zones: list[str] = []
    ended_zones: list[str] = []
    moves: list[Move] = []


class Waiting(BaseModel):
    proposal: int
    difference: Difference


class Excluded(BaseModel):
    start: datetime
    end: datetime


class Muted(Detector):
    until: datetime


class AttachedPlan(BaseModel):
    plan: str
    valid_s: int
    lasts: bool
    """For as long as the mode does."""


class Controls(BaseModel):
    may_edit: bool
    hold: bool
    """Whether new libraries and zonings wait for approval."""
    waiting: Waiting | None
    libraries: list[int]
    """The versions that are kept; the last is in force."""
    zonings: list[int]
    pinned: bool
    names: dict[str, str]
    merged: dict[str, str]
    retired: list[str]
    plans: dict[str, AttachedPlan]
    excluded: list[Excluded]
    muted: list[Muted]
    retired_detectors: list[Detector]


class LoggedEdit(BaseModel):
    sequence: int
    time: datetime
    """By the wall clock."""
    by: str
    summary: str
    edit: dict[str, Any]

    @classmethod
    def of(cls, logged: Logged, timezone: str) -> "LoggedEdit":
        time = datetime.fromtimestamp(logged.time, time_zone(timezone))
        return cls(**logged._asdict() | {"time": time})


def controls(store: Store, *, may_edit: bool = True) -> Controls:
    decisions, zonings, site = Edits(store).decisions(), Zonings(store), store.site()
    now = History(store, site.tick_s).until()

    def at(time: int) -> datetime:
        return datetime.fromtimestamp(time, time_zone(site.timezone))

    return Controls(
        may_edit=may_edit,
        hold=decisions.hold,
        waiting=_waiting(store),
        libraries=library_versions(store),
        zonings=zonings.versions(),
        pinned=zonings.pinned,
        names=decisions.names,
        merged=decisions.merged,
        retired=list(decisions.retired),
        plans={
            m: AttachedPlan(plan=p.name, valid_s=p.valid_s, lasts=p.lasts)
            for m, p in decisions.plans.items()
        },
        excluded=[Excluded(start=at(start), end=at(end)) for start, end in decisions.excluded],
        muted=[
            Muted(intersection=intersection, approach=approach, until=at(until))
            for intersection, approach, until in decisions.mutes
            if now < until < FOR_GOOD
        ],
        retired_detectors=[*map(Detector.of, sorted(decisions.retired_detectors))],
    )


def library_difference(store: Store, before: Library | None, after: Library) -> Difference:
    """Of two learned libraries, as each would be in force."""
    decisions = Edits(store).decisions()
    old, new = (_modes(decisions.library(one)) if one else {} for one in (before, after))
    modes = []
    for scope, id_ in old | new:
        a, b = old.get((scope, id_)), new.get((scope, id_))
        if a and b and a.name == b.name and abs(a.share - b.share) < NOTABLE_SHARE:
            continue
        difference = ModeDifference(
            scope=scope,
            mode=id_,
            change="changed" if a and b else "new" if b else "gone",
            name_before=a.name if a else None,
            name_after=b.name if b else None,
            share_before=a.share if a else None,
            share_after=b.share if b else None,
        )
        modes.append(difference)
    return Difference(modes=modes)


def zoning_difference(before: Zoning | None, after: Zoning) -> Difference:
    if before is None:
        return Difference(new_zones=list(after.names))
    return Difference(
        new_zones=[zone for zone in after.names if zone not in before.names],
        ended_zones=[zone for zone in before.names if zone not in after.names],
        moves=[
            Move(
                node=node, zone_before=before.zone_of.get(node), zone_after=after.zone_of.get(node)
            )
            for node in after.moved_since(before)
        ],
    )


def _waiting(store: Store) -> Waiting | None:
    if not (proposal := Proposals(store).waiting()):
        return None
    in_force = latest_learned(store)
    difference = Difference()
    if proposal.zoning:
        difference = zoning_difference(Zonings(store).latest(), proposal.zoning)
    difference.modes = library_difference(store, in_force, proposal.library).modes
    return Waiting(proposal=proposal.number, difference=difference)


def _modes(library: Library) -> dict[tuple[str, str], Mode]:
    scopes = {scope: area.modes for scope, area in library.areas.items()}
    scopes[INTERSECTION] = library.local.modes
    return {(scope, mode.id): mode for scope, modes in scopes.items() for mode in by_id(modes)}
