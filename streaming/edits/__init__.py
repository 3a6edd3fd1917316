"""An operator's edits. The page, the API and the command line all make these same ones."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, get_args

from pydantic import Field

from ..changes.change import SiteChange, carry_out
from ..errors import BusyError, InputError, StateError
from ..network import Network
from ..store import Store
from ..store.versions import (
    Edits,
    Logged,
    Proposals,
    Zonings,
    advised_plans,
    learned_library_if_any,
)
from .approval import Approve, Hold, Reject, Release
from .detectors import RenameDetectors, RestoreDetector, RetireDetector
from .edit import Edit
from .exclusions import Exclude, Include, MuteDetector, UnmuteDetector
from .marks import MarkChange, UnmarkChange
from .modes import AttachPlan, DetachPlan, Merge, RenameMode, Restore, Retire, RollBackModes
from .site import SetSite, replace_network
from .timetable import RemoveTimetable, SetTimetable
from .zone_import import ImportZones
from .zones import PinZones, RenameZone, RollBackZones, UnpinZones

AnyEdit = Annotated[
    RenameMode
    | Merge
    | Retire
    | Restore
    | RollBackModes
    | AttachPlan
    | DetachPlan
    | SetTimetable
    | RemoveTimetable
    | RenameZone
    | ImportZones
    | RollBackZones
    | PinZones
    | UnpinZones
    | Exclude
    | Include
    | MuteDetector
    | UnmuteDetector
    | RenameDetectors
    | RetireDetector
    | RestoreDetector
    | MarkChange
    | UnmarkChange
    | SetSite
    | Hold
    | Release
    | Approve
    | Reject,
    Field(discriminator="action"),
]


CHANGE_S = 20  # of waiting for a running service to make a change of the site


def edit_of(action: str) -> type[Edit]:
    kinds: tuple[type[Edit], ...] = get_args(get_args(AnyEdit)[0])
    by_action = {kind.model_fields["action"].default: kind for kind in kinds}
    if action not in by_action:
        raise InputError(f'there is no edit "{action}"; the actions are {", ".join(by_action)}')
    return by_action[action]


def make_edit(folder: Path, edit: Edit, *, by: str) -> Logged:
    """Apply and log it, both or neither. A running engine takes it up before its next tick.

    Raises InputError if it cannot apply to the folder as it is.
    """
    return logged_edit(folder, edit.model_dump_json(), edit.apply, by=by)


def set_network(folder: Path, network: Network, name: str, *, by: str) -> Logged:
    """`name` is that of its file."""
    said = json.dumps({"action": "replace_network", "file": name})
    return logged_edit(folder, said, lambda store: replace_network(store, network, name), by=by)


def logged_edit(folder: Path, said: str, apply: Callable[[Store], str], *, by: str) -> Logged:
    """`said` is JSON. Whoever holds the folder makes a change of the site, or else we do."""
    with Store.editing(folder) as store:
        earlier = store.has(SiteChange)
        logged = Edits(store).add(said, by=by, summary=_with_what_ends(store, apply))
        if earlier or not store.has(SiteChange):
            return logged
    with suppress(BusyError), Store.writing(folder, checked=False) as store:
        carry_out(store)
    deadline = time.monotonic() + CHANGE_S
    with Store.reading(folder, frozen=False) as store:
        while store.has(SiteChange) and time.monotonic() < deadline:
            time.sleep(0.02)
        if (latest := Edits(store).log(limit=1)[0]).edit["action"] == "failed":
            raise StateError(latest.summary)
        waits = " It comes into force once the running service or replay has made it."
        return logged._replace(summary=logged.summary + waits * store.has(SiteChange))


def _with_what_ends(store: Store, apply: Callable[[Store], str]) -> str:
    """An edit's summary, and what else it brings to an end."""

    def advised() -> dict[str, str]:
        attached = Edits(store).decisions().plans
        return (
            advised_plans(store, learned_library_if_any(store), Zonings(store).latest())
            if attached
            else {}
        )

    plans, waiting = advised(), Proposals(store).waiting()
    said = [apply(store)]
    for mode in sorted((plans.keys() - advised().keys()) & Edits(store).decisions().plans.keys()):
        said.append(f'The plan "{plans[mode]}" of {mode} is no longer advised.')
    if waiting and not Proposals(store).any() and f"proposal {waiting.number}" not in said[0]:
        said.append(f"Proposal {waiting.number}, which was waiting, is dropped.")
    return " ".join(said)
