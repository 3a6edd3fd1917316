"""Edits to zones."""

from typing import Literal

from ..errors import StateError
from ..readings import Id
from ..store import Store
from ..store.versions import Proposals, Zonings
from .edit import Edit, Name, Version, renamed


class RenameZone(Edit):
    """Give a zone a name, which it keeps for as long as it keeps its id. None takes that back."""

    action: Literal["rename_zone"] = "rename_zone"
    zone: Id
    name: Name | None

    def apply(self, store: Store) -> str:
        zonings = Zonings(store)
        if self.zone not in (zones := zonings.get().names):
            raise StateError(f'there is no zone "{self.zone}"; choose one of {", ".join(zones)}')
        given, summary = renamed(self.zone, self.name, zones, zonings.given_names())
        zonings.give_names(given)
        return summary


class RollBackZones(Edit):
    """Go back to an earlier zoning, by default the one before.

    The next daily partition would undo this, so the zoning is pinned.
    """

    action: Literal["rollback_zones"] = "rollback_zones"
    version: Version | None = None

    def apply(self, store: Store) -> str:
        if not (version := self.version or Zonings(store).get().version - 1):
            raise StateError("zoning 1 is the first, so there is none before it")
        chosen = Zonings(store).restore(version).version
        pin_latest(store)
        return f"Went back to zoning {version}, as zoning {chosen}, and pinned it."


class PinZones(Edit):
    """Keep the latest zoning: the daily partition does not run."""

    action: Literal["pin_zones"] = "pin_zones"

    def apply(self, store: Store) -> str:
        version = Zonings(store).get().version
        pin_latest(store)
        return f"Pinned zoning {version}."


class UnpinZones(Edit):
    """Let the daily partition run again."""

    action: Literal["unpin_zones"] = "unpin_zones"

    def apply(self, store: Store) -> str:
        Zonings(store).pin(False)
        return "Unpinned the zoning."


def pin_latest(store: Store) -> None:
    zonings, proposals = Zonings(store), Proposals(store)
    zonings.pin(True)
    if (waiting := proposals.waiting()) and not waiting.fits(zonings.latest_version()):
        proposals.drop()
