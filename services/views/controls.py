"""What an operator has to decide on: the decisions in force, and how versions differ."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from ...models.modes.library import Library, Mode, by_id
from ...models.modes.operator_edits import rolled_back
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
    advised_plans,
    learned_library,
    learned_library_if_any,
    library_versions,
    version_times,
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


class RenamedZone(BaseModel):
    zone: str
    name_before: str
    name_after: str


class Difference(BaseModel):
    """Between two libraries and their zonings. What stays the same is left out."""

    modes: list[ModeDifference] = []
    new_zones: list[str] = []
    ended_zones: list[str] = []
    moves: list[Move] = []
    renamed_zones: list[RenamedZone] = []
    ended_plans: dict[str, str] = {}
    """By mode: those that are attached, and would be advised no more."""
    dropped_proposal: int | None = None
    """Of a rollback: the one that waits now."""


class Waiting(BaseModel):
    proposal: int
    difference: Difference


class Excluded(BaseModel):
    start: datetime
    end: datetime


class Muted(Detector):
    until: datetime


class Marked(BaseModel):
    name: str
    time: datetime
    place: str
    intersections: list[str]
    """Empty for the whole site."""


class AttachedPlan(BaseModel):
    plan: str
    valid_s: int
    lasts: bool
    """For as long as the mode does."""
    advised: bool
    """False while its mode is merged, retired or no longer found."""


class Controls(BaseModel):
    user: str | None
    """Who is signed in. None where no token is needed."""
    may_edit: bool
    hold: bool
    """Whether new libraries and zonings wait for approval."""
    waiting: Waiting | None
    libraries: list[int]
    """The versions that are kept; the last is in force."""
    zonings: list[int]
    library_times: dict[int, datetime]
    zoning_times: dict[int, datetime]
    """By version, where it is known: how far the readings had come when it was made."""
    pinned: bool
    names: dict[str, str]
    zone_names: dict[str, str]
    """Those that operators have given."""
    merged: dict[str, str]
    retired: list[str]
    plans: dict[str, AttachedPlan]
    excluded: list[Excluded]
    muted: list[Muted]
    retired_detectors: list[Detector]
    marks: list[Marked]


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


def controls(store: Store, *, may_edit: bool = True, user: str | None = None) -> Controls:
    decisions, zonings, site = Edits(store).decisions(), Zonings(store), store.site()
    now = History(store, site.tick_s).until()

    def at(time: int) -> datetime:
        return datetime.fromtimestamp(time, time_zone(site.timezone))

    advised = decisions.plans and advised_plans(
        store, learned_library_if_any(store), zonings.latest()
    )
    return Controls(
        user=user,
        may_edit=may_edit,
        library_times={v: at(time) for v, time in version_times(store, "library").items() if time},
        zoning_times={v: at(time) for v, time in version_times(store, "zoning").items() if time},
        zone_names=zonings.given_names(),
        hold=decisions.hold,
        waiting=_waiting(store),
        libraries=library_versions(store),
        zonings=zonings.versions(),
        pinned=zonings.pinned,
        names=decisions.names,
        merged=decisions.merged,
        retired=list(decisions.retired),
        plans={
            m: AttachedPlan(plan=p.name, valid_s=p.valid_s, lasts=p.lasts, advised=m in advised)
            for m, p in decisions.plans.items()
        },
        excluded=[Excluded(start=at(start), end=at(end)) for start, end in decisions.excluded],
        muted=[
            Muted(intersection=intersection, approach=approach, until=at(until))
            for intersection, approach, until in decisions.mutes
            if now < until < FOR_GOOD
        ],
        retired_detectors=[*map(Detector.of, sorted(decisions.retired_detectors))],
        marks=[Marked(**mark._asdict() | {"time": at(mark.time)}) for mark in decisions.marks],
    )


InForce = tuple[Library | None, Zoning | None]
"""A library as it was learned, and a zoning."""


def in_force(store: Store) -> InForce:
    return learned_library_if_any(store), Zonings(store).latest()


def difference(store: Store, before: InForce, after: InForce) -> Difference:
    """Of each as it would be in force, with operators' decisions."""
    found = zoning_difference(store, before[1], after[1]) if after[1] else Difference()
    found.modes = _mode_differences(store, before[0], after[0])
    plans = advised_plans(store, *after)
    found.ended_plans = {m: p for m, p in advised_plans(store, *before).items() if m not in plans}
    return found


def library_rollback(store: Store, version: int) -> Difference:
    """What `rollback_modes` would do."""
    now = in_force(store)
    library = rolled_back(learned_library(store), learned_library(store, version))
    found, waiting = difference(store, now, (library, now[1])), Proposals(store).waiting()
    found.dropped_proposal = waiting.number if waiting else None
    return found


def zoning_rollback(store: Store, version: int) -> Difference:
    """What `rollback_zones` would do. The modes of zones that change are learned again after it."""
    now, zonings, waiting = in_force(store), Zonings(store), Proposals(store).waiting()
    found = difference(store, now, (now[0], zonings.get(version)))
    if waiting and not (version == zonings.latest_version() and waiting.fits(version)):
        found.dropped_proposal = waiting.number
    return found


def _mode_differences(
    store: Store, before: Library | None, after: Library | None
) -> list[ModeDifference]:
    decisions = Edits(store).decisions()
    old, new = (_modes(decisions.library(one)) if one else {} for one in (before, after))
    modes = []
    for scope, id_ in old | new:
        a, b = old.get((scope, id_)), new.get((scope, id_))
        if a and b and a.name == b.name and abs(a.share - b.share) < NOTABLE_SHARE:
            continue
        found = ModeDifference(
            scope=scope,
            mode=id_,
            change="changed" if a and b else "new" if b else "gone",
            name_before=a.name if a else None,
            name_after=b.name if b else None,
            share_before=a.share if a else None,
            share_after=b.share if b else None,
        )
        modes.append(found)
    return modes


def zoning_difference(store: Store, before: Zoning | None, after: Zoning) -> Difference:
    if before is None:
        return Difference(new_zones=list(after.names))
    old, new = map(Zonings(store).names, (before, after))
    return Difference(
        renamed_zones=[
            RenamedZone(zone=zone, name_before=old[zone], name_after=name)
            for zone, name in new.items()
            if old.get(zone, name) != name
        ],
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
    now = in_force(store)
    found = difference(store, now, (proposal.library, proposal.zoning or now[1]))
    return Waiting(proposal=proposal.number, difference=found)


def _modes(library: Library) -> dict[tuple[str, str], Mode]:
    scopes = {scope: area.modes for scope, area in library.areas.items()}
    scopes[INTERSECTION] = library.local.modes
    return {(scope, mode.id): mode for scope, modes in scopes.items() for mode in by_id(modes)}
