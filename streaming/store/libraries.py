"""The versions of the library. A stored one never changes, and the latest is in force."""

from ...models.modes.library import Library
from ..errors import StateError
from .codec import decode, encode
from .database import Store
from .edits import Edits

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
    return decode(Library, store.sql.execute(query, (version,)).fetchone()[0])


def library_in_force(store: Store) -> Library:
    """With operators' decisions laid over it. Raises StateError if there is none yet."""
    return Edits(store).decisions().library(learned_library(store))


def latest_library(store: Store) -> Library | None:
    """The library in force, if there is one."""
    return library_in_force(store) if library_versions(store) else None


def save_library(store: Store, library: Library) -> None:
    store.sql.execute("INSERT INTO libraries VALUES (?, ?)", (library.version, encode(library)))
    store.sql.execute(
        "DELETE FROM libraries WHERE version <= ?", (library.version - KEPT_LIBRARIES,)
    )
