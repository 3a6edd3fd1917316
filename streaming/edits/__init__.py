"""An operator's edits. The page, the API and the command line all make these same ones."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from ..store import Store
from ..store.versions import Edits, Logged
from .approval import Approve, Hold, Reject, Release
from .exclusions import Exclude, Include, MuteDetector, UnmuteDetector
from .modes import AttachPlan, DetachPlan, Merge, RenameMode, Restore, Retire, RollBackModes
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
    | RenameZone
    | ImportZones
    | RollBackZones
    | PinZones
    | UnpinZones
    | Exclude
    | Include
    | MuteDetector
    | UnmuteDetector
    | Hold
    | Release
    | Approve
    | Reject,
    Field(discriminator="action"),
]


def make_edit(folder: Path, edit: AnyEdit, *, by: str) -> Logged:
    """Apply and log it, both or neither. A running engine takes it up before its next tick.

    Raises StateError if it cannot apply to the folder as it is.
    """
    with Store.editing(folder) as store:
        return Edits(store).add(edit.model_dump_json(), by=by, summary=edit.apply(store))
