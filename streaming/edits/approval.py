"""Edits to whether what is learned comes into force by itself."""

from typing import Literal

from ..errors import StateError
from ..store import Store
from ..store.versions import Proposal, Proposals, call_for_refit, decide, put_in_force
from .edit import Edit, Version


class Hold(Edit):
    """Let each new library and zoning wait for approval. Nothing is refitted while one waits."""

    action: Literal["hold"] = "hold"

    def apply(self, store: Store) -> str:
        decide(store, hold=True)
        return "New libraries and zonings are held for approval."


class Release(Edit):
    """Let new libraries and zonings come into force by themselves. One that waits is refitted."""

    action: Literal["release"] = "release"

    def apply(self, store: Store) -> str:
        decide(store, hold=False)
        if Proposals(store).any():
            call_for_refit(store)
        return "New libraries and zonings come into force by themselves."


class Approve(Edit):
    """Put the waiting proposal into force."""

    action: Literal["approve"] = "approve"
    proposal: Version

    def apply(self, store: Store) -> str:
        waiting = _waiting(self.proposal, store)
        put_in_force(store, waiting.library, waiting.zoning)
        zoning = f" and zoning {waiting.zoning.version}" if waiting.zoning else ""
        return f"Approved proposal {self.proposal}, as library {waiting.library.version}{zoning}."


class Reject(Edit):
    """Drop the waiting proposal. The next refit makes another."""

    action: Literal["reject"] = "reject"
    proposal: Version

    def apply(self, store: Store) -> str:
        _waiting(self.proposal, store)
        Proposals(store).drop()
        return f"Rejected proposal {self.proposal}."


def _waiting(number: int, store: Store) -> Proposal:
    if not (waiting := Proposals(store).waiting()):
        raise StateError("no proposal is waiting")
    if waiting.number != number:
        raise StateError(f"proposal {waiting.number} is waiting, not {number}; look at it first")
    return waiting
