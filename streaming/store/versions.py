"""The versions of the library and the zoning, and the edits that choose among them.

The latest version is the wanted one. It is in force once a library has been learned for it.
"""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from ...models.modes.library import Library
from ..decisions import Decisions
from ..errors import StateError
from ..events import NETWORK
from ..zoning import Zoning
from .codec import decode, encode
from .database import Store
from .history import History


class Logged(NamedTuple):
    sequence: int
    time: int
    """Epoch seconds, by the wall clock."""
    by: str
    summary: str
    edit: dict[str, Any]


class Edits:
    def __init__(self, store: Store) -> None:
        self._store = store

    def decisions(self) -> Decisions:
        return self._store.load(Decisions) or Decisions()

    def decide(self, decisions: Decisions) -> None:
        self._store.save(decisions)

    def count(self) -> int:
        latest = self.log(limit=1)
        return latest[0].sequence if latest else 0

    def log(self, *, limit: int = -1) -> list[Logged]:
        """The latest first."""
        rows = self._store.sql.execute("SELECT * FROM edits ORDER BY 1 DESC LIMIT ?", (limit,))
        return [Logged._make((*row[:-1], json.loads(row[-1]))) for row in rows]

    def add(self, edit: str, *, by: str, summary: str) -> Logged:
        """`edit` is JSON."""
        row = int(time.time()), by, summary, edit
        self._store.sql.execute("INSERT INTO edits VALUES (NULL, ?, ?, ?, ?)", row)
        return self.log(limit=1)[0]


def decide(store: Store, **changes: Any) -> None:
    edits = Edits(store)
    edits.decide(replace(edits.decisions(), **changes))


def call_for_refit(store: Store) -> None:
    """What has been learned, and is not yet in force, no longer counts."""
    decide(store, refits=Edits(store).decisions().refits + 1)
    Proposals(store).drop()


def version_times(store: Store, kind: str) -> dict[int, int]:
    """How far history had come when each `library` or `zoning` was made, where that is known."""
    return dict(
        store.sql.execute("SELECT version, time FROM version_times WHERE kind = ?", (kind,))
    )


def _add_version(store: Store, kind: str, version: int, value: object, kept: int) -> None:
    table = {"library": "libraries", "zoning": "zonings"}[kind]
    store.sql.execute(f"INSERT INTO {table} VALUES (?, ?)", (version, encode(value)))
    store.sql.execute(f"DELETE FROM {table} WHERE version <= ?", (version - kept,))
    until = History(store, store.site().tick_s).until()
    store.sql.execute("INSERT INTO version_times VALUES (?, ?, ?)", (kind, version, until))
    forget = "DELETE FROM version_times WHERE kind = ? AND version <= ?"
    store.sql.execute(forget, (kind, version - kept))


KEPT_LIBRARIES = 50


def library_versions(store: Store) -> list[int]:
    return [v for (v,) in store.sql.execute("SELECT version FROM libraries ORDER BY version")]


def learned_library(store: Store, version: int | None = None) -> Library:
    """As it was learned; by default the latest. Raises StateError if there is no such version."""
    if not (versions := library_versions(store)):
        raise StateError("there are no modes yet; give the folder history with `modewatch learn`")
    if (version := versions[-1] if version is None else version) not in versions:
        raise StateError(f"there is no library {version}; choose {versions[0]} to {versions[-1]}")
    query = "SELECT library FROM libraries WHERE version = ?"
    return _decoded(store.sql.execute(query, (version,)).fetchone()[0])


@lru_cache(1)
def _decoded(library: bytes) -> Library:
    """The engine and each refit ask for the same one, and nothing alters it."""
    return decode(Library, library)


def learned_library_if_any(store: Store) -> Library | None:
    """As it was learned, if there is one."""
    return learned_library(store) if library_versions(store) else None


def library_in_force(store: Store) -> Library:
    """With operators' decisions laid over it. Raises StateError if there is none yet."""
    return Edits(store).decisions().library(learned_library(store))


def library_in_force_if_any(store: Store) -> Library | None:
    """The library in force, if there is one."""
    return library_in_force(store) if library_versions(store) else None


def advised_plans(store: Store, library: Library | None, zoning: Zoning | None) -> dict[str, str]:
    """By mode: those that would be advised with a learned library and the zones of a zoning."""
    areas = Edits(store).decisions().library(library).areas if library else {}
    scopes = {NETWORK, *(zoning.names if zoning else ())}
    return {m.id: m.plan.name for s in areas if s in scopes for m in areas[s].modes if m.plan}


def save_library(store: Store, library: Library) -> None:
    _add_version(store, "library", library.version, library, KEPT_LIBRARIES)


def convert_libraries(store: Store, convert: Callable[[Library], Library]) -> None:
    """Every version, and the one that waits. One that loses the network's modes goes."""
    for version in library_versions(store):
        if NETWORK in (library := convert(learned_library(store, version))).areas:
            change = "UPDATE libraries SET library = ? WHERE version = ?"
            store.sql.execute(change, (encode(library), version))
        else:
            store.sql.execute("DELETE FROM libraries WHERE version = ?", (version,))
    if waiting := Proposals(store).waiting():
        store.save(waiting := replace(waiting, library=convert(waiting.library)))
        if NETWORK not in waiting.library.areas:
            Proposals(store).drop()


KEPT_ZONINGS = 100


class Zonings:
    def __init__(self, store: Store) -> None:
        self._store, self._sql = store, store.sql

    def versions(self) -> list[int]:
        return [v for (v,) in self._sql.execute("SELECT version FROM zonings ORDER BY version")]

    def latest_version(self) -> int:
        return max(self.versions(), default=0)

    def latest(self) -> Zoning | None:
        return self.get(version) if (version := self.latest_version()) else None

    def get(self, version: int | None = None) -> Zoning:
        """The latest by default. Raises StateError if there is no such version."""
        versions, folder = self.versions(), self._store.folder
        if not versions:
            raise StateError(f"{folder}: it has no zones; learn or replay a feed with --network")
        if (version := versions[-1] if version is None else version) not in versions:
            raise StateError(
                f"{folder}: it has no zoning {version}; choose {versions[0]} to {versions[-1]}"
            )
        query = "SELECT zoning FROM zonings WHERE version = ?"
        return decode(Zoning, self._sql.execute(query, (version,)).fetchone()[0])

    def add(self, zoning: Zoning) -> None:
        _add_version(self._store, "zoning", zoning.version, zoning, KEPT_ZONINGS)

    def rename_nodes(self, new_id: Callable[[str], str]) -> None:
        """In every version, and in the one that waits."""
        for version in self.versions():
            change = "UPDATE zonings SET zoning = ? WHERE version = ?"
            self._sql.execute(change, (encode(self.get(version).renamed(new_id)), version))
        if (waiting := Proposals(self._store).waiting()) and waiting.zoning:
            self._store.save(replace(waiting, zoning=waiting.zoning.renamed(new_id)))

    def restore(self, version: int) -> Zoning:
        """Make an older version the latest again, under a new number."""
        old, latest = self.get(version), self.get()
        if old.version == latest.version:
            return latest
        zoning = replace(
            old, version=latest.version + 1, issued=latest.issued, made_until=latest.made_until
        )
        self.add(zoning)
        return zoning

    @property
    def pinned(self) -> bool:
        return self._store.get("zoning_pinned") == b"1"

    def pin(self, pinned: bool) -> None:
        self._store.put("zoning_pinned", b"1" if pinned else b"0")

    def names(self, zoning: Zoning) -> dict[str, str]:
        given = self.given_names()
        return {zone: given.get(zone, name) for zone, name in zoning.names.items()}

    def all_names(self) -> dict[str, str]:
        """Of every zone that is remembered, as it was last called."""
        zonings = map(self.get, self.versions())
        return {zone: name for zoning in zonings for zone, name in self.names(zoning).items()}

    def given_names(self) -> dict[str, str]:
        return dict(self._sql.execute("SELECT zone, name FROM zone_names"))

    def give_names(self, names: dict[str, str]) -> None:
        self._sql.execute("DELETE FROM zone_names")
        self._sql.executemany("INSERT INTO zone_names VALUES (?, ?)", names.items())


@dataclass(frozen=True)
class Proposal:
    number: int
    """Never used twice, so that nobody approves one that they have not seen."""
    library: Library
    zoning: Zoning | None

    def fits(self, pinned: int) -> bool:
        """Whether it can still be approved once that zoning is pinned."""
        return not self.zoning and self.library.zoning == pinned


class Proposals:
    def __init__(self, store: Store) -> None:
        self._store = store

    def waiting(self) -> Proposal | None:
        return self._store.load(Proposal)

    def any(self) -> bool:
        return self._store.has(Proposal)

    def propose(self, library: Library, zoning: Zoning | None) -> None:
        number = int(self._store.get("proposals") or 0) + 1
        self._store.put("proposals", b"%d" % number)
        self._store.save(Proposal(number, library, zoning))

    def drop(self) -> None:
        self._store.drop(Proposal)


def put_in_force(store: Store, library: Library, zoning: Zoning | None = None) -> None:
    if zoning:
        Zonings(store).add(zoning)
    save_library(store, library)
    Proposals(store).drop()
